"""Unicode character equivalences and classes, shared by the normaliser, rules, names and models."""

import re
import unicodedata
from functools import cache

OPTIONAL_MARK_RANGES = (
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff"  # accents, underlines and strike-throughs
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0640\u064b-\u065f\u0670"  # Arabic tatweel and vowel marks
    "\u093c"  # Devanagari nukta
)
"""Marks that writers add or omit freely. Indic and Thai vowel signs are part of the spelling, and are not."""

_OPTIONAL_MARK = re.compile(f"[{OPTIONAL_MARK_RANGES}]")
# Unicode has no decomposition for small capitals, negative squared letters or letters with a stroke.
_STYLED_LETTER_NAME = re.compile(r"LATIN (?:LETTER SMALL CAPITAL|(?:CAPITAL|SMALL) LETTER) ([A-Z])$")
_STROKED_LETTER_NAME = re.compile(r"LATIN (?:CAPITAL|SMALL) LETTER (?:DOTLESS )?([A-Z])(?: WITH .*)?$")
# Capitals and many keyboards spell these with two letters. Styled text uses ǫ for the small capital Q.
_EXPANSIONS = {"ß": "ss", "ẞ": "SS", "œ": "oe", "Œ": "OE", "ǫ": "q"}
# The Greek final sigma, and the Persian forms of kaf and yeh.
_LETTER_VARIANTS = {"ς": "σ", "ک": "ك", "ی": "ي"}
# These decompose to a letter and an accent, but are separate letters that no writer simplifies.
_DISTINCT_LETTERS = frozenset("йЙїЇўЎ")
# Latin, Greek, Cyrillic, Arabic and the digits of Indic and South-East Asian scripts all lie below this.
_FOLDING_LIMIT = 0x2000


@cache
def get_plain_form(character: str) -> str:
    """Return the plain form of a styled letter or digit, a ligature, or a full- or half-width character.

    Unlike NFKC, this keeps symbols such as ™ and ², which would become part of the adjacent word.

    >>> "".join(map(get_plain_form, "𝗔ᴄⓜｅ™＆ﬁß"))
    'Acme™&fiss'
    """
    if character in _EXPANSIONS:
        return _EXPANSIONS[character]
    category, compatible = unicodedata.category(character), unicodedata.normalize("NFKC", character)
    if letter := _STYLED_LETTER_NAME.search(unicodedata.name(character, "")):
        return letter[1] if "CAPITAL LETTER" in letter[0] else letter[1].lower()
    is_width_variant = unicodedata.decomposition(character).startswith(("<wide>", "<narrow>", "<small>"))
    is_letter = category[0] == "L" or category in ("Nd", "Nl") or "RADICAL" in unicodedata.name(character, "")
    return compatible if is_width_variant or is_letter else character


def _get_base_character(character: str) -> str:
    if (digit := unicodedata.decimal(character, None)) is not None:
        return str(digit)
    if character in _DISTINCT_LETTERS or not character.isalpha():
        return character
    if letter := _STROKED_LETTER_NAME.match(unicodedata.name(character, "")):
        return letter[1] if character.isupper() else letter[1].lower()
    base = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", character))
    return _LETTER_VARIANTS.get(base, base) if len(base) == 1 else character


@cache
def get_folding_table() -> str:
    """Return the unaccented form of each code point. Those beyond the table's length are unchanged."""
    return "".join(_get_base_character(chr(code_point)) for code_point in range(_FOLDING_LIMIT))


@cache
def compile_foldable_regex() -> re.Pattern[str]:
    """Return the class of the characters that `fold_accents` changes."""
    foldable = (chr(index) for index, base in enumerate(get_folding_table()) if base != chr(index))
    return re.compile(f"[{''.join(foldable)}]")


def fold_accents(text: str) -> str:
    """Remove accents, and convert digits to ASCII. Case and character offsets are preserved.

    >>> fold_accents("Łódź İstifa aldı ένωση ٤٢")
    'Lodz Istifa aldi ενωση 42'
    """
    if text.isascii() or not compile_foldable_regex().search(text):
        return text
    return text.translate(get_folding_table())


def is_word_mark(character: str) -> bool:
    """Return whether `character` is a combining mark that continues a word, unlike the marks of emoji."""
    return unicodedata.category(character) in ("Mn", "Mc") and "VARIATION" not in unicodedata.name(character)
