"""The `sources` and `destinations` commands."""

import sys
from typing import TYPE_CHECKING, Any

import click

from rarebird.cli.options import Command, json_option, pass_client
from rarebird.cli.output import print_json, print_status, print_table
from rarebird.formatting import format_count

if TYPE_CHECKING:
    from rarebird.client import Client
    from rarebird.schemas.connections import DestinationSpec, Source


_name_option = click.option("--name", help="[default: its kind]")
_CLEARED_VALUES: dict[str, object] = {
    "scenarios": [],
    "entities": [],
    "groups": [],
    "digest": None,
    "secret": None,
}


def _connection_options(function: Command) -> Command:
    function = click.option("--stream", help="The name of a Redis stream.")(function)
    return click.option(
        "--secret",
        envvar="RAREBIRD_CONNECTION_SECRET",
        show_envvar=True,
        help="A bearer token, a password, or a key to sign with.",
    )(function)


def _subscription_options(function: Command) -> Command:
    function = click.option(
        "--digest", "digest_hour", type=int, metavar="HOUR", help="Send once a day, at this hour (UTC)."
    )(function)
    function = click.option(
        "--group", "groups", multiple=True, help="Only the current members of these groups, and any --entity."
    )(function)
    function = click.option("--entity", "entities", multiple=True, help="Only these entities.")(function)
    return click.option("--scenario", "scenarios", multiple=True, help="Only these scenarios.")(function)


@click.group()
def sources() -> None:
    """Live sources of posts. Each is stored, and resumes after a restart."""


@sources.command("add")
@click.argument("kind", type=click.Choice(["jetstream", "x", "redis"]))
@click.argument("url", default="")
@_name_option
@_connection_options
@click.option(
    "--resolver",
    "resolver_url",
    metavar="URL",
    help="Resolves Bluesky handles. [default: Bluesky's public API]",
)
@click.option(
    "--silence",
    "silence_seconds",
    default=900,
    help="Seconds with no post after which it is reported as silent.",
)
@pass_client
def add_source(client: Client, kind: Any, name: str | None, **spec: Any) -> None:
    """Add a source. URL defaults to the public service's, for jetstream and x."""
    from rarebird.schemas.connections import SourceSpec

    source = client.add_source(SourceSpec(name or kind, kind, **spec))
    print_status(f"Added {source.spec.name}. Check it with `rarebird sources test`.")


@sources.command("list")
@json_option
@pass_client
def list_sources(client: Client, as_json: bool) -> None:
    """List the sources, with their health."""
    print_table(
        client.list_sources(),
        as_json,
        lambda source: {
            "name": source.spec.name,
            "kind": source.spec.kind,
            "health": source.health,
            "posts": source.posts,
            "last post": source.last_post_at,
            "gaps": source.gaps,
            "detail": " ".join(
                filter(None, [source.detail, source.last_gap and f"Last gap at {source.last_gap}"])
            ),
        },
    )


@sources.command("test")
@click.argument("name")
@pass_client
def test_source(client: Client, name: str) -> None:
    """Wait up to 20 seconds for a post from a source."""
    print_status(f"The source works: {format_count(client.test_source(name), 'post')} just arrived.")


