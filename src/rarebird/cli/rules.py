"""The `rules` and `next` commands."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from rarebird.cli.options import Command, json_option, pass_client, resolve_file_argument, scenario_option
from rarebird.cli.output import (
    highlight_spans,
    print_import_report,
    print_json,
    print_status,
    print_table,
    write_export,
)
from rarebird.errors import NotFound
from rarebird.formatting import format_count
from rarebird.rules.pattern_lint import lint_pattern
from rarebird.rules.rule import ANCHOR, DESCRIPTION, EXCEPTION, OPPOSER, PATTERN_TYPES, TEXT_TYPES, Rule
from rarebird.schemas.selection import Strategy

if TYPE_CHECKING:
    from rarebird.client import Client
    from rarebird.rules.schemas import RuleReport, Sheet


def _build_rule_row(rule: Rule) -> dict[str, object]:
    return {
        "scenario": rule.scenario,
        "type": rule.type,
        "polarity": rule.polarity,
        "pattern": rule.expression,
    }


def _print_sheet_summary(sheet: Sheet) -> None:
    """Print the rule count per scenario, which makes a misspelled scenario name visible."""
    rule_counts = Counter(rule.scenario for rule in sheet.rules)
    summary = "; ".join(f"{format_count(count, 'rule')} for {name}" for name, count in rule_counts.items())
    print_status(f"Sheet version {sheet.version} has {summary or 'no rule'}.")


_query_option = click.option(
    "--query", default="", help="A boolean query in place of PATTERN, such as 'lost NEAR/3 bag* -found'."
)


def _check_pattern_or_query(pattern: str | None, query: str) -> str:
    """Return `pattern`, or "" if there is a `query`. Raises `UsageError` unless exactly one is given."""
    if (pattern is None) != bool(query):
        raise click.UsageError("Give either PATTERN or --query.")
    return pattern or ""


def _search_options(function: Command) -> Command:
    search_option = click.option(
        "--search", default="", metavar="WORD", help="Start from posts that hold this word or pattern."
    )
    example_option = click.option(
        "--example", "examples", multiple=True, metavar="TEXT", help="Start from posts like this one."
    )
    return search_option(example_option(function))


@click.group()
def rules() -> None:
    """The sheet of rules. Every saved version is kept."""


@rules.command("import")
@click.argument("file")
@click.option(
    "--legacy", is_flag=True, help="FILE holds legacy rules as JSON. Their scores and thresholds are dropped."
)
@json_option
@pass_client
def import_sheet(client: Client, file: str, legacy: bool, as_json: bool) -> None:
    """Make FILE (.xlsx or CSV) the sheet. One with a bad row is refused whole."""
    sheet = resolve_file_argument(file)
    if legacy:
        from io import BytesIO

        from rarebird.posts.inputs import open_input
        from rarebird.rules.legacy import read_legacy_rules, relax_rules
        from rarebird.rules.sheet_file import write_sheet

        with open_input(sheet) as (handle, _):
            sheet = BytesIO(write_sheet(relax_rules(read_legacy_rules(handle.read())), "csv"))
    print_import_report(file, client.import_sheet(sheet), as_json)


@rules.command("export")
@click.argument("file", default="-")
@click.option("--version", type=int, help="An earlier version.")
@pass_client
def export_sheet(client: Client, file: str, version: int | None) -> None:
    """Write the sheet to FILE (.xlsx or .csv), or print it as CSV."""
    write_export(file, lambda format: client.export_sheet(version, format), ("csv", "xlsx"))


@rules.command("list")
@json_option
@pass_client
def list_rules(client: Client, as_json: bool) -> None:
    """List the rules."""
    print_table(
        client.get_sheet().rules,
        as_json,
        _build_rule_row,
        "No rules. Add some with `rarebird rules import FILE`.",
    )


@rules.command("add")
@click.argument("pattern", required=False)
@_query_option
@scenario_option
@click.option(
    "--type",
    "rule_type",
    default=ANCHOR,
    help="Anchor, Supporter, Opposer, Exception, Description or a measure.",
)
@click.option("--polarity", type=click.Choice(["1", "-1"]), help="-1 makes an anchor evidence against.")
@pass_client
def add_rule(
    client: Client, pattern: str | None, query: str, scenario: str, rule_type: str, polarity: str | None
) -> None:
    """Add one rule, with a --query or a PATTERN.

    PATTERN is a regular expression, a sentence for a Description, or a value range for a measure.
    """
    pattern = _check_pattern_or_query(pattern, query)
    default_polarity = -1 if rule_type.title() in (OPPOSER, EXCEPTION) else 1
    pattern_and_range = (
        ("", pattern) if pattern.startswith("[") and rule_type.title() not in TEXT_TYPES else (pattern, "")
    )
    _print_sheet_summary(
        client.add_rules(
            [Rule(scenario, rule_type, int(polarity or default_polarity), *pattern_and_range, query)]
        )
    )
    for warning in [] if rule_type.title() == DESCRIPTION else lint_pattern(pattern):
        print_status(warning)


@rules.command("remove")
@click.argument("pattern")
@scenario_option
@pass_client
def remove_rules(client: Client, pattern: str, scenario: str) -> None:
    """Remove a scenario's rules with this PATTERN, query or value range, as `rules list` shows it."""
    sheet, removed_key = client.get_sheet(), (scenario.casefold(), pattern)
    remaining_rules = [
        rule for rule in sheet.rules if (rule.scenario.casefold(), rule.expression) != removed_key
    ]
    if len(remaining_rules) == len(sheet.rules):
        raise NotFound(f"`{scenario}` has no rule `{pattern}`. See `rarebird rules list`.")
    _print_sheet_summary(client.save_sheet(remaining_rules, sheet.version))


