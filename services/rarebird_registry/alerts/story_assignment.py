"""Assigning alerts to stories through the stored inverted index, at a bounded cost per alert."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import msgspec
from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from rarebird.monitoring.signatures import AlertAnalysis, Signature, analyze_alert
from rarebird.monitoring.stages import Stage
from rarebird.monitoring.stories import OpenStory, StoryIndex
from rarebird.schemas.results import Explanation
from rarebird_registry.database import convert_row, insert_missing_rows, iter_chunks
from rarebird_registry.name_resolution import get_entity_directory
from rarebird_registry.tables.alerts import AlertRow, StoryRow, StoryTermRow
from rarebird_registry.tables.projects import ProjectRow

_SIGNATURES_DECODER = msgspec.msgpack.Decoder(list[Signature])
_POSTINGS_QUERY = select(StoryTermRow.term, StoryTermRow.story).where(
    StoryTermRow.project == bindparam("project"), StoryTermRow.term.in_(bindparam("keys"))
)
_STORIES_QUERY = select(
    StoryRow.id, StoryRow.first, StoryRow.last, StoryRow.signatures, StoryRow.stages, StoryRow.notified
).where(StoryRow.project == bindparam("project"), StoryRow.id.in_(bindparam("ids")))
# A story is rebuilt from this many of its first alerts.
_MAX_REBUILT_ALERTS = 200
_DELETE_POSTING = delete(StoryTermRow).filter_by(
    project=bindparam("project"), term=bindparam("term"), story=bindparam("story")
)


class StoryAssigner:
    """Changes the stories of `project` within one transaction. Call `save_stories` last."""

    def __init__(self, db: Session, project: ProjectRow) -> None:
        self._db, self._project, self._last_stored_id = db, project, project.stories
        self._directory = get_entity_directory(db, project)
        self._index = StoryIndex()
        self._stored_postings: set[tuple[int, int]] = set()
        self._changed_stories: dict[OpenStory, AlertRow] = {}

    def analyze_alert(self, alert: AlertRow) -> AlertAnalysis:
        """Parse the text of `alert`."""
        explanation = convert_row(alert.why, Explanation)
        return analyze_alert(alert.text, explanation, alert.scenario, alert.entity, self._directory)

    def assign_alerts(self, alerts: Sequence[AlertRow]) -> list[OpenStory]:
        """Set `story` and `counterparts` on each of `alerts`, in order, and return the story of each."""
        analyses, stories = list(map(self.analyze_alert, alerts)), []
        self._load_postings({key for analysis in analyses for key in analysis.lookup_keys})
        for alert, analysis in zip(alerts, analyses, strict=True):
            story = self._index.assign_alert(analysis, to_unix_time(alert.at), self._project.stories + 1)
            self._project.stories = max(self._project.stories, story.id)
            alert.story, alert.counterparts = story.id, analysis.counterparts
            self._changed_stories[story] = alert
            stories.append(story)
        return stories

    def rebuild_stories(self, alerts_by_story: dict[int, list[AlertRow]], notified: bool) -> None:
        """Replace the state of each story with that of its alerts, which must be in cursor order."""
        postings = StoryTermRow.project == self._project.name, StoryTermRow.story.in_(alerts_by_story)
        self._db.execute(delete(StoryTermRow).where(*postings))
        keys_by_story = {}
        for id, alerts in alerts_by_story.items():
            timestamps = [to_unix_time(alert.at) for alert in alerts]
            story = OpenStory(id, min(timestamps), max(timestamps), [], Stage.COMMENT, notified)
            analyses = list(map(self.analyze_alert, alerts[:_MAX_REBUILT_ALERTS]))
            for analysis in analyses:
                story.add_alert(analysis, story.first)
            keys_by_story[story] = {key for analysis in analyses for key in analysis.index_keys}
            self._changed_stories[story] = alerts[0]
        self._load_postings(set[int]().union(*keys_by_story.values()))
        for story, keys in keys_by_story.items():
            self._index.add_postings(story, keys)

    def save_stories(self) -> None:
        """Write the changed stories and postings."""
        project = self._project.name
        rows = {
            story.id: vars(story)
            | {"project": project, "scenario": alert.scenario, "entity": alert.entity, "expires_at": None}
            | {"signatures": msgspec.msgpack.encode(story.signatures), "stages": int(story.stages)}
            for story, alert in self._changed_stories.items()
        }
        insert_missing_rows(
            self._db, StoryRow, [row for id, row in rows.items() if id > self._last_stored_id]
        )
        if updated_rows := [row for id, row in rows.items() if id <= self._last_stored_id]:
            self._db.execute(update(StoryRow), updated_rows)
        postings = {(key, story.id) for key, stories in self._index.postings.items() for story in stories}
        added_rows, evicted_rows = (
            [{"project": project, "term": key, "story": id} for key, id in sorted(pairs)]
            for pairs in (postings - self._stored_postings, self._stored_postings - postings)
        )
        insert_missing_rows(self._db, StoryTermRow, added_rows)
        if evicted_rows:
            self._db.connection().execute(_DELETE_POSTING, evicted_rows)

    def _load_postings(self, keys: Collection[int]) -> None:
        execute, project = self._db.connection().execute, self._project.name
        self._stored_postings = {
            (key, id)
            for chunk in iter_chunks(list(keys))
            for key, id in execute(_POSTINGS_QUERY, {"project": project, "keys": chunk})
        }
        stories = {
            id: OpenStory(id, first, last, _SIGNATURES_DECODER.decode(signatures), Stage(stages), notified)
            for ids in iter_chunks(list({id for _, id in self._stored_postings}))
            for id, first, last, signatures, stages, notified in execute(
                _STORIES_QUERY, {"project": project, "ids": ids}
            )
        }
        for key, id in sorted(self._stored_postings):
            self._index.add_postings(stories[id], [key])


def to_unix_time(timestamp: str) -> float:
    """Convert an `AlertRow.at`."""
    return datetime.fromisoformat(timestamp).replace(tzinfo=UTC).timestamp()
