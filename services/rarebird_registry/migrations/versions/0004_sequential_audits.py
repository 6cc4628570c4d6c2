"""Convert audit rounds to sequential audits, and add recall samples.

A round's draws become the start of an audit's sequence, in the order that they were served. The certificate
of a complete round is kept as it was proved.
"""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ROW_ID_TYPE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Quantiles of the scores that are added to a round's thresholds, so that the gate can rise above them.
_EXTRA_QUANTILES = (0.95, 0.9, 0.8, 0.6, 0.3)
_COPIED_ROUND_COLUMNS = (
    "project",
    "scenario",
    "fingerprint",
    "number",
    "due",
    "due_after",
    "traffic",
    "created_at",
)


def upgrade() -> None:
    """Replace the tables `rounds` and `draws`, and convert their rows."""
    connection, old = op.get_bind(), sa.MetaData()
    old.reflect(connection, only=["rounds", "draws", "pool", "scenarios", "reviews"])
    old_rounds, old_draws = old.tables["rounds"], old.tables["draws"]
    rounds = connection.execute(sa.select(old_rounds).order_by(old_rounds.c.id)).all()
    conversions = [_convert_round(connection, old, round, rounds) for round in rounds]
    op.drop_table(old_draws.name)
    op.drop_table(old_rounds.name)
    op.add_column("scenarios", sa.Column("holdout", sa.JSON(none_as_null=True)))
    audits, draws = _create_tables()
    for audit, draw_rows in conversions:
        audit_id = connection.scalar(sa.insert(audits).values(audit).returning(audits.c.id))
        if draw_rows:
            connection.execute(sa.insert(draws), [row | {"audit": audit_id} for row in draw_rows])


def _convert_round(
    connection: sa.Connection, old: sa.MetaData, round: sa.Row[Any], rounds: Sequence[sa.Row[Any]]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the values of the round's audit, and of its draws."""
    draws, pool, reviews, scenarios = (old.tables[name] for name in ("draws", "pool", "reviews", "scenarios"))
    scorer, plan = {"project": round.project, "fingerprint": round.fingerprint}, round.plan
    earlier_rounds = [
        other
        for other in rounds
        if (other.project, other.fingerprint) == (round.project, round.fingerprint)
        and other.number < round.number
    ]
    after_number = max((other.due_after for other in earlier_rounds), default=0)
    pool_query = sa.select(pool.c.id, pool.c.entity, pool.c.number, pool.c.score).filter_by(**scorer)
    members = connection.execute(
        pool_query.where(pool.c.number > after_number, pool.c.score >= plan["floor"])
    ).all()
    pool_numbers = {(member.id, member.entity): member.number for member in members}
    key_columns = "project", "scenario", "id", "entity", "text_key"
    has_review = sa.exists().where(*(reviews.c[name] == draws.c[name] for name in key_columns))
    query = sa.select(draws, (has_review | draws.c.text.is_(None)).label("is_answered"))
    rows = connection.execute(query.where(draws.c.round == round.id).order_by(draws.c.draw)).all()

    scores = np.array([plan["floor"], *(member.score for member in members or rows)])
    extra_thresholds = np.quantile(scores, _EXTRA_QUANTILES, method="higher").tolist()
    thresholds = sorted({*plan["thresholds"], *extra_thresholds}, reverse=True)
    counts = np.bincount(np.searchsorted(-np.array(thresholds), -scores), minlength=len(thresholds)) + 0.5
    # A complete round has spent most of the significance level, and so has an earlier one on the same pool.
    is_untested = sum(row.is_answered for row in rows) < plan["size"] and all(
        other.due for other in earlier_rounds
    )
    gate_histories = connection.scalars(sa.select(scenarios.c.gates).filter_by(**scorer)).all()
    audit = {name: getattr(round, name) for name in _COPIED_ROUND_COLUMNS} | {
        "design": {
            "thresholds": thresholds,
            "shares": (counts / counts.sum()).tolist(),
            "primary_target": plan["target"] if is_untested else None,
            "first_index": thresholds.index(plan["thresholds"][0]),
        },
        "seed": secrets.randbits(63),
        "epochs": [after_number],
        "cursors": [1.0] * len(thresholds),
        "min_answers": 0,
        "stored_certificate": _find_certificate(gate_histories, plan["target"], round.number),
    }
    return audit, [
        {column.name: getattr(row, column.name) for column in draws.c if column.name != "round"}
        | {"priority": index / len(rows), "pool_number": row.text and pool_numbers.get((row.id, row.entity))}
        for index, row in enumerate(rows)
    ]


def _find_certificate(
    gate_histories: Sequence[list[dict[str, Any]]], target: float, round_number: int
) -> dict[str, Any] | None:
    """Return the round's certificate, if it stood when a release last had the round's `target`."""
    for history in gate_histories:
        gate = next((gate for gate in reversed(history) if gate["target"] == target), None)
        if gate and gate["certified"] and gate["round"] == round_number:
            certificate = {name: gate[name] for name in ("threshold", "bound", "answers", "yeses")}
            return {"target": target, "certificate": certificate}
    return None


def _require(name: str, column_type: sa.types.TypeEngine[Any], *args: sa.ForeignKey) -> sa.Column[Any]:
    return sa.Column(name, column_type, *args, nullable=False)


def _create_tables() -> tuple[sa.Table, sa.Table]:
    audits = op.create_table(
        "audits",
        sa.Column("id", _ROW_ID_TYPE, primary_key=True),
        _require("project", sa.Text(), sa.ForeignKey("projects.name")),
        _require("scenario", sa.Text()),
        _require("fingerprint", sa.Text()),
        _require("number", sa.Integer()),
        _require("design", sa.JSON()),
        _require("seed", sa.BigInteger()),
        _require("epochs", sa.JSON()),
        _require("cursors", sa.JSON()),
        _require("min_answers", sa.Integer()),
        sa.Column("max_answers", sa.Integer()),
        sa.Column("stored_certificate", sa.JSON(none_as_null=True)),
        sa.Column("due", sa.Text()),
        _require("due_after", sa.BigInteger()),
        sa.Column("traffic", sa.JSON(none_as_null=True)),
        _require("created_at", sa.Text()),
        sa.UniqueConstraint("project", "fingerprint", "number"),
    )
    op.create_table(
        "recall_samples",
        sa.Column("id", _ROW_ID_TYPE, primary_key=True),
        _require("project", sa.Text(), sa.ForeignKey("projects.name")),
        _require("fingerprint", sa.Text()),
        _require("strata", sa.JSON()),
        _require("source_posts", sa.BigInteger()),
        _require("is_due", sa.Boolean()),
    )
    draws = op.create_table(
        "draws",
        sa.Column("draw", sa.Text(), primary_key=True),
        sa.Column("audit", sa.BigInteger(), sa.ForeignKey("audits.id"), index=True),
        sa.Column("recall_sample", sa.BigInteger(), sa.ForeignKey("recall_samples.id"), index=True),
        _require("priority", sa.Double()),
        sa.Column("pool_number", sa.BigInteger()),
        _require("project", sa.Text(), sa.ForeignKey("projects.name")),
        _require("scenario", sa.Text()),
        _require("id", sa.Text()),
        _require("entity", sa.Text()),
        _require("score", sa.Double()),
        sa.Column("text", sa.Text()),
        _require("text_key", sa.BigInteger()),
        _require("entity_spans", sa.JSON()),
    )
    op.create_index("draws_by_post", "draws", ["project", "id"])
    return audits, draws
