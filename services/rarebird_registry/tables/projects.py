"""The tables of projects, with their tombstones, sheets and entity lists."""

from sqlalchemy import (
    BigInteger,
)
from sqlalchemy.orm import Mapped, mapped_column

from rarebird_registry.tables.base import (
    Actor,
    Base,
    BigInt,
    Count,
    CurrentTimestamp,
    Flag,
    IntegerKey,
    Json,
    JsonList,
    ProjectKey,
    TextKey,
    generate_uid,
)


class ProjectRow(Base):
    """A project. Every writer locks this row first, so its counters increase in commit order."""

    __tablename__ = "projects"
    name: Mapped[TextKey]
    uid: Mapped[str] = mapped_column(default=generate_uid)
    """Distinguishes the project from a removed one of the same name. A restore regenerates it."""
    shards: Mapped[JsonList]
    """The corpus manifest: a list of `ShardRef`."""
    rules: Mapped[Count]
    """Rule count of the newest sheet version."""
    scenarios: Mapped[JsonList]
    """Scenario names of the newest sheet version."""
    sheet_version: Mapped[Count]
    entities: Mapped[Count]
    """Entity count of the newest entity list."""
    entities_version: Mapped[Count]
    reviews_version: Mapped[Count]
    """Incremented whenever the reviews change, to invalidate caches."""
    newest_release: Mapped[int | None]
    promoted: Mapped[JsonList]
    """Stack of the ids of promoted releases. The last is live, and a rollback pops it."""
    alerts: Mapped[BigInt]
    """The last allocated `AlertRow.cursor`, which is the number of alerts ever stored."""
    stories: Mapped[BigInt]
    """The last allocated `StoryRow.id`."""
    restored_at: Mapped[str] = mapped_column(default="")
    """Time of the last restore, or empty. A source's earlier posts may have been notified already."""

    @property
    def live_release(self) -> int | None:
        """The id of the live release, or `None` before the first promotion."""
        return self.promoted[-1] if self.promoted else None


class TombstoneRow(Base):
    """The deletion or edit of the post `id`."""

    __tablename__ = "tombstones"
    project: Mapped[ProjectKey]
    id: Mapped[TextKey]
    text: Mapped[str | None]
    """The text of the latest edit, or null if the post was deleted."""
    at: Mapped[CurrentTimestamp]
    """When the tombstone was created."""
    streamed: Mapped[Flag]
    """True if it came from an ingest, and the post has not been found in the corpus."""
    original_key: Mapped[int | None] = mapped_column(BigInteger)
    """`compute_text_key` of the unedited text, or null if that was never seen."""
    edit_keys: Mapped[JsonList] = mapped_column(server_default="[]")
    """`compute_text_key` of each edit, to detect replays."""


class SheetRow(Base):
    """One version of a project's sheet."""

    __tablename__ = "sheets"
    project: Mapped[ProjectKey]
    version: Mapped[IntegerKey]
    rules: Mapped[int]
    """Rule count. `added` and `removed` count rules relative to the previous version."""
    added: Mapped[int]
    removed: Mapped[int]
    who: Mapped[Actor]
    at: Mapped[CurrentTimestamp]
    content: Mapped[Json] = mapped_column(deferred=True)
    """A list of `Rule`."""


class EntitiesRow(Base):
    """One version of a project's entity list."""

    __tablename__ = "entities"
    project: Mapped[ProjectKey]
    version: Mapped[IntegerKey]
    content: Mapped[bytes]
    """An `EntityList`, encoded as JSON."""
