"""The membership of the groups in a project's entity list."""

import msgspec
from sqlalchemy.orm import Session

from rarebird.posts.entity import EntityList
from rarebird_registry.tables.projects import EntitiesRow, ProjectRow
from rarebird_runtime.cache import LRUCache

_group_members = LRUCache[dict[str, set[str]]](8)


def get_group_members(db: Session, project: ProjectRow) -> dict[str, set[str]]:
    """Return the entity names of each group, by case-folded group name."""

    def load_members() -> dict[str, set[str]]:
        row, members = db.get(EntitiesRow, (project.name, project.entities_version)), dict[str, set[str]]()
        for entity in msgspec.json.decode(row.content, type=EntityList).entities if row else []:
            for group in entity.groups:
                members.setdefault(group.casefold(), set()).add(entity.name)
        return members

    return _group_members.get(project.name, load_members, (project.entities_version, project.uid))
