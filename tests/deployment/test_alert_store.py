"""Search, near misses and story edits, called in-process on SQLite and on PostgreSQL."""

from pathlib import Path

import msgspec
import pytest
from alembic import command
from sqlalchemy import MetaData, Table, func, select, text

from rarebird.errors import InvalidInput, NotFound
from rarebird.posts.entity import Entity, EntityList
from rarebird.posts.tombstones import Tombstone
from rarebird.schemas.alerts import AlertFilter, MuteKind
from rarebird_registry.admin.project_removal import remove_project
from rarebird_registry.alerts import listing, mutes, near_misses, stories
from rarebird_registry.alerts.ingest import commit_batch
from rarebird_registry.alerts.story_assignment import to_unix_time
from rarebird_registry.database import Database, build_migration_config, to_builtins
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import SearchDocumentRow, StoryRow, StoryTermRow
from rarebird_registry.tables.projects import EntitiesRow
from tests.alert_records import make_batch, make_record
from tests.servers import create_database

ENTITIES = [
    Entity("Acme", groups=("Ann", "Tech")),
    Entity("Bolt", groups=("Ann",)),
    Entity("Ombrelith", tickers=("OMB",)),
    Entity("O'Dell :x 5%", groups=("Odd",)),
]


class AlertStore:
    """Calls the registry's handlers for one project, each in its own transaction."""

    def __init__(self, database, project="p"):
        self.database, self.project = database, project
        with database.begin_transaction() as db:
            row = get_project_row(db, project, create=True)
            row.entities_version, self.uid = 1, row.uid
            db.add(
                EntitiesRow(project=project, version=1, content=msgspec.json.encode(EntityList(1, ENTITIES)))
            )

    def call_handler(self, handler, *arguments):
        with self.database.begin_transaction() as db:
            return handler(db, self.project, *arguments)

    def commit_records(self, *records, tombstones=()):
        self.call_handler(commit_batch, make_batch(self.uid, records, tombstones), "stream", 0)

    def list_ids(self, **filters):
        alerts = self.call_handler(listing.list_alerts, 0, 1000, AlertFilter(**filters), None, None)
        return "".join(alert.id for alert in alerts)

    def list_story_sizes(self, **filters):
        listed_stories = self.call_handler(stories.list_stories, None, 1000, AlertFilter(**filters))
        return {story.id: story.alerts for story in listed_stories}

    def count_rows(self, table):
        with self.database.begin_read() as db:
            return db.scalar(select(func.count()).select_from(table))


@pytest.fixture
def store(database):
    return AlertStore(database)


def test_filters_select_alerts_and_their_stories(store):
    AlertStore(store.database, "other").commit_records(make_record("z", "Acme acquires Podly"))
    store.commit_records(
        make_record("a", "Acme acquires Podly for a huge sum", author="Wire_News"),
        make_record("b", "Acme is buying Podly &amp; its café", at="2030-01-02T00:00:00Z", score=0.6),
        make_record("c", "Bolt to buy $OMB, 星辰光学 says", "Bolt", "2030-03-01T00:00:00Z"),
        make_record("d", "Ombrelith acquisition of AT&T's 3.5% stake", "Ombrelith", "2030-04-01T00:00:00Z"),
    )
    expected_by_query = {
        "PODLY": "ab",
        "podly cafe": "b",
        "acqui*": "ad",
        '"podly for"': "a",
        '"for podly"': "",
        '"sum acme"': "",
        "podly -huge": "b",
        "huge OR bolt": "ac",
        "podly (huge OR NOT buying)": "a",
        "podly NOT (huge sum)": "b",
        "huge NEAR/2 (podly OR bolt)": "a",
        "huge NEAR/1 podly": "",
        "from:@wire_news": "a",
        "Ombrelith": "cd",
        "$OMB": "c",
        "光学": "c",
        "AT&T's 3.5%": "d",
        '"\'; DROP TABLE alerts --"': "",
        " ": "abcd",
    }
    assert {query: store.list_ids(search=query) for query in expected_by_query} == expected_by_query
    assert store.list_ids(since="2030-01-02T00:00:00Z", until="2030-03-01T00:00:00Z") == "bc"
    assert store.list_ids(min_score=0.9, search="podly") == "a"
    assert store.list_ids(groups=["ann"]) == "abc"
    assert store.list_ids(groups=["Odd"]) == ""
    assert store.list_ids(groups=["Tech"], entities=["$OMB"]) == "abd"
    assert store.list_story_sizes(search="cafe OR bolt") == {2: 1, 1: 2}
    with pytest.raises(NotFound, match=r"no group `Bob`\. It has: ann, odd, tech"):
        store.list_ids(groups=["Bob"])
    for query in ('"podly', "-podly", "😀", "a NEAR/2 b NEAR/2 c", "a " * 600):
        with pytest.raises(InvalidInput, match="In `search`"):
            store.list_ids(search=query)


