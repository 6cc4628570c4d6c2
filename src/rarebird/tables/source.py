"""A streaming file source, with gzip decompression, size limits and format detection from content."""

import codecs
import re
import zlib
from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain
from typing import BinaryIO

from rarebird.errors import InvalidInput, TooLarge
from rarebird.tables.read_log import ReadLog

MIB = 2**20
MAX_LINE_BYTES = 4 * MIB
MAX_DOCUMENT_BYTES = 256 * MIB
"""The limit for workbooks and JSON documents, which cannot be parsed incrementally."""

# The JavaScript assignment before the JSON in a Twitter archive.
SCRIPT_PREFIX = re.compile(rb"\s*window\.[\w.]+\s*=")
_ARRAY_START = re.compile(rb'\s*\[\s*(?:[{\["\]]|\Z)')
_OBJECT_START = re.compile(rb'\s*\{\s*(?:["}]|\Z)')
_OBJECT_LINE = re.compile(rb'\{\s*"(?!").*\}\s*')
_MARKUP_START = re.compile(
    rb"(?i)\s*(?:<(?:!doctype|html|head|meta|body|table|style|div|\?xml)[\s>]|MIME-Version: |\{\\rtf)"
)
_UNSUPPORTED_FORMAT_BY_MAGIC = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as .xlsx with no password",
    b"%PDF": "a PDF; save the table as CSV or .xlsx",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
}


class FileFormat(Enum):
    """The format of an input file."""

    TEXT = auto()
    JSON = auto()
    JSON_LINES = auto()
    WORKBOOK = auto()
    PARQUET = auto()


_FORMAT_BY_SUFFIX = {"jsonl": FileFormat.JSON_LINES, "ndjson": FileFormat.JSON_LINES, "json": FileFormat.JSON}


