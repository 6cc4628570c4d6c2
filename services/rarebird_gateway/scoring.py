"""Scores and commits one batch. Every interface uses this code path."""

import logging
import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from rarebird.errors import RarebirdError
from rarebird.inference.cascade import PendingScores, ScoredBatch
from rarebird.inference.results import GatedResult, apply_gates, enforce_result_size_limit
from rarebird.monitoring.ingest_records import build_candidate_records
from rarebird.posts.formats import parse_lines
from rarebird.posts.post import Batch, Post, RejectedLine
from rarebird.posts.tombstones import describe_id_conflict, extract_tombstones
from rarebird.schemas.alerts import DeadLetter
from rarebird.schemas.projects import LineError
from rarebird_gateway.batch_result import BatchResult
from rarebird_gateway.release_cache import LoadedRelease, get_loaded_release
from rarebird_runtime.clients.alerts import alert_service
from rarebird_runtime.clients.connections import connection_service
from rarebird_runtime.schemas import IngestBatch, ServingConfig

log = logging.getLogger(__name__)

# The traffic sample takes every n-th post of a batch: n = clip(post_count // minimum, 1, maximum stride).
_MIN_SAMPLED_POSTS, _MAX_SAMPLING_STRIDE = 64, 4
_MAX_EXCERPT_CHARACTERS = 2000
_COMMIT_TIMEOUT = 120.0

# RE2 releases the GIL for every post, so two concurrent batches would spend a third of their time
# contending for it.
_cpu_lock = threading.Lock()


@dataclass(frozen=True)
class StreamOptions:
    """The parameters of one stream. `source` names the stored source that an ingest reads.

    An ingest that repeats the `idempotency_key` of an earlier one also returns that one's alerts.
    """

    project: str
    is_ingest: bool
    scores: bool = False
    notify: bool = False
    source: str | None = None
    release: int | None = None
    idempotency_key: str = ""
    stream_id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class LineChunk:
    """Complete lines of a stream, numbered from `first_line`.

    `acknowledged_count` is the number of lines or messages received up to the end of this chunk.
    `rejected_lines` are the items or rows of a document that could not be converted to lines.
    """

    lines: bytes
    first_line: int
    acknowledged_count: int
    cursor: str | None = None
    rejected_lines: Sequence[RejectedLine] = ()
    source_lines: Sequence[int] = ()
    """For a body that was converted to lines, the item or row that each line came from."""


