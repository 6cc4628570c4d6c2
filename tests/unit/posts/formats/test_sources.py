"""The payloads of Bluesky, X and Mastodon, in the shapes that their documentation specifies."""

import io
import json

import pytest

from rarebird.posts.formats import encode_lines, parse_lines, read_posts
from rarebird.posts.formats.bluesky import POST_COLLECTION, is_history
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Batch, Post

RECEIVED_AT, RECEIVED_AT_US = "2024-02-01T12:00:00Z", 1706788800000000
LINK = "https://news.test/acme-acquisition-deal-quiz"
CARD = {"$type": "app.bsky.embed.external", "external": {"uri": LINK, "title": "Acme buys Bolt"}}
STATUS = {"id": "3", "content": "<p>hi</p>", "account": {"acct": "ann"}}


def parse_item(item):
    return parse_lines(json.dumps(item).encode())


def make_event(**record):
    commit = {"operation": "create", "collection": POST_COLLECTION, "rkey": "3k", "record": record}
    return {"did": "did:plc:ann", "time_us": RECEIVED_AT_US, "kind": "commit", "commit": commit}


def make_facet(start, end):
    feature = {"$type": "app.bsky.richtext.facet#link", "uri": LINK}
    return {"index": {"byteStart": start, "byteEnd": end}, "features": [feature]}


@pytest.mark.parametrize(
    ("record", "expected_text", "expected_prose"),
    [
        ({"text": "🎉é news.test/acme-acq...、次", "facets": [make_facet(7, 28)]}, f"🎉é {LINK} 、次", "次"),
        (
            {"text": "Acme buys Bolt", "facets": [make_facet(0, 14)]},
            f"Acme buys Bolt {LINK}",
            "Acme buys Bolt",
        ),
        ({"text": "", "embed": CARD}, "Acme buys Bolt", "Acme buys Bolt"),
        (
            {"text": "Wow", "embed": {"media": CARD, "record": {}}},
            "Wow\nAcme buys Bolt",
            "Wow Acme buys Bolt",
        ),
        ({"text": "Acme buys Bolt!", "embed": CARD}, "Acme buys Bolt!", "Acme buys Bolt!"),
    ],
)
def test_a_bluesky_link_is_not_prose_and_a_card_headline_is(record, expected_text, expected_prose):
    [post] = parse_item(make_event(**record)).posts
    assert post.text == expected_text
    assert expected_prose in normalise(post.text)
    assert "acq" not in normalise(post.text)


@pytest.mark.parametrize(
    "fields",
    [
        *({"facets": [make_facet(*span)]} for span in [(1, 3), (-4, 2), (0, 99), (3, 2), ("0", None)]),
        *(
            {name: value}
            for name in ("facets", "embed")
            for value in (None, 5, [5], {"external": {"title": 5}})
        ),
    ],
)
def test_a_malformed_facet_or_embed_does_not_cost_the_post(fields):
    assert [post.text for post in parse_item(make_event(text="é.b", **fields)).posts] == ["é.b"]


@pytest.mark.parametrize(
    ("created_at", "expected_time", "expected_history"),
    [
        ("2099-01-01T00:00:00Z", RECEIVED_AT, False),
        ("2024-02-01T01:00:00Z", "2024-02-01T01:00:00Z", False),
        ("2023-05-01T00:00:00Z", "2023-05-01T00:00:00Z", True),
        ("soon", RECEIVED_AT, False),
    ],
)
def test_a_bluesky_post_is_never_later_than_its_event(created_at, expected_time, expected_history):
    event = make_event(text="hi", createdAt=created_at)
    assert (parse_item(event).posts[0].created_at, is_history(event)) == (expected_time, expected_history)


@pytest.mark.parametrize(
    ("account", "expected_ids"),
    [
        ({"active": False, "status": "deleted"}, ["account://did:plc:ann"]),
        ({"active": False, "status": "takendown"}, ["account://did:plc:ann"]),
        ({"active": False, "status": "deactivated"}, []),
        ({"active": True}, []),
    ],
)
def test_a_bluesky_account_is_deleted_in_both_envelopes(account, expected_ids):
    event = {"did": "did:plc:ann", "account": account}
    for item in (event | {"time_us": 1}, {"$type": "message", "payload": event}):
        assert parse_item(item) == Batch(deleted=expected_ids)


def test_the_renamed_fields_of_x_are_read_and_the_account_survives_encoding():
    post = {"id": "7", "text": "RT @acme: We…", "author_id": "1", "edit_history_post_ids": ["6", "7"]}
    batch = parse_item(
        {
            "data": post | {"referenced_posts": [{"type": "retweeted", "id": "5"}]},
            "includes": {
                "users": [{"id": "1", "username": "ann"}],
                "posts": [{"id": "5", "text": "We…", "note_post": {"text": "We are glad"}}],
            },
        }
    )
    assert batch == Batch(
        [Post("7", "RT @acme: We are glad", "ann", link="https://x.com/ann/status/7")], ["6"]
    )
    assert parse_lines(lines := encode_lines(batch)).post_accounts == {"7": "account://x/1"}
    assert len(batch.map_encoded_lines()) == lines.count(b"\n")
    assert parse_item({"id": "5", "text": "We…", "note_post": {"text": "We are"}}).posts[0].text == "We are"


@pytest.mark.parametrize(
    ("notice", "expected_ids"),
    [
        *(({"data": {kind: {"tweet": {"id": "5"}}}}, ["5"]) for kind in ("drop", "withheld")),
        ({"status_withheld": {"id": 5, "user_id": 1}}, ["5"]),
        *(
            ({"data": {kind: {"user": {"id": "1"}}}}, ["account://x/1"])
            for kind in ("user_delete", "user_suspend", "user_protect", "user_withheld")
        ),
        ({"user_delete": {"id": 1, "timestamp_ms": "1"}}, ["account://x/1"]),
        ({"data": {"undrop": {"tweet": {"id": "5"}}}}, []),
        ({"delete": {"favorite": {"tweet_id": 5}}}, []),
    ],
)
def test_a_compliance_event_deletes_a_post_or_an_account(notice, expected_ids):
    assert parse_item(notice) == Batch(deleted=expected_ids)


def test_the_long_posts_of_a_twitter_archive_are_read():
    note = {"noteTweetId": "9", "createdAt": "2024-02-01T12:00:00.000Z", "core": {"text": "long " * 99}}
    script = f"window.YTD.note_tweet.part0 = {json.dumps([{'noteTweet': note}], indent=2)}"
    [batch] = read_posts(io.BytesIO(script.encode()), "note-tweet.js")
    assert batch.posts == [Post("9", "long " * 99, None, RECEIVED_AT)]


@pytest.mark.parametrize(
    ("event", "payload", "expected_batch"),
    [
        ("update", json.dumps(STATUS), Batch([Post("3", "hi", "ann")])),
        ("update", STATUS, Batch([Post("3", "hi", "ann")])),
        (
            "status.update",
            json.dumps(STATUS),
            Batch([Post("3", "hi", "ann")], edits=[Post("3", "hi", "ann")]),
        ),
        ("delete", "3", Batch(deleted=["3"])),
        ("notification", "{}", Batch()),
    ],
)
def test_a_mastodon_envelope_is_unwrapped(event, payload, expected_batch):
    assert parse_item({"stream": ["public"], "event": event, "payload": payload}) == expected_batch


@pytest.mark.parametrize("payload", ["{broken", "5", None])
def test_a_mastodon_envelope_with_an_invalid_payload_is_rejected(payload):
    assert len(parse_item({"stream": ["public"], "event": "update", "payload": payload}).rejected) == 1
