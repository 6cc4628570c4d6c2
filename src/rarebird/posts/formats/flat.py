"""Posts from named cells: a table row, or a JSON object that matches no source format."""

import re
from collections.abc import Mapping
from functools import lru_cache

import xxhash

from rarebird.errors import InvalidInput
from rarebird.posts.formats.file_batch import FileBatch
from rarebird.posts.post import MAX_TEXT_CHARACTERS, Batch, Post
from rarebird.posts.times import NUMERIC_DATE, combine_time_cells, parse_time
from rarebird.tables import ColumnSchema
from rarebird.tables.columns import parse_id

MAX_ID_CHARACTERS = 512
POST_ID_HEADERS = "id_str > tweet_id > id > post_id status_id >> rest_id > comment_id > message_id > uri"
"""Shared with the reader of reviews, so that one row has the same id in both."""

_HEADERS_BY_FIELD = {
    "id": POST_ID_HEADERS,
    "text": "note_tweet.text > extended_tweet.full_text > full_text > text > "
    "tweet_text post_text raw_content > tweet tweets post posts content body message >> selftext > "
    "rendered_content > text_original > text_display > comment_text > review_text > caption > comment > "
    "description > desc > summary",
    "author": "author.username > screen_name > user_screen_name > user.username > user.handle > "
    "user.unique_id > username > handle > author > user >> author_handle > owner_username > author_name > "
    "author_display_name",
    "created_at": "created_at > published_at > timestamp > datetime > created > date >> created_utc > "
    "posted_at > create_time > created_time > published > publish_date > pub_date > tweet_created",
    "time": "time",
    "time_zone": "time_zone",
    "link": "link > permalink > tweet_url > url >> post_url",
    "deleted": "deleted",
    "edited": "edited",
    "retweeted": "retweeted_username > retweeted.user.screen_name > retweeted.user.username",
    # The columns of twarc's CSV.
    "versions": "edit_history_post_ids > edit_history_tweet_ids",
    "twarc": "__twarc.version",
}
# The fields that add to the text. They are not used if the user selects the text column.
_TEXT_PART_HEADERS = {
    "title": "title >> headline",
    "retweeted_text": "retweeted.note_tweet.text > retweeted.extended_tweet.full_text > "
    "retweeted.full_text > retweeted.raw_content > retweeted.text > retweeted.content",
}
_PATH_ALIASES = {
    "": "data legacy result core node item record value post tweet payload attributes fields _source "
    "snippet top_level_comment note_tweet_results",
    "user": "user author owner user_results author_meta",
    "retweeted": "retweeted_tweet retweeted_status retweeted_status_result retweet",
    "note_tweet": "note_tweet",
    "extended_tweet": "extended_tweet",
}
_RETWEET_PREFIX = re.compile(r"RT @(\w+):")
_TRUE_VALUES = ("true", "1", "yes")


@lru_cache(maxsize=64)
def get_post_columns(text_column: str | None = None, id_column: str | None = None) -> ColumnSchema:
    """Return the column schema of posts. `text_column` and `id_column` are headers or dotted paths."""
    selected_headers = {
        field: header for field, header in [("text", text_column), ("id", id_column)] if header
    }
    return ColumnSchema(
        _HEADERS_BY_FIELD | ({} if text_column else _TEXT_PART_HEADERS),
        ["text"],
        substitutes={"text": "title"},
        is_header_optional=True,
        selected_headers=selected_headers,
        cli_options={"text": "--text-column", "id": "--id-column"},
        path_aliases=_PATH_ALIASES,
    )


def parse_post_id(cell: str) -> str:
    """Return the id in `cell`. Raises `InvalidInput` if it is empty, too long or malformed."""
    if not 0 < len(id := parse_id(cell)) <= MAX_ID_CHARACTERS or "\0" in id:
        raise InvalidInput(f"the id is empty, holds a NUL or is over {MAX_ID_CHARACTERS} characters")
    return id


