"""Filters, near misses, the feed's load and drift clusters, through the public interfaces."""

import csv
import io
import random
from contextlib import ExitStack
from datetime import date

import httpx
import pytest

from rarebird.errors import InvalidInput
from rarebird.posts.post import Post
from rarebird.rules.rule import EXCEPTION, Rule
from rarebird_gateway.feed import MAX_LISTENERS
from tests import sample
from tests.feeds.project import DEAL, OTHER_DEAL


def test_every_interface_applies_the_same_filters(stack, project):
    feed = project.client.follow_alerts(search="tessaly")
    [early] = project.ingest_alerts(DEAL)
    other, expected = project.ingest_alerts(OTHER_DEAL, DEAL, hours=47)
    assert [next(feed), next(feed)] == [early, expected]
    feed.close()
    day = expected.at[:10]
    filters = {"search": "tessal* -freight", "since": day, "until": date.fromisoformat(day), "min_score": 0.1}
    assert list(project.client.iter_alerts(**filters)) == [expected]
    assert [story.id for story in project.client.list_stories(**filters)] == [expected.story]
    assert [volume.alerts for volume in project.client.get_alert_volume(**filters)] == [1]
    [row] = csv.DictReader(io.StringIO(project.client.export_alerts(**filters).decode("utf-8-sig")))
    assert (row["id"], row["counterparts"]) == (expected.id, "Tessaly Optics")
    options = "--search", "harrowgate", "--since", day, "--until", day, "--min-score", 0.1
    assert [row["id"] for row in stack.run_cli_json("alerts", *options, project=project.client.project)] == [
        other.id
    ]
    assert project.list_alerts(until="90d") == []
    for filters in (
        {"since": "2024"},
        {"since": "2024-13-01"},
        {"since": "1d", "until": "2d"},
        {"search": "("},
    ):
        with pytest.raises(InvalidInput, match=f"`{next(iter(filters))}`"):
            project.list_alerts(**filters)


def test_near_misses_are_listed_and_streamed_and_drift_reports_a_new_kind_of_alert(stack, trained_client):
    client, posts = trained_client, sample.load_posts("stream")
    assert list(client.iter_alerts(near_misses=True)) == []
    feed = client.follow_alerts(near_misses=True)
    client.set_target("M&A", 0.99)
    client.ingest(posts)
    scenarios = {item.gate.scenario: item for item in client.get_release().scenarios}
    expected_keys = {
        (result.id, result.entity, result.scenario)
        for result in client.predict(posts, scores=True)
        if not result.alert and result.score >= scenarios[result.scenario].summary.floor
    }
    rows = stack.run_cli_json("alerts", "--near-misses", project=client.project)
    assert {(row["id"], row["entity"], row["scenario"]) for row in rows} == expected_keys != set()
    assert [next(feed).id for _ in rows] == [row["id"] for row in rows]
    feed.close()

    client.set_target("M&A", 0.8)
    assert not any(metric.examples for metric in client.get_drift().signals)
    rng = random.Random(0)
    filings = [
        Post(
            f"filing {number}", f"{name} Capital acquires {number:,} shares of Quorvantle in $2 million deal"
        )
        for number in range(1000, 1150)
        for name in ["".join(rng.sample("bcdfglmnprst", 7)).title()]
    ]
    assert client.ingest(filings)
    [metric] = [metric for metric in client.get_drift().signals if metric.examples]
    assert set(metric.examples) <= {post.text for post in filings}
    assert "--type Exception" in stack.run_cli("drift", project=client.project).stderr
    sheet = client.add_rules([Rule("M&A", EXCEPTION, -1, metric.exception)])
    assert metric.exception in [rule.pattern for rule in sheet.rules]


def test_listeners_are_capped_and_each_gets_a_new_alert(stack, project):
    url = f"{stack.url}/v1/projects/{project.client.project}/alerts/feed"
    options = {
        "headers": {"Authorization": f"Bearer {stack.key}"},
        "limits": httpx.Limits(max_connections=None),
    }
    with httpx.Client(trust_env=False, timeout=60, **options) as http, ExitStack() as streams:
        responses = []
        while (response := streams.enter_context(http.stream("GET", url))).is_success:
            responses.append(response)
            assert len(responses) <= MAX_LISTENERS
        assert b"Overloaded" in response.read()
        [alert] = project.ingest_alerts(DEAL)
        for response in responses:
            assert alert.id in next(line for line in response.iter_lines() if line.startswith("data:"))
