"""The `up`, `down`, `status` and `demo` commands."""

import os
import tempfile
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from rarebird.cli.options import json_option, project_option
from rarebird.cli.output import format_value, highlight_spans, print_json, print_status, print_table
from rarebird.cli.releases import run_training
from rarebird.errors import ServiceDown

if TYPE_CHECKING:
    from collections.abc import Sequence

    from rarebird.client import Client
    from rarebird.schemas.results import Result

DEMO_PROJECT = "demo"


def _create_local_client(project: str) -> Client:
    from rarebird.client import Client, local
    from rarebird.client.home import get_api_key_path

    status = local.get_status()
    return Client(status.url if status else None, get_api_key_path().read_text(), project)


def _load_sample(client: Client) -> None:
    from rarebird.options import Options
    from rarebird.sample import sample_file

    print_status("Loading the synthetic sample: invented companies, and posts written for this demo.")
    client.import_posts(sample_file("train.jsonl.gz"))
    client.import_entities(sample_file("entities.csv"))
    client.import_sheet(sample_file("rules.xlsx"))
    run_training(client, Options(), to_stderr=True)


@click.command("up")
@click.option("--detach", is_flag=True, help="Return once it is ready, and leave it running.")
@click.option(
    "--port",
    type=click.IntRange(0, 65533),
    default=8400,
    help="The API's port; the workbench and gRPC take the next two. 0 picks free ones.",
)
@click.option(
    "--demo", "with_demo", is_flag=True, help="Also load the synthetic sample, as the project `demo`."
)
def start_stack(detach: bool, port: int, with_demo: bool) -> None:
    """Start every service on this machine."""
    from rarebird.client import local
    from rarebird.client.home import get_api_key_path, get_home_directory
    from rarebird.sample import sample_file

    local.resume_launcher()
    existing_status = local.get_status()
    status = existing_status or local.start_stack(port, detach)
    try:
        if with_demo:
            with _create_local_client(DEMO_PROJECT) as client:
                if not client.create_project().live_release:
                    _load_sample(client)
                    client.ingest(sample_file("stream.jsonl.gz"))
        state = "already running" if existing_status else "running"
        print_status(f"Rarebird is {state}, with its state in {get_home_directory()}.")
        click.echo(f"Workbench: {status.workbench_url}/?key={get_api_key_path().read_text().strip()}")
        click.echo(f"API:       {status.url}/docs")
        if not (detach or existing_status):
            print_status("Press Ctrl-C to stop.")
            with suppress(KeyboardInterrupt):
                local.wait_for_exit()
    finally:
        if not (detach or existing_status):
            local.stop_stack()


@click.command("down")
def stop_stack() -> None:
    """Stop the services on this machine. Everything stored is kept."""
    from rarebird.client import local

    print_status("Rarebird has stopped." if local.stop_stack() else "Rarebird was not running.")


@click.command("status")
@json_option
@project_option
def show_status(as_json: bool, project: str | None) -> None:
    """Show where Rarebird is, and whether each service is healthy."""
    from rarebird.client import local

    if (status := None if os.environ.get("RAREBIRD_URL") else local.get_status()) is None:
        if not os.environ.get("RAREBIRD_URL"):
            raise ServiceDown("Rarebird is not running. Start it with `rarebird up`, or set RAREBIRD_URL.")
        from rarebird.client import Client

        with Client() as client:
            status = client.get_status()
    if as_json:
        print_json(status)
        return
    click.echo(
        f"API: {status.url}  Workbench: {format_value(status.workbench_url)}  "
        f"gRPC: {format_value(status.grpc_address)}"
    )
    print_table(
        status.services,
        False,
        lambda service: {"service": service.name, "pid": service.pid, "healthy": service.healthy},
    )


@click.command("demo")
def run_demo() -> None:
    """Do the whole job on the bundled synthetic sample, in a temporary directory."""
    from rarebird.client import local
    from rarebird.sample import sample_file

    with tempfile.TemporaryDirectory(prefix="rarebird-demo-") as home_directory:
        os.environ["RAREBIRD_HOME"] = home_directory
        print_status("Starting the services.")
        local.start_stack(0, detach=False)
        try:
            with _create_local_client(DEMO_PROJECT) as client:
                _load_sample(client)
                print_status("Streaming posts that it has not seen.")
                responses = list(client.predict_batches(sample_file("stream.jsonl.gz")))
        finally:
            local.stop_stack()
    alerts = [alert for response in responses for alert in response.results]
    print_table(
        alerts,
        False,
        lambda alert: {
            "scenario": alert.scenario,
            "entity": alert.entity,
            "score": f"{alert.score:.2f}",
            "post": highlight_spans(
                alert.text, next((rule.spans for rule in alert.why.rules if rule.polarity > 0), [])
            ),
        },
    )
    print_status(
        f"{len(alerts)} alerts in {sum(response.post_count for response in responses):,} posts. "
        "They are uncertified until an audit."
    )
    print_status(f"To start your own project from this sheet, copy {sample_file('rules.xlsx')}.")
    print_status(_format_sample_quality(alerts))


def _format_sample_quality(alerts: Sequence[Result]) -> str:
    from rarebird.posts.inputs import iter_batches
    from rarebird.review_file import read_gold
    from rarebird.sample import sample_file

    ids = {post.id for batch in iter_batches(sample_file("stream.jsonl.gz")) for post in batch.posts}
    gold = read_gold(sample_file("gold.csv").read_bytes())
    events = {(review.id, review.entity, review.scenario) for review in gold if review.id in ids}
    true_count = sum((alert.id, alert.entity, alert.scenario) in events for alert in alerts)
    return (
        f"Against the sample's gold labels: precision {true_count / max(len(alerts), 1):.2f}, "
        f"recall {true_count / len(events):.2f} ({true_count} of {len(events)} events)."
    )
