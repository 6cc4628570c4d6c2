"""Converts the spans of base patterns to the matches of rules, with queries and exceptions applied."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rarebird.arrays import Bools, join_sorted
from rarebird.posts.post import Post
from rarebird.rules.matcher import Spans
from rarebird.rules.matches import Matches
from rarebird.rules.query import Node, Term, compile_query
from rarebird.rules.query_matcher import QueryMatcher, count_spans_per_match
from rarebird.rules.rule import ALL, ANCHOR, EXCEPTION, PATTERN_TYPES, Rule
from rarebird.rules.sheet import list_rule_patterns


def compile_rule(rule: Rule) -> Node:
    """Return the query tree of a rule in `PATTERN_TYPES`. A pattern is a single term."""
    return compile_query(rule.query) if rule.query else Term((rule.pattern,))


class RuleMatcher:
    """Matches `rules`, given the spans of `patterns`. `spans_per_match` has shape (rule_count,)."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.patterns = list_rule_patterns(rules)
        self.spans_per_match = np.ones(len(rules), dtype=np.int64)
        index_by_pattern = {pattern: index for index, pattern in enumerate(self.patterns)}
        exception_scenarios = {rule.scenario for rule in rules if rule.type == EXCEPTION}
        pairs = []
        # By the scenario whose exceptions cancel their terms, or None: the queries, by rule index.
        query_groups = defaultdict[str | None, dict[int, Node]](dict)
        for index, rule in enumerate(rules):
            if rule.type not in PATTERN_TYPES:
                continue
            if isinstance(query := compile_rule(rule), Term):
                pairs.append((index_by_pattern[query.pattern], index))
            else:
                has_exceptions = rule.type == ANCHOR and exception_scenarios & {ALL, rule.scenario}
                query_groups[rule.scenario if has_exceptions else None][index] = query
                self.spans_per_match[index] = max(1, count_spans_per_match(query))
        self._pattern_indices, self._rule_indices = np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2).T
        self._query_matchers = {
            scenario: (np.array(list(queries)), QueryMatcher(list(queries.values()), self.patterns))
            for scenario, queries in query_groups.items()
        }
        # For each scenario with exceptions, two rule masks: its exceptions, and its anchors.
        self._exception_masks = {
            scenario: (
                np.array([rule.type == EXCEPTION and rule.applies_to(scenario) for rule in rules]),
                np.array([rule.type == ANCHOR and rule.scenario == scenario for rule in rules]),
            )
            for scenario in {rule.scenario for rule in rules if rule.type == ANCHOR}
            if exception_scenarios & {ALL, scenario}
        }

    def find_matches(self, posts: Sequence[Post], texts: Sequence[str], spans: Spans) -> Matches:
        """Return the matches, whose `row` indexes `posts`. `spans` are those of `patterns` in `texts`.

        An anchor's term is dropped where it overlaps an exception, before the anchor's query is evaluated.
        """

        def match_queries(scenario: str | None, is_cancelled: Bools | None = None) -> Matches:
            rule_indices, matcher = self._query_matchers[scenario]
            query_indices, *columns = matcher.find_spans(posts, texts, spans, is_cancelled)
            return Matches(rule_indices[query_indices], *columns)

        term_matches = Matches(*spans)
        span_indices, pair_indices = join_sorted(spans.pattern, self._pattern_indices)
        parts = [term_matches.select(span_indices)._replace(rule=self._rule_indices[pair_indices])]
        matches = Matches.concatenate(
            [*parts, match_queries(None)] if None in self._query_matchers else parts
        )
        is_cancelled, parts = np.zeros(len(matches.row), dtype=bool), []
        for scenario, (exception_mask, anchor_mask) in self._exception_masks.items():
            exceptions = matches.select(exception_mask[matches.rule])
            is_cancelled |= anchor_mask[matches.rule] & _compute_cancelled_mask(matches, exceptions)
            if scenario in self._query_matchers:
                anchors = match_queries(scenario, _compute_cancelled_mask(term_matches, exceptions))
                parts.append(anchors.select(~_compute_cancelled_mask(anchors, exceptions)))
        matches = matches.select(~is_cancelled)
        return Matches.concatenate([matches, *parts]) if parts else matches


def _compute_cancelled_mask(matches: Matches, exceptions: Matches) -> Bools:
    """Return whether each match overlaps an exception. An exception by author covers its entire post."""
    mask = matches.compute_overlap_mask(exceptions)
    return mask if exceptions.end.all() else mask | np.isin(matches.row, exceptions.row[exceptions.end == 0])
