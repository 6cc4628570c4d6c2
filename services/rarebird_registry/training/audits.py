"""Audits: maintaining the pool, drawing from it, and applying the answers."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import ColumnElement, exists, func, select, update
from sqlalchemy.orm import Session

from rarebird.auditing.betting import MAX_SAMPLE_SIZE
from rarebird.auditing.planner import DEFAULT_MIN_ANSWER_COUNT
from rarebird.errors import InvalidInput
from rarebird.schemas.gates import RecallStrata
from rarebird.schemas.ingest import CandidateRecord
from rarebird.schemas.releases import Audit, RecallAudit, ReviewItem
from rarebird_registry.database import insert_missing_rows, iter_chunks, to_builtins
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.tables.audits import AuditRow, DrawRow, PoolRow, RecallSampleRow, ScenarioRow
from rarebird_registry.training import draws, gates, recall_audits
from rarebird_registry.training.audit_progress import AuditProgress, get_progress, load_progress
from rarebird_registry.training.audit_report import describe_audit
from rarebird_runtime.server import rpc


def add_to_pool(
    db: Session, project: str, scenarios: Mapping[str, ScenarioRow], records: Sequence[CandidateRecord]
) -> None:
    """Add the `records` that have a dedup key to the pool."""
    rows = [
        {
            "project": project,
            "fingerprint": scenarios[record.result.scenario].fingerprint,
            "key": record.key,
            "id": record.result.id,
            "entity": record.result.entity,
            "score": record.result.score,
            "text": record.result.text,
            "entity_spans": to_builtins(record.result.why.entity_spans),
        }
        for record in records
        if record.key is not None
    ]
    insert_missing_rows(db, PoolRow, rows)


def _validate_size(size: int | None) -> None:
    if size is not None and not 0 < size <= MAX_SAMPLE_SIZE:
        raise InvalidInput(f"`size` is {size}. An audit takes from 1 to {MAX_SAMPLE_SIZE:,} answers.")


@rpc
def plan_audit(db: Session, project: str, scenario: str, release: int | None, size: int | None) -> Audit:
    """Describe the audit as if `size` more answers were requested."""
    _validate_size(size)
    row = gates.get_scenario_row(db, project, release, scenario)
    return describe_audit(db, row, get_progress(db, row), size)


@rpc
def get_audit(db: Session, project: str, scenario: str, release: int | None) -> Audit:
    """Describe the current audit, or the plan of the next one."""
    return plan_audit(db, project, scenario, release, None)


def _save_audit(db: Session, row: ScenarioRow, progress: AuditProgress) -> None:
    """Store the audit if it is new, and the design that its next draws follow."""
    audit, evidence = progress.audit, progress.planner.evidence
    audit.design, audit.cursors = to_builtins(evidence.design), evidence.cursors.tolist()
    if audit.id is None:
        db.add(audit)
        db.flush()
        append_audit_log(
            db, row.project, f"started audit {audit.number} of {row.scenario} in release {row.release}"
        )


@rpc
def start_audit(db: Session, project: str, scenario: str, release: int | None, size: int | None) -> Audit:
    """Start the audit, or resume it even if it has stopped. With `size`, it takes that many more answers.

    With no `size` and nothing left to draw, it changes nothing.
    """
    _validate_size(size)
    row = gates.get_scenario_row(db, project, release, scenario)
    progress = get_progress(db, row)
    if not (size or progress.pending_count or len(progress.pool_numbers)):
        return describe_audit(db, row, progress)
    audit, answer_count = progress.audit, progress.planner.evidence.answer_count
    if size or progress.has_stopped:
        audit.min_answers = answer_count + (size or DEFAULT_MIN_ANSWER_COUNT)
        audit.max_answers = audit.min_answers if size else None
    _save_audit(db, row, progress)
    return describe_audit(db, row, load_progress(db, row, audit))


def _add_draws(db: Session, row: ScenarioRow, progress: AuditProgress, count: int) -> bool:
    """Draw up to `count` candidates, and return whether there was any."""
    indices, cursors = progress.planner.select_draws(count)
    if not len(indices):
        return False
    _save_audit(db, row, progress)
    audit, numbers = progress.audit, progress.pool_numbers[indices].tolist()
    audit.cursors, audit.epochs = cursors.tolist(), progress.epochs
    priorities = dict(zip(numbers, progress.planner.pool.priorities[indices].tolist(), strict=True))
    db.add_all(
        draws.build_draw(row, member, priorities[member.number], audit=audit.id, pool_number=member.number)
        for member in db.scalars(select(PoolRow).where(PoolRow.number.in_(numbers))).all()
    )
    return True


@rpc
def draw_audit_items(
    db: Session, project: str, scenario: str, release: int | None, n: int
) -> list[ReviewItem]:
    """Return up to `n` unanswered draws, starting an audit if there is none. A stopped audit has none."""
    row = gates.get_scenario_row(db, project, release, scenario)
    progress = get_progress(db, row)
    if max_answers := progress.audit.max_answers:
        n = min(n, max_answers - progress.planner.evidence.answer_count)
    # A new draw may already have an answer from another audit, so one pass may not yield enough.
    while not progress.has_stopped and _add_draws(db, row, progress, n - progress.pending_count):
        previous_answer_count = progress.planner.evidence.answer_count
        progress = load_progress(db, row, progress.audit)
        if progress.planner.evidence.answer_count > previous_answer_count:
            gates.refresh_audited_gates(db, project, row.scenario)
    if progress.has_stopped or progress.audit.id is None:
        return []
    answers = draws.list_answers(db, DrawRow.audit == progress.audit.id)
    return draws.load_items(db, [answer for answer in answers if answer.is_pending][:n])


@rpc
def get_recall_audit(db: Session, project: str, scenario: str, release: int | None) -> RecallAudit:
    """Describe the scenario's recall audit."""
    return recall_audits.describe_recall_audit(db, gates.get_scenario_row(db, project, release, scenario))


