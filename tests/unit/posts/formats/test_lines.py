import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.posts.formats import encode_lines, parse_lines
from rarebird.posts.post import MAX_LINE_BYTES, Batch, Post

PLAIN_ITEM = {"id": "1", "text": "plain"}
TIMESTAMP = "2024-02-01T12:00:00Z"
TRUNCATED_TEXT, FULL_TEXT = "RT @acme: We are glad to…", "We are glad to partner with @globex"
RETWEET = Post("7", f"RT @acme: {FULL_TEXT}", "ann", TIMESTAMP, "https://x.com/ann/status/7")
BLUESKY_URI = "at://did:plc:ann/app.bsky.feed.post/3k"
BLUESKY_POST = Post(
    BLUESKY_URI, "hi", "did:plc:ann", TIMESTAMP, "https://bsky.app/profile/did:plc:ann/post/3k"
)


def parse_as_lines(*items):
    return parse_lines(
        b"\n".join(item if isinstance(item, bytes) else json.dumps(item).encode() for item in items)
    )


def make_v1_tweet(**extra_fields):
    created_at = "Thu Feb 01 12:00:00 +0000 2024"
    return {
        "id": 7.0,
        "id_str": "7",
        "text": TRUNCATED_TEXT,
        "created_at": created_at,
        "user": {"screen_name": "ann"},
    } | extra_fields


def make_v2_tweet(**extra_fields):
    return {
        "id": "7",
        "text": TRUNCATED_TEXT,
        "author_id": "1",
        "created_at": "2024-02-01T12:00:00.000Z",
    } | extra_fields


def make_legacy_event(**commit):
    return {"did": "did:plc:ann", "time_us": 1706788800000000, "kind": "commit", "commit": commit}


def make_v2_event(**commit):
    event_type = "network.bsky.jetstream.subscribeEvents#commit"
    return {
        "$type": "message",
        "payload": {"$type": event_type, "seq": 9, "did": "did:plc:ann", "time": TIMESTAMP} | commit,
    }


@pytest.mark.parametrize(
    "item",
    [
        make_v1_tweet(
            retweeted_status={
                "text": "We…",
                "extended_tweet": {"full_text": FULL_TEXT},
                "user": {"screen_name": "acme"},
            }
        ),
        make_v1_tweet(retweeted_status={"full_text": FULL_TEXT}),
        make_v1_tweet(extended_tweet={"full_text": RETWEET.text}),
        make_v1_tweet(full_text=RETWEET.text),
        make_v2_tweet(author={"username": "ann"}, note_tweet={"text": RETWEET.text}),
        make_v2_tweet(
            author={"username": "ann"},
            referenced_tweets=[{"type": "retweeted", "id": "5", "text": FULL_TEXT}],
        ),
        {
            "data": make_v2_tweet(referenced_tweets=[{"type": "retweeted", "id": "5"}]),
            "includes": {
                "users": [{"id": "1", "username": "ann"}, {"id": "2", "username": "acme"}],
                "tweets": [{"id": "5", "author_id": "2", "text": "We…", "note_tweet": {"text": FULL_TEXT}}],
            },
            "errors": [{"title": "Forbidden", "detail": "A mentioned user is suspended"}],
        },
    ],
)
def test_the_full_text_of_a_long_tweet_or_a_retweet_is_used(item):
    assert parse_as_lines(item) == Batch([RETWEET])


@pytest.mark.parametrize(
    "extra_fields",
    [
        {"full_text": FULL_TEXT},
        {"Full Text": FULL_TEXT},
        {"note_tweet": {"text": FULL_TEXT}},
        {"extended_tweet": {"full_text": FULL_TEXT}},
    ],
)
def test_a_line_with_a_full_text_field_bypasses_the_fast_path(extra_fields):
    item = {"id": "2", "text": "cut"} | extra_fields
    assert [post.text for post in parse_as_lines(PLAIN_ITEM, item).posts] == ["plain", FULL_TEXT]
    assert [post.text for post in parse_as_lines(item, PLAIN_ITEM).posts] == [FULL_TEXT, "plain"]


