"""Backup and restore. A backup is a zip of the registry's snapshot and the artifacts that it references."""

import asyncio
import io
import re
import tempfile
import uuid
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO, Any

import msgspec
from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from rarebird.client.backup import DAMAGED_MEMBER, describe_damage, read_damaged_keys
from rarebird.errors import CorruptArtifact, InvalidInput
from rarebird_gateway import access, release_cache
from rarebird_gateway.routes.files import UPLOAD_OPENAPI
from rarebird_gateway.routes.system import ADMIN_DEPENDENCIES
from rarebird_runtime.artifacts import BACKUP_PREFIX, LOST_PLACEHOLDER, get_artifact_store, is_intact
from rarebird_runtime.clients.admin import admin_service
from rarebird_runtime.training_artifacts import is_derived

router = APIRouter(tags=["backup"], dependencies=ADMIN_DEPENDENCIES)

_SNAPSHOT_MEMBER = "registry.db"
_ARTIFACT_KEY_PATTERN = re.compile(r"(projects|encoders)(/\w[\w.-]*)+", re.ASCII)
_SNAPSHOT_TIMEOUT = 3600.0
_CHUNK_BYTES = 2**20


@contextmanager
def _reserve_snapshot_key() -> Iterator[str]:
    """Yield a temporary key for the snapshot. While it exists, artifact garbage collection is suspended."""
    get_artifact_store().write(key := f"{BACKUP_PREFIX}/{uuid.uuid4().hex}", b"")
    try:
        yield key
    finally:
        get_artifact_store().remove(key)


class _StreamBuffer(io.RawIOBase):
    """A non-seekable buffer, which makes `zipfile` write sequentially."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def write(self, data: Any) -> int:
        self._buffer += data
        return len(data)

    def drain(self) -> bytes:
        data, self._buffer = bytes(self._buffer), bytearray()
        return data


def _read_verified(key: str) -> bytes | None:
    """Return None if the artifact is missing or damaged, unless a restore has already reported its loss."""
    with suppress(CorruptArtifact):
        if (data := get_artifact_store().read(key)) == LOST_PLACEHOLDER or is_intact(key, data):
            return data
    return None


def _stream_backup(allow_partial: bool, damaged_keys: list[str]) -> Generator[bytes]:
    """Yield the backup's chunks. `damaged_keys` is filled before the first one.

    A zip ends with its central directory, so one that is truncated by a failure is detectably invalid.
    """

    def write_member(name: str, source: IO[bytes]) -> Iterator[bytes]:
        with source, zip_file.open(name, "w", force_zip64=True) as member:
            while chunk := source.read(_CHUNK_BYTES):
                member.write(chunk)
                yield buffer.drain()

    with _reserve_snapshot_key() as snapshot_key:
        keys = admin_service.export_snapshot(timeout=_SNAPSHOT_TIMEOUT, file=snapshot_key)
        damaged_keys += [key for key in keys if not is_derived(key) and _read_verified(key) is None]
        if damaged_keys and not allow_partial:
            raise CorruptArtifact(
                f"{describe_damage(damaged_keys)} Pass allow_partial=true to back up everything else."
            )
        with zipfile.ZipFile(buffer := _StreamBuffer(), "w") as zip_file:
            yield from write_member(_SNAPSHOT_MEMBER, get_artifact_store().open(snapshot_key))
            if damaged_keys:
                zip_file.writestr(DAMAGED_MEMBER, msgspec.json.encode(damaged_keys))
            for key in keys:
                if (data := _read_verified(key)) is not None:
                    yield from write_member(key, io.BytesIO(data))
                elif not is_derived(key) and key not in damaged_keys:
                    raise CorruptArtifact(f"Artifact {key} was damaged during the backup. Try again.")
    yield buffer.drain()


class ZipResponse(StreamingResponse):
    """Produces the first chunk before sending headers, so that an early failure sets the status code."""

    media_type = "application/zip"

    def __init__(self, chunks: Generator[bytes], status_code: int = 200) -> None:
        headers = {"Content-Disposition": 'attachment; filename="rarebird-backup.zip"'}
        super().__init__(chain([next(chunks)], chunks), status_code, headers)
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await asyncio.to_thread(self._chunks.close)


@router.get("/backup", response_class=ZipResponse)
def create_backup(allow_partial: bool = False) -> ZipResponse:
    """Download a point-in-time backup, with the secrets of sources and destinations. Ingest continues.

    If an artifact that cannot be recomputed is damaged or missing, the response is a 503 that names it.
    With `allow_partial`, it is a backup of everything else: the header `Rarebird-Damaged-Artifacts` has
    the number of omitted artifacts, and the member `damaged.json` has their keys.
    """
    damaged_keys: list[str] = []
    response = ZipResponse(_stream_backup(allow_partial, damaged_keys))
    response.headers["Rarebird-Damaged-Artifacts"] = str(len(damaged_keys))
    return response


def _verify_backup(file: IO[bytes]) -> list[str]:
    """Return the artifact keys of a backup, including those that it omits as damaged."""
    # A damaged offset makes a seek fail with OSError, ValueError or OverflowError.
    with (
        suppress(zipfile.BadZipFile, EOFError, RuntimeError, OSError, ValueError, OverflowError),
        zipfile.ZipFile(file) as zip_file,
    ):
        # Nothing in a backup is compressed, so it cannot unpack to more than its own size.
        is_uncompressed = all(member.compress_type == zipfile.ZIP_STORED for member in zip_file.infolist())
        if is_uncompressed and _SNAPSHOT_MEMBER in zip_file.namelist() and zip_file.testzip() is None:
            keys = [name for name in zip_file.namelist() if name not in (_SNAPSHOT_MEMBER, DAMAGED_MEMBER)]
            keys += read_damaged_keys(zip_file)
            if all(map(_ARTIFACT_KEY_PATTERN.fullmatch, keys)):
                return keys
    raise InvalidInput("The file is damaged, or was not written by `rarebird backup`. Nothing was restored.")


def _restore_from_file(file: IO[bytes]) -> list[str]:
    keys = _verify_backup(file)
    with zipfile.ZipFile(file) as zip_file, _reserve_snapshot_key() as snapshot_key:
        names = set(zip_file.namelist())
        for key in keys:
            # Earlier versions did not verify what they backed up.
            if key in names and is_intact(key, data := zip_file.read(key)):
                get_artifact_store().write(key, data)
            elif not get_artifact_store().is_intact(key):
                get_artifact_store().write(key, LOST_PLACEHOLDER)
        with zip_file.open(_SNAPSHOT_MEMBER) as member:
            get_artifact_store().write(snapshot_key, member)
        return admin_service.restore_snapshot(timeout=_SNAPSHOT_TIMEOUT, file=snapshot_key)


@router.post("/restore", openapi_extra=UPLOAD_OPENAPI)
async def restore_backup(request: Request) -> list[str]:
    """Restore the backup in the body to a stack with no projects, and return notes for the user."""
    await asyncio.to_thread(admin_service.check_restorable)
    with tempfile.TemporaryFile() as file:
        async for chunk in request.stream():
            file.write(chunk)
        notes = await asyncio.to_thread(_restore_from_file, file)
    access.key_cache.expire()
    release_cache.loaded_releases.expire()
    return notes
