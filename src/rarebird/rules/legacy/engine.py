"""Evaluates legacy rules with their manual scores and thresholds: the baseline in Osprey's tables."""

from collections.abc import Sequence

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.posts.candidates import Candidates
from rarebird.posts.normalise import clean_text
from rarebird.rules.legacy.groups import UNLIMITED_DISTANCE, LegacyRule, Modifier, RuleGroup, relax_rules
from rarebird.rules.matcher import Matcher
from rarebird.rules.matches import INFINITE_DISTANCE, Matches, compute_anchor_distances
from rarebird.rules.patterns import parse_pattern
from rarebird.rules.sheet import list_scenarios
from rarebird.schemas.results import Prediction

# Rounding removes floating-point error, so that 0.7 + 0.1 reaches a threshold of 0.8.
_ROUNDING_DECIMALS = 9


class LegacyEngine:
    """Scores posts with legacy rule groups. As in Osprey's figure 3, a post's entities all get one score.

        match_score = anchor.score * prod(supporter factors) / prod(opposer factors)
        rule_score  = max(match_score) if that is >= rule.threshold, else 0
        group_total = sum(rule_score)
        score       = max over the scenario's groups of group_total / (group_total + group.threshold)

    A prediction alerts if score >= 0.5, that is, if a group's total reaches its threshold.
    """

    def __init__(self, groups: Sequence[RuleGroup]) -> None:
        rules = relax_rules(groups)
        scenario_by_key = {scenario.casefold(): scenario for scenario in list_scenarios(rules)}
        self._groups = [
            (scenario_by_key[clean_text(group.scenario).strip().casefold()], group) for group in groups
        ]
        self._index_by_pattern = {
            pattern: index for index, pattern in enumerate(dict.fromkeys(rule.pattern for rule in rules))
        }
        self._matcher = Matcher(list(self._index_by_pattern))
        anchor_patterns = {parse_pattern(rule.anchor.pattern) for group in groups for rule in group.rules}
        self._prefilter = Matcher(sorted(anchor_patterns))

    def predict(self, candidates: Candidates) -> list[Prediction]:
        """Return a prediction for each candidate and scenario with a score above 0, in post order."""
        anchored_indices = [index for index, _, _ in self._prefilter.iter_hits(candidates.texts)]
        candidates = candidates.take(np.flatnonzero(np.isin(candidates.post, anchored_indices)))
        posts = Candidates.from_posts(candidates.posts, texts=candidates.texts)
        matches = Matches(*self._matcher.find_spans(posts.texts))
        matches = matches.select(np.lexsort((matches.start, matches.row, matches.rule)))
        scores = {scenario: np.zeros(len(posts)) for scenario, _ in self._groups}
        for scenario, group in self._groups:
            rule_scores = [self._score_rule(rule, matches, posts) for rule in group.rules]
            group_totals = np.sum(rule_scores, axis=0).round(_ROUNDING_DECIMALS)
            scores[scenario] = np.maximum(scores[scenario], group_totals / (group_totals + group.threshold))
        return [
            Prediction(posts.posts[post_index].id, entity, scenario, score, score >= 0.5)
            for post_index, entity in zip(candidates.post.tolist(), candidates.entities, strict=True)
            for scenario, post_scores in scores.items()
            if (score := float(post_scores[post_index])) > 0
        ]

    def _select_matches(self, pattern: str, matches: Matches) -> Matches:
        """Return the matches of `pattern`. Here `matches.rule` is the pattern index, and is sorted."""
        index = self._index_by_pattern[parse_pattern(pattern)]
        return matches.select(slice(*np.searchsorted(matches.rule, [index, index + 1])))

    def _score_rule(self, rule: LegacyRule, matches: Matches, posts: Candidates) -> Floats:
        anchors = self._select_matches(rule.anchor.pattern, matches)
        match_scores, post_scores = np.full(len(anchors.row), rule.anchor.score), np.zeros(len(posts))
        for exponent, modifiers in ((1, rule.supporters), (-1, rule.opposers)):
            for modifier in modifiers:
                modifier_matches = self._select_matches(modifier.pattern, matches)
                mask = _compute_modifier_mask(modifier, modifier_matches, anchors, posts)
                match_scores[mask] = (match_scores[mask] * modifier.factor**exponent).clip(max=1e12)
        np.maximum.at(post_scores, anchors.row, match_scores.round(_ROUNDING_DECIMALS))
        return np.where(post_scores >= rule.threshold, post_scores, 0)


def _compute_modifier_mask(
    modifier: Modifier, modifier_matches: Matches, anchors: Matches, posts: Candidates
) -> Bools:
    """Return, per anchor match, whether `modifier` matches within its `max_distance` in its `direction`."""
    after, before = compute_anchor_distances(anchors, modifier_matches, posts)
    distance: Ints = {"before": before, "after": after, "both": np.minimum(before, after)}[modifier.direction]
    distance_limit = (
        INFINITE_DISTANCE
        if modifier.max_distance == UNLIMITED_DISTANCE
        else min(INFINITE_DISTANCE, modifier.max_distance + 1)
    )
    return distance < distance_limit
