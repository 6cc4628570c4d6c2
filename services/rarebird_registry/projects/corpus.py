"""The manifest of a project's shards, and the tombstones of its deleted and edited posts."""

from sqlalchemy.orm import Session

from rarebird.errors import Conflict
from rarebird.posts.tombstones import Tombstone
from rarebird.schemas.projects import ShardRef
from rarebird_registry.alerts.deletion import apply_tombstones
from rarebird_registry.database import to_builtins
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_runtime.server import rpc


@rpc
def replace_shards(
    db: Session,
    project: str,
    before: list[ShardRef],
    after: list[ShardRef],
    tombstones: list[Tombstone],
    project_uid: str | None,
) -> None:
    """Replace the manifest `before` with `after`, and apply `tombstones`.

    Raise `Conflict` if the stored manifest is not `before`. Without `project_uid`, create a missing project.
    """
    row = get_project_row(db, project, create=project_uid is None, uid=project_uid)
    if row.shards != to_builtins(before):
        raise Conflict("Other posts were imported meanwhile. Try again.")
    row.shards = to_builtins(after)
    apply_tombstones(db, row, tombstones)
    if after != before:
        append_audit_log(db, project, f"changed the corpus to {sum(shard.posts for shard in after):,} posts")
