"""Creating and describing projects."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rarebird.schemas.projects import Project, ShardRef
from rarebird_registry.database import convert_row
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.projects import ProjectRow
from rarebird_registry.tables.training import ReviewRow
from rarebird_runtime.server import rpc


def _describe_project(db: Session, row: ProjectRow) -> Project:
    shards = convert_row(row.shards, list[ShardRef])
    review_count = db.scalar(select(func.count()).where(ReviewRow.project == row.name))
    derived_fields = {
        "shards": shards,
        "posts": sum(shard.posts for shard in shards),
        "reviews": review_count,
    }
    stored_fields = {
        name: getattr(row, name) for name in Project.__dataclass_fields__ if name not in derived_fields
    }
    return Project(**stored_fields, **derived_fields)  # type: ignore[arg-type]


@rpc
def create_project(db: Session, project: str) -> Project:
    """Create the project unless it exists, and return it."""
    return _describe_project(db, get_project_row(db, project, create=True))


@rpc
def get_project(db: Session, project: str) -> Project:
    """Return the project, or raise `NotFound`."""
    return _describe_project(db, get_project_row(db, project))


@rpc
def list_projects(db: Session) -> list[Project]:
    """Return all projects, by name."""
    return [_describe_project(db, row) for row in db.scalars(select(ProjectRow).order_by(ProjectRow.name))]
