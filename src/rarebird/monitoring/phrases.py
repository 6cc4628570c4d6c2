"""Chunking an alert's tokens into names and noun phrases."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from rarebird.monitoring.tokens import DETERMINERS, PREPOSITIONS, Tag, Token
from rarebird.posts.dictionary import WordCategory, get_word_categories
from rarebird.posts.entity import Entity
from rarebird.posts.names import OPTIONAL_SUFFIXES, shorten_name
from rarebird.posts.words import fold_text, make_word_set

# A noun that describes the name after it: "lens maker Tessaly".
_DESCRIPTORS = make_word_set(
    "app brand business carrier chain chipmaker company competitor conglomerate creator developer drugmaker "
    "firm giant maker manufacturer network operator owner platform producer provider publisher retailer "
    "rival service site specialist start-up startup studio subsidiary supplier unit vendor called named"
)
_NON_NAMES = _DESCRIPTORS | OPTIONAL_SUFFIXES
_NAME_CONNECTIVES = frozenset({"&", "of"})
_ACRONYM = re.compile("[A-Z]{2}")
BACKGROUND_MARKERS = make_word_set("after following since nach tras")
_RIVAL_NOUNS = make_word_set("competitor rival")
QUOTES = frozenset("'\"")
_CONTENT_TAGS = (Tag.NAME, Tag.WORD)


class PhraseForm(IntEnum):
    """How a post refers to a party or a product. One party can be written in each form."""

    DESCRIPTION = 0
    NAME = 1
    HANDLE = 2
    CASHTAG = 3


@dataclass(frozen=True)
class Phrase:
    """The tokens [start, end). `text` is a tracked entity's name where the tokens refer to one."""

    start: int
    end: int
    text: str
    form: PhraseForm


class EntityDirectory:
    """Resolves a name, alias, `@handle` or `$ticker` to the name of one of the tracked `entities`."""

    def __init__(self, entities: Sequence[Entity] = ()) -> None:
        self.names = {
            key: entity.name
            for entity in reversed(entities)
            for key in (
                *map(get_spelling_key, (entity.name, *entity.aliases)),
                *(f"@{handle.lower()}" for handle in entity.handles),
                *(f"${ticker.lower()}" for ticker in entity.tickers),
            )
        }

    def resolve_name(self, spelling: str) -> str | None:
        """Return the entity name for `spelling`, or None if no tracked entity has it."""
        return self.names.get(spelling.lower() if spelling[0] in "@$" else get_spelling_key(spelling))


def get_spelling_key(name: str) -> str:
    """Return `name` without case, spaces and legal suffixes."""
    return fold_text(shorten_name(name, OPTIONAL_SUFFIXES)).replace(" ", "")


def _is_model_number(token: Token) -> bool:
    return token.text[:1].isdigit() and token.text[-1] != "%"