@pytest.mark.parametrize("make_event", [make_legacy_event, make_v2_event])
def test_jetstream_posts_are_created_edited_and_deleted_and_likes_are_ignored(make_event):
    commit_fields = {"collection": "app.bsky.feed.post", "rkey": "3k"}
    record = {"text": "hi", "createdAt": "2024-02-01T13:00:00.000+01:00"}
    assert parse_as_lines(make_event(operation="create", record=record, **commit_fields)) == Batch(
        [BLUESKY_POST]
    )
    invalid_time_event = make_event(
        operation="update", record=record | {"createdAt": "soon"}, **commit_fields
    )
    assert parse_as_lines(invalid_time_event) == Batch([BLUESKY_POST], edits=[BLUESKY_POST])
    assert parse_as_lines(make_event(operation="delete", **commit_fields)) == Batch(deleted=[BLUESKY_URI])
    assert (
        parse_as_lines(make_event(operation="delete", collection="app.bsky.feed.like", rkey="3k")) == Batch()
    )


def test_mastodon_html_becomes_text_and_a_boost_is_a_retweet():
    content = (
        '<p>M&amp;A &lt;b&gt;<br/>by <a href="https://m.example/@acme">@<span>acme</span></a></p><p>Next</p>'
    )
    status = {"id": "3", "content": content, "account": {"acct": "ann"}, "url": "https://m.example/3"}
    boost = {"id": "4", "content": "", "account": {"acct": "bob"}, "reblog": status}
    text = "M&A <b>\nby @acme\nNext"
    assert parse_as_lines(status | {"edited_at": TIMESTAMP}, boost) == Batch(
        [Post("3", text, "ann", link="https://m.example/3"), Post("4", f"RT @ann: {text}", "bob")],
        edits=[Post("3", text, "ann", link="https://m.example/3")],
    )


@pytest.mark.parametrize(
    "item",
    [
        {"id": 5, "deleted": True},
        {"delete": {"status": {"id": 5, "id_str": "5"}}},
        {"id": "5", "action": "delete", "reason": "protected"},
        {"data": {"delete": {"tweet": {"id": "5"}}}},
        {"data": {"tweet_edit": {"tweet": {"id": "7"}, "edit_tweet_ids": ["5", "7"]}}},
        {"data": [make_v2_tweet(edit_history_tweet_ids=["5", "7", "9"])]},
    ],
)
def test_deletions_and_replaced_versions_are_reported(item):
    batch = parse_as_lines(item)
    assert (batch.deleted, batch.rejected) == (["5"], [])


@pytest.mark.parametrize(
    "item",
    [
        b" \r",
        {"limit": {"track": 5}},
        {"meta": {"result_count": 0}},
        {"event": "follow", "source": {}, "target": {}},
        {"did": "did:plc:ann", "time_us": 1, "kind": "identity", "identity": {}},
    ],
)
def test_heartbeats_and_other_events_are_ignored(item):
    assert parse_as_lines(item, PLAIN_ITEM) == Batch([Post("1", "plain")])


