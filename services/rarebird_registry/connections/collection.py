"""The progress of collections, in which a relay adds a source's posts to the corpus."""

from dataclasses import replace

from sqlalchemy.orm import Session

from rarebird.errors import InvalidInput, NotReady
from rarebird.schemas.connections import Collection, Source
from rarebird_registry.connections.specs import describe_source, get_connection_row
from rarebird_registry.database import convert_row, to_builtins
from rarebird_registry.lookups import append_audit_log
from rarebird_registry.tables.base import format_utc_now
from rarebird_registry.tables.connections import SourceRow
from rarebird_runtime.server import rpc

MAX_COLLECTED_POSTS = 10_000_000


@rpc
def start_collection(db: Session, project: str, name: str, count: int) -> Source:
    """Start collecting `count` posts from the source `name`, or stop its collection if `count` is 0."""
    row = get_connection_row(db, SourceRow, project, name)
    if not 0 <= count <= MAX_COLLECTED_POSTS:
        raise InvalidInput(
            f"The count is {count:,}. Collect 1 to {MAX_COLLECTED_POSTS:,} posts, or 0 to stop."
        )
    if count and row.paused:
        raise NotReady(f"The source `{name}` is paused. Resume it first.")
    row.collection = to_builtins(Collection(count))
    action = f"started collecting {count:,} posts" if count else "stopped collecting"
    append_audit_log(db, project, f"{action} from the source {name}")
    return describe_source(row)


@rpc
def report_collection(
    db: Session, project: str, name: str, added_count: int, refused_count: int, last_error: str | None
) -> None:
    """Add the counts to the collection of the source `name`."""
    if (row := get_connection_row(db, SourceRow, project, name)).collection:
        collection = convert_row(row.collection, Collection)
        row.collection = to_builtins(
            replace(
                collection,
                added_count=collection.added_count + added_count,
                refused_count=collection.refused_count + refused_count,
                last_error=last_error or collection.last_error,
            )
        )


@rpc
def advance_source(db: Session, project: str, name: str, cursor: str | None, post_count: int) -> None:
    """Count `post_count` collected posts as read, and store `cursor` unless it is None."""
    row = get_connection_row(db, SourceRow, project, name)
    row.cursor, row.posts = cursor or row.cursor, row.posts + post_count
    if post_count:
        row.last_post_at = format_utc_now()
