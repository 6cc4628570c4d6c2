"""The first stage of the cascade: one RE2 scan for every scenario's positive anchors and keywords."""

from collections.abc import Mapping, Sequence

import numpy as np
import re2

from rarebird.arrays import Bools, Ints
from rarebird.posts.post import Post
from rarebird.rules.matcher import Matcher
from rarebird.rules.query import Author, Term, find_triggers
from rarebird.rules.query_matcher import list_authors
from rarebird.rules.rule import ANCHOR, Rule
from rarebird.rules.rule_matcher import compile_rule


class KeywordPrefilter:
    """Passes a text for a scenario if it matches one of the scenario's positive anchors or keywords.

    An anchor with a query passes every post that one of its triggers matches, which includes all its matches.
    `keywords` is keyed by scenario. A value of `None` passes every text.
    """

    def __init__(self, rules: Sequence[Rule], keywords: Mapping[str, Sequence[str] | None]) -> None:
        column_by_scenario = {scenario: column for column, scenario in enumerate(keywords)}
        trigger_columns = [
            (trigger, column_by_scenario[rule.scenario])
            for rule in rules
            if rule.type == ANCHOR and rule.polarity > 0 and rule.scenario in column_by_scenario
            for trigger in find_triggers(compile_rule(rule)) or ()
        ]
        self._columns_by_author: dict[str, list[int]] = {}
        for trigger, column in trigger_columns:
            if isinstance(trigger, Author):
                self._columns_by_author.setdefault(trigger.handle, []).append(column)
        pattern_columns = [
            (trigger.pattern, column) for trigger, column in trigger_columns if isinstance(trigger, Term)
        ]
        pattern_columns += [
            ("|".join(map(re2.escape, words)), column_by_scenario[scenario])
            for scenario, words in keywords.items()
            if words
        ]
        self._matcher = Matcher([pattern for pattern, _ in pattern_columns])
        self._column_by_pattern = np.array([column for _, column in pattern_columns], dtype=np.int64)
        self._is_unfiltered = np.array([words is None for words in keywords.values()])

    def __call__(self, posts: Sequence[Post], texts: Sequence[str]) -> tuple[Ints, Bools]:
        """Return the indices of the posts that pass, and a mask with shape (passed_count, scenario_count).

        `texts` are the normalised texts of `posts`.
        """
        scenario_mask = np.tile(self._is_unfiltered, (len(texts), 1))
        if not self._is_unfiltered.all():
            hits = [
                (text_index, pattern_index)
                for text_index, _, matched_patterns in self._matcher.iter_hits(texts)
                for pattern_index in matched_patterns
            ]
            text_indices, pattern_indices = np.array(hits, dtype=np.int64).reshape(-1, 2).T
            scenario_mask[text_indices, self._column_by_pattern[pattern_indices]] = True
        if self._columns_by_author:
            for index, authors in enumerate(map(list_authors, posts, texts, strict=True)):
                for author in self._columns_by_author.keys() & authors:
                    scenario_mask[index, self._columns_by_author[author]] = True
        passed_indices = np.flatnonzero(scenario_mask.any(axis=1))
        return passed_indices, scenario_mask[passed_indices]
