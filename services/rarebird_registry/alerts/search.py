"""The full-text index of alerts and near misses, and the SQL conditions of an `AlertFilter`."""

from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, bindparam, column, delete, func, insert, literal_column, select, table
from sqlalchemy.orm import Session

from rarebird.errors import NotFound
from rarebird.monitoring.search import FTS5_SYNTAX, TSQUERY_SYNTAX, build_search_document, translate_query
from rarebird.schemas.alerts import AlertFilter
from rarebird_registry.database import SEARCH_INDEX, iter_chunks
from rarebird_registry.groups import get_group_members
from rarebird_registry.name_resolution import build_subject_filter, resolve_entity
from rarebird_registry.tables.alerts import AlertRow, NearMissRow, SearchDocumentRow, StoryRow
from rarebird_registry.tables.projects import ProjectRow

type AlertTable = type[AlertRow | NearMissRow]

_FTS5_TABLE = table(SEARCH_INDEX, column("rowid"), column("words"))
_MAX_LISTED_GROUPS = 20


def add_documents(db: Session, rows: Sequence[AlertRow | NearMissRow]) -> None:
    """Index `rows`. To index a changed row again, call `remove_documents` first."""
    documents = [
        {
            "project": row.project,
            "is_near_miss": isinstance(row, NearMissRow),
            "cursor": row.cursor,
            "words": build_search_document(row.text, row.author, [row.entity, *row.counterparts]),
        }
        for row in rows
    ]
    if documents:
        # RETURNING makes SQLAlchemy send multi-row statements. FTS5 writes a segment for each statement.
        db.connection().execute(insert(SearchDocumentRow).returning(SearchDocumentRow.number), documents)


def remove_documents(db: Session, project: str, alert_table: AlertTable, cursors: Sequence[int]) -> None:
    """Remove the rows of `alert_table` that have `cursors` from the index."""
    statement = delete(SearchDocumentRow).filter_by(project=project, is_near_miss=alert_table is NearMissRow)
    for chunk in iter_chunks(cursors):
        db.connection().execute(statement.where(SearchDocumentRow.cursor.in_(chunk)))


def get_filtered_table(filter: AlertFilter) -> AlertTable:
    """Return the table that `filter` selects from."""
    return NearMissRow if filter.near_misses else AlertRow


def iter_conditions(db: Session, project: ProjectRow, filter: AlertFilter) -> Iterator[ColumnElement[bool]]:
    """Yield the conditions of `filter` on `get_filtered_table(filter)`.

    Raise `NotFound` for an unknown scenario, entity or group, and `InvalidInput` for an invalid query.
    """
    alerts = get_filtered_table(filter)
    yield alerts.project == project.name
    yield from build_subject_filter(db, project, alerts, filter.scenarios)
    if entities := _resolve_entities(db, project, filter):
        # As literals, because a group may have more members than a statement may have parameters.
        yield alerts.entity.in_(bindparam(None, sorted(entities), alerts.entity.type, literal_execute=True))
    if not filter.muted:
        yield ~alerts.muted
    if filter.since:
        yield alerts.at >= filter.since
    if filter.until:
        yield alerts.at <= filter.until
    if filter.min_score is not None:
        yield alerts.score >= filter.min_score
    if filter.story is not None:
        story = db.get(StoryRow, (project.name, filter.story))
        yield alerts.story == (story.merged_into if story and story.merged_into else filter.story)
    if filter.search and filter.search.strip():
        cursors = select(SearchDocumentRow.cursor).filter_by(
            project=project.name, is_near_miss=filter.near_misses
        )
        yield alerts.cursor.in_(cursors.where(_build_match_condition(db, filter.search)))


def _resolve_entities(db: Session, project: ProjectRow, filter: AlertFilter) -> set[str]:
    entities = {resolve_entity(db, project, name) for name in filter.entities if name}
    for group in (group for group in filter.groups if group):
        members = get_group_members(db, project)
        if group.casefold() not in members:
            known_groups = ", ".join(sorted(members)[:_MAX_LISTED_GROUPS]) or "none"
            raise NotFound(f"The entity list has no group `{group[:80]}`. It has: {known_groups}.")
        entities |= members[group.casefold()]
    return entities


def _build_match_condition(db: Session, query: str) -> ColumnElement[bool]:
    if db.get_bind().dialect.name == "sqlite":
        match_condition = _FTS5_TABLE.c.words.match(translate_query(query, FTS5_SYNTAX))
        return SearchDocumentRow.number.in_(select(_FTS5_TABLE.c.rowid).where(match_condition))
    # The expression must be that of the index.
    configuration: ColumnElement[str] = literal_column("'simple'")
    return func.to_tsvector(configuration, SearchDocumentRow.words).bool_op("@@")(
        func.to_tsquery(configuration, translate_query(query, TSQUERY_SYNTAX))
    )
