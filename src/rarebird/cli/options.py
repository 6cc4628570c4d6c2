"""Options and decorators that the commands share, and construction of the client."""

import functools
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO

import click

if TYPE_CHECKING:
    from rarebird.client import Client

Command = Callable[..., None]


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
scenario_option = click.option("--scenario", required=True, help="As named in the sheet.")
date_order_option = click.option(
    "--date-order",
    type=click.Choice(["day-first", "month-first"]),
    help="How to read 01/02/2024, if no other date in the file shows it.",
)
release_option = click.option("--release", type=int, help="A release other than the live one.")


def project_option(function: Command) -> Command:
    """Add the `--project` option."""
    return click.option("--project", metavar="NAME", help="[default: default]")(function)


def column_options(function: Command) -> Command:
    """Add the `--text-column` and `--id-column` options."""
    text_option = click.option(
        "--text-column", metavar="NAME", help="The column, or dotted path, of the text."
    )
    id_option = click.option("--id-column", metavar="NAME", help="The column, or dotted path, of the id.")
    return text_option(id_option(function))


def open_client(project: str | None) -> Client:
    """Return a client for `project`, else a parent command's `--project`, RAREBIRD_PROJECT or `default`."""
    from rarebird.client import Client

    context: click.Context | None = click.get_current_context()
    while project is None and context and (context := context.parent):
        project = context.params.get("project")
    return Client(project=project or os.environ.get("RAREBIRD_PROJECT") or "default")


def pass_client(function: Command) -> Command:
    """Add the `--project` option, and pass an open `Client` as the command's first argument."""

    @project_option
    @functools.wraps(function)
    def wrapper(project: str | None, **arguments: Any) -> None:
        with open_client(project) as client:
            function(client, **arguments)

    return wrapper


def resolve_file_argument(file: str) -> str | BinaryIO:
    """Return `file` unchanged, or a new reader of standard input if it is `-`.

    The reader is separate because Python aborts at exit if a thread is still reading `sys.stdin`.
    """
    return os.fdopen(sys.stdin.fileno(), "rb", closefd=False) if file == "-" else file
