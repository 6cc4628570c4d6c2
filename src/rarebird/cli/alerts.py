"""The `alerts`, `mutes` and `drift` commands."""

import shlex
import textwrap
from typing import TYPE_CHECKING, Any

import click

from rarebird.cli.options import Command, json_option, pass_client, project_option
from rarebird.cli.output import (
    format_value,
    highlight_spans,
    print_json,
    print_status,
    print_table,
    write_export,
)

if TYPE_CHECKING:
    from rarebird.client import Client
    from rarebird.schemas.alerts import Alert

_COUNTERPARTS_WIDTH = 30
_FILTER_OPTIONS = [
    click.option(
        "--search", metavar="QUERY", help='Words, "phrases", prefix*, OR, NOT, NEAR/5 and from:handle.'
    ),
    click.option("--since", metavar="TIME", help="A UTC date, an ISO 8601 time, or an age: 12h, 90d, 2w."),
    click.option("--until", metavar="TIME", help="As --since. A date includes that whole day."),
    click.option("--min-score", type=click.FloatRange(0, 1), help="Only those with at least this score."),
    click.option("--scenario", multiple=True, help="Only this scenario. May be repeated."),
    click.option("--entity", multiple=True, help="Only this entity. May be repeated."),
    click.option(
        "--group", multiple=True, help="Only this group's entities, and any --entity. May be repeated."
    ),
    click.option("--story", type=int, metavar="ID", help="Only this story."),
    click.option("--muted", is_flag=True, help="Include the muted ones."),
]
_near_misses_option = click.option(
    "--near-misses", is_flag=True, help="In place of alerts, the ingested candidates just under the gate."
)


def _filter_options(function: Command) -> Command:
    for option in reversed(_FILTER_OPTIONS):
        function = option(function)
    return function


def _build_alert_row(alert: Alert) -> dict[str, object]:
    return {
        "cursor": alert.cursor,
        "at": alert.at,
        "scenario": alert.scenario,
        "entity": alert.entity,
        "counterparts": _format_counterparts(alert.counterparts),
        "story": alert.story or None,
        "score": f"{alert.score:.2f}",
        "certified": alert.certified,
        "text": highlight_spans(alert.text),
    }


def _format_counterparts(names: list[str]) -> str | None:
    return textwrap.shorten(", ".join(names), _COUNTERPARTS_WIDTH, placeholder="…") or None


def _list_options(function: Command) -> Command:
    after_option = click.option("--after", default=0, metavar="CURSOR", help="Only those past this cursor.")
    function = after_option(_filter_options(_near_misses_option(json_option(function))))
    return click.option("--follow", is_flag=True, help="Then keep printing new ones as they come.")(function)


@click.group(invoke_without_command=True)
@_list_options
@project_option
def alerts(**options: Any) -> None:
    """List the stored alerts, oldest first."""
    context = click.get_current_context()
    if (subcommand := context.invoked_subcommand) is None:
        context.invoke(list_alerts, **options)
        return
    # An option before the subcommand's name must not be silently ignored.
    passed_options = {option: value for option, value in options.items() if value}
    if unsupported_options := passed_options.keys() - {
        parameter.name for parameter in alerts.commands[subcommand].params
    }:
        option_name = min(unsupported_options).removeprefix("as_").replace("_", "-")
        raise click.UsageError(f"`alerts {subcommand}` has no option --{option_name}.")
    context.default_map = {subcommand: passed_options}


@alerts.command("list")
@_list_options
@pass_client
def list_alerts(client: Client, follow: bool, after: int, as_json: bool, **filters: Any) -> None:
    """The same as `alerts` alone."""
    if not follow:
        print_table(
            client.iter_alerts(after, **filters),
            as_json,
            _build_alert_row,
            "None match these options."
            if any(filters.values())
            else "No alerts. They come from `rarebird ingest` or a live source.",
        )
        return
    for alert in client.follow_alerts(after, **filters):
        print_json(alert) if as_json else click.echo(
            "  ".join(map(format_value, _build_alert_row(alert).values()))
        )


