"""Text normalisation for preview, training and serving, and the offset mapping back to the original text."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable

from rarebird.posts.characters import OPTIONAL_MARK_RANGES, get_plain_form

type Replacement = str | Callable[[re.Match[str]], str]
type Substitution = tuple[re.Pattern[str], Replacement]
type Substitute = Callable[[re.Pattern[str], Replacement, str], str]
"""Has the signature of `re.Pattern.sub`."""

_INVISIBLE_CHARACTERS = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_CHARACTER_REPLACEMENTS = (
    dict.fromkeys("‘’‚‛′ʼ", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("‐‑", "-")
    | dict.fromkeys(_INVISIBLE_CHARACTERS, "")
)
_TYPOGRAPHY_CHARACTERS = "".join(_CHARACTER_REPLACEMENTS)
# The blocks that have styled, ligated, full-width and other compatibility forms of letters.
_COMPATIBILITY_RANGES = (
    "ªºßẞĲĳŒœſ\u01c4-\u01cc\u01eb\u0262-\u02e4\u0958-\u095f\u09dc-\u09df\u0a33\u0a36\u0a59-\u0a5e"
    "\u1d00-\u1dbf\u2071\u207f\u2100-\u217f\u249c-\u24e9\u2f00-\u2fd5\ua730\ua731\ua7af\uf900-\ufdef"
    "\ufe50-\uffee\U0001d400-\U0001d7ff\U0001f110-\U0001f189"
)
# What NFC joins to the preceding character: accents, hamza, halves of Indic vowels, jamo and kana voicing.
_COMPOSING_RANGES = (
    "\u0300-\u036f\u0653-\u0655\u09be\u09d7\u0b3e\u0b56\u0b57\u0bbe\u0bd7\u0c56\u0cc2\u0cd5\u0cd6\u0d3e"
    "\u0d57\u0dca\u0dcf\u0ddf\u1161-\u1175\u11a8-\u11c2\u3099\u309a"
)
_TOP_LEVEL_DOMAIN = r"(?:[a-z]{2}|app|biz|blog|com|dev|edu|gov|info|link|net|news|org|site|social|xyz)"

_HTML_ESCAPES: Substitution = (
    re.compile(r"&(?:amp;)*#?\w{1,31};"),
    lambda match: html.unescape(re.sub("&(amp;)+", "&", match[0])),
)
_LINKS: Substitution = (re.compile(r"https?://\S*"), " ")
_SCHEMELESS_LINKS: Substitution = (
    re.compile(
        r"(?<![\w@$#-])(?<!\w\.)(?:(?:HTTPS?|Https?)://|www\.\w"
        # Two capitalised names with a slash between them are not a link: Node.js/React.
        rf"|(?![A-Z][\w.-]{{,60}}/[A-Z])(?:[A-Za-z0-9-]++\.){{1,6}}{_TOP_LEVEL_DOMAIN}/[\w@#?~])"
        r"(?u:\S*)",
        re.ASCII,
    ),
    " ",
)
# Starts with a literal, so it is several times faster than `_SCHEMELESS_LINKS` on a text with no link.
_LINK_HINT = re.compile(rf"\.{_TOP_LEVEL_DOMAIN}/")
_TYPOGRAPHY: Substitution = (
    re.compile(f"[{_TYPOGRAPHY_CHARACTERS}]"),
    lambda match: _CHARACTER_REPLACEMENTS[match[0]],
)
# A letter that U+FE0F follows is an emoji.
_COMPATIBILITY_FORMS: Substitution = (
    re.compile(f"[{_COMPATIBILITY_RANGES}](?!\ufe0f)"),
    lambda match: get_plain_form(match[0]),
)
# Unicode's stream-safe limit of 30 marks: sorting a longer run takes quadratic time.
_COMPOSITIONS: Substitution = (
    re.compile(f"[^{_COMPOSING_RANGES}][{_COMPOSING_RANGES}]{{1,30}}"),
    lambda match: unicodedata.normalize("NFC", match[0]),
)
_OPTIONAL_MARKS: Substitution = (re.compile(f"[{OPTIONAL_MARK_RANGES}]+"), "")
_UNUSUAL_RANGES = _COMPATIBILITY_RANGES + _COMPOSING_RANGES + OPTIONAL_MARK_RANGES
_UNUSUAL_CHARACTER = re.compile(f"[{_UNUSUAL_RANGES}]")
_REPLACEABLE_CHARACTER = re.compile(f"[{_UNUSUAL_RANGES}{_TYPOGRAPHY_CHARACTERS}]")
# Any whitespace except a single space. Starting with `\s` lets the scan skip letters.
_SPACES: Substitution = (re.compile(r"\s(?:\s+|(?<! ))"), " ")
# Equivalent on printable text, and several times faster.
_REPEATED_SPACES: Substitution = (re.compile("  +"), " ")


def normalise(text: str, substitute: Substitute = re.Pattern.sub) -> str:
    """Return the text that rules, names and models read. Case and accents are preserved.

    This unescapes HTML, removes links and optional marks, and normalises letter forms, quotes and whitespace.
    `substitute` applies each step. Most posts need none, and each guard is far cheaper than its step.

    >>> normalise("Moody’s on Ｍ&amp;Ａ:\\nhttps://example.com/x 𝗻𝗼𝘄, example.com/y")
    "Moody's on M&A: now, "
    """
    if "&" in text:
        text = substitute(*_HTML_ESCAPES, text)
    if "/" in text:
        text = substitute(*_LINKS, text)
    if not text.isascii() and _REPLACEABLE_CHARACTER.search(text):
        text = substitute(*_TYPOGRAPHY, text)
        if not text.isascii() and _UNUSUAL_CHARACTER.search(text):
            for substitution in (_COMPATIBILITY_FORMS, _COMPOSITIONS, _OPTIONAL_MARKS):
                text = substitute(*substitution, text)
    if ("/" in text and ("://" in text or _LINK_HINT.search(text))) or ("w" in text and "www." in text):
        text = substitute(*_SCHEMELESS_LINKS, text)
    if not text.isprintable():
        return substitute(*_SPACES, text)
    return substitute(*_REPEATED_SPACES, text) if "  " in text else text


def clean_text(text: str) -> str:
    """Unescape HTML, remove links, and normalise quotes and whitespace, but keep every letter as written.

    This is for text that is stored or displayed, such as a name or a pattern. Rule ids depend on it.

    >>> clean_text("Ｍ&amp;Ａ  Straße’s")
    "Ｍ&Ａ Straße's"
    """
    for pattern, replace in (_HTML_ESCAPES, _LINKS, _TYPOGRAPHY, _COMPOSITIONS, _SPACES):
        text = pattern.sub(replace, text)
    return text


def unescape_html(text: str) -> str:
    """Decode HTML character references. Sources store `&` as `&amp;`, and some escape it twice."""
    pattern, replace = _HTML_ESCAPES
    return pattern.sub(replace, text)


class OffsetMap:
    """Maps offsets in `normalise(text)` to offsets in `text`."""

    def __init__(self, text: str) -> None:
        # Per substitution, in reverse order: a list of (output start, output end, input start, input end).
        self._changes: list[list[tuple[int, int, int, int]]] = []
        normalise(text, self._record_substitution)

    def _record_substitution(self, pattern: re.Pattern[str], replace: Replacement, text: str) -> str:
        changes, shift = [], 0
        for match in pattern.finditer(text):
            (start, end), replacement = match.span(), replace if isinstance(replace, str) else replace(match)
            if replacement != match[0]:
                changes.append((start + shift, start + shift + len(replacement), start, end))
                shift += len(replacement) - (end - start)
        self._changes.insert(0, changes)
        return pattern.sub(replace, text)

    def get_original_span(self, start: int, end: int) -> tuple[int, int]:
        """Map the normalised span [start, end) to the original text. An empty span maps to (0, 0)."""
        if start >= end:
            return 0, 0
        for changes in self._changes:
            start, end = _get_source_span(changes, start)[0], _get_source_span(changes, end - 1)[1]
        return start, end


def _get_source_span(changes: list[tuple[int, int, int, int]], offset: int) -> tuple[int, int]:
    """Return the input span from which one substitution produced the output character at `offset`."""
    index = bisect_right(changes, offset, key=lambda change: change[0])
    _, output_end, start, end = changes[index - 1] if index else (0, 0, 0, 0)
    if offset < output_end:
        return start, end
    return end + offset - output_end, end + offset - output_end + 1
