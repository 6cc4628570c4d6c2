"""Scoring results and their explanations. This module does not import NumPy."""

from dataclasses import dataclass
from typing import Annotated

import msgspec


@dataclass(frozen=True)
class Span:
    """The half-open range [start, end), in characters of the post's original text."""

    start: int
    end: int


@dataclass(frozen=True)
class FiredRule:
    """A rule that voted on a candidate, with the spans that it matched."""

    id: str
    scenario: str
    type: str
    polarity: int
    pattern: str
    spans: list[Span]


@dataclass(frozen=True)
class Explanation:
    """The matched rules and component scores behind a result.

    `end_model` is the score from the text alone. `label_model` raises it if over 0.5, or else lowers it.
    `end_model` is null if an earlier cascade stage dropped the candidate. If an anchor that matched no
    training candidate fires, the score is at least `label_model` (at most, for a negative anchor).
    """

    rules: list[FiredRule]
    label_model: float
    end_model: float | None
    entity_spans: list[Span]


@dataclass(frozen=True)
class Result:
    """One candidate's outcome in one scenario. `gate` is the gate's version."""

    id: str
    entity: str | None
    scenario: str
    score: float
    alert: bool
    certified: bool
    release: int
    gate: int
    text: str
    why: Explanation


class Prediction(msgspec.Struct, frozen=True, gc=False):
    """The fields of a `Result` that evaluation uses."""

    id: str
    entity: str | None
    scenario: str
    score: Annotated[float, msgspec.Meta(ge=0)]
    alert: bool
