"""Each source type's worker against a server that implements its protocol."""

import json
import time
import uuid
from itertools import pairwise
from types import SimpleNamespace

import pytest
import redis

from rarebird.posts.post import MAX_LINE_BYTES
from rarebird.schemas.connections import Health
from rarebird_relay.sources.ingest_buffer import MAX_BUFFER_BYTES
from tests.feeds.harness import SourceHarness
from tests.feeds.servers import POST_COLLECTION, FakeJetstream, FakeXStream, WebhookReceiver, make_tweet
from tests.servers import Redis, allocate_port
from tests.stack import wait_until

CONSUMER_GROUP = "rarebird:project:feed"


@pytest.fixture
def harness():
    with SourceHarness() as running_harness:
        yield running_harness


@pytest.fixture(params=["legacy", "v2"])
def jetstream(request):
    with FakeJetstream(v2=request.param == "v2") as server:
        yield server


@pytest.fixture
def x_stream(harness):
    with FakeXStream(harness.loop.time) as server:
        yield server


def connect_jetstream(harness, jetstream, **spec):
    """Start a Jetstream worker, and wait until it connects."""
    harness.start("jetstream", jetstream.url, **spec)
    wait_until(lambda: jetstream.connection_count)


def test_jetstream_subscribes_to_posts_and_delivers_posts_and_deletions(harness, jetstream):
    connect_jetstream(harness, jetstream)
    post_id = jetstream.add_event("a", "one\ntwo")
    jetstream.add_event("a", operation="delete")
    wait_until(lambda: harness.deleted_ids == [post_id] and harness.health == Health.OK)
    assert [(post.id, post.text) for post in harness.posts] == [(post_id, "one\ntwo")]
    assert harness.cursor == jetstream.get_cursor(2)
    assert jetstream.queries[0]["collections" if jetstream.v2 else "wantedCollections"] == [POST_COLLECTION]


def test_jetstream_commits_history_without_notifying_and_delivers_account_deletions(harness, jetstream):
    connect_jetstream(harness, jetstream)
    jetstream.add_event("new", "words")
    jetstream.add_account_event("did:plc:other", "takendown")
    old_id = jetstream.add_event("old", "words", created_at="2023-05-01T00:00:00Z", after_seconds=1)
    wait_until(lambda: harness.cursor == jetstream.get_cursor(3) and len(harness.posts) == 2)
    assert (harness.history_ids, harness.deleted_ids) == ([old_id], ["account://did:plc:other"])


def test_jetstream_resumes_after_a_restart_and_skips_the_event_at_the_cursor(harness, jetstream):
    connect_jetstream(harness, jetstream)
    jetstream.add_event("a", "one")
    wait_until(lambda: harness.posts)
    harness.stop()
    jetstream.add_event("b", "two", after_seconds=3600)
    connect_jetstream(harness, jetstream)
    wait_until(lambda: "b" in harness.post_ids)
    assert jetstream.queries[-1]["cursor"] == [jetstream.get_cursor(1)]
    assert (harness.post_ids, harness.gaps) == (["a", "b"], [])


def test_an_expired_jetstream_cursor_reports_one_gap_and_the_retained_events_are_read(harness, jetstream):
    for key in "abcd":
        jetstream.add_event(key, "words", after_seconds=3600)
    harness.cursor, jetstream.oldest_sequence = jetstream.get_cursor(1), 3
    connect_jetstream(harness, jetstream)
    wait_until(lambda: harness.post_ids == ["c", "d"])
    [gap] = harness.gaps
    assert "no longer holds" in gap
    assert jetstream.v2 or "from 2027-01-15T09:00:00Z to 2027-01-15T11:00:00Z" in gap


def test_an_outdated_timestamp_cursor_in_a_v2_url_reports_a_gap(harness):
    with FakeJetstream(v2=True) as server:
        server.add_event("a", "one"), server.add_event("b", "two")
        server.oldest_sequence = 2
        harness.start("jetstream", f"{server.url}?cursor={server.events[0][0]}")
        wait_until(lambda: harness.posts)
    assert (harness.post_ids, len(harness.gaps), harness.rejected_lines) == (["b"], 1, [])


@pytest.mark.parametrize("error", [None, "ConsumerTooSlow"])
def test_a_jetstream_disconnect_loses_no_post(harness, jetstream, error):
    connect_jetstream(harness, jetstream)
    jetstream.add_event("a", "one")
    wait_until(lambda: harness.posts)
    jetstream.disconnect_client(error)
    wait_until(lambda: len(jetstream.queries) == 2)
    jetstream.add_event("b", "two")
    wait_until(lambda: "b" in harness.post_ids)
    assert (harness.post_ids, harness.gaps, harness.rejected_lines) == (["a", "b"], [], [])
    assert len(jetstream.queries) == 2


