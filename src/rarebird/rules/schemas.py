"""Rule analysis results, sheet versions and rule suggestions. This module does not import NumPy."""

from dataclasses import dataclass, field
from enum import StrEnum

from rarebird.rules.rule import Rule


class RuleWarningKind(StrEnum):
    """The category of a `RuleWarning`."""

    DEAD = "dead"
    DUPLICATE = "duplicate"
    HARMFUL = "harmful"


@dataclass(frozen=True)
class RuleWarning:
    """A problem that rule analysis detected, with its remedy."""

    kind: RuleWarningKind
    advice: str


@dataclass(frozen=True)
class RuleReport:
    """The statistics of one rule in one `scenario`.

    As in Snorkel, `coverage`, `overlap` and `conflict` are fractions of all candidates.
    """

    rule: Rule
    id: str
    scenario: str
    hits: int
    coverage: float
    overlap: float
    """The fraction on which this rule and another both vote."""
    conflict: float
    """The fraction on which this rule and another vote with opposite polarities."""
    weight: float | None
    """The contribution of a match to the label model's logit; `None` until the rule has been trained."""
    reviewed: int
    right: int
    """The count of reviewed hits whose label agrees with the vote: yes for polarity 1, and no for -1."""
    precision: float | None
    """`right / reviewed`, or `None` if no hit is reviewed."""
    precision_low: float
    precision_high: float
    """The bounds of an exact 95% confidence interval; 0 and 1 if no hit is reviewed."""
    flags: tuple[RuleWarning, ...]


@dataclass(frozen=True)
class Sheet:
    """The rules of one sheet version."""

    version: int
    rules: list[Rule]


@dataclass(frozen=True)
class SheetVersion:
    """An entry in the sheet's history. `rules`, `added` and `removed` are rule counts."""

    version: int
    rules: int
    added: int
    removed: int
    who: str
    at: str


@dataclass(frozen=True)
class SheetDiff:
    """The difference between two sheet versions."""

    added: list[Rule]
    removed: list[Rule]


@dataclass(frozen=True)
class Suggestion:
    """A suggested rule.

    `hits` counts the candidates that the pattern matches, and `new_hits` those to which it would add a vote.
    `precision` is the estimated fraction of correct votes. `examples` are texts that it matches.
    """

    rule: Rule
    hits: int
    new_hits: int
    precision: float
    examples: list[str]
    example_ids: list[str] = field(default_factory=list)
