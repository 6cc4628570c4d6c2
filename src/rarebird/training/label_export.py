"""Exports training labels as Parquet, for use with another model."""

import math
from collections.abc import Collection, Iterator, Mapping

from rarebird.tables import write_table
from rarebird.training.sampling import TrainingSample
from rarebird.training.soft_labels import SoftLabels
from rarebird.training.synthetic_sets import build_synthetic_sets

_COLUMNS = (
    "id",
    "entity",
    "scenario",
    "text",
    "probability",
    "weight",
    "set",
    "group",
    "teacher_probability",
)


def export_labels_parquet(
    sample: TrainingSample, soft_labels: Mapping[str, SoftLabels], deleted_ids: Collection[str] = ()
) -> bytes:
    """Return a Parquet file with one row per candidate and scenario, except for the posts in `deleted_ids`.

    `soft_labels` is keyed by scenario. The sample is rebalanced, and each row represents `weight` candidates
    of the corpus. `set` and `group` give the row's assignment in the scenario's synthetic sets, and are null
    if it is in none. For a post with many entities, `text` is the excerpt that the row was scored on.
    `teacher_probability` is the teacher's answer, a model label, or null if it was not asked.
    """
    posts = [sample.candidates.posts[index] for index in sample.candidates.post.tolist()]
    entities, weights, scan = sample.candidates.entities, sample.weights.tolist(), sample.apply_sheet()
    texts = [post.text for post in posts]
    for row, excerpt in sample.candidates.excerpts.items():
        texts[row] = excerpt.text

    def iter_rows(scenario: str) -> Iterator[tuple[object, ...]]:
        synthetic_sets = build_synthetic_sets(sample, scan.compute_votes(scenario), scenario)
        assignments = synthetic_sets.get_row_assignments()
        labels = soft_labels[scenario]
        answers = (
            [math.nan] * len(posts) if labels.teacher_answers is None else labels.teacher_answers.tolist()
        )
        for row, (post, probability) in enumerate(zip(posts, labels.probabilities.tolist(), strict=True)):
            if post.id not in deleted_ids:
                assignment = assignments.get(row, (None, None))
                answer = None if math.isnan(answers[row]) else answers[row]
                yield (
                    post.id,
                    entities[row],
                    scenario,
                    texts[row],
                    probability,
                    weights[row],
                    *assignment,
                    answer,
                )

    records = (
        dict(zip(_COLUMNS, row, strict=True)) for scenario in soft_labels for row in iter_rows(scenario)
    )
    return write_table(records, _COLUMNS, "parquet")
