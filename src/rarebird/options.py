"""User-configurable training options."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from rarebird.errors import InvalidInput, NotFound

AUTO_ENCODER = "auto"
"""Each training chooses `STATIC_ENCODER` or `DISTILLED_ENCODER`."""
TRANSFORMER_ENCODER = "Xenova/all-MiniLM-L6-v2"
NO_ENCODER = NO_TEACHER = "none"
STATIC_ENCODER = "minishlab/potion-base-8M"
"""Static embeddings, which are fast enough for a whole corpus."""
DISTILLED_ENCODER = f"{STATIC_ENCODER}+{TRANSFORMER_ENCODER}"
"""Trains on both, and serves a student on the first."""
DEFAULT_TEACHER = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
DEFAULT_TEACHER_BUDGET = 300
DEFAULT_PRECISION = 0.8


class Recipe(StrEnum):
    """The training pipeline: Rarebird's default, or the one in the Osprey paper."""

    DEFAULT = "default"
    PAPER = "paper"


class LabelModelKind(StrEnum):
    """The label model that aggregates LF votes."""

    RAREBIRD = "rarebird"
    SNORKEL = "snorkel"
    MAJORITY = "majority"


@dataclass(frozen=True)
class Options:
    """Training options. Precisions and base rates must be in the open interval (0, 1).

    `precision` is the target precision of every scenario that is not in `precisions`. If it is `None`, a
    scenario keeps its current target, initially 0.8. `label_model` defaults to the recipe's label model.
    The base rate of a scenario that is not in `base_rates` is estimated.
    """

    recipe: Recipe = Recipe.DEFAULT
    precision: float | None = None
    precisions: dict[str, float] = field(default_factory=dict)
    base_rates: dict[str, float] = field(default_factory=dict)
    label_model: LabelModelKind | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for fraction in (self.precision, *self.precisions.values(), *self.base_rates.values()):
            if fraction is not None and not 0 < fraction < 1:
                raise InvalidInput(
                    f"A precision or base rate lies between 0 and 1, such as 0.8; not {fraction:g}."
                )
        if not 0 <= self.seed < 2**31:
            raise InvalidInput(f"`seed` must be an integer from 0 to 2,147,483,647, not {self.seed}.")

    def check_scenarios(self, scenarios: Sequence[str]) -> None:
        """Raise `NotFound` if `precisions` or `base_rates` has a key that is not in `scenarios`."""
        if unknown_scenarios := sorted({*self.precisions, *self.base_rates} - set(scenarios)):
            raise NotFound(
                f"The sheet has no scenario `{unknown_scenarios[0]}`. It has: {', '.join(scenarios)}."
            )

    def get_target_precision(self, scenario: str) -> float:
        """Return `precisions[scenario]`, falling back to `precision`, then to `DEFAULT_PRECISION`."""
        return self.precisions.get(scenario, self.precision or DEFAULT_PRECISION)
