"""The `Rule` value: one sheet row with normalised cells."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

ALL = "All"
ANCHOR = "Anchor"
SUPPORTER = "Supporter"
OPPOSER = "Opposer"
EXCEPTION = "Exception"
PATTERN_TYPES = (ANCHOR, SUPPORTER, OPPOSER, EXCEPTION)
DESCRIPTION = "Description"
"""Its `pattern` is a sentence for the teacher. It compiles to no labeling function."""
TEXT_TYPES = (*PATTERN_TYPES, DESCRIPTION)
"""The types that have no `value_range`. Those in `PATTERN_TYPES` have either a `pattern` or a `query`."""
ENTITY_PLACEHOLDER = "{entity}"


@dataclass(frozen=True)
class Rule:
    """A rule. `scenario` may be `ALL`, `type` is a pattern type or template name, and `polarity` is ±1."""

    scenario: str
    type: str
    polarity: int
    pattern: str = ""
    value_range: str = ""
    query: str = ""

    @property
    def expression(self) -> str:
        """The pattern, query or value range, for display."""
        return self.pattern or self.query or self.value_range

    @cached_property
    def id(self) -> str:
        """The first 12 hex digits of the SHA-256 of the cells, except an empty `query`."""
        cells: tuple[str, ...] = (
            self.scenario,
            self.type,
            str(self.polarity),
            self.pattern,
            self.value_range,
        )
        if self.query:
            cells += (self.query,)
        return hashlib.sha256("\0".join(cells).encode()).hexdigest()[:12]

    def applies_to(self, scenario: str) -> bool:
        """Return whether the rule belongs to `scenario` or to all scenarios."""
        return self.scenario in (scenario, ALL)
