import io

import openpyxl
import pytest

from rarebird.errors import InvalidInput
from rarebird.rules.rule import Rule
from rarebird.rules.sheet_file import read_sheet, write_sheet
from rarebird.tables import FORMATS

HEADER = ["Business Scenario", "Type", "Polarity", "Pattern"]
RULES = [
    Rule("M&A", "Anchor", 1, "buys|@acme"),
    Rule("M&A", "Opposer", -1, "years ago"),
    Rule("Legal", "Anchor", 1, "sues"),
    Rule("All", "Sentiment", -1, "", "[[-1, -0.5]]"),
]
PATTERN_ROWS = [["M&A", "Anchor ", "+1", "buys\n@acme"], [None, "opposer", "Negative", "years ago"]]
PATTERN_ROWS += [["Legal", "Anchor", 1, "sues"]]
BROAD_ROWS = [["Type", "Polarity", "Value Range"], ["Sentiment", -1, "[[-1.0, -0.5]]"]]
NOTE_ROWS = [["How to use"], ["Type", "Meaning"], ["Anchor", "A word that signals the event"]]


def build_workbook(merged_range=None, **tabs):
    workbook = openpyxl.Workbook()
    for name, rows in tabs.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merged_range:
        workbook["Rules"].merge_cells(merged_range)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_two_tables_are_read_from_separate_tabs_with_merged_cells_beside_notes():
    assert (
        read_sheet(build_workbook("A2:A3", Notes=NOTE_ROWS, Rules=[HEADER, *PATTERN_ROWS], Broad=BROAD_ROWS))
        == RULES
    )


def test_numbered_pattern_columns_are_alternatives():
    table = b"Scenario,Type,Polarity,Pattern 1,Pattern 2\nM&A,Anchor,1,buys,@acme\nLegal,Anchor,1,sues,\n"
    assert read_sheet(table) == [RULES[0], RULES[2]]


def test_two_tables_may_follow_one_another_on_a_tab():
    assert (
        read_sheet(build_workbook("A3:A4", Rules=[["Our rules"], HEADER, *PATTERN_ROWS, [], *BROAD_ROWS]))
        == RULES
    )


def test_merged_scenario_cells_saved_as_csv_are_forward_filled():
    data = (
        "\ufeffRules for May\n\n BUSINESS SCENARIO ;TYPE;Polarity ;pattern;Value Range;Notes\n"
        "M&A;Anchor;pos;buys|@acme;;\n;;;;;a comment\n;Opposer;-1;years ago;;\nLegal;Anchor;1;sues\n"
        "All;Sentiment;-1;;[[-1, -0.5]]\n"
    )
    assert read_sheet(data.encode()) == RULES


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        ("A,Anchor,1,a,\nA,Anchor,1,b,\n,Anchor,1,c,", "row 4: name a scenario"),
        ('A,Anchor,1,a,\n,Anchor,1,b,\n,Sentiment,-1,,"[0,1]"', "row 4: .*could mean All or `A`"),
        ("A,Anchor,1,a,\nAll,Sentiment,-1,,[0,1]", "row 3: the row has more cells than the header"),
    ],
)
def test_an_ambiguous_row_is_rejected(rows, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        read_sheet(f"Scenario,Type,Polarity,Pattern,Value Range\n{rows}".encode())


def test_every_error_is_listed_by_tab_row_and_cause():
    invalid_rows = [
        HEADER,
        ["A", "Anchor", 1, "C++"],
        ["A", "Anchor", 1, "fine"],
        ["A", "Anchor", 1, "#NAME?"],
    ]
    with pytest.raises(
        InvalidInput, match=r"tab One, row 2: `C.*tab One, row 4: .*error.*tab Two, row 3: the pol"
    ):
        read_sheet(build_workbook(One=invalid_rows, Two=[*BROAD_ROWS, ["Sentiment", 5, "[0, 1]"]]))


@pytest.mark.parametrize(
    "headerless_rows",
    [[["Legal", "Anchor", 1, "files a suit against them"]], [["Kind", "Words"], ["Anchor", "sues"]]],
)
def test_rules_with_no_header_are_reported_as_errors(headerless_rows):
    with pytest.raises(InvalidInput, match=r"tab More, row \d: this looks like a rule"):
        read_sheet(build_workbook(Broad=BROAD_ROWS, More=headerless_rows))


@pytest.mark.parametrize("format", FORMATS)
def test_an_exported_sheet_round_trips(format):
    rules = [*RULES, Rule("=Legal", "Anchor", 1, r'=a, "b"\.'), Rule("2024", "Anchor", -1, "007")]
    assert read_sheet(write_sheet(rules, format)) == rules


def test_the_exported_workbook_has_a_drop_down_a_frozen_header_and_fitted_columns():
    sheet = openpyxl.load_workbook(io.BytesIO(write_sheet(RULES))).active
    (validation,) = sheet.data_validations.dataValidation
    assert "B9" in validation.sqref
    assert validation.formula1.startswith('"Anchor,Supporter,Opposer,Exception,')
    assert sheet.freeze_panes == "A2"
    assert sheet.column_dimensions["B"].width > len("Number of emojis in text")
