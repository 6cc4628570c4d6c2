"""The JSON rule format of Osprey's figure 3, and its relaxation to a sheet (section 4.1)."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import msgspec

from rarebird.errors import InvalidInput, TooLarge
from rarebird.rules.rule import ANCHOR, OPPOSER, SUPPORTER, Rule
from rarebird.rules.sheet import RuleCells, parse_sheet
from rarebird.tables.documents import parse_json

MAX_LEGACY_BYTES = 4 * 2**20
UNLIMITED_DISTANCE = -1

_Score = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class Anchor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The main pattern of a rule, and the initial score of each match."""

    pattern: str
    score: _Score


class Modifier(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A supporter, whose `factor` multiplies the anchor's score, or an opposer, whose `factor` divides it."""

    pattern: str
    factor: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]
    max_distance: Annotated[int, msgspec.Meta(ge=UNLIMITED_DISTANCE)] = UNLIMITED_DISTANCE
    """In words; adjacent words are at distance 1."""
    direction: Literal["before", "after", "both"] = "both"


class LegacyRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An anchor and its modifiers. A score below `threshold` contributes nothing to the group."""

    anchor: Anchor
    threshold: _Score
    supporters: list[Modifier] = []
    opposers: list[Modifier] = []


class RuleGroup(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Rules that alert for `scenario` if the sum of their scores reaches `threshold`."""

    scenario: str
    rules: Annotated[list[LegacyRule], msgspec.Meta(min_length=1)]
    threshold: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = msgspec.field(name="group-threshold")


def read_legacy_rules(data: bytes) -> list[RuleGroup]:
    """Parse one JSON group, or a list of groups.

    Raises `InvalidInput` with the location of an invalid field or pattern, and `TooLarge` above
    `MAX_LEGACY_BYTES`.
    """
    if len(data) > MAX_LEGACY_BYTES:
        raise TooLarge(f"A legacy rule file is limited to {MAX_LEGACY_BYTES // 2**20} MiB. Split it.")
    try:
        value = parse_json(data)
        groups = msgspec.convert(value, list[RuleGroup] | RuleGroup, strict=False)
    except (InvalidInput, msgspec.ValidationError) as error:
        raise InvalidInput(
            f"The legacy rules were refused: {error}. A group has a `scenario`, a `group-threshold` "
            "and `rules`, each with an `anchor` (`pattern`, `score`) and a `threshold`."
        ) from None
    groups = groups if isinstance(groups, list) else [groups]
    if not groups:
        raise InvalidInput("The file has no legacy rules. Add a group with a scenario and its rules.")
    relax_rules(groups)
    return groups


def relax_rules(groups: Sequence[RuleGroup]) -> list[Rule]:
    """Convert `groups` to distinct sheet rules, discarding scores, factors, distances and thresholds."""
    location_by_cells: dict[RuleCells, str] = {}
    for location, cells in _iter_sheet_rows(groups):
        location_by_cells.setdefault(cells, location)
    return parse_sheet((location, cells) for cells, location in location_by_cells.items())


def _iter_sheet_rows(groups: Sequence[RuleGroup]) -> Iterator[tuple[str, RuleCells]]:
    for group_number, group in enumerate(groups, start=1):
        for rule_number, rule in enumerate(group.rules, start=1):
            location = f"group {group_number}, rule {rule_number}"
            yield f"{location}, anchor", RuleCells(group.scenario, ANCHOR, "1", rule.anchor.pattern)
            for rule_type, modifiers in ((SUPPORTER, rule.supporters), (OPPOSER, rule.opposers)):
                for modifier_number, modifier in enumerate(modifiers, start=1):
                    yield (
                        f"{location}, {rule_type.lower()} {modifier_number}",
                        RuleCells(group.scenario, rule_type, "", modifier.pattern),
                    )
