"""Homonym disambiguation: whether a matched spelling is its entity, a dictionary word or another name."""

import re

from rarebird.posts.dictionary import WordCategory, get_word_categories
from rarebird.posts.spellings import HandleEvidence, SpellingMatch, SpellingSource
from rarebird.posts.tags import EXCHANGES
from rarebird.posts.words import make_word_set

_DETERMINERS = make_word_set("a an any each every his her its my no our some the their this your")
_FUNCTION_WORDS = make_word_set(
    "about after against and are as at be before but by can could did do does for from has have how if in "
    "into is like may might not of on or over says should than that to versus via vs was what when where "
    "while why will with won't would because since unless until"
)
_PRE_VERB_WORDS = make_word_set("could may should to will you")
_PRE_PREDICATE_WORDS = make_word_set("also and just now reportedly to")
_COMPANY_NOUNS = make_word_set(
    "board ceo cfo chairman chief coo cto earnings employees exec executive founder investors ipo profit "
    "q1 q2 q3 q4 revenue sales shareholders shares stock store stores"
)
_PREVIOUS_WORDS = re.compile(r"(?<![\w'])(?:([\w']+) )?([\w']+)[ -]$")
_NEXT_WORD = re.compile(r"[ -]([\w']+)")
_SENTENCE_START = re.compile(r"(?:^|[.!?:;|\"(\[…–—]| -|[^\x00-\u2000]|[$#@]\w+) *$")
_LONG_WORD = re.compile(r"(?<![\w$#@])[^\W\d]{4,}")
_AMOUNT = re.compile(r"\d+[kmb]?")
# The size of the context window on each side of a match.
_CONTEXT_CHARACTERS = 40
# An acronym up to this length may also be slang or a unit: "ppl", "hp".
_MAX_ACRONYM_LENGTH = 3
# Headlines capitalise nearly every long word; ordinary sentences capitalise few.
_MIN_HEADLINE_CAPITALISED_FRACTION = 0.7


def is_entity_name(text: str, match: SpellingMatch, is_corroborated: bool) -> bool:
    """Return whether `match` refers to its entity in the normalised `text`.

    `is_corroborated` means that the post has other evidence for the entity, such as its cashtag.
    """
    _, spelling_text, source, handle_evidence = match.spelling
    matched_text = text[match.start : match.end]
    key = "".join(match.words)
    sigil = text[match.start - 1 : match.start]
    category = min(get_word_categories().get(word, WordCategory.UNKNOWN) for word in match.words)
    if source is SpellingSource.TICKER:
        return (
            (matched_text.isupper() or sigil == "#")
            if is_corroborated
            else matched_text.isupper() and category is WordCategory.UNKNOWN
        )
    if source is SpellingSource.FIRST_WORD and not is_corroborated and (category or matched_text.islower()):
        return False
    if match.has_legal_suffix and not matched_text.islower():
        return (
            is_corroborated
            or handle_evidence is not HandleEvidence.WEAK
            or category < WordCategory.RARE
            or not _WordContext(text, match).has_modifier
        )
    if spelling_text.islower() and source <= SpellingSource.ALIAS and category > WordCategory.PROPER:
        return not (matched_text.istitle() and _WordContext(text, match).has_modifier) or is_corroborated
    if key in EXCHANGES and not is_corroborated:
        return False
    if _AMOUNT.fullmatch(key):
        context = _WordContext(text, match)
        return sigil in ("", " ", "#", "(") and (
            is_corroborated or context.has_company_cue or context.is_subject
        )
    if len(key) <= _MAX_ACRONYM_LENGTH and key.isascii():
        has_expected_case = matched_text.isupper() or matched_text == spelling_text
        is_uppercase_context = (
            handle_evidence is HandleEvidence.WEAK and _WordContext(text, match).previous_word.isupper()
        )
        if not is_corroborated and (not has_expected_case or is_uppercase_context):
            return False
        if len(key) == 1 and spelling_text.isalpha():
            category = WordCategory.COMMON
    if category is WordCategory.UNKNOWN or (
        category is WordCategory.PROPER and (is_corroborated or handle_evidence is HandleEvidence.STRONG)
    ):
        return True
    if sigil == "#":
        return is_corroborated or (
            handle_evidence is not HandleEvidence.WEAK
            and (category is WordCategory.PROPER or not matched_text.islower())
        )
    context = _WordContext(text, match)
    if matched_text.islower() and category > WordCategory.PROPER:
        return (spelling_text.islower() and source is not SpellingSource.HANDLE) or (
            context.has_company_cue and (is_corroborated or handle_evidence is HandleEvidence.STRONG)
        )
    if len(match.words) > 1:
        return (
            is_corroborated
            or category is WordCategory.PROPER
            or _is_entity_phrase(matched_text, spelling_text, context)
        )
    if is_corroborated:
        return category is WordCategory.RARE or context.has_company_cue or not context.has_modifier
    if category is WordCategory.PROPER:
        return _is_entity_proper_noun(handle_evidence, context)
    # A handle is weaker evidence than a name, and a headline also capitalises verbs: "Talks Hinge on Pay".
    if source is SpellingSource.HANDLE and context.is_headline and context.may_be_verb:
        return False
    return _is_entity_dictionary_word(category, handle_evidence, context)


