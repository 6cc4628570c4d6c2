"""Records of ingested traffic: a bounded sample of posts, drift counts and dead letters."""

from collections import Counter
from dataclasses import replace

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from rarebird.monitoring.drift import compute_drift_metrics, format_drift_warning
from rarebird.posts.formats import encode_lines, parse_lines
from rarebird.posts.post import Batch, Post
from rarebird.schemas.alerts import DeadLetter, Drift
from rarebird.schemas.ingest import DriftCounts
from rarebird_registry.alerts.clusters import iter_cluster_metrics
from rarebird_registry.database import convert_row, to_builtins
from rarebird_registry.lookups import get_project_row
from rarebird_registry.sheet_versions import get_sheet
from rarebird_registry.tables.audits import ScenarioRow
from rarebird_registry.tables.traffic import DeadLetterRow, DriftCountsRow, TrafficRow
from rarebird_registry.tables.training import ReleaseRow
from rarebird_registry.training import audits, gates
from rarebird_runtime.schemas import IngestBatch, TrafficPage
from rarebird_runtime.server import rpc

MAX_SAMPLED_POSTS = 200_000
MAX_DEAD_LETTERS = 1000
_POSTS_PER_WINDOW = 10_000
_RECENT_WINDOW_COUNT = 5
_POSTS_BETWEEN_CHECKS = 1000


def record_traffic(db: Session, project: str, batch: IngestBatch, alert_cursor: int) -> None:
    """Store the sampled posts, dead letters and drift counts of `batch`, and periodically check for drift.

    `alert_cursor` is the project's last one before `batch`.
    """
    if batch.sampled_posts:
        previous_total = db.scalar(select(func.max(TrafficRow.total)).filter_by(project=project)) or 0
        total = previous_total + len(batch.sampled_posts)
        db.add(TrafficRow(project=project, total=total, lines=encode_lines(Batch(batch.sampled_posts))))
        if total % _POSTS_BETWEEN_CHECKS < len(batch.sampled_posts):
            expired_conditions = TrafficRow.project == project, TrafficRow.total <= total - MAX_SAMPLED_POSTS
            db.execute(delete(TrafficRow).where(*expired_conditions))
    if batch.dead_letters:
        db.add_all(
            DeadLetterRow(
                project=project,
                source=batch.source,
                error=dead_letter.error,
                id=dead_letter.id,
                text=dead_letter.text,
            )
            for dead_letter in batch.dead_letters[-MAX_DEAD_LETTERS:]
        )
        newest_numbers = (
            select(DeadLetterRow.number)
            .filter_by(project=project)
            .order_by(DeadLetterRow.number.desc())
            .limit(MAX_DEAD_LETTERS)
        )
        db.execute(
            delete(DeadLetterRow).where(
                DeadLetterRow.project == project, DeadLetterRow.number.not_in(newest_numbers)
            )
        )
    if batch.drift_counts.posts and _add_drift_counts(db, project, batch, alert_cursor):
        for row in gates.get_scenario_rows(db, project, batch.release).values():
            if (gate := gates.get_gate(row)).certified and not gate.due:
                _check_certificate_drift(db, row, gate.round)


def _check_certificate_drift(db: Session, row: ScenarioRow, audit_number: int | None) -> None:
    """Mark the scenario's audits as due if its traffic has drifted from the baseline.

    The baseline is that of the holdout set or, after a repeated audit, the traffic when that audit passed.
    """
    audit_rows, baseline = gates.list_audits(db, row), None
    if any(audit.due for audit in audit_rows):
        certifying_audit = next(audit for audit in audit_rows if audit.number == audit_number)
        baseline = certifying_audit.traffic = certifying_audit.traffic or to_builtins(
            _sum_recent_counts(db, row.project, row.release)
        )
    metrics = _compute_drift(db, gates.get_release_row(db, row.project, row.release), baseline).signals
    if drifted_metric := next(
        (metric for metric in metrics if metric.drifted and metric.scenario == row.scenario), None
    ):
        audits.mark_audits_due(db, row.project, format_drift_warning(drifted_metric), row.fingerprint)


