"""Derives LF priors from a sheet's rules, and fits the label model to its votes with them."""

from collections.abc import Sequence

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.labeling.fitting import fit_weights
from rarebird.labeling.label_matrix import ABSTAIN, LabelMatrix
from rarebird.labeling.lf_groups import LFPriors
from rarebird.labeling.weights import WeightTable
from rarebird.regression import DesignMatrix
from rarebird.rules.lf import (
    ABOUT_ENTITY,
    AFTER_ANCHOR,
    BEFORE_ANCHOR,
    IN_CLAUSE,
    LF,
    MENTION_VARIANTS,
    NEAR_MENTION,
    ONCE,
    TWICE,
    WITH_ANCHOR,
    LFRole,
)
from rarebird.rules.votes import Votes

# Fractions of an anchor's weight, by LF variant. With entities, most of it goes to the match's subject.
_ANCHOR_STRENGTHS = {ONCE: 1.0, TWICE: 0.2}
_ENTITY_ANCHOR_STRENGTHS = {ABOUT_ENTITY: 0.55, IN_CLAUSE: 0.3, NEAR_MENTION[0]: 0.1, NEAR_MENTION[1]: 0.05}
# The applicability of an anchor match that is neither about the entity nor in its clause.
_OUT_OF_CLAUSE_APPLICABILITY = 0.3
# Logits, by LF variant. A supporter has a large weight only in combination with an anchor.
_NEAR_ANCHOR_LOGITS = dict.fromkeys((*BEFORE_ANCHOR, *AFTER_ANCHOR), 0.1)
_SUPPORTER_LOGITS = {ONCE: 0.8, TWICE: 0.3, WITH_ANCHOR: 0.8, **_NEAR_ANCHOR_LOGITS}
_OPPOSER_LOGITS = {ONCE: 4.0, TWICE: 0.3, **_NEAR_ANCHOR_LOGITS}
_RIVAL_LOGIT, _BROAD_RULE_LOGIT = 0.7, 1.5


def build_lf_priors(lfs: Sequence[LF]) -> LFPriors:
    """Return the priors of `lfs`, which depend on each LF's role, polarity and variant."""
    entity_rules = {lf.rule for lf in lfs if lf.variant == ABOUT_ENTITY}

    def get_prior(lf: LF) -> tuple[float, float]:
        """Return `(strength, applicability)`."""
        if lf.role == LFRole.MODIFIER:
            logits = _SUPPORTER_LOGITS if lf.polarity > 0 else _OPPOSER_LOGITS
            if lf.rule in entity_rules and lf.variant in (ONCE, *MENTION_VARIANTS):
                return logits[ONCE] * _ENTITY_ANCHOR_STRENGTHS.get(lf.variant, 0), 1.0
            return logits.get(lf.variant, 0.0), 1.0
        if lf.role != LFRole.ANCHOR:
            return _RIVAL_LOGIT if lf.role == LFRole.RIVAL else _BROAD_RULE_LOGIT, 1.0
        if lf.rule in entity_rules:
            applicability = 1.0 if lf.variant in (ABOUT_ENTITY, IN_CLAUSE) else _OUT_OF_CLAUSE_APPLICABILITY
            return _ENTITY_ANCHOR_STRENGTHS.get(lf.variant, 0.0), applicability
        return _ANCHOR_STRENGTHS.get(lf.variant, 1.0), 1.0

    strength, applicability = np.array([get_prior(lf) for lf in lfs]).T
    rule_index = np.unique([lf.rule.id for lf in lfs], return_inverse=True)[1]
    return LFPriors(rule_index, np.array([lf.role == LFRole.ANCHOR for lf in lfs]), strength, applicability)


def build_modifier_table(votes: Votes) -> WeightTable:
    """Return the label model of a scenario with no anchor hit: every other LF has its prior weight."""
    if not votes.lfs:
        return WeightTable(np.zeros(0), 0.0)
    priors = build_lf_priors(votes.lfs)
    return WeightTable(np.where(priors.is_anchor, 0.0, priors.strength), 0.0)


def fit_weight_table(
    votes: Votes,
    sample_weight: Floats | None = None,
    review_labels: Ints | None = None,
    text_features: DesignMatrix | None = None,
    base_rate: float | None = None,
) -> WeightTable:
    """Fit the binary label model to `votes`, and return its weights in the form that serving uses.

    `sample_weight`, `review_labels` (1 for yes, -1 for no, 0 if not reviewed) and `text_features` have one
    item per row. `base_rate` is estimated if it is `None`.
    """
    matrix = votes.matrix.copy()
    matrix.data = (matrix.data > 0) + np.int8(1)
    labels = (
        np.full(len(votes), ABSTAIN)
        if review_labels is None
        else np.where(review_labels == 0, ABSTAIN, review_labels > 0)
    )
    sum_weights, max_weights, bias = fit_weights(
        LabelMatrix.from_array(matrix, 2),
        build_lf_priors(votes.lfs),
        np.ones(len(votes)) if sample_weight is None else sample_weight.astype(float),
        labels,
        text_features,
        None if base_rate is None else np.array([1 - base_rate, base_rate]),
    ).weights
    voted_class = np.arange(len(votes.lfs)), np.array([lf.polarity > 0 for lf in votes.lfs], dtype=int)
    return WeightTable(sum_weights[voted_class], float(bias[1] - bias[0]), max_weights[voted_class])
