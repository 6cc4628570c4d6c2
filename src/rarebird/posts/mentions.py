"""Detection of mentions of tracked entities (Osprey, section 3)."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter

from rarebird.posts import pronouns
from rarebird.posts.entity import Entity, Mention, MentionKind
from rarebird.posts.homonyms import is_entity_name
from rarebird.posts.names import compute_ticker_key
from rarebird.posts.spellings import SpellingIndex, SpellingMatch, SpellingSource
from rarebird.posts.tags import (
    EXCHANGES,
    Tag,
    find_edge_tag_offsets,
    find_list_tag_offsets,
    find_listings,
    find_tags,
    group_tag_runs,
)
from rarebird.posts.words import fold_text, split_words

_RETWEET = re.compile(r"(?:RT @([\w.@-]+): ?)+")
# Quote services append these to a US ticker, as in $ACME.N. Any other suffix denotes a different listing.
_US_MARKET_SUFFIXES = frozenset({"n", "o", "oq", "us"})
# A prefilter: several times faster than matching complete tags, and excludes most posts.
_TAG_PREFIX = re.compile(r"[@$][a-z0-9]*")
_MENTION_KIND_BY_SIGIL = {"@": MentionKind.HANDLE, "$": MentionKind.CASHTAG}
_START_KEY = attrgetter("start")


class MentionFinder:
    """A callable that finds the mentions of `entities` in a post.

    >>> find = MentionFinder([Entity("Acme Inc.", tickers=("ACME",))])
    >>> [(mention.kind.value, mention.start) for mention in find("Acme says it will grow $ACME", None)]
    [('name', 0), ('pronoun', 10), ('cashtag', 23)]
    """

    def __init__(self, entities: Sequence[Entity]) -> None:
        # Reversed, so that a tag shared by two entities maps to the first.
        self._entity_by_handle = {
            tag.lower(): entity.name for entity in reversed(entities) for tag in entity.handles
        }
        self._entity_by_ticker = {
            compute_ticker_key(tag): entity.name for entity in reversed(entities) for tag in entity.tickers
        }
        self._entities_with_handles = frozenset(self._entity_by_handle.values())
        self._spelling_index = SpellingIndex(entities)
        tags = [
            *(f"@{key}" for key in self._entity_by_handle),
            *(f"${key}" for key in self._entity_by_ticker),
        ]
        self._tag_prefixes = set(_TAG_PREFIX.findall(" ".join(tags)))

    def __call__(self, text: str, author: str | None = None) -> Sequence[Mention]:
        """Return the non-overlapping mentions in the normalised `text`, sorted by offset.

        `author` is a handle. In a retweet, the original's author replaces it.
        """
        if text.startswith("RT @") and (retweet := _RETWEET.match(text)):
            author, text = retweet[1], " " * retweet.end() + text[retweet.end() :]
        author_entity = self._entity_by_handle.get(author.lstrip("@").lower()) if author else None
        folded = fold_text(text)
        words = split_words(folded)
        start_indices = self._spelling_index.find_start_indices(words)
        may_have_listing = ":" in text and not EXCHANGES.isdisjoint(words)
        if not (start_indices or author_entity or may_have_listing or self._may_have_tracked_tag(text)):
            return ()

        collector = _MentionCollector(text, find_listings(text) if may_have_listing else [])
        for start, end, sigil, word in collector.tags:
            if (entity := self.resolve_tag(sigil, word)) and text[end : end + 1] != "…":
                collector.add(entity, start, end, _MENTION_KIND_BY_SIGIL[sigil])
        if start_indices:
            # A cashtag resolves only by ticker, even if it spells an entity's name.
            tag_by_word_offset = {tag.start + 1: tag for tag in collector.tags}
            excluded_offsets = {start for start, tag in tag_by_word_offset.items() if tag.sigil == "$"}
            if matches := list(
                self._spelling_index.find_matches(text, folded, words, start_indices, excluded_offsets)
            ):
                self._add_names(collector, matches, tag_by_word_offset, author_entity)
                collector.mark_label_tags()
        mentions = sorted(collector.mentions, key=_START_KEY)
        if mentions and not pronouns.THIRD_PERSON.isdisjoint(words):
            collector.extend(pronouns.find_third_person(text, mentions))
        if author_entity and not pronouns.FIRST_PERSON.isdisjoint(words):
            collector.extend(pronouns.find_first_person(text, author_entity))
        mentions = sorted(collector.mentions, key=_START_KEY)
        return [Mention(author_entity, 0, 0, MentionKind.AUTHOR), *mentions] if author_entity else mentions

    def resolve_tag(self, sigil: str, word: str) -> str | None:
        """Return the name of the entity that has the handle or cashtag `sigil + word`, or None."""
        if sigil == "@":
            return self._entity_by_handle.get(word.lower())
        if sigil == "#":
            return None
        if word.isalnum():
            return self._entity_by_ticker.get(word.lower())
        key = compute_ticker_key(word)
        ticker, _, market = key.rpartition(" ")
        return self._entity_by_ticker.get(key) or (
            self._entity_by_ticker.get(ticker) if market in _US_MARKET_SUFFIXES else None
        )

    def _may_have_tracked_tag(self, text: str) -> bool:
        return ("@" in text or "$" in text) and not self._tag_prefixes.isdisjoint(
            _TAG_PREFIX.findall(text.lower())
        )

    def _add_names(
        self,
        collector: _MentionCollector,
        matches: list[SpellingMatch],
        tag_by_word_offset: dict[int, Tag],
        author_entity: str | None,
    ) -> None:
        """Add the `matches` that refer to their entities.

        An unambiguous name, like a tag, corroborates its entity's ambiguous matches.
        """
        matches = [
            match
            for match in matches
            if collector.is_span_free(match.start, match.end)
            and self._is_eligible_match(match, tag_by_word_offset)
        ]
        corroborated_entities = {author_entity, *(mention.entity for mention in collector.mentions)}
        for match in matches:
            if match.spelling.entity not in corroborated_entities and is_entity_name(
                collector.text, match, is_corroborated=False
            ):
                corroborated_entities.add(match.spelling.entity)
        for match in matches:
            entity, _, source, _ = match.spelling
            if entity in corroborated_entities and is_entity_name(
                collector.text, match, is_corroborated=True
            ):
                kind = MentionKind.CASHTAG if source is SpellingSource.TICKER else MentionKind.NAME
                collector.add(entity, match.start - (match.start in tag_by_word_offset), match.end, kind)

    def _is_eligible_match(self, match: SpellingMatch, tag_by_word_offset: dict[int, Tag]) -> bool:
        """Reject a match in a handle, unless it is the full name or alias of an entity with no handles."""
        tag = tag_by_word_offset.get(match.start)
        if tag is None or tag.sigil == "#":
            return True
        is_full_name = tag.end == match.end and match.spelling.source <= SpellingSource.ALIAS
        return is_full_name and match.spelling.entity not in self._entities_with_handles


class _MentionCollector:
    """The mentions of one text. A mention that overlaps one added earlier is dropped."""

    def __init__(self, text: str, listings: list[Tag]) -> None:
        self.text = text
        tags = find_tags(text)
        self._tag_runs = group_tag_runs(text, tags)
        self._list_tag_offsets = find_list_tag_offsets(self._tag_runs)
        self.tags = listings + tags
        self.mentions: list[Mention] = []
        self._occupied = bytearray(len(text))

    def is_span_free(self, start: int, end: int) -> bool:
        """Return whether no mention overlaps the span."""
        return self._occupied.find(1, start, end) < 0

    def add(self, entity: str, start: int, end: int, kind: MentionKind) -> None:
        """Add a mention, unless it overlaps an existing one."""
        if self.is_span_free(start, end):
            self._occupied[start:end] = b"\1" * (end - start)
            self.mentions.append(Mention(entity, start, end, kind, start in self._list_tag_offsets))

    def mark_label_tags(self) -> None:
        """Set `in_list` on the cashtags that only label a sentence about another entity.

        In "$ACME $BOLT Bolt buys a rival", the sentence names Bolt, so `$ACME` is marked.
        """
        entity_by_name_offset = {
            mention.start: mention.entity for mention in self.mentions if mention.kind == MentionKind.NAME
        }
        named_entities = set(entity_by_name_offset.values())
        if not named_entities or named_entities.issuperset(mention.entity for mention in self.mentions):
            return
        edge_offsets = find_edge_tag_offsets(self.text, self._tag_runs)
        for index, mention in enumerate(self.mentions):
            precedes_name = mention.kind == MentionKind.CASHTAG and mention.end + 1 in entity_by_name_offset
            if (precedes_name or mention.start in edge_offsets) and mention.entity not in named_entities:
                self.mentions[index] = mention._replace(in_list=True)

    def extend(self, mentions: Iterable[Mention]) -> None:
        """Call `add` for each of `mentions`."""
        for entity, start, end, kind, _ in mentions:
            self.add(entity, start, end, kind)


def untracked_tags(texts: Iterable[str], finder: MentionFinder, n: int = 20) -> list[tuple[str, int]]:
    """Return the `n` most frequent `@handles` and `$CASHTAGS` that belong to no entity.

    Each is paired with the number of normalised `texts` that contain it.
    """
    counts = Counter(
        tag
        for text in texts
        if "@" in text or "$" in text
        for tag in {
            sigil + (word.upper() if sigil == "$" else word.lower())
            for _, _, sigil, word in find_tags(text)
            if sigil != "#"
        }
    )
    untracked = [(tag, count) for tag, count in counts.items() if not finder.resolve_tag(tag[0], tag[1:])]
    return sorted(untracked, key=lambda item: (-item[1], item[0]))[:n]
