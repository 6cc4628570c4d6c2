"""A hash index of the spellings of tracked names. The cost per post is independent of the entity count."""

import re
from collections.abc import Container, Iterator, Sequence
from enum import Enum, IntEnum, auto
from functools import lru_cache
from itertools import accumulate
from operator import add
from typing import NamedTuple

from rarebird.posts.dictionary import WordCategory, get_word_categories
from rarebird.posts.entity import Entity
from rarebird.posts.names import OPTIONAL_SUFFIXES, shorten_name
from rarebird.posts.normalise import normalise
from rarebird.posts.words import find_word_offsets, fold_text, split_words

# Bounds the look-ups per word of a post. An entity with a longer name matches only by its aliases and tags.
MAX_NAME_WORDS = 24
# A shorter ticker or handle with no sigil, or a shorter first word, is usually a false positive.
_MIN_DERIVED_SPELLING_LENGTH = 4

_SUFFIXES = re.compile(
    r"(?:,? (?:& |and )?(?=[A-Z]|(?:inc|plc|corp|ltd)\b)"
    rf"(?i:{'|'.join(sorted(OPTIONAL_SUFFIXES))})\b(?!-)){{1,3}}"
)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])")
_WORD_SEPARATORS = frozenset({"", " ", "-", "–", "'"})


class SpellingSource(IntEnum):
    """The origin of a spelling. On a key collision the lower value wins, and then the earlier entity."""

    NAME = 0
    ALIAS = 1
    HANDLE = 2
    TICKER = 3
    FIRST_WORD = 4


class HandleEvidence(Enum):
    """How strongly an entity's handles indicate that it is known by its short name."""

    STRONG = auto()  # Apple Inc. is @apple
    UNKNOWN = auto()
    WEAK = auto()  # Southern Company is not @southern


class Spelling(NamedTuple):
    """One way to write the name of `entity`. `text` is not folded."""

    entity: str
    text: str
    source: SpellingSource
    handle_evidence: HandleEvidence = HandleEvidence.UNKNOWN


class SpellingMatch(NamedTuple):
    """An occurrence of a spelling. `words` are the matched words of the post, folded.

    If `has_legal_suffix` is set, `end` includes the suffix.
    """

    spelling: Spelling
    start: int
    end: int
    words: list[str]
    has_legal_suffix: bool


