"""Shallow parsing of an alert: the other parties that it names, and the arguments of its anchor."""

from dataclasses import dataclass, field, replace

from rarebird.monitoring.phrases import (
    BACKGROUND_MARKERS,
    QUOTES,
    EntityDirectory,
    Phrase,
    PhraseChunker,
    PhraseForm,
    get_spelling_key,
)
from rarebird.monitoring.tokens import DETERMINERS, PREPOSITIONS, Tag, Token
from rarebird.posts.dictionary import get_word_categories
from rarebird.posts.words import make_word_set

MAX_COUNTERPARTS = 10

_COORDINATORS = frozenset({"and", "&", "/", ",", "+", "x"})
_AUXILIARIES = make_word_set("are be been being had has have is just now to was were will")
_PARTY_PREPOSITIONS, _OTHER_PREPOSITIONS = (
    make_word_set("against and by from of with"),
    make_word_set("for in to"),
)
_FOREIGN_PREPOSITIONS = make_word_set("an bei con mit von")
_NOUN_SUFFIXES = ("tion", "tions", "ship", "ment", "ance", "ger", "over", "out", "ing")
_NOUN_MARKERS = (DETERMINERS | PREPOSITIONS) - {"to"}
_FIRST_PERSON_POSSESSIVES = make_word_set("my mein meine meinen mi mis")
_INDEFINITE_MARKERS = make_word_set("a an another new")


@dataclass
class EventFrame:
    """The arguments of an alert's predicate, which is its first anchor match.

    `principal` is the other party or the product. `subject` takes the role of the entity in a project that
    has none. `qualifiers` are further arguments by preposition, such as {"in": "Canada"}. `is_presupposed`
    means that the predicate is a definite noun, as in "the merger": the post takes the event as known.
    `credits` are the `names` of publishers and topics. `background` has the token indices of references to
    other events: "after its Podly deal", "a Podly rival". `predicate_index` is 0 if there is no predicate.
    """

    names: list[Phrase]
    credits: list[Phrase]
    counterparts: list[str]
    principal: Phrase | None = None
    subject: Phrase | None = None
    qualifiers: dict[str, str] = field(default_factory=dict)
    is_presupposed: bool = False
    background: set[int] = field(default_factory=set)
    predicate_index: int = 0


def parse_event(tokens: list[Token], entity: str | None, directory: EntityDirectory) -> EventFrame:
    """Return the frame of an alert about `entity`, from the output of `tokenize_alert`."""
    return _EventParser(tokens, entity, directory).parse()


