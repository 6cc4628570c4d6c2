"""Dispatch of one decoded JSON value to the parser for its source format."""

from collections.abc import Mapping
from typing import Any

from rarebird.errors import InvalidInput
from rarebird.posts.formats import bluesky, mastodon, twitter
from rarebird.posts.formats.file_batch import FileBatch
from rarebird.posts.formats.flat import add_cells, get_post_columns, is_deletion, parse_post_id
from rarebird.posts.post import Batch, RejectedLine
from rarebird.tables import ColumnSchema
from rarebird.tables.columns import to_text
from rarebird.tables.documents import unwrap_items

SOURCE_FORMAT_KEYS = twitter.TWEET_KEYS | {"did", "$type", "account", "data"}
"""An object with one of these keys may store its post in fields other than `id` and `text`."""

_ERROR_KEYS = ("errors", "error", "disconnect", "warning", "connection_issue", "detail")
DISPATCH_KEYS = SOURCE_FORMAT_KEYS | {*_ERROR_KEYS, "action", "event", "meta"}
"""Without these keys, `add_item` reads an object of scalars that has a text as `add_cells` does."""

_NO_INCLUDES = twitter.Includes({})


def add_item(
    item: Any, line_number: int, batch: Batch, columns: ColumnSchema, includes: twitter.Includes | None = None
) -> None:
    """Add the posts, edits and deletions in `item` to `batch`, or a `RejectedLine` for `line_number`.

    Other events add nothing. `includes` belongs to the enclosing Twitter API v2 response, if any.
    """
    try:
        if isinstance(item, dict):
            if columns is not get_post_columns() or not _try_add_source_format(
                item, line_number, batch, includes
            ):
                _add_flat_item(item, line_number, batch, columns)
            elif isinstance(batch, FileBatch) and not batch.logged_keys:
                batch.log.add_remark(
                    "API payloads were read with their source's fields for text, id, author and time."
                )
        else:
            raise InvalidInput('a post is an object such as {"id": "1", "text": "..."}')
    except InvalidInput as error:
        _add_rejection(RejectedLine(line_number, str(error)), batch)
    except AttributeError, KeyError, TypeError, RecursionError:
        _add_rejection(
            RejectedLine(line_number, "a part of this payload is missing or of the wrong type"), batch
        )
    batch.number_new_posts(line_number)


def _add_rejection(rejected_line: RejectedLine, batch: Batch) -> None:
    """Append `rejected_line` unless it repeats the last one, as the items of one result page may."""
    if batch.rejected[-1:] != [rejected_line]:
        batch.rejected.append(rejected_line)


def _try_add_source_format(
    item: dict[str, Any], line_number: int, batch: Batch, includes: twitter.Includes | None
) -> bool:
    """Add `item` if it matches a source format, and return whether it does."""
    data = item.get("data")
    if bluesky.is_event(item):
        bluesky.add_event(item, batch)
    elif mastodon.is_status(item):
        mastodon.add_status(item, batch)
    elif twitter.is_tweet(item) or (includes and "author_id" in item and "text" in item):
        twitter.add_tweet(item, includes or _NO_INCLUDES, batch)
    elif item.keys() >= {"id", "action", "reason"} and "text" not in item:
        if item["action"] == "delete":
            batch.deleted.append(parse_post_id(to_text(item["id"])))
    elif "text" in item or "id" in item:
        return False
    elif isinstance(item.get("tweet"), dict):
        twitter.add_tweet(item["tweet"], _NO_INCLUDES, batch)
    elif data and isinstance(data, dict | list):
        includes = twitter.Includes(item.get("includes") or {})
        for nested_item in data if isinstance(data, list) else [data]:
            add_item(nested_item, line_number, batch, get_post_columns(), includes)
    elif len(item) == 1 and not twitter.NOTICE_KEYS.isdisjoint(item):
        twitter.add_notice(item, batch)
    else:
        is_empty_page = "meta" in item and item.keys() <= {"meta", "data", "__twarc"}
        return is_empty_page or item.keys() >= {"event", "source", "target"}
    return True


def _add_flat_item(item: dict[str, Any], line_number: int, batch: Batch, columns: ColumnSchema) -> None:
    flat_item = columns.flatten_object(item)
    indices_by_field, values = columns.locate_fields(keys := tuple(flat_item)), list(flat_item.values())
    cells = columns.extract_cells(indices_by_field, values)
    # The `message` field of an error object must not be parsed as a post's text.
    may_be_error = "text" not in cells or ("id" not in cells and "text" not in item)
    if may_be_error and (error := next(filter(None, map(item.get, _ERROR_KEYS)), None)):
        raise InvalidInput(f"the source sent an error: {_describe_source_error(error, item)}")
    if "id" in indices_by_field and isinstance(values[indices_by_field["id"][0]], dict | list | bool):
        raise InvalidInput("the id is neither a string nor a number")
    has_required_fields = not columns.find_missing_field(cells)
    text_keys = [keys[index] for index in indices_by_field.get("text", ()) if isinstance(values[index], str)]
    # The title or description of an envelope, such as a feed, is not a post.
    has_body = has_required_fields and not {"description", "summary"}.issuperset(text_keys)
    if not (has_body or "id" in cells) and (nested_items := unwrap_items(item)):
        for value in nested_items:
            add_item(value, line_number, batch, columns)
    elif is_deletion(cells) or (has_required_fields and (text_keys or cells.get("title"))):
        add_cells(cells, batch)
        if isinstance(batch, FileBatch) and keys not in batch.logged_keys:
            batch.logged_keys.add(keys)
            batch.log.record_columns(keys, indices_by_field)
    elif has_required_fields:
        raise InvalidInput("the text is missing or is not a string")
    else:
        raise InvalidInput(columns.describe_missing_field(list(item)))


def _describe_source_error(error: Any, item: Mapping[str, Any]) -> str:
    error = error[0] if isinstance(error, list) else error
    error_object = error if isinstance(error, dict) else item
    parts = [error_object.get(key) for key in ("title", "error", "reason", "detail", "message")]
    return (
        " ".join(": ".join(part for part in parts if isinstance(part, str)).split())[:300] or str(error)[:300]
    )
