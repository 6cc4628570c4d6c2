import json
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from standardwebhooks import Webhook

from rarebird.schemas.alerts import Alert, Story
from rarebird.schemas.connections import Delivery, Destination, DestinationSpec
from rarebird.schemas.results import Explanation
from rarebird_relay.destinations.message import MAX_STORIES, build_post_url
from rarebird_relay.destinations.payload import encode_payload
from rarebird_relay.destinations.webhook import compute_signature
from rarebird_relay.failures import translate_http_status

TIMESTAMP = "2030-01-01T00:00:00Z"


def make_story(id=1, text="words", alert_count=1, entity="Acme", author=None, link=None):
    explanation = Explanation([], 0.9, 0.9, [])
    lead = Alert(
        id, str(id), entity, "M&A", 0.9, False, 1, 1, text, explanation, author, link, TIMESTAMP, id, False
    )
    return Story(id, "M&A", entity, alert_count, TIMESTAMP, TIMESTAMP, False, lead)


def build_payload(*stories, digest_hour=None, workbench_url=None):
    spec = DestinationSpec("hook", "webhook", "", digest_hour=digest_hour)
    destination = Destination("sales", spec, "ok", "", 0, 0, 0, None)
    return json.loads(
        encode_payload(
            destination, Delivery("d1", "pending", 0, None, TIMESTAMP, list(stories)), workbench_url
        )
    )


def test_story_text_contains_subject_post_and_link():
    story = make_story(
        text="AT&amp;T buys\nAcme https://t.example/1", author="wren", link="https://x.example/1"
    )
    assert build_payload(story)["text"].splitlines() == [
        "M&amp;A: Acme (story 1, score 0.90, uncertified)",
        "wren: AT&amp;T buys Acme",
        "https://x.example/1",
    ]


def test_a_story_links_to_its_page_in_the_workbench():
    payload = build_payload(make_story(7), workbench_url="https://rarebird.test/")
    expected_url = "https://rarebird.test/projects/sales/alerts?story=7"
    assert payload["text"].splitlines()[-1] == payload["data"]["stories"][0]["url"] == expected_url


@pytest.mark.parametrize(
    ("id", "author", "expected_url"),
    [
        ("1294030000000000001", "wren", "https://x.com/wren/status/1294030000000000001"),
        ("1294030000000000001", None, "https://x.com/i/status/1294030000000000001"),
        ("at://did:plc:ann/app.bsky.feed.post/3k", None, "https://bsky.app/profile/did:plc:ann/post/3k"),
        ("1294030000000000001", "wren@social.test", None),
        ("17", "wren", None),
    ],
)
def test_a_missing_link_is_built_from_the_id_and_the_author(id, author, expected_url):
    assert build_post_url(replace(make_story(author=author).lead, id=id)) == expected_url


@pytest.mark.parametrize("field", ["text", "entity", "author", "link"])
@pytest.mark.parametrize("value", ["<!channel> <@U1>", "&lt;!here&gt;", "https://a.example|<b>\n@everyone"])
def test_untrusted_fields_cannot_inject_mentions_or_markup(field, value):
    payload = build_payload(make_story(**{field: value}))
    assert not any(markup in payload["text"] for markup in ("<", ">", "@everyone"))
    assert (payload["mrkdwn"], payload["text"].count("\n")) == (False, 1)
    assert payload["data"]["stories"][0]["lead"][field] == value


def test_large_digest_fits_slack_limit_sorts_by_size_and_reports_total():
    oversized_fields = {
        "text": "&" * 5000,
        "entity": "&" * 500,
        "author": "&" * 500,
        "link": "https://" + "a" * 300,
    }
    payload = build_payload(
        *(make_story(id, alert_count=9 if id == 700 else 1, **oversized_fields) for id in range(1000)),
        digest_hour=8,
    )
    assert len(payload["text"]) < 40_000
    assert payload["text"].startswith("1,000 new stories in sales")
    data = payload["data"]
    assert (data["total"], len(data["stories"]), data["stories"][0]["id"]) == (1000, MAX_STORIES, 700)


def test_signature_matches_standard_webhooks_example():
    signed_parts = "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}'
    assert (
        compute_signature("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", *signed_parts)
        == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    )


@pytest.mark.parametrize(
    "secret", ["whsec_YWJjZA==", "whsec_YWJjZA", "YWJjZA==", "abcd", "any words", "a-b_cd"]
)
def test_the_standard_webhooks_library_verifies_the_signature(secret):
    timestamp = int(time.time())
    signature = compute_signature(secret, "id", timestamp, b"{}")
    headers = {"webhook-id": "id", "webhook-timestamp": str(timestamp), "webhook-signature": signature}
    assert Webhook(secret).verify(b"{}", headers) == {}


@pytest.mark.parametrize(
    ("secret", "encoded_secret"), [("clé", "Y2zDqQ=="), ("abcde", "YWJjZGU="), ("!", "IQ==")]
)
def test_a_secret_that_is_not_base64_is_used_as_the_raw_key(secret, encoded_secret):
    assert compute_signature(secret, "id", 1, b"{}") == compute_signature(encoded_secret, "id", 1, b"{}")


@pytest.mark.parametrize(
    ("header", "expected_seconds"), [("30", 30), ("9" * 400, 86_400), ("-1", 0), ("soon", 0), (None, 0)]
)
def test_retry_after_is_parsed_and_clamped(header, expected_seconds):
    assert translate_http_status(429, header).retry_after == expected_seconds


def test_retry_after_accepts_http_date():
    http_date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert translate_http_status(503, http_date).retry_after == pytest.approx(3600, abs=120)
