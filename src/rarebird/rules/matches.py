"""Pattern matches on candidates, and their positions relative to anchors and entity mentions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from rarebird.arrays import Bools, Ints, join_sorted
from rarebird.posts.candidates import Candidates

INFINITE_DISTANCE = 2**20
"""Greater than any post's length, so `row * INFINITE_DISTANCE + offset` is a sort key for (row, offset)."""


class Matches(NamedTuple):
    """Parallel arrays with one element per match of a rule on a row, sorted by (row, start).

    A query that matches by author alone has the empty span [0, 0), and applies to the entire post.
    """

    rule: Ints
    row: Ints
    start: Ints
    end: Ints

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the matches of all `parts`, sorted by (row, start, rule)."""
        matches = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return matches.select(np.lexsort((matches.rule, matches.row * INFINITE_DISTANCE + matches.start)))

    def select(self, selector: Bools | Ints | slice) -> Self:
        """Return the matches that a mask, an index array or a slice selects."""
        return type(self)(*(column[selector] for column in self))

    def compute_overlap_mask(self, others: Self) -> Bools:
        """Return whether each match shares a character with one of `others` on the same row."""
        max_end_keys = np.maximum.accumulate(np.append(-1, others.row * INFINITE_DISTANCE + others.end))
        # How many of `others` start before each match ends.
        preceding_counts = np.searchsorted(
            others.row * INFINITE_DISTANCE + others.start, self.row * INFINITE_DISTANCE + self.end
        )
        overlap_mask: Bools = max_end_keys[preceding_counts] > self.row * INFINITE_DISTANCE + self.start
        return overlap_mask

    def map_to_rows(self, candidates: Candidates) -> Self:
        """Convert matches whose `row` is a post index to matches on each candidate row of that post.

        A row with an excerpt gets only the matches that start within the excerpt's ranges.
        """
        rows = np.arange(len(candidates))
        starts, ends = np.zeros_like(rows), np.full_like(rows, INFINITE_DISTANCE)
        if excerpts := candidates.excerpts:
            excerpt_ranges = [(row, *span) for row, excerpt in excerpts.items() for span in excerpt.ranges]
            ranges = np.vstack([np.delete(np.c_[rows, starts, ends], list(excerpts), axis=0), excerpt_ranges])
            rows, starts, ends = ranges[np.argsort(ranges[:, 0], kind="stable")].T
        range_indices, match_indices = join_sorted(
            candidates.post[rows] * INFINITE_DISTANCE + starts,
            self.row * INFINITE_DISTANCE + self.start,
            ends - starts,
        )
        matches = self.select(match_indices)._replace(row=rows[range_indices])
        if not excerpts or self.end.all():
            return matches
        by_author = self.select(self.end == 0)
        author_rows, match_indices = join_sorted(candidates.post, by_author.row)
        return self.concatenate(
            [matches.select(matches.end > 0), by_author.select(match_indices)._replace(row=author_rows)]
        )

    def get_word_indices(self, candidates: Candidates) -> tuple[Ints, Ints]:
        """Return the index of each match's first word, and of its last word."""
        post_indices = candidates.post[self.row]
        return (
            candidates.layout.get_word_indices(post_indices, self.start),
            candidates.layout.get_word_indices(post_indices, self.end - 1),
        )


def compute_anchor_distances(matches: Matches, anchors: Matches, candidates: Candidates) -> tuple[Ints, Ints]:
    """Return each match's distance in words before the next anchor, and after the previous anchor.

    Adjacent words are at distance 1. With no such anchor on the row, the distance is `INFINITE_DISTANCE`.
    """
    first_words, last_words = matches.get_word_indices(candidates)
    anchor_first_words, anchor_last_words = anchors.get_word_indices(candidates)
    next_indices = np.searchsorted(
        anchors.row * INFINITE_DISTANCE + anchors.start, matches.row * INFINITE_DISTANCE + matches.start
    )
    # One sentinel element represents both "no next anchor" and, as index -1, "no previous anchor".
    anchor_rows, anchor_first_words, anchor_last_words = (
        np.append(array, -1) for array in (anchors.row, anchor_first_words, anchor_last_words)
    )
    distances_before = np.where(
        anchor_rows[next_indices] == matches.row,
        anchor_first_words[next_indices] - last_words,
        INFINITE_DISTANCE,
    )
    distances_after = np.where(
        anchor_rows[next_indices - 1] == matches.row,
        first_words - anchor_last_words[next_indices - 1],
        INFINITE_DISTANCE,
    )
    return distances_before, distances_after


class MentionRelations(NamedTuple):
    """The relation of each match to its row's entity. Each array has shape (match_count,)."""

    distance: Ints
    """In words, to the entity's nearest mention."""
    is_in_clause: Bools
    is_subject: Bools
    is_compared: Bools
    """Whether the entity is the object of a comparison: Bolt, in "Acme does better than Bolt"."""


def compute_mention_relations(matches: Matches, candidates: Candidates) -> MentionRelations:
    """Relate each match to its row's entity. The distance is 0 if that is `None` or the post's author."""
    post_indices, entities = candidates.post.tolist(), candidates.entities
    relations = []
    for row, start, end in zip(*(column.tolist() for column in matches[1:]), strict=True):
        entity = entities[row] if end else None
        scope = candidates.get_scope(post_indices[row])
        _, subjects, clause_entities, compared_entities = scope.get_segment(start)
        relations.append(
            (
                entity is None or entity in clause_entities,
                entity is None or entity in subjects,
                entity in compared_entities,
            )
        )
    return MentionRelations(
        _compute_mention_distances(matches, candidates), *np.array(relations, dtype=bool).reshape(-1, 3).T
    )


def _compute_mention_distances(matches: Matches, candidates: Candidates) -> Ints:
    """Return each match's distance in words to the nearest mention of its row's entity, on either side."""
    rows, entities = np.unique(matches.row), candidates.entities
    row_by_key = {
        (post_index, entities[row]): row
        for row, post_index in zip(rows.tolist(), candidates.post[rows].tolist(), strict=True)
    }
    mention_spans = [
        (0, row_by_key[post_index, mention.entity], mention.start, mention.end)
        for post_index in np.unique(candidates.post[rows]).tolist()
        for mention in candidates.get_scope(post_index).mentions
        if (post_index, mention.entity) in row_by_key
    ]
    mentions = Matches(*np.array(sorted(mention_spans), dtype=np.int64).reshape(-1, 4).T)
    # An author mention has the empty span [0, 0).
    zero_distance_rows = [
        *mentions.row[mentions.end == 0],
        *(row for (_, entity), row in row_by_key.items() if entity is None),
    ]
    distances = np.minimum(*compute_anchor_distances(matches, mentions, candidates)).clip(0)
    return np.where(np.isin(matches.row, zero_distance_rows) | (matches.end == 0), 0, distances)
