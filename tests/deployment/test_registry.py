"""Registry persistence through the public client, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import msgspec
import pytest
import redis

from rarebird.errors import Conflict, NotFound
from rarebird.options import Options
from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.schemas.alerts import MuteKind
from rarebird.schemas.connections import DestinationSpec, SourceSpec
from rarebird_runtime.shards import get_project_prefix
from tests import sample
from tests.sample import get_sorted_scores
from tests.stack import load_sample, wait_until

SCENARIO = "M&A"


@pytest.fixture(scope="module", params=["stack", "deployment"], ids=["sqlite", "postgresql"])
def backend(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def populated_client(backend):
    """A client for a trained project with the stream ingested. Tests share it in any order."""
    with backend.create_client() as client:
        load_sample(client).train(Options(precision=0.5))
        client.ingest(sample.load_posts("stream"))
        yield client


def make_alerting_post(client, id):
    """Build a post with `id` and the text of the highest-scoring alert of `SCENARIO`."""
    return Post(id, max(client.iter_alerts(scenario=SCENARIO), key=lambda alert: alert.score).text)


def test_replayed_posts_store_no_duplicate_alerts(populated_client):
    before = list(populated_client.iter_alerts())
    assert populated_client.ingest(sample.load_posts("stream")) == []
    assert list(populated_client.iter_alerts()) == before
    assert sum(day.alerts for day in populated_client.get_alert_volume()) == len(before) > 20
    assert populated_client.get_drift().posts >= 2000


def test_each_alert_belongs_to_exactly_one_story(populated_client):
    stories = populated_client.list_stories(limit=1000)
    assert sum(story.alerts for story in stories) == len(list(populated_client.iter_alerts()))
    assert all(next(populated_client.iter_alerts(story=story.id)) == story.lead for story in stories[:5])


@pytest.mark.parametrize("kind", list(MuteKind))
def test_a_mute_hides_alerts_until_it_is_removed(populated_client, kind):
    before = list(populated_client.iter_alerts())
    alert = next(alert for alert in before if alert.author and " to " in alert.text)
    mute = populated_client.add_mute(
        kind, {"story": str(alert.story), "author": alert.author, "pattern": "to"}[kind]
    )
    assert alert.cursor not in [visible_alert.cursor for visible_alert in populated_client.iter_alerts()]
    assert len(list(populated_client.iter_alerts(muted=True))) == len(before)
    populated_client.remove_mute(mute.id)
    assert list(populated_client.iter_alerts()) == before


def test_an_audit_certifies_and_corrected_labels_revoke_the_certification(populated_client):
    populated_client.start_audit(SCENARIO, size=12)
    draws = populated_client.select_next_reviews(SCENARIO, 100, audit=True)
    reviews = [Review(item.id, SCENARIO, Label.YES, item.entity, item.draw) for item in draws]
    assert populated_client.save_reviews(reviews).added == 12
    assert populated_client.get_audit(SCENARIO).state == "certified"
    assert any(
        result.certified for result in populated_client.predict([make_alerting_post(populated_client, "x")])
    )
    assert (
        populated_client.save_reviews([replace(review, label=Label.NO) for review in reviews]).changed == 12
    )
    assert not any(scenario.gate.certified for scenario in populated_client.get_release().scenarios)


def test_training_reviews_are_corrected_and_withdrawn(populated_client):
    (item,) = populated_client.select_next_reviews("Partnership", 1)
    review = Review(item.id, "Partnership", Label.YES, item.entity)
    assert populated_client.save_reviews([review]).added == 1
    assert populated_client.save_reviews([replace(review, label=Label.NO)]).changed == 1
    assert [(r.label, r.text, r.reviewer) for r in populated_client.list_reviews("Partnership")] == [
        ("no", item.text, "admin")
    ]
    populated_client.withdraw_review(review)
    assert populated_client.list_reviews("Partnership") == []


def test_a_post_is_selected_only_once(populated_client):
    selected_ids = [query.id for _ in range(3) for query in populated_client.select_next_posts(SCENARIO, 5)]
    assert len(set(selected_ids)) == 15


def test_a_deleted_post_stays_deleted(populated_client):
    post = make_alerting_post(populated_client, "to-delete")
    assert populated_client.ingest([post])
    populated_client.delete_posts([post.id])
    assert populated_client.ingest([post]) == []
    assert post.id not in [alert.id for alert in populated_client.iter_alerts()]


def test_nul_characters_sql_syntax_and_large_integers_are_handled(populated_client):
    post = make_alerting_post(populated_client, "o'; -- 收购 %s")
    assert populated_client.ingest([Post(post.id, f"{post.text} \0", "a\0b")])
    assert next(alert for alert in populated_client.iter_alerts() if alert.id == post.id).text.startswith(
        post.text
    )
    assert list(populated_client.iter_alerts(after=2**62)) == []
    with pytest.raises(NotFound):
        populated_client.list_stories(entity="\0")
    with pytest.raises(NotFound):
        populated_client.get_sheet(2**31 - 1)


def test_only_one_concurrent_edit_of_a_sheet_version_succeeds(backend, populated_client):
    rules = populated_client.get_sheet().rules
    with backend.create_client() as client, ThreadPoolExecutor(6) as executor:
        client.save_sheet(rules)
        futures = [executor.submit(client.save_sheet, rules[:-n], base_version=1) for n in range(1, 7)]
        assert sorted(isinstance(future.exception(), Conflict) for future in futures) == [False, *[True] * 5]
        list(executor.map(lambda n: client.save_entities([Entity(f"Firm {n}")]), range(6)))
        assert len(client.get_entities().entities) == 6
        assert [version.who for version in client.list_sheet_versions()] == ["admin", "admin"]


def test_a_destination_receives_each_story_from_a_source_once(deployment, redis_url):
    with deployment.create_client() as client, redis.Redis.from_url(redis_url) as server:
        load_sample(client).train()
        posts = sample.load_posts("stream")[:800]
        input_stream, output_stream = f"{client.project}:in", f"{client.project}:out"
        with server.pipeline() as pipeline:
            for post in [*posts, *posts]:
                pipeline.xadd(input_stream, {"post": msgspec.json.encode(post)})
            pipeline.xadd(input_stream, {"no": "post"}).execute()
        client.add_destination(DestinationSpec("out", "redis", redis_url, stream=output_stream))
        client.add_source(SourceSpec("in", "redis", redis_url, stream=input_stream))
        wait_until(lambda: client.list_sources()[0].posts == 1600 and client.list_dead_letters())
        assert get_sorted_scores(client.iter_alerts()) == get_sorted_scores(client.predict(posts))
        story_count = len(client.list_stories(limit=1000))
        wait_until(lambda: client.list_destinations()[0].delivered == story_count)
        delivery_ids = {fields[b"id"] for _, fields in server.xrange(output_stream)}
        assert len(delivery_ids) == server.xlen(output_stream) == story_count
        client.remove_source("in")
        client.remove_destination("out")


def test_a_release_is_promoted_and_rolled_back(deployment):
    with deployment.create_client() as client:
        load_sample(client).train()
        client.train(Options(precision=0.7))
        assert client.promote_release().id == 2
        assert client.roll_back_release().id == client.get_project().live_release == 1
        assert client.list_changes(1)[0].what == "rolled back to release 1"


def test_maintenance_removes_a_streamed_deletion_from_the_corpus_and_the_training_set(
    deployment, deployed_client
):
    with deployment.create_client() as client:
        load_sample(client).train()
        deleted_item = next(item for item in client.select_next_reviews(SCENARIO) if item.text.isascii())
        store_directory = deployment.directory / "artifacts" / "artifacts"
        work_directory = store_directory / get_project_prefix(client.project) / "work"
        encoded_text = msgspec.json.encode({"text": deleted_item.text})[1:-1]

        def is_stored():
            for file in work_directory.iterdir():
                # Maintenance deletes files concurrently.
                with suppress(FileNotFoundError):
                    if encoded_text in file.read_bytes():
                        return True
            return False

        assert is_stored()
        client.ingest(BytesIO(msgspec.json.encode({"id": deleted_item.id, "deleted": True})))
        wait_until(lambda: client.get_project().posts == 5999 and not is_stored())
        # Evict this project's training set from the selector's cache by loading another project's.
        deployed_client.select_next_reviews(SCENARIO)
        assert [item.id != deleted_item.id for item in client.select_next_reviews(SCENARIO, 5)] == [True] * 5
        assert client.export_labels()
