"""A scenario's quality panel. Every page renders it from the registry's `ScenarioRelease`."""

from dataclasses import dataclass, replace

from rarebird.formatting import format_count
from rarebird.schemas.gates import Measurement, round_down
from rarebird.schemas.releases import Audit, AuditState, ScenarioRelease
from rarebird_workbench import formatting
from rarebird_workbench.components.layout import Tone, add_badge, add_box, add_callout, add_text
from rarebird_workbench.error_messages import format_message

_TONES: dict[str, Tone] = {"Certified": "good", "Measured": "accent", "Estimated": "", "Unknown": ""}


@dataclass(frozen=True)
class QualityFigure:
    """A formatted precision or recall. `basis` is Certified, Measured, Estimated or Unknown."""

    value: str
    basis: str
    detail: str


@dataclass(frozen=True)
class NextAction:
    """What would help a scenario most. `page` and `query` locate it in the workbench."""

    label: str
    detail: str
    page: str
    query: dict[str, str]


def _describe_figure(measurement: Measurement | None, estimate: float | None, remedy: str) -> QualityFigure:
    if measurement:
        lower, upper = measurement.lower, 1 - round_down(1 - measurement.upper)
        detail = (
            f"95% interval: {formatting.format_lower_bound(lower)} to {upper:.0%}, "
            f"from {format_count(measurement.answer_count, 'answer')}."
        )
        return QualityFigure(f"{measurement.estimate:.0%}", "Measured", detail)
    if estimate is None:
        return QualityFigure("Not known", "Unknown", remedy)
    return QualityFigure(
        f"About {estimate:.0%}", "Estimated", f"The models' own estimate, with no interval. {remedy}"
    )


def describe_precision(scenario: ScenarioRelease) -> QualityFigure:
    """Return the certified bound, else the measurement, else the models' estimate."""
    gate = scenario.gate
    figure = _describe_figure(gate.measured_precision, scenario.estimated_precision, "")
    if not gate.certified or gate.bound is None:
        return replace(figure, detail=f"{figure.detail} {formatting.format_certification(gate)}".strip())
    detail = formatting.format_certification(gate)
    return QualityFigure(f"At least {formatting.format_lower_bound(gate.bound)}", "Certified", detail)


def describe_recall(scenario: ScenarioRelease) -> QualityFigure:
    """Return the measurement, else the models' estimate."""
    return _describe_figure(
        scenario.gate.measured_recall, scenario.estimated_recall, "A recall audit measures it."
    )


def choose_next_action(scenario: ScenarioRelease, audit: Audit) -> NextAction:
    """Return the first that applies: teach, get posts, audit, fix precision, measure recall, raise recall."""
    gate, release = scenario.gate, {"release": str(audit.release)}
    if audit.state == AuditState.PLANNED and (scenario.is_target_unreachable or scenario.has_low_recall):
        detail = "It is too weak to audit yet. Answer a round of reviews, and train again."
        return NextAction("Review posts", detail, "review", {})
    if not (audit.stopped or (audit.waiting and gate.certified and not gate.due)):
        if audit.waiting:
            detail = "An audit needs posts that it has not asked about. Score a file, or connect a source."
            return NextAction("Bring in new posts", detail, "alerts", {})
        label = "Audit" if audit.state == AuditState.PLANNED else "Go on with the audit"
        detail = (
            "More answers may lower the threshold, and so find more events."
            if gate.certified and not gate.due
            else "An audit measures how many alerts are right, and certifies the target."
        )
        return NextAction(label, detail, "review", {"round": "audit", **release})
    if not gate.certified:
        detail = "The audit did not prove the target. Write rules against false alerts, and train again."
        return NextAction("Find false alerts", detail, "explore", {"show": "false-alerts"})
    if gate.measured_recall is None:
        detail = "Precision is certified. A recall audit measures how many events raise no alert."
        return NextAction("Measure recall", detail, "review", {"round": "recall", **release})
    detail = "Reviews teach the next release the events that this one misses."
    return NextAction("Review posts to raise recall", detail, "review", {})


def _render_interval(measurement: Measurement, target: float | None) -> None:
    """Draw the interval on a scale from 0 to 1, with a mark at `target`. The text below repeats it."""
    with add_box("interval").props("aria-hidden=true"):
        add_box("range").style(f"left: {measurement.lower:.1%}; right: {1 - measurement.upper:.1%}")
        if target is not None:
            add_box("target").style(f"left: {target:.1%}").props("title=Target")


def render_quality(scenario: ScenarioRelease) -> None:
    """Render precision and recall with the basis of each, the cost of the audited gate, and the warnings."""
    gate = scenario.gate
    with add_box("figures"):
        for name, figure, measurement, target in (
            ("Precision", describe_precision(scenario), gate.measured_precision, gate.target),
            ("Recall", describe_recall(scenario), gate.measured_recall, None),
        ):
            with add_box("stack tight finding").props(f"role=group aria-label={name}"):
                with add_box("line spread"):
                    add_text(name, "label")
                    add_badge(figure.basis, _TONES[figure.basis])
                add_text(figure.value, "text-h6")
                if measurement:
                    _render_interval(measurement, target)
                add_text(figure.detail, "quiet small")
    add_text(
        f"The target is {formatting.format_target(gate.target)} precision. "
        f"Expect about {scenario.alerts_per_100k:,.0f} alerts in 100,000 posts."
    )
    if scenario.audit_change:
        add_callout(f"Audits moved the gate. {scenario.audit_change.message}")
    for warning in scenario.warnings:
        add_callout(format_message(warning), "warn")
