"""Reading the audit log."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.schemas.access import AuditLogEntry
from rarebird_registry.database import convert_row
from rarebird_registry.tables.admin import AuditLogRow
from rarebird_runtime.server import rpc


@rpc
def list_audit_log(db: Session, project: str, limit: int) -> list[AuditLogEntry]:
    """Return up to `limit` entries, newest first. An empty `project` selects stack-wide actions."""
    query = select(AuditLogRow).filter_by(project=project).order_by(AuditLogRow.id.desc()).limit(limit)
    return [convert_row(row, AuditLogEntry) for row in db.scalars(query)]
