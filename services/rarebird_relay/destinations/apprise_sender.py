"""Sending one delivery through Apprise, in the markup and within the size limit of its service."""

import logging
import re
import smtplib
import sys
from dataclasses import replace
from http import HTTPStatus

from apprise import NotifyBase, NotifyFormat

from rarebird.schemas.connections import Delivery, Destination
from rarebird_relay.destinations import message
from rarebird_relay.failures import ConnectionFailure, translate_http_status, translate_network_error
from rarebird_runtime.apprise_services import EMAIL_SCHEMES, MARKDOWN_SCHEMES, load_service

_MAX_EMAIL_LENGTH = 500_000
# Teams accepts 28 KB, and JSON may take 6 bytes for a character.
_MAX_TEAMS_LENGTH = 4000
# Apprise's conversion to the service's own markup lengthens the text.
_LENGTH_MARGIN = 0.9
_LOGGED_HTTP_STATUS = re.compile(r"error=(\d{3})")


class _FailureRecorder(logging.Handler):
    """Derives the cause of a failure from Apprise's log. The log itself may quote a token or a response."""

    def __init__(self) -> None:
        super().__init__()
        self.failure = ConnectionFailure(
            "It did not accept the message. Check the URL's recipients and tokens."
        )

    def emit(self, record: logging.LogRecord) -> None:
        # Apprise logs inside its `except` blocks.
        match sys.exception():
            case smtplib.SMTPAuthenticationError():
                self.failure = ConnectionFailure("The mail server refused the user or the password.")
            case smtplib.SMTPRecipientsRefused(recipients=replies):
                # A permanent refusal is not retried, which would repeat the message to the other recipients.
                is_permanent = all(code >= 500 for code, _ in replies.values())
                self.failure = ConnectionFailure(
                    "The mail server refused a recipient.", HTTPStatus.GONE if is_permanent else None
                )
            case smtplib.SMTPResponseException(smtp_code=code):
                self.failure = ConnectionFailure(f"The mail server answered {code}.")
            case OSError() as error:
                self.failure = translate_network_error(error)
            case _ if record.levelno >= logging.WARNING:
                if status := _LOGGED_HTTP_STATUS.search(record.getMessage()):
                    self.failure = translate_http_status(int(status[1]), None)


def _select_markup(scheme: str, service: NotifyBase) -> tuple[message.Markup, int]:
    """Return the service's markup, and its maximum message length."""
    if scheme in EMAIL_SCHEMES:
        return message.PLAIN_TEXT, _MAX_EMAIL_LENGTH
    if scheme.startswith("workflow"):
        # An Adaptive Card ignores a single line break.
        return replace(message.MARKDOWN, line_break="\n\n"), _MAX_TEAMS_LENGTH
    markup = message.MARKDOWN if scheme in MARKDOWN_SCHEMES else message.CHAT_TEXT
    return markup, int(service.body_maxlen * _LENGTH_MARGIN)


def send_delivery(destination: Destination, delivery: Delivery, workbench_url: str | None) -> None:
    """Send `delivery` as one message, or raise `ConnectionFailure`. This blocks."""
    scheme, service = load_service(destination.spec.url)
    markup, max_length = _select_markup(scheme, service)
    stories = message.sort_stories(delivery)
    formatter = message.MessageFormatter(destination.project, workbench_url, markup)
    is_digest = destination.spec.digest_hour is not None or len(stories) > 1
    logger, recorder = logging.getLogger("apprise"), _FailureRecorder()
    logger.setLevel(logging.DEBUG)
    logger.addHandler(recorder)
    try:
        is_sent = service.notify(
            title=formatter.format_title(stories, is_digest) if scheme in EMAIL_SCHEMES else "",
            body=formatter.format_body(stories, is_digest, max_length),
            body_format=NotifyFormat.MARKDOWN if scheme in MARKDOWN_SCHEMES else NotifyFormat.TEXT,
        )
    finally:
        logger.removeHandler(recorder)
    if not is_sent:
        raise recorder.failure
