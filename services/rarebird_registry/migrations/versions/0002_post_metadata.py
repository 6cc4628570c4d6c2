"""Add the post's metadata to reviews, and hashes of earlier texts to tombstones."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ALERTS_OF_REVIEW = "FROM alerts WHERE alerts.project = reviews.project AND alerts.id = reviews.id"


def upgrade() -> None:
    """Add the columns, and backfill each training review's metadata from the post's alerts."""
    op.add_column("tombstones", sa.Column("original_key", sa.BigInteger(), nullable=True))
    op.add_column("tombstones", sa.Column("edit_keys", sa.JSON(), nullable=False, server_default="[]"))
    for column, alert_column in {"author": "author", "created_at": "at", "link": "link"}.items():
        op.add_column("reviews", sa.Column(column, sa.Text(), nullable=True))
        op.execute(
            f"UPDATE reviews SET {column} = (SELECT MIN(alerts.{alert_column}) {_ALERTS_OF_REVIEW}) "
            "WHERE draw IS NULL"
        )
