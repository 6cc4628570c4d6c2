"""Translating connection errors to user-facing messages. A library's message may leak a URL or a password."""

import logging
import os
import socket
import ssl
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import responses

log = logging.getLogger(__name__)

_MAX_RETRY_AFTER_SECONDS = 24 * 3600


class ConnectionFailure(Exception):
    """A connection error whose message is safe to show.

    `status_code` is the HTTP status, or its equivalent in another protocol. `retry_after` is the delay in
    seconds that the server requested.
    """

    def __init__(self, message: str, status_code: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status_code, self.retry_after = status_code, retry_after

    @property
    def is_auth_failure(self) -> bool:
        """Whether the server rejected the credentials."""
        return self.status_code in (401, 403)


def translate_http_status(status_code: int, retry_after: str | None) -> ConnectionFailure:
    """Describe an unsuccessful response. `retry_after` is its Retry-After header."""
    message = f"It answered {status_code} {responses.get(status_code, '')}".strip() + "."
    if status_code in (401, 403):
        message += " Check the secret and the URL."
    elif 300 <= status_code < 400:
        message += " Redirects are not followed; give the final URL."
    return ConnectionFailure(
        message, status_code, min(_parse_retry_after(retry_after or ""), _MAX_RETRY_AFTER_SECONDS)
    )


def _parse_retry_after(retry_after: str) -> float:
    """Convert a Retry-After header, a delay or an HTTP date, to seconds. Return 0 if it is invalid."""
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    except ValueError, TypeError, OverflowError:
        return 0


def translate_network_error(error: BaseException) -> ConnectionFailure:
    """Describe the first TLS, DNS, timeout or OS error in the cause chain of `error`."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return ConnectionFailure(f"Its certificate is not trusted: {cause.verify_message}.")
        if isinstance(cause, ssl.SSLError):
            return ConnectionFailure("TLS failed. Check the URL's scheme and port.")
        if isinstance(cause, socket.gaierror):
            return ConnectionFailure("Its host name was not found.")
        if isinstance(cause, TimeoutError):
            return ConnectionFailure("It did not answer in time.")
        if isinstance(cause, OSError) and cause.errno:
            return ConnectionFailure(f"{os.strerror(cause.errno)}.")
        if isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        else:
            cause = cause.__cause__ or cause.__context__
    return ConnectionFailure(f"The connection broke ({type(error).__name__}).")


def translate_exception(error: Exception) -> ConnectionFailure:
    """Return `error` if it is a `ConnectionFailure`. Otherwise log it, and report only its type."""
    if isinstance(error, ConnectionFailure):
        return error
    log.error("Unexpected failure", exc_info=error)
    return ConnectionFailure(
        f"The relay failed with {type(error).__name__}. Check the URL; the relay's log has the traceback."
    )
