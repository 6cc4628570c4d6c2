"""Scoring the holdout set with a new release, to seed the audit pool and the drift baseline."""

from collections.abc import Sequence
from functools import partial

from rarebird.inference.cascade import Cascade
from rarebird.inference.final_stage import run_final_stage
from rarebird.inference.release import Release
from rarebird.inference.results import apply_gates, enforce_result_size_limit
from rarebird.models.encoder import EncodeFunction
from rarebird.monitoring.ingest_records import DriftCounter, build_candidate_records
from rarebird.posts.candidates import FindMentions
from rarebird.posts.post import Post
from rarebird.schemas.gates import Gate, ScenarioSummary
from rarebird.schemas.ingest import CandidateRecord, DriftCounts

_MAX_POSTS = 50_000
# Scores are at most 1, so no holdout candidate becomes an alert.
_UNREACHABLE_THRESHOLD = 2.0


def score_holdout_set(
    release: Release,
    summaries: Sequence[ScenarioSummary],
    posts: Sequence[Post],
    represented_post_count: int,
    find_mentions: FindMentions | None,
    encode: EncodeFunction,
) -> tuple[list[CandidateRecord], DriftCounts]:
    """Score up to 50,000 of `posts`, and return the initial audit pool and the drift baseline.

    `posts` are deduplicated. `represented_post_count` also counts their duplicates and the posts that mention
    no entity.
    """
    sampled_posts = posts[:: len(posts) // _MAX_POSTS + 1]
    final_stage = partial(run_final_stage, release, encode)
    scored = Cascade(release).score_posts(sampled_posts, find_mentions, final_stage)
    min_thresholds = {summary.scenario: summary.floor for summary in summaries}
    gates = {name: Gate(name, 0.0, _UNREACHABLE_THRESHOLD) for name in min_thresholds}
    gated = apply_gates(scored, gates, 0, min_thresholds)
    # A post that serving would reject must not enter the audit pool.
    gated, _ = enforce_result_size_limit(scored, gated)
    records = build_candidate_records(scored, gated)
    post_count = represented_post_count * len(sampled_posts) // max(len(posts), 1)
    return records, DriftCounter().count_batch(scored, post_count, min_thresholds)