@pytest.mark.parametrize(
    ("item", "expected_error"),
    [
        (b'{"id": "2", "te', "JSON is not valid"),
        (b'{"id": "2", "text": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"42", "a post is an object"),
        (b'"text"', "a post is an object"),
        ({"errors": [{"title": "operational-disconnect", "detail": "Bye"}]}, "operational-disconnect: Bye"),
        ({"$type": "error", "error": "ConsumerTooSlow", "message": "Bye"}, "ConsumerTooSlow: Bye"),
        ({"id": "2", "words": "a"}, "no column is named `text`"),
        ({"id": "2", "text": None}, "text is missing"),
        ({"id": "2", "text": "a" * 100_001}, "over 100,000 characters"),
        ({"id": "2", "text": "a", "pad": "a" * MAX_LINE_BYTES}, "over 4 MiB"),
        ({"id": "2" * 513, "text": "a"}, "over 512 characters"),
        ({"id": int("2" * 513), "text": "a"}, "over 512 characters"),
        ({"id": {"a": 1}, "text": "a"}, "the id"),
        ({"id": "1.29403E+18", "text": "a"}, "format the id column as Text"),
        ({"id": 1.29403e18, "text": "a"}, "format the id column as Text"),
        (make_v1_tweet(retweeted_status=5), "wrong type"),
        ({"deleted": True}, "the id is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_line_is_rejected_by_number_and_other_lines_are_parsed(item, expected_error):
    batch = parse_as_lines(PLAIN_ITEM, b"", item, PLAIN_ITEM)
    assert batch.posts == [Post("1", "plain")] * 2
    assert [rejected_line.line for rejected_line in batch.rejected] == [3]
    assert expected_error in batch.rejected[0].error


def test_an_unreadable_time_does_not_reject_the_post():
    assert parse_as_lines({"id": "2", "text": "a", "created_at": "soon"}) == Batch([Post("2", "a")])


def test_line_numbers_start_at_first_line():
    assert parse_lines(b"\nnonsense\n", first_line=41).rejected[0].line == 42


def test_ids_are_converted_to_strings_and_a_missing_id_is_derived_from_the_text():
    long_id_post, first, duplicate, other = parse_as_lines(
        {"id": 1294030000000000001, "text": "a"}, *({"text": text} for text in "aab")
    ).posts
    assert long_id_post.id == "1294030000000000001"
    assert first.id == duplicate.id != other.id


def test_lone_surrogates_and_nul_characters_are_replaced():
    assert parse_as_lines({"id": "1", "text": "🎉 \ud83c", "x": float("nan")}).posts == [Post("1", "🎉 ?")]
    assert parse_as_lines({"id": "1", "text": "a\0b"}).posts == [Post("1", "a b")]


def test_the_wire_format_round_trips():
    batch = Batch(
        [RETWEET, Post("2", 'a "b"\n\\'), Post("3", "")], deleted=["5"], edits=[Post("2", 'a "b"\n\\')]
    )
    assert parse_lines(encode_lines(batch)) == batch


KEYS = ["id", "text", "author", "created_at", "link", "label", "Username", "deleted", "edited", "data"]
KEYS += ["tweet", "user", "includes", "errors", "delete", "payload", "$type", "account", "content"]
key_strategy = st.sampled_from([*KEYS, "referenced_tweets"])
scalar_strategy = st.sampled_from([None, True, 3, 1.5, "", " a ", "@b", TIMESTAMP, "1E+18", "7.0"])
value_strategy = st.recursive(
    scalar_strategy,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(key_strategy, inner, max_size=2),
)
item_strategy = st.builds(
    dict.__or__,
    st.sampled_from([{}, PLAIN_ITEM, PLAIN_ITEM]),
    st.dictionaries(key_strategy, value_strategy, max_size=3),
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(item_strategy)
def test_any_object_parses_identically_with_and_without_a_preceding_invalid_line(item):
    batch, batch_with_error = parse_as_lines(item), parse_as_lines(b"nonsense", item)
    assert (batch.posts, batch.deleted, batch.edits) == (
        batch_with_error.posts,
        batch_with_error.deleted,
        batch_with_error.edits,
    )
    assert len(batch.rejected) == len(batch_with_error.rejected) - 1


def test_importing_formats_does_not_import_numeric_or_spreadsheet_libraries():
    code = "import sys, rarebird.posts.formats; print(*sys.modules)"
    loaded_modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert "msgspec" in loaded_modules.split()
    assert {"numpy", "polars", "openpyxl", "python_calamine"}.isdisjoint(loaded_modules.split())
