"""Chooses the encoder for `AUTO_ENCODER`."""

import numpy as np

from rarebird.options import AUTO_ENCODER, DISTILLED_ENCODER, STATIC_ENCODER
from rarebird.rules.lf import LFRole
from rarebird.training.sampling import TrainingSample

# Static embeddings rank as well as the transformer until a scenario has about this many answers.
_MIN_REVIEW_COUNT = 50
# Above this coverage, the anchors are frequent words, and the text model must supply most of the meaning.
_MAX_RARE_ANCHOR_COVERAGE = 0.1


def choose_encoder(name: str, sample: TrainingSample) -> str:
    """Return `name`, unless it is `AUTO_ENCODER`: then train with a transformer only where it pays."""
    if name != AUTO_ENCODER:
        return name
    if sample.has_entities or sample.descriptions:
        return DISTILLED_ENCODER
    scan = sample.apply_sheet()
    for scenario, reviews in sample.reviews.items():
        is_anchored = scan.compute_votes(scenario).get_fired_mask(LFRole.ANCHOR, 1)
        coverage = np.average(is_anchored, weights=sample.weights)
        if np.count_nonzero(reviews) >= _MIN_REVIEW_COUNT or coverage > _MAX_RARE_ANCHOR_COVERAGE:
            return DISTILLED_ENCODER
    return STATIC_ENCODER
