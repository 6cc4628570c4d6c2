"""The query strategies and results of guided rule writing."""

from dataclasses import dataclass
from enum import StrEnum

from rarebird.schemas.results import Span


class Strategy(StrEnum):
    """The query strategy, which selects the next posts to write a rule for."""

    DEFAULT = "default"
    RANDOM = "random"
    ABSTAIN = "abstain"
    """The candidates with the fewest votes."""
    DISAGREEMENT = "disagreement"
    """Positive and negative votes cancel out."""
    UNCERTAINTY = "uncertainty"
    """The label model has the lowest confidence."""
    MISMATCH = "mismatch"
    """The end model and the label model differ most."""
    MISSED = "missed"
    """Likely positives that no anchor covers."""
    FALSE_ALERTS = "false-alerts"
    """Likely negatives with positive votes."""
    UTILITY = "utility"
    """A rule sampled from the post's words has the highest expected utility."""
    TEACHER = "teacher"
    """The teacher's answer contradicts the rules."""


@dataclass(frozen=True)
class Query:
    """A post to write a rule for. Related posts have the same `group`, numbered from 0.

    `reason` explains its selection. `score` is the estimated probability that it is a positive.
    """

    id: str
    text: str
    entity: str | None
    reason: str
    score: float | None
    group: int
    entity_spans: list[Span]


@dataclass(frozen=True)
class SearchHit:
    """A post that a search by meaning found. `score`, from 0 to 1, orders the hits of one search."""

    id: str
    text: str
    score: float
    author: str | None = None
    created_at: str | None = None
    link: str | None = None