def test_a_redirect_from_jetstream_is_not_followed(harness):
    with FakeJetstream() as server, FakeJetstream() as redirect_target:
        server.error_responses = [(307, {"Location": redirect_target.url})] * 100
        harness.start("jetstream", server.url)
        wait_until(lambda: "Redirects are not followed" in harness.detail)
        assert not redirect_target.queries


def test_a_gateway_outage_applies_backpressure_and_every_post_is_committed_once(harness):
    with FakeJetstream() as server:
        connect_jetstream(harness, server)
        harness.is_gateway_down = True
        keys = [str(number) for number in range(400)]
        for key in keys:
            server.add_event(key, "long " * 10_000)
        wait_until(lambda: "gateway service is not running" in harness.detail and harness.request_count > 3)
        assert (harness.health, harness.cursor) == (Health.FAILING, None)
        harness.is_gateway_down = False
        wait_until(lambda: len(harness.posts) >= len(keys) and harness.health == Health.OK)
    assert harness.post_ids == keys
    assert harness.max_request_bytes < MAX_BUFFER_BYTES + 60_000


def test_a_source_with_events_but_no_posts_is_silent_even_after_a_restart(harness):
    with FakeJetstream() as server:
        connect_jetstream(harness, server, silence_seconds=600)
        wait_until(lambda: harness.health == Health.OK)
        harness.advance_clock(300)
        server.add_event("gone", operation="delete")
        wait_until(lambda: harness.deleted_ids)
        harness.advance_clock(300)
        wait_until(lambda: harness.health == Health.SILENT)
        harness.stop()
        harness.detail = "from before"
        connect_jetstream(harness, server, silence_seconds=600)
        wait_until(lambda: harness.detail != "from before")
        assert harness.health == Health.SILENT
        server.add_event("a", "one")
        wait_until(lambda: harness.health == Health.OK)


@pytest.mark.parametrize(("kind", "scheme"), [("jetstream", "ws"), ("x", "http"), ("redis", "redis")])
def test_an_unreachable_server_is_reported_without_the_url(harness, kind, scheme):
    harness.start(
        kind, f"{scheme}://user:hidden@127.0.0.1:{allocate_port()}/0", secret="hidden", stream="posts"
    )
    wait_until(lambda: harness.health == Health.FAILING)
    assert harness.detail.startswith("Connection refused. Trying again")


def test_a_server_with_the_wrong_protocol_is_reported(harness):
    with WebhookReceiver() as server:
        harness.start("jetstream", server.url.replace("http", "ws"))
        wait_until(lambda: harness.health == Health.FAILING)
    assert server.SECRET_PATH not in harness.detail


def connect_x(harness, x_stream, query=""):
    """Start an X worker, and wait for its first commit."""
    commit_count = harness.commit_count
    harness.start("x", x_stream.url + query, secret=x_stream.TOKEN)
    wait_until(lambda: harness.commit_count > commit_count)


def test_x_requests_full_post_text_and_lines_may_span_chunks(harness, x_stream):
    connect_x(harness, x_stream)
    line = json.dumps(make_tweet(2, "café"), ensure_ascii=False).encode() + b"\r\n"
    split_offset = line.index("é".encode()) + 1
    tweet_with_errors = make_tweet(3, "three") | {"errors": [{"title": "Not Found Error"}]}
    x_stream.send_items(
        make_tweet(1, "one"),
        line[:split_offset],
        line[split_offset:],
        b"not json\r\n",
        b"x" * 2 * MAX_LINE_BYTES,
        b"\r\n",
        tweet_with_errors,
    )
    wait_until(lambda: "3" in harness.post_ids)
    assert [(post.text, post.author) for post in harness.posts] == [
        (t, "wren_sample") for t in ("one", "café", "three")
    ]
    assert len(harness.rejected_lines) == 2
    assert "note_tweet" in x_stream.attempts[0].query["tweet.fields"][0]


def test_x_reconnects_after_an_error_object_and_a_close_and_does_not_commit_the_object(harness, x_stream):
    connect_x(harness, x_stream)
    error = {"errors": [{"title": "operational-disconnect", "detail": "Sample.", "message": "Sample."}]}
    x_stream.send_items(make_tweet(1, "one"), error, b'{"data": {"id": "9", "te', None)
    wait_until(lambda: len(x_stream.attempts) == 2)
    x_stream.send_items(make_tweet(2, "two"))
    wait_until(lambda: "2" in harness.post_ids)
    assert (harness.post_ids, harness.rejected_lines, len(harness.gaps)) == (["1", "2"], [], 1)


