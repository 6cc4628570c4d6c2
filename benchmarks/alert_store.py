"""The registry's cost by store size: `python -m benchmarks.alert_store DATA [--postgres] [--alerts N]`.

It calls the handlers in process. The searched alerts are 10,000 stocknet posts, repeated week after week,
with 500 entities and one story per four alerts. Times are medians of wall-clock time.
"""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from itertools import count

import msgspec
from sqlalchemy import String, cast, insert, literal, select, text
from sqlalchemy.orm import Session

from benchmarks.business import load_posts
from benchmarks.report import create_parser, measure_seconds, print_header, print_row
from rarebird.monitoring.search import build_search_document
from rarebird.posts.entity import Entity, EntityList
from rarebird.posts.post import Post
from rarebird.posts.tombstones import Tombstone
from rarebird.schemas.alerts import AlertFilter
from rarebird_registry.alerts import listing, stories
from rarebird_registry.alerts.ingest import commit_batch
from rarebird_registry.database import Database, to_builtins
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import AlertRow, SearchDocumentRow
from rarebird_registry.tables.projects import EntitiesRow
from tests.alert_records import explain_text, make_batch, make_record
from tests.servers import Postgres, create_database

ALERTS_PER_WEEK, ENTITY_COUNT = 10_000, 500
FIRST_DAY = date(2024, 1, 1)


def update_statistics(db: Session) -> None:
    """Analyse a PostgreSQL database now, as autovacuum would within a minute."""
    if db.get_bind().dialect.name == "postgresql":
        db.execute(text("ANALYZE"))


def measure_story_costs(database: Database) -> None:
    """Print the time of one alert, one deletion and a batch, with few and with many open stories."""
    with database.begin_transaction() as db:
        uid, numbers, deleted_numbers = get_project_row(db, "stories", create=True).uid, count(), count()

    def commit_changes(alert_count: int, deletion_count: int = 0) -> None:
        records = [
            make_record(str(number), f"Acme announces strategic partnership with Podly{number} in Europe")
            for number in [next(numbers) for _ in range(alert_count)]
        ]
        tombstones = [Tombstone(str(next(deleted_numbers)), None) for _ in range(deletion_count)]
        with database.begin_transaction() as db:
            commit_batch(db, "stories", make_batch(uid, records, tombstones), "stream", 0)

    print_header("Open stories", "One alert, ms", "One deletion, ms", "An alert in a batch of 500, ms")
    for story_count in (10, 12_000):
        commit_changes(story_count)
        with database.begin_transaction() as db:
            update_statistics(db)
        seconds = [measure_seconds(partial(commit_changes, *counts), 31) for counts in ((1,), (0, 1))]
        seconds.append(measure_seconds(partial(commit_changes, 500), 3) / 500)
        print_row(f"{story_count:,}", *(f"{1000 * value:.2f}" for value in seconds))


def fill_alerts(database: Database, posts: list[Post], week_count: int) -> None:
    """Insert the first week's alerts and documents, and copy them for each later week."""
    entities = [Entity(f"Company {index}", groups=(f"owner {index % 20}",)) for index in range(ENTITY_COUNT)]
    fields = {
        "project": "p",
        "scenario": "M&A",
        "certified": False,
        "release": 1,
        "gate": 1,
        "counterparts": [],
    }
    alerts = [
        fields
        | {"cursor": index + 1, "id": str(index), "text": post.text, "at": f"{FIRST_DAY}T12:00:00Z"}
        | {
            "entity": f"Company {index // 4 % ENTITY_COUNT}",
            "story": index // 4 + 1,
            "score": index % 100 / 100,
        }
        | {"why": to_builtins(explain_text(post.text))}
        for index, post in enumerate(posts)
    ]
    documents = [
        {"project": "p", "is_near_miss": False, "cursor": alert["cursor"]}
        | {"words": build_search_document(alert["text"], None, [alert["entity"]])}
        for alert in alerts
    ]
    with database.begin_transaction() as db:
        get_project_row(db, "p", create=True).entities_version = 1
        db.add(EntitiesRow(project="p", version=1, content=msgspec.json.encode(EntityList(1, entities))))
        for table, rows in ((AlertRow.__table__, alerts), (SearchDocumentRow.__table__, documents)):
            db.execute(insert(table), rows)
            for week in range(1, week_count):
                cursor = table.c.cursor + week * ALERTS_PER_WEEK
                changes = {"cursor": cursor}
                if "story" in table.c:
                    changes["id"], changes["story"] = (
                        cast(cursor, String),
                        table.c.story + week * ALERTS_PER_WEEK,
                    )
                    changes["at"] = literal(f"{FIRST_DAY + timedelta(weeks=week)}T12:00:00Z")
                columns = {name: column for name, column in table.c.items() if name != "number"} | changes
                first_week = select(*columns.values()).where(
                    table.c.project == "p", table.c.cursor <= ALERTS_PER_WEEK
                )
                db.execute(insert(table).from_select(list(columns), first_week))
        update_statistics(db)


def measure_searches(database: Database, week_count: int) -> None:
    """Print the time of the first page of alerts and of stories, for each filter."""
    quarter = AlertFilter(since=f"{FIRST_DAY + timedelta(weeks=week_count - 13)}T00:00:00Z")
    filters = {
        "none": AlertFilter(),
        "`allergan`, last quarter": replace(quarter, search="allergan"),
        "`allergan`": AlertFilter(search="allergan"),
        "a word in no alert": AlertFilter(search="zanzibrook"),
        '`"to buy" -rumor`, last quarter': replace(quarter, search='"to buy" -rumor'),
        "`aapl` (a common word), last quarter": replace(quarter, search="aapl"),
        "last quarter": quarter,
        "one entity, last quarter": replace(quarter, entities=["Company 7"]),
        "one entity": AlertFilter(entities=["Company 7"]),
        "a group of 25, last quarter, score 0.9": replace(quarter, groups=["owner 7"], min_score=0.9),
        "one week, a year ago": AlertFilter(since="2024-12-01T00:00:00Z", until="2024-12-07T23:59:59Z"),
    }
    print_header("Filter", "Matches", "Up to 1,000 alerts, ms", "50 stories, ms")
    for name, filter in filters.items():
        with database.begin_read() as db:
            match_count = sum(volume.alerts for volume in listing.list_alert_volumes(db, "p", filter))
            seconds = (
                measure_seconds(partial(listing.list_alerts, db, "p", 0, 1000, filter, None, None), 3),
                measure_seconds(partial(stories.list_stories, db, "p", None, 50, filter), 3),
            )
        print_row(name, f"{match_count:,}", *(f"{1000 * value:.0f}" for value in seconds))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--postgres", action="store_true", help="start a PostgreSQL server; the default is SQLite"
    )
    parser.add_argument("--alerts", type=int, default=1_000_000)
    arguments = parser.parse_args()
    posts = load_posts(arguments.data / "mentions" / "stocknet.jsonl.gz")[::9][-ALERTS_PER_WEEK:]
    with ExitStack() as resources:
        if arguments.postgres:
            url = create_database(resources.enter_context(Postgres()).url)
        else:
            url = f"sqlite:///{resources.enter_context(tempfile.TemporaryDirectory())}/registry.db"
        database = Database(url)
        resources.callback(database.engine.dispose)
        database.migrate()
        measure_story_costs(database)
        fill_alerts(database, posts, week_count := arguments.alerts // ALERTS_PER_WEEK)
        measure_searches(database, week_count)


if __name__ == "__main__":
    main()
