"""Errors that a user can cause or fix. The transport layers map each class to a status code."""

from dataclasses import dataclass
from typing import Self


class RarebirdError(Exception):
    """Base class of Rarebird's errors. The message gives the cause, the location and the remedy."""


class InvalidInput(RarebirdError, ValueError):
    """A file, sheet or argument failed validation."""


class TooLarge(InvalidInput):
    """An input exceeds a documented limit."""


class NotFound(RarebirdError):
    """The scenario, release, job or version does not exist."""


class NotReady(RarebirdError):
    """A precondition is not met, such as training before predicting."""


class Conflict(RarebirdError):
    """Another request modified the same resource first."""


class Unauthorized(RarebirdError):
    """The API key is missing or unknown."""


class Forbidden(RarebirdError):
    """The API key's role or projects do not permit the operation."""


class Unavailable(RarebirdError):
    """Storage, a download or a service is unreachable. A retry may succeed."""


class ServiceDown(Unavailable):
    """A Rarebird service, or its database, does not respond."""


class Overloaded(Unavailable):
    """The service is at capacity. Retry after a short delay."""


class CorruptArtifact(RarebirdError):
    """Stored data fails its checksum, or has a format that this version does not support."""


@dataclass(frozen=True)
class Problem:
    """The JSON form of an error: `error` is the message, and `kind` names a class of `rarebird.errors`."""

    error: str
    kind: str

    @classmethod
    def from_error(cls, error: RarebirdError) -> Self:
        """Convert `error`, replacing lone surrogates so that the message is valid UTF-8."""
        return cls(str(error).encode(errors="replace").decode(), type(error).__name__)

    def to_error(self) -> RarebirdError:
        """Return an instance of the class that `kind` names."""
        return get_error_class(self.kind)(self.error)


def get_error_class(name: str) -> type[RarebirdError]:
    """Return the error class called `name`, or `RarebirdError` if a remote peer sent an unknown name."""
    error_class = globals().get(name)
    if isinstance(error_class, type) and issubclass(error_class, RarebirdError):
        return error_class
    return RarebirdError
