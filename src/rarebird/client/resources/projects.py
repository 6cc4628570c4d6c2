"""Client methods for the stack, its keys and its projects."""

from collections.abc import Sequence
from urllib.parse import quote

from rarebird.client.resources.base import ProjectConnection
from rarebird.schemas.access import AuditLogEntry, Key, KeyRole, Status
from rarebird.schemas.projects import Project


class ProjectMethods(ProjectConnection):
    """The part of `Client` for the stack, its keys and its projects."""

    def get_status(self) -> Status:
        """Return the stack's addresses and the health of each service."""
        return self._request("GET", "/status", Status)

    def get_current_key(self) -> Key:
        """Return the API key record that this client authenticates with."""
        return self._request("GET", "/me", Key)

    def create_key(self, name: str, role: KeyRole = KeyRole.READER, projects: Sequence[str] = ()) -> Key:
        """Create an API key for `projects` (all if empty). Only this response includes its secret."""
        return self._request("POST", "/keys", Key, {"name": name, "role": role, "projects": projects})

    def list_keys(self) -> list[Key]:
        """Return all API keys, without their secrets."""
        return self._request("GET", "/keys", list[Key])

    def revoke_key(self, name: str) -> Key:
        """Revoke the API key `name`, which also ends its open streams."""
        return self._request("DELETE", f"/keys/{quote(name, safe='')}", Key)

    def list_changes(self, limit: int = 100, keys_only: bool = False) -> list[AuditLogEntry]:
        """Return the project's audit log, newest first; with `keys_only`, the stack-wide log of keys."""
        return self._request(
            "GET", f"{'' if keys_only else self._project_path}/changes", list[AuditLogEntry], limit=limit
        )

    def list_projects(self) -> list[Project]:
        """Return the projects that the API key can access."""
        return self._request("GET", "/projects", list[Project])

    def create_project(self) -> Project:
        """Create the project if it does not exist, and return it."""
        return self._request("PUT", self._project_path, Project)

    def remove_project(self) -> None:
        """Permanently delete the project and its data, and revoke keys that have no other project."""
        self._request("DELETE", self._project_path, None)

    def warm_caches(self) -> None:
        """Start loading the corpus, so that the first preview and the first post selection are fast."""
        self._request("POST", f"{self._project_path}/warm", None)
