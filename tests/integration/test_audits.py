"""Sequential audits, recall audits, and the gates that follow them."""

import csv
import io
import json
from dataclasses import replace

import pytest

from rarebird.errors import Conflict, InvalidInput
from rarebird.options import Options
from rarebird.posts.deduplication import compute_dedup_key, is_holdout
from rarebird.posts.entity import Entity
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Post
from rarebird.review import Label
from rarebird.rules.rule import Rule
from rarebird.schemas.gates import round_down
from rarebird.schemas.releases import AuditState
from tests import sample
from tests.stack import parse_json_lines

SCENARIO = "M&A"


def get_live_gate(client):
    """Return the gate of `SCENARIO` in the live release."""
    release = client.get_release(client.get_project().live_release)
    return next(scenario.gate for scenario in release.scenarios if scenario.gate.scenario == SCENARIO)


def make_deal_posts(count, start=0):
    """Build `count` distinct posts that alert for `SCENARIO`, numbered from `start`."""
    return [
        Post(f"d{n}", f"Norquessa Cloud agrees to acquire a rival for ${n} million")
        for n in range(start, start + count)
    ]


def make_varied_posts(count):
    """Build `count` distinct posts with a range of scores, from the sample's positives for `SCENARIO`."""
    positive_ids = {id for id, _, scenario in sample.load_gold() if scenario == SCENARIO}
    texts = [post.text for post in sample.load_posts("train") if post.id in positive_ids]
    return [Post(f"v{n}", f"Report {n}: {texts[n % len(texts)]}") for n in range(count)]


def answer_audit(client, label=Label.YES, batch_size=1000):
    """Answer the audit of `SCENARIO` with `label` until it serves no draw, and return the items."""
    answered_items = []
    while items := client.select_next_reviews(SCENARIO, batch_size, audit=True):
        client.save_reviews([sample.make_review(item, label) for item in items])
        answered_items += items
    return answered_items


@pytest.fixture
def certified_client(trained_client):
    """A client whose gate for `SCENARIO` is certified by an all-positive audit."""
    trained_client.ingest(sample.load_posts("stream"))
    answer_audit(trained_client)
    assert get_live_gate(trained_client).certified
    return trained_client


def test_a_certificate_comes_early_with_its_cost_and_later_answers_lower_it(stack, trained_client):
    def run_cli(*arguments, **options):
        return stack.run_cli(*arguments, project=trained_client.project, **options)

    def import_labels(review_items, label):
        lines = "\n".join(json.dumps(item | {"label": label}) for item in review_items)
        return run_cli("reviews", "import", "-", input=lines).stderr

    trained_client.ingest([*sample.load_posts("stream"), *make_varied_posts(400)])
    plan = trained_client.get_audit(SCENARIO)
    assert (plan.state, plan.certificate_change.true_alert_ratio < 0.5) == (AuditState.PLANNED, True)
    assert plan.certificate_change.message in plan.message
    items = parse_json_lines(
        run_cli("reviews", "next", "--scenario", SCENARIO, "--audit", "-n", 26, "--json").stdout
    )
    assert all(item["draw"] and item["score"] is None for item in items)
    assert "at least 22 yeses" in import_labels(items[:5], "yes")
    assert [item.draw for item in trained_client.select_next_reviews(SCENARIO, 21, True)] == [
        item["draw"] for item in items[5:]
    ]
    message, first_gate = import_labels(items[5:], "yes"), get_live_gate(trained_client)
    assert f"certified a precision of at least {round_down(first_gate.bound):.2f}" in message
    assert "recall falls by an estimated" in message
    assert "Audits moved the gate" in run_cli("releases", "show").stdout
    alerts = trained_client.predict(sample.load_posts("stream"))
    assert {alert.scenario for alert in alerts if alert.certified} == {SCENARIO}

    answer_count = len(items) + len(answer_audit(trained_client, batch_size=10))
    audit, gate = trained_client.get_audit(SCENARIO), get_live_gate(trained_client)
    assert (audit.stopped, audit.state, gate.threshold < first_gate.threshold) == (True, "certified", True)
    assert answer_count < audit.pool / 3
    shown = json.loads(run_cli("releases", "show", "--json").stdout)["scenarios"][0]["gate"]
    assert (shown["measured_recall"], shown["measured_precision"]) == (
        None,
        {
            "estimate": pytest.approx(1),
            "lower": pytest.approx(0.9, abs=0.11),
            "upper": 1,
            "answer_count": answer_count,
        },
    )

    assert "not certified" in import_labels(items, "skip")
    assert (
        trained_client.import_reviews(io.BytesIO(trained_client.export_reviews("xlsx"))).repeated
        == answer_count
    )


