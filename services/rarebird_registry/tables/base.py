"""The declarative base, and the column types that the tables share."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, mapped_column

from rarebird_runtime.context import actor


def format_utc_now(days_ago: int = 0) -> str:
    """Return the current time minus `days_ago` days, as an ISO 8601 timestamp in UTC."""
    return (datetime.now(UTC) - timedelta(days_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def generate_uid() -> str:
    """Return a random 64-bit identifier in hexadecimal."""
    return secrets.token_hex(8)


class SanitizedText(TypeDecorator[str]):
    """Text in which NUL is stored as U+FFFD. A post may contain NUL, which PostgreSQL rejects."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


class EntityText(SanitizedText):
    """An entity name. `None` is stored as the empty string, since NULLs never collide in a unique index."""

    cache_ok = True
    should_evaluate_none = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return super().process_bind_param(value or "", dialect)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value or None


# SQLite auto-increments only a column of type INTEGER, which also has 64 bits there.
_ROW_ID_TYPE = BigInteger().with_variant(Integer, "sqlite")

AutoIncrementKey = Annotated[int, mapped_column(_ROW_ID_TYPE, primary_key=True)]
BigInt = Annotated[int, mapped_column(BigInteger, default=0)]
Count = Annotated[int, mapped_column(default=0)]
Flag = Annotated[bool, mapped_column(default=False)]
Json = Annotated[Any, mapped_column(JSON)]
JsonList = Annotated[list[Any], mapped_column(JSON, default=list)]
CurrentTimestamp = Annotated[str, mapped_column(default=format_utc_now)]
Actor = Annotated[str, mapped_column(default=lambda: actor.get())]
EntityName = Annotated[str | None, mapped_column(EntityText, nullable=False)]
ProjectName = Annotated[str, mapped_column(ForeignKey("projects.name"))]
ProjectKey = Annotated[str, mapped_column(ForeignKey("projects.name"), primary_key=True)]
TextKey = Annotated[str, mapped_column(primary_key=True)]
IntegerKey = Annotated[int, mapped_column(BigInteger, primary_key=True, autoincrement=False)]


class Base(DeclarativeBase):
    """The declarative base of all tables."""

    type_annotation_map = {str: SanitizedText, float: Double}  # noqa: RUF012
