"""Non-pattern rule types: the broad rules of Osprey, section 4.3, and plug-ins."""

import json
import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import entry_points
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rarebird.arrays import Bools
from rarebird.errors import InvalidInput
from rarebird.posts.candidates import Candidates
from rarebird.rules import measures
from rarebird.rules.rule import Rule

ENTRY_POINT_GROUP = "rarebird.templates"
MAX_RANGES = 20
ABSTAIN = -1


@dataclass(frozen=True)
class Template:
    """A rule type, which compiles a rule to one labeling function per variant.

    `variants` returns their names, or raises `InvalidInput` if the rule's cells are invalid for the type.
    `fire` returns the mask of where each votes, with shape (candidate_count, variant_count). `anchor` marks
    the type as standalone evidence.
    """

    variants: Callable[[Rule], Sequence[str]]
    fire: Callable[[Rule, Candidates], Bools]
    anchor: bool = False


@lru_cache(maxsize=1024)
def parse_ranges(cell: str) -> list[tuple[float, float]]:
    """Return the sorted, distinct ranges [low, high) in `cell`. Raises `InvalidInput` if it is malformed.

    >>> parse_ranges("[[3, inf], [1, 2]]"), parse_ranges("[1, 2]")
    ([(1.0, 2.0), (3.0, inf)], [(1.0, 2.0)])
    """
    try:
        bounds = np.array(
            json.loads(re.sub(r"(?i)'?\+?(inf(inity)?|∞)'?", "Infinity", cell[:1000])), dtype=float
        )
    except ValueError, TypeError, OverflowError, RecursionError:
        bounds = np.empty(0)
    if bounds.ndim not in (1, 2) or bounds.shape[-1] != 2 or bounds.size > 2 * MAX_RANGES:
        cause = f"`{cell[:60]}` cannot be read" if cell else "is empty"
        raise InvalidInput(f"the value range {cause}; type up to {MAX_RANGES} pairs as in [[1, 3], [3, inf]]")
    ranges = sorted({(low, high) for low, high in bounds.reshape(-1, 2).tolist()})
    for low, high in ranges:
        if not low < high:
            raise InvalidInput(
                f"the range [{low:g}, {high:g}] is empty; the lower bound must be less than the upper"
            )
    return ranges


def ranged(measure: Callable[[Candidates], ArrayLike]) -> Template:
    """Return a template with one LF per value range, which votes where low <= `measure` < high.

    `measure` returns one number per post in `candidates.posts`.
    """

    def compute_fired_mask(rule: Rule, candidates: Candidates) -> Bools:
        values = np.asarray(measure(candidates))[candidates.post, None]
        low, high = np.array(parse_ranges(rule.value_range)).T
        fired_mask: Bools = (low <= values) & ((values < high) | (high == math.inf))
        return fired_mask

    def list_variants(rule: Rule) -> list[str]:
        if rule.pattern:
            raise InvalidInput(
                f"a rule of type {rule.type} takes a value range and no pattern; clear that cell"
            )
        return [f"{low:g} to {high:g}" for low, high in parse_ranges(rule.value_range)]

    return Template(list_variants, compute_fired_mask)


def compute_class_mask(labels: ArrayLike, scenario_class: int, polarity: int) -> Bools:
    """Return where `labels` is `scenario_class` or, for polarity -1, another class. Shape (row_count, 1)."""
    column = np.reshape(labels, (-1, 1))
    mask: Bools = (column != ABSTAIN) & ((column == scenario_class) == (polarity > 0))
    return mask


def from_snorkel(function: Callable[[Any], int]) -> Template:
    """Wrap a Snorkel `LabelingFunction` as an anchor template.

    A rule's class is the number in its Pattern cell, or else 1. With polarity 1 it votes where `function`
    returns that class, and with polarity -1 where it returns another.
    """

    def compute_fired_mask(rule: Rule, candidates: Candidates) -> Bools:
        posts = (candidates.posts[index] for index in candidates.post.tolist())
        labels = [
            function(SimpleNamespace(id=post.id, text=post.text, author=post.author, entity=entity))
            for post, entity in zip(posts, candidates.entities, strict=True)
        ]
        # A function that returns None abstains.
        labels = [label if isinstance(label, Real | np.bool) else ABSTAIN for label in labels]
        if not rule.pattern.isdecimal() and (max_label := max(labels, default=0)) > 1:
            warnings.warn(
                f"`{rule.type}` returned class {max_label}, but its rule for `{rule.scenario}` names no "
                "class and so has class 1. Add a rule per class, with the number in its Pattern cell.",
                stacklevel=2,
            )
        return compute_class_mask(labels, int(rule.pattern) if rule.pattern.isdecimal() else 1, rule.polarity)

    return Template(lambda _: ["once"], compute_fired_mask, anchor=True)


@cache
def get_templates() -> dict[str, Template]:
    """Return the built-in and plug-in templates by rule type. A plug-in's type is its entry point name."""
    templates = {
        "Number of emojis in text": ranged(measures.count_emojis),
        "Lowercase/Uppercase Ratio": ranged(measures.compute_case_ratio),
        "Sentiment": ranged(measures.compute_sentiment),
        "Number of words": ranged(measures.count_words),
        "Number of characters": ranged(measures.count_characters),
        "Number of hashtags": ranged(measures.count_hashtags),
        "Number of cashtags": ranged(measures.count_cashtags),
        "Number of mentions": ranged(measures.count_handles),
        "Number of links": ranged(measures.count_links),
    }
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        plugin = entry_point.load()
        templates[entry_point.name] = plugin if isinstance(plugin, Template) else from_snorkel(plugin)
    return templates
