"""The CLI entry point."""

import sys

import click

from rarebird.cli import (
    access,
    alerts,
    backup,
    connections,
    data,
    evaluate,
    releases,
    reviews,
    rules,
    scoring,
    search,
    stack,
)
from rarebird.cli.options import project_option
from rarebird.cli.output import print_status
from rarebird.errors import RarebirdError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@project_option
@click.version_option(package_name="rarebird")
def rarebird(project: str | None) -> None:
    """Find rare events in a stream of posts, from patterns in a spreadsheet.

    Commands reach the stack in RAREBIRD_HOME, or the one at RAREBIRD_URL with RAREBIRD_API_KEY.
    """


for command in (
    *(stack.start_stack, stack.stop_stack, stack.show_status, stack.run_demo),
    *(data.posts, data.entities, rules.rules, rules.show_next_posts, reviews.reviews),
    *(releases.train_release, releases.releases, releases.jobs, scoring.predict_posts, scoring.ingest_posts),
    *(alerts.alerts, alerts.mutes, alerts.show_drift, connections.sources, connections.destinations),
    *(access.keys, access.projects, evaluate.evaluate_file, evaluate.run_legacy_rules),
    *(backup.back_up_stack, backup.restore_stack),
):
    rarebird.add_command(command)
data.posts.add_command(search.search_posts)


def _reject_repeated_options(command: click.Command, arguments: list[str], seen: set[str]) -> None:
    """Raise `click.UsageError` for a repeated option, of which click would keep only the last value.

    `seen` holds the options that were passed to the parent commands.
    """
    context = click.Context(command, resilient_parsing=True)
    _, remaining, parameters = command.make_parser(context).parse_args(arguments)
    options = [
        parameter for parameter in parameters if isinstance(parameter, click.Option) and not parameter.is_flag
    ]
    for option in options:
        if option.opts[0] in seen or (options.count(option) > 1 and not option.multiple):
            remedy = "Give all its values after the last command" if option.multiple else "Give it once"
            raise click.UsageError(f"{option.opts[0]} is repeated. {remedy}.")
    if isinstance(command, click.Group) and remaining and remaining[0] in command.commands:
        seen = seen | {option.opts[0] for option in options}
        _reject_repeated_options(command.commands[remaining[0]], remaining[1:], seen)


def main() -> None:
    """Run the CLI. A usage error or `RarebirdError` is printed as one line, with a non-zero exit status."""
    # httpx would import its own CLI, with rich and pygments, which takes a fifth of a short command's time.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    try:
        _reject_repeated_options(rarebird, sys.argv[1:], set())
        rarebird.main(prog_name="rarebird", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        print_status(f"Error: {error.format_message()}")
        sys.exit(error.exit_code)
    except RarebirdError as error:
        print_status(f"Error: {error}")
        sys.exit(1)
    except click.Abort:
        sys.exit(130)
