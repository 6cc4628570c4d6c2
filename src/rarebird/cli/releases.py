"""The `train`, `jobs` and `releases` commands."""

import sys
from typing import TYPE_CHECKING

import click

from rarebird.cli.options import json_option, pass_client, release_option, scenario_option
from rarebird.cli.output import format_value, print_json, print_status, print_table, write_export
from rarebird.errors import InvalidInput
from rarebird.options import LabelModelKind, Options, Recipe
from rarebird.schemas.gates import GateChange, round_down

if TYPE_CHECKING:
    from rarebird.client import Client
    from rarebird.schemas.releases import Job, ReleaseInfo, ScenarioRelease

_PROGRESS_BAR_STEPS = 1000
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show the cost in alerts and recall.")


def _parse_fractions(arguments: tuple[str, ...]) -> tuple[float | None, dict[str, float]]:
    """Parse values such as `0.8` and `M&A=0.9` into a default fraction and fractions by scenario."""
    try:
        fractions = {
            name: float(value) for name, _, value in (argument.rpartition("=") for argument in arguments)
        }
    except ValueError:
        raise InvalidInput(
            f"Give a fraction as 0.8, or for one scenario as NAME=0.8; not `{' '.join(arguments)}`."
        ) from None
    return fractions.pop("", None), fractions


def _format_gate(scenario: ScenarioRelease | None) -> str:
    if scenario is None:
        return "absent"
    gate = scenario.gate
    certification = (
        f"certified at {round_down(gate.bound or 0):.2f} by {gate.yeses} yeses in {gate.answers} answers"
        if gate.certified
        else "uncertified"
    )
    description = (
        f"target {gate.target:g}, {certification}; threshold {gate.threshold:.3f}, "
        f"about {format_value(scenario.alerts_per_100k)} distinct alerts in 100,000 posts"
    )
    return f"{description}. A fresh audit is due: {gate.due}" if gate.due else description


def _format_quality(scenario: ScenarioRelease) -> str:
    """Format precision and recall, each marked as measured or estimated."""
    parts = []
    for name, measurement, estimate in (
        ("precision", scenario.gate.measured_precision, scenario.estimated_precision),
        ("recall", scenario.gate.measured_recall, scenario.estimated_recall),
    ):
        if measurement:
            parts.append(f"measured {name} {measurement.format()}")
        elif estimate is not None:
            parts.append(f"estimated {name} {estimate:.2f}")
    return "; ".join(parts)


def _print_changes(changes: list[GateChange]) -> None:
    for change in changes:
        print_status(f"{change.scenario}: {change.message}")


def _print_release(release: ReleaseInfo, to_stderr: bool = False) -> None:
    provenance = release.provenance
    lines = [
        f"Release {release.id} {'is' if release.live else 'is not'} live: "
        f"{provenance.options.recipe} recipe, sheet version "
        f"{provenance.sheet_version}, {provenance.posts:,} posts, "
        f"{provenance.reviews:,} reviews, seed {provenance.options.seed}.",
    ]
    for scenario in release.scenarios:
        lines += f"  {scenario.gate.scenario}: {_format_gate(scenario)}", f"    {_format_quality(scenario)}"
        if scenario.audit_change:
            lines.append(f"    Audits moved the gate. {scenario.audit_change.message}")
    for line in lines:
        click.echo(format_value(line), err=to_stderr)


def _print_warnings(release: ReleaseInfo) -> None:
    for scenario in release.scenarios:
        prefix = f"{scenario.gate.scenario}: "
        for warning in scenario.warnings:
            print_status(prefix + warning.removeprefix(prefix))


def run_training(
    client: Client,
    options: Options,
    encoder: str | None = None,
    recent: bool = False,
    as_json: bool = False,
    to_stderr: bool = False,
) -> None:
    """Train a release with a progress display, then print it and its warnings. Ctrl-C cancels the job."""
    job, printed_steps = client.start_training(options, encoder, recent), set[str]()
    is_terminal = sys.stderr.isatty()
    with click.progressbar(
        length=_PROGRESS_BAR_STEPS,
        file=sys.stderr,
        hidden=not is_terminal,
        item_show_func=lambda step: step or "",
    ) as bar:

        def update_progress(current_job: Job) -> None:
            increment = int(current_job.progress * _PROGRESS_BAR_STEPS) - bar.pos
            bar.update(increment, current_job.step)  # type: ignore[arg-type]
            if (
                not is_terminal
                and current_job.step not in printed_steps
                and current_job.progress
                and not current_job.is_finished
            ):
                printed_steps.add(current_job.step)
                print_status(f"{current_job.progress:4.0%} {current_job.step}")

        try:
            release = client.wait_for_release(job, update_progress)
        except KeyboardInterrupt:
            client.cancel_job(job.id)
            raise
    print_json(release) if as_json else _print_release(release, to_stderr)
    for reason in release.refused:
        print_status(f"Not trained: {reason}")
    _print_warnings(release)
    _print_changes(release.changes)
    if not release.live:
        print_status(
            f"It is held. {' '.join(release.holds)} To use it, run `rarebird releases promote {release.id}`."
        )


