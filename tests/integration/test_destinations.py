"""Groups, edits and pacing of destinations, on a real stack."""

from dataclasses import replace
from itertools import pairwise

import httpx
import pytest

from rarebird.errors import InvalidInput, NotFound
from rarebird.schemas.connections import DestinationSpec, Health
from tests.feeds.project import BUYER, DEAL, OTHER_DEAL, get_distant_hour, replace_entities
from tests.feeds.servers import WebhookReceiver
from tests.stack import wait_until

RIVAL_DEAL = DEAL.replace("Quorvantle", "Ombrelith")


def assign_group(project, name_prefix):
    """Return a context in which the entities whose names start with `name_prefix` are in the group Ann."""
    return replace_entities(
        project,
        lambda entity: replace(entity, groups=("Ann",) if entity.name.startswith(name_prefix) else ()),
    )


def test_a_destination_follows_the_membership_of_its_group(stack, project):
    with WebhookReceiver() as receiver:
        with assign_group(project, BUYER):
            with pytest.raises(NotFound, match=r"no group `Anne`\. It has: ann"):
                project.add_webhook(receiver, groups=["Anne"])
            command = "destinations", "add", "webhook", receiver.url, "--name", "hook", "--group", "ANN"
            stack.run_cli("--project", project.client.project, *command)
            first_alert, _ = project.ingest_alerts(DEAL, RIVAL_DEAL)
        with assign_group(project, "Ombrelith"):
            _, second_alert = project.ingest_alerts(DEAL, RIVAL_DEAL, hours=24 * 90)
        assert project.wait_for_delivered_ids(receiver) == [first_alert.id, second_alert.id]
    destination = project.get_destination()
    assert (destination.health, destination.detail) == (Health.SILENT, "No entity is in its group `ANN`.")


def test_an_edit_keeps_other_fields_and_sends_the_pending_digest_to_the_new_url(stack, project):
    client, digest_hour = project.client, get_distant_hour()
    with WebhookReceiver() as old_receiver, WebhookReceiver() as new_receiver:
        project.add_webhook(old_receiver, secret="abcd", entities=[BUYER], digest_hour=digest_hour)
        [first_alert] = project.ingest_alerts(DEAL)
        command = "destinations", "edit", "hook", "--url", new_receiver.url, "--clear", "digest"
        stack.run_cli("--project", client.project, *command)
        assert project.wait_for_delivered_ids(new_receiver) == [first_alert.id]

        # The digest of that hour has been sent, so the next story needs a new one.
        assert client.update_destination("hook", digest_hour=digest_hour).spec.entities == [BUYER]
        [second_alert] = project.ingest_alerts(OTHER_DEAL)
        project.make_deliveries_due()
        assert project.wait_for_delivered_ids(new_receiver) == [first_alert.id, second_alert.id]
    assert old_receiver.requests == []
    assert all("webhook-signature" in request.headers for request in new_receiver.requests)
    assert "hidden-part" not in repr(client.list_changes())
    for changes in ({}, {"kind": "redis"}, {"digest_hour": 24}, {"url": project.get_destination().spec.url}):
        with pytest.raises(InvalidInput):
            client.update_destination("hook", **changes)


def test_a_stored_redis_password_is_not_sent_to_a_new_url(client, redis_url):
    client.add_destination(DestinationSpec("out", "redis", redis_url, "password", "stream"))
    with pytest.raises(InvalidInput, match="Give the secret again"):
        client.update_destination("out", url=redis_url.replace("/0", "/1"))
    client.remove_destination("out")


def test_slack_gets_one_message_a_second_and_a_burst_as_one_whose_retry_is_unchanged(project):
    with WebhookReceiver((500, {})) as receiver:
        receiver.url = receiver.url.replace("/services/", "/services/T01/B01/")
        project.add_webhook(receiver)
        alerts = project.ingest_alerts(DEAL, OTHER_DEAL, RIVAL_DEAL)
        wait_until(lambda: receiver.requests)
        alerts += project.ingest_alerts(DEAL, hours=24 * 90)
        assert project.wait_for_delivered_ids(receiver) == [alert.id for alert in alerts]
    assert sorted(request.payload["data"]["total"] for request in receiver.requests) == [1, 3, 3]
    assert all(later.timestamp - earlier.timestamp >= 1 for earlier, later in pairwise(receiver.requests))


def test_a_story_link_survives_signing_in(stack):
    story_path = "/projects/sales%20team/alerts?story=7"
    with httpx.Client(base_url=stack.workbench_url, trust_env=False) as browser:
        sign_in_path = browser.get(story_path).headers["location"]
        assert browser.post(sign_in_path, data={"key": stack.key}).headers["location"] == story_path