def test_a_failed_audit_stops_and_resumes_and_its_answers_raise_the_gate(stack, trained_client, tmp_path):
    posts = [*sample.load_posts("stream"), *make_varied_posts(400)]
    trained_client.ingest(posts)
    results = trained_client.predict([*posts, *sample.load_posts("train")], scores=True)
    scores = {sample.get_identity(result): result.score for result in results if result.scenario == SCENARIO}
    initial_gate = get_live_gate(trained_client)

    # The spreadsheet route. Only half of the alerts are right, at every score.
    file = tmp_path / "audit.csv"
    stack.run_cli(
        "reviews", "next", "--scenario", SCENARIO, "--audit", "--to", file, project=trained_client.project
    )
    rows = list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == 150
    rows.sort(key=lambda row: scores[row["id"], row["entity"], SCENARIO])
    lines = (json.dumps(row | {"label": "yes" if index % 2 else "no"}) for index, row in enumerate(rows))
    trained_client.import_reviews(io.BytesIO("\n".join(lines).encode()))
    answer_audit(trained_client, Label.NO, 10)
    audit, scenario = trained_client.get_audit(SCENARIO), trained_client.get_release().scenarios[0]
    assert (audit.state, "unlikely to help" in audit.message) == (AuditState.NOT_PROVED, True)
    assert "out of reach" in scenario.warnings[0]
    assert scenario.gate.measured_precision.estimate < 0.8

    assert trained_client.start_audit(SCENARIO, size=7).state == AuditState.OPEN
    assert len(answer_audit(trained_client, batch_size=5)) == 7

    # The answers are corrected, so that only the 200 highest scores are right.
    cutoff = sorted(scores.values())[-200]
    trained_client.save_reviews(
        [
            replace(review, label=Label.YES if scores[sample.get_identity(review)] >= cutoff else Label.NO)
            for review in trained_client.list_reviews(SCENARIO)
        ]
    )
    gate = get_live_gate(trained_client)
    assert gate.threshold > initial_gate.threshold
    assert gate.measured_precision.estimate > 0.6


def test_changing_the_target_and_back_loses_nothing_and_shows_the_cost_first(stack, certified_client):
    before = get_live_gate(certified_client)
    arguments = "releases", "target", 0.99, "--scenario", SCENARIO, "--dry-run"
    assert "in 100,000 posts" in stack.run_cli(*arguments, project=certified_client.project).stderr
    assert get_live_gate(certified_client) == before
    for target, is_certified in ((0.7, True), (0.99, False), (0.8, True)):
        preview = certified_client.preview_target(SCENARIO, target)
        scenario = certified_client.set_target(SCENARIO, target).scenarios[0]
        assert (preview.certified_after, preview.alerts_per_100k_after) == (
            is_certified,
            scenario.alerts_per_100k,
        )
        for audit in (certified_client.get_audit(SCENARIO), certified_client.start_audit(SCENARIO)):
            assert (audit.state == AuditState.CERTIFIED, audit.round) == (is_certified, 1)
        assert get_live_gate(certified_client).certified == is_certified
    assert replace(get_live_gate(certified_client), version=before.version) == before
    with pytest.raises(InvalidInput, match="between 0 and 1"):
        certified_client.preview_target(SCENARIO, 1.5)

    certified_client.save_entities([Entity("Zorvex")])
    assert "entities" in get_live_gate(certified_client).due


def test_a_recall_audit_draws_under_the_gate_and_its_missed_events_can_train(stack, trained_client):
    # No rule matches these.
    missed_posts = [Post(f"m{n}", f"Norquessa Cloud gobbles competitor number {n}") for n in range(12)]
    trained_client.ingest(sample.load_posts("stream")[:300])
    trained_client.ingest(missed_posts)
    assert trained_client.predict(missed_posts) == []
    options = "--scenario", SCENARIO, "--project", trained_client.project
    first_items = stack.run_cli_json("reviews", "next", "--recall", "-n", 5, *options)
    items = trained_client.select_next_reviews(SCENARIO, 1000, recall=True)
    assert [item.draw for item in items[:5]] == [item["draw"] for item in first_items]
    alerts = trained_client.predict([*sample.load_posts("train"), *sample.load_posts("stream")])
    assert not set(map(sample.get_identity, items)) & set(map(sample.get_identity, alerts))
    assert all(item.score is None for item in items)
    assert get_live_gate(trained_client).measured_recall is None

    missed_items = [item for item in items if item.id.startswith("m")]
    assert [item.entity_spans[0].start for item in missed_items] == [0] * 12
    trained_client.save_reviews([sample.make_review(item, Label.NO) for item in items])
    high_recall = get_live_gate(trained_client).measured_recall
    report = trained_client.save_reviews([sample.make_review(item, Label.YES) for item in missed_items])
    recall = get_live_gate(trained_client).measured_recall
    assert (recall.answer_count, recall.lower < recall.estimate < high_recall.estimate) == (len(items), True)
    assert "12 missed events" in report.notes[0]
    assert "measured recall from" in trained_client.preview_target(SCENARIO, 0.9).message

    trained_client.delete_posts(["m0"])
    assert len(stack.run_cli_json("reviews", "missed", *options)) == 11
    assert "11 added" in stack.run_cli("reviews", "missed", "--train", *options).stdout
    assert {review.id for review in trained_client.list_reviews() if not review.draw} == {
        post.id for post in missed_posts[1:]
    }
    with pytest.raises(InvalidInput, match="Set one of them"):
        trained_client.select_next_reviews(SCENARIO, 5, audit=True, recall=True)


