"""Registry functions called in-process, on SQLite and on PostgreSQL."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text, update

from rarebird.errors import CorruptArtifact, Unauthorized
from rarebird.options import Options
from rarebird.schemas.connections import SourceSpec
from rarebird.schemas.projects import ShardRef
from rarebird_registry.admin import keys
from rarebird_registry.connections import leases, specs
from rarebird_registry.database import is_in_metadata, to_builtins
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.base import Base
from rarebird_registry.tables.connections import SourceRow
from rarebird_registry.tables.training import JobRow
from rarebird_registry.training import jobs


def test_the_migrations_match_the_table_definitions(database):
    database.migrate()
    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_in_metadata})
        assert compare_metadata(context, Base.metadata) == []


def test_a_database_with_a_newer_schema_version_is_rejected(database):
    with database.begin_transaction() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CorruptArtifact, match="newer Rarebird"):
        database.migrate()


def test_a_key_is_stored_only_as_its_hash(database):
    with database.begin_transaction() as db:
        keys.ensure_admin_key(db, "the first key")
        secret = keys.create_key(db, "ann", "reader", []).secret
    with database.begin_transaction() as db:
        assert secret[3:] not in str(db.execute(text("SELECT * FROM keys")).all())
        assert keys.authenticate(db, secret).name == "ann"
        keys.revoke_key(db, "ann")
        with pytest.raises(Unauthorized):
            keys.authenticate(db, secret)


def test_only_one_concurrent_relay_leases_a_source_until_the_lease_expires(database):
    with database.begin_transaction() as db:
        specs.add_source(db, "p", SourceSpec("in", "redis", "redis://127.0.0.1", stream="s"))

    def count_leases(relay):
        with database.begin_transaction() as db:
            return len(leases.renew_leases(db, relay, False).sources)

    with ThreadPoolExecutor(8) as executor:
        assert sum(executor.map(count_leases, "abcdefgh")) == 1
    with database.begin_transaction() as db:
        db.execute(update(SourceRow).values(leased_until=time.time() - 1))
    assert count_leases("z") == 1


def test_a_job_that_no_worker_finishes_fails_after_max_attempts(database):
    with database.begin_transaction() as db:
        project = get_project_row(db, "p", create=True)
        project.sheet_version = project.rules = 1
        project.shards = to_builtins([ShardRef("shard", 1)])
        job_id = jobs.start_job(db, "p", Options(), None, False).id
    attempts = []
    for _ in range(jobs.MAX_ATTEMPTS + 2):
        with database.begin_transaction() as db:
            attempts += [attempt for _, attempt in jobs.claim_jobs(db)]
            assert jobs.claim_jobs(db) == []
            db.execute(update(JobRow).values(heartbeat=0))
    assert attempts == [1, 2, 3, 4]
    with database.begin_read() as db:
        job = jobs.get_job(db, "p", job_id)
    assert job.state == "failed"
    assert "No worker finished" in job.error
