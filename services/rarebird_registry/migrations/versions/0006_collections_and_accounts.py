"""Add collections, handles, post accounts and sealed deliveries, and re-encode webhook secrets."""

from base64 import b64decode, b64encode
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    """Change the schema. A delivery that was attempted is sealed."""
    op.add_column("sources", sa.Column("collection", sa.JSON(), nullable=True))
    op.add_column(
        "deliveries", sa.Column("is_sealed", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute("UPDATE deliveries SET is_sealed = TRUE WHERE attempts > 0")
    op.create_table(
        "handles",
        sa.Column("project", sa.Text(), sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("handle", sa.Text(), primary_key=True),
        sa.Column("did", sa.Text(), nullable=True),
        sa.Column("resolved_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "post_accounts",
        sa.Column("project", sa.Text(), sa.ForeignKey("projects.name"), primary_key=True),
        sa.Column("account", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
    )
    _encode_webhook_secrets()


def _encode_webhook_secrets() -> None:
    """Store each signing key as `whsec_` and base64, so that its signatures do not change."""
    table = sa.table("destinations", sa.column("project"), sa.column("name"), sa.column("spec", sa.JSON()))
    for project, name, spec in op.get_bind().execute(sa.select(table)).all():
        if spec["kind"] != "webhook" or not (secret := spec.get("secret")):
            continue
        key = secret.encode()
        if (encoded := secret.removeprefix("whsec_")) != secret:
            with suppress(ValueError):
                key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        statement = sa.update(table).where(table.c.project == project, table.c.name == name)
        op.get_bind().execute(statement.values(spec=spec | {"secret": f"whsec_{b64encode(key).decode()}"}))
