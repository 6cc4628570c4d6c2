"""Sources and destinations on a real stack."""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
import redis
from standardwebhooks import Webhook

from rarebird.errors import Conflict, Forbidden, InvalidInput, NotFound
from rarebird.schemas.connections import DestinationSpec, Health, SourceSpec
from tests.feeds.project import BUYER, DEAL, OTHER_DEAL, get_distant_hour
from tests.feeds.servers import FakeJetstream, FakeXStream, WebhookReceiver, make_tweet, send_headers
from tests.stack import wait_until


def test_a_jetstream_post_reaches_a_webhook_signed_with_the_secret_that_the_cli_printed(stack, project):
    def run_cli(*arguments):
        return stack.run_cli("--project", project.client.project, *arguments)

    with FakeJetstream() as server, WebhookReceiver() as receiver:
        secret = run_cli("destinations", "add", "webhook", receiver.url).stdout.strip()
        run_cli("sources", "add", "jetstream", server.url)
        wait_until(lambda: server.connection_count)
        post_id = server.add_event("a", DEAL, created_at=project.make_post("").created_at)
        [request] = wait_until(lambda: receiver.requests)
        server.add_event("a", operation="delete")
        source = wait_until(
            lambda: (
                (state := project.get_source()).cursor == server.get_cursor(2)
                and state.health == "ok"
                and state
            )
        )

    assert Webhook(secret).verify(request.body, request.headers) == request.payload
    [story] = request.payload["data"]["stories"]
    assert (request.payload["type"], story["entity"], story["lead"]["id"]) == (
        "rarebird.story",
        BUYER,
        post_id,
    )
    assert DEAL in request.payload["text"]
    assert (
        story["url"] == f"{stack.workbench_url}/projects/{project.client.project}/alerts?story={story['id']}"
    )
    assert (source.posts, source.gaps, project.list_alerts()) == (1, 0, [])


def test_out_of_order_and_duplicate_x_posts_alert_once_each_and_source_errors_are_reported(project):
    ids = [f"{uuid.uuid4().int % 10**12}{index}" for index in range(5)]
    with FakeXStream() as server:
        project.client.add_source(SourceSpec("x", "x", server.url, server.TOKEN, silence_seconds=1))
        wait_until(lambda: server.attempts)
        server.send_items(*(make_tweet(ids[index], DEAL) for index in (1, 2, 4, 3, 3)), b"{broken\r\n", None)
        source = wait_until(
            lambda: (
                (state := project.get_source()).health == Health.SILENT
                and state.gaps
                and state.posts == 5
                and state
            )
        )
        assert [alert.id for alert in project.list_alerts()] == [ids[index] for index in (1, 2, 4, 3)]
        assert "X does not replay" in source.last_gap
        wait_until(
            lambda: (
                [(item.source, item.text.strip()) for item in project.client.list_dead_letters()]
                == [("x", "{broken")]
            )
        )

        project.client.remove_source("x")
        project.client.add_source(SourceSpec("x", "x", server.url, "wrong-token"))
        source = wait_until(lambda: (state := project.get_source()).health == Health.REFUSED and state)
    assert not any(attempt.is_concurrent for attempt in server.attempts)
    assert "wrong-token" not in repr(source) + (project.stack.home / "logs" / "relay.log").read_text()


def test_a_paused_source_disconnects_and_resumes_from_its_cursor(project):
    with FakeJetstream(v2=True) as server:
        project.client.add_source(SourceSpec("sky", "jetstream", server.url))
        wait_until(lambda: server.connection_count)
        server.add_event("a", "words")
        wait_until(lambda: project.get_source().posts)
        assert project.client.pause_source("sky").health == Health.PAUSED
        wait_until(lambda: not server.connection_count)
        server.add_event("b", "more words")
        project.client.pause_source("sky", paused=False)
        wait_until(lambda: (state := project.get_source()).posts == 2 and state.health == Health.OK)
        assert server.queries[-1]["cursor"] == ["1"]


def test_a_source_in_a_project_without_a_release_reports_the_cause(stack, client):
    with FakeJetstream() as server:
        client.add_source(SourceSpec("sky", "jetstream", server.url))
        wait_until(lambda: server.connection_count)
        server.add_event("a", "words")
        source = wait_until(lambda: (state := client.list_sources()[0]).health == Health.FAILING and state)
        process = stack.run_cli("sources", "test", "sky", "--project", client.project, check=False)
        client.remove_source("sky")
    assert "train" in source.detail
    assert (process.returncode, "train" in process.stderr) == (1, True)