@alerts.command("export")
@click.argument("file", default="-")
@_filter_options
@_near_misses_option
@pass_client
def export_alerts(client: Client, file: str, **filters: Any) -> None:
    """Write the alerts to FILE (.csv, .xlsx, .jsonl or .parquet), or print them as CSV."""
    write_export(file, lambda format: client.export_alerts(format, **filters))


@alerts.command("stories")
@click.option("-n", default=50, help="How many.")
@_filter_options
@json_option
@pass_client
def list_stories(client: Client, n: int, as_json: bool, **filters: Any) -> None:
    """List the newest stories: alerts about one event."""
    print_table(
        client.list_stories(limit=n, **filters),
        as_json,
        lambda story: {
            "story": story.id,
            "at": story.first_at,
            "scenario": story.scenario,
            "entity": story.entity,
            "counterparts": _format_counterparts(story.counterparts),
            "alerts": story.alerts,
            "text": highlight_spans(story.lead.text),
        },
    )


@alerts.command("split")
@click.argument("id", metavar="STORY", type=int)
@click.argument("cursors", metavar="CURSOR...", type=int, nargs=-1, required=True)
@pass_client
def split_story(client: Client, id: int, cursors: tuple[int, ...]) -> None:
    """Move alerts out of STORY into a new story. `alerts --story STORY` lists their cursors."""
    story = client.split_story(id, cursors)
    print_status(f"Created story {story.id}. To undo it, run `rarebird alerts merge {id} {story.id}`.")


@alerts.command("merge")
@click.argument("id", metavar="STORY", type=int)
@click.argument("other_ids", metavar="OTHER...", type=int, nargs=-1, required=True)
@pass_client
def merge_stories(client: Client, id: int, other_ids: tuple[int, ...]) -> None:
    """Move the alerts of the OTHER stories into STORY."""
    story = client.merge_stories(id, other_ids)
    print_status(f"Story {story.id} now has {story.alerts:,} alerts.")


@click.group()
def mutes() -> None:
    """Stories, authors and patterns that notify nobody. A mute applies at once, also to stored alerts."""


@mutes.command("add")
@click.argument("kind", type=click.Choice(["story", "author", "pattern"]))
@click.argument("value")
@pass_client
def add_mute(client: Client, kind: Any, value: str) -> None:
    """Mute a story by its number, an author by handle, or a pattern."""
    print_status(f"Muted. To undo it, run `rarebird mutes remove {client.add_mute(kind, value).id}`.")


@mutes.command("list")
@json_option
@pass_client
def list_mutes(client: Client, as_json: bool) -> None:
    """List the mutes."""
    print_table(client.list_mutes(), as_json, vars)


@mutes.command("remove")
@click.argument("id", type=int)
@pass_client
def remove_mute(client: Client, id: int) -> None:
    """Remove a mute."""
    client.remove_mute(id)


@click.command("drift")
@json_option
@pass_client
def show_drift(client: Client, as_json: bool) -> None:
    """Compare recent traffic with training, as rates in 100,000 posts."""
    drift = client.get_drift()
    print_table(
        drift.signals,
        as_json,
        lambda metric: {
            "scenario": metric.scenario,
            "training": metric.training,
            "recent": metric.recent,
            "drifted": metric.drifted,
            "signal": metric.name,
        },
        "Nothing has been ingested with the live release yet.",
    )
    for metric in drift.signals:
        if metric.exception:
            print_status(f"{metric.scenario} has {metric.name}. For example:")
            for example in metric.examples:
                print_status(f"  {highlight_spans(example)}")
            arguments = ["--scenario", metric.scenario, "--type", "Exception", metric.exception]
            print_status(f"If these are wrong, run: rarebird rules add {shlex.join(arguments)}")
    if drift.warnings:
        print_status(
            f"{len(drift.warnings)} signals have drifted in the last {drift.posts:,} posts. "
            "Run `rarebird train --recent`, and audit again."
        )
    elif drift.signals:
        print_status(f"No drift in the last {drift.posts:,} posts.")
