"""Selects the candidates that a person should review next."""

from collections.abc import Container, Sequence

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.review import Review
from rarebird.schemas.releases import ReviewItem
from rarebird.training.active_learning import select_informative_rows
from rarebird.training.sampling import build_review_labels
from rarebird.training.training_set import TrainingSet


def build_review_items(
    training_set: TrainingSet,
    scenario: str,
    scores: Floats,
    reviews: Sequence[Review],
    deleted_ids: Container[str],
    max_count: int,
) -> list[ReviewItem]:
    """Return up to `max_count` items to review, excluding candidates in `reviews` or `deleted_ids`."""
    candidates = training_set.sample.candidates
    reviewed_keys = {(review.id, review.entity) for review in reviews}
    row_keys = candidates.get_row_keys()
    eligible_mask = np.array(
        [
            post_id not in deleted_ids and reviewed_keys.isdisjoint({(post_id, entity), (post_id, None)})
            for post_id, entity in row_keys
        ]
    )
    review_labels = build_review_labels(candidates, reviews, [scenario])[scenario]
    # A skipped or deleted candidate never gets a label, and would otherwise remain the most uncertain.
    masked_scores = np.where(eligible_mask | (review_labels != 0), scores, 0)
    items = []
    rows = select_review_rows(
        training_set, scenario, masked_scores, review_labels, max_count, seed=len(reviews)
    )
    for row in rows.tolist():
        if eligible_mask[row]:
            (post_id, entity), text = row_keys[row], candidates.posts[candidates.post[row]].text
            spans = candidates.get_entity_spans(row)
            items.append(ReviewItem(post_id, entity, scenario, text, spans, score=float(scores[row])))
    return items


def select_review_rows(
    training_set: TrainingSet, scenario: str, scores: Floats, review_labels: Ints, max_count: int, seed: int
) -> Ints:
    """Return up to `max_count` unreviewed rows. `review_labels` (1, -1 or 0) may be newer than `scores`."""
    new_labels = review_labels * (review_labels != training_set.sample.reviews[scenario])
    return select_informative_rows(training_set, scores, review_labels != 0, max_count, seed, new_labels)
