"""Connections, transactions and migrations, for both SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import msgspec
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, create_engine, event, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError
from sqlalchemy.orm import Session

from rarebird.errors import Conflict, CorruptArtifact, InvalidInput, ServiceDown, TooLarge
from rarebird_registry.tables.base import Base

SEARCH_INDEX = "search_index"
"""The full-text index of `search_documents`: an FTS5 table in SQLite, and a GIN index in PostgreSQL."""

_MIGRATION_LOCK_KEY = 7273
_MAX_IDS_PER_QUERY = 5000
# Timeouts are in seconds.
_CONNECT_TIMEOUT = 5
_REWRITE_LOCK_TIMEOUT = 2
# PostgreSQL's program_limit_exceeded, raised for a value that is too long for an index.
_SQLSTATE_LIMIT_EXCEEDED = "54000"


class Database:
    """The connection pool of the database at a SQLAlchemy `url`."""

    def __init__(self, url: str) -> None:
        is_sqlite = url.startswith("sqlite")
        engine_options = (
            {}
            if is_sqlite
            else {"pool_pre_ping": True, "connect_args": {"connect_timeout": _CONNECT_TIMEOUT}}
        )
        try:
            self.engine = create_engine(
                url, pool_size=16, max_overflow=32, hide_parameters=True, **engine_options
            )
        except ArgumentError, ImportError, ValueError:
            raise InvalidInput(
                "RAREBIRD_DATABASE_URL has the form postgresql+psycopg://USER:PASSWORD@HOST/DATABASE."
            ) from None
        # A read transaction sees one snapshot, as it does in SQLite.
        self._read_engine = self.engine.execution_options(
            **({} if is_sqlite else {"isolation_level": "REPEATABLE READ"})
        )
        # SQLite allows one writer at a time. This lock is fairer than its busy-timeout polling.
        self._write_lock = threading.Lock() if is_sqlite else nullcontext()
        if is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))

    def migrate(self) -> None:
        """Upgrade the schema to the latest revision. Raise `CorruptArtifact` if it is already newer."""
        with self.begin_transaction() as db:
            if self.engine.dialect.name == "postgresql":
                db.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK_KEY})
            try:
                command.upgrade(build_migration_config(db.connection()), "head")
            except CommandError:
                raise CorruptArtifact("The database was written by a newer Rarebird. Upgrade.") from None

    def check_health(self) -> None:
        """Raise `DBAPIError` unless the `projects` table can be queried."""
        with self.engine.connect() as connection:
            connection.execute(text("SELECT 1 FROM projects LIMIT 1"))

    def rewrite_files(self) -> None:
        """Vacuum the database, copying live rows to new pages.

        Raise if a long transaction, such as a backup, prevents it.
        """
        with self._write_lock, closing(self.engine.raw_connection()) as pooled_connection:
            connection: Any = pooled_connection.driver_connection
            pooled_connection.detach()
            if self.engine.dialect.name == "postgresql":
                connection.rollback()
                connection.autocommit = True
                connection.execute(f"SET lock_timeout = '{_REWRITE_LOCK_TIMEOUT}s'")
                connection.execute(f"VACUUM (FULL, ANALYZE) {', '.join(Base.metadata.tables)}")
                return
            connection.execute(f"PRAGMA busy_timeout = {1000 * _REWRITE_LOCK_TIMEOUT}")
            # FTS5 keeps the words of a deleted row until it merges their segment.
            connection.execute(f"INSERT INTO {SEARCH_INDEX}({SEARCH_INDEX}) VALUES ('optimize')")
            connection.execute("VACUUM")
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if is_busy:
                raise ServiceDown("The write-ahead log cannot be truncated while a reader is using it.")

    def begin_read(self) -> AbstractContextManager[Session]:
        """Open a read-only transaction."""
        return self.begin_transaction(read_only=True)

    @contextmanager
    def begin_transaction(self, read_only: bool = False) -> Iterator[Session]:
        """Yield a session that commits on success and rolls back on an exception.

        `session.info["writes"]` is `not read_only`. Raise `Conflict` for a constraint violation, `TooLarge`
        for a value that is too long to index, and `ServiceDown` for an operational error.
        """
        is_write = not read_only
        try:
            with (
                self._write_lock if is_write else nullcontext(),
                Session(self.engine if is_write else self._read_engine, info={"writes": is_write}) as db,
                db.begin(),
            ):
                yield db
        except IntegrityError:
            raise Conflict("Somebody made the same change at the same time. Try again.") from None
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _SQLSTATE_LIMIT_EXCEEDED:
                raise TooLarge("An id or a name is too long for the database. Nothing was stored.") from None
            if not (isinstance(error, OperationalError) or error.connection_invalidated):
                raise
            cause = str(error.orig).partition("\n")[0][:200]
            raise ServiceDown(f"The database failed ({cause}). Nothing was stored; try again.") from None


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "busy_timeout=30000"):
        connection.execute(f"PRAGMA {pragma}")


def build_migration_config(connection: Connection) -> Config:
    """Return the Alembic configuration that runs the migrations on `connection`."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def is_in_metadata(name: str | None, *_: object) -> bool:
    """Alembic's `include_name` hook. It excludes the full-text index and its shadow tables."""
    return not (name or "").startswith(SEARCH_INDEX)


def convert_row[T](row: object, schema_type: type[T]) -> T:
    """Convert a JSON value, or an ORM row by its column names, to `schema_type`."""
    return msgspec.convert(row, schema_type, from_attributes=True)


def to_builtins(value: object) -> Any:
    """Convert `value` to the built-in types that a JSON column accepts."""
    return msgspec.to_builtins(value)


def insert_missing_rows(db: Session, table: type[Base], rows: Sequence[Mapping[str, object]]) -> None:
    """Insert `rows`, skipping those that violate a unique constraint."""
    if rows:
        dialect = sqlite if db.get_bind().dialect.name == "sqlite" else postgresql
        db.connection().execute(dialect.insert(table).on_conflict_do_nothing(), rows)


def iter_chunks[T](items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Yield slices of `items` that fit the database's limit on the parameters of an IN clause."""
    return (items[start : start + _MAX_IDS_PER_QUERY] for start in range(0, len(items), _MAX_IDS_PER_QUERY))
