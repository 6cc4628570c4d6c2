"""The artifact store, on a local directory, a volume or S3. Writes are atomic."""

import logging
import mmap
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import IO, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from rarebird import archive
from rarebird.client.home import restrict_to_owner
from rarebird.errors import CorruptArtifact, InvalidInput
from rarebird_runtime.settings import get_settings

log = logging.getLogger(__name__)


TEMPORARY_PREFIX = "partial"
"""Key prefix of files in transit between services, and of the remains of interrupted writes."""
BACKUP_PREFIX = f"{TEMPORARY_PREFIX}/backups"
ERASED_SUFFIX = ".erased"
"""Key suffix of the empty file that marks a training sample from which posts were erased."""
LOST_PLACEHOLDER = b"Rarebird: this artifact was lost before a restore.\n"
"""Content of an artifact whose loss a restore has reported, so that later backups do not fail on it."""

_CONTENT_ADDRESSED_KEY = re.compile(
    r"(encoders|projects/\w+/(shards|releases|embeddings/\w+))/(?P<digest>\w+)"
)


def is_intact(key: str, data: bytes) -> bool:
    """Return whether `data`, read from `key`, matches the digest in `key` or its own checksums."""
    if match := _CONTENT_ADDRESSED_KEY.fullmatch(key):
        return match["digest"] == archive.compute_digest(data)
    return key.endswith(ERASED_SUFFIX) or archive.is_intact(data)


def _get_remedy(key: str) -> str:
    if "/shards/" in key:
        return (
            "Extract the file of that name from an earlier backup into the artifact store. Without one, run "
            "`rarebird backup FILE`, restore FILE into an empty stack, and import the posts again."
        )
    if key.startswith(TEMPORARY_PREFIX):
        return "Try again."
    return "Train again, or roll back." if "/releases/" in key else "Train again, or restore a backup."