def _is_entity_phrase(matched_text: str, spelling_text: str, context: _WordContext) -> bool:
    """Classify a match of several dictionary words.

    Accepts "Best Buy", but not "Best buy ever" or "The Best Buy For Winter".
    """
    is_capitalised = sum(map(str.isupper, matched_text)) >= min(2, sum(map(str.isupper, spelling_text)))
    return context.has_company_cue or (is_capitalised and not context.is_common_noun)


def _is_entity_proper_noun(handle_evidence: HandleEvidence, context: _WordContext) -> bool:
    """Classify a match of one proper noun.

    Its capitalisation is not evidence, and an adjacent first name or surname indicates a person.
    """
    if _is_proper_noun(context.previous_word) or (
        handle_evidence is HandleEvidence.WEAK and _is_proper_noun(context.next_word)
    ):
        return False
    return (
        handle_evidence is not HandleEvidence.WEAK
        or context.has_company_cue
        or context.is_subject
        or context.is_object
    )


def _is_entity_dictionary_word(
    category: WordCategory, handle_evidence: HandleEvidence, context: _WordContext
) -> bool:
    """Classify an uncorroborated match of one rare or common dictionary word."""
    next_word = context.next_word.lower()
    if context.has_modifier:
        return handle_evidence is HandleEvidence.STRONG and next_word in _COMPANY_NOUNS
    if context.has_company_cue or context.is_subject:
        return True
    if context.is_common_noun or next_word == "of":
        return False
    is_ambiguous = category is WordCategory.COMMON or handle_evidence is HandleEvidence.WEAK
    # "Apple Watch" mentions Apple, but "Southern California" does not mention Southern.
    if (
        context.next_word[:1].isupper()
        and next_word not in _FUNCTION_WORDS
        and not (context.previous_word and context.is_headline)
    ):
        return not _is_proper_noun(context.next_word) and (
            handle_evidence is HandleEvidence.STRONG or not is_ambiguous
        )
    if not is_ambiguous:
        return True
    if not context.previous_word:
        continues_sentence = next_word[:1].isalpha() and next_word not in _DETERMINERS
        return handle_evidence is not HandleEvidence.WEAK and (
            not context.is_sentence_start or (handle_evidence is HandleEvidence.STRONG and continues_sentence)
        )
    if handle_evidence is HandleEvidence.WEAK and not (
        context.is_object or context.previous_word.lower() in _FUNCTION_WORDS
    ):
        return False
    # Accept "Sues Target Over Fees", but not "Raises Target to $50".
    ends_phrase = not next_word or (next_word in _FUNCTION_WORDS and next_word != "to")
    return ends_phrase or context.previous_word.lower() in _FUNCTION_WORDS or not context.is_headline