def test_x_stays_connected_on_heartbeats_closes_before_reconnecting_and_backs_off_on_429(harness, x_stream):
    connect_x(harness, x_stream)
    for _ in range(4):
        harness.advance_clock(20)
        commit_count = harness.commit_count
        x_stream.send_items(b"\r\n")
        wait_until(lambda: harness.commit_count > commit_count)  # noqa: B023
    assert (len(x_stream.attempts), harness.posts) == (1, [])

    x_stream.error_statuses = [429, 429]
    harness.advance_clock(30)
    for delay in (60, 120):
        expected_detail = f"429 Too Many Requests. Trying again after {delay} s"
        wait_until(lambda: expected_detail in harness.detail)  # noqa: B023
        harness.advance_clock(delay - 1)
    wait_until(lambda: harness.health == Health.OK)
    _, first, second, third = (attempt.timestamp for attempt in x_stream.attempts)
    assert second - first >= 60
    assert third - second >= 120
    assert not any(attempt.is_concurrent for attempt in x_stream.attempts)


def test_a_rejected_token_is_reported_and_retried_with_exponential_backoff(harness, x_stream):
    harness.start("x", x_stream.url, secret="wrong-token")
    for delay in (5, 10, 20, 40, 80, 160, 320):
        wait_until(lambda: f"after {delay} s" in harness.detail)  # noqa: B023
        assert (harness.health, "wrong-token" in harness.detail) == (Health.REFUSED, False)
        harness.advance_clock(delay)
    wait_until(lambda: len(x_stream.attempts) == 8)
    assert all(b.timestamp - a.timestamp >= 5 * 2**n for n, (a, b) in enumerate(pairwise(x_stream.attempts)))


def test_repeated_x_disconnects_are_retried_with_linear_backoff(harness, x_stream):
    connect_x(harness, x_stream)
    for attempt_count in range(1, 5):
        wait_until(lambda: len(x_stream.attempts) == attempt_count)  # noqa: B023
        x_stream.send_items(None)
    wait_until(lambda: len(x_stream.attempts) == 5)
    assert all(b.timestamp - a.timestamp >= 0.25 * n for n, (a, b) in enumerate(pairwise(x_stream.attempts)))


@pytest.mark.parametrize(
    ("downtime_seconds", "query", "expected_backfill", "expected_gap_count"),
    [(100, "", None, 1), (100, "?backfill_minutes=5", ["3"], 0), (900, "?backfill_minutes=5", ["5"], 1)],
)
def test_x_downtime_reports_a_gap_unless_backfill_covers_it(
    harness, x_stream, downtime_seconds, query, expected_backfill, expected_gap_count
):
    harness.cursor = str(int(time.time()) - downtime_seconds)
    connect_x(harness, x_stream, query)
    assert (x_stream.attempts[0].query.get("backfill_minutes"), len(harness.gaps)) == (
        expected_backfill,
        expected_gap_count,
    )


def test_an_x_disconnect_during_a_long_gateway_outage_reports_a_gap_despite_backfill(
    harness, x_stream, monkeypatch
):
    monkeypatch.setattr(
        "rarebird_relay.sources.x.time", SimpleNamespace(time=lambda: time.time() + harness.loop.clock_offset)
    )
    monkeypatch.setattr("rarebird_relay.sources.ingest_buffer.MAX_BUFFER_BYTES", 1)
    connect_x(harness, x_stream, "?backfill_minutes=5")
    harness.is_gateway_down = True
    x_stream.send_items(make_tweet(1, "one"))
    wait_until(lambda: harness.health == Health.FAILING)
    request_count = harness.request_count
    x_stream.send_items(
        b"".join(json.dumps(make_tweet(id, "words")).encode() + b"\n" for id in (2, 3, 4)), None
    )
    wait_until(lambda: not x_stream.attempts[0].is_streaming and harness.request_count > request_count + 2)
    harness.advance_clock(3600)
    harness.is_gateway_down = False
    wait_until(lambda: harness.gaps and len(harness.posts) == 4)
    assert x_stream.attempts[1].query["backfill_minutes"] == ["5"]


def test_x_answering_409_is_reported_as_a_stream_without_rules(harness, x_stream):
    x_stream.error_statuses = [409]
    harness.start("x", x_stream.url, secret=x_stream.TOKEN)
    wait_until(lambda: "has no rules" in harness.detail)


class RedisStream:
    """A Redis stream with a unique name."""

    def __init__(self, url, client):
        self.url, self.client, self.name = url, client, uuid.uuid4().hex

    def add_posts(self, *ids):
        return [self.client.xadd(self.name, {"id": id, "text": "words"}) for id in ids]

    def count_pending(self):
        return self.client.xpending(self.name, CONSUMER_GROUP)["pending"]

    def read_without_acknowledging(self):
        self.client.xgroup_create(self.name, CONSUMER_GROUP, "0")
        self.client.xreadgroup(CONSUMER_GROUP, "dead", {self.name: ">"})

    def start_worker(self, harness):
        harness.start("redis", self.url, stream=self.name)


