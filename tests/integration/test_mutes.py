import pytest

from rarebird.errors import InvalidInput, NotFound
from tests.feeds.project import DEAL, DEAL_PARAPHRASE, OTHER_DEAL, get_distant_hour
from tests.feeds.servers import WebhookReceiver


def get_ids(alerts):
    return [alert.id for alert in alerts]


def test_a_muted_story_hides_its_stored_and_new_alerts_until_it_is_unmuted(project):
    first, other = project.ingest_alerts(DEAL, OTHER_DEAL)
    mute = project.client.add_mute("story", str(first.story))
    [later] = project.ingest_alerts(DEAL_PARAPHRASE)
    assert get_ids(project.list_alerts()) == [other.id]
    assert [story.id for story in project.list_stories()] == [other.story]
    assert [story.muted for story in project.list_stories(muted=True)] == [False, True]
    project.client.remove_mute(mute.id)
    assert get_ids(project.list_alerts()) == [first.id, other.id, later.id]


def test_a_muted_author_and_retweets_of_them_send_no_notification_but_another_author_does(project):
    mute = project.client.add_mute("author", " @Loud_Sample")
    assert project.client.add_mute("author", "https://x.com/Loud_Sample?lang=en") == mute
    with WebhookReceiver() as receiver:
        project.add_webhook(receiver)
        project.ingest_alerts(DEAL, author="loud_sample")
        project.ingest_alerts(f"RT @LOUD_sample: {DEAL}", author="wren_sample")
        assert project.wait_for_delivered_ids(receiver) == []
        [alert] = project.ingest_alerts(DEAL_PARAPHRASE, author="loud_sample2")
        assert project.wait_for_delivered_ids(receiver) == [alert.id]


def test_a_pattern_matches_at_word_boundaries_and_overlapping_mutes_are_removed_independently(project):
    _, other = project.ingest_alerts(DEAL, OTHER_DEAL)
    project.client.add_mute("pattern", "harrow")
    first, second = (project.client.add_mute("pattern", pattern) for pattern in ("tessal(y|ian)", "OPTICS"))
    assert project.client.add_mute("pattern", "OPTICS") == second
    project.client.remove_mute(first.id)
    assert get_ids(project.list_alerts()) == [other.id]
    project.client.remove_mute(second.id)
    assert len(project.list_alerts()) == 2


def test_a_story_muted_or_deleted_while_pending_is_not_delivered(project):
    with WebhookReceiver() as receiver:
        project.add_webhook(receiver, digest_hour=get_distant_hour())
        muted, deleted = project.ingest_alerts(DEAL, OTHER_DEAL)
        project.client.add_mute("story", str(muted.story))
        project.client.delete_posts([deleted.id])
        assert project.get_destination().pending == 1
        project.make_deliveries_due()
        project.wait_for_delivered_ids(receiver)
        assert receiver.requests == []


@pytest.mark.parametrize(
    ("kind", "value", "expected_error"),
    [
        ("pattern", "partner(s", InvalidInput),
        ("pattern", "a*", InvalidInput),
        ("author", "@", InvalidInput),
        ("story", "99999999", NotFound),
        ("story", "9" * 30, NotFound),
        ("story", "first", NotFound),
    ],
)
def test_an_invalid_mute_value_is_rejected(project, kind, value, expected_error):
    with pytest.raises(expected_error):
        project.client.add_mute(kind, value)
    assert project.client.list_mutes() == []
