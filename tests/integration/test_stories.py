import io
import json

import pytest

from tests.feeds.project import DEAL, DEAL_PARAPHRASE, OTHER_DEAL
from tests.feeds.servers import WebhookReceiver


@pytest.fixture
def receiver(project):
    with WebhookReceiver() as server:
        project.add_webhook(server)
        yield server


def test_reports_of_one_deal_notify_once_and_another_deal_notifies_again(project, receiver):
    first, _ = project.ingest_alerts(DEAL, f"RT @wren_sample: {DEAL}")
    _, other = project.ingest_alerts(DEAL_PARAPHRASE, OTHER_DEAL, hours=5)
    assert [(story.lead.id, story.alerts) for story in project.list_stories()] == [
        (other.id, 1),
        (first.id, 3),
    ]
    assert project.wait_for_delivered_ids(receiver) == [first.id, other.id]


def test_one_wording_with_different_counterparts_notifies_each_time(project, receiver):
    names = ["Podly", "Newsly", "Blue River", "Blue Summit"]
    alerts = project.ingest_alerts(
        *(f"Quorvantle announces strategic partnership with {name}" for name in names)
    )
    assert [alert.counterparts for alert in alerts] == [[name] for name in names]
    assert sorted(project.wait_for_delivered_ids(receiver)) == sorted(alert.id for alert in alerts)


def test_a_report_weeks_later_starts_a_story_and_a_late_arrival_joins_its_own(project):
    story_ids = [project.ingest_alerts(DEAL, hours=hours)[0].story for hours in (0, 70, 215, 500, 1)]
    assert story_ids == [story_ids[0]] * 3 + [story_ids[0] + 1, story_ids[0]]


def test_the_cli_splits_and_merges_stories(stack, project):
    first, second = project.ingest_alerts(DEAL, DEAL_PARAPHRASE)
    stack.run_cli("alerts", "split", first.story, second.cursor, project=project.client.project)
    assert [story.lead.id for story in project.list_stories()] == [second.id, first.id]
    stack.run_cli("alerts", "merge", first.story, first.story + 1, project=project.client.project)
    assert [(story.id, story.alerts) for story in project.list_stories()] == [(first.story, 2)]


def test_a_different_entity_gets_a_separate_story(project):
    first, second = project.ingest_alerts(DEAL, DEAL.replace("Quorvantle", "Ombrelith"))
    assert first.story != second.story


def test_backfill_sends_no_notification_and_the_first_live_alert_does(project, receiver):
    project.ingest_alerts(DEAL, notify=False)
    assert project.wait_for_delivered_ids(receiver) == []
    project.ingest_alerts(DEAL_PARAPHRASE)
    assert len(project.wait_for_delivered_ids(receiver)) == 1


def test_a_tweet_edited_into_a_new_id_does_not_notify_again(project, receiver):
    [first] = project.ingest_alerts(DEAL)
    assert project.wait_for_delivered_ids(receiver) == [first.id]
    edit = {
        "id": "new",
        "text": f"{DEAL}!",
        "created_at": first.at,
        "edit_history_tweet_ids": [first.id, "new"],
    }
    project.client.ingest(io.BytesIO(json.dumps(edit).encode()), notify=True)
    assert [(story.id, story.lead.id, story.alerts) for story in project.list_stories()] == [
        (first.story, "new", 1)
    ]
    assert project.wait_for_delivered_ids(receiver) == [first.id]


def test_deleting_the_lead_promotes_the_next_alert_and_deleting_the_last_removes_the_story(project):
    first, second = project.ingest_alerts(DEAL, DEAL_PARAPHRASE)
    project.client.delete_posts([first.id])
    assert [(story.lead.id, story.alerts) for story in project.list_stories()] == [(second.id, 1)]
    project.client.delete_posts([second.id])
    assert project.list_stories(muted=True) == []
