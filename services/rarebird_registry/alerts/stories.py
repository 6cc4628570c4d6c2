"""Listing, splitting, merging and removing stories."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection

from sqlalchemy import ColumnElement, case, delete, exists, func, select, update
from sqlalchemy.orm import Session

from rarebird.errors import InvalidInput, NotFound
from rarebird.monitoring.counterparts import MAX_COUNTERPARTS
from rarebird.monitoring.mutes import is_muted
from rarebird.monitoring.stories import STORY_WINDOW_SECONDS
from rarebird.schemas.alerts import Alert, AlertFilter, MuteKind, Story
from rarebird_registry.alerts import search
from rarebird_registry.alerts.mutes import list_mutes
from rarebird_registry.alerts.story_assignment import StoryAssigner
from rarebird_registry.database import convert_row, iter_chunks
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.tables.alerts import AlertRow, MuteRow, StoryRow, StoryTermRow
from rarebird_registry.tables.projects import ProjectRow
from rarebird_runtime.server import rpc

MAX_MERGED_STORIES = 1000
_REDIRECT_SECONDS = 365 * 24 * 3600
# A story's counterparts are taken from this many of its first alerts.
_COUNTERPART_SAMPLE_SIZE = 20


def remove_alerts(db: Session, project: str, condition: ColumnElement[bool]) -> None:
    """Delete the alerts that match `condition`, and the stories that have no alert left.

    A notified story is kept, unlisted, while it is open: an edited tweet reappears under a new id.
    """
    db.flush()
    execute = db.connection().execute
    statement = delete(AlertRow).where(AlertRow.project == project, condition)
    if not (removed := execute(statement.returning(AlertRow.cursor, AlertRow.story)).all()):
        return
    search.remove_documents(db, project, AlertRow, [alert.cursor for alert in removed])
    is_empty = ~exists().where(AlertRow.project == StoryRow.project, AlertRow.story == StoryRow.id)
    expires_at = case((StoryRow.notified, StoryRow.last + STORY_WINDOW_SECONDS), else_=0.0)
    for ids in iter_chunks(list({alert.story for alert in removed})):
        emptied_stories = StoryRow.project == project, StoryRow.id.in_(ids), is_empty
        execute(update(StoryRow).where(*emptied_stories).values(expires_at=expires_at))
    statement = delete(StoryRow).where(StoryRow.project == project, StoryRow.expires_at < time.time())
    for ids in iter_chunks(execute(statement.returning(StoryRow.id)).scalars().all()):
        execute(delete(StoryTermRow).where(StoryTermRow.project == project, StoryTermRow.story.in_(ids)))


def describe_stories(db: Session, project: str, ids: Collection[int]) -> list[Story]:
    """Return the stories `ids`, newest first. The lead is the first unmuted alert, or else the first."""
    conditions = AlertRow.project == project, AlertRow.story.in_(ids)
    first_unmuted_cursor = func.min(AlertRow.cursor).filter(~AlertRow.muted)
    aggregates = select(
        func.coalesce(first_unmuted_cursor, func.min(AlertRow.cursor)),
        func.count(),
        func.min(AlertRow.at),
        func.max(AlertRow.at),
    )
    aggregates_by_lead = {
        lead: (alert_count, first_at, last_at)
        for lead, alert_count, first_at, last_at in db.execute(
            aggregates.where(*conditions).group_by(AlertRow.story)
        )
    }
    rank = func.row_number().over(partition_by=AlertRow.story, order_by=AlertRow.cursor).label("rank")
    ranked = select(AlertRow.story, AlertRow.counterparts, rank).where(*conditions).subquery()
    name_counts = defaultdict[int, Counter[str]](Counter)
    for id, names, _ in db.execute(select(ranked).where(ranked.c.rank <= _COUNTERPART_SAMPLE_SIZE)):
        name_counts[id].update(names)
    leads = db.scalars(
        select(AlertRow).where(AlertRow.project == project, AlertRow.cursor.in_(aggregates_by_lead))
    )
    return [
        Story(
            row.story,
            row.scenario,
            row.entity,
            alert_count,
            first_at,
            last_at,
            row.muted,
            convert_row(row, Alert),
            _select_counterparts(row.counterparts, name_counts[row.story], alert_count),
        )
        for row in sorted(leads, key=lambda row: -row.story)
        for alert_count, first_at, last_at in [aggregates_by_lead[row.cursor]]
    ]


def _select_counterparts(lead_names: list[str], name_counts: Counter[str], alert_count: int) -> list[str]:
    """Return `lead_names`, and the names in half of the sampled alerts that are not another form of one."""
    names = list(lead_names)
    for name, count in name_counts.most_common():
        is_variant = any(name in other or other in name for other in names)
        if 2 * count >= min(alert_count, _COUNTERPART_SAMPLE_SIZE) and not is_variant:
            names.append(name)
    return names[:MAX_COUNTERPARTS]


@rpc
def list_stories(
    db: Session, project: str, before: int | None, limit: int, filter: AlertFilter
) -> list[Story]:
    """Return up to `limit` stories with ids below `before` that have a matching alert, newest first."""
    if filter.near_misses:
        raise InvalidInput("Near misses form no stories. List them as alerts, with `near_misses`.")
    query = select(AlertRow.story).where(*search.iter_conditions(db, get_project_row(db, project), filter))
    if before is not None:
        query = query.where(AlertRow.story < before)
    ids = db.scalars(query.distinct().order_by(AlertRow.story.desc()).limit(limit)).all()
    return describe_stories(db, project, ids)


@rpc
def get_story(db: Session, project: str, id: int) -> Story:
    """Return the story `id`, or the one that it was merged into. Raise `NotFound` if it has no alerts."""
    get_project_row(db, project)
    row = db.get(StoryRow, (project, id))
    if not (stories := describe_stories(db, project, [row.merged_into or id] if row else [])):
        raise NotFound(f"There is no story {id}, or its posts were deleted. See `rarebird alerts stories`.")
    return stories[0]


@rpc
def split_story(db: Session, project: str, id: int, cursors: list[int]) -> Story:
    """Move the alerts `cursors` of the story `id` to a new story, and return that one."""
    project_row, id = get_project_row(db, project), get_story(db, project, id).id
    alerts, moved_cursors = _list_story_alerts(db, project, [id]), set(cursors)
    if foreign_cursors := moved_cursors - {alert.cursor for alert in alerts}:
        raise InvalidInput(
            f"Story {id} has no alert {min(foreign_cursors)}. See `rarebird alerts --story {id}`."
        )
    if not 0 < len(moved_cursors) < len(alerts):
        raise InvalidInput(f"Name some of the {len(alerts)} alerts of story {id}, but not all of them.")
    new_id = project_row.stories + 1
    alerts_by_story = {
        id: [alert for alert in alerts if alert.cursor not in moved_cursors],
        new_id: [alert for alert in alerts if alert.cursor in moved_cursors],
    }
    _move_alerts(db, project_row, alerts_by_story, db.get_one(StoryRow, (project, id)).notified)
    project_row.stories = new_id
    append_audit_log(db, project, f"split story {new_id} from story {id}")
    return get_story(db, project, new_id)


@rpc
def merge_stories(db: Session, project: str, id: int, other_ids: list[int]) -> Story:
    """Move the alerts of the stories `other_ids` into the story `id`. Their ids then refer to that story."""
    project_row, story = get_project_row(db, project), get_story(db, project, id)
    if len(other_ids) > MAX_MERGED_STORIES:
        raise InvalidInput(f"Merge at most {MAX_MERGED_STORIES:,} stories at a time.")
    others = [get_story(db, project, other_id) for other_id in other_ids]
    if not (merged_ids := sorted({other.id for other in others} - {story.id})):
        raise InvalidInput(f"Name another story to merge into story {story.id}.")
    for other in others:
        if (other.scenario, other.entity) != (story.scenario, story.entity):
            raise InvalidInput(
                f"Stories {story.id} and {other.id} differ in their scenario or entity, and cannot merge."
            )
    is_merged = StoryRow.id.in_(merged_ids) | StoryRow.merged_into.in_(merged_ids)
    redirect = {"merged_into": story.id, "expires_at": time.time() + _REDIRECT_SECONDS}
    db.execute(update(StoryRow).where(StoryRow.project == project, is_merged).values(redirect))
    db.execute(
        delete(StoryTermRow).where(StoryTermRow.project == project, StoryTermRow.story.in_(merged_ids))
    )
    merged_mutes = delete(MuteRow).filter_by(project=project, kind=MuteKind.STORY)
    db.execute(merged_mutes.where(MuteRow.value.in_(list(map(str, merged_ids)))))
    alerts = _list_story_alerts(db, project, [story.id, *merged_ids])
    _move_alerts(db, project_row, {story.id: alerts}, db.get_one(StoryRow, (project, story.id)).notified)
    append_audit_log(db, project, f"merged stories {', '.join(map(str, merged_ids))} into story {story.id}")
    return get_story(db, project, story.id)


def _list_story_alerts(db: Session, project: str, ids: list[int]) -> list[AlertRow]:
    alerts = db.scalars(select(AlertRow).where(AlertRow.project == project, AlertRow.story.in_(ids)))
    return sorted(alerts, key=lambda alert: alert.cursor)


def _move_alerts(
    db: Session, project: ProjectRow, alerts_by_story: dict[int, list[AlertRow]], notified: bool
) -> None:
    mutes, assigner = list_mutes(db, project.name), StoryAssigner(db, project)
    for id, alerts in alerts_by_story.items():
        for alert in alerts:
            alert.story = id
            alert.muted = is_muted(alert, mutes)
    assigner.rebuild_stories(alerts_by_story, notified)
    assigner.save_stories()
