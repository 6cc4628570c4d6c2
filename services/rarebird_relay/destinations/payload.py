"""The JSON body of a delivery: the Standard Webhooks format, plus a `text` field that Slack displays."""

import msgspec

from rarebird.schemas.connections import Delivery, Destination
from rarebird_relay.destinations.message import MAX_STORIES, SLACK_TEXT, MessageFormatter, sort_stories

# Slack truncates `text` at 40,000 characters.
_MAX_TEXT_LENGTH = 39_000


def encode_payload(destination: Destination, delivery: Delivery, workbench_url: str | None) -> bytes:
    """Return the JSON body of `delivery`, with its story count and its `MAX_STORIES` largest stories."""
    stories, formatter = (
        sort_stories(delivery),
        MessageFormatter(destination.project, workbench_url, SLACK_TEXT),
    )
    is_digest = destination.spec.digest_hour is not None or len(stories) > 1
    return msgspec.json.encode(
        {
            "type": f"rarebird.{'test' if not stories else 'digest' if is_digest else 'story'}",
            "id": delivery.id,
            "timestamp": delivery.created_at,
            "data": {
                "project": destination.project,
                "total": len(stories),
                "stories": [
                    msgspec.to_builtins(story) | {"url": formatter.build_story_url(story)}
                    for story in stories[:MAX_STORIES]
                ],
            },
            "text": formatter.format_body(stories, is_digest, _MAX_TEXT_LENGTH),
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
        }
    )
