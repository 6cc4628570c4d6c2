"""Handles, account deletions, history and collections, on a real stack."""

import io
import json
import uuid
from dataclasses import replace

import pytest
import redis

from rarebird.errors import NotReady, Unavailable
from rarebird.sample import sample_file
from rarebird.schemas.connections import Collection, SourceSpec
from tests import sample
from tests.feeds.project import BUYER, DEAL, OTHER_DEAL, replace_entities
from tests.feeds.servers import FakeHandleResolver, FakeJetstream, FakeXStream, WebhookReceiver, make_tweet
from tests.stack import wait_until


def encode_items(*items):
    return io.BytesIO("".join(f"{json.dumps(item)}\n" for item in items).encode())


def test_bluesky_handles_work_in_entities_and_mutes(project):
    def add_handles(entity):
        return replace(entity, handles=("Quorvantle.test", "typo.test")) if entity.name == BUYER else entity

    dids, created_at = (
        {"quorvantle.test": "did:plc:buyer", "bot.test": "did:plc:bot"},
        project.make_post("").created_at,
    )
    with (
        FakeJetstream() as server,
        FakeHandleResolver(dids) as resolver,
        replace_entities(project, add_handles),
    ):
        project.client.add_source(SourceSpec("sky", "jetstream", server.url, resolver_url=resolver.url))
        wait_until(lambda: server.connection_count)
        own_text = "We have agreed to acquire Tessaly Optics for $260 million"
        server.add_event(uuid.uuid4().hex, own_text, created_at=created_at, did="did:plc:buyer")
        server.add_event(uuid.uuid4().hex, OTHER_DEAL, created_at=created_at, did="did:plc:bot")
        wait_until(lambda: project.get_source().posts == 2)
        assert [(alert.entity, alert.author) for alert in project.list_alerts()] == [
            (BUYER, "quorvantle.test"),
            (BUYER, "did:plc:bot"),
        ]
        project.client.add_mute("author", "@bot.test")
        wait_until(lambda: len(project.list_alerts()) == 1)
        server.add_event(uuid.uuid4().hex, DEAL, created_at=created_at, did="did:plc:bot")
        wait_until(lambda: project.get_source().posts == 3)
        assert [alert.muted for alert in project.list_alerts(muted=True)] == [False, True, True]
        wait_until(lambda: "1 handle: typo.test" in project.get_source().detail)
        project.client.remove_source("sky")
    assert sorted(resolver.handles) == ["bot.test", "quorvantle.test", "typo.test"]


def test_history_does_not_notify_and_a_deleted_account_loses_its_alerts(project):
    created_at, did = project.make_post("").created_at, f"did:plc:{uuid.uuid4().hex}"
    with FakeJetstream(v2=True) as server, WebhookReceiver() as receiver:
        project.add_webhook(receiver)
        project.client.add_source(SourceSpec("sky", "jetstream", f"{server.url}?cursor=1"))
        new_id = server.add_event("a", DEAL, created_at=created_at, did=f"{did}2")
        server.add_event("a", OTHER_DEAL, created_at="2019-05-01T00:00:00Z", after_seconds=1, did=did)
        wait_until(lambda: len(project.list_alerts()) == 2)
        assert project.wait_for_delivered_ids(receiver) == [new_id]
        server.add_account_event(did, "takendown")
        wait_until(lambda: [alert.id for alert in project.list_alerts()] == [new_id])

        # The account is reinstated: the deleted post stays deleted, and a new one alerts.
        server.add_event("a", OTHER_DEAL, created_at=created_at, did=did)
        later_id = server.add_event("b", OTHER_DEAL, created_at=created_at, did=did)
        wait_until(lambda: project.get_source().posts == 4)
    assert [alert.id for alert in project.list_alerts()] == [new_id, later_id]


def test_a_deleted_x_user_loses_ingested_and_imported_posts(project, client):
    id, other_id = (str(uuid.uuid4().int % 10**18) for _ in range(2))
    tweet, other_tweet = make_tweet(id, DEAL), make_tweet(other_id, OTHER_DEAL)
    tweet["data"]["author_id"] = id
    deletion = {"data": {"user_delete": {"user": {"id": id}}}}
    assert len(project.client.ingest(encode_items(tweet, other_tweet))) == 2
    project.client.ingest(encode_items(deletion))
    client.import_posts(encode_items(tweet, other_tweet, deletion))
    wait_until(lambda: [alert.id for alert in project.list_alerts()] == [other_id])
    wait_until(lambda: client.get_project().posts == 1)


def test_a_project_goes_from_a_feed_to_alerts_without_a_file_of_posts(stack, client):
    posts = sample.load_posts("train")[:3000]
    with FakeJetstream(v2=True) as server:
        for post in posts:
            server.add_event(post.id, post.text)
        later_id = server.add_event("later", DEAL)
        client.add_source(SourceSpec("sky", "jetstream", f"{server.url}?cursor=1"))
        process = stack.run_cli("--project", client.project, "sources", "collect", "sky", "--count", 3000)
        assert ("Added 3,000 posts" in process.stderr, client.get_project().posts) == (True, 3000)
        client.import_sheet(sample_file("rules.xlsx"))
        client.train()
        wait_until(lambda: client.list_sources()[0].cursor == "3001")
        assert ([alert.id for alert in client.iter_alerts()], client.list_sources()[0].posts) == (
            [later_id],
            3001,
        )

        # With a release, a collected post is scored too.
        client.start_collection("sky", 1)
        wait_until(
            lambda: (
                server.add_event(uuid.uuid4().hex, OTHER_DEAL)
                and client.list_sources()[0].collection.added_count
            )
        )
        wait_until(lambda: client.list_sources()[0].posts == len(server.events))
        assert len(list(client.iter_alerts())) == len(server.events) - 3000
        assert client.get_project().posts == 3001
        client.remove_source("sky")


def test_a_collection_skips_repeats_reports_invalid_input_and_leaves_later_entries_unread(client, redis_url):
    stream = uuid.uuid4().hex
    with redis.Redis.from_url(redis_url) as server:
        server.xadd(stream, {"colour": "red"})
        for id in "11234":
            server.xadd(stream, {"id": id, "text": f"post {id}"})
    client.add_source(SourceSpec("in", "redis", redis_url, stream=stream))
    collection = client.collect_posts("in", 2)
    assert (collection.added_count, collection.refused_count, "text" in collection.last_error) == (2, 1, True)
    assert client.collect_posts("in", 2) == Collection(2, 2)
    assert client.get_project().posts == 4
    client.pause_source("in")
    with pytest.raises(NotReady, match="paused"):
        client.collect_posts("in", 1)
    client.remove_source("in")


def test_waiting_for_a_collection_ends_with_the_cause_if_the_source_is_down(client):
    with FakeXStream() as server:
        client.add_source(SourceSpec("x", "x", server.url, "wrong-token"))
        with pytest.raises(Unavailable, match=r"0 of 5 posts\. It answered 401"):
            client.collect_posts("x", 5, timeout=0)
        client.remove_source("x")
