"""Removing a project. Its orphaned artifacts are garbage-collected later."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from rarebird_registry.admin import keys
from rarebird_registry.erasure import request_rewrite
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.tables.base import Base
from rarebird_registry.tables.training import JobRow
from rarebird_runtime.server import rpc


@rpc
def remove_project(db: Session, project: str) -> None:
    """Delete all rows of `project`, and revoke the keys' access to it."""
    # `finish_job` locks the job's row and then the project's, so the opposite order could deadlock.
    db.execute(select(JobRow.id).filter_by(project=project).order_by(JobRow.id).with_for_update())
    project_row = get_project_row(db, project)
    for table in reversed(Base.metadata.sorted_tables):
        if "project" in table.c:
            db.execute(delete(table).filter_by(project=project))
    db.delete(project_row)
    request_rewrite(db)
    append_audit_log(db, "", f"removed the project {project}")
    keys.revoke_project_access(db, project)