def test_a_redis_source_feeds_a_redis_destination(project, redis_url):
    input_stream, output_stream, post = uuid.uuid4().hex, uuid.uuid4().hex, project.make_post(DEAL)
    project.client.add_destination(DestinationSpec("out", "redis", redis_url, stream=output_stream))
    project.client.add_source(SourceSpec("in", "redis", redis_url, stream=input_stream))
    with redis.Redis.from_url(redis_url) as client:
        client.xadd(input_stream, {"id": post.id, "text": post.text, "created_at": post.created_at})
        [(_, entry)] = wait_until(lambda: client.xrange(output_stream))
    assert json.loads(entry[b"payload"])["data"]["stories"][0]["lead"]["id"] == post.id
    assert [delivery.id for delivery in project.client.list_deliveries("out")] == [entry[b"id"].decode()]


def test_last_post_of_a_source_omits_a_deleted_post_even_after_a_replay(project, redis_url):
    input_stream, post = uuid.uuid4().hex, project.make_post("soon to be deleted")
    project.client.add_source(SourceSpec("in", "redis", redis_url, stream=input_stream))
    with redis.Redis.from_url(redis_url) as client:
        client.xadd(input_stream, {"id": post.id, "text": post.text})
        assert wait_until(lambda: project.get_source().last_post) == post.text
        project.client.delete_posts([post.id])
        assert project.get_source().last_post is None
        client.xadd(input_stream, {"id": post.id, "text": post.text})
        wait_until(lambda: project.get_source().posts == 2)
    assert project.get_source().last_post is None


def test_a_failing_webhook_gets_ten_attempts_under_one_id_and_can_be_retried_manually(project):
    with WebhookReceiver(*[(500, {})] * 10) as receiver:
        project.add_webhook(receiver, secret="any words")
        project.ingest_alerts(DEAL)
        failing_destination = wait_until(
            lambda: (
                project.make_deliveries_due()
                or ((destination := project.get_destination()).failed and destination)
            )
        )
        assert (len(receiver.requests), failing_destination.health, failing_destination.pending) == (
            10,
            Health.FAILING,
            0,
        )
        assert "500" in failing_destination.detail
        visible_text = repr(
            [failing_destination, project.client.list_deliveries("hook"), project.client.list_changes()]
        )
        visible_text += (project.stack.home / "logs" / "relay.log").read_text()
        assert "hidden-part" not in visible_text
        assert "any words" not in visible_text

        project.client.retry_deliveries("hook")
        assert len(project.wait_for_delivered_ids(receiver)) == 1
        recovered = project.get_destination()
    assert (recovered.health, recovered.delivered, recovered.failed) == (Health.OK, 1, 0)
    assert len(receiver.requests) == 11


def test_retry_after_delays_every_delivery_and_410_fails_one_permanently(project):
    with WebhookReceiver((429, {"Retry-After": 2}), (410, {})) as receiver:
        project.add_webhook(receiver)
        project.ingest_alerts(DEAL, OTHER_DEAL)
        project.wait_for_delivered_ids(receiver)
    assert receiver.requests[1].timestamp - receiver.requests[0].timestamp >= 2
    assert sorted((d.state, d.attempts) for d in project.client.list_deliveries("hook")) == [
        ("delivered", 2),
        ("failed", 1),
    ]
    destination = project.get_destination()
    assert (destination.health, destination.detail[:17]) == (Health.FAILING, "1 delivery failed")


def test_a_hanging_webhook_blocks_no_other_and_an_infinite_response_body_is_not_read(project):
    unblock_event = threading.Event()

    def block_response(handler):
        unblock_event.wait(60)
        send_headers(handler, 200, {"Content-Length": 0})

    def send_infinite_body(handler):
        send_headers(handler, 200, {})
        with suppress(OSError):
            while True:
                handler.wfile.write(b"x" * 2**16)

    with (
        WebhookReceiver(block_response) as slow_receiver,
        WebhookReceiver(send_infinite_body) as fast_receiver,
    ):
        project.add_webhook(slow_receiver, "a slow one")
        project.add_webhook(fast_receiver)
        project.ingest_alerts(DEAL)
        wait_until(lambda: slow_receiver.requests)
        project.ingest_alerts(OTHER_DEAL)
        assert len(project.wait_for_delivered_ids(fast_receiver)) == 2
        assert [d.attempts for d in project.client.list_deliveries("hook")] == [1, 1]
        assert [d.attempts for d in project.client.list_deliveries("a slow one")] == [0, 0]
        unblock_event.set()
        assert len(project.wait_for_delivered_ids(slow_receiver, "a slow one")) == 2


