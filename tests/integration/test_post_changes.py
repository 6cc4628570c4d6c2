"""Edits, deletions and reused ids, through ingest and import."""

import io
import json

import pytest

from rarebird.posts.post import Post
from rarebird.review import Label, Review
from tests.feeds.project import BUYER, DEAL, OTHER_DEAL
from tests.stack import Stack, load_sample, wait_until


def make_edit(post, suffix):
    return {"id": post.id, "text": f"{post.text}, {suffix}", "edited": True}


def make_file(*items):
    return io.BytesIO("\n".join(json.dumps(item) if item else "" for item in items).encode())


def ingest_and_list_errors(client, file):
    return [
        (rejected_line.line, rejected_line.error)
        for response in client.ingest_batches(file)
        for rejected_line in response.rejected_lines
    ]


@pytest.mark.parametrize("is_one_batch", [False, True])
def test_a_replayed_edit_does_not_replace_a_later_one(project, is_one_batch):
    post = project.make_post(DEAL)
    first, second = make_edit(post, "a source says"), make_edit(post, "it is confirmed")
    items = [post, first, second, first, post]
    for batch in [items] if is_one_batch else [[item] for item in items]:
        project.client.ingest(batch)
    assert [alert.text for alert in project.list_alerts()] == [second["text"]]
    project.client.ingest([{"id": post.id, "text": post.text, "edited": True}])
    assert [alert.text for alert in project.list_alerts()] == [post.text]


@pytest.mark.parametrize("change", [{"deleted": True}, {"text": f"{DEAL} in cash", "edited": True}])
@pytest.mark.parametrize("is_change_first", [False, True])
def test_a_different_post_under_a_deleted_or_edited_id_is_rejected_with_its_line_number(
    project, change, is_change_first
):
    post = project.make_post(DEAL)
    for item in [post, {"id": post.id} | change][:: -1 if is_change_first else 1]:
        project.client.ingest([item])
    before = project.list_alerts()
    file = make_file({"id": post.id, "text": DEAL}, None, {"id": post.id, "text": OTHER_DEAL})
    [(line, error)] = ingest_and_list_errors(project.client, file)
    assert (line, f"`{post.id}` belongs to another text" in error) == (3, True)
    assert project.list_alerts() == before


def test_an_import_rejects_a_different_post_under_a_deleted_or_edited_id(client):
    client.import_posts([Post("1", "first text"), Post("2", "second text")])
    client.delete_posts(["1"])
    for version in ("edit one", "edit two", "edit one"):
        client.import_posts([{"id": "2", "text": version, "edited": True}])
    texts = [("1", "first text"), ("2", "second text"), ("1", "another"), ("2", "another")]
    report = client.import_posts(make_file(*({"id": id, "text": text} for id, text in texts)))
    assert [error.line for error in report.faults] == [3, 4]
    assert [example.text for example in client.preview_pattern("edit|text").examples] == ["edit two"]


def test_a_post_without_an_id_alerts_again_with_a_different_timestamp(project):
    early, late = (
        {"text": DEAL, "created_at": project.make_post("", hours).created_at} for hours in (0, 4000)
    )
    assert [len(project.client.ingest([item])) for item in (early, late, early, late)] == [1, 1, 0, 0]


@pytest.mark.parametrize("is_in_corpus_without_author", [False, True])
def test_a_review_trains_with_its_posts_author(trained_client, is_in_corpus_without_author):
    handle = next(
        entity.handles[0] for entity in trained_client.get_entities().entities if entity.name == BUYER
    )
    post = Post("own", "We are excited to announce our partnership with a local bakery", handle)
    if is_in_corpus_without_author:
        trained_client.import_posts([Post(post.id, post.text)])
    [alert] = trained_client.ingest([post])
    trained_client.save_reviews([Review(alert.id, alert.scenario, Label.NO, alert.entity, text=alert.text)])
    results = trained_client.predict([post], scores=True, release=trained_client.train().id)
    assert next(r.score for r in results if r.scenario == alert.scenario) < alert.score - 0.1


def test_suggestion_examples_exclude_a_post_deleted_by_a_stream(trained_client):
    suggestion = trained_client.suggest_rules("M&A")[0]
    trained_client.ingest([{"id": suggestion.example_ids[0], "deleted": True}])
    assert suggestion.examples[0] not in trained_client.suggest_rules("M&A")[0].examples


def test_deleted_text_is_erased_from_every_file_and_a_late_replay_adds_nothing(tmp_path):
    imported, ingested = (Post(id, f"{DEAL} {id}zyxwvut") for id in ("imported", "ingested"))

    def find_files_with_text():
        files = [path for path in tmp_path.rglob("*") if path.is_file() and "broker" not in path.parts]
        try:
            return [path for path in files if b"zyxwvut" in path.read_bytes()]
        except FileNotFoundError:
            return files

    with Stack(tmp_path, upkeep_seconds=1) as stack, stack.create_client() as client:
        load_sample(client).import_posts([imported])
        client.train()
        [alert] = client.ingest([ingested])
        client.save_reviews([Review(alert.id, alert.scenario, Label.YES, alert.entity)])
        shards = list(tmp_path.glob("artifacts/projects/*/shards/*"))
        assert find_files_with_text()
        client.delete_posts([imported.id])
        client.ingest([{"id": ingested.id, "deleted": True}])
        wait_until(lambda: not find_files_with_text() and not all(shard.exists() for shard in shards))
        assert client.ingest([imported, ingested]) == []
