"""The labeler's steps of a training job: apply the sheet, draw the sample, fit label models."""

import threading
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from rarebird import archive
from rarebird.models.encoder_loading import load_search_encoder
from rarebird.posts.post import Batch
from rarebird.rules.rule import Rule
from rarebird.schemas.projects import ShardRef
from rarebird.training.recipes import get_recipe
from rarebird.training.sampling import draw_sample, get_descriptions
from rarebird.training.soft_labels import SoftLabels
from rarebird_labeler.importing import update_corpus
from rarebird_labeler.indexing import register_indexing_task, store_votes
from rarebird_labeler.teachers import create_teacher, get_teacher_name
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.clients.alerts import alert_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.index_stores import MIN_STORED_POSTS
from rarebird_runtime.queue import run_worker
from rarebird_runtime.settings import get_settings
from rarebird_runtime.shards import get_code_version
from rarebird_runtime.step_runner import JobAttempt, register_step
from rarebird_runtime.training_artifacts import TrainingArtifactKeys, build_sample_key, load_training_set
from rarebird_runtime.training_dag import APPLY_RULES, ASK_TEACHER, FIT_LABELS, GATHER_POSTS, STORE_SAMPLE
from rarebird_runtime.workspace import get_workspace, list_training_reviews

_teacher_lock = threading.Lock()


def _get_rules(job: JobAttempt) -> list[Rule]:
    return project_service.get_sheet(project=job.spec.project, version=job.spec.sheet_version).rules


@register_step(GATHER_POSTS)
def gather_posts(job: JobAttempt) -> list[ShardRef]:
    """Update the corpus and return its shards.

    Reviewed alerts are added, and so is the traffic sample if `job.spec.recent` is set. Deleted posts are
    removed.
    """
    project = job.spec.project
    batches = [Batch([review.to_post() for review in list_training_reviews(project) if review.text])]
    if job.spec.recent:
        batches.insert(0, Batch(alert_service.get_traffic_sample(project=project)))
    shards, _ = update_corpus(project, lambda: batches, job.spec.project_uid)
    return shards


@register_step(APPLY_RULES)
def apply_rules(job: JobAttempt, shard: ShardRef, post_count: int) -> None:
    """Store the votes on `shard`, of a corpus with `post_count` posts. A small corpus stores none."""
    if post_count >= MIN_STORED_POSTS:
        spec = job.spec
        store_votes(
            spec.project, spec.project_uid, spec.entities_version, spec.sheet_version, shard, post_count
        )


@register_step(STORE_SAMPLE)
def store_sample(job: JobAttempt, shards: list[ShardRef]) -> TrainingArtifactKeys:
    """Store the training sample and the holdout posts unless they exist, and return the job's keys."""
    spec, reviews = job.spec, list_training_reviews(job.spec.project)
    reviews_digest = archive.compute_digest(
        sorted((review.scenario, review.id, review.entity or "", review.label) for review in reviews)
    )
    # Precision targets affect only the gates, so they are excluded from the sample's key.
    options = replace(spec.options, precision=None, precisions={})
    rules, settings = _get_rules(job), get_settings()
    encoder, is_described = spec.encoder or settings.encoder, bool(get_descriptions(rules, options))
    inputs_digest = archive.compute_digest(
        shards,
        sorted(rule.id for rule in rules),
        [get_teacher_name(), settings.teacher_budget, encoder] if is_described else [],
        spec.project_uid,
        spec.entities_version,
        reviews_digest,
        options,
        get_code_version(),
    )
    keys = TrainingArtifactKeys(
        build_sample_key(spec.project, inputs_digest), shards, len(reviews), reviews_digest
    )
    if not (get_artifact_store().exists(keys.sample) and get_artifact_store().exists(keys.holdout)):
        workspace = get_workspace(
            spec.project,
            spec.project_uid,
            shards,
            spec.entities_version,
            frozenset(review.id for review in reviews),
        )
        get_artifact_store().compute_if_missing(
            keys.sample,
            lambda: draw_sample(
                workspace.get_applied_corpus(spec.sheet_version),
                reviews,
                options,
                partial(load_search_encoder, encoder),
            ),
        )
        get_artifact_store().compute_if_missing(keys.holdout, lambda: list(workspace.corpus.holdout_posts))
    return keys


@register_step(FIT_LABELS)
def fit_labels(job: JobAttempt, keys: TrainingArtifactKeys, scenario: str) -> None:
    """Fit the label model of `scenario`, ask the teacher if it has a description, and store its labels."""

    def compute_labels() -> SoftLabels:
        training_set = load_training_set(keys.sample, keys.embeddings)
        scenarios = training_set.sample.scenarios
        teacher = create_teacher(job.spec) if scenario in training_set.sample.descriptions else None

        def report_progress(fraction: float) -> None:
            # A job shows its furthest task. No other task reports within the last scenario's share.
            described = [name for name in scenarios if name in training_set.sample.descriptions]
            teacher_fraction = (described.index(scenario) + fraction) / len(described)
            step = replace(ASK_TEACHER, label=f"{ASK_TEACHER.label} ({teacher_fraction:.0%} answered)")
            job.report_progress(step, (len(scenarios) - 1 + teacher_fraction) / len(scenarios))

        # A local teacher uses every core and about 1 GB, and an endpoint's concurrency is bounded.
        with _teacher_lock if teacher else nullcontext():
            return get_recipe(job.spec.options).fit_labels(training_set, scenario, teacher, report_progress)

    get_artifact_store().compute_if_missing(keys.get_step_key(scenario, "labels"), compute_labels)


if __name__ == "__main__":
    register_indexing_task()
    run_worker("labeler")
