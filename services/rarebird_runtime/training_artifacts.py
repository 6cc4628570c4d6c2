"""Artifact keys and loaders, through which the steps of a training job exchange their results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from rarebird import archive
from rarebird.arrays import Floats, Ints
from rarebird.errors import CorruptArtifact
from rarebird.inference.release import Release
from rarebird.posts.tombstones import is_outdated
from rarebird.schemas.projects import ShardRef
from rarebird.training.sampling import TrainingSample
from rarebird.training.training_set import TrainingSet
from rarebird_runtime.artifacts import ERASED_SUFFIX, get_artifact_store, is_intact
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.shards import get_project_prefix

HOLDOUT_SUFFIX = ".held-out"
"""Key suffix of the holdout posts, which a release needs only until it is packaged."""


@dataclass(frozen=True)
class TrainingArtifactKeys:
    """The artifact keys of one job. `sample` hashes every input but the encoder; the other keys extend it."""

    sample: str
    shards: list[ShardRef]
    review_count: int
    reviews_digest: str
    encoder: str | None = None

    @property
    def embeddings(self) -> str:
        """The key of the sample's `Embeddings`."""
        return f"{self.sample}.{self.encoder}"

    @property
    def holdout(self) -> str:
        """The key of the holdout posts."""
        return self.sample + HOLDOUT_SUFFIX

    def get_step_key(self, scenario: str, suffix: str) -> str:
        """Return this job's key for a per-scenario result. See `build_step_key`."""
        return build_step_key(self.embeddings, scenario, suffix)


def build_step_key(embeddings_key: str, scenario: str, suffix: str) -> str:
    """Return the key of a per-scenario result. `suffix` is `labels`, `member-N` or `assembled`."""
    return f"{embeddings_key}.{archive.compute_digest(scenario)[:12]}.{suffix}"


def is_derived(key: str) -> bool:
    """Return whether `key` is an intermediate result of training, unlike a release's sample and labels."""
    return "/work/" in key and "." in key and not key.endswith((".labels", ERASED_SUFFIX))


@dataclass(frozen=True)
class Embeddings:
    """The embeddings of a training sample.

    `vectors` has a row for each of `encoder_texts`. `of_row` has shape (row_count,) and indexes `vectors`. It
    is stored because it cannot be recomputed once a post's text is erased.
    """

    vectors: Floats
    of_row: Ints
    static_dimension_count: int = 0


_training_sets = LRUCache[TrainingSet](1)
_releases = LRUCache[Release](16)


def load_training_set(sample_key: str, embeddings_key: str) -> TrainingSet:
    """Load a sample with its embeddings. The most recent training set is cached."""

    def load() -> TrainingSet:
        stored = get_artifact_store().load(embeddings_key, Embeddings)
        return TrainingSet(
            get_artifact_store().load(sample_key, TrainingSample),
            stored.vectors,
            stored.of_row,
            stored.static_dimension_count,
        )

    return _training_sets.get(embeddings_key, load)


def erase_posts(key: str, latest_texts: Mapping[str, str | None]) -> None:
    """Erase deleted and edited posts from the stored sample at `key`.

    `latest_texts` maps a post id to its current text, or to None if it was deleted. The posts' rows remain,
    because labels and embeddings are indexed by row. A damaged sample is removed, since it may contain those
    posts.
    """
    if (sample := get_artifact_store().load_or_discard(key, TrainingSample)) is None:
        return
    posts = sample.candidates.posts
    if outdated_ids := {
        post.id for post in posts if post.text and is_outdated(post.id, post.text, latest_texts)
    }:
        get_artifact_store().write(key + ERASED_SUFFIX, b"")
        get_artifact_store().write(
            key, archive.dumps(replace(sample, candidates=sample.candidates.erase_posts(outdated_ids)))
        )


def build_sample_key(project: str, inputs_digest: str) -> str:
    """Return a key whose sample and holdout posts are each either intact and complete, or absent.

    A sample with erased posts is skipped: when an edit is undone, `inputs_digest` is the same again.
    """
    while get_artifact_store().exists(
        (key := f"{get_project_prefix(project)}/work/{inputs_digest}") + ERASED_SUFFIX
    ):
        inputs_digest = archive.compute_digest(inputs_digest)
    for stored_key in (key, key + HOLDOUT_SUFFIX):
        if not get_artifact_store().is_intact(stored_key):
            get_artifact_store().remove(stored_key)
    return key


def load_release(bundle: str) -> Release:
    """Load and cache the release at the key `bundle`.

    The key contains the bundle's digest, so a damaged bundle raises `CorruptArtifact` before it is parsed.
    """

    def decode_release(packed: bytes) -> Release:
        if not is_intact(bundle, packed):
            raise CorruptArtifact("The release fails its checksum.")
        return archive.loads(packed, Release)

    return _releases.get(bundle, lambda: get_artifact_store().decode(bundle, decode_release))
