"""Searching many texts for one pattern. One scan of a joined buffer is several times faster than a loop."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import re2

from rarebird.arrays import Ints
from rarebird.rules.equivalents import list_text_variants
from rarebird.rules.matcher import Matcher, Spans
from rarebird.rules.patterns import compile_pattern
from rarebird.rules.whole_words import build_re2_options


@dataclass(frozen=True)
class SearchBuffer:
    """UTF-8 `data` with a line for each text and each of its variants, and where each text's lines start."""

    data: Ints
    offsets: Ints

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> Self:
        """Join `texts`, which must be normalised to single lines."""
        records = ["\n".join([text, *list_text_variants(text)]).encode() for text in texts]
        offsets = np.cumsum([0, *(len(record) + 1 for record in records)])
        return cls(np.frombuffer(b"\n".join(records), dtype=np.uint8), offsets)


class TextSearch:
    """Searches normalised `texts`. `buffer` is their `SearchBuffer`, if the caller has already built it."""

    def __init__(self, texts: Sequence[str], buffer: SearchBuffer | None = None) -> None:
        buffer = buffer or SearchBuffer.from_texts(texts)
        self._texts, self._buffer, self._text_offsets = texts, buffer.data.data, buffer.offsets.data

    def find_spans(self, pattern: str) -> Spans:
        """Return the same spans as `Matcher([pattern]).find_spans(texts)`."""
        # `\A`, `\z` and a disabled multiline flag can anchor to the buffer instead of a line.
        if re2.search(r"\\[Az]|\(\?\w*-", pattern):
            return Matcher([pattern]).find_spans(list(self._texts))
        compiled_pattern, options = compile_pattern(pattern), build_re2_options()
        options.never_nl = options.never_capture = True
        source = "|".join(regex.bounded_source for regex in compiled_pattern.regexes)
        search = re2.compile(f"(?m){source}".encode(), options).search
        flat_spans: list[int] = []
        offset = 0
        while offset < len(self._buffer) and (match := search(self._buffer, offset)):
            index = bisect_right(self._text_offsets, match.start()) - 1
            offset, text = self._text_offsets[index + 1], self._texts[index]
            for start, end in compiled_pattern.find_spans(text, text.encode()):
                flat_spans += (0, index, start, end)
        return Spans(*np.array(flat_spans, dtype=np.int64).reshape(-1, 4).T)
