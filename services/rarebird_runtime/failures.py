"""Converts any exception to a `RarebirdError` with an actionable message."""

import errno
import logging

from rarebird.errors import RarebirdError, ServiceDown, Unavailable
from rarebird_runtime import metrics
from rarebird_runtime.context import request_id

log = logging.getLogger(__name__)

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
# Exceptions are classified by package name, because most services never import these packages.
_BROKER_PACKAGES, _OBJECT_STORE_PACKAGES = ("kombu", "redis"), ("botocore", "aiobotocore", "aiohttp")


def to_rarebird_error(error: Exception, service: str) -> RarebirdError:
    """Return `error` if it is a `RarebirdError`. Otherwise log it, count it and classify it by cause."""
    if isinstance(error, RarebirdError):
        return error
    log.error("Unexpected failure", exc_info=error)
    metrics.FAILURES.inc()
    error_name, package = type(error).__name__, type(error).__module__.partition(".")[0]
    # A library may wrap the operating system's error in one of its own.
    error_chain = error, error.__cause__, error.__context__
    if any(isinstance(cause, OSError) and cause.errno in _DISK_FULL_ERRNOS for cause in error_chain):
        return Unavailable(f"The disk is full in the {service} service. Free some space and try again.")
    if package in _BROKER_PACKAGES:
        return ServiceDown(f"The task broker failed ({error_name}) in the {service} service. Check Redis.")
    if isinstance(error, OSError) or package in _OBJECT_STORE_PACKAGES:
        return Unavailable(f"Storage failed ({error_name}) in the {service} service. Fix it and try again.")
    request_suffix = f" under request {request_id.get()}" if request_id.get() else ""
    return RarebirdError(
        f"The {service} service failed with {error_name}. Its log has the traceback{request_suffix}."
    )
