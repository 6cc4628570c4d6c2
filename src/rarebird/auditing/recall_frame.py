"""The sampling frame of a recall audit: every candidate of posts that the release did not train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from msgspec.structs import replace

from rarebird.arrays import Floats, Ints
from rarebird.auditing.recall import MAX_FRAME_POST_COUNT
from rarebird.inference.cascade import Cascade, FinalStageFunction, ScoredBatch
from rarebird.inference.release import Release
from rarebird.posts.candidates import Candidates, FindMentions
from rarebird.posts.corpus import Shard
from rarebird.posts.deduplication import is_holdout
from rarebird.posts.normalise import OffsetMap
from rarebird.posts.post import Post
from rarebird.schemas.releases import ReviewItem

_BATCH_SIZE = 2000


@dataclass(frozen=True)
class RecallFrame:
    """Parallel sequences with one item per candidate."""

    posts: list[Post]
    entities: list[str | None]
    scores: Floats

    def build_items(self, scenario: str, rows: Ints, find_mentions: FindMentions | None) -> list[ReviewItem]:
        """Return the candidates at `rows`, with their scores and the mentions of their entities."""
        items = []
        for row in rows.tolist():
            post, entity = self.posts[row], self.entities[row]
            candidates = Candidates.from_posts([post], find_mentions)
            spans = candidates.get_entity_spans(candidates.entities.index(entity), OffsetMap(post.text))
            items.append(
                ReviewItem(post.id, entity, scenario, post.text, spans, score=float(self.scores[row]))
            )
        return items


def select_frame_posts(
    holdout_posts: Sequence[Post], traffic: Sequence[Post], corpus_dedup_keys: Ints
) -> list[Post]:
    """Return one post per distinct text of `holdout_posts`, and of the `traffic` outside the training split.

    Above `MAX_FRAME_POST_COUNT`, the posts are subsampled by their dedup keys, which are hashes.
    """
    shard = Shard.from_posts([*holdout_posts, *traffic])
    is_unseen = is_holdout(shard.dedup_keys) | ~np.isin(shard.dedup_keys, corpus_dedup_keys)
    posts_by_key = {
        int(shard.dedup_keys[index]): shard.posts[index] for index in np.flatnonzero(is_unseen).tolist()
    }
    return [posts_by_key[key] for key in sorted(posts_by_key)[:MAX_FRAME_POST_COUNT]]


def _get_scores(scored: ScoredBatch, scenario: str) -> dict[tuple[int, str | None], float]:
    """Map (index of the post in its batch, entity) to the score."""
    if (output := scored.scenarios.get(scenario)) is None:
        return {}
    candidates = scored.scan.candidates
    post_indices = scored.post_indices[candidates.post[output.rows]].tolist()
    keys = zip(post_indices, map(candidates.entities.__getitem__, output.rows.tolist()), strict=True)
    return dict(zip(keys, output.scores.tolist(), strict=True))


def score_frame(
    release: Release,
    floors: dict[str, float],
    posts: Sequence[Post],
    find_mentions: FindMentions | None,
    final_stage: FinalStageFunction,
) -> dict[str, RecallFrame]:
    """Score every candidate of `posts`, for each scenario that `floors` maps to its minimum threshold.

    A candidate that the prefilter drops is ranked by the later stages, but stays under the floor, because it
    can never alert.
    """
    scorers = {scenario: release.scorers[scenario] for scenario in floors}
    unfiltered_scorers = {
        scenario: replace(scorer, early_exit=replace(scorer.early_exit, keywords=None))
        for scenario, scorer in scorers.items()
    }
    cascades = [Cascade(replace(release, scorers=values)) for values in (scorers, unfiltered_scorers)]
    rows: dict[str, list[tuple[Post, str | None, float]]] = {scenario: [] for scenario in floors}
    for batch in batched(posts, _BATCH_SIZE, strict=False):
        served, unfiltered = (cascade.score_posts(batch, find_mentions, final_stage) for cascade in cascades)
        for scenario, floor in floors.items():
            served_scores, max_score = _get_scores(served, scenario), float(np.nextafter(floor, 0))
            rows[scenario] += (
                (batch[index], entity, served_scores.get((index, entity), min(score, max_score)))
                for (index, entity), score in _get_scores(unfiltered, scenario).items()
            )
    return {
        scenario: RecallFrame(
            [row[0] for row in values], [row[1] for row in values], np.array([row[2] for row in values])
        )
        for scenario, values in rows.items()
    }