def _list_windows(db: Session, project: str, release: int, limit: int) -> list[DriftCountsRow]:
    query = select(DriftCountsRow).filter_by(project=project, release=release)
    return list(db.scalars(query.order_by(DriftCountsRow.id.desc()).limit(limit)))


def _add_drift_counts(db: Session, project: str, batch: IngestBatch, alert_cursor: int) -> bool:
    """Add the batch's counts to the current window, and return whether a drift check is due."""
    row = next(iter(_list_windows(db, project, batch.release, 1)), None)
    if row is None or row.posts >= _POSTS_PER_WINDOW:
        for expired_window in _list_windows(db, project, batch.release, 2 * _RECENT_WINDOW_COUNT)[
            _RECENT_WINDOW_COUNT:
        ]:
            db.delete(expired_window)
        db.add(row := DriftCountsRow(project=project, release=batch.release, posts=0, counts={}))
        row.alert_cursor = alert_cursor
    previous_post_count = row.posts
    row.posts = previous_post_count + batch.drift_counts.posts
    row.counts = Counter(row.counts) + Counter(batch.drift_counts.counts)
    return row.posts // _POSTS_BETWEEN_CHECKS > previous_post_count // _POSTS_BETWEEN_CHECKS


def _sum_recent_counts(db: Session, project: str, release: int) -> DriftCounts:
    windows = _list_windows(db, project, release, _RECENT_WINDOW_COUNT)
    return DriftCounts(
        sum(window.posts for window in windows),
        dict(sum((Counter(window.counts) for window in windows), Counter())),
    )


def _compute_drift(db: Session, row: ReleaseRow, baseline: object = None) -> Drift:
    recent_counts = _sum_recent_counts(db, row.project, row.id)
    rules = get_sheet(db, row.project, row.provenance["sheet_version"]).rules
    metric_names = {rule.id: f"hits of `{rule.expression[:60]}`" for rule in rules}
    metrics = compute_drift_metrics(
        convert_row(baseline or row.baseline, DriftCounts), recent_counts, metric_names
    )
    return Drift(
        row.id,
        recent_counts.posts,
        metrics,
        [format_drift_warning(metric) for metric in metrics if metric.drifted],
    )


@rpc
def get_drift(db: Session, project: str, release: int | None) -> Drift:
    """Compare recent traffic with the holdout baseline of `release`, by default the live one."""
    drift = _compute_drift(db, row := gates.get_release_row(db, project, release))
    if not drift.signals:
        return drift
    alert_cursor = _list_windows(db, project, row.id, _RECENT_WINDOW_COUNT)[-1].alert_cursor
    metrics = list(iter_cluster_metrics(db, row, alert_cursor, drift.posts))
    return replace(
        drift,
        signals=metrics + drift.signals,
        warnings=[*map(format_drift_warning, metrics), *drift.warnings],
    )


@rpc
def get_traffic_sample(db: Session, project: str) -> list[Post]:
    """Return the sampled posts, oldest first."""
    return list_new_traffic(db, project, 0).posts


@rpc
def list_new_traffic(db: Session, project: str, cursor: int) -> TrafficPage:
    """Return the posts that were sampled after `cursor`, oldest first."""
    query = select(TrafficRow.total, TrafficRow.lines).filter_by(project=project)
    rows = db.execute(query.where(TrafficRow.total > cursor).order_by(TrafficRow.total)).all()
    total = rows[-1].total if rows else cursor
    posts = parse_lines(b"".join(row.lines for row in rows)).posts
    return TrafficPage(posts, total, total - MAX_SAMPLED_POSTS)


@rpc
def list_dead_letters(db: Session, project: str, limit: int) -> list[DeadLetter]:
    """Return up to `limit` dead letters, newest first."""
    get_project_row(db, project)
    query = (
        select(DeadLetterRow).filter_by(project=project).order_by(DeadLetterRow.number.desc()).limit(limit)
    )
    return [convert_row(row, DeadLetter) for row in db.scalars(query)]
