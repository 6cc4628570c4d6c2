"""The user-facing status of a precision audit."""

from dataclasses import replace

import numpy as np
from sqlalchemy.orm import Session

from rarebird.auditing.betting import compute_lower_bound, compute_min_sample_size
from rarebird.auditing.evidence import PRIMARY_ALPHA
from rarebird.auditing.quality import compute_gate_change
from rarebird.formatting import format_count
from rarebird.schemas.gates import GateChange, round_down
from rarebird.schemas.releases import Audit, AuditState, ScenarioRelease
from rarebird_registry.tables.audits import ScenarioRow
from rarebird_registry.training import gates
from rarebird_registry.training.audit_progress import AuditProgress

_SECONDS_PER_REVIEW = 6
# The number of answers to plan for, unless the user requested a number.
_DEFAULT_SIZE = 150


def _preview_certificate(
    db: Session, row: ScenarioRow, progress: AuditProgress, scenario: ScenarioRelease
) -> GateChange | None:
    """Return the cost of certifying the threshold that the audit is testing, unless the gate is there."""
    if scenario.gate.certified or progress.has_stopped or not progress.planner.goals:
        return None
    threshold = progress.planner.evidence.design.thresholds[progress.planner.goals[0]]
    if threshold == scenario.gate.threshold:
        return None
    return replace(
        compute_gate_change(scenario, gates.describe_threshold(db, row, threshold)), certified_after=True
    )


def _format_outlook(audit: Audit, progress: AuditProgress) -> str:
    """Say what further answers can do."""
    planner, evidence = progress.planner, progress.planner.evidence
    if audit.waiting:
        return "No new posts yet. Candidates come from ingested posts or a live source."
    if planner.is_complete:
        return "Its lowest threshold is certified, so more answers cannot lower it."
    if progress.has_reached_limit:
        return "It has the answers that were requested. Start it again to go on."
    if audit.stopped:
        return "More answers are unlikely to help, so it has stopped."
    if audit.state == AuditState.CERTIFIED:
        return "More answers may lower the threshold."
    alpha = PRIMARY_ALPHA if audit.target == evidence.design.primary_target else evidence.simultaneous_alpha
    outlook = f"Proving {audit.target:g} takes at least {compute_min_sample_size(audit.target, alpha)} yeses."
    if audit.answered and progress.pending_count:
        outlook += (
            f" {format_count(progress.pending_count, 'draw is', 'draws are')} unanswered, "
            "and a test stops at the first one."
        )
    return outlook


def _format_result(audit: Audit, scenario: ScenarioRelease) -> list[str]:
    """Say what the answers so far show."""
    gate, counts = scenario.gate, f"{audit.yeses:,} yeses in {format_count(audit.answered, 'answer')}"
    if audit.state == AuditState.PLANNED:
        minutes = format_count(max(1, audit.size * _SECONDS_PER_REVIEW // 60), "minute")
        return [
            f"can draw from a pool of {audit.pool:,}. {audit.size:,} answers take about {minutes}, and could "
            f"prove at best {round_down(audit.best_target):.2f}. It can be stopped at any answer."
        ]
    if audit.state == AuditState.CERTIFIED:
        sentences = [
            f"certified a precision of at least {round_down(gate.bound or 0):.2f} from score "
            f"{gate.threshold:.3f} up, on {gate.yeses:,} yeses in {gate.answers:,} answers."
        ]
    elif audit.state == AuditState.NOT_PROVED:
        sentences = [f"did not prove {audit.target:g}, with {counts}; not certified."]
    else:
        sentences = [f"has {counts}; not certified by it yet."]
    if gate.measured_precision and not gate.certified:
        sentences.append(f"Measured precision at the gate: {gate.measured_precision.format()}.")
    if scenario.audit_change:
        sentences.append(scenario.audit_change.message)
    return [*sentences, *(scenario.warnings if audit.stopped or audit.waiting else ())]


def describe_audit(db: Session, row: ScenarioRow, progress: AuditProgress, size: int | None = None) -> Audit:
    """Return the state, counts and status message of an audit. `size` is a number of further answers."""
    scenario, evidence = gates.describe_audited_scenario(db, row), progress.planner.evidence
    drawn_count, pool_size = len(evidence.labels), len(evidence.labels) + len(progress.pool_numbers)
    if progress.audit.id is None:
        state = AuditState.PLANNED
    elif scenario.gate.round == progress.audit.number:
        state = AuditState.CERTIFIED
    else:
        state = AuditState.NOT_PROVED if progress.has_stopped else AuditState.OPEN
    default_size = drawn_count if progress.has_stopped else max(min(_DEFAULT_SIZE, pool_size), drawn_count)
    total_size = evidence.answer_count + size if size else progress.audit.max_answers or default_size
    audit = Audit(
        row.scenario,
        row.release,
        progress.audit.number,
        state,
        scenario.gate.target,
        pool=pool_size,
        size=total_size,
        drawn=drawn_count,
        answered=evidence.answer_count,
        best_target=compute_lower_bound(np.array([total_size]), np.array([total_size]), PRIMARY_ALPHA),
        message="",
        yeses=int(evidence.stratum_counts[0].sum()),
        stopped=progress.has_stopped,
        waiting=progress.is_waiting,
        certificate_change=_preview_certificate(db, row, progress, scenario),
    )
    sentences = [*_format_result(audit, scenario), _format_outlook(audit, progress)]
    if audit.certificate_change:
        sentences.append(
            f"A first certificate would move the gate, and more answers could then lower it. "
            f"{audit.certificate_change.message}"
        )
    return replace(audit, message=f"{row.scenario}: audit {audit.round} {' '.join(sentences)}")