@click.command("train")
@click.option(
    "--recipe", type=click.Choice([member.value for member in Recipe]), default=Recipe.DEFAULT.value
)
@click.option(
    "--precision",
    multiple=True,
    metavar="[SCENARIO=]P",
    help="The share of alerts that must be right.  [default: as before, or 0.8]",
)
@click.option(
    "--base-rate",
    multiple=True,
    metavar="[SCENARIO=]P",
    help="The share of candidates that are positive.  [default: estimated]",
)
@click.option(
    "--label-model",
    type=click.Choice([member.value for member in LabelModelKind]),
    help="[default: the recipe's own]",
)
@click.option(
    "--encoder",
    envvar="RAREBIRD_ENCODER",
    help="A Hugging Face name, a directory on the server, `STATIC+TRANSFORMER`, `auto` or `none`.",
)
@click.option("--recent", is_flag=True, help="First add the sample of ingested traffic to the corpus.")
@click.option("--seed", default=0)
@json_option
@pass_client
def train_release(
    client: Client,
    recipe: str,
    precision: tuple[str, ...],
    base_rate: tuple[str, ...],
    label_model: str | None,
    encoder: str | None,
    recent: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Train a release from the sheet, the posts and the reviews, and wait for it. Ctrl-C cancels."""
    default_base_rate, base_rates = _parse_fractions(base_rate)
    if default_base_rate is not None:
        base_rates = dict.fromkeys(client.get_project().scenarios, default_base_rate) | base_rates
    label_model_kind = LabelModelKind(label_model) if label_model else None
    options = Options(Recipe(recipe), *_parse_fractions(precision), base_rates, label_model_kind, seed)
    run_training(client, options, encoder, recent, as_json)


@click.group()
def jobs() -> None:
    """Training jobs."""


@jobs.command("list")
@json_option
@pass_client
def list_jobs(client: Client, as_json: bool) -> None:
    """List the recent jobs."""
    print_table(
        client.list_jobs(),
        as_json,
        lambda job: {
            "id": job.id,
            "state": job.state,
            "who": job.who,
            "at": job.created_at,
            "step": job.error or job.step,
        },
    )


@jobs.command("cancel")
@click.argument("id", type=int)
@pass_client
def cancel_job(client: Client, id: int) -> None:
    """Cancel a job."""
    print_status(f"Job {id} is {client.cancel_job(id).state}.")


@click.group()
def releases() -> None:
    """Trained releases, and their gates."""


@releases.command("list")
@json_option
@pass_client
def list_releases(client: Client, as_json: bool) -> None:
    """List the releases, oldest first."""

    def build_row(release: ReleaseInfo) -> dict[str, object]:
        certified = (
            f"{sum(scenario.gate.certified for scenario in release.scenarios)} of {len(release.scenarios)}"
        )
        provenance_cells = {
            "recipe": release.provenance.options.recipe,
            "sheet": release.provenance.sheet_version,
            "reviews": release.provenance.reviews,
        }
        return {
            "id": release.id,
            "live": release.live,
            "at": release.created_at,
            **provenance_cells,
            "certified": certified,
            "holds": " ".join(release.holds),
        }

    print_table(client.list_releases(), as_json, build_row)


@releases.command("show")
@click.argument("id", type=int, required=False)
@json_option
@pass_client
def show_release(client: Client, id: int | None, as_json: bool) -> None:
    """Show a release's targets, bounds, evidence and expected alerts; by default, the live one's."""
    release = client.get_release(client.get_project().live_release if id is None else id)
    print_json(release) if as_json else _print_release(release)
    _print_warnings(release)


@releases.command("compare")
@click.argument("before", type=int, required=False)
@click.argument("after", type=int, required=False)
@json_option
@pass_client
def compare_releases(client: Client, before: int | None, after: int | None, as_json: bool) -> None:
    """Compare two releases; by default, the live one with the newest."""
    comparison = client.compare_releases(before, after)
    if as_json:
        print_json(comparison)
        return
    click.echo(
        f"From release {comparison.before} to {comparison.after}: {comparison.rules_added} rules added, "
        f"{comparison.rules_removed} removed."
    )
    for scenario in comparison.scenarios:
        click.echo(format_value(f"{scenario.scenario}{' (scores alike)' if scenario.same_scoring else ''}"))
        for release_id, scenario_release in (
            (comparison.before, scenario.before),
            (comparison.after, scenario.after),
        ):
            click.echo(format_value(f"  {release_id}: {_format_gate(scenario_release)}"))


@releases.command("promote")
@click.argument("id", type=int, required=False)
@_dry_run_option
@pass_client
def promote_release(client: Client, id: int | None, dry_run: bool) -> None:
    """Show what a release changes, and make it live; by default, the newest."""
    release = client.get_release(id)
    _print_changes(release.changes)
    _print_release_with_holds(release if dry_run else client.promote_release(release.id))


def _print_release_with_holds(release: ReleaseInfo) -> None:
    _print_release(release)
    for hold in release.holds:
        print_status(f"Warning: {hold}")


@releases.command("rollback")
@click.option("--from", "from_release", type=int, metavar="ID", help="Refuse unless this release is live.")
@pass_client
def roll_back_release(client: Client, from_release: int | None) -> None:
    """Go back to the release that was live before this one."""
    release = client.roll_back_release(from_release)
    _print_changes(release.changes)
    _print_release_with_holds(release)


@releases.command("target")
@click.argument("precision", type=float)
@scenario_option
@release_option
@_dry_run_option
@pass_client
def set_target(client: Client, precision: float, scenario: str, release: int | None, dry_run: bool) -> None:
    """Show what a target PRECISION costs, and set it. It needs no training, and audit answers still count."""
    _print_changes([client.preview_target(scenario, precision, release)])
    if not dry_run:
        updated_release = client.set_target(scenario, precision, release)
        _print_release(updated_release)
        _print_warnings(updated_release)


@releases.command("labels")
@click.argument("file")
@release_option
@pass_client
def export_labels(client: Client, file: str, release: int | None) -> None:
    """Write the training labels to FILE (.parquet), with their Train, Dev and Pre-Test sets."""
    write_export(file, lambda _: client.export_labels(release), ("parquet",))
