"""Reading and writing sheet files, with the columns of figures 5 and 7 of the Osprey paper."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import astuple
from itertools import groupby, pairwise

from rarebird.rules.rule import ALL, TEXT_TYPES, Rule
from rarebird.rules.sheet import MAX_RULES, POLARITIES, RuleCells, parse_sheet
from rarebird.rules.templates import get_templates
from rarebird.tables import ColumnSchema, Row, read_rows, write_table
from rarebird.tables.writer import write_workbook

MAX_SHEET_BYTES = 16 * 2**20
HEADERS = ("Business Scenario", "Type", "Polarity", "Pattern", "Value Range", "Query")

_COLUMNS = ColumnSchema(
    {
        "scenario": "business_scenario > scenario > scenarios scenario_name",
        "type": "type > rule_type",
        "polarity": "polarity",
        "pattern": "pattern > patterns > regex > keyword keywords terms phrases",
        "value_range": "value_range > value_ranges > range ranges",
        "query": "query > queries boolean_query search_query",
    },
    required=["type"],
    multi_value_fields=["pattern"],
)
_PATTERN_TYPE_KEYS = {name.casefold() for name in TEXT_TYPES}


def read_sheet(
    data: bytes, name: str = "", stored_patterns: Container[str] = (), notes: list[str] | None = None
) -> list[Rule]:
    """Return the rules on all tabs, validated as `parse_sheet` does. `notes` receives what was left out."""
    rows = read_rows(data, name, _COLUMNS, MAX_SHEET_BYTES, 4 * MAX_RULES, notes)
    rule_rows = [
        pair for _, tab_rows in groupby(rows, lambda row: row.tab) for pair in _iter_rule_rows(list(tab_rows))
    ]
    return parse_sheet(rule_rows, stored_patterns)


def write_sheet(rules: Sequence[Rule], format: str = "xlsx") -> bytes:
    """Serialise `rules` in one of `tables.FORMATS`. A workbook has a drop-down in the Type column."""
    rows = [dict(zip(HEADERS, astuple(rule), strict=True)) for rule in rules]
    if format == "xlsx":
        return write_workbook(rows, HEADERS, choices={"Type": [*TEXT_TYPES, *get_templates()]})
    return write_table(rows, HEADERS, format)


def _iter_rule_rows(tab_rows: Sequence[Row]) -> Iterator[tuple[str, RuleCells | str]]:
    scenarios = [row.cells.get("scenario", "").strip() for row in tab_rows]
    # Merged cells saved as CSV name each scenario once, with empty cells below it. Forward-fill those.
    is_each_named_once = not any(
        current and current == following != ALL for current, following in pairwise(scenarios)
    )
    should_forward_fill = is_each_named_once and any(
        _is_pattern_row(row) and not scenario for row, scenario in zip(tab_rows, scenarios, strict=True)
    )
    last_scenario = ""
    for row, scenario in zip(tab_rows, scenarios, strict=True):
        last_scenario = scenario or last_scenario
        if row.error:
            yield row.location, row.error
        elif row.headerless_cells:
            if _is_likely_rule(row.headerless_cells):
                yield (
                    row.location,
                    f"this looks like a rule, but has no header above it; add {', '.join(HEADERS)}",
                )
        elif not "".join(row.cells.values()).strip():
            continue
        elif (
            should_forward_fill
            and "scenario" in row.cells
            and not scenario
            and not _is_pattern_row(row)
            and last_scenario != ALL
        ):
            yield (
                row.location,
                f"the scenario is empty, which could mean All or `{last_scenario}`; type one of them",
            )
        else:
            cells = {"scenario": ""} | row.cells
            if should_forward_fill and _is_pattern_row(row):
                cells["scenario"] = last_scenario
            yield row.location, RuleCells(**cells)


def _is_pattern_row(row: Row) -> bool:
    return row.cells.get("type", "").strip().casefold() in _PATTERN_TYPE_KEYS


def _is_likely_rule(values: Sequence[str]) -> bool:
    """Return whether `values` has a rule type and either a polarity, or other cells with no prose."""
    nonblank_cells = {value.strip().casefold() for value in values} - {""}
    non_type_cells = nonblank_cells - _PATTERN_TYPE_KEYS - {name.casefold() for name in get_templates()}
    has_description = any(len(cell.split()) > 3 and not {"|", "["} & {*cell} for cell in non_type_cells)
    return (
        bool(non_type_cells)
        and non_type_cells != nonblank_cells
        and (not has_description or not non_type_cells.isdisjoint(POLARITIES))
    )
