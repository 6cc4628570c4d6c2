"""Word tokenisation for any script, with case, accents and punctuation folded."""

import re
import unicodedata

from rarebird.posts.characters import fold_accents, is_word_mark

# Thai, Lao, Myanmar, Khmer, kana and ideographs have no spaces, and Korean attaches particles to names.
UNSPACED_SCRIPT_RANGES = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
)
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED_SCRIPT_RANGES}]")
_WORD = re.compile(f"[{UNSPACED_SCRIPT_RANGES}]|[^ {UNSPACED_SCRIPT_RANGES}]+")


class _FoldingTable(dict[int, str]):
    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        category = unicodedata.category(character)
        if category[0] == "L" or category == "Nd":
            base_character = unicodedata.normalize("NFKD", character)[0]
            folded = (base_character if base_character.isascii() else fold_accents(character)).casefold()[0]
        else:
            folded = character if is_word_mark(character) or character == "_" else " "
        self[code_point] = folded
        return folded


_FOLDING_TABLE = _FoldingTable()
_ASCII_FOLDING_TABLE = "".join(_FOLDING_TABLE[code_point] for code_point in range(128)).encode().ljust(256)


def fold_text(text: str) -> str:
    """Fold case and accents, and replace punctuation with spaces. Character offsets are preserved."""
    return (
        text.encode().translate(_ASCII_FOLDING_TABLE).decode()
        if text.isascii()
        else text.translate(_FOLDING_TABLE)
    )


def split_words(folded: str) -> list[str]:
    """Split the output of `fold_text` into words. In a script without spaces, each character is a word."""
    return (
        folded.split()
        if folded.isascii() or not _UNSPACED_CHARACTER.search(folded)
        else _WORD.findall(folded)
    )


def make_word_set(words: str) -> frozenset[str]:
    """Return the set of the whitespace-separated `words`."""
    return frozenset(words.split())


def find_word_offsets(folded: str, words: list[str], search_start: int = 0) -> list[int]:
    """Return the offsets in `folded` of `words`, which occur consecutively from `search_start`."""
    offsets = []
    for word in words:
        offsets.append(start := folded.find(word, search_start))
        search_start = start + len(word)
    return offsets
