"""The training job as a Celery canvas: its steps, and what runs after each.

    gather_posts -> apply_rules (per shard) -> store_sample -> fetch_encoder -> embed_texts (per chunk)
    -> collect_embeddings -> per scenario: fit_labels -> train_member (per member) -> build_scorer
    -> package_release

The workers implement the steps. The prefix of a step's task name selects the worker's queue.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import msgspec
from celery import Signature, chord

from rarebird.schemas.projects import ShardRef
from rarebird_runtime.index_stores import count_posts
from rarebird_runtime.queue import get_celery_app
from rarebird_runtime.training_artifacts import TrainingArtifactKeys

_TEXTS_PER_TASK = 2000


@dataclass(frozen=True)
class Step[Result]:
    """A task that advances a job's progress from `start` to `end`. `label` is shown to users.

    If the rest of the canvas depends on the step's result, `build_next` builds it from that result.
    """

    task_name: str
    label: str
    start: float
    end: float
    build_next: Callable[[CanvasBuilder, Result], Signature] | None = None


@dataclass(frozen=True)
class CanvasBuilder:
    """Builds the signatures of one attempt at a job."""

    job_id: int
    attempt: int

    def build_task(self, step: Step[Any], *arguments: object, fraction: float = 0.0) -> Signature:
        """Return a signature of `step`. `fraction` of the step is complete when this task starts."""
        arguments = self.job_id, self.attempt, fraction, *msgspec.to_builtins(arguments)
        return get_celery_app().signature(step.task_name, arguments, immutable=True)

    def build_tasks(self, step: Step[None], argument_lists: Sequence[Sequence[object]]) -> list[Signature]:
        """Return one signature of `step` per argument list, with evenly spaced progress fractions."""
        return [
            self.build_task(step, *arguments, fraction=index / len(argument_lists))
            for index, arguments in enumerate(argument_lists)
        ]


def _join_tasks(tasks: Sequence[Signature], final_task: Signature) -> Signature:
    """Run `tasks` in parallel, and then `final_task`."""
    if len(tasks) > 1:
        return chord(tasks, final_task, app=get_celery_app())
    return tasks[0] | final_task if tasks else final_task


def _build_sampling(canvas: CanvasBuilder, shards: list[ShardRef]) -> Signature:
    rule_tasks = canvas.build_tasks(APPLY_RULES, [[shard, count_posts(shards)] for shard in shards])
    return _join_tasks(rule_tasks, canvas.build_task(STORE_SAMPLE, shards))


def _build_encoder_fetch(canvas: CanvasBuilder, keys: TrainingArtifactKeys) -> Signature:
    return canvas.build_task(FETCH_ENCODER, keys)


def _build_embedding(canvas: CanvasBuilder, result: tuple[TrainingArtifactKeys, list[int]]) -> Signature:
    keys, uncached_indexes = result
    chunks = [[keys, chunk] for chunk in batched(uncached_indexes, _TEXTS_PER_TASK, strict=False)]
    return _join_tasks(canvas.build_tasks(EMBED_TEXTS, chunks), canvas.build_task(COLLECT_EMBEDDINGS, keys))


def _build_training(canvas: CanvasBuilder, result: tuple[TrainingArtifactKeys, list[str], int]) -> Signature:
    keys, scenarios, ensemble_size = result
    branches = []
    for index, scenario in enumerate(scenarios):
        fraction = index / len(scenarios)
        member_tasks = [
            canvas.build_task(TRAIN_MEMBER, keys, scenario, member, fraction=fraction)
            for member in range(ensemble_size)
        ]
        scorer_task = canvas.build_task(BUILD_SCORER, keys, scenario, fraction=fraction)
        branches.append(
            canvas.build_task(FIT_LABELS, keys, scenario) | _join_tasks(member_tasks, scorer_task)
        )
    return _join_tasks(branches, canvas.build_task(PACKAGE_RELEASE, keys))


GATHER_POSTS = Step("labeler.gather_posts", "Gathering posts", 0.0, 0.02, _build_sampling)
APPLY_RULES = Step[None]("labeler.apply_rules", "Applying rules", 0.02, 0.1)
STORE_SAMPLE = Step("labeler.store_sample", "Drawing the training set", 0.1, 0.15, _build_encoder_fetch)
FETCH_ENCODER = Step("endmodel.fetch_encoder", "Fetching the encoder", 0.15, 0.17, _build_embedding)
EMBED_TEXTS = Step[None]("endmodel.embed_texts", "Embedding posts", 0.17, 0.55)
COLLECT_EMBEDDINGS = Step("endmodel.collect_embeddings", "Training", 0.55, 0.55, _build_training)
FIT_LABELS = Step[None]("labeler.fit_labels", "Training", 0.55, 0.95)
ASK_TEACHER = Step[None](FIT_LABELS.task_name, "Asking the teacher", 0.57, 0.95)
"""The part of `FIT_LABELS` that a scenario with a description adds."""
TRAIN_MEMBER = Step[None]("endmodel.train_member", "Training", 0.55, 0.95)
BUILD_SCORER = Step[None]("endmodel.build_scorer", "Training", 0.57, 0.95)
PACKAGE_RELEASE = Step[None]("endmodel.package_release", "Packaging the release", 0.95, 1.0)


def submit_job(job_id: int, attempt: int) -> None:
    """Queue the first step."""
    CanvasBuilder(job_id, attempt).build_task(GATHER_POSTS).apply_async(ignore_result=True)
