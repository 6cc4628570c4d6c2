"""The table reader and writer shared by sheets, entity lists, posts and reviews."""

from rarebird.tables.columns import ColumnSchema
from rarebird.tables.reader import parse_rows, read_rows, stream_rows
from rarebird.tables.rows import Row
from rarebird.tables.source import FileSource
from rarebird.tables.writer import FORMATS, write_table

__all__ = [
    "FORMATS",
    "ColumnSchema",
    "FileSource",
    "Row",
    "parse_rows",
    "read_rows",
    "stream_rows",
    "write_table",
]