class ArtifactStore:
    """Stores byte strings by key, under `url`: a directory or s3://BUCKET/PREFIX."""

    def __init__(self, url: str) -> None:
        try:
            self._filesystem, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except ImportError, ValueError:
            raise InvalidInput(
                "RAREBIRD_ARTIFACTS_URL must be a directory, or s3://BUCKET/PREFIX with the `s3` extra "
                "installed."
            ) from None
        self._is_local = isinstance(self._filesystem, LocalFileSystem)
        if self._is_local:
            self._filesystem.makedirs(self._get_path(TEMPORARY_PREFIX), exist_ok=True)
            restrict_to_owner(Path(self._root), (TEMPORARY_PREFIX, "projects", "encoders"))
            return
        # S3 has no directories, and s3fs's `makedirs` would create a missing bucket.
        try:
            self.check_health()
        except FileNotFoundError:
            raise InvalidInput(
                f"The bucket `{self._root.partition('/')[0]}` of RAREBIRD_ARTIFACTS_URL does not exist. "
                "Correct its name, or create it."
            ) from None

    def _get_path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def check_health(self) -> None:
        """Raise if the root directory or the bucket is unreachable."""
        # A prefix with no object under it does not exist, but its bucket does.
        self._filesystem.info(self._root if self._is_local else self._root.partition("/")[0])

    def get_free_bytes(self) -> int | None:
        """Return the free disk space, or None for an object store."""
        return shutil.disk_usage(self._root).free if self._is_local else None

    def get_modified_time(self, key: str) -> float | None:
        """Return the modification time in Unix seconds, or None if `key` does not exist."""
        try:
            return float(self._filesystem.modified(self._get_path(key)).timestamp())
        except FileNotFoundError:
            return None

    def exists(self, key: str) -> bool:
        """Return whether `key` exists, without verifying its content."""
        return bool(self._filesystem.exists(self._get_path(key)))

    def list_keys(self, prefix: str) -> list[str]:
        """Return all keys under `prefix`, recursively and sorted."""
        return sorted(
            path.removeprefix(f"{self._root}/") for path in self._filesystem.find(self._get_path(prefix))
        )

    def open(self, key: str) -> BinaryIO:
        """Open the artifact for reading. Raise `CorruptArtifact` if it is missing."""
        try:
            file: BinaryIO = self._filesystem.open(self._get_path(key), "rb")
        except FileNotFoundError:
            raise CorruptArtifact(f"Artifact {key} is missing. {_get_remedy(key)}") from None
        return file

    def read(self, key: str) -> bytes:
        """Return the artifact's bytes, unverified. Raise `CorruptArtifact` if it is missing."""
        with self.open(key) as file:
            return file.read()

    def map_into_memory(self, key: str) -> mmap.mmap | None:
        """Map the artifact read-only and unverified, or return None if it is missing or empty.

        From an object store, it is copied to an unnamed temporary file, which lasts as long as the mapping.
        """
        with suppress(CorruptArtifact, FileNotFoundError), ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(self.open(key))
            if not self._is_local:
                remote_file, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(remote_file, file)
                file.flush()
            if os.fstat(file.fileno()).st_size:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, trackfd=False)
        return None

    def is_intact(self, key: str) -> bool:
        """Return whether `key` exists and passes verification. This reads the entire artifact."""
        try:
            return is_intact(key, self.read(key))
        except CorruptArtifact:
            return False

    def write(self, key: str, data: bytes | IO[bytes], is_durable: bool = True) -> None:
        """Create or replace the artifact atomically, by way of a temporary key.

        Unless `is_durable`, a power failure may lose or damage it.
        """
        temporary_key = f"{TEMPORARY_PREFIX}/{uuid.uuid4().hex}"
        try:
            with self._filesystem.open(self._get_path(temporary_key), "wb") as file:
                shutil.copyfileobj(BytesIO(data) if isinstance(data, bytes) else data, file)
                if self._is_local and is_durable:
                    file.flush()
                    os.fsync(file.fileno())
            self._publish(self._get_path(temporary_key), self._get_path(key), is_durable)
        except BaseException:
            self.remove(temporary_key)
            raise

    def _publish(self, temporary_path: str, path: str, is_durable: bool) -> None:
        if not self._is_local:
            self._filesystem.cp_file(temporary_path, path)
            self._filesystem.rm_file(temporary_path)
            return
        (directory := Path(path).parent).mkdir(parents=True, exist_ok=True)
        Path(temporary_path).replace(path)
        if not is_durable:
            return
        # The registry is about to reference this key, so the rename must also survive a power failure.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def remove(self, key: str) -> None:
        """Delete the artifact, if it exists."""
        with suppress(FileNotFoundError):
            self._filesystem.rm_file(self._get_path(key))

    def decode[T](self, key: str, decoder: Callable[[bytes], T]) -> T:
        """Apply `decoder` to the artifact's bytes. Add `key` and a remedy to any `CorruptArtifact`."""
        data = self.read(key)
        try:
            return decoder(data)
        except CorruptArtifact as error:
            cause = "It was lost before a restore." if data == LOST_PLACEHOLDER else error
            raise CorruptArtifact(f"Artifact {key} cannot be loaded. {cause} {_get_remedy(key)}") from None

    def load[T](self, key: str, value_type: type[T]) -> T:
        """Deserialize the artifact as `value_type`. Raise `CorruptArtifact` if missing or damaged."""
        return self.decode(key, lambda packed: archive.loads(packed, value_type))

    def load_or_discard[T](self, key: str, value_type: type[T]) -> T | None:
        """Load the artifact, or return None if it is missing or damaged. A damaged one is deleted."""
        try:
            return self.load(key, value_type)
        except CorruptArtifact:
            with suppress(CorruptArtifact):
                if self.read(key) != LOST_PLACEHOLDER:
                    log.warning("Artifact %s fails its checksum and is removed", key)
                    self.remove(key)
            return None

    def compute_if_missing(self, key: str, compute: Callable[[], object]) -> str:
        """Store the result of `compute` unless `key` is intact, and return `key`.

        `key` must be a hash of all the inputs of `compute`.
        """
        if not self.is_intact(key):
            self.write(key, archive.dumps(compute()))
        return key

    def write_content_addressed(self, prefix: str, packed: bytes) -> str:
        """Store `packed` at `prefix`/DIGEST and return that key. A rewrite repairs a damaged copy."""
        key = f"{prefix}/{archive.compute_digest(packed)}"
        self.write(key, packed)
        return key


@cache
def get_artifact_store() -> ArtifactStore:
    """Return the process's store: at RAREBIRD_ARTIFACTS_URL, or else in the home directory."""
    return ArtifactStore(get_settings().artifacts_url or str(get_settings().home / "artifacts"))
