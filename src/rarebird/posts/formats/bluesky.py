"""Bluesky Jetstream events. The legacy envelope nests its commit; v2's is flat, in `payload`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from rarebird.errors import InvalidInput
from rarebird.posts.formats.flat import make_post, parse_post_id
from rarebird.posts.post import ACCOUNT_PREFIX, Batch
from rarebird.posts.times import parse_time
from rarebird.tables.columns import to_text

POST_COLLECTION = "app.bsky.feed.post"

# A deactivation or a suspension is temporary, and also occurs while an account migrates to another server.
_REMOVED_ACCOUNT_STATUSES = ("deleted", "takendown")
_MAX_NEWS_AGE = timedelta(days=1)
_LINK_FEATURE = "app.bsky.richtext.facet#link"
_LINK = re.compile(r"https?://\S+")
_SHORTENED_LINK = re.compile(r"\S+\.\S+")


def is_event(item: Mapping[str, Any]) -> bool:
    """Return whether `item` is a Jetstream event, in either envelope."""
    return ("did" in item and "time_us" in item) or (
        "$type" in item and ("payload" in item or str(item["$type"]).startswith("network.bsky.jetstream"))
    )


def add_event(item: Mapping[str, Any], batch: Batch) -> None:
    """Add the event's post, edit, deletion or account deletion to `batch`. Other events are ignored.

    A post's id is its `at://` URI. Its author is `item["handle"]`, which the relay adds, or else the DID.
    """
    event, commit = _unwrap_event(item)
    if (account := event.get("account")) and not account["active"]:
        if account.get("status") in _REMOVED_ACCOUNT_STATUSES:
            batch.deleted.append(parse_post_id(ACCOUNT_PREFIX + event["did"]))
        return
    if commit.get("collection") != POST_COLLECTION:
        return
    did, record_key = event["did"], commit["rkey"]
    id = parse_post_id(f"at://{did}/{POST_COLLECTION}/{record_key}")
    if commit["operation"] == "delete":
        batch.deleted.append(id)
        return
    record, link = commit["record"], f"https://bsky.app/profile/{did}/post/{record_key}"
    created_at = min(_parse_times(event, record), default=None)
    batch.posts.append(make_post(id, _extract_text(record), item.get("handle") or did, created_at, link))
    if commit["operation"] == "update":
        batch.edits.append(batch.posts[-1])


def is_history(item: Mapping[str, Any]) -> bool:
    """Return whether the event's post is dated more than `_MAX_NEWS_AGE` before Jetstream received it.

    A resynced or imported account's old posts arrive as `create` events.
    """
    with suppress(AttributeError, KeyError, ValueError):
        event, commit = _unwrap_event(item)
        created_at, received_at = map(datetime.fromisoformat, _parse_times(event, commit["record"]))
        return received_at - created_at > _MAX_NEWS_AGE
    return False


def get_account_id(post_id: str) -> str | None:
    """Return the id of the account that owns the Bluesky post `post_id`, or None for any other post.

    >>> get_account_id("at://did:plc:ann/app.bsky.feed.post/3k")
    'account://did:plc:ann'
    """
    return ACCOUNT_PREFIX + post_id.split("/", 3)[2] if post_id.startswith("at://") else None


def _unwrap_event(item: Mapping[str, Any]) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    event = item.get("payload") or item
    return event, event.get("commit") or event


def _parse_times(event: Mapping[str, Any], record: Mapping[str, Any]) -> list[str]:
    """Return those that are valid of `createdAt`, which the client app sets, and Jetstream's time."""
    time_us = event.get("time_us")
    received_at = (
        _format_unix_time(time_us // 10**6)
        if type(time_us) is int
        else _try_parse_time(event.get("time") or time_us)
    )
    return [time for time in (_try_parse_time(record.get("createdAt")), received_at) if time]


def _try_parse_time(value: object) -> str | None:
    try:
        return parse_time(to_text(value))
    except InvalidInput:
        return None


# The events of one second share an entry.
_format_unix_time = lru_cache(maxsize=16)(_try_parse_time)


def _extract_text(record: Mapping[str, Any]) -> str:
    """Return the text with its links in full, and a link card's headline on a further line.

    Facets and embeds come from the client app unvalidated, so a malformed one is ignored.
    """
    text = to_text(record["text"])
    if facets := record.get("facets"):
        with suppress(AttributeError, KeyError, TypeError, UnicodeError):
            text = _expand_links(text, facets)
    if embed := record.get("embed"):
        with suppress(AttributeError, KeyError, TypeError):
            card = embed.get("media", embed).get("external")
            if card and (headline := card["title"].strip()) not in text:
                text = f"{text}\n{headline}".strip()
    return text


def _expand_links(text: str, facets: list[Any]) -> str:
    """Replace each shortened link with its URI, or append the URI to a link's anchor text.

    A facet's offsets count UTF-8 bytes.
    """
    links = sorted(
        (facet["index"]["byteStart"], facet["index"]["byteEnd"], feature["uri"])
        for facet in facets
        for feature in facet["features"]
        if feature.get("$type") == _LINK_FEATURE and _LINK.fullmatch(feature["uri"])
    )
    data, parts, offset = text.encode(), [], 0
    for start, end, uri in links:
        if offset <= start < end <= len(data):
            anchor_text = data[start:end].decode()
            parts += [
                data[offset:start].decode(),
                uri if _SHORTENED_LINK.fullmatch(anchor_text) else f"{anchor_text} {uri}",
                # A link extends to the next whitespace.
                " " if data[end : end + 1].strip() else "",
            ]
            offset = end
    return "".join([*parts, data[offset:].decode()])
