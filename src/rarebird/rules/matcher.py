"""Multi-pattern matching: scan each text once with an RE2 set, then locate only the patterns that hit."""

from collections.abc import Iterator, Sequence
from itertools import compress, count
from typing import NamedTuple

import numpy as np
import re2

from rarebird.arrays import Ints
from rarebird.errors import TooLarge
from rarebird.rules.equivalents import build_variant_source, list_text_variants
from rarebird.rules.patterns import compile_pattern
from rarebird.rules.whole_words import WORD_END, WORD_STARTS, build_re2_options

_MAX_SET_MEGABYTES = 256


class Spans(NamedTuple):
    """Parallel arrays with one element per match: pattern index, text index, and character offsets."""

    pattern: Ints
    text: Ints
    start: Ints
    end: Ints


class Matcher:
    """Matches `patterns` on whole words. Raises `TooLarge` if they exceed the RE2 set's memory limit."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [compile_pattern(pattern) for pattern in patterns]
        options = build_re2_options(_MAX_SET_MEGABYTES)
        options.never_capture = True
        self._pattern_set = re2.Set.SearchSet(options)
        # RE2 merges entries with a common prefix into a trie. With one entry per word start, instead of
        # one alternation of them, the DFA of 1,000 patterns warms up 100 times faster.
        self._pattern_by_entry: dict[int, int] = {}
        # The same scan detects the few texts that need more than the plain expression of each pattern.
        self._variant_entry = self._pattern_set.Add(build_variant_source())
        self._special_entries = {self._variant_entry}
        for pattern_index, pattern in enumerate(self._patterns):
            text_regex, *hashtag_regexes = pattern.regexes
            entries = [
                self._pattern_set.Add(f"{word_start}(?:{text_regex.source}){WORD_END}")
                for word_start in WORD_STARTS
            ]
            hashtag_entries = [self._pattern_set.Add(regex.source + WORD_END) for regex in hashtag_regexes]
            self._special_entries.update(hashtag_entries)
            self._pattern_by_entry |= dict.fromkeys(entries + hashtag_entries, pattern_index)
        try:
            self._pattern_set.Compile()
        except re2.error:
            raise TooLarge(
                "The patterns are too large to scan together. Shorten the longest lists."
            ) from None

    def iter_hits(self, texts: Sequence[str]) -> Iterator[tuple[int, bytes, set[int]]]:
        """Yield (text index, UTF-8 text, pattern indices) for each text with a possible match.

        There are no false negatives. A rare false positive is a match that ends inside a word.
        """
        for text_index, data, pattern_indices, _ in self._scan_texts(texts):
            yield text_index, data, pattern_indices

    def find_spans(self, texts: Sequence[str]) -> Spans:
        """Return every whole-word match, sorted by text, pattern and start."""
        flat_spans: list[int] = []
        for text_index, data, pattern_indices, is_plain in self._scan_texts(texts):
            for pattern_index in sorted(pattern_indices):
                pattern = self._patterns[pattern_index]
                for start, end in (pattern.regexes[0] if is_plain else pattern).find_spans(
                    texts[text_index], data
                ):
                    flat_spans += (pattern_index, text_index, start, end)
        return Spans(*np.array(flat_spans, dtype=np.int64).reshape(-1, 4).T)

    def _scan_texts(self, texts: Sequence[str]) -> Iterator[tuple[int, bytes, set[int], bool]]:
        """Yield the hits, each with whether it involves neither a text variant nor a joined hashtag."""
        match_set, get_pattern_index = self._pattern_set.Match, self._pattern_by_entry.__getitem__
        encoded_texts = list(map(str.encode, texts))
        entry_lists = list(map(match_set, encoded_texts))
        for text_index in compress(count(), entry_lists):
            data, entries = encoded_texts[text_index], entry_lists[text_index]
            is_plain = self._special_entries.isdisjoint(entries)
            if not is_plain and self._variant_entry in entries:
                for variant in list_text_variants(texts[text_index]):
                    entries += match_set(variant.encode()) or ()
                entries = [entry for entry in entries if entry != self._variant_entry]
            if entries:
                yield text_index, data, set(map(get_pattern_index, entries)), is_plain
