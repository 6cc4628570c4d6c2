"""Importing, editing and deleting posts, and editing entities and sheets."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import polars
import pytest

from rarebird.errors import Conflict, InvalidInput, NotFound
from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules.rule import Rule
from rarebird_runtime.shards import get_project_prefix
from tests import sample


def make_file(*rows):
    return io.BytesIO("\n".join(rows).encode())


def test_different_text_under_an_existing_id_is_rejected_unless_it_is_an_edit(client):
    client.import_posts([Post("1", "first text")])
    conflict_report = client.import_posts([Post("1", "other text"), Post("2", "second text")])
    assert (conflict_report.added, conflict_report.refused) == (1, 1)
    assert "`1`" in conflict_report.faults[0].error
    edit_report = client.import_posts(make_file('{"id": "1", "text": "edited text", "edited": true}'))
    assert (edit_report.changed, edit_report.refused, client.get_project().posts) == (1, 0, 2)
    assert [example.text for example in client.preview_pattern("first|edited").examples] == ["edited text"]


def test_concurrent_imports_are_all_stored(stack, client):
    def import_batch(batch_index):
        with stack.create_client(client.project) as thread_client:
            return thread_client.import_posts(
                [Post(f"{batch_index}-{n}", f"post {batch_index} {n}") for n in range(50)]
            ).added

    with ThreadPoolExecutor(8) as executor:
        assert list(executor.map(import_batch, range(8))) == [50] * 8
    assert client.get_project().posts == 400


def test_a_deleted_post_is_removed_everywhere_and_a_replay_does_not_restore_it(trained_client):
    posts = sample.load_posts("train")
    post_id = trained_client.ingest(posts)[0].id
    trained_client.save_reviews([Review(post_id, "M&A", Label.YES)])
    assert trained_client.delete_posts([post_id]).removed == 1
    assert trained_client.ingest(posts) == []
    assert trained_client.import_posts(posts).added == 0
    assert post_id not in {alert.id for alert in trained_client.iter_alerts()}
    assert post_id not in polars.read_parquet(trained_client.export_labels())["id"]
    assert [review.text for review in trained_client.list_reviews()] == [None]
    assert trained_client.get_project().posts == len(posts) - 1


def test_a_streamed_edit_updates_or_withdraws_an_alert_and_erases_the_previous_text(trained_client):
    original = '{"id": "e", "text": "Norquessa Cloud agrees to acquire a rival for $2 billion"}'

    def list_drawn_suffixes():
        return [
            item.text[-10:]
            for item in trained_client.select_next_reviews("M&A", 1000, audit=True)
            if item.id == "e"
        ]

    assert [alert.scenario for alert in trained_client.ingest(make_file(original))] == ["M&A"]
    trained_client.start_audit("M&A", size=1000)
    trained_client.save_reviews([Review("e", "M&A", Label.YES)])
    assert list_drawn_suffixes() == [trained_client.list_reviews()[0].text[-10:]] == ["$2 billion"]
    (first,) = (
        item for item in trained_client.select_next_reviews("M&A", 1000, audit=True) if item.id == "e"
    )
    trained_client.save_reviews([sample.make_review(first, Label.YES)])
    assert list_drawn_suffixes() == []
    trained_client.ingest(make_file(original.replace('2 billion"', '3 billion", "edited": true')))
    assert [alert.text[-10:] for alert in trained_client.iter_alerts()] == ["$3 billion"]
    assert (list_drawn_suffixes(), trained_client.list_reviews()[0].text) == (["$3 billion"], None)
    (second,) = (
        item for item in trained_client.select_next_reviews("M&A", 1000, audit=True) if item.id == "e"
    )
    trained_client.save_reviews([sample.make_review(second, Label.NO), sample.make_review(first, Label.YES)])
    assert [(review.label, review.text) for review in trained_client.list_reviews()[1:]] == [
        (Label.YES, None),
        (Label.NO, second.text),
    ]
    assert trained_client.get_audit("M&A").answered == 2
    trained_client.ingest(make_file('{"id": "e", "text": "never mind", "edited": true}'))
    trained_client.ingest(make_file(original))
    assert list(trained_client.iter_alerts()) == trained_client.list_stories() == list_drawn_suffixes() == []


def test_a_training_review_does_not_apply_to_the_text_of_a_later_edit(client):
    client.import_posts([Post(str(n), f"Acme buys thing number {n}") for n in range(20)])
    client.save_sheet([Rule("S", "Anchor", 1, "buys")])
    reviews = [Review(str(n), "S", Label.YES) for n in range(20)]
    client.save_reviews(reviews)
    assert client.analyse_rules()[0].reviewed
    client.import_posts(
        make_file(*(f'{{"id": {n}, "text": "Nobody buys {n}", "edited": true}}' for n in range(20)))
    )
    assert not client.analyse_rules()[0].reviewed
    assert client.save_reviews(reviews).changed == 20
    assert client.analyse_rules()[0].reviewed


def test_different_text_under_an_alert_id_is_rejected_and_importing_an_edit_keeps_the_alert(trained_client):
    deal = '{"id": "e", "text": "Norquessa Cloud agrees to acquire a rival for $2 billion"}'
    edit = deal.replace('2 billion"', '3 billion", "edited": true')
    trained_client.ingest(make_file(deal))
    with pytest.raises(InvalidInput, match="its own id"):
        trained_client.ingest(make_file(deal.replace("$2", "$9")))
    assert [alert.text[-10:] for alert in trained_client.iter_alerts()] == ["$2 billion"]
    trained_client.ingest(make_file(edit))
    trained_client.import_posts(make_file(edit))
    assert [alert.text[-10:] for alert in trained_client.iter_alerts()] == ["$3 billion"]


def test_names_resolve_case_insensitively_and_misspelled_names_are_rejected(trained_client):
    alert = trained_client.ingest(sample.load_posts("stream"))[0]
    filtered_alerts = trained_client.iter_alerts(scenario=alert.scenario.lower(), entity=alert.entity.upper())
    assert next(filtered_alerts).id == alert.id
    (item,), (draw,) = (trained_client.select_next_reviews(" m&a", 1, audit) for audit in (False, True))
    assert item.scenario == draw.scenario == trained_client.get_audit("m&a").scenario == "M&A"
    assert trained_client.analyse_rules("m&a") == trained_client.analyse_rules("M&A")
    assert trained_client.preview_pattern("acquire", "m&a").new_hits == 0
    assert trained_client.select_next_posts("m&a", seed=0) != trained_client.select_next_posts("M&A", seed=0)
    for list_function in (trained_client.list_stories, trained_client.list_reviews):
        with pytest.raises(NotFound, match="Partnersip"):
            list_function(scenario="Partnersip")
    with pytest.raises(InvalidInput, match="no entity `Nobody`"):
        trained_client.save_reviews([Review(alert.id, alert.scenario, Label.YES, "Nobody")])
    trained_client.delete_posts([alert.id])
    trained_client.save_reviews(
        [Review(alert.id, alert.scenario, Label.YES, alert.entity.lower(), text=alert.text)]
    )
    assert [(r.entity, r.text) for r in trained_client.list_reviews(alert.scenario.lower())] == [
        (alert.entity, None)
    ]


def test_a_new_entity_alerts_without_retraining_and_only_for_its_clause(trained_client):
    post = Post("1", "Zorvex agrees to acquire a rival for $2 billion; Quillon shares fall")
    assert trained_client.predict([post]) == []
    trained_client.save_entities([Entity("Zorvex"), Entity("Quillon")])
    (alert,) = trained_client.predict([post])
    assert (alert.entity, alert.scenario, alert.why.entity_spans[0].end) == ("Zorvex", "M&A", 6)


def test_a_post_with_many_entities_is_fully_scored_or_rejected_individually_if_results_are_too_large(
    trained_client,
):
    tickers = ["".join(letters) for letters in product("QXZ", repeat=5)]
    trained_client.save_entities(
        [Entity("Zorvex"), *(Entity(ticker, tickers=(ticker,)) for ticker in tickers)]
    )
    deal = "Zorvex agrees to acquire a rival for $2 billion"
    long_post = Post("crowded", f"${' $'.join(tickers)}. {'So it goes. ' * 8000}{deal}")
    assert [alert.entity for alert in trained_client.predict([long_post])] == ["Zorvex"]
    responses = list(trained_client.predict_batches([long_post, Post("short", deal)], scores=True))
    (rejected_line,) = (rejected_line for response in responses for rejected_line in response.rejected_lines)
    assert re.match(r"post crowded has .* results .* the limit is 20,000,000", rejected_line.error)
    assert {json.loads(line)["id"] for response in responses for line in response.result_lines} == {"short"}

    # At this target the other entities score above the audit pool's minimum but below the threshold.
    trained_client.set_target("M&A", 0.97)
    filler_text = " ".join(f"${ticker} buys lunch." for ticker in tickers)
    long_post = Post("lunches", f"{filler_text} {'So it goes. ' * 7800}{deal}")
    assert [alert.entity for alert in trained_client.ingest([long_post])] == ["Zorvex"]


def test_an_exception_is_counted_and_flagged_when_it_matches_nothing(client):
    client.import_posts([Post(str(n), f"my partner said thing number {n}") for n in range(40)])
    client.save_sheet(
        [Rule("S", "Anchor", 1, "partner"), *(Rule("S", "Exception", -1, p) for p in ("my partner", "zzz"))]
    )
    summary_by_pattern = {
        report.rule.pattern: (report.hits > 0, bool(report.flags)) for report in client.analyse_rules()
    }
    assert summary_by_pattern == {"partner": (False, True), "my partner": (True, False), "zzz": (False, True)}


def test_a_stale_sheet_edit_is_rejected_and_an_old_version_can_be_restored(client):
    first, second = Rule("S", "Anchor", 1, "buys"), Rule("S", "Anchor", 1, "sells")
    client.save_sheet([first])
    client.save_sheet([second], base_version=1)
    with pytest.raises(Conflict, match="version 2"):
        client.save_sheet([replace(first, pattern="merges")], base_version=1)
    with pytest.raises(Conflict, match="version 2"):
        client.import_sheet(sample.sample_file("rules.xlsx"), base_version=1)
    change = client.diff_sheets()
    assert (change.added, change.removed) == ([second], [first])
    assert client.restore_sheet(1).rules == [first]
    assert [(version.version, version.who) for version in client.list_sheet_versions()] == [
        (3, "admin"),
        (2, "admin"),
        (1, "admin"),
    ]


def test_a_preview_matches_the_analysis_after_saving_and_only_that_pattern_is_scanned(stack, trained_client):
    spans_directory = stack.home / "artifacts" / get_project_prefix(trained_client.project) / "spans"
    before = {path for path in spans_directory.rglob("*") if path.is_file()}
    preview = trained_client.preview_pattern("today|tonight", "M&A")
    assert 0 < preview.new_hits <= preview.hits
    assert {e.text[e.spans[0].start : e.spans[0].end].lower() for e in preview.examples} <= {
        "today",
        "tonight",
    }
    trained_client.add_rules([Rule("M&A", "Supporter", 1, "today|tonight")])
    report = next(
        report for report in trained_client.analyse_rules("M&A") if report.rule.pattern == "today|tonight"
    )
    assert (report.hits, report.weight) == (preview.hits, None)
    (new_file,) = {path for path in spans_directory.rglob("*") if path.is_file()} - before
    assert b'"patterns":["today|tonight"]' in new_file.read_bytes()
