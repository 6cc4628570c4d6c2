"""Each selection strategy as a ranking of the rows, with an explanation per row.

Three are from Cohen-Wang et al. 2019, and the others implement that paper's next steps.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.schemas.selection import Strategy
from rarebird.selection.candidate_statistics import NEGATIVE, POSITIVE, CandidateStatistics
from rarebird.selection.paper import PAPER_STRATEGIES

# The pseudo-count of posts at the base rate, which shrinks the precision of a term with few hits.
_PRIOR_COUNT = 10
# The choice weight of writing no rule for a post, on the scale of a term's squared edge.
_NO_RULE_WEIGHT = 0.04
_MAX_LISTED_TERMS = 3


class Ranking(NamedTuple):
    """A cost per row: the lowest is selected first, and an infinite one never.

    `format_reason` explains why a row was selected. `use_mmr` penalizes rows similar to those already
    selected, and requires `costs` to be negated relevances.
    """

    costs: Floats | Ints
    format_reason: Callable[[int], str]
    use_mmr: bool = False


def build_rankings(strategy: Strategy, statistics: CandidateStatistics) -> list[Ranking]:
    """Return the rankings of `strategy`, to use round-robin. One listed twice is used twice per cycle."""
    if strategy in PAPER_STRATEGIES:
        return [_rank_by_paper_strategy(strategy, statistics)]
    has_answers = not np.isnan(statistics.teacher_answers).all()
    if strategy == Strategy.TEACHER and has_answers:
        return [_rank_teacher_conflicts(statistics)]
    has_seeds = statistics.seed_weights.any()
    if strategy != Strategy.DEFAULT and has_seeds:
        return [_RANKING_BUILDERS[strategy](statistics)]
    teacher_rankings = [_rank_teacher_conflicts(statistics)] if has_answers else []
    if statistics.is_balanced or not has_seeds:
        # On the reviews benchmark, no alternative that was tried was significantly better.
        return [*teacher_rankings, _rank_by_paper_strategy(Strategy.ABSTAIN, statistics)]
    missed_ranking = _rank_missed_positives(statistics)
    return [*(teacher_rankings or [missed_ranking]), missed_ranking, _rank_false_alerts(statistics)]


def _rank_teacher_conflicts(statistics: CandidateStatistics) -> Ranking:
    """cost = -P(the teacher is right), for the rows on which it contradicts the rules."""
    probabilities = statistics.probabilities
    costs = -np.where(statistics.labels > 0, probabilities, 1 - probabilities)
    return Ranking(
        np.where(statistics.teacher_conflict_mask, costs, np.inf),
        partial(format_teacher_conflict, statistics),
        use_mmr=True,
    )


def format_teacher_conflict(statistics: CandidateStatistics, row: int) -> str:
    """Explain how the teacher's answer for `row` contradicts the rules."""
    if statistics.labels[row] < 0:
        return "Your rules vote for it, but the teacher says no (a model label, not a review)."
    cause = "Your rules vote against it" if statistics.is_anchored[POSITIVE, row] else "No anchor finds it"
    return f"{cause}, but the teacher says yes (a model label, not a review)."


def _rank_by_paper_strategy(strategy: Strategy, statistics: CandidateStatistics) -> Ranking:
    def format_reason(row: int) -> str:
        return "Drawn at random." if strategy == Strategy.RANDOM else _format_votes(statistics, row)

    return Ranking(PAPER_STRATEGIES[strategy](statistics.vote_counts), format_reason)


def _rank_by_uncertainty(statistics: CandidateStatistics) -> Ranking:
    """cost = |label model's probability - 0.5|"""

    def format_reason(row: int) -> str:
        probability = statistics.label_probabilities[row]
        return f"The rules leave it in doubt, at {probability:.0%}. {_format_votes(statistics, row)}"

    return Ranking(np.abs(statistics.label_probabilities - 0.5), format_reason)


def _rank_by_mismatch(statistics: CandidateStatistics) -> Ranking:
    """cost = -|end model - label model|. Without a release, the text-based estimate replaces the former."""
    label_scores = statistics.label_probabilities
    model_scores = statistics.probabilities if statistics.end_scores is None else statistics.end_scores

    def format_reason(row: int) -> str:
        return (
            f"The rules give it {label_scores[row]:.0%}, "
            f"but the model that reads all of it gives {model_scores[row]:.0%}."
        )

    return Ranking(-np.abs(model_scores - label_scores), format_reason, use_mmr=True)


def _rank_missed_positives(statistics: CandidateStatistics) -> Ranking:
    """Rank the rows with no positive anchor and no negative label by descending probability."""
    text_model = statistics.text_model

    def format_reason(row: int) -> str:
        if statistics.review_labels[row] > 0:
            return "It was reviewed as yes, but no anchor finds it."
        top_terms = format_top_terms(statistics, row, text_model.term_weights)
        is_described = statistics.description_weights[row] > 0 or not statistics.is_anchored[POSITIVE].any()
        if statistics.descriptions and is_described:
            return f"No anchor finds it, but it reads like the description{top_terms}."
        return f"No anchor finds it, but it reads like the posts that your rules find{top_terms}."

    # The highest probabilities are tied, so the raw score breaks the ties.
    costs = -statistics.probabilities * (1 + 1e-2 * text_model.scores.clip(0))
    has_other_evidence = statistics.is_anchored[POSITIVE].any() or statistics.labels.any()
    if statistics.descriptions and statistics.end_scores is None and not has_other_evidence:
        costs = -np.exp(text_model.compute_log_relevances(statistics.description_similarities))
    excluded_mask = statistics.is_anchored[POSITIVE] | (statistics.labels < 0)
    return Ranking(np.where(excluded_mask, np.inf, costs), format_reason, use_mmr=True)


