"""A Celery broker and result backend on the filesystem, for a stack without Redis."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty

from celery.backends.filesystem import FilesystemBackend
from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


def _write_atomically(path: Path, data: bytes) -> None:
    """Write by renaming. The base classes write directly, so another process may read a partial file."""
    temporary_path = path.with_name(f"{uuid.uuid4().hex}.partial")
    temporary_path.write_bytes(data)
    temporary_path.replace(path)


class Channel(filesystem.Channel):
    """A Kombu channel with one file per message, written atomically."""

    def _put(self, queue: str, payload: object, **_: object) -> None:  # type: ignore[override]
        name = f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg"
        _write_atomically(Path(self.data_folder_out) / name, dumps(payload).encode())  # type: ignore[no-untyped-call]

    def _get(self, queue: str, timeout: object = None) -> object:
        """Return the oldest message of `queue`. The consumer that unlinks a message's file receives it.

        Unlinking needs no free disk space, unlike the base class's move to another directory.
        """
        directory = Path(self.data_folder_in)
        for name in sorted(name for name in os.listdir(directory) if name.endswith(f".{queue}.msg")):  # noqa: PTH208
            with suppress(FileNotFoundError):
                data = (directory / name).read_bytes()
                (directory / name).unlink()
                return loads(data)  # type: ignore[no-untyped-call]
        raise Empty


class Transport(filesystem.Transport):
    """Kombu's filesystem transport, with the atomic `Channel`."""

    Channel = Channel


class ResultBackend(FilesystemBackend):  # type: ignore[misc]
    """Counts a chord's finished tasks. Otherwise Celery polls for them, indefinitely if one is killed."""

    implements_incr = True

    def set(self, key: bytes, value: str | bytes) -> None:
        """Store `value` at `key` atomically."""
        _write_atomically(
            Path(os.fsdecode(self._filename(key))), value.encode() if isinstance(value, str) else value
        )

    def incr(self, key: bytes) -> int:
        """Increment the counter at `key` and return its new value.

        Appending one byte is atomic, so the resulting file offset is unique across processes.
        """
        with Path(os.fsdecode(self._filename(key))).open("ab", buffering=0) as counter:
            counter.write(b".")
            return counter.tell()

    def _do_directory_test(self, key: bytes) -> None:
        """Skip the base class's write test, which reports a full disk as a configuration error."""
