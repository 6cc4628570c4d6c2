"""The `reviews` commands."""

from typing import TYPE_CHECKING

import click

from rarebird.cli.options import (
    json_option,
    pass_client,
    release_option,
    resolve_file_argument,
    scenario_option,
)
from rarebird.cli.output import (
    format_value,
    highlight_spans,
    print_import_report,
    print_json,
    print_status,
    print_table,
    write_export,
)

if TYPE_CHECKING:
    from rarebird.client import Client
    from rarebird.schemas.releases import ReviewItem

_TRAINING_BATCH_SIZE, _AUDIT_BATCH_SIZE, _RECALL_BATCH_SIZE, _MAX_BATCH_SIZE = 25, 150, 300, 1000


def _print_items(items: list[ReviewItem], as_json: bool, empty_message: str) -> None:
    print_table(
        items,
        as_json,
        lambda item: {
            "id": item.id,
            "entity": item.entity,
            "draw": item.draw,
            "text": highlight_spans(item.text, item.entity_spans),
        },
        empty_message,
    )


@click.group()
def reviews() -> None:
    """Yes or no on candidates. Training reviews improve the models, and audits measure a gate."""


@reviews.command("next")
@scenario_option
@click.option("-n", type=int, help="How many.  [default: 25, 150 with --audit, or 300 with --recall]")
@click.option("--audit", is_flag=True, help="Serve the precision audit, until it has stopped.")
@click.option("--recall", is_flag=True, help="Serve draws from under the gate, to measure recall.")
@click.option("--to", "file", metavar="FILE", help="Write them to FILE, such as round.xlsx, to be labelled.")
@release_option
@json_option
@pass_client
def show_next_reviews(
    client: Client,
    scenario: str,
    n: int | None,
    audit: bool,
    recall: bool,
    file: str | None,
    release: int | None,
    as_json: bool,
) -> None:
    """Show candidates to review. Add a `label` of yes, no or skip to each, and import them."""
    if release is not None and not (audit or recall):
        raise click.UsageError(
            "--release needs --audit or --recall. Training reviews are chosen by the newest release."
        )
    if n is None and audit:
        plan = client.get_audit(scenario, release)
        n = min(max(plan.size - plan.answered, _AUDIT_BATCH_SIZE), _MAX_BATCH_SIZE)
    elif n is None:
        n = _RECALL_BATCH_SIZE if recall else _TRAINING_BATCH_SIZE
    items = client.select_next_reviews(scenario, n, audit, release, recall)
    if file and items:
        from rarebird.review_file import write_review_items

        write_export(file, lambda format: write_review_items(items, format))
    else:
        _print_items(items, as_json, "Nothing is waiting for an answer.")
    if audit or recall:
        print_status((client.get_audit if audit else client.get_recall_audit)(scenario, release).message)


@reviews.command("missed")
@scenario_option
@click.option("--train", is_flag=True, help="Store them as training reviews, for the next release.")
@release_option
@json_option
@pass_client
def show_missed_events(
    client: Client, scenario: str, train: bool, release: int | None, as_json: bool
) -> None:
    """List the events under the gate that `reviews next --recall` found."""
    if train:
        print_import_report("Missed events", client.save_missed_events(scenario, release), as_json)
    else:
        _print_items(client.list_missed_events(scenario, release), as_json, "No missed event has been found.")


@reviews.command("audit")
@scenario_option
@click.option("--size", type=int, help="Plan for this many more answers; with --start, take exactly those.")
@click.option("--start", is_flag=True, help="Start the audit, or resume it after it has stopped.")
@release_option
@json_option
@pass_client
def show_audit(
    client: Client, scenario: str, size: int | None, start: bool, release: int | None, as_json: bool
) -> None:
    """Show how the precision audit stands, and what more answers could prove."""
    if start or size is not None:
        audit = (client.start_audit if start else client.plan_audit)(scenario, release, size)
    else:
        audit = client.get_audit(scenario, release)
    print_json(audit) if as_json else click.echo(format_value(audit.message))


@reviews.command("import")
@click.argument("file")
@json_option
@pass_client
def import_reviews(client: Client, file: str, as_json: bool) -> None:
    """Store the answers in FILE: id, scenario, label; optional entity, draw.

    A later answer corrects an earlier.
    """
    print_import_report(file, client.import_reviews(resolve_file_argument(file)), as_json)


@reviews.command("list")
@click.option("--scenario", help="Only this scenario.")
@json_option
@pass_client
def list_reviews(client: Client, scenario: str | None, as_json: bool) -> None:
    """List the reviews, with who gave them and when."""
    print_table(client.list_reviews(scenario), as_json, vars)


@reviews.command("export")
@click.argument("file", default="-")
@pass_client
def export_reviews(client: Client, file: str) -> None:
    """Write the reviews to FILE, or print them as CSV."""
    write_export(file, client.export_reviews)
