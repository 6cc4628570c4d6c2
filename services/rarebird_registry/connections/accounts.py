"""Expanding the deletion of an account into deletions of its posts.

An account's deletion is stored as a tombstone whose id starts with `ACCOUNT_PREFIX`. That tombstone is
removed once the posts have their own, so a reinstated account's later posts are read.
"""

import logging
from collections.abc import Iterable, Iterator

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from rarebird.errors import CorruptArtifact
from rarebird.posts.formats.bluesky import get_account_id
from rarebird.posts.post import ACCOUNT_PREFIX
from rarebird.posts.tombstones import Tombstone
from rarebird.schemas.connections import AccountDeletion
from rarebird.schemas.projects import ShardRef
from rarebird_registry.alerts.deletion import apply_tombstones
from rarebird_registry.alerts.traffic import get_traffic_sample
from rarebird_registry.database import convert_row, insert_missing_rows, iter_chunks
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import AlertRow, NearMissRow
from rarebird_registry.tables.audits import DrawRow, PoolRow
from rarebird_registry.tables.connections import PostAccountRow, SourceRow
from rarebird_registry.tables.projects import ProjectRow, TombstoneRow
from rarebird_registry.tables.traffic import DeadLetterRow
from rarebird_registry.tables.training import ReviewRow
from rarebird_runtime.server import rpc
from rarebird_runtime.shards import read_frame

log = logging.getLogger(__name__)

# The range uses the primary key. Its bounds are alphabetic, as a PostgreSQL collation may ignore punctuation.
_IS_ACCOUNT_DELETION = (
    TombstoneRow.id.between("account", "accounu")
    & TombstoneRow.id.startswith(ACCOUNT_PREFIX)
    & TombstoneRow.text.is_(None)
)
_POST_ID_COLUMNS = (
    AlertRow.id,
    NearMissRow.id,
    PoolRow.id,
    DrawRow.id,
    ReviewRow.id,
    DeadLetterRow.id,
    SourceRow.last_post_id,
)


@rpc
def save_post_accounts(db: Session, project: str, accounts: dict[str, str], project_uid: str | None) -> None:
    """Store `accounts`, which maps post ids to account ids. Without `project_uid`, create the project."""
    get_project_row(db, project, create=project_uid is None, uid=project_uid)
    rows = [{"project": project, "account": account, "id": id} for id, account in accounts.items()]
    insert_missing_rows(db, PostAccountRow, rows)


@rpc
def list_account_deletions(db: Session) -> list[AccountDeletion]:
    """Return the pending account deletions of each project that has any."""
    query = select(TombstoneRow.project, TombstoneRow.id).where(
        TombstoneRow.project.in_(select(ProjectRow.name)), _IS_ACCOUNT_DELETION
    )
    accounts_by_project = dict[str, set[str]]()
    for project, account in db.execute(query):
        accounts_by_project.setdefault(project, set()).add(account)
    deletions = []
    for project, accounts in accounts_by_project.items():
        try:
            deletions.append(_find_posts(db, get_project_row(db, project), accounts))
        except CorruptArtifact as error:
            log.error("The account deletions of project %s stay pending. %s", project, error)
    return deletions


def _find_posts(db: Session, project: ProjectRow, accounts: set[str]) -> AccountDeletion:
    x_ids = {
        id
        for chunk in iter_chunks(list(accounts))
        for id in db.scalars(
            select(PostAccountRow.id).filter_by(project=project.name).where(PostAccountRow.account.in_(chunk))
        )
    }

    def select_ids(ids: Iterable[str]) -> set[str]:
        return {id for id in ids if id in x_ids or get_account_id(id) in accounts}

    corpus_ids = select_ids(
        id
        for shard in convert_row(project.shards, list[ShardRef])
        for id in read_frame(shard, "id")["id"].to_list()
    )
    other_ids = (x_ids | select_ids(_iter_bluesky_ids(db, project.name))) - corpus_ids
    return AccountDeletion(project.name, sorted(accounts), sorted(corpus_ids), sorted(other_ids))


def _iter_bluesky_ids(db: Session, project: str) -> Iterator[str]:
    """Yield at least the ids of the Bluesky posts whose text is in the database."""
    for column in _POST_ID_COLUMNS:
        query = select(column).filter_by(project=project).where(column.startswith("at://"))
        yield from filter(None, db.scalars(query))
    yield from db.scalars(
        select(TombstoneRow.id).filter_by(project=project).where(TombstoneRow.text.is_not(None))
    )
    yield from (post.id for post in get_traffic_sample(db, project))


@rpc
def finish_account_deletion(db: Session, deletion: AccountDeletion) -> None:
    """Delete the posts `deletion.other_ids`, and the records of `deletion.accounts`."""
    project = get_project_row(db, deletion.project)
    apply_tombstones(db, project, [Tombstone(id) for id in deletion.other_ids], rescored_ids=[])
    for accounts in iter_chunks(deletion.accounts):
        for column in (TombstoneRow.id, PostAccountRow.account):
            db.execute(delete(column.class_).filter_by(project=project.name).where(column.in_(accounts)))