@rpc
def save_recall_sample(
    db: Session,
    project: str,
    project_uid: str,
    scenario: str,
    release: int,
    strata: RecallStrata,
    items: list[ReviewItem],
) -> None:
    """Store the sample that the gateway drew, unless the current one is still in use."""
    get_project_row(db, project, uid=project_uid)
    recall_audits.save_sample(db, gates.get_scenario_row(db, project, release, scenario), strata, items)


@rpc
def list_recall_items(
    db: Session, project: str, scenario: str, release: int | None, n: int
) -> list[ReviewItem]:
    """Return up to `n` unanswered draws of the recall audit."""
    return recall_audits.list_pending_items(db, gates.get_scenario_row(db, project, release, scenario), n)


@rpc
def list_missed_events(db: Session, project: str, scenario: str, release: int | None) -> list[ReviewItem]:
    """Return the events under the gate that recall audits found."""
    return recall_audits.list_positive_items(db, gates.get_scenario_row(db, project, release, scenario))


def _refresh_drawn_scenarios(
    db: Session, project: str, draw_tokens: Collection[str]
) -> set[tuple[int | None, int | None]]:
    """Refresh the gates that `draw_tokens` affect, and return their (audit, recall sample) ids."""
    query = select(DrawRow.scenario, DrawRow.audit, DrawRow.recall_sample).distinct()
    owners = [
        row
        for chunk in iter_chunks(list(draw_tokens))
        for row in db.execute(query.where(DrawRow.draw.in_(chunk)))
    ]
    for scenario in {owner.scenario for owner in owners}:
        gates.refresh_audited_gates(db, project, scenario)
    return {(owner.audit, owner.recall_sample) for owner in owners}


def _get_scorer_row(db: Session, project: str, fingerprint: str) -> ScenarioRow:
    """Return the scenario that has `fingerprint` in the live release, or else in the newest that has it."""
    is_live = ScenarioRow.release == (get_project_row(db, project).live_release or 0)
    query = select(ScenarioRow).filter_by(project=project, fingerprint=fingerprint)
    return db.scalars(query.order_by(is_live.desc(), ScenarioRow.release.desc()).limit(1)).one()


def apply_answers(db: Session, project: str, draw_tokens: Collection[str]) -> list[str]:
    """Refresh the gates that the reviews of `draw_tokens` affect, and return their audits' messages."""
    messages = []
    for audit_id, sample_id in _refresh_drawn_scenarios(db, project, draw_tokens):
        if audit_id:
            audit = db.get_one(AuditRow, audit_id)
            row = _get_scorer_row(db, project, audit.fingerprint)
            messages.append(describe_audit(db, row, load_progress(db, row, audit)).message)
        else:
            row = _get_scorer_row(db, project, db.get_one(RecallSampleRow, sample_id).fingerprint)
            messages.append(recall_audits.describe_recall_audit(db, row).message)
    return sorted(set(messages))


def erase_draw_texts(db: Session, project: str, condition: ColumnElement[bool]) -> None:
    """Erase the text of the draws that match `condition`. Unanswered ones count against precision."""
    statement = update(DrawRow).where(DrawRow.project == project, condition).values(text=None)
    _refresh_drawn_scenarios(db, project, set(db.scalars(statement.returning(DrawRow.draw))))


def mark_audits_due(db: Session, project: str, reason: str, fingerprint: str | None = None) -> None:
    """Mark audits that have draws, and recall samples, as due: those of `fingerprint`, or else all."""
    filters = {"project": project} | ({"fingerprint": fingerprint} if fingerprint else {})
    last_pool_number = db.scalar(select(func.max(PoolRow.number))) or 0
    query = (
        select(AuditRow).filter_by(due=None, **filters).where(exists().where(DrawRow.audit == AuditRow.id))
    )
    for audit in db.scalars(query).all():
        audit.due, audit.due_after = reason, max(last_pool_number, audit.epochs[-1])
    db.execute(update(RecallSampleRow).filter_by(**filters).values(is_due=True))
    gates.refresh_audited_gates(db, project)
