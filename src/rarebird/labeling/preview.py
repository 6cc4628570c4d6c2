"""Previews the matches of a pattern or a query before it is saved as a rule."""

from collections.abc import Sequence

import numpy as np

from rarebird.arrays import Ints
from rarebird.labeling.corpus import Corpus
from rarebird.posts.normalise import OffsetMap
from rarebird.rules.lf import LFRole
from rarebird.rules.matcher import Spans
from rarebird.rules.votes import Votes
from rarebird.schemas.projects import Highlight, Preview
from rarebird.schemas.results import Span


def build_pattern_preview(
    corpus: Corpus,
    pattern: str,
    shard_spans: Sequence[Spans],
    max_example_count: int,
    votes: Votes | None = None,
    review_labels: Ints | None = None,
) -> Preview:
    """Return the hit counts of `pattern`, which may be a query, and example posts with highlights.

    `shard_spans` has the pattern's matches in each shard. A scenario's `votes` and `review_labels`
    have one row per row of `corpus`. Examples are ordered by dedup key, which is pseudo-random, with the
    rows that no anchor covers first.
    """
    is_covered = np.zeros(len(corpus), dtype=bool)
    if votes is not None:
        is_covered = votes.get_fired_mask(LFRole.ANCHOR, 1) | votes.get_fired_mask(LFRole.ANCHOR, -1)
    review_labels = np.zeros(len(corpus), dtype=np.int8) if review_labels is None else review_labels
    offsets = corpus.post_offsets
    match_posts = np.concatenate(
        [offsets[:0], *(spans.text + offset for spans, offset in zip(shard_spans, offsets, strict=False))]
    )
    match_ranges = np.concatenate(
        [np.empty((0, 2), dtype=np.int64), *(np.column_stack(spans[2:]) for spans in shard_spans)]
    )
    rows = np.flatnonzero(np.isin(corpus.candidates.post, match_posts, kind="table"))
    ordered_posts = corpus.candidates.post[rows[np.lexsort((corpus.dedup_keys[rows], is_covered[rows]))]]
    examples = []
    for post_index in list(dict.fromkeys(ordered_posts.tolist()))[:max_example_count]:
        post = corpus.candidates.posts[post_index]
        get_original_span = OffsetMap(post.text).get_original_span
        ranges = match_ranges[match_posts == post_index].tolist()
        examples.append(
            Highlight(
                post.id, post.text, [Span(*get_original_span(start, end)) for start, end in ranges if end]
            )
        )
    counts = (~is_covered[rows]).sum(), (review_labels[rows] > 0).sum(), (review_labels[rows] < 0).sum()
    new_hit_count, positive_count, negative_count = map(int, counts)
    return Preview(pattern, len(corpus), len(rows), new_hit_count, positive_count, negative_count, examples)
