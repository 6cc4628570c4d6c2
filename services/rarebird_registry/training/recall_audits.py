"""Recall audits: storing the sample that the gateway draws, and serving it from under the gate."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rarebird.auditing.recall import MAX_FRAME_POST_COUNT
from rarebird.formatting import format_count
from rarebird.posts.deduplication import HOLDOUT_PERCENT
from rarebird.posts.tombstones import is_outdated
from rarebird.review import Label
from rarebird.schemas.gates import RecallStrata
from rarebird.schemas.releases import RecallAudit, ReviewItem
from rarebird_registry.database import to_builtins
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.tables.audits import DrawRow, RecallSampleRow, ScenarioRow
from rarebird_registry.tables.traffic import TrafficRow
from rarebird_registry.tombstones import get_latest_texts
from rarebird_registry.training import draws, gates

# A sample is replaced once its frame could be this many times as large.
_MIN_FRAME_GROWTH_RATIO = 2
_BLIND_SPOTS = (
    "It cannot see posts that the source never delivers or that mention no tracked entity, and it "
    "extrapolates to the lowest scores."
)


def _count_source_posts(db: Session, project: str) -> int:
    corpus_post_count = sum(shard["posts"] for shard in get_project_row(db, project).shards)
    traffic_post_count = db.scalar(select(func.max(TrafficRow.total)).filter_by(project=project)) or 0
    return min(corpus_post_count * HOLDOUT_PERCENT // 100 + int(traffic_post_count), MAX_FRAME_POST_COUNT)


def _needs_sample(db: Session, row: ScenarioRow) -> bool:
    sample = next(iter(draws.list_recall_samples(db, row)), None)
    return (
        sample is None
        or sample.is_due
        or _count_source_posts(db, row.project) > _MIN_FRAME_GROWTH_RATIO * sample.source_posts
    )


def _list_draws_under_gate(
    db: Session, row: ScenarioRow, samples: list[RecallSampleRow]
) -> list[draws.Answer]:
    is_sampled = DrawRow.recall_sample.in_([sample.id for sample in samples])
    return draws.list_answers(db, is_sampled & (DrawRow.score < gates.get_gate(row).threshold))


def describe_recall_audit(db: Session, row: ScenarioRow) -> RecallAudit:
    """Return the counts of the newest recall sample, and the gate's measured recall as a message."""
    answers = _list_draws_under_gate(db, row, draws.list_recall_samples(db, row)[:1])
    answer_count = sum(answer.label is not None for answer in answers)
    missed_count = sum(answer.label == Label.YES for answer in answers)
    counts = f"{format_count(missed_count, 'missed event')} in {format_count(answer_count, 'answer')}"
    if recall := gates.get_gate(row).measured_recall:
        message = f"{counts}. Measured recall: {recall.format()}. {_BLIND_SPOTS}"
    else:
        message = f"{counts}, which is too few to measure recall. About 300 give a useful interval."
    needs_sample = _needs_sample(db, row)
    return RecallAudit(
        row.scenario, row.release, answer_count, missed_count, needs_sample, f"{row.scenario}: {message}"
    )


def save_sample(db: Session, row: ScenarioRow, strata: RecallStrata, items: list[ReviewItem]) -> None:
    """Store `items` as the draws of a new sample, unless a concurrent request has just stored one."""
    project = row.project
    if not _needs_sample(db, row):
        return
    sample = RecallSampleRow(
        project=project,
        fingerprint=row.fingerprint,
        strata=to_builtins(strata),
        source_posts=_count_source_posts(db, project),
    )
    db.add(sample)
    db.flush()
    latest_texts = get_latest_texts(db, project, (item.id for item in items))
    db.add_all(
        draws.build_draw(row, item, priority, recall_sample=sample.id)
        for priority, item in enumerate(items)
        if not is_outdated(item.id, item.text, latest_texts)
    )
    append_audit_log(db, project, f"started a recall audit of {row.scenario} in release {row.release}")
    gates.refresh_audited_gates(db, project, row.scenario)


def list_pending_items(db: Session, row: ScenarioRow, n: int) -> list[ReviewItem]:
    """Return up to `n` unanswered draws of the newest sample that score under the gate."""
    answers = _list_draws_under_gate(db, row, draws.list_recall_samples(db, row)[:1])
    return draws.load_items(db, [answer for answer in answers if answer.is_pending][:n])


def list_positive_items(db: Session, row: ScenarioRow) -> list[ReviewItem]:
    """Return the candidates under the gate that a recall audit found positive, except erased ones."""
    events = {
        (answer.id, answer.entity): answer
        for answer in _list_draws_under_gate(db, row, draws.list_recall_samples(db, row))
        if answer.label == Label.YES and not answer.is_erased
    }
    return draws.load_items(db, list(events.values()))
