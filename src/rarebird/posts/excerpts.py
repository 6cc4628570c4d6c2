"""Excerpts: in a long post with many entities, each entity is classified on the text around its mentions.

Without excerpts, a list of 5,000 tickers would be processed 5,000 times.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from operator import attrgetter

from rarebird.posts.entity import Mention, MentionKind
from rarebird.posts.scope import Scope, compute_scope

# Excerpts apply only to a post that exceeds both. No tweet or headline does, and few news articles do.
EXCERPT_ENTITY_THRESHOLD = 20
_EXCERPT_LENGTH_THRESHOLD = 1000  # characters
# An excerpt is the blocks that mention the entity, plus one block on each side. Aligning to blocks lets
# adjacent entities share an excerpt.
_BLOCK_CHARACTERS = 120
_MAX_WORD_CHARACTERS = 20
_START_KEY = attrgetter("start")

Ranges = tuple[tuple[int, int], ...]


class Excerpt:
    """The concatenated character `ranges` of a post's text.

    `mentions` have offsets in the excerpt's `text`. `post_mentions` are the same mentions with offsets in the
    post's text.
    """

    def __init__(self, text: str, mentions: Sequence[Mention], ranges: Ranges) -> None:
        self.ranges = ranges
        self.text = " ".join(text[start:end] for start, end in ranges)
        self.post_mentions: list[Mention] = []
        self.mentions: list[Mention] = []
        offset = 0
        for range_start, range_end in ranges:
            start_index = bisect_left(mentions, range_start, key=_START_KEY)
            end_index = bisect_left(mentions, range_end, key=_START_KEY)
            range_mentions, shift = mentions[start_index:end_index], offset - range_start
            self.post_mentions += range_mentions
            self.mentions += (
                Mention(entity, start + shift, min(end, range_end) + shift, kind, in_list)
                for entity, start, end, kind, in_list in range_mentions
            )
            offset += range_end - range_start + 1

    @cached_property
    def scope(self) -> Scope:
        """The scope of the excerpt's `text`."""
        return compute_scope(self.text, self.mentions)


def build_excerpts(text: str, mentions: Sequence[Mention]) -> dict[str, Excerpt]:
    """Return the excerpts by entity name, or an empty dict unless the post exceeds both thresholds.

    The author has no excerpt, and is classified on the full text.
    """
    if (
        len(text) <= _EXCERPT_LENGTH_THRESHOLD
        or len({mention.entity for mention in mentions}) <= EXCERPT_ENTITY_THRESHOLD
    ):
        return {}
    authors = {mention.entity for mention in mentions if mention.kind == MentionKind.AUTHOR}
    ranges: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for entity, start, end, _, _ in mentions:
        entity_ranges = ranges[entity]
        range_start = _find_block_start(text, start // _BLOCK_CHARACTERS - 1)
        range_end = _find_block_start(text, end // _BLOCK_CHARACTERS + 2)
        if entity_ranges and range_start <= entity_ranges[-1][1]:
            range_start, _ = entity_ranges.pop()  # Merge with the previous range.
        entity_ranges.append((range_start, range_end))
    get_excerpt = cache(lambda entity_ranges: Excerpt(text, mentions, entity_ranges))
    return {
        entity: get_excerpt(tuple(entity_ranges))
        for entity, entity_ranges in ranges.items()
        if entity not in authors
    }


def _find_block_start(text: str, block_index: int) -> int:
    """Return the block's start offset, moved forward to a space if there is one nearby."""
    if (offset := block_index * _BLOCK_CHARACTERS) <= 0 or offset >= len(text):
        return 0 if offset <= 0 else len(text)
    return max(text.find(" ", offset, offset + _MAX_WORD_CHARACTERS), offset)
