"""Prometheus metrics of the registry's stored state, computed on each scrape."""

from collections.abc import Iterator
from contextlib import suppress

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from rarebird.errors import Unavailable
from rarebird.schemas.connections import Health
from rarebird.schemas.releases import JobState
from rarebird_registry.connections.specs import list_destinations, list_sources
from rarebird_registry.database import Database
from rarebird_registry.tables.projects import ProjectRow
from rarebird_registry.tables.training import JobRow
from rarebird_runtime.artifacts import get_artifact_store


class Gauges(Collector):
    """Collects metrics from the database and the artifact store."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics. If the database is down, omit its metrics rather than fail the scrape."""
        if (free_bytes := get_artifact_store().get_free_bytes()) is not None:
            yield GaugeMetricFamily("rarebird_artifacts_free_bytes", "Space left for artifacts.", free_bytes)
        with suppress(Unavailable), self._database.begin_read() as db:
            yield from _collect_database_metrics(db)


def _collect_database_metrics(db: Session) -> list[Metric]:
    source_labels, delivery_labels = ["project", "source"], ["project", "destination", "state"]
    alerts = CounterMetricFamily("rarebird_alerts", "Alerts stored.", labels=["project"])
    posts = CounterMetricFamily("rarebird_source_posts", "Posts read from a source.", labels=source_labels)
    gaps = CounterMetricFamily(
        "rarebird_source_gaps", "Times that posts were lost upstream.", labels=source_labels
    )
    healthy = GaugeMetricFamily(
        "rarebird_source_healthy", "1 while a source is healthy or paused.", labels=source_labels
    )
    deliveries = GaugeMetricFamily(
        "rarebird_deliveries", "Pending and failed deliveries.", labels=delivery_labels
    )
    jobs = GaugeMetricFamily("rarebird_jobs", "Training jobs.", labels=["state"])
    for project, alert_count in db.execute(select(ProjectRow.name, ProjectRow.alerts)).all():
        alerts.add_metric([project], alert_count)
        for source in list_sources(db, project):
            posts.add_metric([project, source.spec.name], source.posts)
            gaps.add_metric([project, source.spec.name], source.gaps)
            healthy.add_metric([project, source.spec.name], source.health in (Health.OK, Health.PAUSED))
        for destination in list_destinations(db, project):
            deliveries.add_metric([project, destination.spec.name, "pending"], destination.pending)
            deliveries.add_metric([project, destination.spec.name, "failed"], destination.failed)
    job_counts = dict(db.execute(select(JobRow.state, func.count()).group_by(JobRow.state)).tuples().all())
    for state in JobState:
        jobs.add_metric([state], job_counts.get(state, 0))
    return [alerts, posts, gaps, healthy, deliveries, jobs]
