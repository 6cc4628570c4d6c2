"""Anchors that match no training candidate. The end model has no evidence about them."""

import numpy as np
from scipy import sparse

from rarebird.inference.release import Scorer
from rarebird.labeling.lf_priors import build_lf_priors
from rarebird.rules.lf import TWICE, LFRole
from rarebird.rules.rule import ANCHOR
from rarebird.rules.votes import Votes


def find_unseen_anchor_columns(votes: Votes) -> list[int]:
    """Return the LF columns of the anchors that cast none of `votes`.

    With entities, only the variants that tie the match to the candidate's entity (applicability 1) count.
    """
    if not votes.lfs:
        return []
    seen_rules = {votes.lfs[column].rule for column in np.unique(votes.matrix.indices).tolist()}
    applicability = build_lf_priors(votes.lfs).applicability
    return [
        column
        for column, lf in enumerate(votes.lfs)
        if lf.role == LFRole.ANCHOR and lf.rule not in seen_rules and applicability[column] == 1
    ]


def score_unseen_anchors(scorer: Scorer, votes: Votes) -> dict[str, float]:
    """Return, by pattern, the minimum score of one match of each unseen positive anchor and no other rule.

    A plug-in's anchor is keyed by its type. It gets 0 if the prefilter can drop its matches.
    """
    scores = {}
    for rule in {votes.lfs[column].rule for column in scorer.unseen_anchor_columns}:
        if rule.polarity > 0:
            lf_mask = [lf.rule == rule and lf.variant != TWICE for lf in votes.lfs]
            match_votes = Votes(sparse.csr_array(np.array([lf_mask], dtype=np.int8)), votes.lfs)
            lower, _ = scorer.compute_score_bounds(
                match_votes, scorer.label_model.compute_logits(match_votes)
            )
            passes_prefilter = scorer.early_exit.keywords is None or rule.type == ANCHOR
            scores[rule.pattern or rule.query or rule.type] = float(lower[0]) if passes_prefilter else 0.0
    return dict(sorted(scores.items()))
