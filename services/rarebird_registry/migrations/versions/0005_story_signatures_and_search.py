"""Add counterparts, near misses and the full-text index, and replace story centroids with signatures."""

import msgspec
import sqlalchemy as sa
from alembic import op

from rarebird.monitoring.phrases import EntityDirectory
from rarebird.monitoring.search import build_search_document
from rarebird.monitoring.signatures import analyze_alert
from rarebird.monitoring.stages import Stage
from rarebird.monitoring.stories import OpenStory, StoryIndex, get_implied_stages
from rarebird.posts.entity import EntityList
from rarebird.schemas.results import Explanation

revision = "0005"
down_revision = "0004"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_ROWS_PER_BATCH = 5000
_SEARCH_INDEX_STATEMENTS = {
    "postgresql": ["CREATE INDEX search_index ON search_documents USING gin (to_tsvector('simple', words))"],
    "sqlite": [
        "CREATE VIRTUAL TABLE search_index USING fts5"
        "(words, content=search_documents, content_rowid=number, tokenize=ascii, columnsize=0)",
        "INSERT INTO search_index(search_index) VALUES ('rebuild')",
        "CREATE TRIGGER search_index_insert AFTER INSERT ON search_documents BEGIN "
        "INSERT INTO search_index(rowid, words) VALUES (new.number, new.words); END",
        "CREATE TRIGGER search_index_delete AFTER DELETE ON search_documents BEGIN "
        "INSERT INTO search_index(search_index, rowid, words) VALUES ('delete', old.number, old.words); END",
    ],
}


def upgrade() -> None:
    """Change the schema, and analyse and index the stored alerts."""
    _alter_tables()
    _create_tables()
    connection = op.get_bind()
    query = (
        "SELECT name, content FROM projects LEFT JOIN entities "
        "ON entities.project = projects.name AND entities.version = projects.entities_version"
    )
    for project, content in connection.execute(sa.text(query)).all():
        entities = msgspec.json.decode(content, type=EntityList).entities if content else []
        _analyze_alerts(connection, project, EntityDirectory(entities))
    # No alert can join a story that has no signature, because all of its alerts were deleted.
    connection.execute(sa.text("DELETE FROM stories WHERE length(signatures) = 0"))
    for statement in _SEARCH_INDEX_STATEMENTS[connection.dialect.name]:
        op.execute(statement)


def _alter_tables() -> None:
    op.add_column("alerts", sa.Column("counterparts", sa.JSON(), nullable=False, server_default="[]"))
    filtered_columns = "at", "entity", "scenario", "score", "muted"
    op.drop_index("alerts_by_story", "alerts")
    op.create_index("alerts_by_story", "alerts", ["project", "story", "cursor", *filtered_columns])
    op.create_index("alerts_by_cursor", "alerts", ["project", "cursor", *filtered_columns])
    op.add_column("activity", sa.Column("alert_cursor", sa.BigInteger(), nullable=False, server_default="0"))
    op.drop_index("stories_by_subject", "stories")
    op.drop_column("stories", "vector")
    op.drop_column("stories", "alerts")
    op.add_column("stories", sa.Column("signatures", sa.LargeBinary(), nullable=False, server_default=""))
    op.add_column("stories", sa.Column("stages", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("stories", sa.Column("expires_at", sa.Double()))
    op.add_column("stories", sa.Column("merged_into", sa.BigInteger()))
    op.create_index("stories_by_expiry", "stories", ["project", "expires_at"])


def _create_tables() -> None:
    op.create_table(
        "near_misses",
        sa.Column("cursor", _ROW_ID, primary_key=True),
        sa.Column("project", sa.Text(), sa.ForeignKey("projects.name"), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("id", "entity", "scenario", "text", "at")),
        *(sa.Column(name, sa.Text()) for name in ("author", "link")),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("release", "gate")),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("certified", "muted")),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("why", "counterparts")),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("story", sa.BigInteger(), nullable=False),
        sa.UniqueConstraint("project", "id", "entity", "scenario"),
        sa.Index("near_misses_by_cursor", "project", "cursor"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "search_documents",
        sa.Column("number", _ROW_ID, primary_key=True),
        sa.Column("project", sa.Text(), sa.ForeignKey("projects.name"), nullable=False),
        sa.Column("is_near_miss", sa.Boolean(), nullable=False),
        sa.Column("cursor", sa.BigInteger(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Index("search_documents_by_cursor", "cursor"),
    )
    op.create_table(
        "story_terms",
        sa.Column("project", sa.Text(), sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("term", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("story", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Index("story_terms_by_story", "project", "story"),
        sqlite_with_rowid=False,
    )


def _analyze_alerts(connection: sa.Connection, project: str, directory: EntityDirectory) -> None:
    """Fill the counterparts, search documents, signatures and postings. No alert changes its story."""
    metadata = sa.MetaData()
    alerts, documents, stories, story_terms = (
        sa.Table(name, metadata, autoload_with=connection, resolve_fks=False)
        for name in ("alerts", "search_documents", "stories", "story_terms")
    )
    update_alert, update_story = (
        table.update().where(table.c.project == project, key_column == sa.bindparam("key"))
        for table, key_column in ((alerts, alerts.c.cursor), (stories, stories.c.id))
    )
    query = alerts.select().filter_by(project=project).order_by(alerts.c.story, alerts.c.cursor)
    index, position = StoryIndex(), (-1, 0)
    while rows := connection.execute(
        query.where(sa.tuple_(alerts.c.story, alerts.c.cursor) > position).limit(_ROWS_PER_BATCH)
    ).all():
        counterparts, new_documents, story_rows = [], [], []
        for row in rows:
            explanation = msgspec.convert(row.why, Explanation)
            analysis = analyze_alert(row.text, explanation, row.scenario, row.entity or None, directory)
            # An old story may hold several events. Only that of its first alert was notified.
            if row.story != position[0]:
                signatures = msgspec.msgpack.encode([analysis.signature])
                stages = int(get_implied_stages(analysis.stage))
                story_rows.append({"key": row.story, "signatures": signatures, "stages": stages})
                index.add_postings(OpenStory(row.story, 0, 0, [], Stage.COMMENT), analysis.index_keys)
            position = row.story, row.cursor
            counterparts.append({"key": row.cursor, "counterparts": analysis.counterparts})
            words = build_search_document(row.text, row.author, [row.entity, *analysis.counterparts])
            new_documents.append(
                {"project": project, "is_near_miss": False, "cursor": row.cursor, "words": words}
            )
        connection.execute(update_alert, counterparts)
        connection.execute(documents.insert(), new_documents)
        if story_rows:
            connection.execute(update_story, story_rows)
    if postings := [
        {"project": project, "term": key, "story": story.id}
        for key, indexed_stories in index.postings.items()
        for story in indexed_stories
    ]:
        connection.execute(story_terms.insert(), postings)
