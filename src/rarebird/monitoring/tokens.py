"""Tokenisation of an alert's text, with a coarse part-of-speech tag from case and word lists."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from rarebird.posts.dictionary import WordCategory, get_word_categories
from rarebird.posts.names import OPTIONAL_SUFFIXES
from rarebird.posts.normalise import normalise
from rarebird.posts.tags import EXCHANGES
from rarebird.posts.words import UNSPACED_SCRIPT_RANGES, make_word_set
from rarebird.rules.rule import ANCHOR
from rarebird.schemas.results import Explanation

MAX_CONTEXT_CHARACTERS = 600
"""Of a longer post, only this many characters on either side of the first anchor match are read."""

PREPOSITIONS = make_word_set(
    "about across after against ahead amid as at before between beyond by during for from in into like of on "
    "over since than through to under until versus via vs with within without"
)
DETERMINERS = make_word_set("a an another her his its my new our own the their this your")
_FUNCTION_WORDS = make_word_set(
    "again already also am and are be because been being but can could did do does down had has have he here "
    "how i if is it just may me might more no not now off or out she should so still that there these "
    "they those too up us was we were what when where whether which while who why will would yet you "
    "says say said mt rt ever later soon far some"
)
_DATE_WORDS = make_word_set(
    "monday tuesday wednesday thursday friday saturday sunday today tomorrow tonight yesterday january "
    "february march april june july august september october november december jan feb aug sep sept oct nov "
    "dec last next week month year"
)
# Newswire and press release vocabulary, which reports of different events share.
_GENERIC_WORDS = make_word_set(
    "agree agreed agreement agrees alert announce announced announces announcing billion bln bn breaking "
    "brief ceo cfo confirmed confirms deal exclusive finally first interest latest major majority million "
    "minority mln news official officially plan plans possible proposed read report reportedly reports rumor "
    "rumors rumour rumours sources stake stock stocks strategic update wow "
    "delighted excited glad happy honored honoured pleased proud thrilled"
)
_ENTITY_MARK, _ANCHOR_START, _ANCHOR_END = "\ue000\ue001\ue002"
_LETTER = rf"[^\W{UNSPACED_SCRIPT_RANGES}]"
_TOKEN = re.compile(
    rf"[$€£¥]?\d[\d,.]*\d?(?i:[kmb]|bn|mn|bln|%)?(?![\w-])(?<![,.])"
    rf"|\ue000(?:'[sS])?|[@$#]?{_LETTER}+(?:[-&.'\u0300-\u0dff]+{_LETTER}+)*|[{UNSPACED_SCRIPT_RANGES}]+|\S"
)
# Retweet prefixes, credits, bracketed tickers, and a word that truncation cut short.
_BOILERPLATE = re.compile(
    r"\b[RM]T ?@\w+:?|\b(?:via|by|cc|h/t):? @\w+(?=\W*(?:$|[@$#\ue000]))|\bvia @?\w+"
    rf"|\(\s?(?:(?i:{'|'.join(sorted(EXCHANGES))})\s?:\s?)?[$]?[A-Z]{{1,5}}\)|\w+(?:…|\.\.\.)(?=\s*(?:$|[-$#]))"
)
_ENTITY_SUFFIX = re.compile(rf"(?<=\ue000)(?:,? (?i:{'|'.join(sorted(OPTIONAL_SUFFIXES))})\b\.?)+")
# "Acme-Bolt" names two parties.
_ENTITY_HYPHEN = re.compile(r"(?<=\ue000)-(?=[A-Z])|(?<=\w)-(?=\ue000)")
_SENTENCE_BOUNDARIES = frozenset('.!?:|"•–—-')


class Tag(Enum):
    """A token's part of speech."""

    ENTITY = auto()
    """A mention of the alert's own entity."""
    PREDICATE = auto()
    """A word of an anchor match."""
    NAME = auto()
    WORD = auto()
    NUMBER = auto()
    GENERIC = auto()
    FUNCTION = auto()
    PUNCTUATION = auto()


@dataclass(slots=True)
class Token:
    """`text` has no possessive suffix, and `lower` is `text` in lower case."""

    text: str
    lower: str
    tag: Tag
    is_possessive: bool = False

    def is_possible_name(self) -> bool:
        """Return whether the token is a name, or a word outside the dictionary, such as "podly"."""
        if self.text.startswith("#") and self.tag in (Tag.NAME, Tag.WORD):
            return _get_word_class(self.text[1:]) == (Tag.WORD, False)
        return self.tag is Tag.NAME or (self.tag is Tag.WORD and not _get_word_class(self.text)[1])


