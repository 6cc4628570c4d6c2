"""API keys and roles, the audit log, and service status."""

from dataclasses import dataclass
from enum import StrEnum


class KeyRole(StrEnum):
    """Roles in ascending order of privilege: each includes the permissions of the previous ones."""

    READER = "reader"
    EDITOR = "editor"
    ADMIN = "admin"


@dataclass(frozen=True)
class Key:
    """An API key. Empty `projects` grants access to all projects. `secret` is returned only at creation."""

    name: str
    role: KeyRole
    projects: list[str]
    created_at: str = ""
    revoked: bool = False
    secret: str | None = None

    def has_project_access(self, project: str) -> bool:
        """Return whether the key may access `project`."""
        return not self.projects or project in self.projects

    def has_role(self, role: KeyRole) -> bool:
        """Return whether the key's role is `role` or higher."""
        return list(KeyRole).index(self.role) >= list(KeyRole).index(role)


@dataclass(frozen=True)
class AuditLogEntry:
    """One change to a project: its timestamp (`at`), actor (`who`) and action (`what`)."""

    at: str
    who: str
    what: str


@dataclass(frozen=True)
class ServiceStatus:
    """The health of one service. `pid` is available only on the host that runs `rarebird up`."""

    name: str
    healthy: bool
    pid: int | None = None


@dataclass(frozen=True)
class Status:
    """The addresses of a stack, and the health of its services."""

    url: str
    workbench_url: str | None
    services: list[ServiceStatus]
    grpc_address: str | None = None
