"""Loaders for the benchmark corpora, and an on-disk embedding cache."""

import gzip
import json
import tempfile
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.simulation.experts import LexiconExpert
from rarebird.arrays import Floats, Ints
from rarebird.labeling.corpus import Corpus
from rarebird.models import encoder_loading
from rarebird.models.encoder import EncodeFunction, fetch_encoder, load_packed_encoder
from rarebird.options import TRANSFORMER_ENCODER
from rarebird.posts.corpus import Shard
from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.post import Post

SENTIMENT_SCENARIO = "Positive"
CACHE_DIRECTORY = Path(tempfile.gettempdir()) / "rarebird-guided-embeddings"


def read_jsonl(path: Path) -> list[dict[str, Any]]:
    """Parse a gzipped JSON Lines file."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def build_posts(records: Sequence[dict[str, Any]]) -> list[Post]:
    """Build a post from the `id` and `text` of each record."""
    return [Post(record["id"], record["text"]) for record in records]


def build_corpus(posts: Sequence[Post]) -> Corpus:
    """Build a corpus of one shard."""
    return Corpus([Shard.from_posts(posts)])


class ProductReviews(NamedTuple):
    """Amazon reviews with their sentiment labels."""

    posts: list[Post]
    labels: Ints
    """1 or -1."""


def read_reviews(data_directory: Path, split: str) -> ProductReviews:
    """Read one `split` of the Amazon reviews: "train", "valid" or "test"."""
    records = [
        record
        for record in read_jsonl(data_directory / "reviews" / "amazon18.jsonl.gz")
        if record["split"] == split
    ]
    return ProductReviews(
        build_posts(records), np.array([1 if record["label"] == "positive" else -1 for record in records])
    )


def load_lexicon_expert(data_directory: Path) -> LexiconExpert:
    """Build the simulated expert from the positive and negative word lists."""

    def read_words(name: str) -> list[str]:
        lines = (data_directory / "reviews" / f"{name}-words.txt").read_text("latin-1").splitlines()
        return [line for line in lines if line and not line.startswith(";")]

    return LexiconExpert(SENTIMENT_SCENARIO, read_words("positive"), read_words("negative"))


class CachedEncoder:
    """The default encoder, with a disk cache that embeds each text only once across runs."""

    def __init__(self) -> None:
        CACHE_DIRECTORY.mkdir(exist_ok=True)
        self._vectors: dict[int, Floats] = {}
        for archive in map(np.load, CACHE_DIRECTORY.glob("*.npz")):
            self._vectors.update(zip(archive["keys"].tolist(), archive["vectors"], strict=True))

    @cached_property
    def _encoder(self) -> EncodeFunction:
        return load_packed_encoder(fetch_encoder(TRANSFORMER_ENCODER))

    def __call__(self, texts: Sequence[str]) -> Floats:
        keys = list(map(compute_text_key, texts))
        missing_texts = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}
        if missing_texts:
            vectors = self._encoder(list(missing_texts.values()))
            np.savez(CACHE_DIRECTORY / f"{time.time_ns()}.npz", keys=list(missing_texts), vectors=vectors)
            self._vectors.update(zip(missing_texts, vectors, strict=True))
        return np.array([self._vectors[key] for key in keys]) if keys else self._encoder([])


def install_cached_encoder() -> None:
    """Make every `Detector` in this process use `CachedEncoder`, which changes its speed and no score."""
    encoder_loading._named_encoders[TRANSFORMER_ENCODER] = CachedEncoder()