@sources.command("collect")
@click.argument("name")
@click.option("--count", type=click.IntRange(0), required=True, help="How many posts. 0 stops a collection.")
@json_option
@pass_client
def collect_posts(client: Client, name: str, count: int, as_json: bool) -> None:
    """Add posts from a source to the corpus. It needs no release, and continues after Ctrl-C."""
    shown_details = {""}
    with click.progressbar(
        length=count, show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:

        def update_progress(source: Source) -> None:
            bar.update((source.collection.added_count if source.collection else 0) - bar.pos)
            if source.health == "silent" and source.detail not in shown_details:
                shown_details.add(source.detail)
                print_status(source.detail)

        collection = client.collect_posts(name, count, update_progress)
    if as_json:
        print_json(collection)
        return
    print_status(f"Added {format_count(collection.added_count, 'post')} to the corpus.")
    if collection.refused_count:
        print_status(f"Refused {collection.refused_count:,}. The latest: {collection.last_error}.")


@sources.command("pause")
@click.argument("name")
@pass_client
def pause_source(client: Client, name: str) -> None:
    """Stop reading a source, and keep its cursor."""
    client.pause_source(name)


@sources.command("resume")
@click.argument("name")
@pass_client
def resume_source(client: Client, name: str) -> None:
    """Resume a paused source from its cursor."""
    client.pause_source(name, paused=False)


@sources.command("remove")
@click.argument("name")
@pass_client
def remove_source(client: Client, name: str) -> None:
    """Remove a source. Its alerts stay."""
    client.remove_source(name)


@click.group()
def destinations() -> None:
    """Where new stories are sent."""


@destinations.command("add")
@click.argument("kind", type=click.Choice(["webhook", "redis", "apprise"]))
@click.argument("url")
@_name_option
@_connection_options
@_subscription_options
@pass_client
def add_destination(client: Client, kind: Any, name: str | None, **spec: Any) -> None:
    """Add a webhook, such as Slack's, a Redis stream, or an Apprise URL: email, Teams, Discord, Google Chat.

    A webhook with no secret gets a new one, printed once.
    """
    import secrets
    from base64 import b64encode

    from rarebird.schemas.connections import DestinationSpec

    if is_secret_generated := kind == "webhook" and not spec["secret"]:
        spec["secret"] = f"whsec_{b64encode(secrets.token_bytes(24)).decode()}"
    destination = client.add_destination(DestinationSpec(name or kind, kind, **spec))
    suffix = " Its messages are signed with:" if is_secret_generated else ""
    print_status(f"Added {destination.spec.name}.{suffix}")
    if is_secret_generated:
        click.echo(spec["secret"])


@destinations.command("edit")
@click.argument("name")
@click.option("--url", help="A new URL.")
@click.option("--secret", help="A new password, or key to sign with.")
@click.option("--stream", help="The name of a Redis stream.")
@_subscription_options
@click.option("--clear", type=click.Choice(list(_CLEARED_VALUES)), multiple=True, help="Remove this setting.")
@pass_client
def update_destination(client: Client, name: str, clear: tuple[str, ...], **values: Any) -> None:
    """Change a destination, and keep its pending deliveries. Each option replaces the stored value."""
    changes = {field.replace("digest", "digest_hour"): _CLEARED_VALUES[field] for field in clear}
    changes |= {field: value for field, value in values.items() if value not in (None, ())}
    spec = client.update_destination(name, **changes).spec
    print_status(f"Changed {name}. It gets: {_format_subscription(spec)}.")


def _format_subscription(spec: DestinationSpec) -> str:
    filters = ", ".join([*spec.scenarios, *spec.entities, *(f"group {group}" for group in spec.groups)])
    return (filters or "every story") + (
        "" if spec.digest_hour is None else f", at {spec.digest_hour:02}:00 UTC"
    )


@destinations.command("list")
@json_option
@pass_client
def list_destinations(client: Client, as_json: bool) -> None:
    """List the destinations, with their health."""
    print_table(
        client.list_destinations(),
        as_json,
        lambda destination: {
            "name": destination.spec.name,
            "health": destination.health,
            "delivered": destination.delivered,
            "pending": destination.pending,
            "failed": destination.failed,
            "gets": _format_subscription(destination.spec),
            "detail": destination.detail,
        },
    )


@destinations.command("test")
@click.argument("name")
@pass_client
def test_destination(client: Client, name: str) -> None:
    """Send a test message, and wait for the outcome."""
    client.test_destination(name)
    print_status("The test message was delivered.")


@destinations.command("deliveries")
@click.argument("name")
@json_option
@pass_client
def list_deliveries(client: Client, name: str, as_json: bool) -> None:
    """List the newest deliveries."""
    print_table(
        client.list_deliveries(name),
        as_json,
        lambda delivery: {
            "at": delivery.created_at,
            "id": delivery.id,
            "state": delivery.state,
            "attempts": delivery.attempts,
            "error": delivery.error,
        },
    )


@destinations.command("retry")
@click.argument("name")
@pass_client
def retry_deliveries(client: Client, name: str) -> None:
    """Retry the deliveries that failed permanently."""
    client.retry_deliveries(name)


@destinations.command("remove")
@click.argument("name")
@pass_client
def remove_destination(client: Client, name: str) -> None:
    """Remove a destination, and its pending deliveries."""
    client.remove_destination(name)
