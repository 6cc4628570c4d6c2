import csv
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.errors import InvalidInput, TooLarge
from rarebird.tables import FORMATS, ColumnSchema, read_rows, write_table

COLUMNS = ColumnSchema({"id": "id", "text": "text"}, ["id", "text"])
FORMULAS = ["=cmd|' /c calc'!A0", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1"]
EDGE_CASE_TEXTS = [
    'a "quote", a \\ and a\nbreak',
    "<script>alert(1)</script>",
    "'=1",
    "'tis",
    "\x00\x1b[0m\r\n",
    "_x0041_",
    *(" padded ", "007", "1e5", "TRUE", "🎉收购", "a;b\tc|d", "#N/A", "#NAME?", "\ufffe"),
]


def write_and_read(texts, format):
    data = write_table([{"id": 1294030000000000001, "text": text} for text in texts], ["id", "text"], format)
    return [row.cells for row in read_rows(data, "", COLUMNS, 2**20, 100)]


@pytest.mark.parametrize("format", FORMATS)
def test_text_and_long_ids_round_trip(format):
    texts = FORMULAS + EDGE_CASE_TEXTS
    assert write_and_read(texts, format) == [{"id": "1294030000000000001", "text": text} for text in texts]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text("a ,;\t|\"'\\\r\n=@\x00\x1f\u2028"), min_size=1, max_size=5))
def test_arbitrary_text_round_trips_through_csv(texts):
    assert [cells["text"] for cells in write_and_read(texts, "csv")] == texts


def test_formulas_are_written_as_text():
    rows = [{"text": text, "score": -0.5} for text in FORMULAS]
    _, *lines = csv.reader(io.StringIO(write_table(rows, ["text", "score"], "csv").decode(), newline=""))
    assert lines == [[f"'{text}", "-0.5"] for text in FORMULAS]
    sheet = openpyxl.load_workbook(io.BytesIO(write_table(rows, ["text", "score"], "xlsx"))).active
    assert {(text.data_type, score.data_type) for text, score in sheet.iter_rows(min_row=2)} == {("s", "n")}


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_a_nested_value_is_json_and_a_missing_one_is_empty(format):
    data = write_table([{"id": "1", "text": [{"a": 1}]}, {"id": "2"}], ["id", "text"], format)
    assert [row.cells["text"] for row in read_rows(data, "", COLUMNS, 2**20, 9)] == ['[{"a":1}]', ""]


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_table_round_trips(format):
    assert write_and_read([], format) == []


def test_an_oversized_cell_or_unknown_format_is_rejected():
    with pytest.raises(TooLarge, match="Export as CSV"):
        write_table([{"text": "a" * 40_000}], ["text"], "xlsx")
    with pytest.raises(InvalidInput, match="csv, xlsx, jsonl, parquet"):
        write_table([], ["text"], "pdf")