class FileSource:
    """A single-pass reader of `file`. It does not read ahead, so lines from a pipe are yielded on arrival.

    The constructor reads just enough to detect `kind`, and raises `InvalidInput` for an unsupported format.
    `name` supplies the file extension and the name in error messages.
    `max_bytes` limits the decompressed size. Text is transcoded from `encoding` to UTF-8.
    `log` collects notes for the user.
    """

    def __init__(self, file: BinaryIO, name: str, max_bytes: int) -> None:
        self.display_name = f"`{name}`" if name not in ("", "-") else "The file"
        self.suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
        self.max_bytes, self.log = max_bytes, ReadLog()
        self._remaining_chunks = self._iter_decompressed(file)
        head = bytearray()
        for chunk in self._remaining_chunks:
            head += chunk
            if len(head) > MAX_LINE_BYTES or (b"\n" in chunk and self._can_detect_format(head)):
                break
        self._head = bytes(head).removeprefix(codecs.BOM_UTF8)
        self.encoding = "utf-8"
        if not (kind := self._detect_format()):
            if not head.startswith(codecs.BOM_UTF8):
                self._transcode()
            kind = self._detect_format() or _FORMAT_BY_SUFFIX.get(self.suffix, FileFormat.TEXT)
        if b"\0" in self._head[:4] and kind == FileFormat.TEXT:
            raise self._build_encoding_error(1)
        self.kind = kind

    def iter_chunks(self, max_bytes: int | None = None) -> Iterator[bytes]:
        """Yield the decompressed content, raising `TooLarge` as `check_size` does."""
        total_bytes = 0
        for chunk in chain([self._head], self._remaining_chunks):
            total_bytes += len(chunk)
            self.check_size(total_bytes, max_bytes)
            yield chunk

    def read_all(self) -> bytes:
        """Return the decompressed content. Raises `TooLarge` above `MAX_DOCUMENT_BYTES` or `max_bytes`."""
        return b"".join(self.iter_chunks(MAX_DOCUMENT_BYTES))

    def iter_line_blocks(self) -> Iterator[tuple[int, bytes]]:
        """Yield (1-based number of the first line, block of complete lines).

        Raises `TooLarge` if more than `MAX_LINE_BYTES` are buffered without a line ending.
        """
        line_number, pending = 1, bytearray()
        for chunk in self.iter_chunks():
            block_end = (chunk.rfind(b"\n") + 1) or (chunk.rfind(b"\r", 0, -1) + 1)
            if block_end:
                block = bytes(pending) + chunk[:block_end]
                yield line_number, block
                line_number += block.count(b"\n")
                pending.clear()
            pending += chunk[block_end:]
            if len(pending) > MAX_LINE_BYTES:
                raise TooLarge(
                    f"{self.display_name} has a line of over {MAX_LINE_BYTES // MIB} MiB "
                    f"(line {line_number}). Put each item on a line of its own."
                )
        if pending:
            yield line_number, bytes(pending)

    def decode(self, data: bytes, first_line_number: int = 1) -> str:
        """Decode UTF-8, or raise `InvalidInput` with the line number, counted from `first_line_number`."""
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self._build_encoding_error(first_line_number + data.count(b"\n", 0, error.start)) from None

    def check_size(self, size: int, max_bytes: int | None = None) -> None:
        """Raise `TooLarge` if `size`, in bytes, exceeds `self.max_bytes` or `max_bytes`."""
        limit = min(self.max_bytes, max_bytes or self.max_bytes)
        if size > limit:
            raise TooLarge(f"{self.display_name} is over {limit // MIB:,} MiB uncompressed. Split it.")

    def _transcode(self) -> None:
        from bs4 import UnicodeDammit

        # An even offset next to a newline is a character boundary in both UTF-8 and UTF-16.
        complete_lines = self._head[: (self._head.rfind(b"\n") + 1) // 2 * 2 or None]
        encoding = UnicodeDammit(complete_lines, user_encodings=["utf-8", "windows-1252"]).original_encoding
        if encoding and encoding != self.encoding:
            self.encoding = encoding
            self.log.add_warning(f"The text was decoded as {encoding}. If it is garbled, save it as UTF-8.")
            self._remaining_chunks = self._iter_utf8(chain([self._head], self._remaining_chunks), encoding)
            self._head = next(self._remaining_chunks, b"").removeprefix(codecs.BOM_UTF8)

    def _iter_utf8(self, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        try:
            yield from map(str.encode, codecs.iterdecode(chunks, encoding))
        except UnicodeError:
            raise InvalidInput(
                f"{self.display_name} is neither UTF-8 nor {encoding} text. Save it as UTF-8, or as .xlsx."
            ) from None

    def _build_encoding_error(self, line_number: int) -> InvalidInput:
        return InvalidInput(
            f"{self.display_name} is not UTF-8 text (line {line_number}). Save it as UTF-8, or as .xlsx."
        )

    def _iter_decompressed(self, file: BinaryIO) -> Iterator[bytes]:
        read = getattr(file, "read1", file.read)
        data = read(MIB)
        if data == b"\x1f":
            data += read(MIB)
        if not data.startswith(b"\x1f\x8b"):
            yield from chain([data], iter(lambda: read(MIB), b""))
            return
        # gzip.GzipFile either blocks until its buffer is full or returns only a few kilobytes per read.
        decompressor = zlib.decompressobj(wbits=31)
        try:
            while data:
                if decompressor.eof:
                    decompressor = zlib.decompressobj(wbits=31)
                yield decompressor.decompress(data, MIB)
                data = (
                    decompressor.unused_data if decompressor.eof else decompressor.unconsumed_tail
                ) or read(MIB)
        except zlib.error:
            raise InvalidInput(
                f"{self.display_name} is a damaged gzip file. Copy or download it again."
            ) from None
        if not decompressor.eof:
            raise InvalidInput(f"{self.display_name} is a truncated gzip file. Copy or download it again.")

    def _can_detect_format(self, head: bytearray) -> bool:
        """Return whether `head` is long enough. A .csv or .tsv needs more, as it may start with a title."""
        lines = head.lstrip().split(b"\n", 2)
        if self.suffix in ("csv", "tsv"):
            return len(head) > 2**16
        is_object_incomplete = lines[0].startswith(b"{") and not lines[0].rstrip().endswith(b"}")
        return len(lines) > (2 if is_object_incomplete else 1)

    def _detect_format(self) -> FileFormat | None:
        """Return the format that the content shows, or `None` for text that is not clearly JSON."""
        head = self._head
        if head.startswith(b"PK\x03\x04"):
            return FileFormat.WORKBOOK
        if head.startswith(b"PAR1") and not head[4:5].isalnum():
            return FileFormat.PARQUET
        for magic, description in _UNSUPPORTED_FORMAT_BY_MAGIC.items():
            if head.startswith(magic):
                raise InvalidInput(f"{self.display_name} is {description}.")
        if _MARKUP_START.match(head):
            raise InvalidInput(
                f"{self.display_name} is HTML or other markup. Open it in Excel, and save it as .xlsx or CSV."
            )
        if _ARRAY_START.match(head) or SCRIPT_PREFIX.match(head):
            return FileFormat.JSON
        lines = [line for line in head.lstrip().split(b"\n", 10)[:10] if line.strip()]
        if _OBJECT_START.match(head):
            # JSON Lines with a truncated first line must not be detected as one JSON document.
            last_characters = [line.rstrip()[-1:] for line in lines[:2]]
            is_line_delimited = last_characters[0] == b"}" or (
                last_characters[0] not in b"{[" and any(map(_OBJECT_LINE.fullmatch, lines[1:2]))
            )
            return (
                FileFormat.JSON_LINES
                if is_line_delimited and len(lines[0]) <= MAX_LINE_BYTES
                else FileFormat.JSON
            )
        return FileFormat.JSON_LINES if any(map(_OBJECT_LINE.fullmatch, lines[1:])) else None
