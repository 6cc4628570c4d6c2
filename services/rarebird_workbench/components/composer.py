"""The rule editor: a form for one rule, with a live preview of its matches."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from rarebird.client import Client
from rarebird.errors import InvalidInput
from rarebird.rules.rule import (
    ALL,
    ANCHOR,
    DESCRIPTION,
    EXCEPTION,
    OPPOSER,
    PATTERN_TYPES,
    SUPPORTER,
    TEXT_TYPES,
    Rule,
)
from rarebird.schemas.projects import Preview
from rarebird_workbench import formatting
from rarebird_workbench.components.controls import add_button, add_select, add_text_input, add_textarea
from rarebird_workbench.components.layout import add_box, add_text
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.posts import render_post_text
from rarebird_workbench.page_context import PageContext

POLARITY_LABELS = {1: "For", -1: "Against"}
FIXED_POLARITIES = {SUPPORTER: 1, OPPOSER: -1, EXCEPTION: -1}
_TYPE_DESCRIPTIONS = {
    DESCRIPTION: "One or two plain sentences. {entity} stands for the tracked entity.",
    ANCHOR: "An anchor is evidence on its own.",
    SUPPORTER: "A supporter strengthens an anchor in the same post.",
    OPPOSER: "An opposer counts against a post.",
    EXCEPTION: "An exception cancels an anchor whose words it overlaps.",
}
type ExpressionField = Literal["query", "pattern"]
# By field: its help, and the label of the button that switches to the other.
_SYNTAX_TEXTS = {
    "query": ('AND, OR, NOT, "a phrase", word*, NEAR/5, from:handle', "Use a pattern"),
    "pattern": ("A regular expression, with | between alternatives", "Use a query"),
}
_PREVIEW_EXAMPLE_COUNT = 8


def get_count_unit(context: PageContext) -> str:
    """Return the unit of hit counts: "candidate" if the project tracks entities, otherwise "post"."""
    return "candidate" if context.project.entities else "post"


def format_rule(rule: Rule) -> str:
    """Format every cell of `rule` on one line."""
    polarity = "" if rule.type in FIXED_POLARITIES else f" {POLARITY_LABELS[rule.polarity].lower()}"
    return f"{rule.scenario} · {rule.type}{polarity} · {'query ' * bool(rule.query)}{rule.expression}"


def preview_rule(client: Client, rule: Rule, example_count: int, recent: bool = False) -> Preview:
    """Return the matches of the query or the pattern of `rule`."""
    preview = client.preview_query if rule.query else client.preview_pattern
    return preview(rule.expression, rule.scenario.strip() or None, example_count, recent)


class RuleEditor:
    """The form for one rule. `render_buttons` adds the actions between the form and its preview.

    `on_change` is called when `rule` may have changed.
    """

    def __init__(
        self,
        context: PageContext,
        scenario: str,
        rule_types: list[str],
        render_buttons: Callable[[], object],
        on_change: Callable[[], object],
    ) -> None:
        self._context, self._on_change = context, on_change
        self._field: ExpressionField = "query"
        """The field that a rule in `PATTERN_TYPES` uses."""
        self._chosen_polarity = 1
        """The polarity to restore when the type no longer fixes it."""
        self._previewed_rule: Rule | None = None
        self._is_recent = self._is_filling = False
        with add_box("line fields"):
            self.scenario_input = add_text_input("Scenario", scenario, "Partnership").classes("wider")
            self._type_select = add_select("Type", rule_types, ANCHOR)
            self._polarity_select = add_select("Votes", POLARITY_LABELS, 1)
        self._type_description = add_text("", "quiet small")
        self._query_input = add_textarea("Query", 'partner* OR "teams up"').classes("mono")
        self._pattern_input = add_textarea("Pattern", "partner(s|ing)?|teams up").classes("mono")
        self._description_input = add_textarea("Description", "{entity} starts a partnership with a company.")
        self._range_input = add_text_input("Value range", placeholder="[[1, 3], [3, inf]]").classes("mono")
        with add_box("line spread") as self._syntax_box:
            self._syntax_help = add_text("", "quiet small grow")
            self._syntax_button = add_button("", self._switch_syntax, "quiet")
        self.scenario_input.set_autocomplete([*context.project.scenarios, ALL])
        render_buttons()
        self._update_fields()
        self._preview_panel = Panel(self._load_preview, self._render_preview, "Searching the posts…")
        self._polarity_select.on_value_change(self._record_polarity)
        self._pattern_input.on_value_change(
            lambda event: self._show_field("pattern" if event.value else self._field)
        )
        for control in (self._query_input, self.scenario_input, self._type_select):
            control.on_value_change(self._refresh)
        for control in (self._polarity_select, self._description_input, self._range_input):
            control.on_value_change(self._report_change)

    @property
    def rule(self) -> Rule:
        """The rule that the fields currently hold."""
        rule = Rule(self.scenario_input.value, self._type_select.value, self._polarity_select.value)
        if rule.type == DESCRIPTION:
            return replace(rule, pattern=self._description_input.value)
        if rule.type not in PATTERN_TYPES:
            return replace(rule, value_range=self._range_input.value)
        if self._field == "query":
            return replace(rule, query=self._query_input.value)
        return replace(rule, pattern=self._pattern_input.value)

    def get_complete_rule(self) -> Rule:
        """Return `rule`. Raises `InvalidInput`, with the field's label, if its text is missing."""
        if (rule := self.rule).type in TEXT_TYPES and not rule.expression.strip():
            raise InvalidInput(
                f"“{DESCRIPTION if rule.type == DESCRIPTION else self._field.title()}” is empty."
            )
        return rule

    def set_rule(self, rule: Rule) -> None:
        """Fill the fields from `rule` and reload the preview. A rule with no pattern opens as a query."""
        self._is_filling = True
        self.scenario_input.value, self._type_select.value = rule.scenario, rule.type
        self._chosen_polarity = 1 if rule.type in FIXED_POLARITIES else rule.polarity
        self._description_input.value = rule.pattern if rule.type == DESCRIPTION else ""
        self._pattern_input.value = rule.pattern if rule.type in PATTERN_TYPES else ""
        self._query_input.value, self._range_input.value = rule.query, rule.value_range
        self._is_filling = False
        self._show_field("pattern" if self._pattern_input.value else "query")

    def override_preview(self, rule: Rule | None) -> None:
        """Preview `rule` without changing the fields, or the fields again if it is None."""
        self._previewed_rule = rule
        self._refresh()

    def _switch_syntax(self) -> None:
        if self._field == "query":
            self._pattern_input.value = self._query_input.value
            self._show_field("pattern")
        else:
            self._query_input.value, self._pattern_input.value = self._pattern_input.value, ""
            self._show_field("query")

    def _show_field(self, field: ExpressionField) -> None:
        self._field = field
        self._refresh()

    def _record_polarity(self) -> None:
        if self._type_select.value not in FIXED_POLARITIES:
            self._chosen_polarity = self._polarity_select.value

    def _refresh(self) -> None:
        self._is_recent = False
        self._update_fields()
        self._preview_panel.reload()
        self._report_change()

    def _report_change(self) -> None:
        if not self._is_filling:
            self._on_change()

    def _update_fields(self) -> None:
        rule_type: Any = self._type_select.value
        self._polarity_select.value = FIXED_POLARITIES.get(rule_type, self._chosen_polarity)
        self._polarity_select.set_enabled(rule_type not in FIXED_POLARITIES)
        self._query_input.set_visibility(rule_type in PATTERN_TYPES and self._field == "query")
        self._pattern_input.set_visibility(rule_type in PATTERN_TYPES and self._field == "pattern")
        self._description_input.set_visibility(rule_type == DESCRIPTION)
        self._range_input.set_visibility(rule_type not in TEXT_TYPES)
        self._syntax_box.set_visibility(rule_type in PATTERN_TYPES)
        self._syntax_help.text, self._syntax_button.text = _SYNTAX_TEXTS[self._field]
        self._type_description.text = _TYPE_DESCRIPTIONS.get(
            rule_type, "It votes where this measure of a post lies in a range."
        )

    def _toggle_recent(self) -> None:
        self._is_recent = not self._is_recent
        self._preview_panel.reload()

    def _load_preview(self) -> tuple[Preview, str | None, bool] | str:
        """Return (preview, scenario, is_recent), or a message that explains why there is no preview."""
        rule, is_recent = self._previewed_rule or self.rule, self._is_recent
        if rule.type == DESCRIPTION:
            return "A model reads some hundreds of posts against this sentence when you train."
        if rule.type not in PATTERN_TYPES:
            return "A range includes its low end, and not its high end."
        if not self._context.project.posts:
            return "Add posts on the Start page to see what a rule matches."
        if not rule.expression.strip():
            return "Type words to see the posts that they match."
        preview = preview_rule(self._context.client, rule, _PREVIEW_EXAMPLE_COUNT, is_recent)
        # Omit the scenario for an exception, or the matches that it cancels would count as anchor misses.
        has_scenario = rule.scenario.strip() not in ("", ALL) and rule.type != EXCEPTION
        return preview, rule.scenario.strip() if has_scenario else None, is_recent

    def _render_preview(self, result: tuple[Preview, str | None, bool] | str) -> None:
        if isinstance(result, str):
            add_text(result, "quiet")
            return
        preview, scenario, is_recent = result
        summary = formatting.format_preview(preview, get_count_unit(self._context), scenario)
        add_text("Recent traffic: " * is_recent + summary, "strong").props("role=status")
        with add_box("list"):
            for example in preview.examples:
                render_post_text(example.text, hit=example.spans)
        add_text("Counts leave out copies, and the posts that are held out for audits.", "quiet small")
        if self._context.project.newest_release:
            add_button(
                "Search the corpus" if is_recent else "Search recent traffic", self._toggle_recent, "quiet"
            )
