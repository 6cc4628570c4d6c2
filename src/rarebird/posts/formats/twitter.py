"""Tweets in the formats of API v1.1, API v2, twarc and account archives."""

import re
from collections.abc import Mapping
from typing import Any

from rarebird.posts.formats.flat import format_retweet, get_earlier_version_ids, make_post, parse_post_id
from rarebird.posts.post import ACCOUNT_PREFIX, Batch
from rarebird.tables.columns import to_text

Json = Mapping[str, Any]

TWEET_KEYS = frozenset(
    [
        *("retweeted_status", "extended_tweet", "edit_info", "edit_history"),
        *("referenced_tweets", "note_tweet", "edit_history_tweet_ids"),
        *("referenced_posts", "note_post", "edit_history_post_ids"),
    ]
)
"""Keys that indicate that `text` may be truncated, or that the tweet has other versions."""
_POST_REMOVAL_KEYS = ("delete", "drop", "withheld", "status_withheld")
_ACCOUNT_REMOVAL_KEYS = ("user_delete", "user_suspend", "user_protect", "user_withheld")
NOTICE_KEYS = frozenset(
    [
        *_POST_REMOVAL_KEYS,
        *_ACCOUNT_REMOVAL_KEYS,
        *("tweet_edit", "post_accounts", "limit", "scrub_geo", "friends", "undrop"),
        *("user_undelete", "user_unprotect", "user_unsuspend", "user_profile_modification"),
    ]
)

_X_ACCOUNT_PREFIX = f"{ACCOUNT_PREFIX}x/"
_RETWEET_PREFIX = re.compile(r"RT @(\w+):")


def is_tweet(item: Json) -> bool:
    """Return whether `item` is an archive's long post, or has a text and a Twitter-specific key or user."""
    if "text" not in item and "full_text" not in item:
        return "noteTweet" in item
    user, author = item.get("user"), item.get("author")
    return (
        not TWEET_KEYS.isdisjoint(item)
        or (isinstance(user, dict) and "screen_name" in user)
        or (isinstance(author, dict) and "username" in author)
    )


class Includes:
    """The users and tweets that a v2 response refers to by id."""

    def __init__(self, includes: Json) -> None:
        self.users = {user["id"]: user for user in includes.get("users") or ()}
        self.tweets = {tweet["id"]: tweet for key in ("tweets", "posts") for tweet in includes.get(key) or ()}


def add_tweet(tweet: Json, includes: Includes, batch: Batch) -> None:
    """Add `tweet` to `batch` with its full text, and add its earlier versions as deletions."""
    if note := tweet.get("noteTweet"):
        # An item of an archive's note-tweet.js. Its id is not that of the truncated tweet in tweets.js.
        id, text = to_text(note.get("noteTweetId")), to_text(note["core"]["text"])
        batch.posts.append(make_post(id, text, created_at=to_text(note.get("createdAt"))))
        return
    id, author, text = _get_id(tweet), _get_author(tweet, includes), _get_full_text(tweet)
    if original := _get_retweeted_tweet(tweet, includes):
        prefix = _RETWEET_PREFIX.match(text)
        if original_author := _get_author(original, includes) or (prefix and prefix[1]):
            text = format_retweet(original_author, _get_full_text(original))
    link = f"https://x.com/{author or 'i'}/status/{id}" if id else None
    post = make_post(id, text, author, to_text(tweet.get("created_at")), link)
    batch.deleted += get_earlier_version_ids(
        post.id, [to_text(version) for version in _get_version_ids(tweet)]
    )
    # An optional field: an export that has rounded the number must not cost the post.
    if (user_id := _get_user_id(tweet)).isdecimal() and len(user_id) <= 20:
        batch.post_accounts[post.id] = _X_ACCOUNT_PREFIX + user_id
    batch.posts.append(post)


def add_notice(notice: Json, batch: Batch) -> None:
    """Add the deletions in a notice of the v1.1 stream or a compliance stream to `batch`.

    `notice` has one key. `post_accounts` is not X's: `encode_lines` writes it.
    """
    [(kind, body)] = notice.items()
    if kind in _POST_REMOVAL_KEYS:
        # The v1.1 stream's `status_withheld` is flat. A `delete` may concern a like or a direct message.
        if id := _get_id(body.get("status") or body.get("tweet") or body.get("post") or body):
            batch.deleted.append(parse_post_id(id))
    elif kind in _ACCOUNT_REMOVAL_KEYS:
        user_id = parse_post_id(_get_id(body.get("user") or body))
        batch.deleted.append(parse_post_id(_X_ACCOUNT_PREFIX + user_id))
    elif kind == "tweet_edit":
        version_ids = body.get("edit_post_ids") or body["edit_tweet_ids"]
        batch.deleted += [parse_post_id(to_text(id)) for id in version_ids[:-1]]
    elif kind == "post_accounts":
        batch.post_accounts |= {
            parse_post_id(id): parse_post_id(to_text(account)) for id, account in body.items()
        }


def _get_user_id(tweet: Json) -> str:
    user = tweet.get("user") or tweet.get("author")
    return to_text(tweet.get("author_id")) or (_get_id(user) if isinstance(user, dict) else "")


def _get_id(tweet: Json) -> str:
    return to_text(tweet.get("id_str") or tweet.get("id"))


def _get_author(tweet: Json, includes: Includes) -> str | None:
    user = tweet.get("user") or tweet.get("author") or includes.users.get(tweet.get("author_id")) or {}
    return (
        to_text(user.get("screen_name") or user.get("username") if isinstance(user, dict) else user) or None
    )


def _get_full_text(tweet: Json) -> str:
    note = tweet.get("note_post") or tweet.get("note_tweet") or {}
    extended_text = note.get("text") or (tweet.get("extended_tweet") or {}).get("full_text")
    text = extended_text or tweet.get("full_text") or tweet["text"]
    if not isinstance(text, str):
        raise TypeError("text")
    return text


def _get_retweeted_tweet(tweet: Json, includes: Includes) -> Json | None:
    for reference in tweet.get("referenced_posts") or tweet.get("referenced_tweets") or ():
        if reference["type"] in ("retweeted", "reposted"):
            return reference if reference.get("text") else includes.tweets.get(reference["id"])
    return tweet.get("retweeted_status")


def _get_version_ids(tweet: Json) -> list[Any]:
    archive_history = tweet.get("edit_info") or {}
    archive_history = (
        archive_history.get("initial") or (archive_history.get("edit") or {}).get("editControlInitial") or {}
    )
    enterprise_history = tweet.get("edit_history") or {}
    return list(
        tweet.get("edit_history_post_ids")
        or tweet.get("edit_history_tweet_ids")
        or archive_history.get("editTweetIds")
        or enterprise_history.get("edit_tweet_ids")
        or ()
    )
