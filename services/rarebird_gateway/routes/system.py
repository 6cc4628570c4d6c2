"""Probes, status, keys and projects."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from rarebird.schemas.access import AuditLogEntry, Key, KeyRole, ServiceStatus, Status
from rarebird.schemas.projects import Project
from rarebird_gateway import access, feed, release_cache
from rarebird_gateway.access import CallerKey, EditorProject, ReaderProject, authorise
from rarebird_gateway.thread_pools import probe_pool
from rarebird_gateway.timeouts import CORPUS_LOAD_TIMEOUT
from rarebird_runtime.channels import HEALTH_TIMEOUT, is_healthy
from rarebird_runtime.clients.admin import admin_service
from rarebird_runtime.clients.labeler import labeler_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.selector import selector_service
from rarebird_runtime.settings import get_settings

probe_router = APIRouter(tags=["probes"])
router = APIRouter(tags=["system"])

Limit = Annotated[int, Query(ge=1, le=1000)]
# A hung registry must not make a probe time out, as Kubernetes's does after one second by default.
_DEGRADED_TIMEOUT = 0.7


async def _require_global_admin(key: CallerKey) -> None:
    authorise(key, KeyRole.ADMIN, None)


ADMIN_DEPENDENCIES = [Depends(_require_global_admin)]


@probe_router.get("/healthz")
async def is_live() -> str:
    """Liveness probe: return 200 while the process is running."""
    return "ok"


@probe_router.get("/readyz", responses={503: {"model": str}})
async def is_ready(response: Response) -> str:
    """Readiness probe: return 200 if this gateway can serve `predict`, and otherwise 503.

    The body is `ok`, or starts with `degraded` or `not ready` and names the cause. Without the registry, a
    gateway that has cached a key and a release is degraded: it serves only `predict`.
    """
    settings = get_settings()
    has_cache = access.key_cache.has_usable_value() and release_cache.loaded_releases.has_usable_value()
    is_endmodel_healthy, is_registry_healthy = await asyncio.gather(
        probe_pool.run(is_healthy, settings.endmodel),
        probe_pool.run(is_healthy, settings.registry, _DEGRADED_TIMEOUT if has_cache else HEALTH_TIMEOUT),
    )
    if feed.is_draining:
        cause = "the gateway is draining"
    elif not is_endmodel_healthy:
        cause = "the endmodel service is unavailable"
    elif is_registry_healthy:
        return "ok"
    elif has_cache:
        return "degraded: the registry is unavailable, so only predict works, with cached keys and releases"
    else:
        cause = "the registry is unavailable, and this gateway has no cached key and release"
    response.status_code = 503
    return f"not ready: {cause}"


@router.get("/status")
def get_status(request: Request) -> Status:
    """Return the health of the gateway and of the services that it calls."""
    names = ["registry", "labeler", "selector", "endmodel"]
    with ThreadPoolExecutor() as executor:
        health_results = list(executor.map(is_healthy, [getattr(get_settings(), name) for name in names]))
    return Status(
        str(request.base_url).rstrip("/"),
        None,
        list(map(ServiceStatus, ["gateway", *names], [True, *health_results], strict=True)),
    )


@router.get("/me")
async def get_current_key(key: CallerKey) -> Key:
    """Return the name, role and projects of the request's API key."""
    return key


@dataclass
class NewKey:
    """An API key to create. If `projects` is empty, it has access to all projects."""

    name: str
    role: KeyRole = KeyRole.READER
    projects: list[str] = field(default_factory=list)


@router.post("/keys", dependencies=ADMIN_DEPENDENCIES)
def create_key(body: NewKey) -> Key:
    """Create an API key. Its secret is returned only in this response."""
    return admin_service.create_key(name=body.name, role=body.role, projects=body.projects)


@router.get("/keys", dependencies=ADMIN_DEPENDENCIES)
def list_keys() -> list[Key]:
    """List the API keys, without their secrets."""
    return admin_service.list_keys()


@router.delete("/keys/{name}", dependencies=ADMIN_DEPENDENCIES)
def revoke_key(name: str) -> Key:
    """Revoke the API key with this `name`."""
    revoked = admin_service.revoke_key(name=name)
    access.key_cache.expire()
    return revoked


@router.get("/changes", dependencies=ADMIN_DEPENDENCIES)
def list_key_changes(limit: Limit = 100) -> list[AuditLogEntry]:
    """List the audit log of key creations and revocations, project removals and restores, newest first."""
    return admin_service.list_audit_log(project="", limit=limit)


@router.get("/projects")
def list_projects(key: CallerKey) -> list[Project]:
    """List the projects that the request's API key has access to."""
    return [project for project in project_service.list_projects() if key.has_project_access(project.name)]


@router.put("/projects/{project}")
def create_project(project_name: EditorProject) -> Project:
    """Create the project, unless it exists."""
    return project_service.create_project(project=project_name)


@router.get("/projects/{project}")
def get_project(project_name: ReaderProject) -> Project:
    """Return the project's current state."""
    return project_service.get_project(project=project_name)


@router.delete("/projects/{project}", status_code=204, dependencies=ADMIN_DEPENDENCIES)
def remove_project(project: str) -> None:
    """Permanently delete the project and all its data. A key with access to no other project is revoked."""
    admin_service.remove_project(timeout=CORPUS_LOAD_TIMEOUT, project=project)
    access.key_cache.expire()
    release_cache.loaded_releases.expire()
    feed.notify_followers()


@router.get("/projects/{project}/changes")
def list_changes(project_name: ReaderProject, limit: Limit = 100) -> list[AuditLogEntry]:
    """List the audit log of changes to the sheet, entities, releases and connections, newest first."""
    return admin_service.list_audit_log(project=project_name, limit=limit)


@router.post("/projects/{project}/warm", status_code=204)
def warm_caches(project_name: ReaderProject) -> None:
    """Start loading the corpus in the background, so that the first preview and `next` respond quickly."""
    labeler_service.prefetch_project(project=project_name)
    selector_service.prefetch_index(project=project_name)
