"""Equivalent spellings: a pattern is expanded, and a text is also scanned in variants, to match them."""

import re
from collections.abc import Iterator

import re2

from rarebird.posts.characters import compile_foldable_regex, fold_accents
from rarebird.posts.normalise import normalise
from rarebird.rules.hashtags import SPLITTABLE_HASHTAG, split_hashtags

_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|$) | \\[pPx]\{[^}]*\} | \\[pP]. | \\.    # a quotation or an escape
    | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*+\]?                 # a character class
    | \(\?[\w-]*[:)]                                          # flags, or the start of a non-capturing group
    | .[\uff9e\uff9f\ufe0f]?                                  # a character, with a voicing or emoji mark
    """,
    re.VERBOSE | re.DOTALL,
)
_WORD_SEPARATOR = "(?:[ –-]#?)"


def expand_pattern(pattern: str) -> tuple[str, str | None]:
    """Return RE2 sources for `pattern` in running text and, if it has several words, as one hashtag.

    A space or a hyphen between words matches either. A literal letter also matches its normalised and
    unaccented forms. `$` means the end of the text only at the end of an alternative.

    >>> expand_pattern("$5 café")
    ('\\\\$5(?:[ –-]#?)caf(?:é|e)', '#(?:\\\\$5(?:_?)caf(?:é|e))')
    """
    tokens = list(_expand_tokens(pattern))
    joined = "".join("(?:_?)" if token == _WORD_SEPARATOR else token for token in tokens)
    return "".join(tokens), f"#(?:{joined})" if _WORD_SEPARATOR in tokens else None


def _expand_tokens(pattern: str) -> Iterator[str]:
    tokens = _TOKEN.findall(pattern)
    for previous, token, following in zip(["|", *tokens], tokens, [*tokens[1:], "|"], strict=False):
        if token in (" ", r"\ ") or (token in ("-", r"\-") and _is_between_words(previous, following)):
            yield _WORD_SEPARATOR
        elif token == "$" and following not in ("|", ")"):
            yield r"\$"
        elif token == r"\pL" and following in ("*", "+") and not pattern.isascii():
            yield r"[\pL\pM]"  # The ending of an Indic word has vowel signs.
        elif token[0].isascii():
            yield token
        else:
            forms = dict.fromkeys([plain := normalise(token), fold_accents(plain)])
            yield token if list(forms) == [token] else f"(?:{'|'.join(map(re2.escape, forms))})"


def _is_between_words(previous: str, following: str) -> bool:
    """Return whether a hyphen between these tokens joins words, unlike those of `-5`, `3-1` and `a - b`."""
    is_at_edge = previous[0] in "|(^ " or following in ("|", ")", "$", " ")
    return not is_at_edge and (previous.isalpha() or previous == ")" or following.isalpha())


def build_variant_source() -> str:
    """Return an RE2 source that matches every text for which `list_text_variants` is not empty."""
    return f"(?-i:{SPLITTABLE_HASHTAG}|{compile_foldable_regex().pattern})"


def list_text_variants(text: str) -> list[str]:
    """Return the normalised `text` without accents, and then with split hashtags, where those differ from it.

    >>> list_text_variants("Café #NewMenu"), list_text_variants("Cafe")
    (['Cafe #NewMenu', 'Cafe #New Menu'], [])
    """
    variants = [] if (folded := fold_accents(text)) is text else [folded]
    if "#" in text and (split_text := split_hashtags(folded)) != folded:
        variants.append(split_text)
    return variants
