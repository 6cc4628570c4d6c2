"""The rate limits of destinations that people read."""

import re

from rarebird.schemas.connections import DestinationKind, DestinationSpec

# Slack allows one message a second to a webhook. A proxy in front of it keeps the path.
_SLACK_URL = re.compile(r"(?i:https?://hooks\.slack(-gov)?\.com[:/])|.*/services/T\w+/B\w+/")
_SLACK_INTERVAL_SECONDS = 1.0
# Discord has the lowest limit of the main services: 30 messages a minute to a channel.
_APPRISE_INTERVAL_SECONDS = 2.0


def get_send_interval(spec: DestinationSpec) -> float:
    """Return the minimum number of seconds between two messages, or 0 for a destination that is not paced."""
    if spec.kind == DestinationKind.APPRISE:
        return _APPRISE_INTERVAL_SECONDS
    return (
        _SLACK_INTERVAL_SECONDS
        if spec.kind == DestinationKind.WEBHOOK and _SLACK_URL.match(spec.url)
        else 0.0
    )
