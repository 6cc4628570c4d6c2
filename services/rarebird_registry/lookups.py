"""Name validation, project lookup and audit logging, shared by all handlers."""

import re

from sqlalchemy.orm import Session

from rarebird.errors import InvalidInput, NotFound
from rarebird_registry.database import insert_missing_rows
from rarebird_registry.tables.admin import AuditLogRow
from rarebird_registry.tables.projects import ProjectRow

_NAME_PATTERN = re.compile(r"[^\W_][\w .-]{0,63}(?<! )")


def validate_name(name: str, resource_type: str) -> str:
    """Return `name`, or raise `InvalidInput` with a message that mentions `resource_type`."""
    if not _NAME_PATTERN.fullmatch(name):
        raise InvalidInput(
            f"`{name[:80]}` cannot name a {resource_type}. Use up to 64 letters, digits, spaces, dots and "
            "dashes, starting with a letter or digit."
        )
    return name


def get_project_row(db: Session, name: str, create: bool = False, uid: str | None = None) -> ProjectRow:
    """Return the project's row, locked for update in a write transaction.

    With `create`, insert a missing project. Raise `NotFound` if there is none, or if `uid` is set and differs
    from the row's, which means that the project was removed and recreated.
    """
    if create:
        insert_missing_rows(db, ProjectRow, [{"name": validate_name(name, "project")}])
    row = db.get(ProjectRow, name, with_for_update=db.info["writes"] or None)
    if row is None:
        raise NotFound(f"There is no project `{name[:80]}`. Importing posts or rules into it creates it.")
    if uid not in (None, row.uid):
        raise NotFound(f"The project `{name}` was removed meanwhile, and another now has its name.")
    return row


def append_audit_log(db: Session, project: str, action: str) -> None:
    """Record `action` by the current actor. `project` is empty for a stack-wide action."""
    db.add(AuditLogRow(project=project, what=action))
