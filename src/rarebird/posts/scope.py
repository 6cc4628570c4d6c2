"""Entity scope: which entities each segment of a post is about.

The heuristics use punctuation, function words and capitalisation.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from operator import attrgetter
from typing import NamedTuple

from rarebird.posts.dictionary import WordCategory, get_word_categories
from rarebird.posts.entity import Mention, MentionKind
from rarebird.posts.homonyms import is_verb
from rarebird.posts.tags import find_edge_tag_offsets, find_tags, group_tag_runs
from rarebird.posts.words import fold_text

EntityNames = frozenset[str]
_NO_ENTITIES = EntityNames()
_START_KEY = attrgetter("start")

# A period after a capital or a common abbreviation is not a boundary: "A. O. Smith", "Acme Inc. buys".
_CLAUSE_BOUNDARY = re.compile(
    # With a literal at the start of every branch, `re` skips all other characters.
    r";|!|\?|\||…|。|\.(?<![A-Z]\.)(?<!Inc\.)(?<!Corp\.)(?<!Co\.)(?<!Ltd\.)(?<!vs\.) |, |: "
    r"| (?=(?i:[-–—abdehrstw]))(?:[-–—]+ |(?i:but|while|whereas|although|though|however|despite|even as)\b"
    # These start a clause only before a subject.
    r"|(?P<conjunction>(?i:and|as|after|amid|when)) "
    r"|(?P<reporting_verb>(?i:(?:says?|said|sees|expects|thinks|reports)(?: that)?)) )"
)
_COORDINATOR = re.compile(r"[ ()]*+(?:,? ?(?i:and|or)|[,&/+-])?[ ()#]*+")
_TRAILING_ATTRIBUTION = re.compile(r" (?i:says|said|reports)\b(?! ?[^\W\d])")
_COMPARISON = re.compile(
    r" (?i:than|vs\.?|versus|against|over|unlike|instead of|compared (?:to|with)) (?:the |[A-Z]\S* )?$"
)
_SUBJECT = re.compile(r"(?:RT\b|[@#$]\w++|\W)*+([A-Z][a-z]\w+)")
_WORD = re.compile(r"[\w']+")
_CAPITALISED = re.compile(r"(?<![\w@#$])[A-Z][a-z]\w+")
# The maximum distance from a subject to its verb, and from a verb to its object. A value of 1 scored about
# the same on the training headlines of SEntFiN.
_MAX_WORD_DISTANCE = 3
_OBJECT_SEARCH_CHARACTERS = 100
# More than fit in a tweet. It bounds the cost of copying the first group's entities to each later group.
_MAX_GROUP_SIZE = 100


class Segment(NamedTuple):
    """A span of text that is about `subjects`. It ends at the next segment's `start`."""

    start: int
    subjects: EntityNames
    clause_entities: EntityNames
    """The entities that the segment's clause mentions."""
    compared_entities: EntityNames = _NO_ENTITIES
    """The entities that are only the object of a comparison: Bolt, in "Acme does better than Bolt"."""


class Scope(NamedTuple):
    """The segments of a text, in order. `mentions` excludes the tags that only list or label an entity."""

    mentions: Sequence[Mention]
    segments: list[Segment]

    def get_segment(self, offset: int) -> Segment:
        """Return the segment that contains the character at `offset`."""
        return self.segments[bisect_right(self.segments, offset, key=_START_KEY) - 1]

    def extract_passage(self, text: str, name: str) -> str:
        """Concatenate the clauses of `text` that mention the entity `name` or inherit it as their subject."""
        ends = [*map(_START_KEY, self.segments[1:]), len(text)]
        return "".join(
            text[start:end]
            for (start, subjects, clause_entities, _), end in zip(self.segments, ends, strict=True)
            if name in subjects or name in clause_entities
        )


class _MentionGroup(NamedTuple):
    """Coordinated mentions that share one grammatical role: "Acme, Bolt and Crux"."""

    start: int
    end: int
    entities: EntityNames


def compute_scope(text: str, mentions: Sequence[Mention]) -> Scope:
    """Segment the normalised `text` by subject. `mentions` must be sorted by offset.

    >>> text = "Acme rises as Bolt falls"
    >>> mentions = [Mention("Acme", 0, 4, MentionKind.NAME), Mention("Bolt", 14, 18, MentionKind.NAME)]
    >>> compute_scope(text, mentions).extract_passage(text, "Bolt")
    'Bolt falls'
    """
    mentions = _filter_sentence_mentions(text, mentions)
    author_entities = EntityNames(
        mention.entity for mention in mentions if mention.kind == MentionKind.AUTHOR
    )
    groups = _group_mentions(text, [mention for mention in mentions if mention.kind != MentionKind.AUTHOR])
    # A clause with no mention is about the author, else the previous subject, else the post's first group.
    subject = author_entities or (groups[0].entities if groups else _NO_ENTITIES)
    segments: list[Segment] = []
    for start, clause_groups, is_reported in _iter_clauses(text, groups):
        if clause_groups:
            segments += _split_clause(text, start, clause_groups, author_entities)
            subject = author_entities or clause_groups[0].entities
        else:
            subject = _NO_ENTITIES if is_reported else subject
            segments.append(Segment(start, subject, author_entities))
    return Scope(mentions, segments)


