"""Event signatures: the hashed words and arguments by which two alerts are found to report one event.

A signature holds no text, so a story keeps nothing readable of a post that is deleted.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile

import msgspec

from rarebird.monitoring.counterparts import parse_event
from rarebird.monitoring.phrases import EntityDirectory, Phrase, PhraseForm
from rarebird.monitoring.stages import Stage, classify_stage
from rarebird.monitoring.tokens import Tag, Token, tokenize_alert
from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.names import OPTIONAL_SUFFIXES, shorten_name
from rarebird.posts.words import fold_text, split_words
from rarebird.schemas.results import Explanation

_TERM_MASK = 0xFFFFFFFF
_CONTENT_TAGS = (Tag.NAME, Tag.WORD, Tag.NUMBER)
_MAX_TERMS = 64
_MAX_INDEX_TERMS = 8
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z0-9])|_")


class Argument(msgspec.Struct, array_like=True, frozen=True):
    """A hashed phrase. `aliases` are its words concatenated, and its acronym."""

    form: PhraseForm
    words: frozenset[int]
    aliases: frozenset[int]
    first_word: int

    def occurs_in(self, terms: frozenset[int]) -> bool:
        """Return whether `terms` has all of the words, or an alias."""
        return self.words <= terms or not self.aliases.isdisjoint(terms)

    def matches(self, other: Argument) -> bool:
        """Return whether either phrase is a short form of the other."""
        return self.occurs_in(other.words | other.aliases) or other.occurs_in(self.words)


class Signature(msgspec.Struct, array_like=True, frozen=True):
    """The hashed form of an `EventFrame`.

    `words` are the content words of one alert. `terms` omits those of its background, and adds its names and
    the terms of later alerts.
    `template` is the hash of the alert's text without its `capitalized_words`, tags and numbers, and
    `skeleton` that of its text without any `words`. `detail_words` are `words` without credits and topic
    hashtags, and `name_words` are those of them that may be names, in upper or lower case.
    """

    words: frozenset[int]
    terms: frozenset[int]
    principal: Argument | None
    subject: Argument | None
    qualifiers: dict[str, Argument]
    template: int
    skeleton: int
    capitalized_words: frozenset[int]
    name_words: frozenset[int]
    detail_words: frozenset[int]

    def has_named_principal(self) -> bool:
        """Return whether the principal is a name, a handle or a cashtag."""
        return self.principal is not None and self.principal.form is not PhraseForm.DESCRIPTION

    def is_look_alike(self, other: Signature) -> bool:
        """Return whether each alert has a detail that the other lacks.

        With equal templates, `capitalized_words` are compared. If neither principal is named, so are
        `detail_words` with equal skeletons, and `name_words` otherwise.
        """

        def has_conflict(own_words: frozenset[int], other_words: frozenset[int]) -> bool:
            return not (own_words <= other.words or other_words <= self.words)

        if self.template == other.template and has_conflict(self.capitalized_words, other.capitalized_words):
            return True
        if self.has_named_principal() or other.has_named_principal():
            return False
        if self.skeleton == other.skeleton:
            return has_conflict(self.detail_words, other.detail_words)
        # A principal outside the dictionary serves as a name: "podly".
        has_shared_name = self.principal and self.principal.words <= self.name_words & other.name_words
        return not has_shared_name and has_conflict(self.name_words, other.name_words)

    def is_named_in(self, other: Signature) -> bool:
        """Return whether the principal, and the other parties and object of its action, occur in `other`."""
        action_object, partner = self.qualifiers.get("object"), self.qualifiers.get("with")
        arguments = filter(None, [self.principal, partner, action_object, action_object and self.subject])
        return bool(self.principal) and all(argument.occurs_in(other.terms) for argument in arguments)

    def compute_similarity(self, other: Signature) -> float:
        """Return the Jaccard similarity of the two alerts' words."""
        return len(self.words & other.words) / len(self.words | other.words)

    def merge(self, other: Signature) -> Signature:
        """Add the details of `other`. The longer principal is kept, so a vague one bridges no conflict."""
        principal = self.principal or other.principal
        if principal and other.principal and principal.words < other.principal.words:
            principal = other.principal
        terms = self.terms | other.terms if len(self.terms) < _MAX_TERMS else self.terms
        qualifiers = other.qualifiers | self.qualifiers
        return msgspec.structs.replace(self, terms=terms, principal=principal, qualifiers=qualifiers)


@dataclass(frozen=True)
class AlertAnalysis:
    """What story assignment needs of an alert.

    The keys are terms within the alert's scenario and entity. It finds candidate stories under `lookup_keys`,
    and its own story is indexed under `index_keys`, which are among them.
    """

    counterparts: list[str]
    signature: Signature
    stage: Stage
    lookup_keys: list[int]
    index_keys: list[int]


