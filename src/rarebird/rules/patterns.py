"""Parsing, validating and matching of a single pattern."""

import random
import re
import string
import time
from functools import cache, lru_cache

import re2

from rarebird.errors import InvalidInput, TooLarge
from rarebird.posts.characters import fold_accents
from rarebird.posts.normalise import clean_text
from rarebird.rules.equivalents import expand_pattern, list_text_variants
from rarebird.rules.hashtags import align_split_text
from rarebird.rules.whole_words import WholeWordRegex, build_re2_options

MAX_PATTERN_CHARACTERS = 20_000
# Patterns that fit in RE2's DFA cache scan at the same speed. Those that overflow it are 100 times slower.
_MAX_SLOWDOWN = 30

# A padded `|` outside a character class, as in `buys | sells`. The space in `( |-)` is significant.
_PADDED_PIPE = re.compile(r"(?<=[^\\|(]) \| (?=[^|)])(?![^\[]*\])")
# Valid syntax that would silently miss matches, as `\b` and `\w` are ASCII-only. Latin letters end at U+024F.
_NON_ASCII_WORD_BOUNDARY = re.compile(r"(?<!\\)\\b\(?[^\W\0-\x7f]|[^\W\0-\x7f]\)?\\b")
_NON_LATIN_WORD_SUFFIX = re.compile(r"[^\W\0-\u024f\u1e00-\u1eff]\)?\\w")


class Pattern:
    """A pattern, which also matches equivalent spellings.

    `regexes` has one expression for running text and, if the pattern has several words, one for a hashtag.
    """

    def __init__(self, pattern: str) -> None:
        source, hashtag_source = expand_pattern(pattern)
        self.regexes = [WholeWordRegex(source, pattern)]
        if hashtag_source:
            self.regexes.append(WholeWordRegex(hashtag_source, f"#{pattern}"))

    def find_spans(self, text: str, data: bytes) -> list[tuple[int, int]]:
        """Return the leftmost-longest matches in the normalised `text`, whose UTF-8 encoding is `data`."""
        if len(text) == len(data) and "#" not in text:
            return self.regexes[0].find_spans(text, data)
        spans = self._find_variant_spans(text, data)
        for variant in _list_text_variants(text):
            variant_spans = self._find_variant_spans(variant, variant.encode())
            if variant_spans and variant != (folded := fold_accents(text)):
                offsets = _align_split_text(folded, variant)
                variant_spans = [(offsets[start], offsets[end - 1] + 1) for start, end in variant_spans]
            spans += variant_spans
        selected_spans: list[tuple[int, int]] = []
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if not selected_spans or start >= selected_spans[-1][1]:
                selected_spans.append((start, end))
        return selected_spans

    def _find_variant_spans(self, text: str, data: bytes) -> list[tuple[int, int]]:
        spans = self.regexes[0].find_spans(text, data)
        if len(self.regexes) > 1 and "#" in text:
            tag_spans = self.regexes[1].find_spans(text, data)
            spans += ((start + 1, end) for start, end in tag_spans if " " not in text[start:end])
        return spans


# Consecutive calls match different patterns on one text.
_list_text_variants = lru_cache(maxsize=1)(list_text_variants)
_align_split_text = lru_cache(maxsize=1)(align_split_text)

compile_pattern = lru_cache(maxsize=8192)(Pattern)
"""Return the cached `Pattern` for a pattern string."""


def parse_pattern(cell: str) -> str:
    """Return the normalised pattern in `cell`, whose lines are alternatives.

    Raises `InvalidInput` if it is empty, invalid or too slow, and `TooLarge` above `MAX_PATTERN_CHARACTERS`.
    """
    # In JSON and in Python, `\b` with one backslash arrives as a backspace.
    lines = [clean_text(line).strip() for line in cell.replace("\b", r"\b").splitlines()]
    lines = [line for line in lines if line]
    pattern = "|".join(line.strip("|") for line in lines) if len(lines) > 1 else "".join(lines)
    pattern = _PADDED_PIPE.sub("|", pattern)
    if not pattern:
        raise InvalidInput("the pattern is empty (links are never matched); type the words to look for")
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise TooLarge(
            f"the pattern is over {MAX_PATTERN_CHARACTERS:,} characters; split it over several rows"
        )
    _validate_pattern(pattern)
    return pattern