def make_post(
    id: str, text: str, author: str | None = None, created_at: str | None = None, link: str | None = None
) -> Post:
    """Validate and clean the fields of a post. Raises `InvalidInput` for an invalid id or text.

    An unreadable or ambiguous `created_at` becomes `None`. A blank `id` is replaced by a hash of the other
    fields, so that importing the post is idempotent.
    """
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InvalidInput(f"the text is over {MAX_TEXT_CHARACTERS:,} characters; split it")
    # PostgreSQL cannot store a NUL.
    author, link = author and author.replace("\0", "").strip("@ "), link and link.replace("\0", "")
    timestamp = None
    if created_at:
        try:
            # An unreadable time is hashed as written, so the id does not depend on the date order.
            timestamp = created_at = parse_time(created_at)
        except InvalidInput:
            timestamp = None
    if not id.isalnum() or len(id) > MAX_ID_CHARACTERS:
        hashed_fields = [text, *filter(None, [author, created_at, link])]
        id = (
            parse_post_id(id)
            if id.strip()
            else xxhash.xxh3_128_hexdigest("\0".join(hashed_fields).encode())[:20]
        )
    return Post(id, text.replace("\0", " "), author or None, timestamp, link or None)


def append_post(post: Post, time_cell: str | None, batch: Batch) -> None:
    """Append `post` to `batch`. `time_cell`, its time as written, is kept if a `TimeResolver` needs it."""
    if time_cell and (not post.created_at or NUMERIC_DATE.match(time_cell)) and isinstance(batch, FileBatch):
        batch.time_cells.append((len(batch.posts), time_cell))
    batch.posts.append(post)


def format_retweet(original_author: str, text: str) -> str:
    """Prefix `text` with `RT @original_author:`."""
    return f"RT @{original_author}: {text}"


def get_earlier_version_ids(id: str, versions: list[str]) -> list[str]:
    """Return the ids that precede `id` in `versions`, a tweet's edit history (oldest first).

    Each edit of a tweet has a new id.
    """
    return (
        [parse_post_id(version_id) for version_id in versions[: versions.index(id)]] if id in versions else []
    )


def is_deletion(cells: Mapping[str, str]) -> bool:
    """Return whether the `deleted` cell is true."""
    return cells.get("deleted", "").strip().lower() in _TRUE_VALUES


def build_text(cells: Mapping[str, str]) -> str:
    """Return the post's text: any title and the body, with a retweet's original author and full text."""
    text, title = cells.get("text", ""), cells.get("title", "").strip()
    if "twarc" in cells:
        text = text.replace("\\n", "\n")
    if original_author := cells.get("retweeted"):
        if original_text := cells.get("retweeted_text") or (not text.startswith("RT @") and text):
            return format_retweet(original_author, original_text)
    elif cells.get("retweeted_text") and (prefix := _RETWEET_PREFIX.match(text)):
        return format_retweet(prefix[1], cells["retweeted_text"])
    return f"{title}\n{text}".rstrip() if title and not text.startswith(title) else text


def add_cells(cells: Mapping[str, str], batch: Batch) -> None:
    """Add the post, edit or deletion in `cells` to `batch`. Raises `InvalidInput` for an invalid field."""
    get_cell = cells.get
    if is_deletion(cells):
        batch.deleted.append(parse_post_id(get_cell("id", "")))
        return
    time_cell = get_cell("created_at", "")
    if "time" in cells or "time_zone" in cells:
        time_cell = combine_time_cells(time_cell, get_cell("time", ""), get_cell("time_zone", ""))
    post = make_post(get_cell("id", ""), build_text(cells), get_cell("author"), time_cell, get_cell("link"))
    if get_cell("versions"):
        batch.deleted += get_earlier_version_ids(post.id, re.findall(r"\d+", cells["versions"]))
    if get_cell("edited", "").strip().lower() in _TRUE_VALUES:
        batch.edits.append(post)
    append_post(post, time_cell, batch)
