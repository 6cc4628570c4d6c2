"""Resolving user-supplied scenario and entity names to their stored spelling."""

from collections.abc import Callable, Iterator, Sequence

import msgspec
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from rarebird.errors import NotFound
from rarebird.monitoring.phrases import EntityDirectory
from rarebird.posts.entity import Entity, EntityList, build_name_resolver
from rarebird.schemas.projects import resolve_scenario_name
from rarebird_registry.tables.alerts import AlertRow, NearMissRow
from rarebird_registry.tables.audits import ScenarioRow
from rarebird_registry.tables.projects import EntitiesRow, ProjectRow
from rarebird_registry.tables.training import ReviewRow
from rarebird_runtime.cache import LRUCache

_name_resolvers = LRUCache[Callable[[str], str | None]](8)
_entity_directories = LRUCache[EntityDirectory](8)


def _load_entities(db: Session, project: ProjectRow) -> list[Entity]:
    row = db.get(EntitiesRow, (project.name, project.entities_version))
    return msgspec.json.decode(row.content, type=EntityList).entities if row else []


def get_entity_directory(db: Session, project: ProjectRow) -> EntityDirectory:
    """Return the cached directory of the project's current entities."""
    return _entity_directories.get(
        project.name,
        lambda: EntityDirectory(_load_entities(db, project)),
        (project.entities_version, project.uid),
    )


def resolve_scenario(db: Session, project: ProjectRow, requested_name: str) -> str:
    """Return the stored name of a scenario, or raise `NotFound`.

    A scenario that was removed from the sheet still resolves while a release or a review refers to it.
    """
    if (name := resolve_scenario_name(requested_name, project.scenarios)) in project.scenarios:
        return name
    queries = (select(table.scenario).filter_by(project=project.name) for table in (ScenarioRow, ReviewRow))
    former_scenarios = [name for query in queries for name in db.scalars(query.distinct())]
    if (name := resolve_scenario_name(requested_name, former_scenarios)) in former_scenarios:
        return name
    scenario_list = ", ".join(project.scenarios) or "none"
    raise NotFound(f"The sheet has no scenario `{requested_name[:80]}`. It has: {scenario_list}.")


def resolve_entity(db: Session, project: ProjectRow, requested_name: str) -> str:
    """Return the stored name of an entity from its name, alias, handle or ticker, or raise `NotFound`.

    An entity that is no longer tracked resolves by exact name while an alert or a review refers to it.
    """
    if name := _name_resolvers.get(
        project.name,
        lambda: build_name_resolver(_load_entities(db, project)),
        (project.entities_version, project.uid),
    )(requested_name):
        return name
    for table in (ReviewRow, AlertRow):
        if db.scalar(select(table.id).filter_by(project=project.name, entity=requested_name).limit(1)):
            return requested_name
    raise NotFound(f"The project tracks no entity `{requested_name[:80]}`. See `rarebird entities list`.")


def build_subject_filter(
    db: Session,
    project: ProjectRow,
    table: type[AlertRow | NearMissRow | ReviewRow],
    scenarios: Sequence[str],
    entities: Sequence[str] = (),
) -> Iterator[ColumnElement[bool]]:
    """Yield the conditions that restrict `table` to `scenarios` and `entities`, where those are not empty.

    Raise `NotFound` for an unknown name, which would otherwise silently match no row.
    """
    if names := [resolve_scenario(db, project, name) for name in scenarios if name]:
        yield table.scenario.in_(names)
    if names := [resolve_entity(db, project, name) for name in entities if name]:
        yield table.entity.in_(names)
