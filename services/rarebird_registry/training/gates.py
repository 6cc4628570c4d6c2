"""Looking up releases, and keeping each gate in step with its target and its scorer's audits."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.auditing.gates import derive_gate, move_gate
from rarebird.auditing.quality import HoldoutSummary, compute_gate_change, describe_gate
from rarebird.errors import NotFound, NotReady
from rarebird.schemas.gates import Gate, ScenarioSummary
from rarebird.schemas.projects import resolve_scenario_name
from rarebird.schemas.releases import ScenarioRelease
from rarebird_registry.database import convert_row, to_builtins
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.tables.audits import AuditRow, RecallSampleRow, ScenarioRow
from rarebird_registry.tables.training import ReleaseRow
from rarebird_registry.training import draws


def get_release_row(db: Session, project: str, release: int | None, use_newest: bool = False) -> ReleaseRow:
    """Return the row of `release`. The default is the live release or, with `use_newest`, the newest.

    Raise `NotReady` if the project has no release, and `NotFound` for an unknown id.
    """
    project_row = get_project_row(db, project)
    if (
        release is None
        and (release := project_row.newest_release if use_newest else project_row.live_release) is None
    ):
        raise NotReady(f"Project `{project}` has no release yet. Run `rarebird train` first.")
    if (row := db.get(ReleaseRow, (project, release))) is None:
        raise NotFound(f"There is no release {release}. See `rarebird releases list`.")
    return row


def get_scenario_rows(db: Session, project: str, release: int | None) -> dict[str, ScenarioRow]:
    """Return the scenarios of `release`, sorted by name. The result is empty if `release` is `None`."""
    rows = db.scalars(select(ScenarioRow).filter_by(project=project, release=release or 0))
    return {row.scenario: row for row in sorted(rows, key=lambda row: row.scenario)}


def get_scenario_row(db: Session, project: str, release: int | None, scenario: str) -> ScenarioRow:
    """Return one scenario of `release`, by default the live one, or raise `NotFound`."""
    release_id = get_release_row(db, project, release).id
    rows = get_scenario_rows(db, project, release_id)
    if (scenario := resolve_scenario_name(scenario, rows)) not in rows:
        raise NotFound(f"Release {release_id} has no scenario `{scenario}`. It has: {', '.join(rows)}.")
    return rows[scenario]


def get_gate(row: ScenarioRow) -> Gate:
    """Return the latest version of the scenario's gate."""
    return convert_row(row.gates[-1], Gate)


def get_summary(row: ScenarioRow) -> ScenarioSummary:
    """Return the scenario's training results."""
    return convert_row(row.summary, ScenarioSummary)


def list_audits(db: Session, row: ScenarioRow) -> list[AuditRow]:
    """Return the precision audits of the scenario's scorer, newest first."""
    query = select(AuditRow).filter_by(project=row.project, fingerprint=row.fingerprint)
    return list(db.scalars(query.order_by(AuditRow.number.desc())))


def describe_scenario(row: ScenarioRow, gate: Gate | None = None) -> ScenarioRelease:
    """Return the estimates and warnings of the scenario under `gate`, by default its own."""
    holdout = convert_row(row.holdout, HoldoutSummary) if row.holdout else None
    return describe_gate(get_summary(row), gate or get_gate(row), holdout)


def describe_threshold(db: Session, row: ScenarioRow, threshold: float) -> ScenarioRelease:
    """Return what the scenario would deliver at `threshold`."""
    audits = list_audits(db, row)
    records = [draws.load_audit_record(db, audit) for audit in audits]
    gate = move_gate(get_summary(row), get_gate(row), records, threshold)
    return describe_scenario(
        row, replace(gate, measured_recall=draws.load_recall(db, row, audits, threshold))
    )


def describe_audited_scenario(db: Session, row: ScenarioRow) -> ScenarioRelease:
    """Return `describe_scenario`, with the change that audits have made to the gate."""
    scenario = describe_scenario(row)
    model_threshold = scenario.summary.get_uncertified_threshold(scenario.gate.target)
    if model_threshold == scenario.gate.threshold:
        return scenario
    audit_change = compute_gate_change(describe_threshold(db, row, model_threshold), scenario)
    return replace(scenario, audit_change=audit_change)


def compute_gate(db: Session, row: ScenarioRow, target: float) -> Gate:
    """Return the gate that all the answers give for `target`, with version 1."""
    audits = list_audits(db, row)
    gate = derive_gate(get_summary(row), target, [draws.load_audit_record(db, audit) for audit in audits])
    return replace(gate, measured_recall=draws.load_recall(db, row, audits, gate.threshold))


def refresh_gate(db: Session, row: ScenarioRow, target: float | None = None) -> None:
    """Recompute the gate for `target`, by default the current one.

    A change of its target, threshold or certification appends a version to `row.gates`.
    """
    gate, earlier_gates = compute_gate(db, row, target or get_gate(row).target), row.gates
    if earlier_gates:
        previous = get_gate(row)
        if (previous.target, previous.threshold, previous.certified) == (
            gate.target,
            gate.threshold,
            gate.certified,
        ):
            earlier_gates = earlier_gates[:-1]
        elif previous.certified != gate.certified:
            action = "certified" if gate.certified else "withdrew the certificate of"
            append_audit_log(db, row.project, f"{action} {row.scenario} in release {row.release}")
    row.gates = [*earlier_gates, to_builtins(replace(gate, version=len(earlier_gates) + 1))]


def refresh_audited_gates(db: Session, project: str, scenario: str | None = None) -> None:
    """Refresh every gate whose scorer has an audit, optionally of one `scenario`.

    A review applies to the same candidate and text in each of the scenario's audits.
    """
    fingerprints = select(AuditRow.fingerprint).union(select(RecallSampleRow.fingerprint))
    query = select(ScenarioRow).filter_by(project=project).where(ScenarioRow.fingerprint.in_(fingerprints))
    for row in db.scalars(query.filter_by(scenario=scenario) if scenario else query).all():
        refresh_gate(db, row)


def refresh_all_gates(db: Session) -> None:
    """Refresh the audited gates of every project, since an earlier version may have stored them."""
    for project in db.scalars(select(ScenarioRow.project).distinct().order_by(ScenarioRow.project)).all():
        refresh_audited_gates(db, get_project_row(db, project).name)
