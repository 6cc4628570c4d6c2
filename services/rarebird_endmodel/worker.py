"""The endmodel's steps of a training job: embed the sample, train each scenario, package the release."""

from dataclasses import dataclass, replace
from itertools import batched
from operator import attrgetter

import numpy as np

from rarebird import archive
from rarebird.inference.release import Release, Scorer
from rarebird.models.encoder import count_static_dimensions
from rarebird.models.end_model import StoredEndModel
from rarebird.monitoring.holdout import score_holdout_set
from rarebird.posts.deduplication import compute_dedup_key
from rarebird.posts.post import Post
from rarebird.schemas.gates import ScenarioSummary
from rarebird.schemas.releases import Provenance
from rarebird.training.encoder_choice import choose_encoder
from rarebird.training.recipes import get_recipe
from rarebird.training.sampling import TrainingSample
from rarebird.training.soft_labels import SoftLabels
from rarebird_endmodel.encoders import EmbeddingCache, load_encoder, store_encoder
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.cache import LRUCache, prefetch
from rarebird_runtime.entities import get_mention_finder
from rarebird_runtime.queue import run_worker
from rarebird_runtime.schemas import NewRelease
from rarebird_runtime.settings import get_settings
from rarebird_runtime.shards import get_project_prefix
from rarebird_runtime.step_runner import JobAttempt, register_step
from rarebird_runtime.training_artifacts import Embeddings, TrainingArtifactKeys, load_training_set
from rarebird_runtime.training_dag import (
    BUILD_SCORER,
    COLLECT_EMBEDDINGS,
    EMBED_TEXTS,
    FETCH_ENCODER,
    PACKAGE_RELEASE,
    TRAIN_MEMBER,
)

_TEXTS_PER_PROGRESS_REPORT = 250
_samples = LRUCache[TrainingSample](1)


@dataclass(frozen=True)
class _StoredMember:
    model: StoredEndModel


@dataclass(frozen=True)
class _StoredScorer:
    scorer: Scorer
    summary: ScenarioSummary


def _load_sample(keys: TrainingArtifactKeys) -> TrainingSample:
    return _samples.get(keys.sample, lambda: get_artifact_store().load(keys.sample, TrainingSample))


def _get_encoder_name(job: JobAttempt, keys: TrainingArtifactKeys) -> str:
    return choose_encoder(job.spec.encoder or get_settings().encoder, _load_sample(keys))


@register_step(FETCH_ENCODER)
def fetch_encoder(job: JobAttempt, keys: TrainingArtifactKeys) -> tuple[TrainingArtifactKeys, list[int]]:
    """Return the keys with the encoder's digest, and the indexes of the texts with no cached embedding."""
    keys = replace(keys, encoder=store_encoder(_get_encoder_name(job, keys)))
    cache = EmbeddingCache(job.spec.project, keys.encoder)
    return keys, cache.look_up_vectors(_load_sample(keys).encoder_texts)[1].tolist()


@register_step(EMBED_TEXTS)
def embed_texts(job: JobAttempt, keys: TrainingArtifactKeys, indexes: list[int]) -> None:
    """Embed the sample's passages at `indexes`, and add them to the embedding cache."""
    passages, encode = _load_sample(keys).encoder_texts, load_encoder(keys.encoder)
    vectors = []
    for batch in batched(indexes, _TEXTS_PER_PROGRESS_REPORT, strict=False):
        vectors.append(encode([passages[index] for index in batch]))
        job.report_progress(EMBED_TEXTS, (batch[-1] + 1) / len(passages))
    EmbeddingCache(job.spec.project, keys.encoder).add(
        [passages[index] for index in indexes], np.concatenate(vectors)
    )


