"""A workspace's corpus index, and what the newest release adds to it. The labeler's worker stores both."""

from dataclasses import dataclass

import numpy as np

from rarebird import archive
from rarebird.arrays import Floats, Ints
from rarebird.rules.rule import DESCRIPTION, Rule
from rarebird.schemas.projects import Project
from rarebird.selection.encoders import load_guide_encoders
from rarebird.selection.index import CorpusIndex
from rarebird.selection.search_index import SearchIndex
from rarebird.selection.teacher_answers import align_teacher_answers
from rarebird.training.soft_labels import SoftLabels
from rarebird.training.training_set import TrainingSet
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.training import training_service
from rarebird_runtime.schemas import ServingConfig
from rarebird_runtime.settings import get_settings
from rarebird_runtime.training_artifacts import build_step_key, load_release, load_training_set
from rarebird_runtime.workspace import Workspace

_sample_scores = LRUCache[Floats](64)


@dataclass(frozen=True)
class _SparseColumn:
    """The `values` of some `rows` of a corpus."""

    rows: Ints
    values: Floats

    def to_dense(self, row_count: int, default: float) -> Floats:
        column = np.full(row_count, default)
        column[self.rows] = self.values
        return column


def open_index(workspace: Workspace) -> CorpusIndex:
    """Return the index of the workspace's corpus, with the configured encoder."""
    encoders = load_guide_encoders(get_settings().encoder)
    return CorpusIndex(workspace.corpus, SearchIndex.from_shards(workspace.corpus.shards, encoders))


def score_sample(config: ServingConfig, scenario: str) -> tuple[TrainingSet, Floats] | None:
    """Return a release's training set and its scores for `scenario`, or None if it has no such scenario."""
    if (scorer := load_release(config.bundle).scorers.get(scenario)) is None:
        return None
    training_set = load_training_set(config.sample, config.embeddings)
    return training_set, _sample_scores.get(
        (config.bundle, scenario),
        lambda: scorer.compute_scores(training_set.get_votes(scenario), training_set.inputs),
    )


def load_release_evidence(
    project: Project, index: CorpusIndex, rules: list[Rule], scenario: str
) -> tuple[Floats | None, Floats | None]:
    """Return, by corpus row, the newest release's scores and the teacher answers that it was trained on.

    Either is None if the release has none for `scenario`. The training set contains every likely positive, so
    rows outside it score 0.
    """
    if not project.newest_release:
        return None, None
    config = training_service.get_serving_config(project=project.name, release=project.newest_release)
    if scenario not in config.floors:
        return None, None
    corpus, descriptions = index.corpus, [rule.id for rule in rules if rule.type == DESCRIPTION]

    def align_scores() -> _SparseColumn:
        scored_sample = score_sample(config, scenario)
        assert scored_sample
        keys, scores = scored_sample[0].sample.candidates.get_row_keys(), scored_sample[1].tolist()
        score_by_key = dict(zip(keys, scores, strict=True))
        rows = np.sort(corpus.find_post_rows({post_id for post_id, _ in keys}))
        current_keys = corpus.candidates.take(rows).get_row_keys()
        return _SparseColumn(rows, np.array([score_by_key.get(key, 0.0) for key in current_keys]))

    def align_answers() -> _SparseColumn:
        sample = load_training_set(config.sample, config.embeddings).sample
        labels = get_artifact_store().load(build_step_key(config.embeddings, scenario, "labels"), SoftLabels)
        answers = align_teacher_answers(sample, labels.teacher_answers, index, rules, scenario)
        answers = np.empty(0) if answers is None else answers
        rows = np.flatnonzero(~np.isnan(answers))
        return _SparseColumn(rows, answers[rows])

    name, version = archive.compute_digest(scenario), f"{corpus.version} {config.bundle} {config.sample}"
    scores = corpus.store.get(f"scores-{name}", _SparseColumn, align_scores, version).to_dense(
        len(corpus), 0.0
    )
    if not descriptions:
        return scores, None
    answers = corpus.store.get(f"answers-{name}", _SparseColumn, align_answers, f"{version} {descriptions}")
    return scores, answers.to_dense(len(corpus), np.nan)