@rules.command("preview")
@click.argument("pattern", required=False)
@_query_option
@click.option("--recent", is_flag=True, help="Search the sample of ingested traffic instead of the corpus.")
@click.option("--scenario", help="Also count the hits that this scenario's anchors do not cover.")
@click.option("-n", default=10, help="How many posts to show.")
@json_option
@pass_client
def preview_pattern(
    client: Client, pattern: str | None, query: str, recent: bool, scenario: str | None, n: int, as_json: bool
) -> None:
    """Show what a --query or a PATTERN would match, without saving it."""
    pattern = _check_pattern_or_query(pattern, query)
    preview = (client.preview_query if query else client.preview_pattern)(
        query or pattern, scenario, n, recent
    )
    for warning in lint_pattern(pattern):
        print_status(warning)
    if as_json:
        print_json(preview)
        return
    scenario_summary = (
        f" {preview.new_hits:,} have no anchor yet; "
        f"reviews say yes to {preview.yeses} and no to {preview.noes}."
    )
    click.echo(
        f"{preview.hits:,} hits in {preview.candidates:,} distinct candidates."
        f"{scenario_summary if scenario else ''}"
    )
    print_table(
        preview.examples,
        False,
        lambda example: {"id": example.id, "text": highlight_spans(example.text, example.spans)},
        "Try a broader query: `merg*` has any ending, and `buys OR sells` either word."
        if query
        else r"Try a broader pattern: `merg\pL*` has any ending, and `buys|sells` either word.",
    )


