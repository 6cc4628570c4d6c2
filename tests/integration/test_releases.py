"""Training, promotion holds, promotion, rollback and the paper's recipe."""

import threading

import polars
import pytest

from rarebird.detector import Detector
from rarebird.errors import CorruptArtifact, NotReady, RarebirdError
from rarebird.options import AUTO_ENCODER, DISTILLED_ENCODER, STATIC_ENCODER, Options, Recipe
from rarebird.review import Label, Review
from rarebird.rules.rule import Rule
from rarebird_runtime.shards import get_project_prefix
from tests import sample
from tests.stack import load_sample


def index_scores(results):
    return {sample.get_identity(result): result.score for result in results}


@pytest.mark.parametrize("entities", [(), sample.sample_file("entities.csv")], ids=["by post", "by entity"])
def test_the_services_and_the_library_produce_the_same_scores_with_the_default_encoder(client, entities):
    posts, stream = sample.load_posts("train")[:1500], sample.load_posts("stream")
    client.import_posts(posts)
    client.import_sheet(sample.sample_file("rules.xlsx"))
    if entities:
        client.import_entities(entities)
    client.train(encoder=AUTO_ENCODER)
    detector = Detector(client.get_sheet().rules[::-1], entities).fit(posts)
    assert client.get_release().provenance.encoder == (DISTILLED_ENCODER if entities else STATIC_ENCODER)
    service_results = client.predict(stream, scores=True)
    assert index_scores(service_results) == index_scores(detector.predict(stream, scores=True))
    assert len(service_results) > 100
    assert (
        index_scores(client.ingest(stream))
        == index_scores(result for result in service_results if result.alert)
        != {}
    )


def test_exported_labels_contain_the_synthetic_sets(stack, client, tmp_path):
    train_ids = {post.id for post in sample.load_posts("train")}
    positive_ids = sorted(
        {id for id, _, scenario in sample.load_gold() if scenario == "M&A" and id in train_ids}
    )[:30]
    load_sample(client).save_reviews([Review(id, "M&A", Label.YES) for id in positive_ids])
    client.train()
    stack.run_cli("releases", "labels", file := tmp_path / "labels.parquet", "--project", client.project)
    rows = polars.read_parquet(file).filter(scenario="M&A").drop_nulls("set")
    assert set(rows["set"]) == {"train", "dev", "pre_test"}
    assert rows.unique(["id", "set"])["id"].is_unique().all()
    assert set(rows.filter(set="train")["group"]) == {"positive", "negative", "rival", "general"}
    assert set(rows.filter(polars.col("set") != "train", group="positive")["id"]) <= set(positive_ids)


def test_an_untrainable_scenario_is_reported_and_the_others_train(client):
    load_sample(client).add_rules(
        [Rule("Recall", "Anchor", 1, "zzzzzz"), Rule("Hiring", "Supporter", 1, "job")]
    )
    release = client.train()
    assert len(release.scenarios) == 3
    assert [("Hiring" in text, "Recall" in text) for text in release.refused] == [
        (True, False),
        (False, True),
    ]


def test_a_release_that_drops_a_scenario_is_held_and_can_be_promoted_and_rolled_back(trained_client):
    stream = sample.load_posts("stream")
    with pytest.raises(NotReady, match="nothing to roll back"):
        trained_client.roll_back_release()
    trained_client.save_sheet(
        [rule for rule in trained_client.get_sheet().rules if rule.scenario != "Partnership"]
    )
    held_release = trained_client.train()
    assert (held_release.live, held_release.holds[0]) == (False, "It has no scenario Partnership.")
    assert {alert.release for alert in trained_client.predict(stream)} == {1}
    assert [s.after is None for s in trained_client.compare_releases().scenarios] == [False, True, False]
    assert trained_client.promote_release().id == 2
    assert {alert.release for alert in trained_client.predict(stream)} == {2}
    assert trained_client.roll_back_release().id == 1
    assert {alert.release for alert in trained_client.predict(stream)} == {1}


def test_switching_releases_under_load_drops_no_result_and_mixes_no_scores(stack, trained_client):
    stream = sample.load_posts("stream")
    trained_client.train(Options(seed=1, base_rates={"M&A": 0.05}))
    expected = {id: index_scores(trained_client.predict(stream, scores=True, release=id)) for id in (1, 2)}
    assert expected[1] != expected[2]
    stop_event, seen_releases = threading.Event(), set()

    def alternate_releases():
        with stack.create_client(trained_client.project) as thread_client:
            while not stop_event.is_set():
                thread_client.promote_release(1)
                thread_client.promote_release(2)

    (thread := threading.Thread(target=alternate_releases)).start()
    try:
        for _ in range(200):
            results = trained_client.predict(stream, scores=True)
            assert all(
                result.score == expected[result.release][sample.get_identity(result)] for result in results
            )
            assert index_scores(results).keys() >= expected[1].keys() & expected[2].keys()
            if len(seen_releases := seen_releases | {result.release for result in results}) == 2:
                break
    finally:
        stop_event.set()
        thread.join()
    assert seen_releases == {1, 2}


def test_a_corrupt_release_is_not_promoted_and_the_live_release_keeps_serving(stack, trained_client):
    bundle_directory = stack.home / "artifacts" / get_project_prefix(trained_client.project) / "releases"
    (live_bundle,) = bundle_directory.iterdir()
    trained_client.save_sheet(
        [rule for rule in trained_client.get_sheet().rules if rule.scenario != "Partnership"]
    )
    assert not trained_client.train().live
    (held_bundle,) = set(bundle_directory.iterdir()) - {live_bundle}
    held_bundle.write_bytes(held_bundle.read_bytes()[:-1] + b"!")
    with pytest.raises(CorruptArtifact, match="checksum"):
        trained_client.promote_release()
    assert {alert.release for alert in trained_client.predict(sample.load_posts("stream"))} == {1}
    # Other tests back up this stack, and the corrupt bundle would fail their backups.
    trained_client.remove_project()


def test_a_cancelled_job_creates_no_release_and_the_next_job_runs(client):
    job = load_sample(client).start_training()
    client.cancel_job(job.id)
    with pytest.raises(RarebirdError, match="cancelled"):
        client.wait_for_release(job)
    assert client.train().id == 1


def test_the_paper_recipe_is_served_by_the_gateway_with_its_hard_label_model_gate(client):
    client.import_posts(sample.load_posts("train")[:3000])
    client.import_sheet(sample.sample_file("rules.xlsx"))
    client.save_sheet([rule for rule in client.get_sheet().rules if rule.scenario != "Partnership"])
    assert client.train(Options(Recipe.PAPER, precision=0.4)).provenance.options.recipe == Recipe.PAPER
    alerts = client.predict(sample.load_posts("stream"))
    assert alerts
    assert all(alert.why.label_model >= 0.5 for alert in alerts)