def test_a_review_without_a_valid_draw_does_not_count_toward_an_audit(trained_client):
    trained_client.ingest(sample.load_posts("stream"))
    reviews = [
        sample.make_review(item, Label.YES)
        for item in trained_client.select_next_reviews(SCENARIO, 1000, audit=True)
    ]
    trained_client.save_reviews([replace(review, draw=None) for review in reviews])
    assert (trained_client.get_audit(SCENARIO).answered, get_live_gate(trained_client).certified) == (
        0,
        False,
    )
    other_review = next(review for review in reviews if review.id != reviews[0].id)
    for draw in ("made-up", other_review.draw):
        with pytest.raises(InvalidInput, match="is not the draw"):
            trained_client.save_reviews([replace(reviews[0], draw=draw)])


def test_training_texts_never_enter_the_audit_pool(trained_client):
    initial_pool_size = trained_client.get_audit(SCENARIO).pool
    assert trained_client.ingest(sample.load_posts("train"))
    pool = trained_client.select_next_reviews(SCENARIO, 1000, audit=True)
    assert all(is_holdout(compute_dedup_key(normalise(item.text))) for item in pool)
    assert trained_client.get_audit(SCENARIO).pool < initial_pool_size + 5


def test_an_exhausted_audit_waits_for_new_posts_and_counts_duplicates_once(trained_client):
    answer_count = len(answer_audit(trained_client, Label.NO))
    gate, audit = get_live_gate(trained_client), trained_client.get_audit(SCENARIO)
    assert (audit.waiting, "No new posts yet" in audit.message) == (True, True)
    assert (trained_client.start_audit(SCENARIO), get_live_gate(trained_client)) == (audit, gate)
    trained_client.ingest(
        [Post(f"c{n}", f"{make_deal_posts(1)[0].text} https://example.com/{n}") for n in range(200)]
    )
    assert len(answer_audit(trained_client)) == 1
    trained_client.ingest(make_deal_posts(200, start=1))
    trained_client.start_audit(SCENARIO, size=120)
    assert len({item.id for item in answer_audit(trained_client)}) == 120
    audit = trained_client.get_audit(SCENARIO)
    assert (audit.round, audit.answered) == (1, answer_count + 121)


def test_a_certificate_survives_identical_retraining_and_blocks_promotion_of_a_different_release(
    certified_client,
):
    before = get_live_gate(certified_client)
    assert certified_client.train().live
    assert get_live_gate(certified_client) == before
    certified_client.add_rules([Rule(SCENARIO, "Anchor", 1, "bid")])
    assert "It would withdraw the certificate of M&A." in certified_client.train().holds
    assert not certified_client.train(Options(precision=0.9)).live
    assert get_live_gate(certified_client) == before


def test_drift_marks_the_certificate_as_due_and_one_command_retrains_on_recent_traffic(certified_client):
    assert (certified_client.get_drift().warnings, get_live_gate(certified_client).due) == ([], None)
    certified_client.ingest(make_deal_posts(2000))
    assert any(SCENARIO in warning for warning in certified_client.get_drift().warnings)
    assert "since training" in get_live_gate(certified_client).due
    audit = certified_client.get_audit(SCENARIO)
    assert (audit.state, audit.round) == (AuditState.PLANNED, 2)
    certified_client.ingest(make_deal_posts(2000, start=2000))
    certified_client.save_reviews(
        [
            sample.make_review(i, Label.YES)
            for i in certified_client.select_next_reviews(SCENARIO, 1000, audit=True)
        ]
    )
    certified_client.ingest(make_deal_posts(1500, start=70_000))
    assert (get_live_gate(certified_client).round, get_live_gate(certified_client).due) == (2, None)
    assert certified_client.train(recent=True).provenance.posts > len(sample.load_posts("train")) + 500


def test_promoting_an_older_release_warns_of_a_later_certificate_and_rolls_back_once(stack, trained_client):
    trained_client.add_rules([Rule(SCENARIO, "Supporter", 1, "reportedly")])
    assert trained_client.train().live
    trained_client.ingest(sample.load_posts("stream"))
    items = trained_client.select_next_reviews(SCENARIO, 1000, audit=True)
    trained_client.save_reviews([sample.make_review(item, Label.YES) for item in items])
    warning = f"It would withdraw the certificate of {SCENARIO}."
    assert trained_client.get_release(1).holds == [warning]
    cost = trained_client.get_release(1).changes[0].message
    assert cost in stack.run_cli("releases", "promote", 1, "--dry-run", project=trained_client.project).stderr
    assert trained_client.get_project().live_release == 2
    output = stack.run_cli("releases", "promote", 1, project=trained_client.project).stderr
    assert output.index(cost) < output.index(warning)

    assert trained_client.roll_back_release(from_release=1).id == 2
    with pytest.raises(Conflict, match="Release 1 is not live"):
        trained_client.roll_back_release(from_release=1)
    assert get_live_gate(trained_client).certified
