"""A scenario's card: its quality panel, its precision chart, its next action and its target."""

from collections.abc import Callable
from typing import NamedTuple

from rarebird.client import Client
from rarebird.errors import InvalidInput
from rarebird.schemas.gates import GateChange
from rarebird.schemas.releases import Audit, ReleaseInfo, ScenarioRelease
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.charts import render_precision_chart
from rarebird_workbench.components.controls import (
    add_button,
    add_form_buttons,
    add_link_button,
    add_number_input,
    open_dialog,
)
from rarebird_workbench.components.layout import add_box, add_card, add_certified_badge, add_heading, add_text
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.quality import choose_next_action, render_quality
from rarebird_workbench.page_context import PageContext


class AuditedScenario(NamedTuple):
    """One scenario of a release, with its precision audit."""

    scenario: ScenarioRelease
    audit: Audit


def load_audits(client: Client, release: ReleaseInfo, name: str | None = None) -> list[AuditedScenario]:
    """Return the scenario `name` of `release`, or by default all its scenarios."""
    return [
        AuditedScenario(scenario, client.get_audit(scenario.gate.scenario, release.id))
        for scenario in release.scenarios
        if name in (None, scenario.gate.scenario)
    ]


def parse_target_percent(percent: float | None) -> float:
    """Convert a target in percent to a fraction. Raises `InvalidInput` unless 1 < `percent` < 100."""
    if percent is None or not 1 < percent < 100:
        raise InvalidInput("Give the target in percent, above 1 and below 100, such as 80.")
    return round(percent / 100, 6)


def render_quality_card(
    context: PageContext, audited: AuditedScenario, on_change: Callable[[], object], title: str = ""
) -> None:
    """Render the card. `title` defaults to the scenario's name. `on_change` is called after a new target."""
    scenario, gate = audited.scenario, audited.scenario.gate
    with add_card() as card:
        card.props["aria-label"] = title = title or gate.scenario
        with add_box("line spread"):
            add_heading(title)
            add_certified_badge(gate.certified)
        render_quality(scenario)
        render_precision_chart(scenario)
        action = choose_next_action(*audited)
        with add_box("stack tight footer"):
            add_text(action.detail, "quiet")
            with add_box("line"):
                url = context.build_url(action.page, scenario=gate.scenario, **action.query)
                add_link_button(action.label, url, "primary")
                add_button(
                    "Change the target",
                    lambda: _open_target_dialog(context.client, audited, on_change),
                    "quiet",
                    enabled=context.is_editor,
                )


def _open_target_dialog(client: Client, audited: AuditedScenario, on_saved: Callable[[], object]) -> None:
    gate, release_id = audited.scenario.gate, audited.audit.release

    async def save_target() -> None:
        target = parse_target_percent(target_input.value)
        await run_in_thread(client.set_target, gate.scenario, target, release_id)
        on_saved()

    def preview_target() -> GateChange:
        return client.preview_target(gate.scenario, parse_target_percent(target_input.value), release_id)

    def render_cost(change: GateChange) -> None:
        with add_box("line"):
            add_certified_badge(change.certified_after)
        add_text(change.message)

    with open_dialog(f"Target for {gate.scenario}") as dialog:
        add_text(
            "The share of alerts that should be right. A higher target gives fewer alerts. "
            "It needs no training, and the audit's answers still count.",
            "quiet",
        )
        target_input = add_number_input("Target precision, %", round(100 * gate.target, 4)).props("autofocus")
        cost_panel = Panel(preview_target, render_cost, "Estimating the cost…")
        target_input.on_value_change(lambda: cost_panel.reload())
        add_form_buttons(dialog, "Set the target", save_target)
