"""Mastodon statuses, whose content is HTML, and the streaming API's envelopes."""

import html
import re
from collections.abc import Mapping
from typing import Any

from rarebird.posts.formats.flat import format_retweet, make_post, parse_post_id
from rarebird.posts.post import Batch
from rarebird.tables.columns import to_text
from rarebird.tables.documents import parse_json

_LINE_BREAK_TAG = re.compile(r"<(?:br|/p|/li|/blockquote|/h\d)\b[^<>]*>")
_HTML_TAG = re.compile(r"<[^<>]*>")
_STATUS_EVENTS = ("update", "status.update", "delete")


def is_status(item: Mapping[str, Any]) -> bool:
    """Return whether `item` is a Mastodon status, or an envelope of the streaming API."""
    if "content" in item:
        return isinstance(item.get("account"), dict)
    return (
        "event" in item
        and "text" not in item
        and (isinstance(item.get("stream"), list) or ("payload" in item and item["event"] in _STATUS_EVENTS))
    )


def add_status(item: Mapping[str, Any], batch: Batch) -> None:
    """Add the post, edit or deletion in `item` to `batch`. Envelopes of other events add nothing."""
    if "content" in item:
        _add_post(item, batch, is_edit=False)
    elif item["event"] == "delete":
        batch.deleted.append(parse_post_id(to_text(item["payload"])))
    elif item["event"] in _STATUS_EVENTS:
        # The server encodes the payload as a JSON string. Client libraries store it decoded.
        status = parse_json(payload.encode()) if isinstance(payload := item["payload"], str) else payload
        _add_post(status, batch, is_edit=item["event"] == "status.update")


def _add_post(status: Mapping[str, Any], batch: Batch, is_edit: bool) -> None:
    """Add `status` to `batch`. A boost is formatted as a retweet."""
    boosted = status.get("reblog")
    text = (
        format_retweet(boosted["account"]["acct"], _extract_text(boosted))
        if boosted
        else _extract_text(status)
    )
    author, created_at = to_text(status["account"].get("acct")), to_text(status.get("created_at"))
    post = make_post(to_text(status.get("id")), text, author, created_at, to_text(status.get("url")))
    batch.posts.append(post)
    if is_edit or status.get("edited_at"):
        batch.edits.append(post)


def _extract_text(status: Mapping[str, Any]) -> str:
    """Convert the HTML content to plain text, with any content warning as its first line."""
    content = html.unescape(_HTML_TAG.sub("", _LINE_BREAK_TAG.sub("\n", status["content"])))
    return f"{status.get('spoiler_text') or ''}\n{content}".strip()
