"""Simulated experts (Cohen-Wang et al. 2019, section 4). Given a data point, each returns a rule or None."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rarebird.arrays import Bools, Ints
from rarebird.rules.matcher import Matcher
from rarebird.rules.rule import ANCHOR, Rule

WORD_PATTERN = re.compile(r"\w+(?:-\w+)*")


class SimulatedLF(NamedTuple):
    """A labeling function: it votes for class `label` on `rows`, and abstains elsewhere."""

    name: str
    label: int
    rows: Ints


@dataclass(frozen=True)
class LFPoolConfig:
    """The parameters of section 4.1. The defaults are the paper's ideal case."""

    partition_count: int = 20
    inside_fire_rate: float = 1.0
    outside_fire_rate: float = 0.0
    false_fire_rate: float = 0.0
    point_count: int = 10_000
    lf_count: int = 4000
    class_count: int = 2


class SyntheticExpert:
    """Draws from a pool of LFs that each fire mostly on one class in one partition (section 4.1)."""

    def __init__(self, pool: LFPoolConfig, rng: np.random.Generator) -> None:
        self._pool = pool
        self._points, self._lfs = np.arange(pool.point_count), np.arange(pool.lf_count)
        self.labels: Ints = self._points % pool.class_count
        self._point_partition = self._points * pool.partition_count // pool.point_count
        self._lf_class = self._lfs % pool.class_count
        self._lf_partition = self._lfs * pool.partition_count // pool.lf_count
        self._point_keys = rng.integers(2**64, size=pool.point_count, dtype=np.uint64) | np.uint64(1)
        self._lf_keys = rng.integers(2**64, size=pool.lf_count, dtype=np.uint64) | np.uint64(1)

    def __call__(self, point: int, rng: np.random.Generator) -> SimulatedLF | None:
        """Return a random LF among those that vote correctly on `point`, or None if there is none."""
        correct_lfs = np.flatnonzero(
            self._compute_fire_mask(point, slice(None)) & (self._lf_class == self.labels[point])
        )
        if not len(correct_lfs):
            return None
        lf = int(correct_lfs[rng.integers(len(correct_lfs))])
        return SimulatedLF(
            str(lf), int(self._lf_class[lf]), np.flatnonzero(self._compute_fire_mask(slice(None), lf))
        )

    def _compute_fire_mask(self, points: int | slice, lfs: int | slice) -> Bools:
        pool = self._pool
        is_same_partition = self._point_partition[points] == self._lf_partition[lfs]
        fire_probability = np.where(is_same_partition, pool.inside_fire_rate, pool.outside_fire_rate)
        fire_probability *= np.where(self.labels[points] == self._lf_class[lfs], 1, pool.false_fire_rate)
        # Multiplying two random keys hashes each (point, LF) pair to a fixed draw, without a dense table.
        draws = (self._point_keys[points] * self._lf_keys[lfs]) >> np.uint64(32)
        return np.asarray(draws.view(np.int64) < fire_probability * 2**32)


class RuleWriter(Protocol):
    """A simulated expert that writes sheet rules."""

    def __call__(self, text: str, polarity: int, rng: np.random.Generator) -> Rule | None:
        """Return a rule that matches the normalised `text` and votes for `polarity` (1 or -1), or None."""


class LexiconExpert:
    """Picks a random word of the post whose lexicon sentiment equals the post's label (section 4.2)."""

    def __init__(
        self, scenario: str, positive_words: Collection[str], negative_words: Collection[str]
    ) -> None:
        self._scenario = scenario
        self._lexicon = {1: frozenset(positive_words), -1: frozenset(negative_words)}

    def __call__(self, text: str, polarity: int, rng: np.random.Generator) -> Rule | None:
        words = sorted(self._lexicon[polarity].intersection(WORD_PATTERN.findall(text.lower())))
        return Rule(self._scenario, ANCHOR, polarity, words[rng.integers(len(words))]) if words else None


class SheetExpert:
    """Picks a random pattern rule of a finished sheet that matches the post and votes for its label."""

    def __init__(self, scenario: str, rules: Sequence[Rule]) -> None:
        self._rules = [rule for rule in rules if rule.pattern and rule.applies_to(scenario)]
        self._matcher = Matcher([rule.pattern for rule in self._rules])

    def __call__(self, text: str, polarity: int, rng: np.random.Generator) -> Rule | None:
        matching_rules = [
            self._rules[index] for index in np.unique(self._matcher.find_spans([text]).pattern).tolist()
        ]
        correct_rules = [rule for rule in matching_rules if rule.polarity == polarity]
        return correct_rules[rng.integers(len(correct_rules))] if correct_rules else None
