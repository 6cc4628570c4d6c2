"""The deduplicated training split of a corpus, and the result of applying rules to it shard by shard."""

import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points

import numpy as np
from scipy import sparse

from rarebird import archive
from rarebird.arrays import Ints, find_keys, join_sorted
from rarebird.posts.candidates import Candidates, FindMentions
from rarebird.posts.corpus import Shard, ShardRows, hash_ids, split_holdout
from rarebird.posts.index_store import IndexStore
from rarebird.posts.post import Post
from rarebird.posts.sequences import IndexedSequence, chain_sequences
from rarebird.rules.generator import LFGenerator, ScanResult
from rarebird.rules.matcher import Spans
from rarebird.rules.rule import EXCEPTION
from rarebird.rules.templates import ENTRY_POINT_GROUP
from rarebird.rules.votes import Votes


@dataclass(frozen=True)
class _Split:
    rows: Ints
    """By training row, its index among the rows of all shards."""
    post: Ints
    dedup_keys: Ints
    sorted_id_hashes: Ints
    rows_by_id_hash: Ints
    holdout_post: Ints


@dataclass(frozen=True)
class _StoredVotes:
    data: Ints
    indices: Ints
    indptr: Ints


@dataclass(frozen=True)
class _ExceptionHits:
    rule: Ints
    row: Ints


def _concatenate_ints(arrays: Sequence[Ints]) -> Ints:
    return np.concatenate([np.empty(0, dtype=np.int64), *arrays])


class Corpus:
    """Splits `shards` into training `candidates` and `holdout_posts`, without near-duplicates.

    Both are views of the shards, for random access. A pass over all rows goes through `shard_rows`.
    `dedup_keys` has the dedup key of each row of `candidates`. Among duplicates, the posts in
    `preferred_ids`, such as reviewed ones, are retained.

    `store` has what is derived from all shards together, and must be specific to them and to
    `preferred_ids`. `entities_version` identifies `find_mentions` in it, and in the shards' stores.
    """

    def __init__(
        self,
        shards: Sequence[Shard],
        find_mentions: FindMentions | None = None,
        preferred_ids: Collection[str] = (),
        store: IndexStore | None = None,
        entities_version: str | None = None,
    ) -> None:
        self.shards, self.store = shards, store or IndexStore()
        self.has_entities, self.version = find_mentions is not None, entities_version or ""
        self.shard_rows = [shard.get_rows(find_mentions, entities_version) for shard in shards]
        self.post_offsets: Ints = np.cumsum([0, *(len(shard.posts) for shard in shards)])
        """The index in `candidates.posts` of each shard's first post, and then the post count."""
        self.post_count = int(self.post_offsets[-1])
        views = [rows.candidates for rows in self.shard_rows]
        posts = chain_sequences([view.posts for view in views])
        self._split = split = self.store.get(
            "split", _Split, partial(self._compute_split, posts, preferred_ids), self.version
        )
        self.candidates = Candidates(
            posts,
            chain_sequences([view.texts for view in views]),
            chain_sequences([view.mentions for view in views]),
            split.post,
            IndexedSequence(chain_sequences([view.entities for view in views]), split.rows),
        )
        self.dedup_keys = split.dedup_keys
        self.holdout_posts: Sequence[Post] = IndexedSequence(posts, split.holdout_post)
        self._unsplit_offsets = np.cumsum([0, *map(len, views)])
        self.row_offsets: Ints = np.searchsorted(split.rows, self._unsplit_offsets)
        """The first row of `candidates` in each shard, and then the row count."""

    def _compute_split(self, posts: Sequence[Post], preferred_ids: Collection[str]) -> _Split:
        post_by_row = _concatenate_ints(
            [
                rows.candidates.post + start
                for rows, start in zip(self.shard_rows, self.post_offsets, strict=False)
            ]
        )
        dedup_keys = _concatenate_ints([shard.dedup_keys for shard in self.shards])
        id_hashes = _concatenate_ints([shard.get_id_hashes() for shard in self.shards])
        post_indices = post_by_row[np.diff(post_by_row, prepend=-1) > 0]
        train_mask, holdout_mask = split_holdout(
            lambda index: posts[post_indices[index]].id,
            dedup_keys[post_indices],
            np.isin(id_hashes[post_indices], hash_ids(list(preferred_ids))),
        )
        rows = np.flatnonzero(np.isin(post_by_row, post_indices[train_mask], kind="table"))
        post = post_by_row[rows]
        order = np.argsort(id_hashes[post], kind="stable")
        return _Split(rows, post, dedup_keys[post], id_hashes[post[order]], order, post_indices[holdout_mask])

    def __len__(self) -> int:
        return len(self.candidates)

    def find_post_rows(self, post_ids: Collection[str]) -> Ints:
        """Return every row of the posts with `post_ids`. Unknown ids are ignored."""
        _, indices = join_sorted(hash_ids(list(post_ids)), self._split.sorted_id_hashes)
        return self._split.rows_by_id_hash[indices]

    def get_training_rows(self, shard_index: int) -> Ints:
        """Return the ascending indices in `shard_rows[shard_index]` of the rows that are in `candidates`."""
        start, stop = self.row_offsets[shard_index : shard_index + 2]
        return np.asarray(self._split.rows[start:stop] - self._unsplit_offsets[shard_index])

    def convert_shard_rows(self, rows_by_shard: Iterable[Ints]) -> Ints:
        """Convert indices of each of `shard_rows` to rows of `candidates`, omitting those not in it."""
        rows = [rows + offset for rows, offset in zip(rows_by_shard, self._unsplit_offsets[:-1], strict=True)]
        return find_keys(self._split.rows, _concatenate_ints(rows))[1]

    def iter_row_texts(self) -> Iterator[str]:
        """Yield `candidates.get_text(row)` for every row, with one shard's texts in memory at a time."""
        for index, rows in enumerate(self.shard_rows):
            yield from IndexedSequence(list(rows.get_texts()), self.get_training_rows(index))

    def apply_rules(
        self, generator: LFGenerator, get_spans: Callable[[int], Spans] | None = None
    ) -> AppliedCorpus:
        """Apply a sheet lazily. `get_spans` maps a shard's index to its matches of `generator.patterns`."""
        version = compute_sheet_version(generator)
        applied_shards = [
            AppliedShard(rows, generator, version, partial(get_spans, index) if get_spans else None)
            for index, rows in enumerate(self.shard_rows)
        ]
        return AppliedCorpus(self, generator, applied_shards)


