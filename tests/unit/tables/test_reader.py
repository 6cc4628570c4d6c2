import gzip
import io
import zipfile

import openpyxl
import pytest

from rarebird.errors import InvalidInput, TooLarge
from rarebird.tables import ColumnSchema, read_rows, write_table

COLUMNS = ColumnSchema(
    {"id": "id", "text": "full_text > text > body content"}, ["text"], is_header_optional=True
)
EXPECTED_CELLS = [{"id": "1", "text": "Café, open"}, {"id": "2", "text": "shut"}]
CSV = 'id,text\n1,"Café, open"\n2,shut\n'


def read_test_rows(data, name=""):
    return read_rows(data.encode() if isinstance(data, str) else data, name, COLUMNS, 2**24, 1000)


def read_cells(data, name=""):
    return [row.error or row.cells for row in read_test_rows(data, name) if not row.headerless_cells]


def build_workbook(values):
    workbook = openpyxl.Workbook()
    for address, value in values.items():
        workbook.active[address] = value
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


FILE_VARIANTS = {
    "clean": CSV,
    "byte-order mark": "\ufeff" + CSV,
    "Excel's CSV": CSV.encode("cp1252"),
    "Excel's Unicode text": "id\ttext\r\n1\tCafé, open\r\n2\tshut\r\n".encode("utf-16"),
    "big-endian UTF-16": f"\ufeff{CSV}".encode("utf-16-be"),
    "JSON Lines in UTF-16": '{"id": 1, "text": "Café, open"}\n{"id": 2, "text": "shut"}\n'.encode("utf-16"),
    "copied from Markdown": f"```csv\n{CSV}```\n",
    "CRLF line endings": CSV.replace("\n", "\r\n"),
    "CR line endings": CSV.replace("\n", "\r"),
    "semicolons": "id;text\n1;Café, open\n2;shut",
    "tabs": "id\ttext\n1\tCafé, open\n2\tshut\n",
    "excel's separator line": "sep=|\nid|text\n1|Café, open\n2|shut\n",
    "padded": ' ID , Text (required) \n1, "Café, open"\n2, shut\n',
    "title": f"Posts\nText, as of May,,\n\n{CSV}",
    "empty rows": CSV.replace("\n", "\n,\n\n  \n"),
    "other columns": 'x,text,id,\n9,"Café, open",1,\n9,shut,2,\n',
    "concatenated files": 'id,text\n1,"Café, open"\ntext,id\nshut,2\n',
    "full_text preferred to text": 'id,text,full_text\n1,Caf…,"Café, open"\n2,shut,\n',
    "json": '[{"ID": 1, "Text": "Café, open"},\n {"id": 2.0, "text": "shut", "x": NaN}]',
    "json envelope": '{\n "rows": [{"id": 1, "text": "Café, open"}, {"id": 2, "text": "shut"}]}',
    "gzip": gzip.compress(CSV.encode()),
    "gzip in two members": gzip.compress(CSV[:12].encode()) + gzip.compress(CSV[12:].encode()),
    "workbook": build_workbook(
        {"A1": "Posts", "B3": "ID", "C3": "Text", "B4": 1, "C4": "Café, open", "B6": 2, "C6": "shut"}
    ),
    **{format: write_table(EXPECTED_CELLS, ["id", "text"], format) for format in ("jsonl", "parquet")},
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_every_file_variant_is_parsed_without_a_file_name(variant):
    assert read_cells(FILE_VARIANTS[variant]) == EXPECTED_CELLS


def test_row_numbers_match_spreadsheet_row_numbers():
    assert read_test_rows('Posts\n\nid,text\n1,"a\nb"\n\n2,c\n')[-1].location == "row 6"
    assert read_test_rows(FILE_VARIANTS["workbook"])[-1].location == "tab Sheet, row 6"


@pytest.mark.parametrize(
    "lines",
    [
        ["Well, it is", "Yes, it is"],
        ['"Quoted" he said', "text", "more"],
        ["[Video] Acme buys"],
        ["{not json}"],
    ],
)
def test_plain_lines_are_read_verbatim(lines):
    assert read_cells("\n".join(lines)) == [{"text": line} for line in lines]


def test_a_comma_is_literal_in_a_single_column_file():
    assert read_cells('text\na,b\n"c\nd"\n') == [{"text": "a,b"}, {"text": "c\nd"}]


def test_an_unpaired_quote_does_not_consume_later_rows():
    parsed_rows = read_cells('id\ttext\n1\t"Open\n2\t"Yes" he said\n3\tshut\n')
    assert [row["text"] for row in parsed_rows] == ['"Open', '"Yes" he said', "shut"]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_two_unpaired_quotes_do_not_fuse_the_rows_between_them(separator):
    texts, notes = ['"Mill sold', "Farm sold", 'A plank of 12"', "last"], []
    data = "".join(f"{id}{separator}{text}\n" for id, text in [("id", "text"), *enumerate(texts)])
    assert [row.cells["text"] for row in read_rows(data.encode(), "", COLUMNS, 2**24, 1000, notes)] == texts
    assert "was read as text" in notes[-1]


@pytest.mark.parametrize("text", ["Over\n2,000 sold", "Steps\n1, wait", "Dear\nAnn,Bob"])
def test_a_quoted_line_break_before_prose_stays_in_its_cell(text):
    assert read_cells(f'id,text\n1,"{text}"\n') == [{"id": "1", "text": text}]


def test_valid_utf8_is_decoded_as_such_whatever_its_text_declares():
    text = '<?xml version="1.0" encoding="koi8-r"?> <meta charset=cp1251> é\x1b'
    assert read_cells(f"id\ttext\n1\t{text}\n") == [{"id": "1", "text": text}]


def test_a_short_row_has_a_value_for_every_column():
    (row,) = read_test_rows("text,id,mood\nrain\n", "a.csv")
    assert (row.cells, list(row.values)) == ({"text": "rain", "id": ""}, ["rain", "", ""])


def test_a_malformed_row_has_an_error():
    extra_cells_error, formula_error, valid_cells = read_cells("id,text\n1,a,b\n2,#NAME?\n#N/A,c\n")
    assert "more cells than the header" in extra_cells_error
    assert "the error `#NAME?`" in formula_error
    assert valid_cells == {"id": "", "text": "c"}


@pytest.mark.parametrize(
    ("data", "name", "expected_message"),
    [
        ("id,words\n1,a\n2,b\n", "", r"no column is named `text` \(found `id`, `words`\)"),
        ("key, words\n1, a\n2, b\n", "posts.csv", "no column is named `text`"),
        ("1,a\n2,b\n", "", "no column is named `text`"),
        ("id,body,content\n1,a,b\n", "", "`body` and `content` could each be the text"),
        ("text,Text\na,b\n", "", "could each be the text"),
        (b"text\n" + b"a" * 2**21 + b"\ncaf\xe9\n", "a.csv", r"`a.csv` is not UTF-8 text \(line 3\)"),
        (b"\xef\xbb\xbf" + CSV.encode("cp1252"), "", r"not UTF-8 text \(line 2\)"),
        (CSV.encode("utf-16") + b"a", "", "neither UTF-8 nor utf-16"),
        ("<html><body><table>\n<tr><td>text</td></tr>\n", "a.xls", "is HTML"),
        ('<?xml version="1.0"?>\n<Workbook>\n', "a.xls", "HTML or other markup"),
        (CSV.encode("utf-16-be"), "", "not UTF-8"),
        (gzip.compress(CSV.encode())[:-9], "", "truncated gzip"),
        (b"\x1f\x8bnonsense and more", "", "damaged gzip"),
        (FILE_VARIANTS["workbook"][:900], "", "damaged or locked workbook"),
        (FILE_VARIANTS["parquet"][:-20], "", "damaged Parquet"),
        (build_zip({"a.csv": CSV}), "", "zip archive"),
        (b"\xd0\xcf\x11\xe0", "", "save it as .xlsx"),
        ('[\n{"text": "a"},\n{"text" "b"}]', "", "JSON is not valid .*line 3"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_an_ambiguous_or_corrupt_file_is_rejected_with_its_cause(data, name, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        read_test_rows(data, name)


def build_shared_string_bomb():
    strings = f"<sst><si><t>{'a' * 30_000}</t></si></sst>"
    references = "".join(f'<c r="A{row}" t="s"><v>0</v></c>' for row in range(1, 2000))
    return build_zip(
        {"xl/workbook.xml": "", "xl/sharedStrings.xml": strings, "xl/worksheets/sheet1.xml": references}
    )


@pytest.mark.parametrize(
    ("build_data", "expected_message"),
    [
        (lambda: gzip.compress((b" " * 2**19 + b"\n") * 40, 1), "over 16 MiB"),
        (lambda: "text\n" + "a" * 5 * 2**20, "line of over 4 MiB"),
        (lambda: "text\n" + "a" * 5 * 2**20 + "\nb\n", "line of over 4 MiB"),
        (lambda: "text\n" + "a\n" * 1001, "over 1,000 rows"),
        (lambda: "[" * 100_000, "nested too deeply"),
        (lambda: build_zip({"xl/workbook.xml": b" " * (2**24 + 1)}), "over 16 MiB"),
        (lambda: build_workbook({"A1": "text", "XFD1048576": "far"}), "cells outside the table"),
        (lambda: build_workbook({"A1": "text", "B1048576": "note"}), "cells outside the table"),
        (lambda: gzip.compress(b"[" + b"{}," * 10**6 + b"{}]"), "empty or tiny JSON values"),
        (lambda: '{"rows": [' + "[]," * 2 * 10**6 + "[]]}", "empty or tiny JSON values"),
        (lambda: "id,text\n" + 'a","b\n' * 50_000, "never closed"),
        (lambda: "id,text" + ",x" * 2000, "over 2,000 columns"),
        (build_shared_string_bomb, "over 16 MiB"),
    ],
)
def test_exceeding_a_limit_raises_too_large(build_data, expected_message):
    with pytest.raises(TooLarge, match=expected_message):
        read_test_rows(build_data())