def test_a_deleted_or_edited_posts_words_leave_the_index_and_the_files(store, tmp_path):
    store.commit_records(*(make_record(f"k{number}", f"Acme acquires Keep{number}") for number in range(50)))
    store.commit_records(
        make_record("a", "Acme acquires Zanzibrook"),
        make_record("b", "Acme acquires Quillonet"),
        make_record("c", "Acme acquires Vexmoor", score=0.4),
    )
    edited_text = "Acme acquires Podly"
    store.commit_records(
        make_record("b", edited_text),
        tombstones=[Tombstone("a", None), Tombstone("b", edited_text), Tombstone("c", None)],
    )
    assert store.list_ids(search="zanzibrook OR quillonet") == store.list_ids(near_misses=True) == ""
    assert store.list_ids(search="podly") == "b"
    store.database.rewrite_files()
    if store.database.engine.dialect.name == "sqlite":
        stored_bytes = b"".join(path.read_bytes() for path in Path(tmp_path).glob("*.db*"))
    else:
        with store.database.begin_transaction() as db:
            db.execute(text("CHECKPOINT"))
            query = "SELECT pg_read_binary_file(pg_relation_filepath(:name))"
            relations = ("search_index", "search_documents", "alerts", "near_misses", "stories")
            stored_bytes = b"".join(db.scalar(text(query), {"name": name}) for name in relations)
    assert b"podly" in stored_bytes
    assert [word for word in (b"anzibrook", b"uillonet", b"exmoor") if word in stored_bytes] == []
    store.call_handler(remove_project)
    assert store.count_rows(SearchDocumentRow) == store.count_rows(StoryTermRow) == 0


def test_near_misses_are_bounded_searchable_and_never_also_alerts(store, monkeypatch):
    records = [
        make_record(id, f"Acme may acquire {name}", score=0.4)
        for id, name in zip("abc", ["Podly", "Newsly", "Orm"], strict=True)
    ]
    store.commit_records(*records, records[0])
    store.commit_records(*records)
    assert (store.list_ids(), store.list_ids(near_misses=True)) == ("", "abc")
    store.commit_records(make_record("a", "Acme may acquire Podly"))
    store.commit_records(*records)
    assert (store.list_ids(search="acme"), store.list_ids(near_misses=True, search="acme")) == ("a", "bc")
    store.call_handler(mutes.add_mute, MuteKind.PATTERN, "newsly")
    assert store.list_ids(near_misses=True) == "c"
    monkeypatch.setattr(near_misses, "MAX_NEAR_MISSES", 2)
    store.commit_records(*(make_record(str(number), "Acme", score=0.4) for number in range(100)))
    assert store.list_ids(near_misses=True, muted=True) == "9899"
    assert store.count_rows(SearchDocumentRow) == 3


