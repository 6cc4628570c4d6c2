"""What an ingest stores of a scored batch: candidates above the minimum threshold, and drift counts."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import cache

import numpy as np

from rarebird.inference.cascade import ScoredBatch
from rarebird.inference.results import GatedResult
from rarebird.monitoring.drift import make_drift_metric_key
from rarebird.posts.deduplication import compute_dedup_key
from rarebird.rules.rule import ANCHOR
from rarebird.schemas.ingest import CandidateRecord, DriftCounts

_MAX_DEDUP_KEYS = 200_000
_ALERT_RATE_THRESHOLD = 0.7


def build_candidate_records(
    scored: ScoredBatch, gated: Sequence[GatedResult], training_dedup_keys: Container[int] = ()
) -> list[CandidateRecord]:
    """Return a record for each element of `gated`.

    A record whose dedup key is in `training_dedup_keys` gets the key None, which excludes it from audits.
    """
    candidates, records = scored.scan.candidates, []
    get_dedup_key = cache(lambda post_index: compute_dedup_key(candidates.texts[post_index]))
    for row, result in gated:
        post_index = int(candidates.post[row])
        post, dedup_key = candidates.posts[post_index], get_dedup_key(post_index)
        audit_key = None if dedup_key in training_dedup_keys else dedup_key
        records.append(CandidateRecord(result, audit_key, post.author, post.link, post.created_at))
    return records


class DriftCounter:
    """Counts drift metrics, excluding duplicates of recently seen texts.

    A replay of the same post id is counted again, which leaves the rates unchanged.
    """

    def __init__(self) -> None:
        self._first_post_ids: dict[int, str] = {}

    def count_batch(
        self, scored: ScoredBatch, post_count: int, min_thresholds: Mapping[str, float]
    ) -> DriftCounts:
        """Count, per scenario, the posts that match each positive anchor or reach each score threshold.

        `post_count` is the denominator of the rates. The alert rate uses a fixed threshold, because an audit
        moves the gate's threshold.
        """
        if not scored.scenarios:
            return DriftCounts(post_count)
        candidates, matches, rules = scored.scan.candidates, scored.scan.matches, scored.scan.generator.rules
        if len(self._first_post_ids) > _MAX_DEDUP_KEYS:
            self._first_post_ids = {}
        anchor_mask = np.array(
            [rule.type == ANCHOR and rule.polarity > 0 and rule.scenario in min_thresholds for rule in rules]
        )
        matches = matches.select(anchor_mask[matches.rule])
        matched_posts = candidates.post[matches.row].tolist()
        hits = {
            (make_drift_metric_key(rules[rule_index].scenario, rules[rule_index].id), post_index)
            for rule_index, post_index in zip(matches.rule.tolist(), matched_posts, strict=True)
        }
        for scenario, output in scored.scenarios.items():
            thresholds = {
                "scores above the floor": min_thresholds[scenario],
                "the alert rate": _ALERT_RATE_THRESHOLD,
            }
            for metric_name, threshold in thresholds.items():
                post_indices = candidates.post[output.rows[output.scores >= threshold]].tolist()
                hits.update(
                    (make_drift_metric_key(scenario, metric_name), post_index) for post_index in post_indices
                )
        first_occurrences = set()
        for post_index in sorted({post_index for _, post_index in hits}):
            dedup_key, post_id = (
                compute_dedup_key(candidates.texts[post_index]),
                candidates.posts[post_index].id,
            )
            if self._first_post_ids.setdefault(dedup_key, post_id) == post_id:
                first_occurrences.add(post_index)
        counts = Counter(key for key, post_index in hits if post_index in first_occurrences)
        return DriftCounts(post_count, dict(counts))
