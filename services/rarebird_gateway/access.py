"""Authentication and authorisation, shared by every interface."""

from typing import Annotated

from fastapi import Depends
from fastapi.params import Depends as Dependency
from starlette.requests import HTTPConnection

from rarebird.errors import Forbidden, Unauthorized
from rarebird.schemas.access import Key, KeyRole
from rarebird_gateway.thread_pools import cache_pool
from rarebird_gateway.ttl_cache import REFRESH_TIMEOUT, StaleIfErrorCache
from rarebird_runtime.clients.admin import AdminServiceClient
from rarebird_runtime.context import actor
from rarebird_runtime.server import is_service_secret

key_cache = StaleIfErrorCache[Key]()

# An outage must not delay requests, which fall back on the cached key.
_admin_service = AdminServiceClient(retry=False)
_RELAY_KEY = Key("relay", KeyRole.EDITOR, [])


async def authenticate(authorization: str, allow_relay: bool = False) -> Key:
    """Return the key for an `Authorization` header and set the actor, or raise `Unauthorized`.

    `allow_relay` also accepts the service secret, which the relay presents on the gRPC stream.
    """
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.casefold() != "bearer" or not secret:
        raise Unauthorized("No API key was given. Set RAREBIRD_API_KEY, or send `Authorization: Bearer KEY`.")

    def load_key(cached_key: Key | None) -> Key:
        if cached_key is None:  # No fallback exists, as on the first request after a start.
            _admin_service.ensure_connected()
        return _admin_service.authenticate(timeout=REFRESH_TIMEOUT, secret=secret.strip())

    key = (
        _RELAY_KEY
        if allow_relay and is_service_secret(secret)
        else key_cache.get_if_fresh(secret) or await cache_pool.run(key_cache.get, secret, load_key)
    )
    actor.set(key.name)
    return key


def authorise(key: Key, role: KeyRole, project: str | None) -> None:
    """Raise `Forbidden` unless `key` has `role` and access to `project`, or to all projects for None."""
    if not key.has_role(role):
        raise Forbidden(f"This needs the role {role}, and the key `{key.name}` has {key.role}.")
    if not (key.has_project_access(project) if project is not None else not key.projects):
        raise Forbidden(f"The key `{key.name}` has access only to: {', '.join(key.projects)}.")


async def reauthorise(authorization: str, project: str, allow_relay: bool = False) -> None:
    """Recheck a key during a stream or an upload: it may have been revoked or lost access to `project`."""
    authorise(await authenticate(authorization, allow_relay), KeyRole.READER, project)


async def _get_caller_key(connection: HTTPConnection) -> Key:
    key: Key = connection.state.key
    return key


CallerKey = Annotated[Key, Depends(_get_caller_key)]


def _build_project_dependency(role: KeyRole) -> Dependency:
    async def authorise_project(project: str, key: CallerKey) -> str:
        authorise(key, role, project)
        return project

    return Dependency(authorise_project)


ReaderProject = Annotated[str, _build_project_dependency(KeyRole.READER)]
EditorProject = Annotated[str, _build_project_dependency(KeyRole.EDITOR)]
AdminProject = Annotated[str, _build_project_dependency(KeyRole.ADMIN)]
