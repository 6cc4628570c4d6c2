"""Backing up a stack to a file, and restoring it. Both need an admin key with access to every project."""

import os
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import msgspec

from rarebird.client.transport import Transport
from rarebird.errors import CorruptArtifact, InvalidInput, Unavailable
from rarebird.posts.inputs import FileInput, open_input

_CHUNK_BYTES = 2**20

DAMAGED_MEMBER = "damaged.json"
"""The zip member of a partial backup that lists the keys of the omitted artifacts."""


def read_damaged_keys(backup: zipfile.ZipFile) -> list[str]:
    """Return the keys of the artifacts that `backup` omits. A complete backup has none."""
    if DAMAGED_MEMBER not in backup.namelist():
        return []
    return msgspec.json.decode(backup.read(DAMAGED_MEMBER), type=list[str])


def describe_damage(keys: list[str]) -> str:
    """Return a sentence that lists the damaged artifact `keys`."""
    return f"Damaged or missing artifacts: {', '.join(keys)}."


def create_backup(file: str | os.PathLike[str], url: str | None = None, api_key: str | None = None) -> int:
    """Write a backup that only its owner may read, and return its size in bytes.

    If artifacts are damaged or missing, save everything else and raise `CorruptArtifact`. Such a partial
    backup never replaces `file`: if NAME.zip exists, it is written to NAME.partial.zip.
    """
    path = Path(file)
    with closing(Transport(url, api_key)) as transport:
        try:
            if path.is_dir():
                raise IsADirectoryError(0, "it is a directory")
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".rarebird-") as directory:
                (temporary_path := Path(directory) / "backup").touch(0o600)
                with (
                    temporary_path.open("wb") as output_file,
                    transport.open_stream("GET", "/backup", {"allow_partial": True}) as response,
                ):
                    output_file.writelines(response.iter_bytes())
                    output_file.flush()
                    os.fsync(output_file.fileno())
                if not zipfile.is_zipfile(temporary_path):
                    raise Unavailable("The backup was truncated, and was discarded. Try again.")
                with zipfile.ZipFile(temporary_path) as backup:
                    damaged_keys = read_damaged_keys(backup)
                if damaged_keys and path.exists():
                    path = path.with_name(f"{path.stem}.partial{path.suffix}")
                size_bytes = temporary_path.replace(path).stat().st_size
        except OSError as error:
            raise InvalidInput(f"`{file}` cannot be written: {error.strerror}.") from None
    if damaged_keys:
        raise CorruptArtifact(
            f"{describe_damage(damaged_keys)} Everything else was saved to the partial backup `{path}`. "
            "Restore it, or an earlier complete backup, into an empty stack."
        )
    return size_bytes


def restore_backup(file: FileInput, url: str | None = None, api_key: str | None = None) -> list[str]:
    """Load a backup into a stack that has no project yet, and return notes for the user."""
    with closing(Transport(url, api_key)) as transport, open_input(file) as (handle, _):
        return transport.send_request(
            "POST", "/restore", list[str], iter(lambda: handle.read(_CHUNK_BYTES), b"")
        )
