"""Applies gates to scores, and builds results with their explanations."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rarebird.inference.cascade import ScoredBatch
from rarebird.posts.normalise import OffsetMap
from rarebird.posts.post import Post
from rarebird.schemas.gates import Gate
from rarebird.schemas.results import Explanation, FiredRule, Result, Span

# The limit per post. Each result holds its post's text: by reference in memory, but as a copy if serialized.
MAX_RESULT_TEXT_CHARACTERS = 20_000_000


class GatedResult(NamedTuple):
    """A result, with its row among the scored candidates."""

    row: int
    result: Result


def apply_gates(
    scored: ScoredBatch,
    gates: Mapping[str, Gate],
    release_id: int,
    min_thresholds: Mapping[str, float] | None = None,
) -> list[GatedResult]:
    """Return the alerts, and other candidates that score at least `min_thresholds`, in post order.

    `gates` and `min_thresholds` are keyed by scenario.
    """
    candidates, matches, rules = scored.scan.candidates, scored.scan.matches, scored.scan.generator.rules
    get_offset_map = cache(lambda post_index: OffsetMap(candidates.posts[post_index].text))
    match_offsets = np.searchsorted(matches.row, np.arange(len(candidates) + 1))
    gated_results = []
    for scenario, scenario_scores in scored.scenarios.items():
        gate, votes = gates[scenario], scenario_scores.votes
        min_score = min(gate.threshold, min_thresholds[scenario]) if min_thresholds else gate.threshold
        for index in np.flatnonzero(scenario_scores.scores >= min_score).tolist():
            row, score = int(scenario_scores.rows[index]), float(scenario_scores.scores[index])
            end_logit = scenario_scores.end_logits[index]
            post_index = int(candidates.post[row])
            offset_map = get_offset_map(post_index)
            columns = votes.matrix.indices[votes.matrix.indptr[index] : votes.matrix.indptr[index + 1]]
            fired_rules = {
                lf.rule.id: FiredRule(
                    lf.rule.id,
                    lf.rule.scenario,
                    lf.rule.type,
                    lf.polarity,
                    lf.rule.expression,
                    [],
                )
                for lf in map(votes.lfs.__getitem__, columns.tolist())
            }
            row_matches = matches.select(slice(match_offsets[row], match_offsets[row + 1]))
            for rule_index, start, end in zip(
                row_matches.rule.tolist(), row_matches.start.tolist(), row_matches.end.tolist(), strict=True
            ):
                if end and (rule_id := rules[rule_index].id) in fired_rules:
                    fired_rules[rule_id].spans.append(Span(*offset_map.get_original_span(start, end)))
            explanation = Explanation(
                sorted(fired_rules.values(), key=lambda rule: (-rule.polarity, rule.type)),
                round(float(expit(scenario_scores.label_logits[index])), 4),
                None if math.isnan(end_logit) else round(float(expit(end_logit)), 4),
                candidates.get_entity_spans(row, offset_map),
            )
            post, is_alert = candidates.posts[post_index], score >= gate.threshold
            result = Result(
                post.id,
                candidates.entities[row],
                scenario,
                score,
                is_alert,
                is_alert and gate.certified,
                release_id,
                gate.version,
                post.text,
                explanation,
            )
            gated_results.append(GatedResult(row, result))
    return sorted(gated_results, key=lambda gated: gated.row)


def enforce_result_size_limit(
    scored: ScoredBatch, gated_results: Sequence[GatedResult]
) -> tuple[list[GatedResult], dict[Post, str]]:
    """Reject each post whose results together exceed `MAX_RESULT_TEXT_CHARACTERS` of text.

    Returns the results of the other posts, and an error message for each rejected post.
    """
    candidates = scored.scan.candidates
    post_indices = candidates.post[[gated.row for gated in gated_results]].tolist()
    errors = {
        post: f"post {post.id} has {result_count:,} results that each hold its {len(post.text):,} "
        f"characters, and the limit is {MAX_RESULT_TEXT_CHARACTERS:,} in all; split it into shorter posts"
        for post_index, result_count in Counter(post_indices).items()
        if result_count * len((post := candidates.posts[post_index]).text) > MAX_RESULT_TEXT_CHARACTERS
    }
    accepted_results = [
        gated
        for gated, post_index in zip(gated_results, post_indices, strict=True)
        if not errors or candidates.posts[post_index] not in errors
    ]
    return accepted_results, errors