@lru_cache(maxsize=8192)
def _validate_pattern(pattern: str) -> None:
    display_pattern = pattern if len(pattern) <= 60 else f"{pattern[:57]}..."
    try:
        unbounded_regex = compile_pattern(pattern).regexes[0].unbounded_regex
        bounded_regex, *_ = [regex.bounded_regex for regex in compile_pattern(pattern).regexes]
    except re2.error as error:
        description = _describe_compile_error(display_pattern, error.args[0].decode(errors="replace"))
        raise InvalidInput(f"`{display_pattern}` {description}") from None
    if "C" in re.findall(r"\\(.)", pattern):
        raise InvalidInput(
            f"`{display_pattern}` has `\\C`, which matches part of a character; type `.` for any character"
        )
    if _NON_ASCII_WORD_BOUNDARY.search(pattern):
        raise InvalidInput(
            f"`{display_pattern}` has `\\b`, which supports only ASCII; "
            "remove it, as whole words are matched anyway"
        )
    if _NON_LATIN_WORD_SUFFIX.search(pattern):
        raise InvalidInput(
            f"`{display_pattern}` has `\\w`, which matches only ASCII; type `\\pL` for any letter"
        )
    if any(
        unbounded_regex.fullmatch(text, offset, offset)
        for text in ("", "a b")
        for offset in range(len(text) + 1)
    ):
        raise InvalidInput(
            f"`{display_pattern}` also matches empty text, and so every post; "
            "remove an extra `|`, or the `?` or `*` that makes all of it optional"
        )
    if _is_slow(bounded_regex):
        raise InvalidInput(
            f"`{display_pattern}` would slow the whole sheet; "
            "put a literal word before a long gap such as `.{50}`, "
            "or write the two parts as an Anchor and a Supporter"
        )


def _describe_compile_error(pattern: str, cause: str) -> str:
    if re.search(r"\(\?<?[=!]", pattern):
        return "uses lookahead or lookbehind, which is unsupported; put the phrase in an Exception row"
    if "too large" in cause:
        return "is too large once its repetitions are expanded; use smaller numbers in `{}`"
    escaped_pattern = re.sub(r"[\\.+*?()\[\]{}^]", r"\\\g<0>", pattern)
    bracket_hint = (
        "pair up the brackets, or " if cause.startswith(("missing )", "missing ]", "unexpected )")) else ""
    )
    return (
        f"is not a valid pattern ({cause.partition(':')[0]}); "
        f"{bracket_hint}type `{escaped_pattern}` to match it as written"
    )


@cache
def _build_probe_texts() -> list[bytes]:
    """Return random word-like texts with no `~`. They differ, so an overflowing DFA never warms up."""
    rng = random.Random(0)
    return ["".join(rng.choices(string.ascii_lowercase + " " * 7, k=8000)).encode() for _ in range(6)]


def _is_slow(regex: re2._Regexp) -> bool:
    """Return whether `regex` takes over `_MAX_SLOWDOWN` times the CPU time of a literal word.

    A `~` is appended to both expressions, so that neither scan stops early at a match.
    """

    def measure_scan_seconds(source: bytes) -> float:
        probe_regex, min_seconds = re2.compile(source + b"~", build_re2_options()), float("inf")
        for probe in _build_probe_texts():
            start_time = time.thread_time()
            probe_regex.search(probe)
            min_seconds = min(min_seconds, time.thread_time() - start_time)
        return min_seconds

    # Only counted repetition overflows the DFA cache. If a coarse clock reads 0, the pattern passes.
    if b"{" not in regex.pattern:
        return False
    return 0 < _MAX_SLOWDOWN * measure_scan_seconds(rb"\bword") < measure_scan_seconds(regex.pattern)
