"""Client methods for the entity list."""

from collections.abc import Sequence

from rarebird.client.resources.base import ProjectConnection
from rarebird.posts.entity import Entity, EntityList
from rarebird.posts.inputs import FileInput
from rarebird.schemas.projects import EntityHits, EntityVersion, ImportReport


class EntityMethods(ProjectConnection):
    """The part of `Client` for the entity list."""

    def import_entities(self, file: FileInput, replace: bool = False) -> ImportReport:
        """Merge the entities in `file` into the tracked list, or `replace` the list with them."""
        return self._upload_file("/entities/import", file, replace=replace)

    def save_entities(
        self, entities: Sequence[Entity], replace: bool = False, base_version: int | None = None
    ) -> ImportReport:
        """Merge `entities` into the list, or `replace` it. A stale `base_version` raises `Conflict`."""
        body = {"entities": entities, "replace": replace, "base_version": base_version}
        return self._request("POST", f"{self._project_path}/entities", ImportReport, body)

    def get_entities(self) -> EntityList:
        """Return the tracked entities and the version of the list."""
        return self._request("GET", f"{self._project_path}/entities", EntityList)

    def export_entities(self, format: str = "csv") -> bytes:
        """Return the entity list as a `csv`, `xlsx`, `jsonl` or `parquet` file."""
        return self._request("GET", f"{self._project_path}/entities/export", bytes, format=format)

    def list_entity_versions(self) -> list[EntityVersion]:
        """Return the latest versions of the entity list, newest first."""
        return self._request("GET", f"{self._project_path}/entities/history", list[EntityVersion])

    def restore_entities(self, version: int, base_version: int | None = None) -> ImportReport:
        """Save an earlier `version` as the next one. A stale `base_version` raises `Conflict`."""
        path = f"{self._project_path}/entities/restore/{version}"
        return self._request("POST", path, ImportReport, base_version=base_version)

    def get_entity_hits(self) -> EntityHits:
        """Return the number of posts that mention each entity, and the frequent untracked tags."""
        return self._request("GET", f"{self._project_path}/entities/hits", EntityHits)