@cache
def _get_plugin_types() -> set[str]:
    return entry_points(group=ENTRY_POINT_GROUP).names


def compute_sheet_version(generator: LFGenerator) -> str:
    """Return the version of the sheet's stored votes. It is unique with a plug-in, whose code may change."""
    has_plugin = any(rule.type in _get_plugin_types() for rule in generator.rules)
    return uuid.uuid4().hex if has_plugin else archive.compute_digest([rule.id for rule in generator.rules])


class AppliedShard:
    """A sheet applied to all `rows` of a shard. The shard is scanned only for what its store lacks."""

    def __init__(
        self,
        rows: ShardRows,
        generator: LFGenerator,
        sheet_version: str,
        get_spans: Callable[[], Spans] | None = None,
    ) -> None:
        self._rows, self._generator, self._get_spans = rows, generator, get_spans
        self._version = f"{rows.version} {sheet_version}"
        self._retained_scan: ScanResult | None = None

    @contextmanager
    def _open_scan(self) -> Iterator[Callable[[], ScanResult]]:
        """Yield a function that scans the shard on its first call."""
        with ExitStack() as stack:

            @cache
            def get_scan() -> ScanResult:
                candidates = stack.enter_context(self._rows.load_candidates())
                scan = self._retained_scan or self._generator.apply(
                    candidates, self._get_spans() if self._get_spans else None
                )
                self._retained_scan = scan if self._rows.retains_candidates else None
                return scan

            yield get_scan

    def get_votes(self, scenarios: Sequence[str]) -> list[Votes]:
        """Return the votes of each of `scenarios`, from at most one scan."""

        def compute_votes(scenario: str) -> _StoredVotes:
            matrix = get_scan().compute_votes(scenario).matrix
            return _StoredVotes(matrix.data, matrix.indices, matrix.indptr)

        votes = []
        with self._open_scan() as get_scan:
            for scenario in scenarios:
                lfs = self._generator.compile_scenario(scenario).lfs
                name = f"votes-{archive.compute_digest(scenario)}"
                stored = self._rows.store.get(
                    name, _StoredVotes, partial(compute_votes, scenario), self._version
                )
                shape = len(self._rows), len(lfs)
                votes.append(
                    Votes(sparse.csr_array((stored.data, stored.indices, stored.indptr), shape), lfs)
                )
        return votes

    def find_exception_rows(self, rule_index: int) -> Ints:
        """Return the rows that the Exception `generator.rules[rule_index]` matches."""

        def find_hits() -> _ExceptionHits:
            is_exception = np.array([rule.type == EXCEPTION for rule in self._generator.rules])
            with self._open_scan() as get_scan:
                matches = get_scan().matches
            return _ExceptionHits(*matches.select(is_exception[matches.rule])[:2])

        hits = self._rows.store.get("exceptions", _ExceptionHits, find_hits, self._version)
        return np.unique(hits.row[hits.rule == rule_index])


class AppliedCorpus:
    """A corpus with a sheet applied to each of its shards."""

    def __init__(self, corpus: Corpus, generator: LFGenerator, shards: Sequence[AppliedShard]) -> None:
        self.corpus = corpus
        self.generator = generator
        self.shards = shards

    def iter_votes(self, scenarios: Sequence[str]) -> Iterator[list[Votes]]:
        """Yield, shard by shard, the votes of each of `scenarios` on the shard's training rows."""
        for index, shard in enumerate(self.shards):
            rows = self.corpus.get_training_rows(index)
            yield [votes.take(rows) for votes in shard.get_votes(scenarios)]

    def compute_votes(self, scenario: str) -> Votes:
        """Return the votes of `scenario`, with one row for each of `corpus.candidates`."""
        return Votes.concatenate([votes for (votes,) in self.iter_votes([scenario])])

    def count_exception_hits(self, rule_index: int) -> int:
        """Count the training rows that the Exception `generator.rules[rule_index]` matches."""
        return len(
            self.corpus.convert_shard_rows(shard.find_exception_rows(rule_index) for shard in self.shards)
        )
