"""The result of scoring a batch, and its split into parts that are small enough to store and send."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from rarebird.inference.results import MAX_RESULT_TEXT_CHARACTERS
from rarebird.schemas.ingest import DriftCounts
from rarebird.schemas.projects import LineError
from rarebird.schemas.results import Result
from rarebird_runtime.schemas import IngestBatch

# The size of a result besides its text: its explanation and, when it is stored, its embedding.
_RESULT_OVERHEAD_CHARACTERS = 1000


@dataclass
class BatchResult:
    """The results and line errors of one batch.

    Until an ingest batch is committed, `pending_commit.candidates` has one record per item of `results`.
    """

    acknowledged_count: int
    post_count: int
    results: list[Result]
    errors: list[LineError]
    pending_commit: IngestBatch | None = None
    index_lines: Callable[[], Mapping[tuple[str | None, str | None], int]] = dict
    """Returns the input line of each post, by id and text. It is called only for a rejected post."""
    post_accounts: dict[str, str] = field(default_factory=dict)
    """`Batch.post_accounts`, which an ingest stores before it commits the posts."""


def split_batch_result(batch_result: BatchResult, previous_acknowledged_count: int) -> Iterator[BatchResult]:
    """Yield `batch_result` in parts of about `MAX_RESULT_TEXT_CHARACTERS`.

    A few long posts that mention many entities can have more results than fit in one message. The first part
    has the tombstones. Only the last part counts the posts and advances the cursor and the acknowledged
    count; the others report `previous_acknowledged_count`.
    """
    start_indexes, character_count = [0], 0
    for index, result in enumerate(batch_result.results):
        if character_count >= MAX_RESULT_TEXT_CHARACTERS:
            start_indexes.append(index)
            character_count = 0
        character_count += len(result.text) + _RESULT_OVERHEAD_CHARACTERS
    for start, end in pairwise([*start_indexes, None]):
        results, batch = batch_result.results[start:end], batch_result.pending_commit
        if batch:
            batch = replace(
                batch, candidates=batch.candidates[start:end], tombstones=[] if start else batch.tombstones
            )
        if end is None:
            yield replace(batch_result, results=results, pending_commit=batch)
            return
        if batch:
            batch = replace(batch, dead_letters=[], drift_counts=DriftCounts(), sampled_posts=[], cursor=None)
        yield replace(
            batch_result,
            acknowledged_count=previous_acknowledged_count,
            post_count=0,
            results=results,
            errors=[],
            pending_commit=batch,
        )