class SpellingIndex:
    """Spellings by key: their folded words, concatenated, so that `#BestBuy` and `Best Buy` are equal."""

    def __init__(self, entities: Sequence[Entity]) -> None:
        self._spelling_by_key: dict[str, Spelling] = {}
        self._key_prefixes: set[str] = set()  # the keys, and their prefixes at word boundaries
        self._keys_with_symbols: set[str] = set()  # the keys of C++ and C#, without `++` or `#`
        self._shared_keys: set[str] = set()
        for entity in entities:
            self._add_entity(entity)
        for key in self._shared_keys:
            if self._spelling_by_key[key].source is SpellingSource.FIRST_WORD:
                del self._spelling_by_key[key]
        self._key_prefixes.update(self._spelling_by_key)
        self._complete_keys = self._keys_with_symbols.union(self._spelling_by_key)

    def find_start_indices(self, words: list[str]) -> list[int]:
        """Return the indices of the folded `words` that may start a spelling.

        Most posts have none, and set operations detect that without a Python loop.
        """
        if not self._key_prefixes.isdisjoint(map(add, words, words[1:], strict=False)):
            pairs = enumerate(map(add, words, [*words[1:], ""], strict=True))
            return [
                index
                for index, pair in pairs
                if pair in self._key_prefixes or words[index] in self._complete_keys
            ]
        single_word_keys = self._complete_keys.intersection(words)
        if not single_word_keys:
            return []
        return [index for index, word in enumerate(words) if word in single_word_keys]

    def find_matches(
        self,
        text: str,
        folded: str,
        words: list[str],
        start_indices: list[int],
        excluded_offsets: Container[int],
    ) -> Iterator[SpellingMatch]:
        """Yield the matches by offset, and longest first at each offset. Matches may overlap.

        `folded` is `fold_text(text)` and `words` is `split_words(folded)`. `start_indices` is a non-empty
        result of `find_start_indices`. No match starts at one of `excluded_offsets`.
        """
        offsets = find_word_offsets(folded, words[: start_indices[-1] + 1])
        for first_index in start_indices:
            if (start := offsets[first_index]) in excluded_offsets:
                continue
            keys = [words[first_index]]
            for next_word in words[first_index + 1 : first_index + MAX_NAME_WORDS]:
                if keys[-1] + next_word not in self._key_prefixes:
                    break
                keys.append(keys[-1] + next_word)
            for word_count in range(len(keys), 0, -1):
                match_words = words[first_index : first_index + word_count]
                if match := self._match_key(
                    text, keys[word_count - 1], match_words, find_word_offsets(folded, match_words, start)
                ):
                    yield match

    def _match_key(self, text: str, key: str, words: list[str], offsets: list[int]) -> SpellingMatch | None:
        end = offsets[-1] + len(words[-1])
        if key in self._keys_with_symbols:
            for symbol in ("++", "+", "#"):
                if text.startswith(symbol, end) and key + symbol in self._spelling_by_key:
                    key, end = key + symbol, end + len(symbol)
                    break
        spelling = self._spelling_by_key.get(key)
        if not spelling or (
            len(words) > 1 and not _has_matching_separators(spelling.text, text, words, offsets)
        ):
            return None
        suffixes = _SUFFIXES.match(text, end)
        return SpellingMatch(spelling, offsets[0], suffixes.end() if suffixes else end, words, bool(suffixes))

    def _add_entity(self, entity: Entity) -> None:
        handles = [handle.lower() for handle in entity.handles]
        self._add_name(entity, entity.name, SpellingSource.NAME, handles)
        for alias in entity.aliases:
            self._add_name(entity, alias, SpellingSource.ALIAS, handles)
        for source, tags in (
            (SpellingSource.HANDLE, entity.handles),
            (SpellingSource.TICKER, entity.tickers),
        ):
            for tag in tags:
                if (
                    len(tag) >= _MIN_DERIVED_SPELLING_LENGTH
                    and get_word_categories().get(key := tag.lower()) is not WordCategory.COMMON
                ):
                    self._insert_key(key, Spelling(entity.name, tag, source))

    def _add_name(self, entity: Entity, name: str, source: SpellingSource, handles: list[str]) -> None:
        name = normalise(name)
        short_name = shorten_name(name, OPTIONAL_SUFFIXES)
        if short_name.endswith(")"):
            short_name = shorten_name(short_name.rpartition(" (")[0] or short_name, OPTIONAL_SUFFIXES)
        is_shortened = not name.endswith(short_name)
        handle_evidence = HandleEvidence.WEAK if handles and is_shortened else HandleEvidence.UNKNOWN
        spelling = Spelling(
            entity.name,
            short_name,
            source,
            HandleEvidence.STRONG if short_name.lower() in handles else handle_evidence,
        )
        words = self._add_spelling(spelling)
        if "&" in short_name:
            self._add_spelling(spelling._replace(text=short_name.replace("&", " and ")))
        elif " and " in short_name:
            self._add_spelling(spelling._replace(text=short_name.replace(" and ", " & ")))
        # A company is often referred to by its first word; a person is not.
        if len(words) > 1 and (entity.tickers or is_shortened):
            first_word = words[0]
            if (
                len(first_word) >= _MIN_DERIVED_SPELLING_LENGTH
                and get_word_categories().get(first_word) is not WordCategory.COMMON
            ):
                self._insert_key(first_word, Spelling(entity.name, first_word, SpellingSource.FIRST_WORD))

    def _add_spelling(self, spelling: Spelling) -> list[str]:
        spelling_text = spelling.text
        words = _split_name(spelling_text)
        if 0 < len(words) <= MAX_NAME_WORDS:
            self._key_prefixes.update(accumulate(words))
            key, symbol = "".join(words), spelling_text[len(spelling_text.rstrip("+#")) :]
            self._insert_key(key + symbol, spelling)
            if symbol:
                self._keys_with_symbols.add(key)
        return words

    def _insert_key(self, key: str, spelling: Spelling) -> None:
        existing = self._spelling_by_key.setdefault(key, spelling)
        # A name that is also listed in lowercase is a common noun, such as gold.
        is_common_noun = (
            existing.entity == spelling.entity
            and spelling.source is SpellingSource.ALIAS
            and spelling.text.islower()
        )
        if spelling.source < existing.source or is_common_noun:
            self._spelling_by_key[key] = spelling
        elif existing.entity != spelling.entity:
            self._shared_keys.add(key)


def _split_name(name: str) -> list[str]:
    """Split `name` into folded words, also at camel case boundaries: ExxonMobil has two."""
    return split_words(fold_text(name if name.istitle() else _CAMEL_CASE_BOUNDARY.sub(" ", name)))


@lru_cache(maxsize=4096)
def _compute_word_boundaries(name: str) -> frozenset[int]:
    return frozenset(accumulate(map(len, _split_name(name))))


def _has_matching_separators(spelling_text: str, text: str, words: list[str], offsets: list[int]) -> bool:
    """Return whether `words` have the same boundaries and separators in `text` as in `spelling_text`.

    This rejects "Best. Buy", "at T" and "a very".
    """
    letter_count = 0
    for word, start, next_start in zip(words, offsets, offsets[1:], strict=False):
        gap = text[start + len(word) : next_start]
        letter_count += len(word)
        if letter_count not in _compute_word_boundaries(spelling_text) and gap != "-":
            return False
        symbol = gap.strip()
        if not (
            gap in _WORD_SEPARATORS
            or (len(symbol) == 1 and symbol in spelling_text)
            or (symbol, len(word)) == (".", 1)
        ):
            return False
    return "&" not in spelling_text or "&" in text[offsets[0] : offsets[-1]]
