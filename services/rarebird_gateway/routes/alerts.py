"""Stored alerts, stories, mutes and drift."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from rarebird.schemas.alerts import Alert, AlertVolume, DeadLetter, Drift, Mute, MuteKind, Story
from rarebird.tables import write_table
from rarebird_gateway import feed
from rarebird_gateway.access import EditorProject, ReaderProject, reauthorise
from rarebird_gateway.routes.alert_filters import FilterParameters
from rarebird_gateway.routes.files import Download, ExportFormat, build_download
from rarebird_gateway.routes.system import Limit
from rarebird_gateway.thread_pools import feed_pool
from rarebird_runtime.clients.alerts import alert_service

router = APIRouter()

_EXPORT_COLUMNS = (
    "cursor",
    "at",
    "scenario",
    "entity",
    "text",
    "score",
    "certified",
    "id",
    "author",
    "link",
    "story",
    "release",
    "gate",
    "rules",
    "counterparts",
)


@router.get("/alerts")
def list_alerts(
    project_name: ReaderProject,
    filter: FilterParameters,
    after: int = 0,
    limit: Limit = feed.PAGE_SIZE,
    before: int | None = None,
) -> list[Alert]:
    """List the alerts past the cursor `after`, in commit order or, below the cursor `before`, in reverse."""
    return alert_service.list_alerts(
        project=project_name, after=after, limit=limit, filter=filter, before=before
    )


async def _open_feed(
    project_name: ReaderProject,
    request: Request,
    filter: FilterParameters,
    after: int | None = None,
    last_event_id: Annotated[int | None, Header()] = None,
) -> AsyncIterator[ServerSentEvent]:
    feed.check_capacity()
    position = await feed_pool.run(alert_service.get_feed_position, project=project_name)
    last_cursor = feed.get_last_cursor(position, filter)
    start_cursor = next(cursor for cursor in (last_event_id, after, last_cursor) if cursor is not None)
    # Reject an invalid filter here, before the status code is sent.
    await feed_pool.run(list_alerts, project_name, filter, last_cursor, 1)
    check_key = partial(reauthorise, request.headers["authorization"], project_name)
    return feed.stream_alert_events(
        project_name, position, filter, min(max(start_cursor, 0), last_cursor), check_key
    )


@router.get("/alerts/feed", response_class=EventSourceResponse)
async def follow_alerts(
    events: Annotated[AsyncIterator[ServerSentEvent], Depends(_open_feed)],
) -> AsyncIterator[ServerSentEvent]:
    """Stream alerts as server-sent events, each with its cursor as the event id.

    The stream resumes from `Last-Event-ID` or `after`. With neither, it sends only new alerts.
    """
    async for event in events:
        yield event


@router.get("/alerts/export", response_class=Download)
def export_alerts(
    project_name: ReaderProject, filter: FilterParameters, format: ExportFormat = "csv"
) -> Download:
    """Download all alerts that match the filters as a table."""

    def iter_rows() -> Iterator[dict[str, object]]:
        after = 0
        while alerts := list_alerts(project_name, filter, after):
            after = alerts[-1].cursor
            for alert in alerts:
                matched_rules = "; ".join(f"{rule.type} {rule.pattern}" for rule in alert.why.rules)
                row = vars(alert) | {"rules": matched_rules, "counterparts": "; ".join(alert.counterparts)}
                yield {name: row[name] for name in _EXPORT_COLUMNS}

    return build_download(write_table(iter_rows(), _EXPORT_COLUMNS, format), f"alerts.{format}")


@router.get("/alerts/volume")
def list_alert_volumes(project_name: ReaderProject, filter: FilterParameters) -> list[AlertVolume]:
    """List the number of matching alerts per day and scenario."""
    return alert_service.list_alert_volumes(project=project_name, filter=filter)


@router.get("/stories")
def list_stories(
    project_name: ReaderProject, filter: FilterParameters, before: int | None = None, limit: Limit = 50
) -> list[Story]:
    """List the stories with ids below `before` that have a matching alert, newest first."""
    return alert_service.list_stories(project=project_name, before=before, limit=limit, filter=filter)


@router.get("/stories/{id}")
def get_story(project_name: ReaderProject, id: int) -> Story:
    """Return the story `id`, or the one that it was merged into."""
    return alert_service.get_story(project=project_name, id=id)


@dataclass
class StorySplit:
    """The `cursors` of the alerts to move to a new story."""

    cursors: list[int]


@router.post("/stories/{id}/split")
def split_story(project_name: EditorProject, id: int, split: StorySplit) -> Story:
    """Move some of the story's alerts to a new story, and return that one."""
    return alert_service.split_story(project=project_name, id=id, cursors=split.cursors)


@dataclass
class StoryMerge:
    """The ids of the `stories` whose alerts move."""

    stories: list[int]


@router.post("/stories/{id}/merge")
def merge_stories(project_name: EditorProject, id: int, merge: StoryMerge) -> Story:
    """Move the alerts of other stories of the same scenario and entity into this one."""
    return alert_service.merge_stories(project=project_name, id=id, other_ids=merge.stories)


@router.get("/drift")
def get_drift(project_name: ReaderProject) -> Drift:
    """Compare recent traffic with the live release's baseline."""
    return alert_service.get_drift(project=project_name)


@router.get("/set-aside")
def list_dead_letters(project_name: ReaderProject, limit: Limit = 100) -> list[DeadLetter]:
    """List the input from sources that could not be parsed or scored."""
    return alert_service.list_dead_letters(project=project_name, limit=limit)


@dataclass
class NewMute:
    """A mute of one story, author or pattern: `kind` selects which, and `value` identifies it."""

    kind: MuteKind
    value: str


@router.post("/mutes")
def add_mute(project_name: EditorProject, mute: NewMute) -> Mute:
    """Mute the alerts that match `kind` and `value`."""
    return alert_service.add_mute(project=project_name, kind=mute.kind, value=mute.value)


@router.get("/mutes")
def list_mutes(project_name: ReaderProject) -> list[Mute]:
    """List the project's mutes."""
    return alert_service.list_mutes(project=project_name)


@router.delete("/mutes/{id}", status_code=204)
def remove_mute(project_name: EditorProject, id: int) -> None:
    """Remove the mute with this `id`."""
    alert_service.remove_mute(project=project_name, id=id)