class _WordContext:
    """The words adjacent to a match, and heuristics for its grammatical role."""

    def __init__(self, text: str, match: SpellingMatch) -> None:
        self._left_text = text[max(match.start - _CONTEXT_CHARACTERS, 0) : match.start]
        self._right_text = text[match.end : match.end + _CONTEXT_CHARACTERS]
        self._is_uppercase = text[match.start : match.end].isupper()
        self.is_sentence_start = bool(_SENTENCE_START.search(self._left_text))
        previous_match = None if self.is_sentence_start else _PREVIOUS_WORDS.search(self._left_text)
        self._second_previous_word, self.previous_word = (
            previous_match.groups("") if previous_match else ("", "")
        )
        self.next_word = next_match[1] if (next_match := _NEXT_WORD.match(self._right_text)) else ""

    @property
    def is_headline(self) -> bool:
        """Whether the context is in title case or uppercase, where capitalisation is not evidence."""
        words = _LONG_WORD.findall(f"{self._left_text} {self._right_text}")
        capitalised_count = sum(word[0].isupper() for word in words)
        return self._is_uppercase or (
            capitalised_count > 1 and capitalised_count >= _MIN_HEADLINE_CAPITALISED_FRACTION * len(words)
        )

    @property
    def has_company_cue(self) -> bool:
        """Whether a possessive or a company noun, such as "shares", follows the match."""
        return self.next_word.lower() in _COMPANY_NOUNS or self._right_text.startswith(("'s ", "'S "))

    @property
    def is_subject(self) -> bool:
        """Whether the match has no previous word and is followed by a predicate."""
        next_word = self.next_word.lower()
        is_predicate = is_verb(next_word) or next_word in _PRE_PREDICATE_WORDS
        return not self.previous_word and is_predicate

    @property
    def may_be_verb(self) -> bool:
        """Whether the match follows a content word or an auxiliary, and has no company cue."""
        word = self.previous_word.lower()
        is_after_subject = bool(word) and (word in _PRE_VERB_WORDS or word not in _FUNCTION_WORDS)
        return is_after_subject and not self.has_company_cue

    @property
    def is_common_noun(self) -> bool:
        """Whether the match follows a determiner in a headline."""
        return self.previous_word.lower() in _DETERMINERS and self.is_headline

    @property
    def is_object(self) -> bool:
        """Whether the match follows a verb."""
        return self._second_previous_word.lower() in _PRE_VERB_WORDS or is_verb(self.previous_word.lower())

    @property
    def has_modifier(self) -> bool:
        """Whether a capitalised modifier precedes the match.

        True for "Price Target" and "Harrison Ford"; false for "Why Target" and "Acme Sues Target".
        """
        word = self.previous_word.lower().removesuffix("'s")
        if not self.previous_word[:1].isupper() or (self.previous_word.isupper() and not self._is_uppercase):
            return False
        if word.endswith("ing") and self._second_previous_word.islower():
            return True
        return not (word in _DETERMINERS or word in _FUNCTION_WORDS or self.is_object)


def is_verb(word: str) -> bool:
    """Estimate from its suffix whether a lowercase `word` is a verb. Plural nouns are false positives."""
    is_inflected = word.endswith(("s", "ed", "ing")) and not word.endswith("ss") and word not in _DETERMINERS
    is_auxiliary = word in ("can", "could", "did", "may", "said", "will", "won't", "would")
    return is_auxiliary or (
        is_inflected and get_word_categories().get(word, WordCategory.UNKNOWN) >= WordCategory.RARE
    )


def _is_proper_noun(word: str) -> bool:
    return word.istitle() and get_word_categories().get(word.lower()) is WordCategory.PROPER
