"""The `keys` and `projects` commands."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from rarebird.cli.options import json_option, pass_client
from rarebird.cli.output import print_json, print_status, print_table
from rarebird.errors import InvalidInput
from rarebird.formatting import format_count
from rarebird.schemas.access import KeyRole

if TYPE_CHECKING:
    from rarebird.client import Client


@click.group()
def keys() -> None:
    """API keys. Only an admin may manage them."""


@keys.command("create")
@click.argument("name")
@click.option("--role", type=click.Choice([role.value for role in KeyRole]), default=KeyRole.READER.value)
@click.option("--only", multiple=True, metavar="PROJECT", help="A project that it opens.  [default: all]")
@json_option
@pass_client
def create_key(client: Client, name: str, role: str, only: tuple[str, ...], as_json: bool) -> None:
    """Make a key and print it. It cannot be shown again. NAME is who the key's changes are recorded under."""
    key = client.create_key(name, KeyRole(role), only)
    print_json(key) if as_json else click.echo(key.secret)


@keys.command("list")
@json_option
@pass_client
def list_keys(client: Client, as_json: bool) -> None:
    """List the keys."""
    print_table(
        client.list_keys(),
        as_json,
        lambda key: {
            "name": key.name,
            "role": key.role,
            "revoked": key.revoked,
            "projects": ", ".join(key.projects) or "all",
        },
    )


@keys.command("revoke")
@click.argument("name")
@pass_client
def revoke_key(client: Client, name: str) -> None:
    """Revoke a key. Its open streams end too."""
    print_status(f"The key {client.revoke_key(name).name} is revoked.")


@click.group()
def projects() -> None:
    """Projects. Importing into a new name creates one."""


@projects.command("list")
@json_option
@pass_client
def list_projects(client: Client, as_json: bool) -> None:
    """List the projects that the key opens."""
    columns = ("name", "posts", "rules", "entities", "reviews", "live_release")
    print_table(
        client.list_projects(), as_json, lambda project: {name: getattr(project, name) for name in columns}
    )


@projects.command("remove")
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def remove_project(name: str, yes: bool) -> None:
    """Remove a project with all that it holds, for good. A key that opened no other is revoked."""
    from rarebird.client import Client

    with Client(project=name) as client:
        project = client.get_project()
        if not yes:
            contents = ", ".join(
                format_count(getattr(project, f"{noun}s"), noun) for noun in ("post", "rule", "review")
            )
            _confirm_removal(f"Remove {name} for good, with its {contents}, releases and alerts?")
        client.remove_project()
    print_status(f"The project {name} is removed.")


def _confirm_removal(question: str) -> None:
    with suppress(click.Abort):
        if click.confirm(question, err=True):
            return
    raise InvalidInput("Nothing was removed. Answer y, or give --yes.")


@projects.command("changes")
@click.option(
    "--keys", "keys_only", is_flag=True, help="Show the changes to keys, and removed projects, instead."
)
@click.option("-n", default=100, help="How many.")
@json_option
@pass_client
def list_changes(client: Client, keys_only: bool, n: int, as_json: bool) -> None:
    """Show who changed what, newest first."""
    print_table(client.list_changes(n, keys_only), as_json, vars)
