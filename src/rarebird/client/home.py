"""The home directory of a local stack, and the state file that its launcher writes there."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rarebird.schemas.access import Status

OWNER_ONLY_UMASK = 0o077
_STATE_PATTERNS = (
    "api_key",
    "artifacts",
    "broker",
    "launcher.lock",
    "logs",
    "monitors.json",
    "registry.db*",
    "stack.*",
)


@dataclass(frozen=True)
class LocalStack:
    """A running local stack. `pid` and the start time `started` identify the launcher, as pids are reused."""

    pid: int
    started: float
    status: Status


def get_home_directory() -> Path:
    """Return RAREBIRD_HOME, by default ~/.rarebird, as an absolute path."""
    return Path(os.environ.get("RAREBIRD_HOME") or "~/.rarebird").expanduser().absolute()


def restrict_to_owner(directory: Path, patterns: Iterable[str] = _STATE_PATTERNS) -> None:
    """Remove group and other permissions from `directory` and, recursively, from entries matching `patterns`.

    Other entries are the user's and keep their modes, as do a shared (sticky) directory such as /tmp and
    a path that this process may not change, such as a mount point.
    """
    for pattern in patterns:
        for path in directory.glob(pattern):
            with suppress(OSError):
                # A directory is restricted after its entries, so a restricted one needs no second traversal.
                if path.stat().st_mode & OWNER_ONLY_UMASK:
                    for entry in path.rglob("*"):
                        if not entry.is_symlink():
                            _restrict_mode(entry)
                    _restrict_mode(path)
    _restrict_mode(directory)


def _restrict_mode(path: Path) -> None:
    with suppress(OSError):
        if (mode := path.stat().st_mode) & OWNER_ONLY_UMASK and not mode & stat.S_ISVTX:
            path.chmod(stat.S_IMODE(mode) & ~OWNER_ONLY_UMASK)


def get_api_key_path() -> Path:
    """Return the path of the file that holds the local stack's first API key."""
    return get_home_directory() / "api_key"


def get_lock_path() -> Path:
    """Return the path of the file that a running launcher locks. It contains the launcher's pid."""
    return get_home_directory() / "launcher.lock"


def get_log_path(process_name: str) -> Path:
    """Return the path of the file that receives the output of a service or of the launcher."""
    return get_home_directory() / "logs" / f"{process_name}.log"


def _get_stack_path() -> Path:
    return get_home_directory() / "stack.json"


def read_stack() -> LocalStack | None:
    """Return the contents of stack.json, or None if it does not exist."""
    try:
        return msgspec.json.decode(_get_stack_path().read_bytes(), type=LocalStack)
    except FileNotFoundError, NotADirectoryError:
        return None


def write_stack(stack: LocalStack | None) -> bool:
    """Atomically write stack.json, or delete it if `stack` is None, and return whether that succeeded.

    `OSError` is not raised, because a full disk must not crash the launcher.
    """
    try:
        if stack is None:
            _get_stack_path().unlink(missing_ok=True)
        else:
            temporary_path = _get_stack_path().with_suffix(".partial")
            temporary_path.write_bytes(msgspec.json.encode(stack))
            temporary_path.replace(_get_stack_path())
    except OSError:
        return False
    return True