@register_step(COLLECT_EMBEDDINGS)
def collect_embeddings(
    job: JobAttempt, keys: TrainingArtifactKeys
) -> tuple[TrainingArtifactKeys, list[str], int]:
    """Store the sample's embeddings. Return the keys, the scenarios to train and the ensemble size."""
    sample, cache = _load_sample(keys), EmbeddingCache(job.spec.project, keys.encoder)

    def gather_embeddings() -> Embeddings:
        vectors, missing_indexes = cache.look_up_vectors(sample.encoder_texts)
        vectors[missing_indexes] = load_encoder(keys.encoder)(
            [sample.encoder_texts[index] for index in missing_indexes]
        )
        static_count = count_static_dimensions(load_encoder(keys.encoder))
        return Embeddings(vectors, sample.candidates.passages.index_by_row, static_count)

    get_artifact_store().compute_if_missing(keys.embeddings, gather_embeddings)
    # This worker would otherwise be idle while the first label models are fitted.
    prefetch(lambda: attrgetter("scan", "design_matrix")(load_training_set(keys.sample, keys.embeddings)))
    return keys, sample.scenarios, get_recipe(sample.options).ensemble_size


@register_step(TRAIN_MEMBER)
def train_member(job: JobAttempt, keys: TrainingArtifactKeys, scenario: str, member: int) -> None:
    """Train and store the end model with index `member` in the ensemble of `scenario`."""

    def fit_member() -> _StoredMember:
        labels = get_artifact_store().load(keys.get_step_key(scenario, "labels"), SoftLabels)
        return _StoredMember(
            get_recipe(job.spec.options).train_member(
                load_training_set(keys.sample, keys.embeddings), scenario, labels, member
            )
        )

    get_artifact_store().compute_if_missing(keys.get_step_key(scenario, f"member-{member}"), fit_member)


@register_step(BUILD_SCORER)
def build_scorer(job: JobAttempt, keys: TrainingArtifactKeys, scenario: str) -> None:
    """Combine the label model and the ensemble of `scenario` into a scorer, and store it with its summary."""
    recipe = get_recipe(job.spec.options)

    def assemble_scorer() -> _StoredScorer:
        training_set = load_training_set(keys.sample, keys.embeddings)
        labels = get_artifact_store().load(keys.get_step_key(scenario, "labels"), SoftLabels)
        member_keys = [
            keys.get_step_key(scenario, f"member-{member}") for member in range(recipe.ensemble_size)
        ]
        models = [get_artifact_store().load(key, _StoredMember).model for key in member_keys]
        return _StoredScorer(*recipe.build_scorer(training_set, scenario, labels, models))

    get_artifact_store().compute_if_missing(keys.get_step_key(scenario, "assembled"), assemble_scorer)


@register_step(PACKAGE_RELEASE)
def package_release(job: JobAttempt, keys: TrainingArtifactKeys) -> None:
    """Bundle the scorers as a release, score the holdout set with it, and finish the job."""
    spec, sample = job.spec, _load_sample(keys)
    stored_scorers = {
        name: get_artifact_store().load(keys.get_step_key(name, "assembled"), _StoredScorer)
        for name in sample.scenarios
    }
    scorers = {name: stored.scorer for name, stored in stored_scorers.items()}
    training_dedup_keys = frozenset(map(compute_dedup_key, sample.candidates.texts))
    release = Release(sample.rules, sample.has_entities, keys.encoder, scorers, training_dedup_keys)
    summaries = [stored.summary for stored in stored_scorers.values()]
    post_count = sum(shard.posts for shard in keys.shards)
    pool, baseline = score_holdout_set(
        release,
        summaries,
        get_artifact_store().load(keys.holdout, list[Post]),
        post_count - sample.corpus_posts,
        get_mention_finder(spec.project, spec.project_uid, spec.entities_version),
        load_encoder(keys.encoder),
    )
    provenance = Provenance(
        spec.sheet_version,
        spec.entities_version,
        archive.compute_digest(keys.shards),
        post_count,
        keys.review_count,
        keys.reviews_digest,
        _get_encoder_name(job, keys),
        spec.options,
    )
    bundle = get_artifact_store().write_content_addressed(
        f"{get_project_prefix(spec.project)}/releases", archive.dumps(release)
    )
    new_release = NewRelease(
        bundle,
        keys.sample,
        keys.embeddings,
        provenance,
        summaries,
        list(sample.refused.values()),
        pool,
        baseline,
        float(sample.weights.sum()) / sample.corpus_posts,
    )
    job.finish_job(new_release)


if __name__ == "__main__":
    run_worker("endmodel")