def _filter_sentence_mentions(text: str, mentions: Sequence[Mention]) -> Sequence[Mention]:
    """Drop the tags that only list or label an entity, unless the post has no other subject."""
    unlisted = [mention for mention in mentions if not mention.in_list]
    if all(mention.kind == MentionKind.CASHTAG for mention in unlisted) and (
        name := _find_untracked_subject(text, 0)
    ):
        edge_offsets = {
            *find_edge_tag_offsets(text, group_tag_runs(text, find_tags(text))),
            len(text) - len(text.lstrip()),
        }
        return [
            mention
            for mention in mentions
            if not (mention.in_list or mention.start in edge_offsets)
            or _is_abbreviation(name, mention.entity)
        ]
    return unlisted or mentions


def _find_untracked_subject(text: str, start: int) -> str | None:
    """Return the first word of an untracked subject at `start`, as in "Bolt to buy Crux", or None.

    A second name is required, because in "Smith resigns" the tracked entity may be the other participant.
    """
    subject = _SUBJECT.match(text, start)
    if not subject or not _is_proper_or_unknown(subject[1]):
        return None
    for word in islice(_WORD.finditer(text, subject.end()), _MAX_WORD_DISTANCE):
        if word[0].lower() in ("to", "in") or is_verb(word[0].lower()):
            following_words = _CAPITALISED.findall(text, word.end(), word.end() + _OBJECT_SEARCH_CHARACTERS)
            return subject[1] if any(map(_is_proper_or_unknown, following_words)) else None
        if not word[0][0].isupper():
            break
    return None


def _is_proper_or_unknown(word: str) -> bool:
    return get_word_categories().get(word.lower(), WordCategory.UNKNOWN) <= WordCategory.PROPER


def _is_abbreviation(word: str, name: str) -> bool:
    """Return whether `word` abbreviates `name`, as Citi, Amex and BofA do."""
    abbreviation, full_name = fold_text(word), fold_text(name)
    letters = iter(full_name)
    return f" {abbreviation[0]}" in f" {full_name}" and all(letter in letters for letter in abbreviation)


def _group_mentions(text: str, mentions: Sequence[Mention]) -> list[_MentionGroup]:
    runs: list[list[Mention]] = []
    for mention in mentions:
        gap = runs and _COORDINATOR.fullmatch(text, runs[-1][-1].end, mention.start)
        if (
            not gap
            or len(runs[-1]) == _MAX_GROUP_SIZE
            or (gap[0] == ", " and _TRAILING_ATTRIBUTION.match(text, mention.end))
        ):
            runs.append([])
        runs[-1].append(mention)
    return [
        _MentionGroup(run[0].start, run[-1].end, EntityNames(mention.entity for mention in run))
        for run in runs
    ]


def _iter_clauses(text: str, groups: list[_MentionGroup]) -> Iterator[tuple[int, list[_MentionGroup], bool]]:
    """Yield each clause's start offset, its mention groups, and whether it is reported speech."""
    start, first_index, is_reported = 0, 0, False
    for match in _CLAUSE_BOUNDARY.finditer(text):
        next_index = bisect_right(groups, match.start(), key=_START_KEY)
        if next_index and match.start() < groups[next_index - 1].end:
            continue
        precedes_group = next_index < len(groups) and groups[next_index].start == match.end()
        if (
            precedes_group
            or not match.lastgroup
            or (match["reporting_verb"] and _find_untracked_subject(text, match.end()))
        ):
            yield start, groups[first_index:next_index], is_reported
            start, first_index, is_reported = match.end(), next_index, bool(match["reporting_verb"])
    yield start, groups[first_index:], is_reported


def _split_clause(
    text: str, start: int, groups: list[_MentionGroup], author_entities: EntityNames
) -> Iterator[Segment]:
    """Split a clause into segments. The first group is a subject of all of them.

    A later group is also a subject, from `_MAX_WORD_DISTANCE` words before its mention, unless it is the
    object of a comparison.
    """
    subject, compared_groups = groups[0].entities, list[EntityNames]()
    segment_subjects = [(start, subject)]
    for group, next_group in pairwise(groups):
        if _COMPARISON.search(text, group.end, next_group.start):
            compared_groups.append(next_group.entities)
        else:
            unshared_text = text[group.end : next_group.start].rsplit(" ", _MAX_WORD_DISTANCE + 1)[0]
            segment_subjects.append((group.end + len(unshared_text), subject | next_group.entities))
    clause_entities = author_entities.union(*(subjects for _, subjects in segment_subjects))
    compared_entities = _NO_ENTITIES.union(*compared_groups) - clause_entities
    return (
        Segment(start, subjects, clause_entities, compared_entities) for start, subjects in segment_subjects
    )
