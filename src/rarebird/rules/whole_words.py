"""Whole-word matching of one RE2 expression, in any script."""

import re
import string
import unicodedata
from functools import cache, cached_property

import re2

from rarebird.posts.characters import is_word_mark

# Assert "not inside an ASCII word" on each side. RE2 has no efficient Unicode word boundary.
WORD_STARTS, WORD_END = (r"\b", "^", r"\W"), r"(?:\b|$|\W)"
WORD_ENDING = r"[\w\x{c0}-\x{5f2}\x{620}-\x{6d3}\x{900}-\x{963}\x{966}-\x{1fff}\x{ac00}-\x{d7af}]*"
"""The rest of a word in the scripts that have spaces. It compiles to a small fraction of `\\pL*`."""

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_ASCII_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")
_WORDS_ONLY_PATTERN = re.compile(r"(?a)(?:[\w|()?+* ]|(?<=\w)'(?=\w(?![?*])))*")
_POSSIBLE_EDGE_SPACE = re.compile(r"(?a)(?<!\w) | (?!\w(?![?*]))")
_SPACE_BYTE = ord(" ")


def build_re2_options(max_megabytes: int = 8) -> re2.Options:
    """Return RE2 options for case-insensitive, leftmost-longest matching within `max_megabytes`."""
    options = re2.Options()
    options.case_sensitive = False
    options.longest_match = True
    options.log_errors = False
    options.max_mem = max_megabytes * 2**20
    return options


_is_word_mark = cache(is_word_mark)


@cache
def _is_word_character(character: str) -> bool:
    """Return whether `character` is `_`, or a letter, mark or digit of a script written with spaces."""
    is_spaced_script = not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
    is_letter = unicodedata.category(character)[0] in "LN" or is_word_mark(character)
    return character == "_" or (is_letter and is_spaced_script)


def is_inside_word(text: str, offset: int) -> bool:
    """Return whether the character `offset` lies between two word characters of `text`, or before a mark."""
    return 0 < offset < len(text) and (
        (_is_word_character(text[offset - 1]) and _is_word_character(text[offset]))
        or _is_word_mark(text[offset])
    )


def _is_word_end(text: str, offset: int) -> bool:
    """Return whether a match may end at `offset`. Korean attaches particles and endings without a space."""
    return not is_inside_word(text, offset) or "\uac00" <= text[offset] <= "\ud7af"


class WholeWordRegex:
    """Matches the RE2 expression `source` on whole words. `pattern` is what `source` was expanded from.

    `bounded_source` adds word boundaries, with `source` as group 1. Expressions are compiled lazily.
    """

    def __init__(self, source: str, pattern: str) -> None:
        self.source, pattern = source, pattern.replace(WORD_ENDING, "")
        self.bounded_source = f"(?:{'|'.join(WORD_STARTS)})({self.source}){WORD_END}"
        self._is_words_only = bool(_WORDS_ONLY_PATTERN.fullmatch(pattern))
        self._has_word_edges = self._is_words_only and not _POSSIBLE_EDGE_SPACE.search(pattern)

    @cached_property
    def unbounded_regex(self) -> re2._Regexp:
        """The compiled `source`."""
        return re2.compile(self.source, build_re2_options())

    @cached_property
    def bounded_regex(self) -> re2._Regexp:
        """The compiled `bounded_source`, for UTF-8 bytes."""
        return re2.compile(self.bounded_source.encode(), build_re2_options())

    @cached_property
    def _ascii_boundary_regex(self) -> re2._Regexp:
        options = build_re2_options()
        options.never_capture = True
        return re2.compile(rf"\b(?:{self.source})\b".encode(), options)

    def find_spans(self, text: str, data: bytes) -> list[tuple[int, int]]:
        """Return the leftmost-longest whole-word matches, in characters. `data` is `text` in UTF-8."""
        is_ascii = len(text) == len(data)
        if is_ascii and self._has_word_edges:
            return [match.span() for match in self._ascii_boundary_regex.finditer(data)]
        spans, search = [], self.bounded_regex.search
        byte_offset = character_offset = 0
        while match := search(data, byte_offset):
            byte_start, byte_end = match.span(1)
            if is_ascii:
                start, end = byte_start, byte_end
            else:
                start = character_offset + len(data[byte_offset:byte_start].decode())
                end = character_offset = start + len(data[byte_start:byte_end].decode())
            has_ascii_edges = (
                start < end
                and text[start] in _ASCII_WORD_CHARACTERS
                and text[end - 1] in _ASCII_WORD_CHARACTERS
            )
            if not has_ascii_edges or (
                not is_ascii and (is_inside_word(text, start) or not _is_word_end(text, end))
            ):
                return self._find_unicode_spans(text, data)
            if not self._is_words_only and self._is_boundary_ambiguous(match, data):
                return self._find_unicode_spans(text, data)
            spans.append((start, end))
            byte_offset = byte_end
        return spans

    def _is_boundary_ambiguous(self, match: re2._Match, data: bytes) -> bool:
        """Return whether a consumed boundary character may be part of a match: `🎉|party` on "🎉party"."""
        (outer_start, outer_end), (byte_start, byte_end) = match.span(), match.span(1)
        return bool(
            (
                outer_start < byte_start
                and data[outer_start] != _SPACE_BYTE
                and self.unbounded_regex.match(data, outer_start)
            )
            or (
                byte_end < outer_end
                and data[byte_end] != _SPACE_BYTE
                and self.unbounded_regex.fullmatch(data, byte_start, outer_end)
            )
        )

    def _find_unicode_spans(self, text: str, data: bytes) -> list[tuple[int, int]]:
        """Find spans in any script. This searches `data`, as RE2 would re-encode `text` on each search."""
        spans = []
        byte_offset = character_offset = 0
        while byte_offset < len(data) and (match := self.unbounded_regex.search(data, byte_offset)):
            byte_start, byte_end = match.span()
            start = end = character_offset + len(data[byte_offset:byte_start].decode())
            if not is_inside_word(text, start):
                end = self._find_whole_word_end(text, data, start, byte_start, byte_end)
            if end > start:
                spans.append((start, end))
            character_offset = max(end, start + 1)
            byte_offset = byte_start + len(text[start:character_offset].encode())
        return spans

    def _find_whole_word_end(self, text: str, data: bytes, start: int, byte_start: int, byte_end: int) -> int:
        """Shorten the match `data[byte_start:byte_end]` until it ends at a word boundary.

        Returns the end as a character offset, which is `start` if there is no such match.
        """
        end = longest_end = start + len(data[byte_start:byte_end].decode())
        while end > start:
            if _is_word_end(text, end) and (
                end == longest_end or self.unbounded_regex.fullmatch(data, byte_start, byte_end)
            ):
                break
            end -= 1
            byte_end -= len(text[end].encode())
        return end