def _rank_false_alerts(statistics: CandidateStatistics) -> Ranking:
    """cost = -sqrt(alert score) * (1 - p)^2, for rows that score above 0 but have probability p < 0.5."""
    alert_scores = statistics.label_probabilities * statistics.is_anchored[POSITIVE]
    if (end_scores := statistics.end_scores) is not None:
        # Prefer the release's scores, except where they may predate an anchor or an opposer.
        release_scores = end_scores * (statistics.is_anchored[POSITIVE] | (end_scores >= 0.5))
        release_mask = (end_scores > 0) & (statistics.vote_counts[NEGATIVE] == 0)
        alert_scores = np.where(release_mask, release_scores, alert_scores)

    def format_reason(row: int) -> str:
        cause = (
            "Your rules vote for it"
            if statistics.is_anchored[POSITIVE, row]
            else "The release scores it high"
        )
        if statistics.review_labels[row] < 0:
            return f"{cause}, but it was reviewed as no."
        return f"{cause}, but its other words suggest a false alert."

    costs = -np.sqrt(alert_scores) * (1 - statistics.probabilities) ** 2
    eligible_mask = (alert_scores > 0) & (statistics.probabilities < 0.5)
    return Ranking(np.where(eligible_mask, costs, np.inf), format_reason, use_mmr=True)


def _rank_by_utility(statistics: CandidateStatistics) -> Ranking:
    """Rank by the expected utility of the rule that a post leads to, after Nemo (Hsieh et al. 2022).

    A word's edge is its smoothed precision minus the base rate. The analyst is modeled as choosing a word of
    the post as an anchor with probability proportional to edge^2. That anchor's utility is edge *
    sqrt(document frequency). Negative anchors count only in a balanced scenario.
    """
    index, probabilities = statistics.index, statistics.probabilities
    base_rate, frequency = probabilities.mean(), index.document_frequency
    edges = (index.sum_by_term(probabilities) + _PRIOR_COUNT * base_rate) / (
        frequency + _PRIOR_COUNT
    ) - base_rate
    edges[index.terms.word_count :] = 0
    classes = [(POSITIVE, edges, probabilities), (NEGATIVE, -edges, 1 - probabilities)]
    expected_utilities, total_term_utilities = np.zeros(len(index), dtype=np.float32), np.zeros_like(edges)
    for class_index, class_edges, class_probabilities in classes[: 1 + statistics.is_balanced]:
        choice_weights = class_edges.clip(0) ** 2
        term_utilities = (
            choice_weights * class_edges * np.sqrt(frequency) * ~statistics.covered_term_mask[class_index]
        )
        normalizers = index.sum_by_row(choice_weights) + _NO_RULE_WEIGHT
        expected_utilities += class_probabilities * index.sum_by_row(term_utilities) / normalizers
        total_term_utilities += term_utilities

    def format_reason(row: int) -> str:
        top_terms = format_top_terms(statistics, row, total_term_utilities)
        return f"A rule from its words is likely to add much{top_terms}."

    return Ranking(-expected_utilities, format_reason)


_RANKING_BUILDERS = {
    Strategy.UNCERTAINTY: _rank_by_uncertainty,
    Strategy.MISMATCH: _rank_by_mismatch,
    Strategy.TEACHER: _rank_by_mismatch,  # While the teacher has no answers.
    Strategy.MISSED: _rank_missed_positives,
    Strategy.FALSE_ALERTS: _rank_false_alerts,
    Strategy.UTILITY: _rank_by_utility,
}


def format_top_terms(statistics: CandidateStatistics, row: int, term_weights: Floats) -> str:
    """Format the top infrequent terms of `row` as a parenthesized suffix, or "" if no weight is positive."""
    row_terms = statistics.index.vectors[[row]].indices
    row_terms = row_terms[~statistics.index.frequent_term_mask[row_terms]]
    sorted_terms = row_terms[np.argsort(-term_weights[row_terms])]
    top_terms = [term for term in sorted_terms[:_MAX_LISTED_TERMS].tolist() if term_weights[term] > 0]
    quoted_terms = ", ".join(f"“{statistics.index.terms.get_text(term)}”" for term in top_terms)
    return f" ({quoted_terms})" if top_terms else ""


def _format_votes(statistics: CandidateStatistics, row: int) -> str:
    negative_count, positive_count = statistics.vote_counts[:, row].tolist()
    return (
        f"Rules for it: {positive_count}; against: {negative_count}."
        if negative_count or positive_count
        else "No rule votes on it."
    )