def score_batch(options: StreamOptions, chunks: Sequence[LineChunk]) -> BatchResult:
    """Parse, score and gate a batch. Other batches take `_cpu_lock` while this one waits for endmodel."""
    release, lines = (
        get_loaded_release(options.project, options.release),
        b"".join(chunk.lines for chunk in chunks),
    )
    with _cpu_lock:
        batch = parse_lines(lines, chunks[0].first_line)
        posts, pending, dead_letters = _run_early_stages(release, batch.posts)
    output = pending.final_stage_input and release.run_final_stage(pending.final_stage_input)
    with _cpu_lock:
        scored = release.cascade.complete_scores(pending, output)
        gated, oversized_posts = _gate_scores(options, release.config, scored)
    if oversized_posts:
        posts = [post for post in posts if post not in oversized_posts]
        dead_letters += [
            DeadLetter(None, cause, post.id, post.text) for post, cause in oversized_posts.items()
        ]

    index_lines = cache(partial(_index_lines, batch, chunks))
    rejected_lines = [*(line for chunk in chunks for line in chunk.rejected_lines), *batch.rejected]
    errors = [LineError(line.line, line.error) for line in rejected_lines]
    errors += [LineError(index_lines()[item.id, item.text], item.error) for item in dead_letters]
    results = [item.result for item in gated]
    batch_result = BatchResult(
        chunks[-1].acknowledged_count, len(posts), results, errors, index_lines=index_lines
    )
    if not options.is_ingest:
        return batch_result

    batch_result.post_accounts = batch.post_accounts
    with _cpu_lock:
        batch_result.pending_commit = IngestBatch(
            release=release.config.release,
            candidates=build_candidate_records(scored, gated, release.cascade.release.training_dedup_keys),
            tombstones=extract_tombstones(batch),
            dead_letters=[*_build_parse_dead_letters(batch, lines, chunks[0].first_line), *dead_letters]
            if options.source
            else [],
            drift_counts=release.drift_counter.count_batch(scored, len(posts), release.config.floors),
            sampled_posts=posts[:: min(_MAX_SAMPLING_STRIDE, len(posts) // _MIN_SAMPLED_POSTS) or 1],
            notify=options.notify,
            source=options.source,
            idempotency_key=options.idempotency_key or options.stream_id,
            project_uid=release.config.project_uid,
            cursor=next((chunk.cursor for chunk in reversed(chunks) if chunk.cursor is not None), None),
            last_post=posts[-1].text[:_MAX_EXCERPT_CHARACTERS] if posts else None,
            last_post_id=posts[-1].id if posts else "",
        )
    return batch_result


def commit_batch_result(options: StreamOptions, batch_result: BatchResult, batch_number: int) -> None:
    """Commit an ingest batch, and leave only the new alerts in `batch_result.results`.

    `batch_number` is its index in the stream. Each id conflict is appended to `batch_result.errors`.
    """
    if (batch := batch_result.pending_commit) is None:
        return
    if batch_result.post_accounts:
        connection_service.save_post_accounts(
            project=options.project, accounts=batch_result.post_accounts, project_uid=batch.project_uid
        )
    commit_result = alert_service.commit_batch(
        project=options.project,
        batch=batch,
        stream_id=options.stream_id,
        batch_number=batch_number,
        timeout=_COMMIT_TIMEOUT,
    )
    conflicts = (batch_result.results[index] for index in commit_result.conflict_indexes)
    for id, text in dict.fromkeys((result.id, result.text) for result in conflicts):
        batch_result.errors.append(LineError(batch_result.index_lines()[id, text], describe_id_conflict(id)))
    batch_result.results = [batch_result.results[index] for index in commit_result.new_indexes]


def _gate_scores(
    options: StreamOptions, config: ServingConfig, scored: ScoredBatch
) -> tuple[list[GatedResult], dict[Post, str]]:
    """Return the results that the stream needs, and the error of each post whose results are too large."""
    gates = {gate.scenario: gate for gate in config.gates}
    min_thresholds = (
        config.floors if options.is_ingest else dict.fromkeys(gates, 0.0) if options.scores else None
    )
    gated = apply_gates(scored, gates, config.release, min_thresholds) if scored.scenarios else []
    if options.is_ingest and (oversized_posts := enforce_result_size_limit(scored, gated)[1]):
        # Drop the candidates that are stored only for audits, so that the post's alerts may fit the limit.
        oversized_ids = {post.id for post in oversized_posts}
        gated = [item for item in gated if item.result.alert or item.result.id not in oversized_ids]
    return enforce_result_size_limit(scored, gated)


def _run_early_stages(
    release: LoadedRelease, posts: list[Post]
) -> tuple[list[Post], PendingScores, list[DeadLetter]]:
    """Return the scorable posts, their pending scores, and dead letters for the other posts.

    Posts that cannot be scored, such as those on which a plug-in raises, are isolated by bisection.
    """
    run_stages = partial(release.cascade.run_early_stages, find_mentions=release.find_mentions)
    dead_letters: dict[Post, DeadLetter] = {}

    def run_or_bisect(subset: list[Post]) -> PendingScores | None:
        try:
            return run_stages(subset)
        except RarebirdError:
            raise
        except Exception as error:
            if len(subset) > 1:
                run_or_bisect(subset[: len(subset) // 2])
                run_or_bisect(subset[len(subset) // 2 :])
                return None
            # If a trivial post fails too, the input is not the cause, and the stream must stop.
            run_stages([Post("0", "hello")])
            log.exception("Scoring raised for one post, which is reported as an error")
            for post in subset:
                cause = f"post {post.id} could not be scored ({type(error).__name__})"
                dead_letters[post] = DeadLetter(None, cause, post.id, post.text)
            return None

    if (pending := run_or_bisect(posts)) is None:
        pending = run_stages(posts := [post for post in posts if post not in dead_letters])
    return posts, pending, list(dead_letters.values())


def _build_parse_dead_letters(batch: Batch, lines: bytes, first_line: int) -> list[DeadLetter]:
    split_lines = lines.split(b"\n") if batch.rejected else []
    return [
        DeadLetter(
            None,
            rejected.error,
            None,
            split_lines[rejected.line - first_line][:_MAX_EXCERPT_CHARACTERS].decode(errors="replace"),
        )
        for rejected in batch.rejected
    ]


def _index_lines(batch: Batch, chunks: Sequence[LineChunk]) -> dict[tuple[str | None, str | None], int]:
    """Map each post's id and text to its line, item or row in the request."""
    line_numbers = batch.line_numbers
    if source_lines := [number for chunk in chunks for number in chunk.source_lines]:
        line_numbers = [source_lines[number - 1] for number in line_numbers]
    return {(post.id, post.text): number for post, number in zip(batch.posts, line_numbers, strict=True)}