@pytest.fixture
def stream(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        yield RedisStream(redis_url, client)


def test_a_redis_entry_contains_post_fields_or_one_json_payload(harness, stream):
    stream.client.xadd(stream.name, {"id": "1", "text": "{braces}", "author": "wren"})
    stream.client.xadd(stream.name, {"kind": "tweet", "data": json.dumps(make_tweet(2, "two"), indent=2)})
    stream.client.xadd(stream.name, {"colour": b"\xff"})
    stream.client.xadd(stream.name, {"id": "1", "deleted": "true"})
    stream.start_worker(harness)
    wait_until(lambda: harness.deleted_ids == ["1"] and not stream.count_pending())
    assert [(post.text, post.author) for post in harness.posts] == [
        ("{braces}", "wren"),
        ("two", "wren_sample"),
    ]
    assert len(harness.rejected_lines) == 1


def test_a_redis_entry_is_acknowledged_only_after_the_gateway_commits(harness, stream):
    harness.is_gateway_down = True
    stream.start_worker(harness)
    wait_until(lambda: stream.client.exists(stream.name))
    stream.add_posts("1")
    wait_until(lambda: harness.request_count > 1)
    assert stream.count_pending() == 1
    harness.is_gateway_down = False
    wait_until(lambda: not stream.count_pending())
    assert harness.post_ids == ["1"]


def test_trimmed_pending_entries_are_counted_and_the_rest_are_reclaimed(harness, stream):
    stream.add_posts("1", "2", "3")
    stream.read_without_acknowledging()
    stream.client.xtrim(stream.name, 1, approximate=False)
    stream.add_posts("4")
    stream.start_worker(harness)
    wait_until(lambda: harness.post_ids == ["3", "4"] and not stream.count_pending())
    assert harness.gaps == ["2 entries were trimmed from the stream while pending."]


def test_entries_trimmed_before_being_read_are_counted_once_unless_they_predate_the_source(harness, stream):
    stream.add_posts("old", "1")
    stream.client.xtrim(stream.name, 1, approximate=False)
    stream.start_worker(harness)
    wait_until(lambda: harness.post_ids == ["1"] and not stream.count_pending())
    for max_length, ids in ((1, "2345"), (0, "67"), (1, "8")):
        harness.stop()
        stream.add_posts(*ids)
        stream.client.xtrim(stream.name, max_length, approximate=False)
        stream.start_worker(harness)
        if max_length:
            wait_until(lambda: ids[-1] in harness.post_ids and not stream.count_pending())  # noqa: B023
        else:
            wait_until(lambda: len(harness.gaps) == 2)
    assert harness.post_ids == ["1", "5", "8"]
    assert [gap.partition(" trimmed")[0] for gap in harness.gaps] == ["3 entries were", "2 entries were"]


def test_deleting_consumed_entries_reports_no_gap(harness, stream):
    stream.start_worker(harness)
    for id in "123":
        [entry_id] = stream.add_posts(id)
        wait_until(lambda: id in harness.post_ids and not stream.count_pending())  # noqa: B023
        stream.client.xdel(stream.name, entry_id)
    assert (harness.post_ids, harness.gaps) == (["1", "2", "3"], [])


def test_a_stream_that_never_had_an_entry_is_reported_until_it_has_one(harness, stream):
    stream.start_worker(harness)
    wait_until(lambda: harness.health == Health.SILENT and "Check its name" in harness.detail)
    stream.add_posts("1")
    wait_until(lambda: harness.health == Health.OK and harness.post_ids == ["1"])


def test_a_key_of_the_wrong_type_is_reported(harness, stream):
    stream.client.set(stream.name, "text")
    stream.start_worker(harness)
    wait_until(lambda: "WRONGTYPE" in harness.detail)


def test_a_wrong_redis_password_is_reported_and_reading_resumes_after_a_restart(harness):
    with (
        Redis("--requirepass", "right-password") as server,
        redis.Redis("127.0.0.1", server.port, password="right-password") as client,
    ):
        harness.start("redis", server.url, stream="posts", secret="wrong-password")
        wait_until(lambda: harness.health == Health.REFUSED)
        assert "wrong-password" not in harness.detail
        harness.stop()
        harness.start("redis", server.url, stream="posts", secret="right-password")
        wait_until(lambda: harness.health == Health.SILENT)
        server.kill()
        wait_until(lambda: harness.health == Health.FAILING)
        server.start()
        client.xadd("posts", {"id": "1", "text": "words"})
        wait_until(lambda: harness.post_ids == ["1"])
