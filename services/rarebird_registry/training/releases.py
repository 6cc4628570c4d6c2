"""Adding, promoting, rolling back and comparing releases."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.auditing.quality import compute_gate_change, summarize_holdout
from rarebird.errors import Conflict, NotReady
from rarebird.options import Options
from rarebird.posts.tombstones import is_outdated
from rarebird.schemas.gates import GateChange
from rarebird.schemas.releases import Comparison, Provenance, ReleaseInfo, ScenarioComparison
from rarebird_registry.database import convert_row, to_builtins
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.sheet_versions import diff_sheets
from rarebird_registry.tables.audits import ScenarioRow
from rarebird_registry.tables.projects import ProjectRow
from rarebird_registry.tables.training import ReleaseRow
from rarebird_registry.tombstones import get_latest_texts
from rarebird_registry.training import audits, gates
from rarebird_runtime.schemas import JobSpec, NewRelease, ServingConfig
from rarebird_runtime.server import rpc

# Promotion is held if the higher alert rate > _MAX_ALERT_RATE_RATIO * max(lower rate, _MIN_ALERTS_PER_100K).
_MAX_ALERT_RATE_RATIO = 3.0
_MIN_ALERTS_PER_100K = 5.0
_CONCURRENT_PROMOTION_HOLD = "The live release changed while it trained."


def _describe_release(db: Session, row: ReleaseRow) -> ReleaseInfo:
    live_id = get_project_row(db, row.project).live_release
    rows = gates.get_scenario_rows(db, row.project, row.id)
    is_live, scenarios = (
        live_id == row.id,
        [gates.describe_audited_scenario(db, item) for item in rows.values()],
    )
    live_rows = {} if is_live else gates.get_scenario_rows(db, row.project, live_id)
    holds = _list_promotion_holds(live_rows, rows)
    if not is_live and _CONCURRENT_PROMOTION_HOLD in row.holds:
        holds.append(_CONCURRENT_PROMOTION_HOLD)
    changes = [
        compute_gate_change(gates.describe_scenario(live_row), scenario)
        for name, scenario in zip(rows, scenarios, strict=True)
        if (live_row := live_rows.get(name))
        and (live_row.fingerprint, gates.get_gate(live_row).threshold)
        != (scenario.summary.fingerprint, scenario.gate.threshold)
    ]
    provenance = convert_row(row.provenance, Provenance)
    return ReleaseInfo(
        row.id, is_live, row.created_at, row.who, provenance, scenarios, holds, row.refused, changes
    )


def _list_promotion_holds(
    live_rows: Mapping[str, ScenarioRow], new_rows: Mapping[str, ScenarioRow]
) -> list[str]:
    """Return the reasons against replacing `live_rows` with `new_rows` automatically."""
    holds = [f"It has no scenario {name}." for name in live_rows if name not in new_rows]
    for name in sorted(live_rows.keys() & new_rows.keys()):
        before, after = gates.describe_scenario(live_rows[name]), gates.describe_scenario(new_rows[name])
        if before.gate.certified and not after.gate.certified:
            holds.append(f"It would withdraw the certificate of {name}.")
        low_rate, high_rate = sorted([before.alerts_per_100k, after.alerts_per_100k])
        if high_rate > _MAX_ALERT_RATE_RATIO * max(low_rate, _MIN_ALERTS_PER_100K):
            rate_change = f"{before.alerts_per_100k:,.0f} to {after.alerts_per_100k:,.0f}"
            holds.append(f"Alerts of {name} would go from {rate_change} in 100,000 posts.")
    return holds


def add_release(db: Session, spec: JobSpec, new_release: NewRelease, actor_name: str) -> int:
    """Store a release, seed its audit pool, and promote it unless it has holds. Return its id."""
    project = get_project_row(db, spec.project)
    project.newest_release = release_id = (project.newest_release or 0) + 1
    live_rows, rows = gates.get_scenario_rows(db, project.name, project.live_release), {}
    for summary in new_release.summaries:
        name, scorer_fields = summary.scenario, {"fingerprint": summary.fingerprint, "floor": summary.floor}
        scores = np.array(
            [record.result.score for record in new_release.pool if record.result.scenario == name]
        )
        holdout = summarize_holdout(
            summary, scores, new_release.baseline.posts, new_release.candidates_per_post
        )
        row = ScenarioRow(
            project=project.name,
            release=release_id,
            scenario=name,
            summary=to_builtins(summary),
            holdout=to_builtins(holdout),
            **scorer_fields,
        )
        row.gates = (
            live_rows[name].gates
            if name in live_rows and live_rows[name].fingerprint == summary.fingerprint
            else []
        )
        use_option_target = spec.options.precision or name in spec.options.precisions or name not in live_rows
        gates.refresh_gate(
            db,
            row,
            spec.options.get_target_precision(name)
            if use_option_target
            else gates.get_gate(live_rows[name]).target,
        )
        db.add(row)
        rows[name] = row
    holds = _list_promotion_holds(live_rows, rows)
    if project.live_release != spec.live_release:
        holds.append(_CONCURRENT_PROMOTION_HOLD)
    stored_fields = {
        name: to_builtins(getattr(new_release, name))
        for name in ("bundle", "sample", "embeddings", "provenance", "baseline", "refused")
    }
    db.add(ReleaseRow(project=project.name, id=release_id, holds=holds, who=actor_name, **stored_fields))
    latest_texts = get_latest_texts(db, project.name, (record.result.id for record in new_release.pool))
    pool = [
        record
        for record in new_release.pool
        if not is_outdated(record.result.id, record.result.text, latest_texts)
    ]
    audits.add_to_pool(db, project.name, rows, pool)
    _promote_if_unblocked(db, project, release_id, holds)
    return release_id


def _promote_if_unblocked(db: Session, project: ProjectRow, release_id: int, holds: list[str]) -> None:
    if not holds:
        project.promoted = [*project.promoted, release_id]
    append_audit_log(
        db, project.name, f"trained release {release_id}, which {'is held' if holds else 'went live'}"
    )


@rpc
def list_releases(db: Session, project: str) -> list[ReleaseInfo]:
    """Return all releases, oldest first."""
    get_project_row(db, project)
    return [
        _describe_release(db, row)
        for row in db.scalars(select(ReleaseRow).filter_by(project=project).order_by(ReleaseRow.id))
    ]


@rpc
def get_release(db: Session, project: str, release: int | None) -> ReleaseInfo:
    """Return `release`, by default the newest."""
    return _describe_release(db, gates.get_release_row(db, project, release, use_newest=True))


@rpc
def promote_release(db: Session, project: str, release: int | None) -> ReleaseInfo:
    """Make `release`, by default the newest, live. The result lists the holds that were overridden."""
    row, project_row = (
        gates.get_release_row(db, project, release, use_newest=True),
        get_project_row(db, project),
    )
    release_info = _describe_release(db, row)
    if not release_info.live:
        project_row.promoted = [*project_row.promoted, row.id]
        append_audit_log(db, project, f"promoted release {row.id}")
    return replace(release_info, live=True)


@rpc
def roll_back_release(db: Session, project: str, from_release: int | None) -> ReleaseInfo:
    """Make the previously live release live. Raise `Conflict` if `from_release` is set and is not live."""
    project_row = get_project_row(db, project)
    if from_release not in (None, project_row.live_release):
        raise Conflict(
            f"Release {from_release} is not live; release {project_row.live_release} is. "
            "Nothing was rolled back."
        )
    if len(project_row.promoted) < 2:
        raise NotReady("No release was live before this one, so there is nothing to roll back to.")
    release_info = _describe_release(db, gates.get_release_row(db, project, project_row.promoted[-2]))
    project_row.promoted = project_row.promoted[:-1]
    append_audit_log(db, project, f"rolled back to release {project_row.live_release}")
    return replace(release_info, live=True)


@rpc
def compare_releases(db: Session, project: str, before: int | None, after: int | None) -> Comparison:
    """Compare two releases. `after` defaults to the newest.

    `before` defaults to the live release or, if that is `after`, to its predecessor.
    """
    new_row = gates.get_release_row(db, project, after, use_newest=True)
    if before is None and get_project_row(db, project).live_release == new_row.id:
        before = max(new_row.id - 1, 1)
    old_row = gates.get_release_row(db, project, before)
    diff = diff_sheets(db, project, old_row.provenance["sheet_version"], new_row.provenance["sheet_version"])
    old_scenarios, new_scenarios = (
        {scenario.gate.scenario: scenario for scenario in _describe_release(db, row).scenarios}
        for row in (old_row, new_row)
    )
    scenarios = [
        ScenarioComparison(
            name, bool(old and new and old.summary.fingerprint == new.summary.fingerprint), old, new
        )
        for name in sorted({*old_scenarios, *new_scenarios})
        for old, new in [(old_scenarios.get(name), new_scenarios.get(name))]
    ]
    return Comparison(old_row.id, new_row.id, len(diff.added), len(diff.removed), scenarios)


@rpc
def get_serving_config(db: Session, project: str, release: int | None) -> ServingConfig:
    """Return the artifact keys and gates needed to score with `release`, by default the live one."""
    row = gates.get_release_row(db, project, release)
    scenario_rows = gates.get_scenario_rows(db, project, row.id).values()
    min_thresholds, project_row = (
        {scenario_row.scenario: scenario_row.floor for scenario_row in scenario_rows},
        get_project_row(db, project),
    )
    stored_fields = row.id, row.bundle, row.sample, row.embeddings
    return ServingConfig(
        *stored_fields,
        list(map(gates.get_gate, scenario_rows)),
        min_thresholds,
        project_row.entities_version,
        project_row.uid,
    )


@rpc
def preview_target(
    db: Session, project: str, scenario: str, precision: float, release: int | None
) -> GateChange:
    """Return the cost of `set_target`, without changing the gate."""
    row = gates.get_scenario_row(db, project, release, scenario)
    gate = gates.compute_gate(db, row, Options(precision=precision).get_target_precision(row.scenario))
    return compute_gate_change(gates.describe_scenario(row), gates.describe_scenario(row, gate))


@rpc
def set_target(
    db: Session, project: str, scenario: str, precision: float, release: int | None
) -> ReleaseInfo:
    """Set a scenario's target precision in `release`, by default the live one, and refresh its gate."""
    row = gates.get_scenario_row(db, project, release, scenario)
    if precision != gates.get_gate(row).target:
        for audit in gates.list_audits(db, row):
            audit.max_answers = None
    gates.refresh_gate(db, row, Options(precision=precision).get_target_precision(row.scenario))
    append_audit_log(
        db, project, f"set the target of {row.scenario} in release {row.release} to {precision:g}"
    )
    return get_release(db, project, row.release)
