import pytest

from rarebird.errors import NotFound
from rarebird.schemas.ingest import CandidateRecord, DriftCounts
from rarebird.schemas.results import Explanation, Result
from rarebird_registry.admin.project_removal import remove_project
from rarebird_registry.alerts.ingest import commit_batch
from rarebird_registry.database import Database
from rarebird_registry.projects.corpus import replace_shards
from rarebird_registry.projects.projects import create_project
from rarebird_runtime.schemas import IngestBatch


@pytest.fixture
def call_handler(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/registry.db")
    database.migrate()

    def call_handler(handler, *arguments):
        with database.begin_transaction() as db:
            return handler(db, "p", *arguments)

    yield call_handler
    database.engine.dispose()


def make_batch(project, idempotency_key, ids="aab"):
    results = [
        Result(id, None, "Deal", 1, True, False, 1, 1, "text", Explanation([], 1, 1, [])) for id in ids
    ]
    candidates = [CandidateRecord(result, None, None, None, None) for result in results]
    return IngestBatch(
        1, candidates, [], [], DriftCounts(), [], False, None, None, None, idempotency_key, project.uid, ""
    )


def test_a_batch_that_is_retried_after_a_lost_response_gets_the_same_result(call_handler):
    project = call_handler(create_project)
    first_result = call_handler(commit_batch, make_batch(project, "a request"), "first", 0)
    assert first_result.new_indexes == [0, 2]
    assert call_handler(commit_batch, make_batch(project, "a request"), "first", 0) == first_result
    assert call_handler(commit_batch, make_batch(project, "a request"), "first", 1).new_indexes == []
    assert call_handler(commit_batch, make_batch(project, "another request"), "other", 0).new_indexes == []


def test_a_retried_request_returns_each_alert_once_even_with_added_or_reordered_posts(call_handler):
    project = call_handler(create_project)
    call_handler(commit_batch, make_batch(project, "a request", "abc"), "first", 0)
    assert call_handler(commit_batch, make_batch(project, "a request", "zc"), "second", 0).new_indexes == [
        0,
        1,
    ]
    assert call_handler(commit_batch, make_batch(project, "a request", "cbza"), "second", 1).new_indexes == [
        1,
        3,
    ]


def test_a_removed_projects_batch_or_import_is_rejected_by_a_new_project_of_the_same_name(call_handler):
    removed_project = call_handler(create_project)
    call_handler(remove_project)
    with pytest.raises(NotFound, match="no project"):
        call_handler(replace_shards, [], [], [], removed_project.uid)
    call_handler(create_project)
    with pytest.raises(NotFound, match="was removed"):
        call_handler(replace_shards, [], [], [], removed_project.uid)
    with pytest.raises(NotFound, match="was removed"):
        call_handler(commit_batch, make_batch(removed_project, "a request"), "first", 0)
