"""Audit rounds that version 0.1 stored become sequential audits, on SQLite and on PostgreSQL."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from rarebird.review import Label, Review
from rarebird.schemas.releases import AuditState
from rarebird_registry.database import Database, build_migration_config
from rarebird_registry.training import audits, gates, releases, reviews
from tests.servers import create_database

RELEASED_HOME = Path(__file__).parents[1] / "fixtures" / "0.1.0" / "home.zip"
PROJECT = "kept"
_COPIED_TABLES = "projects", "sheets", "releases", "scenarios", "pool", "rounds", "draws", "reviews"


@pytest.fixture(params=["sqlite", "postgresql"])
def migrated_database(request, tmp_path):
    """The released registry, in which Partnership is certified and M&A has an open round."""
    with zipfile.ZipFile(RELEASED_HOME) as home_zip:
        released_database = database = Database(f"sqlite:///{home_zip.extract('registry.db', tmp_path)}")
    if request.param == "postgresql":
        database = Database(create_database(request.getfixturevalue("postgres_url")))
        with released_database.engine.connect() as source, database.engine.begin() as target:
            command.upgrade(build_migration_config(target), "0001")
            for name in _COPIED_TABLES:
                rows = source.execute(sa.Table(name, sa.MetaData(), autoload_with=source).select()).mappings()
                target.execute(
                    sa.Table(name, sa.MetaData(), autoload_with=target).insert(), list(map(dict, rows))
                )
            target.execute(sa.text("SELECT setval('reviews_number_seq', MAX(number)) FROM reviews"))
    database.migrate()
    yield database
    database.engine.dispose()
    released_database.engine.dispose()


def get_gate(db, scenario):
    return gates.get_gate(gates.get_scenario_row(db, PROJECT, None, scenario))


def test_a_stored_certificate_survives_a_change_of_target_but_not_a_correction(migrated_database):
    with migrated_database.begin_transaction() as db:
        stored_gate = get_gate(db, "Partnership")
        gates.refresh_all_gates(db)
        for target in (0.9, 0.3):
            releases.set_target(db, PROJECT, "Partnership", target, None)
        gate = get_gate(db, "Partnership")
        assert (gate.certified, gate.threshold, gate.bound) == (
            True,
            stored_gate.threshold,
            stored_gate.bound,
        )
        assert gate.measured_precision.answer_count == 4
        assert audits.get_audit(db, PROJECT, "Partnership", None).state == AuditState.CERTIFIED
        answer = next(review for review in reviews.list_reviews(db, PROJECT, "Partnership") if review.draw)
        reviews.save_reviews(
            db, PROJECT, [Review(answer.id, "Partnership", Label.NO, answer.entity, answer.draw)]
        )
        assert not get_gate(db, "Partnership").certified


def test_an_open_round_serves_its_draws_in_their_order_and_their_answers_count(migrated_database, tmp_path):
    with zipfile.ZipFile(RELEASED_HOME) as home_zip:
        path = home_zip.extract("registry.db", tmp_path / "unmigrated")
    with closing(sqlite3.connect(path)) as released:
        tokens = [
            draw for (draw,) in released.execute("SELECT draw FROM draws WHERE scenario = 'M&A' ORDER BY 1")
        ]
    with migrated_database.begin_transaction() as db:
        items = audits.draw_audit_items(db, PROJECT, "M&A", None, 100)
        assert [item.draw for item in items] == tokens
        reviews.save_reviews(
            db, PROJECT, [Review(item.id, "M&A", Label.YES, item.entity, item.draw) for item in items]
        )
        audit = audits.get_audit(db, PROJECT, "M&A", None)
        assert (audit.round, audit.answered, audit.waiting) == (1, len(tokens), True)
        assert get_gate(db, "M&A").measured_precision.estimate == 1
