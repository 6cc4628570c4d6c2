"""Writing outbox rows in the transaction that creates their stories."""

import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.archive import compute_digest
from rarebird.schemas.connections import DeliveryState, DestinationSpec
from rarebird_registry.database import convert_row
from rarebird_registry.groups import get_group_members
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.alerts import AlertRow
from rarebird_registry.tables.connections import DeliveryRow, DestinationRow

_SECONDS_PER_HOUR, _SECONDS_PER_DAY = 3600, 24 * 3600


def compute_due_time(digest_hour: int | None) -> float:
    """Return the Unix time of the next digest at `digest_hour` (UTC), or the current time for None."""
    if digest_hour is None:
        return time.time()
    offset = digest_hour * _SECONDS_PER_HOUR
    return ((time.time() - offset) // _SECONDS_PER_DAY + 1) * _SECONDS_PER_DAY + offset


def _contains_name(names: list[str], name: str | None) -> bool:
    return (name or "").casefold() in map(str.casefold, names)


class Outbox:
    """Queues deliveries to a project's destinations within the transaction `db`."""

    def __init__(self, db: Session, project: str) -> None:
        self._db, self._project = db, project
        specs = db.scalars(select(DestinationRow.spec).filter_by(project=project))
        self._destinations = [convert_row(spec, DestinationSpec) for spec in specs]
        has_groups = any(spec.groups for spec in self._destinations)
        self._group_members = get_group_members(db, get_project_row(db, project)) if has_groups else {}
        self._rows: dict[str, DeliveryRow] = {}
        self._digests: dict[tuple[str, float], DeliveryRow] = {}

    def add_story(self, lead_alert: AlertRow) -> None:
        """Queue the story of `lead_alert` for each destination whose filters it matches."""
        for spec in self._destinations:
            if not self._matches_filters(spec, lead_alert):
                continue
            due_at = compute_due_time(spec.digest_hour)
            if spec.digest_hour is None:
                row = self._get_or_create_row(spec, lead_alert, due_at)
            else:
                row = self._digests[spec.name, due_at] = self._find_digest(
                    spec, due_at
                ) or self._get_or_create_row(spec, lead_alert, due_at)
            row.stories = [*row.stories, lead_alert.story]

    def _matches_filters(self, spec: DestinationSpec, alert: AlertRow) -> bool:
        return (not spec.scenarios or _contains_name(spec.scenarios, alert.scenario)) and (
            not (spec.entities or spec.groups)
            or _contains_name(spec.entities, alert.entity)
            or any(alert.entity in self._group_members.get(group.casefold(), ()) for group in spec.groups)
        )

    def _find_digest(self, spec: DestinationSpec, due_at: float) -> DeliveryRow | None:
        query = select(DeliveryRow).filter_by(project=self._project, destination=spec.name, due=due_at)
        return self._digests.get((spec.name, due_at)) or self._db.scalar(
            query.filter_by(state=DeliveryState.PENDING, is_sealed=False).limit(1)
        )

    def _get_or_create_row(self, spec: DestinationSpec, alert: AlertRow, due_at: float) -> DeliveryRow:
        """A delivery's id is a hash of its first alert, so it does not depend on how posts were batched."""
        key = [self._project, spec.name, f"{alert.id} {alert.entity} {alert.scenario}"]
        id = compute_digest(key if spec.digest_hour is None else [*key, f"digest {due_at}"])
        if (row := self._rows.get(id) or self._db.get(DeliveryRow, id)) is None:
            row = DeliveryRow(id=id, project=self._project, destination=spec.name, stories=[], due=due_at)
            self._db.add(row)
        self._rows[id] = row
        return row