class _EventParser(PhraseChunker):
    def parse(self) -> EventFrame:
        frame = EventFrame(self.names, [name for name in self.names if not self.is_party(name)], [])
        if (start := self._find_predicate()) is not None:
            frame.predicate_index = start
            self._fill_arguments(frame, start)
        arguments = [
            phrase for phrase in (frame.principal, frame.subject) if phrase and self.is_party(phrase)
        ]
        other_names = [
            name
            for name in self.names
            if self.is_party(name)
            and not any(other.start < name.end and name.start < other.end for other in arguments)
        ]
        names_by_key: dict[str, str] = {}
        for name in (*arguments, *other_names):
            names_by_key.setdefault(get_spelling_key(name.text), name.text)
        frame.counterparts = list(names_by_key.values())[:MAX_COUNTERPARTS]
        return frame

    def _fill_arguments(self, frame: EventFrame, start: int) -> None:
        tokens, end = self.tokens, start + 1
        while tokens[end].tag is Tag.PREDICATE:
            end += 1
        following, is_direct_object = self.parse_object(end)
        is_entity_object = any(token.tag is Tag.ENTITY for token in tokens[end : end + 3])
        preceding = self.get_phrase_ending_at(self._skip_back(start))
        if preceding and preceding.form is PhraseForm.CASHTAG and following and is_direct_object:
            # In "Acme $ACM unveils a truck", the cashtag is the subject's own.
            preceding = self.get_phrase_ending_at(preceding.start) or (
                None if tokens[preceding.start - 1].tag is Tag.ENTITY else preceding
            )
        last_name = next(
            (name for name in self.names[::-1] if name.end <= start and self.is_party(name)), None
        )
        if self.entity is None:
            frame.subject, preceding = preceding or last_name, None
            subjects = [(frame.subject.start, frame.subject.end)] if frame.subject else []
        else:
            subjects = [(index, index + 1) for index in range(start) if tokens[index].tag is Tag.ENTITY]
        conjunct = next(filter(None, (self._find_conjunct(*span, start) for span in subjects[::-1])), None)
        is_noun = self._is_noun(start, end, has_plural_subject=conjunct is not None)
        frame.is_presupposed = is_noun and tokens[start - 1].lower not in _INDEFINITE_MARKERS

        if subjects and preceding and preceding not in self.names:
            # "Acme Holds Talks to Buy Bolt" has the entity as its subject, and "Acme's Bolt Merger" has not.
            is_modifier = preceding.end == start and (is_noun or following is None)
            preceding = preceding if is_modifier or (is_entity_object and not is_direct_object) else None
        has_complement = tokens[end].lower in ("of", "with") or (is_direct_object and not is_noun)
        if subjects and preceding not in self.names and not has_complement:
            preceding = self._find_topic(subjects[-1][1], start, is_noun) or preceding
        preceding = conjunct or preceding
        if is_noun and following and self.is_party(following) and tokens[end].lower in ("of", "with"):
            preceding = None
        elif is_noun and not tokens[start].lower.endswith("ing"):
            # The words after "the merger" are a verb, and no object.
            following = None if preceding or is_direct_object or tokens[end].lower == "to" else following
        frame.principal = preceding or following or (last_name if is_entity_object else None)
        nearby_words = {token.lower for token in tokens[max(start - 1, 0) : end + 1]}
        is_location = frame.principal is not None and self._is_location(frame.principal)
        if nearby_words & _FIRST_PERSON_POSSESSIVES or (is_location and "our" in nearby_words):
            # "lost my bag in Denver" is the author's own event, which other posts do not report.
            frame.principal = None
            return
        if principal := frame.principal:
            frame.background = self._find_background(start, principal)
            if is_location:
                # Events recur in one location, so it identifies no more than a description.
                frame.principal = replace(principal, form=PhraseForm.DESCRIPTION)
        if preceding and not is_direct_object:
            frame.qualifiers = self._find_qualifiers(end, has_head_noun=False)
            if "with" in frame.qualifiers:
                # In "Acme Cloud partners with Podly", the principal alone does not identify the event.
                frame.qualifiers["object"] = frame.qualifiers.pop("with")
        if following and (is_direct_object or not preceding):
            frame.qualifiers = self._find_qualifiers(following.end, is_direct_object and not is_noun)
            frame.qualifiers |= self._find_complement(following)
            if preceding:
                frame.qualifiers["object"] = following.text

    def _is_location(self, phrase: Phrase) -> bool:
        return self.tokens[phrase.start - 1].lower in ("at", "in") and self.is_proper_noun(phrase)

    def _find_complement(self, phrase: Phrase) -> dict[str, str]:
        """Return the cause or audience after `phrase`: "recalls Falcon over brakes", "an app for drivers"."""
        end = phrase.end
        while self.tokens[end].tag is Tag.WORD:
            end += 1
        role, is_common_noun = (
            self.tokens[end].lower,
            phrase.form is PhraseForm.DESCRIPTION or end > phrase.end,
        )
        if role == "over" or (role == "for" and is_common_noun):
            complement, is_adjacent = self.parse_object(end + 1)
            if complement and is_adjacent:
                return {role: complement.text}
        return {}

    def _find_topic(self, subject_end: int, predicate_index: int, is_noun: bool) -> Phrase | None:
        """Return the noun phrase before the predicate: "Acme's new truck unveiled", "a Falcon app launch"."""
        tokens = self.tokens
        start = end = self._skip_back(predicate_index)
        while tokens[start - 1].tag is Tag.WORD or tokens[start - 1].lower in QUOTES:
            start -= 1
        if start == end:
            return None
        for name in self.names:
            if subject_end < name.end == start and name.form is PhraseForm.NAME:
                return name
        is_owned = tokens[start - 1 - (tokens[start - 1].lower in DETERMINERS)].is_possessive
        return self.parse_object(start)[0] if is_owned and not is_noun else None

    def _find_background(self, predicate_index: int, principal: Phrase) -> set[int]:
        """Return `EventFrame.background`. A clause with the predicate or `principal` is not part of it."""
        names = [name for name in self.names if self.is_background(name) and name != principal]
        indices = {index for name in names for index in range(name.start, name.end)}
        for start, token in enumerate(self.tokens):
            if token.lower in BACKGROUND_MARKERS:
                end = start
                while self.tokens[end].tag is not Tag.PUNCTUATION:
                    end += 1
                if not (start <= predicate_index < end or start <= principal.start < end):
                    indices.update(range(start, end))
        return indices

    def _is_noun(self, start: int, end: int, has_plural_subject: bool) -> bool:
        """Return whether the predicate [start, end) is a noun or a gerund."""
        previous, word = self.tokens[start - 1], self.tokens[start].lower
        if previous.is_possessive or previous.lower in _NOUN_MARKERS:
            return True
        if word.endswith(_NOUN_SUFFIXES):
            return previous.lower not in _AUXILIARIES
        # "Falcon launch delayed": after a singular subject, a verb would end in -s or -ed.
        is_bare = word in get_word_categories() and not word.endswith(("s", "ed"))
        has_modifier = previous.text.isdecimal() or previous.tag is Tag.NAME or self._continues_name(previous)
        return is_bare and has_modifier and not has_plural_subject and self.tokens[end].tag is not Tag.NAME

    def _find_qualifiers(self, index: int, has_head_noun: bool) -> dict[str, str]:
        """Return the arguments from `index`, which follows the object: "5G | router with Bolt in Canada"."""
        tokens, qualifiers = self.tokens, {}
        while (
            has_head_noun
            and tokens[index].tag is Tag.WORD
            and tokens[index].lower not in _FOREIGN_PREPOSITIONS
        ):
            qualifiers["head"], index = tokens[index].lower, index + 1
        if tokens[index].lower in _FOREIGN_PREPOSITIONS and (name := self.get_phrase_starting_at(index + 1)):
            # German capitalises every noun, so "Anteile an Podly" needs the name after the preposition.
            return qualifiers | {"with": name.text}
        while (preposition := tokens[index].lower) in _PARTY_PREPOSITIONS | _OTHER_PREPOSITIONS:
            name = self.get_phrase_starting_at(index + 1)
            # In a headline, "With Harbor" is a name, but "To Expand" is not.
            if (
                not name
                or (name.form > PhraseForm.NAME and preposition not in ("and", "with"))
                or not (preposition in _PARTY_PREPOSITIONS or name in self.names)
            ):
                break
            qualifiers[preposition], index = name.text, name.end
        return qualifiers

    def _find_predicate(self) -> int | None:
        """Return the index of an anchor word, after the entity if possible, or else of the subject's verb."""
        tags = [token.tag for token in self.tokens]
        if Tag.PREDICATE in tags:
            entity_index = tags.index(Tag.ENTITY) if Tag.ENTITY in tags else 0
            return tags.index(Tag.PREDICATE, entity_index if Tag.PREDICATE in tags[entity_index:] else 0)
        has_subject = False
        for index, token in enumerate(self.tokens):
            if has_subject and token.tag in (Tag.WORD, Tag.GENERIC):
                return index
            has_subject |= token.tag is Tag.ENTITY or (self.entity is None and token.tag is Tag.NAME)
        return None

    def _skip_back(self, index: int) -> int:
        """Return the end of the phrase before the predicate `index`, past auxiliaries and generic words."""
        while index and (
            (token := self.tokens[index - 1]).tag is Tag.GENERIC
            or token.lower in _AUXILIARIES
            or token.lower in QUOTES
        ):
            index -= 1
        return index

    def _find_conjunct(self, start: int, end: int, predicate_index: int) -> Phrase | None:
        """Return the name before the predicate that is joined to the tokens [start, end): "Bolt and Acme"."""
        tokens = self.tokens
        is_coordinated = tokens[end].lower in _COORDINATORS and end + 1 < predicate_index
        if is_coordinated and (
            name := self.get_phrase_starting_at(end + 1) or self.get_phrase_ending_at(end + 2)
        ):
            return name
        name = self.get_phrase_ending_at(start - 1) if tokens[start - 1].lower in _COORDINATORS else None
        # "After Bolt, Acme buys Podly" has one subject.
        is_adjunct = name and tokens[start - 1].text == "," and tokens[name.start - 1].lower in PREPOSITIONS
        return None if is_adjunct else name
