"""Reading a table in bulk gives the posts, errors and notes of reading it row by row."""

import io
import random

import openpyxl
import pytest

from rarebird.posts.formats import read_posts, table_rows
from rarebird.tables import delimited, table_parser, write_table

HEADERS = ["id", "text", "author", "date", "", "full_text", "title", "mood"]
CELLS = [
    "",
    " ",
    "7",
    "7.0",
    "1.2E+18",
    "é a",
    "'@ann",
    "'a",
    "#N/A",
    "#NAME?",
    "#tag",
    "```",
    "a\0b",
    "\ufeffa",
]
CELLS += [
    "text",
    "id",
    "6/7/2023",
    "6/30/2023",
    "x^a",
    'a "b"',
    "a,b",
    "a\tb",
    "a\nb",
    "a\r\nb",
    "a\n2,b",
    "a\rb",
]
MALFORMED_LINES = ["", "1", '1,"a', 'a"b,c', '"a"b,c', "1,2,3,4,5,6,7,8,9", '5,a"']


class ChunkedFile(io.BytesIO):
    """Returns a few lines at a time, so that a small file has many blocks."""

    def read1(self, size):
        return super().read1(300)


def summarise_file(data):
    batches = list(read_posts(ChunkedFile(data)))
    return (
        [pair for batch in batches for pair in zip(batch.line_numbers, batch.posts, strict=True)],
        [line for batch in batches for line in batch.rejected],
        sorted(batches[-1].log.get_notes()),
    )


def generate_rows(rng):
    headers = ["text", *rng.sample([header for header in HEADERS if header != "text"], rng.randrange(4))]
    rng.shuffle(headers)
    rows = [[rng.choice(CELLS) if rng.random() < 0.2 else f"w{n}" for _ in headers] for n in range(120)]
    rows[:5] = [headers, *[["w1"] * len(headers)] * 4]
    rows[rng.randrange(60, 120)], rows[rng.randrange(60, 120)] = headers[::-1], [""] * len(headers)
    return rows


def encode_delimited(rows, rng):
    separator, line_ending = rng.choice(",\t;"), rng.choice(["\n", "\r\n"])

    def quote_cell(cell):
        is_quoted = rng.random() < 0.1 or not set(cell).isdisjoint(f'{separator}"\r\n')
        return '"{}"'.format(cell.replace('"', '""')) if is_quoted else cell

    lines = [separator.join(map(quote_cell, row)) for row in rows]
    for line in rng.sample(MALFORMED_LINES, 2):
        lines.insert(rng.randrange(60, 120), line.replace(",", separator))
    return "".join(line + line_ending for line in lines).encode()


def encode_workbook(rows, _):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append([cell.replace("\0", "") for cell in row])
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(("encode_rows", "seed_count"), [(encode_delimited, 25), (encode_workbook, 8)])
def test_a_table_is_read_identically_in_bulk(encode_rows, seed_count, monkeypatch):
    range_lengths, add_range = [], table_rows._add_range

    def count_and_add_range(rows, *arguments, **options):
        range_lengths.append(len(rows.numbers))
        add_range(rows, *arguments, **options)

    monkeypatch.setattr(table_rows, "_add_range", count_and_add_range)
    monkeypatch.setattr("rarebird.tables.reader._WORKBOOK_BLOCK_ROWS", 30)
    for rng in map(random.Random, range(seed_count)):
        data = encode_rows(generate_rows(rng), rng)
        expected = summarise_file(data)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "_MIN_BULK_BYTES", 1)
            patch.setattr(table_parser, "_MIN_BULK_ROWS", 1)
            assert summarise_file(data) == expected, data
    assert sum(range_lengths) > 20 * seed_count


@pytest.mark.parametrize("seed", range(8))
def test_parquet_is_read_as_json_lines_are(seed):
    headers, *rows = generate_rows(random.Random(seed))
    headers = [header or "other" for header in headers]
    items = [dict(zip(headers, row, strict=True)) for row in rows]
    assert summarise_file(write_table(items, headers, "parquet")) == summarise_file(
        write_table(items, headers, "jsonl")
    )
