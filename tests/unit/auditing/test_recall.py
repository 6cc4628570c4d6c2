"""The recall sample and its interval, on frames with known labels."""

import numpy as np
import pytest

from rarebird.auditing.recall import draw_recall_sample, measure_recall
from rarebird.auditing.recall_frame import select_frame_posts
from rarebird.posts.corpus import Shard
from rarebird.posts.deduplication import is_holdout
from rarebird.posts.post import Post
from rarebird.schemas.gates import CurvePoint, ScenarioSummary

SUMMARY = ScenarioSummary("Deal", "", 0.01, 0.4, 1.0, [CurvePoint(0.4, 800, 0.7)])


@pytest.mark.parametrize("exponent", [1.3, 2.5])
def test_the_interval_covers_the_true_recall(exponent):
    rng, scores = np.random.default_rng(0), 0.95 / (1 + (np.arange(20_000) / 150) ** exponent)
    true_recall, results = scores[scores >= 0.6].sum() / scores.sum(), []
    for _ in range(30):
        labels = (rng.random(len(scores)) < scores).astype(int)
        strata, rows = draw_recall_sample(scores, SUMMARY, rng)
        rows = rows[scores[rows] < 0.6][:300]
        results.append(measure_recall(strata, scores[rows], labels[rows], 0.6))
    assert sum(result.lower <= true_recall <= result.upper for result in results) >= 26
    assert np.mean([result.upper - result.lower for result in results]) < 0.4


@pytest.mark.parametrize("scores", [np.zeros(50), np.array([0.1])], ids=["tied", "single"])
def test_a_frame_with_no_alert_has_an_interval_from_zero(scores):
    strata, rows = draw_recall_sample(scores, SUMMARY, np.random.default_rng(0))
    result = measure_recall(strata, scores[rows], np.ones(len(rows), dtype=int), 0.6)
    assert (sorted(rows), result.lower) == (list(range(len(scores))), 0)
    assert 0 < result.upper < 1


def test_the_frame_has_no_training_text_and_no_duplicate():
    corpus = [Post(f"c{n}", f"corpus post number {n}") for n in range(200)]
    dedup_keys = Shard.from_posts(corpus).dedup_keys
    holdout = [post for post, is_held_out in zip(corpus, is_holdout(dedup_keys), strict=True) if is_held_out]
    traffic = [*corpus, Post("a", "a new post here"), Post("b", "A new post here!")]
    texts = [post.text for post in select_frame_posts(holdout, traffic, dedup_keys)]
    assert sorted(texts) == sorted([*(post.text for post in holdout), "A new post here!"])
