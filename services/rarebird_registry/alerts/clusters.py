"""The drift metrics of new kinds of post: a release's recent alerts against those of its holdout set."""

from collections.abc import Iterator

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from rarebird.monitoring.novelty import find_new_clusters
from rarebird.posts.deduplication import compute_dedup_key
from rarebird.posts.normalise import normalise
from rarebird.schemas.alerts import DriftMetric
from rarebird.schemas.results import Explanation
from rarebird_registry.database import convert_row
from rarebird_registry.tables.alerts import AlertRow
from rarebird_registry.tables.audits import PoolRow
from rarebird_registry.tables.training import ReleaseRow
from rarebird_registry.training import gates

# Per scenario, on either side.
_MAX_COMPARED_ALERTS = 1000


def iter_cluster_metrics(
    db: Session, release: ReleaseRow, alert_cursor: int, post_count: int
) -> Iterator[DriftMetric]:
    """Yield a metric for each new cluster among the unmuted alerts above `alert_cursor`.

    `post_count` is the number of posts that `release` has scored since that cursor.
    """
    for scenario, row in gates.get_scenario_rows(db, release.project, release.id).items():
        query = (
            select(AlertRow.story, AlertRow.text, AlertRow.why)
            .filter_by(project=release.project, scenario=scenario, release=release.id, muted=False)
            .where(AlertRow.cursor > alert_cursor)
        )
        alerts = db.execute(query.order_by(AlertRow.cursor.desc()).limit(_MAX_COMPARED_ALERTS)).all()
        leads = {alert.story: alert for alert in alerts}.values()
        recent = {compute_dedup_key(normalise(alert.text)): alert for alert in reversed(leads)}.values()
        # The pool starts with the holdout set. Its later rows above the threshold are stored as alerts too.
        is_ingested = exists().where(AlertRow.project == PoolRow.project, AlertRow.id == PoolRow.id)
        baseline_query = (
            select(PoolRow.key, PoolRow.text)
            .filter_by(project=release.project, fingerprint=row.fingerprint)
            .where(PoolRow.score >= gates.get_gate(row).threshold, ~is_ingested)
        )
        baseline = dict(db.execute(baseline_query.order_by(PoolRow.number).limit(_MAX_COMPARED_ALERTS)).all())
        explained_texts = [(alert.text, convert_row(alert.why, Explanation)) for alert in recent]
        for cluster in find_new_clusters(explained_texts, list(baseline.values())):
            sampling_ratio = (db.scalar(select(func.count()).select_from(query.subquery())) or 0) / len(
                alerts
            )
            yield DriftMetric(
                scenario,
                "a new kind of alert",
                100_000 * cluster.baseline_count / release.baseline["posts"],
                100_000 * cluster.recent_count * sampling_ratio / post_count,
                True,
                cluster.examples,
                cluster.exception,
            )
