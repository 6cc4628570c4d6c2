"""API keys. Only their hashes are stored; a secret is random, so an unsalted hash is sufficient."""

import hashlib
import secrets
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.errors import Conflict, NotFound, Unauthorized
from rarebird.schemas.access import Key, KeyRole
from rarebird_registry.database import convert_row
from rarebird_registry.lookups import append_audit_log, validate_name
from rarebird_registry.tables.admin import KeyRow
from rarebird_runtime.server import rpc

ADMIN_KEY_NAME = "admin"


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def ensure_admin_key(db: Session, secret: str) -> None:
    """Create the key `admin`, or replace it if `secret` changed. This recovers from lost admin keys."""
    row = db.get(KeyRow, ADMIN_KEY_NAME)
    if row is None or row.hash != _hash_secret(secret):
        db.merge(KeyRow(name=ADMIN_KEY_NAME, hash=_hash_secret(secret), role=KeyRole.ADMIN, revoked=False))
        append_audit_log(db, "", f"set the key {ADMIN_KEY_NAME}")


@rpc
def authenticate(db: Session, secret: str) -> Key:
    """Return the key that has `secret`. Raise `Unauthorized` if it is unknown or revoked."""
    row = db.scalar(select(KeyRow).filter_by(hash=_hash_secret(secret), revoked=False))
    if row is None:
        raise Unauthorized("The API key is unknown or revoked. Check RAREBIRD_API_KEY.")
    return convert_row(row, Key)


@rpc
def create_key(db: Session, name: str, role: KeyRole, projects: list[str]) -> Key:
    """Create a key, and return it with its secret. An empty `projects` grants access to all projects."""
    for project in projects:
        validate_name(project, "project")
    if db.get(KeyRow, validate_name(name, "key")):
        raise Conflict(f"A key named `{name}` exists. Choose another name.")
    secret = f"rb_{secrets.token_urlsafe(32)}"
    db.add(row := KeyRow(name=name, hash=_hash_secret(secret), role=role, projects=projects))
    append_audit_log(db, "", f"made the {role} key {name}")
    db.flush()
    return replace(convert_row(row, Key), secret=secret)


@rpc
def list_keys(db: Session) -> list[Key]:
    """Return all keys, including revoked ones, by name and without secrets."""
    return [convert_row(row, Key) for row in db.scalars(select(KeyRow).order_by(KeyRow.name))]


@rpc
def revoke_key(db: Session, name: str) -> Key:
    """Revoke a key. Raise `Conflict` if it is the last admin key with access to all projects."""
    if (row := db.get(KeyRow, name)) is None:
        raise NotFound(f"There is no key named `{name}`. See `rarebird keys list`.")
    admin_names = [
        key.name for key in list_keys(db) if key.role == KeyRole.ADMIN and not (key.revoked or key.projects)
    ]
    if admin_names == [name]:
        raise Conflict(f"`{name}` is the last admin key. Make another before you revoke it.")
    row.revoked = True
    append_audit_log(db, "", f"revoked the key {name}")
    return convert_row(row, Key)


def revoke_project_access(db: Session, project: str) -> None:
    """Remove `project` from every key, so that none can access a later project of that name.

    A key with no other project is revoked, since an empty list would grant access to all projects.
    """
    for row in db.scalars(select(KeyRow).filter_by(revoked=False).with_for_update()).all():
        if project not in row.projects:
            continue
        if other_projects := [name for name in row.projects if name != project]:
            row.projects = other_projects
        else:
            revoke_key(db, row.name)