def analyze_alert(
    text: str, explanation: Explanation, scenario: str, entity: str | None, directory: EntityDirectory
) -> AlertAnalysis:
    """Parse the original `text` of an alert about `entity`."""
    tokens = tokenize_alert(text, explanation)
    frame = parse_event(tokens, entity, directory)
    principal, subject = (
        _hash_phrase(phrase) if phrase else None for phrase in (frame.principal, frame.subject)
    )
    has_two_arguments = bool(principal and (entity or subject))
    if principal and not has_two_arguments:
        # The only name may be a place, where such events recur, so it identifies no more than a description.
        principal = msgspec.structs.replace(principal, form=PhraseForm.DESCRIPTION)
    words = _hash_content_words(token for index, token in enumerate(tokens) if index not in frame.background)
    phrases = [name for name in frame.names if name.start not in frame.background]
    names = [name for name in (principal, subject, *map(_hash_phrase, phrases)) if name]
    name_terms = [term for name in names for term in (*sorted(name.words), *sorted(name.aliases))]
    qualifiers = {role: _hash_text(value, PhraseForm.NAME) for role, value in frame.qualifiers.items()}
    signature = Signature(
        frozenset(_hash_content_words(tokens)),
        frozenset(words + name_terms),
        principal,
        subject,
        qualifiers,
        *_hash_wording(tokens, frame.credits, has_two_arguments),
    )
    stage = classify_stage([token.text for token in tokens], frame.predicate_index, frame.is_presupposed)
    index_terms = list(dict.fromkeys(name_terms if principal else name_terms + words))[:_MAX_INDEX_TERMS]
    prefix = compute_text_key(f"{scenario}\t{entity}") & ~_TERM_MASK
    lookup_keys, index_keys = ([prefix | term for term in terms] for terms in (signature.terms, index_terms))
    return AlertAnalysis(frame.counterparts, signature, stage, lookup_keys, index_keys)


def has_same_arguments(story: Signature, alert: Signature) -> bool | None:
    """Return True if the principals agree, False if any arguments conflict, and None if they tell nothing."""
    if story.is_look_alike(alert) or any(
        role in story.qualifiers and not value.matches(story.qualifiers[role])
        for role, value in alert.qualifiers.items()
    ):
        return False
    if story.subject and alert.subject:
        if not (story.subject.occurs_in(alert.terms) or alert.subject.occurs_in(story.terms)):
            return False
        if story.principal and alert.principal and story.principal.matches(alert.subject):
            return story.subject.matches(alert.principal)
    if story.principal and alert.principal:
        if story.principal.matches(alert.principal):
            return True
        if story.principal.form is alert.principal.form:
            return False
    if story.is_named_in(alert) or alert.is_named_in(story):
        return True
    if story.principal and alert.principal:
        return False
    # A post that names no principal may use the story's in short: "Tessaly" for "Tessaly Optics".
    return (story.principal and story.principal.first_word in alert.capitalized_words) or None


def _hash_content_words(tokens: Iterable[Token]) -> list[int]:
    # All posts with no content word have the same one.
    return [word for token in tokens if token.tag in _CONTENT_TAGS for word in _hash_words(token.text)] or [0]


def _hash_wording(
    tokens: list[Token], credits: list[Phrase], has_two_arguments: bool
) -> tuple[int, int, frozenset[int], frozenset[int], frozenset[int]]:
    """Return the fields of `Signature` from `template` on."""
    credit_indices = {index for phrase in credits for index in range(phrase.start, phrase.end)}
    template_words, capitalized_words = [], []
    for index, token in enumerate(tokens):
        if token.tag in (Tag.NAME, Tag.WORD) and token.text != token.lower:
            if index not in credit_indices and token.text[0] not in "@$":
                capitalized_words += _hash_words(token.text)
        elif token.tag not in (Tag.NUMBER, Tag.PUNCTUATION):
            template_words.append(token.lower)
    skeleton_words = ["" if token.tag in _CONTENT_TAGS else token.lower for token in tokens]
    template, skeleton = _hash_all(map(" ".join, (template_words, skeleton_words)))
    # A credit, or a handle that a reply starts with, may be the other party unless the post has both.
    ignored_indices = credit_indices if has_two_arguments else set()
    details = [
        token
        for index, token in enumerate(tokens)
        if (token.is_possible_name() if token.text[0] == "#" else index not in ignored_indices)
    ]
    if has_two_arguments:
        details = list(dropwhile(lambda token: token.text[0] == "@", details))
    name_words = [word for token in details if token.is_possible_name() for word in _hash_words(token.text)]
    detail_words = [
        word for token in details if token.tag in _CONTENT_TAGS for word in _hash_words(token.text)
    ]
    return template, skeleton, frozenset(capitalized_words), frozenset(name_words), frozenset(detail_words)


def _hash_phrase(phrase: Phrase) -> Argument:
    return _hash_text(phrase.text, phrase.form)


@lru_cache(10_000)
def _hash_text(text: str, form: PhraseForm) -> Argument:
    words = _split_stems(shorten_name(text, OPTIONAL_SUFFIXES)) or [text]
    aliases = ["".join(words)] + ["".join(word[0] for word in words)] * (len(words) > 2)
    return Argument(form, frozenset(_hash_all(words)), frozenset(_hash_all(aliases)), _hash_all(words)[0])


@lru_cache(20_000)
def _hash_words(text: str) -> list[int]:
    return _hash_all(_split_stems(text))


def _split_stems(text: str) -> list[str]:
    """Split a phrase or a tag into folded words, without a plural s."""
    words = split_words(fold_text(_CAMEL_CASE_BOUNDARY.sub(" ", text)))
    return [word.removesuffix("s") if len(word) > 3 else word for word in words]


def _hash_all(words: Iterable[str]) -> list[int]:
    return [compute_text_key(word) & _TERM_MASK for word in words]
