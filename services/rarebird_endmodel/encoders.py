"""Encoders as artifacts, and a per-project cache of their embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rarebird import archive
from rarebird.arrays import Floats, Ints
from rarebird.models.encoder import EncodeFunction, fetch_encoder, load_packed_encoder, make_empty_embeddings
from rarebird.options import NO_ENCODER
from rarebird.posts.deduplication import compute_text_key
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.shards import get_project_prefix

_encoders = LRUCache[EncodeFunction](4)


def store_encoder(name: str) -> str | None:
    """Store the encoder `name` as an artifact and return its digest, or None for `NO_ENCODER`.

    A model from the hub is downloaded once. A local directory is read on every call.
    """
    if name.casefold() == NO_ENCODER:
        return None
    store, pointer_key = get_artifact_store(), f"encoders/names/{archive.compute_digest(name)}"
    stored_digest = None if Path(name).is_dir() else store.load_or_discard(pointer_key, str)
    if stored_digest and store.is_intact(f"encoders/{stored_digest}"):
        return stored_digest
    digest = store.write_content_addressed("encoders", fetch_encoder(name)).rpartition("/")[2]
    store.write(pointer_key, archive.dumps(digest))
    return digest


def load_encoder(digest: str | None) -> EncodeFunction:
    """Return the encode function of the stored encoder `digest`. For None, it gives zero-width vectors."""
    return (
        _encoders.get(digest, lambda: get_artifact_store().decode(f"encoders/{digest}", load_packed_encoder))
        if digest
        else make_empty_embeddings
    )


@dataclass(frozen=True)
class _EmbeddingChunk:
    keys: Ints
    vectors: Floats


class EmbeddingCache:
    """Stored embeddings by text hash, so that retraining embeds only the texts that are new to the sample."""

    def __init__(self, project: str, encoder: str | None) -> None:
        self._key_prefix = f"{get_project_prefix(project)}/embeddings/{encoder}"
        self._encoder = encoder

    def add(self, texts: Sequence[str], vectors: Floats) -> None:
        """Store `vectors`, of shape (text_count, dimension), as the embeddings of `texts`."""
        get_artifact_store().write_content_addressed(
            self._key_prefix, archive.dumps(_EmbeddingChunk(_compute_text_keys(texts), vectors))
        )

    def look_up_vectors(self, texts: Sequence[str]) -> tuple[Floats, Ints]:
        """Return the (text_count, dimension) vectors, and the indexes of uncached texts, whose rows are 0."""
        # Encoding no texts gives the encoder's dimension and dtype.
        keys, empty_vectors = _compute_text_keys(texts), load_encoder(self._encoder)([])
        vectors = np.zeros((len(texts), empty_vectors.shape[1]), dtype=empty_vectors.dtype)
        is_missing = np.full(len(texts), self._encoder is not None)
        for chunk_key in get_artifact_store().list_keys(self._key_prefix):
            if (chunk := get_artifact_store().load_or_discard(chunk_key, _EmbeddingChunk)) is None:
                continue
            order = np.argsort(chunk.keys)
            indices = order[np.searchsorted(chunk.keys, keys, sorter=order).clip(max=len(order) - 1)]
            is_cached = chunk.keys[indices] == keys
            vectors[is_cached], is_missing[is_cached] = chunk.vectors[indices[is_cached]], False
        return vectors, np.flatnonzero(is_missing)


def _compute_text_keys(texts: Sequence[str]) -> Ints:
    return np.array([compute_text_key(text) for text in texts], dtype=np.int64)