def test_a_destination_recreated_with_the_same_name_stops_sending_to_the_old_url(project):
    with WebhookReceiver() as old_receiver, WebhookReceiver() as new_receiver:
        project.add_webhook(old_receiver)
        project.ingest_alerts(DEAL)
        project.wait_for_delivered_ids(old_receiver)
        project.client.remove_destination("hook")
        project.add_webhook(new_receiver)
        [later_alert] = project.ingest_alerts(OTHER_DEAL)
        assert (project.wait_for_delivered_ids(new_receiver), len(old_receiver.requests)) == (
            [later_alert.id],
            1,
        )


def test_the_test_command_reports_an_unfollowed_redirect_and_then_succeeds(stack, project):
    command = "--project", project.client.project, "destinations", "test", "hook"
    with (
        WebhookReceiver() as redirect_target,
        WebhookReceiver((307, {"Location": redirect_target.url})) as receiver,
    ):
        project.add_webhook(receiver)
        process = stack.run_cli(*command, check=False)
        assert process.returncode
        assert "Redirects are not followed" in process.stderr
        assert "was delivered" in stack.run_cli(*command).stderr
    assert [request.payload["type"] for request in receiver.requests] == ["rarebird.test"] * 2
    assert redirect_target.requests == []


def test_a_digest_is_sent_at_its_hour_with_the_stories_that_match_its_filters(project):
    with WebhookReceiver() as receiver:
        project.add_webhook(
            receiver, digest_hour=get_distant_hour(), scenarios=["m&a"], entities=[BUYER.upper()]
        )
        project.add_webhook(receiver, "launches", scenarios=["Product Launch"])
        [first] = project.ingest_alerts(DEAL)
        second, _ = project.ingest_alerts(OTHER_DEAL, DEAL.replace("Quorvantle", "Ombrelith"))
        assert project.get_destination().pending == 1
        assert project.client.list_deliveries("launches") == []
        assert receiver.requests == []
        project.make_deliveries_due()
        assert project.wait_for_delivered_ids(receiver) == [first.id, second.id]
    assert [request.payload["type"] for request in receiver.requests] == ["rarebird.digest"]


@pytest.mark.parametrize(
    ("spec", "expected_error", "expected_message"),
    [
        (SourceSpec("a", "jetstream", "http://{}"), InvalidInput, "wss://"),
        (SourceSpec("a", "jetstream", "ws://{}/a b"), InvalidInput, "without spaces"),
        (SourceSpec("a", "x", "http://{}"), InvalidInput, "bearer token"),
        (SourceSpec("a", "x", "http://{}", "Bearer hidden"), InvalidInput, "token alone"),
        (SourceSpec("a", "redis", "redis://{}"), InvalidInput, "name of a stream"),
        (SourceSpec("a/b", "jetstream", "ws://{}"), InvalidInput, "cannot name"),
        (DestinationSpec("a", "webhook", "ftp://{}/hidden"), InvalidInput, "https://"),
        (DestinationSpec("a", "webhook", "http://{}", digest_hour=24), InvalidInput, "0 to 23"),
        (
            DestinationSpec("a", "webhook", "http://{}", scenarios=["Mergers"]),
            NotFound,
            "no scenario `Mergers`",
        ),
        (DestinationSpec("a", "webhook", "http://{}", entities=["Nobody"]), NotFound, "no entity `Nobody`"),
    ],
)
def test_an_invalid_connection_spec_is_rejected(project, spec, expected_error, expected_message):
    add_connection = (
        project.client.add_source if isinstance(spec, SourceSpec) else project.client.add_destination
    )
    with (
        WebhookReceiver() as receiver,
        pytest.raises(expected_error, match=expected_message) as exception_info,
    ):
        add_connection(replace(spec, url=spec.url.format(urlsplit(receiver.url).netloc)))
    assert "hidden" not in str(exception_info.value)


def test_only_an_admin_can_add_a_connection_and_names_are_unique(stack, project):
    key = project.client.create_key(uuid.uuid4().hex, "editor")
    with WebhookReceiver() as receiver, stack.create_client(project.client.project, key.secret) as editor:
        with pytest.raises(Forbidden):
            editor.add_destination(DestinationSpec("hook", "webhook", receiver.url))
        with pytest.raises(Forbidden):
            editor.add_source(SourceSpec("x", "x", receiver.url, "token"))
        project.add_webhook(receiver)
        with pytest.raises(Conflict):
            project.add_webhook(receiver)
