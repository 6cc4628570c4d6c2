"""A scenario's descriptions, which are shown wherever a user judges its posts."""

from collections.abc import Sequence

from rarebird.rules.rule import DESCRIPTION, ENTITY_PLACEHOLDER, Rule
from rarebird_workbench.components.layout import add_box, add_text


def list_descriptions(rules: Sequence[Rule], scenario: str) -> list[Rule]:
    """Return the descriptions of `scenario` among `rules`, the positive ones first."""
    descriptions = [rule for rule in rules if rule.type == DESCRIPTION and rule.applies_to(scenario)]
    return sorted(descriptions, key=lambda rule: -rule.polarity)


def render_descriptions(descriptions: Sequence[Rule], entity: str | None = None) -> None:
    """Render `descriptions`, with `entity` in place of the placeholder."""
    if not descriptions:
        return
    with add_box("description").props("role=note aria-label=Description"):
        for rule in descriptions:
            sentence = rule.pattern.replace(ENTITY_PLACEHOLDER, entity or ENTITY_PLACEHOLDER)
            add_text("Does not count: " * (rule.polarity < 0) + sentence)
