"""The list of suggested rules."""

from collections.abc import Callable
from functools import partial

from rarebird.formatting import format_count
from rarebird.rules.rule import Rule
from rarebird.rules.schemas import Suggestion
from rarebird_workbench import formatting
from rarebird_workbench.components.composer import get_count_unit
from rarebird_workbench.components.controls import add_button
from rarebird_workbench.components.layout import add_badge, add_box, add_text
from rarebird_workbench.page_context import PageContext

SUGGESTION_COUNT = 5
# Only a rule that is probably right more often than wrong can be added without a preview.
_MIN_LISTED_PRECISION, _MIN_RELIABLE_PRECISION = 0.2, 0.5


def render_suggestions(
    context: PageContext,
    suggestions: list[Suggestion],
    on_add: Callable[[Rule], object],
    on_preview: Callable[[Rule], object],
) -> None:
    """Render the suggestions with their estimated effects, the reliable ones first."""
    listed = [suggestion for suggestion in suggestions if suggestion.precision >= _MIN_LISTED_PRECISION]
    if not listed:
        add_text("No reliable rule to suggest here.", "quiet")
    with add_box("list"):
        for suggestion in sorted(listed, key=lambda item: item.precision < _MIN_RELIABLE_PRECISION):
            rule, is_reliable = suggestion.rule, suggestion.precision >= _MIN_RELIABLE_PRECISION
            with add_box("line suggestion"):
                with add_box("stack tight grow"):
                    with add_box("line tight"):
                        add_text(rule.pattern, f"chip untruncated {'pro' if rule.polarity > 0 else 'con'}")
                        add_text(rule.type, "quiet small")
                        if not is_reliable:
                            add_badge("Check its matches first", "warn")
                    new_hit_text = format_count(suggestion.new_hits, get_count_unit(context))
                    precision = formatting.format_percent(suggestion.precision)
                    add_text(
                        f"Adds a vote on {new_hit_text}. About {precision} of its votes should be right.",
                        "quiet small",
                    )
                add_button("Preview", partial(on_preview, rule), "quiet")
                if is_reliable:
                    add_button("Add", partial(on_add, rule), enabled=context.is_editor)
