"""The release: an immutable bundle of everything that scoring needs."""

import msgspec
import numpy as np
from scipy.special import expit

from rarebird.arrays import Bools, Floats
from rarebird.labeling.weights import WeightTable
from rarebird.models.end_model import StoredEndModel
from rarebird.models.inputs import ModelInputs
from rarebird.models.linear import LinearModel
from rarebird.rules.rule import Rule
from rarebird.rules.votes import Votes

MIN_FINAL_STAGE_SCORE = 0.001
"""A candidate that reaches the final stage scores at least this, and one that exits early scores less."""
# Probabilities from 0.1 to 0.9. Outside this band, a transformer hardly changes the ranking.
_MAX_ABS_BAND_LOGIT = 2.2


class Ensemble(msgspec.Struct, frozen=True):
    """Combines the label model's and the end model's logits into a score.

    With `hard_gate`, the probability is 0 wherever the label model's is at most 0.5 (Osprey, section 6).
    """

    label_weight: float
    end_weight: float
    bias: float = 0.0
    hard_gate: bool = False

    def combine_logits(self, label_logits: Floats, end_logits: Floats) -> Floats:
        """Return the weighted sum of the two logits, plus `bias`."""
        return self.label_weight * label_logits + self.end_weight * end_logits + self.bias

    def is_in_band(self, label_logits: Floats, end_logits: Floats) -> Bools:
        """Return a mask of the rows that are uncertain enough for `Scorer.band_model` to rescore."""
        return abs(self.combine_logits(label_logits, end_logits)) <= _MAX_ABS_BAND_LOGIT

    def compute_scores(self, label_logits: Floats, end_logits: Floats) -> Floats:
        """Return `sigmoid(combined logit)`, rescaled to the range from `MIN_FINAL_STAGE_SCORE` to 1."""
        probabilities = expit(self.combine_logits(label_logits, end_logits))
        if self.hard_gate:
            probabilities = np.where(label_logits > 0, probabilities, 0)
        return np.asarray(MIN_FINAL_STAGE_SCORE + (1 - MIN_FINAL_STAGE_SCORE) * probabilities)


class EarlyExitStages(msgspec.Struct, frozen=True):
    """The stages of the cascade that drop candidates early. `None` means that a stage drops nothing."""

    keywords: list[str] | None = msgspec.field(name="triggers")
    """Words that pass the prefilter, in addition to the positive anchors."""
    proxy_model: LinearModel | None = msgspec.field(name="cheap")
    """A model on TF-IDF and the label logit. A candidate passes if its logit reaches `proxy_threshold`."""
    proxy_threshold: float = msgspec.field(name="cheap_floor", default=0.0)


class Scorer(msgspec.Struct, frozen=True, omit_defaults=True):
    """One scenario's models. Defaults are not serialized, so an unused field changes no fingerprint."""

    label_model: WeightTable = msgspec.field(name="labels")
    end_model: StoredEndModel = msgspec.field(name="end")
    ensemble: Ensemble
    early_exit: EarlyExitStages = msgspec.field(name="shortcuts")
    unseen_anchor_columns: list[int] = []
    """The LF columns of anchors that matched no training candidate."""
    band_model: LinearModel | None = None
    """The model that `end_model` was distilled from. It needs a transformer, so it scores only a band."""

    def compute_scores(self, votes: Votes, inputs: ModelInputs) -> Floats:
        """Return each row's final score, without the early-exit stages and `band_model`."""
        label_logits = self.label_model.compute_logits(votes)
        scores = self.ensemble.compute_scores(label_logits, self.end_model.compute_logits(inputs))
        return np.asarray(scores.clip(*self.compute_score_bounds(votes, label_logits)))

    def compute_score_bounds(self, votes: Votes, label_logits: Floats) -> tuple[Floats, Floats]:
        """Return each row's lower and upper score bound: 0 and 1, unless an unseen anchor votes on it.

        The end model has no evidence about such an anchor, so it must not override it. The label model's
        probability is the lower bound for a positive one, and the upper bound for a negative one.
        """
        lower, upper = np.zeros(len(votes)), np.ones(len(votes))
        if self.unseen_anchor_columns:
            matrix, is_unseen = votes.matrix, np.zeros(len(votes.lfs), dtype=bool)
            is_unseen[self.unseen_anchor_columns] = True
            if len(vote_indices := np.flatnonzero(is_unseen[matrix.indices])):
                rows, is_positive = (
                    np.searchsorted(matrix.indptr, vote_indices, "right") - 1,
                    matrix.data[vote_indices] > 0,
                )
                prior = MIN_FINAL_STAGE_SCORE + (1 - MIN_FINAL_STAGE_SCORE) * expit(label_logits[rows])
                lower[rows[is_positive]] = prior[is_positive]
                upper[rows[~is_positive]] = prior[~is_positive]
        return lower, upper


class Release(msgspec.Struct, frozen=True):
    """The rules and each scenario's scorer. `encoder` is the digest of the encoder's separate archive."""

    rules: list[Rule]
    has_entities: bool
    encoder: str | None
    scorers: dict[str, Scorer]
    training_dedup_keys: frozenset[int] = msgspec.field(name="fitted", default=frozenset())
    """The dedup keys of the training texts."""