def tokenize_alert(text: str, explanation: Explanation) -> list[Token]:
    """Return the tagged tokens of a post's original `text`. `explanation` locates its entity and anchors."""
    text = _BOILERPLATE.sub(" ", normalise(_mark_spans(text, explanation)))
    pieces = _TOKEN.findall(_ENTITY_HYPHEN.sub("/", _ENTITY_SUFFIX.sub("", text)))
    # In a headline every word is capitalised, so only the dictionary can tell a name.
    initials = [piece[0].isupper() for piece in pieces if _get_word_class(piece) == (Tag.WORD, True)]
    is_headline = sum(initials) > 0.75 * len(initials) and not _has_lowercase_word(pieces)
    tokens: list[Token] = []
    in_anchor = False
    for index, piece in enumerate(pieces):
        if piece in (_ANCHOR_START, _ANCHOR_END):
            in_anchor = piece == _ANCHOR_START
        else:
            word = piece[:-2] if piece.endswith(("'s", "'S")) else piece
            tag, is_in_dictionary = _get_word_class(word)
            if tag is Tag.WORD and word.lower() != word:
                starts_sentence = not tokens or tokens[-1].text in _SENTENCE_BOUNDARIES
                # A one-word anchor is no name, even if it is a German noun.
                is_anchor = pieces[index - 1 : index + 2 : 2] == [_ANCHOR_START, _ANCHOR_END]
                if not (is_anchor or (is_in_dictionary and (is_headline or starts_sentence or in_anchor))):
                    tag = Tag.NAME
            if in_anchor and tag in (Tag.WORD, Tag.GENERIC):
                tag = Tag.PREDICATE
            tokens.append(Token(word, word.lower(), tag, word != piece))
    return tokens


def _has_lowercase_word(pieces: list[str]) -> bool:
    """Return whether a long word is in lower case, which title case does not allow."""
    return any(
        len(piece) > 3 and piece.isalpha() and piece.islower() and piece not in PREPOSITIONS
        for piece in pieces
    )


def _mark_spans(text: str, explanation: Explanation) -> str:
    """Replace each entity mention with a mark, and enclose each anchor match in marks."""
    anchor_spans = [
        span
        for rule in explanation.rules
        if rule.type == ANCHOR and rule.polarity > 0
        for span in rule.spans
        if span.start < span.end
    ]
    center = min((span.start for span in anchor_spans or explanation.entity_spans), default=0)
    offset = max(center - MAX_CONTEXT_CHARACTERS, 0)
    characters = dict(enumerate(text[offset : center + MAX_CONTEXT_CHARACTERS], offset))
    for span in explanation.entity_spans:
        for index in characters.keys() & range(span.start, span.end):
            characters[index] = _ENTITY_MARK if index == span.start else ""
    for span in anchor_spans:
        if span.start in characters and span.end - 1 in characters:
            characters[span.start] = _ANCHOR_START + characters[span.start]
            characters[span.end - 1] += _ANCHOR_END
    return "".join(characters.values())


@lru_cache(20_000)
def _get_word_class(word: str) -> tuple[Tag, bool]:
    """Return the tag of `word` out of context, and whether it is an ordinary dictionary word."""
    lower = word.lower()
    if word == _ENTITY_MARK:
        return Tag.ENTITY, False
    if len(word) == 1 and not word.isalnum():
        return Tag.PUNCTUATION, False
    if word[0] in "@$" and word[1].isalpha():
        return Tag.NAME, False
    if word.lstrip("$€£¥")[0].isdigit() and len(re.sub(r"[\d,.$€£¥%]|[kmb]$|[bm]l?n$", "", lower)) == 0:
        return Tag.NUMBER, False
    stem = lower.lstrip("#").partition("'")[0] if lower.endswith(("'re", "'ve", "'ll", "'m", "'d")) else lower
    if stem in PREPOSITIONS or stem in DETERMINERS or stem in _FUNCTION_WORDS or stem in _DATE_WORDS:
        return Tag.FUNCTION, False
    if lower.lstrip("#") in _GENERIC_WORDS or lower.endswith("n't"):
        return Tag.GENERIC, False
    categories = get_word_categories()
    return Tag.WORD, all(categories.get(part, 0) >= WordCategory.RARE for part in lower.split("-"))
