"""The `predict` and `ingest` commands."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from rarebird.cli.options import (
    column_options,
    date_order_option,
    pass_client,
    release_option,
    resolve_file_argument,
)
from rarebird.cli.output import print_status
from rarebird.formatting import format_count

if TYPE_CHECKING:
    from rarebird.client import Client
    from rarebird.client.streaming import BatchResponse

_MAX_PRINTED_REJECTIONS = 100

# These commands always print JSON Lines, so --json is accepted and ignored.
_ignored_json_option = click.option("--json", is_flag=True, hidden=True, expose_value=False)


def _print_responses(responses: Iterable[BatchResponse]) -> tuple[int, int, int]:
    """Print results and rejected lines, and return the counts of posts, results and rejected lines.

    Rejected lines are buffered until at least one post has been read.
    """
    post_count = result_count = rejected_count = 0
    pending_rejections = []
    for response in responses:
        sys.stdout.buffer.writelines(response.result_lines)
        sys.stdout.buffer.flush()
        pending_rejections += response.rejected_lines[: max(_MAX_PRINTED_REJECTIONS - rejected_count, 0)]
        post_count += response.post_count
        result_count += len(response.result_lines)
        rejected_count += len(response.rejected_lines)
        while post_count and pending_rejections:
            rejected = pending_rejections.pop(0)
            print_status(f"Refused{f' line {rejected.line}' if rejected.line else ''}: {rejected.error}")
    return post_count, result_count, rejected_count


@click.command("predict")
@click.argument("file")
@click.option("--scores", is_flag=True, help="Also print the scored candidates that stayed below the gate.")
@release_option
@column_options
@date_order_option
@_ignored_json_option
@pass_client
def predict_posts(
    client: Client, file: str, scores: bool, release: int | None, **columns: str | None
) -> None:
    """Print one JSON line for each alert in FILE, or in a pipe (-). Nothing is stored."""
    post_count, result_count, rejected_count = _print_responses(
        client.predict_batches(resolve_file_argument(file), scores, release, **columns)
    )
    print_status(
        f"{format_count(post_count, 'post')} scored, {rejected_count:,} refused; "
        f"{format_count(result_count, 'score' if scores else 'alert')}."
    )


@click.command("ingest")
@click.argument("file")
@click.option(
    "--notify", is_flag=True, help="Send new stories to the destinations. History notifies nobody without it."
)
@column_options
@date_order_option
@_ignored_json_option
@pass_client
def ingest_posts(client: Client, file: str, notify: bool, **columns: str | None) -> None:
    """Store the alerts in FILE, or in a pipe (-), and print the new ones. A replay adds nothing."""
    post_count, alert_count, rejected_count = _print_responses(
        client.ingest_batches(resolve_file_argument(file), notify, **columns)
    )
    print_status(
        f"{format_count(post_count, 'post')} ingested, {rejected_count:,} refused; "
        f"{format_count(alert_count, 'new alert')}."
    )
    for warning in client.get_drift().warnings[:5]:
        print_status(f"Drift: {warning}")