def test_a_merge_and_a_split_move_alerts_and_direct_later_ones(store):
    store.commit_records(
        make_record("a", "Acme acquires Podly"),
        make_record("b", "Acme acquires Pod Holdings"),
        make_record("c", "Bolt acquires Newsly", "Bolt"),
    )
    with pytest.raises(InvalidInput, match="differ in their scenario or entity"):
        store.call_handler(stories.merge_stories, 1, [3])
    merged = store.call_handler(stories.merge_stories, 1, [2])
    assert (merged.alerts, merged.counterparts) == (2, ["Podly", "Pod Holdings"])
    assert store.call_handler(stories.get_story, 2) == merged
    store.commit_records(make_record("d", "Acme to buy Pod Holdings"))
    assert store.list_ids(story=2) == "abd"

    store.call_handler(mutes.add_mute, MuteKind.STORY, "1")
    for cursors, message in (([3], "has no alert 3"), ([1, 2, 4], "not all"), ([], "some of the 3")):
        with pytest.raises(InvalidInput, match=message):
            store.call_handler(stories.split_story, 1, cursors)
    split = store.call_handler(stories.split_story, 1, [2, 4])
    assert (split.id, split.lead.id, split.muted) == (4, "b", False)
    store.commit_records(
        make_record("e", "Pod Holdings acquired by Acme"), make_record("f", "Acme buys Podly")
    )
    assert store.list_story_sizes(muted=True) == {4: 3, 3: 1, 1: 2}


def test_an_old_story_with_no_alerts_is_deleted_with_its_postings(store):
    store.commit_records(make_record("a", "Acme acquires Podly", at="2020-01-01T00:00:00Z"))
    store.commit_records(tombstones=[Tombstone("a", None)])
    assert store.count_rows(StoryRow) == store.count_rows(StoryTermRow) == 0


def test_the_work_of_an_alert_and_a_deletion_does_not_grow_with_the_open_stories(open_database):
    """SQLite's progress handler counts virtual machine instructions, which no clock affects."""
    store, instruction_counts = AlertStore(open_database("sqlite")), [0]

    def count_instruction():
        instruction_counts[-1] += 1

    def commit_stories(numbers):
        store.commit_records(*(make_record(str(n), f"Acme launches Falcon {n}") for n in numbers))

    costs = []
    for start, end in ((0, 10), (11, 1000)):
        commit_stories(range(start, end))
        with store.database.engine.connect() as connection:
            driver_connection = connection.connection.driver_connection
        driver_connection.set_progress_handler(count_instruction, 1)
        instruction_counts[-1] = 0
        commit_stories([end])
        store.commit_records(tombstones=[Tombstone(str(end), None)])
        costs.append(instruction_counts[-1])
        driver_connection.set_progress_handler(None, 1)
    assert 0 < costs[1] < 2 * costs[0]


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_migrated_alerts_are_searchable_and_their_stories_continue(dialect, request, tmp_path):
    is_sqlite = dialect == "sqlite"
    database = Database(
        f"sqlite:///{tmp_path}/old.db"
        if is_sqlite
        else create_database(request.getfixturevalue("postgres_url"))
    )
    request.addfinalizer(database.engine.dispose)
    with database.begin_transaction() as db:
        command.upgrade(build_migration_config(db.connection()), "0003")
    store, record = AlertStore(database), make_record("a", "Acme to buy $OMB")
    with database.begin_transaction() as db:
        alerts, old_stories = (
            Table(name, MetaData(), autoload_with=db.connection()) for name in ("alerts", "stories")
        )
        fields = to_builtins(record.result) | {
            "project": "p",
            "cursor": 1,
            "story": 1,
            "muted": False,
            "request": "",
        }
        fields |= {"at": record.created_at, "stored_at": record.created_at, "told_in": "", "notified": True}
        fields |= dict.fromkeys(("first", "last"), to_unix_time(record.created_at)) | {
            "alerts": 1,
            "vector": b"",
        }
        for table, row in ((alerts, fields), (old_stories, fields | {"id": 1})):
            db.execute(table.insert(), {column.name: row.get(column.name) for column in table.c})
        get_project_row(db, "p").alerts = get_project_row(db, "p").stories = 1
    database.migrate()
    store.commit_records(make_record("b", "Ombrelith is acquired by Acme"))
    assert store.list_ids(search="ombrelith", story=1) == "ab"
    assert store.call_handler(stories.get_story, 1).lead.counterparts == ["Ombrelith"]