@rules.command("analyze")
@click.option("--scenario", help="Only this scenario.")
@json_option
@pass_client
def analyze_rules(client: Client, scenario: str | None, as_json: bool) -> None:
    """Show each rule's hits, overlap, conflict, weight and precision, and flag the doubtful ones."""

    def build_row(report: RuleReport) -> dict[str, object]:
        interval = (
            f"{report.right}/{report.reviewed} ({report.precision_low:.2f}-{report.precision_high:.2f})"
        )
        fractions = {name: f"{getattr(report, name):.2%}" for name in ("coverage", "overlap", "conflict")}
        metrics = {
            "hits": report.hits,
            **fractions,
            "weight": report.weight,
            "precision": interval if report.reviewed else "unknown",
        }
        return {
            "scenario": report.scenario,
            "type": report.rule.type,
            **metrics,
            "pattern": report.rule.expression,
        }

    def get_sort_key(report: RuleReport) -> tuple[str, int, int]:
        return report.scenario, (*PATTERN_TYPES, report.rule.type).index(report.rule.type), -report.hits

    reports = sorted(client.analyse_rules(scenario), key=get_sort_key)
    print_table(reports, as_json, build_row)
    for report in [] if as_json else reports:
        for flag in report.flags:
            name = report.rule.pattern or report.rule.query or report.rule.type
            print_status(f"{report.scenario}, `{name}` is {flag.kind}: {flag.advice}")


@rules.command("suggest")
@scenario_option
@click.option("--post", metavar="ID", help="Suggest rules for this post.")
@_search_options
@click.option("-n", default=10, help="How many to suggest.")
@json_option
@pass_client
def suggest_rules(
    client: Client,
    scenario: str,
    post: str | None,
    search: str,
    examples: tuple[str, ...],
    n: int,
    as_json: bool,
) -> None:
    """Suggest anchors, supporters and opposers. Accept one with `rules add`."""
    print_table(
        client.suggest_rules(scenario, n, post, search, examples),
        as_json,
        lambda suggestion: (
            _build_rule_row(suggestion.rule)
            | {
                "hits": suggestion.hits,
                "new": suggestion.new_hits,
                "precision": suggestion.precision,
                "example": highlight_spans(suggestion.examples[0]) if suggestion.examples else None,
            }
        ),
        "Nothing to suggest. Try --search WORD, --example TEXT or --post ID.",
    )


@rules.command("history")
@json_option
@pass_client
def list_sheet_versions(client: Client, as_json: bool) -> None:
    """List the sheet's versions."""
    print_table(client.list_sheet_versions(), as_json, vars)


@rules.command("diff")
@click.argument("before", type=int, required=False)
@click.argument("after", type=int, required=False)
@json_option
@pass_client
def diff_sheets(client: Client, before: int | None, after: int | None, as_json: bool) -> None:
    """Compare two versions; by default, the newest with the one before."""
    diff = client.diff_sheets(before, after)
    rows = [
        {"change": change, **_build_rule_row(rule)}
        for change in ("removed", "added")
        for rule in getattr(diff, change)
    ]
    print_table(rows, as_json, dict, "They have the same rules.")


@rules.command("restore")
@click.argument("version", type=int)
@pass_client
def restore_sheet(client: Client, version: int) -> None:
    """Save an earlier VERSION again, as the newest."""
    print_status(f"Sheet version {client.restore_sheet(version).version} has the rules of version {version}.")


@click.command("next")
@scenario_option
@click.option(
    "--strategy", type=click.Choice([member.value for member in Strategy]), default=Strategy.DEFAULT.value
)
@click.option("-n", default=1, help="How many posts, or groups of related posts.")
@_search_options
@click.option("--related", default=1, help="How many related posts to show in each group.")
@click.option("--seed", type=int, help="Fixes the random tie-breaks.")
@json_option
@pass_client
def show_next_posts(
    client: Client,
    scenario: str,
    strategy: str,
    n: int,
    search: str,
    examples: tuple[str, ...],
    related: int,
    seed: int | None,
    as_json: bool,
) -> None:
    """Show posts to write the next rule for. None is shown twice."""
    queries = client.select_next_posts(scenario, n, Strategy(strategy), search, examples, related, seed)
    print_table(
        queries,
        as_json,
        lambda query: {
            "id": query.id,
            "entity": query.entity,
            "why": query.reason,
            "text": highlight_spans(query.text),
        },
        "No post is left to show.",
    )
