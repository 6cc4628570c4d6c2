"""The connections' migration and queries, on SQLite and on PostgreSQL, and the result backend's timeouts."""

import os
import subprocess
import sys

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import insert, select

from rarebird.posts.tombstones import Tombstone
from rarebird.schemas.connections import AccountDeletion
from rarebird_registry.alerts.deletion import apply_tombstones
from rarebird_registry.connections import accounts
from rarebird_registry.database import Database, build_migration_config
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.connections import DestinationRow
from rarebird_registry.tombstones import get_latest_texts
from tests.stack import build_environment


def test_the_migration_preserves_the_signing_key_of_a_stored_webhook(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/registry.db")
    specs = {
        secret: {"kind": kind, "secret": secret}
        for kind, secret in [("webhook", "abcd"), ("webhook", "whsec_YQ=="), ("redis", "password")]
    }
    with database.begin_transaction() as db:
        config = build_migration_config(db.connection())
        command.upgrade(config, ScriptDirectory.from_config(config).get_revision("0006").down_revision)
        get_project_row(db, "p", create=True)
        db.execute(
            insert(DestinationRow),
            [{"project": "p", "name": name, "spec": spec} for name, spec in specs.items()],
        )
    database.migrate()
    with database.begin_read() as db:
        secrets = {row.name: row.spec["secret"] for row in db.scalars(select(DestinationRow))}
    database.engine.dispose()
    assert secrets == {"abcd": "whsec_YWJjZA==", "whsec_YQ==": "whsec_YQ==", "password": "password"}


def test_an_account_deletion_is_expanded_once(database):
    edited_id, account_ids = (
        "at://did:plc:ann/app.bsky.feed.post/1",
        ["account://did:plc:ann", "account://x/1"],
    )
    with database.begin_transaction() as db:
        accounts.save_post_accounts(db, "p", {"5": "account://x/1", "6": "account://x/12"}, None)
        tombstones = [*map(Tombstone, [*account_ids, "accountant"]), Tombstone(edited_id, "edited text")]
        apply_tombstones(db, get_project_row(db, "p"), tombstones)
    with database.begin_read() as db:
        [deletion] = accounts.list_account_deletions(db)
    assert deletion == AccountDeletion("p", account_ids, [], ["5", edited_id])
    with database.begin_transaction() as db:
        accounts.finish_account_deletion(db, deletion)
        assert accounts.list_account_deletions(db) == []
        assert get_latest_texts(db, "p", ["5", "6", edited_id]) == {"5": None, edited_id: None}


def test_the_redis_result_backend_has_timeouts(redis_url, tmp_path):
    code = "import rarebird_runtime.queue as q; print(q.get_celery_app().backend.connparams)"
    environment = os.environ | build_environment(
        {"broker_url": redis_url, "secret": "s" * 16, "home": tmp_path}
    )
    parameters = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert "'socket_timeout': 10.0" in parameters
    assert "'socket_connect_timeout': 10.0" in parameters
