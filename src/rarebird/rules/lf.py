"""Labeling function (LF) metadata for the label models, and the variant names."""

from dataclasses import dataclass
from enum import StrEnum

from rarebird.rules.rule import Rule

ONCE = "once"
TWICE = "twice or more"
WITH_ANCHOR = "with an anchor"
ANCHOR_DISTANCES = (2, 5, 10)
BEFORE_ANCHOR = tuple(f"within {distance} words before an anchor" for distance in ANCHOR_DISTANCES)
AFTER_ANCHOR = tuple(f"within {distance} words after an anchor" for distance in ANCHOR_DISTANCES)
MENTION_DISTANCES = (3, 8)
NEAR_MENTION = tuple(f"within {distance} words of the entity" for distance in MENTION_DISTANCES)
IN_CLAUSE = "in the entity's clause"
ABOUT_ENTITY = "about the entity"

COUNT_VARIANTS = (ONCE, TWICE)
ANCHOR_VARIANTS = (WITH_ANCHOR, *BEFORE_ANCHOR, *AFTER_ANCHOR)
MENTION_VARIANTS = (*NEAR_MENTION, IN_CLAUSE, ABOUT_ENTITY)


class LFRole(StrEnum):
    """The type of evidence that an LF provides."""

    ANCHOR = "anchor"
    """Standalone evidence, positive or negative."""
    MODIFIER = "modifier"
    """A supporter or an opposer."""
    RIVAL = "rival"
    """Another scenario's anchor, which votes negative (Osprey, section 4.2)."""
    BROAD = "broad"
    """A measure of the entire post (Osprey, section 4.3), or of how the entity is mentioned."""


@dataclass(frozen=True)
class LF:
    """One variant of a rule. It votes `polarity` or abstains.

    Every variant of a pattern rule fires on a subset of the rows where its `ONCE` variant fires.
    """

    rule: Rule
    variant: str
    role: LFRole
    polarity: int

    @property
    def name(self) -> str:
        """The rule id followed by the variant."""
        return f"{self.rule.id} {self.variant}"
