"""Rules that read the votes of a user's labeling functions, which `LabelingFunctions` attaches to posts."""

from collections.abc import Iterable

import numpy as np

from rarebird.arrays import Bools
from rarebird.posts.candidates import Candidates
from rarebird.posts.post import Post
from rarebird.rules import lf
from rarebird.rules.rule import Rule
from rarebird.rules.templates import ABSTAIN, Template, compute_class_mask

FUNCTION_TYPE = "Labeling function"
"""The rule's `pattern` is the function's name, and its `value_range` is the class of its scenario."""


class VotedPost(Post, frozen=True, kw_only=True):
    """A post with the class that each labeling function returned for it, by name. Abstentions are omitted."""

    votes: dict[str, int]


def build_function_rules(function_names: list[str], scenario_by_class: dict[int, str]) -> list[Rule]:
    """Return a positive and a negative anchor for each function and class.

    Classes are mutually exclusive, so a vote for one class is a vote against all the others.
    """
    return [
        Rule(scenario, FUNCTION_TYPE, polarity, name, str(label))
        for label, scenario in scenario_by_class.items()
        for name in function_names
        for polarity in (1, -1)
    ]


def get_scenario_by_class(rules: Iterable[Rule]) -> dict[int, str]:
    """Return the argument of `build_function_rules` that produced the function rules in `rules`, sorted."""
    return dict(
        sorted({(int(rule.value_range), rule.scenario) for rule in rules if rule.type == FUNCTION_TYPE})
    )


def _compute_fired_mask(rule: Rule, candidates: Candidates) -> Bools:
    labels = [
        post.votes.get(rule.pattern, ABSTAIN) if isinstance(post, VotedPost) else ABSTAIN
        for post in candidates.posts
    ]
    return compute_class_mask(np.array(labels)[candidates.post], int(rule.value_range), rule.polarity)


FUNCTION_TEMPLATE = Template(lambda _: [lf.ONCE], _compute_fired_mask, anchor=True)