class PhraseChunker:
    """Finds the phrases of one alert. `names` are those other than of `entity`, in order."""

    def __init__(self, tokens: list[Token], entity: str | None, directory: EntityDirectory) -> None:
        # The sentinel is also the token at index -1, so that no look-around needs a bounds check.
        self.tokens = [*tokens, Token("", "", Tag.PUNCTUATION)]
        self.entity, self._directory = entity, directory
        self.names = []
        # The mention finder omits a short form that is ambiguous, such as the first word of a name.
        short_name = (entity and shorten_name(entity).partition(" ")[0]) or None
        for token, next_token in pairwise(self.tokens):
            if token.text == short_name and not (
                self._continues_name(next_token) or next_token.lower == "of"
            ):
                token.tag = Tag.ENTITY
        for name in list(self._iter_names()):
            if name.text == entity:
                for token in self.tokens[name.start : name.end]:
                    token.tag = Tag.ENTITY
            else:
                self.names.append(name)

    def get_phrase_ending_at(self, end: int) -> Phrase | None:
        """Return the name that ends at `end`, or else the capitalised words or the unknown word there."""
        if name := next((name for name in self.names if name.end == end), None):
            return name
        start = end
        while self.tokens[start - 1].tag is Tag.WORD and self._continues_name(self.tokens[start - 1]):
            start -= 1
        if start == end and self.tokens[end - 1].is_possible_name():
            return self._build_phrase(end - 1, end, PhraseForm.DESCRIPTION)
        return self._build_phrase(start, end, PhraseForm.NAME) if start < end else None

    def get_phrase_starting_at(self, start: int) -> Phrase | None:
        """Like `get_phrase_ending_at`, for the words from `start` on."""
        if name := next((name for name in self.names if name.start == start), None):
            return name
        is_capitalized = self._continues_name(self.tokens[start])
        return (
            self._build_phrase(start, self._find_name_end(start), PhraseForm.NAME) if is_capitalized else None
        )

    def parse_object(self, start: int) -> tuple[Phrase | None, bool]:
        """Return the noun phrase from `start` on, and whether no preposition precedes it."""
        tokens, is_direct = self.tokens, True
        while (token := tokens[start]).tag not in _CONTENT_TAGS:
            if token.tag is Tag.PUNCTUATION and token.text not in QUOTES:
                return None, False
            is_direct &= token.lower not in PREPOSITIONS and token.tag is not Tag.ENTITY
            start += 1
        if (
            self._is_trailing_tag(start)
            and tokens[start - 1].tag is not Tag.PREDICATE
            and tokens[start - 1].lower not in PREPOSITIONS
        ):
            return None, False
        end, form = start, PhraseForm.DESCRIPTION
        while tokens[end].tag in _CONTENT_TAGS or _is_model_number(tokens[end]):
            end += 1
        for index in range(start, end - 1):
            token, next_token = tokens[index], tokens[index + 1]
            is_descriptor = token.lower.rpartition("-")[2] in _DESCRIPTORS or token.is_possessive
            if (
                next_token.text[0] == "#"
                and self._is_trailing_tag(index + 1)
                and tokens[start].tag is Tag.NAME
            ):
                break
            is_owner = token.is_possessive and any(
                later.tag is Tag.NAME and later.text[0] != "$" for later in tokens[index + 1 : end]
            )
            if is_owner or (is_descriptor and next_token.text.lstrip("#$")[0].isupper()):
                start, form = index + 1, PhraseForm.NAME
        for name in self.names:
            if self._is_modifier(name, end):
                continue
            if start <= name.start < name.end < end and self.is_background(name):
                start = name.end
            elif name.start == start:
                return name, is_direct
            elif start < name.start < end:
                if tokens[name.start].text[0] in "#$" and not tokens[start - 1].is_possessive:
                    end = name.start
                elif tokens[start].text[0].isupper():
                    return self._build_phrase(start, name.end, PhraseForm.NAME), is_direct
                else:
                    return name, is_direct
        return self._build_phrase(start, end, form), is_direct

    def is_background(self, name: Phrase) -> bool:
        """Return whether `name` is only a point of comparison: "after Podly", "a rival of Podly"."""
        previous, following = self.tokens[name.start - 1], self.tokens[name.end]
        if previous.lower in ("of", "to") and self.tokens[name.start - 2].lower in _RIVAL_NOUNS:
            return True
        return previous.lower in BACKGROUND_MARKERS or following.lower in _RIVAL_NOUNS

    def is_proper_noun(self, phrase: Phrase) -> bool:
        """Return whether `phrase` is an untracked proper noun of the dictionary, such as a city."""
        is_listed = get_word_categories().get(phrase.text.lower()) is WordCategory.PROPER
        return is_listed and not self._directory.resolve_name(phrase.text)

    def _is_modifier(self, name: Phrase, phrase_end: int) -> bool:
        """Return whether `name` only describes a party: "Israeli startup", "UK fintech Podly"."""
        if name.end >= phrase_end or not (self.is_proper_noun(name) or _ACRONYM.fullmatch(name.text)):
            return False
        noun, following = self.tokens[name.end : name.end + 2]
        is_apposition = noun.tag is Tag.WORD and len(noun.text) > 4 and self._continues_name(following)
        return is_apposition or noun.lower in _DESCRIPTORS

    def is_party(self, phrase: Phrase) -> bool:
        """Return False for a description, a topic hashtag, and a publisher's credit at either edge."""
        tokens = self.tokens
        first, previous, following = tokens[phrase.start], tokens[phrase.start - 1], tokens[phrase.end]
        if phrase.form is PhraseForm.DESCRIPTION:
            return first.text[0].isupper() and previous.lower not in DETERMINERS
        if phrase.form is PhraseForm.CASHTAG or self._directory.resolve_name(phrase.text):
            return True
        is_credit = (phrase.start == 0 and following.text == ":") or (
            previous.text in ("-", "|", "–", "—", "(") and following.tag in (Tag.PUNCTUATION, Tag.ENTITY)
        )
        return not (is_credit or self._is_trailing_tag(phrase.start))

    def _is_trailing_tag(self, index: int) -> bool:
        """Return whether the post has only hashtags and cashtags from `index` on."""
        return all(token.text[:1] in "#$" or token.tag is Tag.ENTITY for token in self.tokens[index:])

    def _iter_names(self) -> Iterator[Phrase]:
        tokens, index = self.tokens, 0
        while index < len(tokens) - 1:
            if tokens[index].tag is Tag.NAME and tokens[index].lower not in _NON_NAMES:
                start = index
                # A dictionary word is capitalised at the start of a sentence: "Blue River acquires Acme".
                if tokens[index].text[0].isupper() and tokens[index - 1].tag is Tag.WORD:
                    start -= self._continues_name(tokens[index - 1]) and not tokens[index - 1].is_possessive
                yield (name := self._build_phrase(start, self._find_name_end(index), PhraseForm.NAME))
                index = name.end
            else:
                index += 1

    def _find_name_end(self, start: int) -> int:
        """Extend a name over capitalised words and model numbers. A handle or cashtag stands alone."""
        tokens, end = self.tokens, start + 1
        while tokens[start].text[0] not in "@$" and not tokens[end - 1].is_possessive:
            token = tokens[end]
            if (
                token.lower in _NAME_CONNECTIVES
                and token.text != "Of"
                and self._continues_name(tokens[end + 1])
            ):
                end += 2
            elif self._continues_name(token) or _is_model_number(token):
                end += 1
            else:
                break
        return end

    @staticmethod
    def _continues_name(token: Token) -> bool:
        if token.tag is Tag.NAME:
            return token.text[0] not in "@$#"
        return token.tag is Tag.WORD and token.text[0].isupper() and token.lower not in _DESCRIPTORS

    def _build_phrase(self, start: int, end: int, form: PhraseForm) -> Phrase:
        text = " ".join(token.text.lstrip("#") for token in self.tokens[start:end])
        if form is not PhraseForm.DESCRIPTION and (tracked_name := self._directory.resolve_name(text)):
            return Phrase(start, end, tracked_name, PhraseForm.NAME)
        return Phrase(start, end, text, {"@": PhraseForm.HANDLE, "$": PhraseForm.CASHTAG}.get(text[0], form))
