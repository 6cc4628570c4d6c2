"""The synthetic Train, Dev and Pre-Test sets of Osprey, section 5. Each mixes the same four groups."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.rules.lf import LFRole
from rarebird.rules.votes import Votes
from rarebird.training.sampling import TrainingSample


class SampleGroup(IntEnum):
    """A candidate's stratum in a scenario's synthetic sets."""

    GENERAL = 0
    POSITIVE = 1
    """In Train, a positive anchor and no opposer. In Dev and Pre-Test, a positive review."""
    NEGATIVE = 2
    """In Train, an anchor with an opposer, or a negative anchor. In Dev and Pre-Test, a negative review."""
    RIVAL = 3
    """Another scenario's positive."""


# The maximum row count of each group in Train, per approximate positive. The paper specifies no mixture; ten
# general rows outperformed three on the training half of the business benchmark.
_MAX_ROWS_PER_POSITIVE = {
    SampleGroup.GENERAL: 10,
    SampleGroup.POSITIVE: 1,
    SampleGroup.NEGATIVE: 2,
    SampleGroup.RIVAL: 1,
}
# The lower bound gives a narrow sheet enough negatives. The upper bound keeps training to minutes.
_POSITIVE_COUNT_BOUNDS = (200, 3000)
# Dev and Pre-Test take at most this fraction of the approximate positives, and of the general rows.
_MAX_EVALUATION_FRACTION = 0.5
_GENERAL_ROWS_PER_REVIEW = 5
_DEV_FRACTION = 0.6  # Osprey, table 3


@dataclass(frozen=True)
class Mixture:
    """One synthetic set: row indices of the sample in ascending order, and the `SampleGroup` of each."""

    rows: Ints
    groups: Ints

    @property
    def is_positive(self) -> Bools:
        """A mask of the items in `SampleGroup.POSITIVE`."""
        return np.equal(self.groups, SampleGroup.POSITIVE)


@dataclass(frozen=True)
class SyntheticSets:
    """Three sets with no post in common. Without reviews, Dev and Pre-Test are empty."""

    train: Mixture
    dev: Mixture
    pre_test: Mixture

    def get_row_assignments(self) -> dict[int, tuple[str, str]]:
        """Return `(set name, group name)` by row index of the sample."""
        return {
            row: (name, SampleGroup(group).name.lower())
            for name, mixture in vars(self).items()
            for row, group in zip(mixture.rows.tolist(), mixture.groups.tolist(), strict=True)
        }


def assign_groups_by_votes(votes: Votes) -> Ints:
    """Return each row's approximate `SampleGroup`, from the pattern LFs alone."""
    has_positive_anchor = votes.get_fired_mask(LFRole.ANCHOR, 1)
    has_negative_anchor = votes.get_fired_mask(LFRole.ANCHOR, -1)
    is_positive = has_positive_anchor & ~has_negative_anchor & ~votes.get_fired_mask(LFRole.MODIFIER, -1)
    return np.select(
        [
            is_positive if is_positive.any() else has_positive_anchor,
            has_positive_anchor | has_negative_anchor,
            votes.get_fired_mask(LFRole.RIVAL, -1),
        ],
        [SampleGroup.POSITIVE, SampleGroup.NEGATIVE, SampleGroup.RIVAL],
        SampleGroup.GENERAL,
    )


def build_synthetic_sets(
    sample: TrainingSample, votes: Votes, scenario: str, member_index: int = 0
) -> SyntheticSets:
    """Split `sample` into the three sets. `member_index` seeds Train; all members share the other two."""
    vote_groups, review_groups = assign_groups_by_votes(votes), _assign_groups_by_reviews(sample, scenario)
    post_indices, seed = sample.candidates.post, sample.options.seed
    # Random numbers are drawn per post, so that all rows of a post get the same ones.
    evaluation_draws, dev_draws = np.random.default_rng(seed).random((2, post_indices[-1] + 1))[
        :, post_indices
    ]

    is_reviewed = review_groups != SampleGroup.GENERAL
    is_general = ~is_reviewed & (vote_groups == SampleGroup.GENERAL)
    is_positive = vote_groups == SampleGroup.POSITIVE
    reviewed_positive_count = int((is_positive & is_reviewed).sum())
    reviewed_rate = _MAX_EVALUATION_FRACTION * is_positive.sum() / max(1, reviewed_positive_count)
    general_count = _GENERAL_ROWS_PER_REVIEW * is_reviewed.sum()
    general_rates = np.minimum(
        _MAX_EVALUATION_FRACTION, general_count * sample.weights / max(1, sample.weights @ is_general)
    )
    evaluation_mask = is_reviewed & (evaluation_draws < reviewed_rate)
    evaluation_mask |= is_general & (evaluation_draws < general_rates)
    evaluation_mask &= sample.reviews[scenario].any()
    train_mask = ~np.isin(post_indices, post_indices[evaluation_mask])
    if not (train_mask & is_positive).any():
        evaluation_mask[:], train_mask[:] = False, True

    train_rows = _draw_train_rows(
        vote_groups, train_mask, sample.weights, np.random.default_rng([seed, member_index])
    )
    dev_rows = np.flatnonzero(evaluation_mask & (dev_draws < _DEV_FRACTION))
    pre_test_rows = np.flatnonzero(evaluation_mask & (dev_draws >= _DEV_FRACTION))
    return SyntheticSets(
        Mixture(train_rows, vote_groups[train_rows]),
        Mixture(dev_rows, review_groups[dev_rows]),
        Mixture(pre_test_rows, review_groups[pre_test_rows]),
    )


def _assign_groups_by_reviews(sample: TrainingSample, scenario: str) -> Ints:
    review_labels = sample.reviews[scenario]
    is_positive_in_any_scenario = np.any([labels > 0 for labels in sample.reviews.values()], axis=0)
    return np.select(
        [review_labels > 0, review_labels < 0, is_positive_in_any_scenario],
        [SampleGroup.POSITIVE, SampleGroup.NEGATIVE, SampleGroup.RIVAL],
        SampleGroup.GENERAL,
    )


def _draw_train_rows(
    groups: Ints, train_mask: Bools, sample_weight: Floats, rng: np.random.Generator
) -> Ints:
    """Sample each group without replacement by `sample_weight`, to follow the corpus distribution."""
    order = np.argsort(rng.exponential(1 / sample_weight))
    positive_count = np.clip(np.sum(train_mask & (groups == SampleGroup.POSITIVE)), *_POSITIVE_COUNT_BOUNDS)
    rows_by_group = [
        order[(train_mask & (groups == group))[order]][: positive_count * ratio]
        for group, ratio in _MAX_ROWS_PER_POSITIVE.items()
    ]
    return np.sort(np.concatenate(rows_by_group))
