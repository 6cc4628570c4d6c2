"""The tables of API keys and the audit log."""

from sqlalchemy.orm import Mapped, mapped_column

from rarebird_registry.tables.base import (
    Actor,
    AutoIncrementKey,
    Base,
    CurrentTimestamp,
    Flag,
    JsonList,
    TextKey,
)


class KeyRow(Base):
    """An API key."""

    __tablename__ = "keys"
    name: Mapped[TextKey]
    hash: Mapped[str] = mapped_column(unique=True)
    """SHA-256 of the secret, in hexadecimal."""
    role: Mapped[str]
    projects: Mapped[JsonList]
    """Names of the projects that the key may access. Empty means all projects."""
    created_at: Mapped[CurrentTimestamp]
    revoked: Mapped[Flag]


class AuditLogRow(Base):
    """One entry of the audit log."""

    __tablename__ = "changes"
    id: Mapped[AutoIncrementKey]
    project: Mapped[str] = mapped_column(index=True)
    """Empty for a stack-wide action, such as a key change."""
    at: Mapped[CurrentTimestamp]
    who: Mapped[Actor]
    what: Mapped[str]
    """Description of the action."""
