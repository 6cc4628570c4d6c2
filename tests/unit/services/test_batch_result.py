from rarebird.inference.results import MAX_RESULT_TEXT_CHARACTERS
from rarebird.posts.post import Post
from rarebird.posts.tombstones import Tombstone
from rarebird.schemas.ingest import CandidateRecord, DriftCounts
from rarebird.schemas.projects import LineError
from rarebird.schemas.results import Explanation, Result
from rarebird_gateway.batch_result import BatchResult, split_batch_result
from rarebird_runtime.schemas import IngestBatch


def make_batch_result(text):
    results = [
        Result(id, None, "Deal", 1, True, False, 1, 1, text, Explanation([], 1, 1, [])) for id in "abcde"
    ]
    candidates = [CandidateRecord(result, None, None, None, None) for result in results]
    tombstones = [Tombstone("x")]
    batch = IngestBatch(
        1,
        candidates,
        tombstones,
        [],
        DriftCounts(5),
        [Post("a", text)] * 5,
        True,
        "feed",
        "cursor",
        None,
        "",
        "",
        "",
    )
    return BatchResult(9, 5, results, [LineError(1, "bad")], batch)


def test_a_small_batch_is_not_split():
    assert list(split_batch_result(make_batch_result("short"), 3)) == [make_batch_result("short")]


def test_a_split_batch_is_acknowledged_and_counted_only_in_its_last_part():
    parts = list(split_batch_result(make_batch_result("x" * (MAX_RESULT_TEXT_CHARACTERS // 2)), 3))
    batches = [part.pending_commit for part in parts]
    assert ["".join(result.id for result in part.results) for part in parts] == ["ab", "cd", "e"]
    assert ["".join(item.result.id for item in batch.candidates) for batch in batches] == ["ab", "cd", "e"]
    assert [(part.acknowledged_count, part.post_count, len(part.errors)) for part in parts] == [
        (3, 0, 0),
        (3, 0, 0),
        (9, 5, 1),
    ]
    assert [
        (batch.cursor, len(batch.sampled_posts), batch.drift_counts.posts, len(batch.tombstones))
        for batch in batches
    ] == [
        (None, 0, 0, 1),
        (None, 0, 0, 0),
        ("cursor", 5, 5, 0),
    ]
