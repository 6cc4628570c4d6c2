"""Alembic's environment. It runs the migrations on the connection that `Database.migrate` passes."""

from alembic import context

from rarebird_registry.database import is_in_metadata
from rarebird_registry.tables.base import Base

context.configure(
    context.config.attributes["connection"], target_metadata=Base.metadata, include_name=is_in_metadata
)
context.run_migrations()
