"""Shards of a project's corpus, and its deduplicated split into a training set and a holdout set."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from rarebird.arrays import Bools, Ints
from rarebird.posts.candidates import Candidates, FindMentions
from rarebird.posts.deduplication import compute_dedup_key, compute_text_key, is_holdout
from rarebird.posts.entity import Mention
from rarebird.posts.index_store import IndexStore
from rarebird.posts.layout import CharacterCounts, TextLayout
from rarebird.posts.normalise import normalise
from rarebird.posts.post import Post
from rarebird.posts.sequences import IndexedSequence

POSTS_PER_SHARD = 50_000


@dataclass(frozen=True)
class _IdHashes:
    values: Ints


@dataclass(frozen=True)
class _Rows:
    mentions: Sequence[Sequence[Mention]]
    post: Ints
    entities: Sequence[str | None]


@dataclass(frozen=True)
class _RowTexts:
    texts: Sequence[str]


class _OnDemandLayout(TextLayout):
    """A layout that reads only the texts that a word look-up is about."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._all_texts = texts

    def get_word_indices(self, text_indices: Ints, offsets: Ints) -> Ints:
        unique_indices, indices = np.unique(text_indices, return_inverse=True)
        layout = TextLayout(list(IndexedSequence(self._all_texts, unique_indices)))
        return layout.get_word_indices(indices, offsets) - layout.get_word_indices(indices, 0 * offsets)

    @cached_property
    def character_counts(self) -> CharacterCounts:
        return TextLayout(list(self._all_texts)).character_counts


class _TransientCandidates(Candidates):
    """Candidates for one pass, for which laying out every text would take longer than the pass."""

    @cached_property
    def layout(self) -> TextLayout:
        return _OnDemandLayout(self.texts)


def hash_ids(ids: Sequence[str]) -> Ints:
    """Return a hash of each post id that is stable across processes."""
    return np.fromiter(map(compute_text_key, ids), dtype=np.int64, count=len(ids))


@dataclass(frozen=True)
class Shard:
    """Posts with their normalised texts and dedup keys. `store` has what is derived from them.

    `retains_candidates` keeps the shard's `Candidates` in memory between sheet edits, with their word
    positions and scopes.
    """

    posts: Sequence[Post]
    texts: Sequence[str]
    dedup_keys: Ints
    store: IndexStore = field(default_factory=IndexStore, repr=False, compare=False)
    retains_candidates: bool = True
    _rows_cache: dict[FindMentions | None, ShardRows] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_posts(cls, posts: Sequence[Post]) -> Self:
        """Normalise `posts` and compute their dedup keys."""
        texts = [normalise(post.text) for post in posts]
        return cls(posts, texts, np.fromiter(map(compute_dedup_key, texts), dtype=np.int64, count=len(texts)))

    def get_id_hashes(self) -> Ints:
        """Return `hash_ids` of the posts' ids."""
        return self.store.get(
            "id-hashes", _IdHashes, lambda: _IdHashes(hash_ids([post.id for post in self.posts]))
        ).values

    def get_rows(self, find_mentions: FindMentions | None, entities_version: str | None = None) -> ShardRows:
        """Return the shard's candidate rows. `entities_version` identifies `find_mentions` in `store`.

        The result is cached for the latest `find_mentions`, so that a change to one shard does not repeat
        mention detection in the others.
        """
        if (rows := self._rows_cache.get(find_mentions)) is None:
            self._rows_cache.clear()
            version = "" if find_mentions is None else entities_version or uuid.uuid4().hex
            rows = self._rows_cache[find_mentions] = ShardRows(self, find_mentions, version)
        return rows


