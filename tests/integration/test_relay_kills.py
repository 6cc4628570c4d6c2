"""Kills services while a source is streaming, on a stack separate from the shared one."""

import os
import signal
import sqlite3
import time
import uuid
from contextlib import closing

import pytest
import redis

from rarebird.schemas.connections import DestinationSpec, SourceSpec
from tests import sample
from tests.feeds.mail import MailServer
from tests.feeds.project import DEAL, OTHER_DEAL, TrainedProject, get_distant_hour
from tests.feeds.servers import FakeJetstream, WebhookReceiver
from tests.stack import Stack, load_sample, wait_until

INGEST_PATH_SERVICES = ("endmodel", "gateway", "registry", "relay")


@pytest.fixture(scope="module")
def isolated_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("home")) as running_stack:
        yield running_stack


@pytest.fixture(scope="module")
def client_pair(isolated_stack):
    """Clients for two identically trained projects: a control, and one for fault injection."""
    with isolated_stack.create_client() as control_client, isolated_stack.create_client() as fault_client:
        for job, client in [
            (load_sample(client).start_training(), client) for client in (control_client, fault_client)
        ]:
            client.wait_for_release(job)
        yield control_client, fault_client


def stream_sample(client, inject_fault):
    """Stream the sample in five parts, and call `inject_fault(part_index)` while each is being read.

    Returns the stored alerts and the sorted cursors of the delivered lead alerts.
    """
    posts = sample.load_posts("stream")
    with FakeJetstream(v2=True) as server, WebhookReceiver() as receiver:
        client.add_destination(DestinationSpec("hook", "webhook", receiver.url))
        client.add_source(SourceSpec("sky", "jetstream", f"{server.url}?cursor=1"))
        for part_index in range(5):
            event_count = len(server.events)
            first_half, second_half = (posts[n * 200 :][:200] for n in (2 * part_index, 2 * part_index + 1))
            for post in first_half:
                server.add_event(post.id, post.text, created_at=post.created_at)
            wait_until(lambda: int(client.list_sources()[0].cursor or 0) > event_count, 120)  # noqa: B023
            for post in second_half:
                server.add_event(post.id, post.text, created_at=post.created_at)
            inject_fault(part_index)
        wait_until(lambda: client.list_sources()[0].cursor == str(len(posts)), 120)
        wait_until(lambda: not client.list_destinations()[0].pending, 120)
        assert client.list_sources()[0].gaps == 0
        client.remove_source("sky")
        client.remove_destination("hook")
    lead_cursors = sorted(lead["cursor"] for [lead] in receiver.get_lead_alerts().values())
    return list(client.iter_alerts()), lead_cursors


def test_alerts_and_deliveries_match_the_control_when_each_service_is_killed_in_turn(
    isolated_stack, client_pair
):
    other_services = [
        service["name"]
        for service in isolated_stack.get_status()["services"]
        if service["name"] not in INGEST_PATH_SERVICES
    ]

    def kill_services(part_index):
        if part_index < len(INGEST_PATH_SERVICES):
            isolated_stack.kill_service(INGEST_PATH_SERVICES[part_index])()
        else:
            for name in other_services:
                isolated_stack.kill_service(name)

    alerts, lead_cursors = stream_sample(client_pair[0], lambda _: None)
    assert len(alerts) > len(lead_cursors) > 10
    assert stream_sample(client_pair[1], kill_services) == (alerts, lead_cursors)


def test_an_entry_read_but_not_acknowledged_by_a_killed_relay_is_reclaimed_as_one_alert(
    isolated_stack, client_pair, redis_url
):
    client, stream = client_pair[0], uuid.uuid4().hex
    start_cursor, group = client.get_project().alerts, f"rarebird:{client.project}:queue"
    client.add_source(SourceSpec("queue", "redis", redis_url, stream=stream))
    gateway_pid = isolated_stack.get_service("gateway")["pid"]
    with redis.Redis.from_url(redis_url) as server:
        wait_until(lambda: server.exists(stream))
        os.kill(gateway_pid, signal.SIGSTOP)
        try:
            server.xadd(stream, {"id": "only", "text": DEAL})
            wait_until(lambda: server.xpending(stream, group)["pending"])
            wait_for_relay = isolated_stack.kill_service("relay")
        finally:
            os.kill(gateway_pid, signal.SIGCONT)
        wait_until(lambda: not server.xpending(stream, group)["pending"], 120)
    assert [alert.id for alert in client.iter_alerts(start_cursor)] == ["only"]
    client.remove_source("queue")
    wait_for_relay()


def test_an_email_digest_arrives_once_when_the_relay_is_killed_before_and_while_sending(
    isolated_stack, client_pair
):
    project = TrainedProject(isolated_stack, client_pair[0])
    restart_waiters = []
    # The server has the message, and has not yet acknowledged it.
    with MailServer(lambda: restart_waiters.append(isolated_stack.kill_service("relay"))) as server:
        project.client.add_destination(
            DestinationSpec("mail", "apprise", server.url, digest_hour=get_distant_hour())
        )
        alerts = project.ingest_alerts(DEAL, OTHER_DEAL)
        isolated_stack.kill_service("relay")()
        project.make_deliveries_due()
        wait_until(lambda: restart_waiters)[0]()
        destination = wait_until(lambda: not (state := project.get_destination("mail")).pending and state)
        deliveries = project.client.list_deliveries("mail")
        project.client.remove_destination("mail")
    [message] = server.messages
    assert [(delivery.state, delivery.attempts) for delivery in deliveries] == [("delivered", 1)]
    assert message["Subject"] == f"2 new stories in {project.client.project}"
    for alert in alerts:
        assert alert.text in message.get_content()
        assert f"/projects/{project.client.project}/alerts?story={alert.story}" in message.get_content()
    assert "hidden" not in repr(destination) + (isolated_stack.home / "logs" / "relay.log").read_text()


def test_a_relay_releases_its_leases_on_shutdown(isolated_stack):
    def get_lease_expiry():
        with closing(sqlite3.connect(isolated_stack.home / "registry.db")) as db:
            return db.execute("SELECT leased_until FROM destinations WHERE name = 'last'").fetchone()[0]

    with WebhookReceiver() as receiver, isolated_stack.create_client() as client:
        client.add_destination(DestinationSpec("last", "webhook", receiver.url))
        wait_until(lambda: get_lease_expiry() > time.time())
        isolated_stack.run_cli("down")
    # An unreleased lease would expire 10 s after the last write to the database.
    assert (
        get_lease_expiry()
        < max(file.stat().st_mtime for file in isolated_stack.home.glob("registry.db*")) + 1
    )