class ShardRows:
    """All the candidate rows of `shard`, including duplicates and the holdout, so no other shard matters.

    `candidates` is a view, for random access. `version` identifies the entity list.
    """

    def __init__(self, shard: Shard, find_mentions: FindMentions | None, version: str) -> None:
        # Not `shard` itself: a reference cycle would keep a replaced shard until a full garbage collection.
        self.store, self.retains_candidates = shard.store, shard.retains_candidates
        self.version, self._has_entities = version, find_mentions is not None

        def find_rows() -> _Rows:
            candidates = Candidates.from_posts(list(shard.posts), find_mentions, list(shard.texts))
            return _Rows(candidates.mentions, candidates.post, candidates.entities)

        if self._has_entities:
            rows = self.store.get("rows", _Rows, find_rows, version)
        else:
            zeros = np.broadcast_to(0, len(shard.posts))
            post_indices = np.arange(len(zeros), dtype=np.int32)
            rows = _Rows(IndexedSequence([()], zeros), post_indices, IndexedSequence([None], zeros))
        self.candidates = Candidates(shard.posts, shard.texts, rows.mentions, rows.post, rows.entities)
        self._retained_candidates: Candidates | None = None

    def __len__(self) -> int:
        return len(self.candidates)

    @contextmanager
    def load_candidates(self) -> Iterator[Candidates]:
        """Yield a copy of `candidates` for a pass over all rows. Template hits are always retained."""
        view = self.candidates
        if (loaded := self._retained_candidates) is None:
            columns = (
                list(view.mentions) if self._has_entities else [()] * len(view),
                view.post.astype(np.int64),
                list(view.entities) if self._has_entities else [None] * len(view),
            )
            if self.retains_candidates:
                loaded = self._retained_candidates = Candidates(view.posts, list(view.texts), *columns)
            else:
                loaded = _TransientCandidates(view.posts, view.texts, *columns)
        loaded.template_hits.update(view.template_hits)
        yield loaded
        view.template_hits.update(loaded.template_hits)

    def get_texts(self) -> Sequence[str]:
        """Return `candidates.get_row_texts()`."""

        def build_texts() -> _RowTexts:
            with self.load_candidates() as candidates:
                return _RowTexts(candidates.get_row_texts())

        if not self._has_entities:
            return self.candidates.texts
        return self.store.get("row-texts", _RowTexts, build_texts, self.version).texts

    def get_index[T](self, name: str, index_type: type[T], build: Callable[[Sequence[str]], T]) -> T:
        """Return the stored `build(get_texts())`. Without entities, it is the posts' own index `name`."""
        name = f"row-{name}" if self._has_entities else name
        return self.store.get(name, index_type, lambda: build(self.get_texts()), self.version)


def select_representatives(get_id: Callable[[int], str], dedup_keys: Ints, preferred_mask: Bools) -> Bools:
    """Return a mask that selects one post per dedup key: a preferred one if any, then the smallest id."""
    order = np.argsort(dedup_keys)
    is_repeat = np.diff(dedup_keys[order], prepend=-1) == 0
    duplicates = order[is_repeat | np.append(is_repeat[1:], False)[: len(order)]]
    mask = np.ones(len(dedup_keys), dtype=bool)
    mask[duplicates] = False
    # Ids are read in the order of their shards.
    duplicates.sort()
    best_by_key: dict[int, tuple[bool, str, int]] = {}
    for index, key, is_preferred in zip(
        duplicates.data, dedup_keys[duplicates].data, preferred_mask[duplicates].data, strict=True
    ):
        rank = not is_preferred, get_id(index), index
        best_by_key[key] = min(rank, best_by_key.get(key, rank))
    mask[[index for _, _, index in best_by_key.values()]] = True
    return mask


def split_holdout(
    get_id: Callable[[int], str], dedup_keys: Ints, preferred_mask: Bools
) -> tuple[Bools, Bools]:
    """Return (training mask, holdout mask). Duplicates of a selected post are in neither.

    Outside the holdout, every duplicate in `preferred_mask` (the reviewed posts) is used for training,
    because its author or tags may refer to another entity.
    """
    is_representative = select_representatives(get_id, dedup_keys, preferred_mask)
    holdout_mask = is_holdout(dedup_keys)
    return (is_representative | preferred_mask) & ~holdout_mask, is_representative & holdout_mask
