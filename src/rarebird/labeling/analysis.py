"""Per-rule statistics on a corpus (coverage, overlap, conflict, precision), and warnings about rules."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import sparse

from rarebird.arrays import Bools, Ints
from rarebird.labeling.corpus import AppliedCorpus
from rarebird.labeling.intervals import compute_clopper_pearson_interval
from rarebird.rules.generator import BUILT_IN_RULES
from rarebird.rules.lf import LF, LFRole
from rarebird.rules.rule import ALL, EXCEPTION, Rule
from rarebird.rules.schemas import RuleReport, RuleWarning, RuleWarningKind
from rarebird.rules.votes import Votes

# Rules are duplicates if the Jaccard index of their hits reaches this. One or two hits can be coincidence.
_MIN_DUPLICATE_JACCARD, _MIN_DUPLICATE_HIT_COUNT = 0.95, 3
# Duplicates agree on fewer than three of eight MinHash values with a probability below 1e-6.
_MINHASH_COUNT, _MIN_EQUAL_MINHASH_COUNT = 8, 3
# A rule with this coverage must be associated with the narrow anchors' rows, if there are enough of those.
_BROAD_COVERAGE, _MIN_ANCHORED_ROW_COUNT = 0.3, 20
# The z-score that the log odds ratio of that association must reach.
_MIN_Z_SCORE = 2.5

_DEAD_RULE_WARNING = RuleWarning(
    RuleWarningKind.DEAD,
    "It matches no post. Check its spelling, or broaden it.",
)


def build_rule_reports(
    votes: Votes, review_labels: Ints, rule_weights: Mapping[str, float]
) -> list[RuleReport]:
    """Return a report for each rule of the scenario. A rule hits a row if any of its LFs votes on it.

    `review_labels` has 1 (yes), -1 (no) or 0 (not reviewed) for each row. `rule_weights` is keyed by rule
    id. Other scenarios' anchors vote against, so they count in overlap and conflict, but get no report.
    """
    lfs, hits = _build_rule_hit_matrix(votes)
    polarity = np.array([lf.polarity for lf in lfs], dtype=np.int32)
    is_reported = np.array([lf.role != LFRole.RIVAL for lf in lfs], dtype=bool)
    scenario = next(
        (lf.rule.scenario for lf in lfs if lf.role != LFRole.RIVAL and lf.rule.scenario != ALL), ALL
    )

    def count_by_rule(row_mask: Bools) -> Ints:
        return np.asarray(hits @ row_mask.astype(np.int32))

    def count_by_row(rule_mask: Bools) -> Ints:
        return np.asarray(rule_mask.astype(np.int32) @ hits)

    hit_counts, row_count = np.diff(hits.indptr), max(1, len(votes))
    positive_vote_counts, negative_vote_counts = count_by_row(polarity > 0), count_by_row(polarity < 0)
    overlap_counts = count_by_rule(positive_vote_counts + negative_vote_counts > 1)
    conflict_counts = count_by_rule((positive_vote_counts > 0) & (negative_vote_counts > 0))
    positive_counts, negative_counts = count_by_rule(review_labels > 0), count_by_rule(review_labels < 0)
    review_counts_by_label = {1: int(np.sum(review_labels > 0)), -1: int(np.sum(review_labels < 0))}

    is_broad = hit_counts >= _BROAD_COVERAGE * row_count
    is_narrow_anchor = np.array([lf.role == LFRole.ANCHOR for lf in lfs], dtype=bool) & ~is_broad
    is_anchored = count_by_row(is_narrow_anchor & (polarity > 0)) > count_by_row(
        is_narrow_anchor & (polarity < 0)
    )
    is_uninformative = is_broad & _find_uninformative_rules(
        polarity, hit_counts, count_by_rule(is_anchored), is_anchored
    )
    original_by_duplicate = dict(_iter_duplicate_pairs(hits, polarity, is_reported))

    reports = []
    for index in np.flatnonzero(is_reported).tolist():
        rule, hit_count = lfs[index].rule, int(hit_counts[index])
        reviewed_count = int(positive_counts[index] + negative_counts[index])
        correct_count = int((positive_counts if rule.polarity > 0 else negative_counts)[index])
        lower_bound, upper_bound = compute_clopper_pearson_interval(correct_count, reviewed_count)
        # The baseline is the precision that the rule's vote would have on the reviewed rows that it misses.
        missed_count = sum(review_counts_by_label.values()) - reviewed_count
        baseline_precision = (
            (review_counts_by_label[rule.polarity] - correct_count) / missed_count if missed_count else 1
        )
        warnings = [] if hit_count else [_DEAD_RULE_WARNING]
        if index in original_by_duplicate:
            warnings.append(_build_duplicate_warning(lfs[original_by_duplicate[index]].rule))
        # Reviews are rarely a uniform sample, so the precision must also be below the baseline.
        if upper_bound < min(0.5, baseline_precision):
            warnings.append(_build_low_precision_warning(rule, correct_count, reviewed_count))
        elif is_uninformative[index] and lower_bound <= baseline_precision:
            warnings.append(_build_uninformative_warning(hit_count / row_count))
        reports.append(
            RuleReport(
                rule=rule,
                id=rule.id,
                scenario=scenario,
                hits=hit_count,
                coverage=hit_count / row_count,
                overlap=int(overlap_counts[index]) / row_count,
                conflict=int(conflict_counts[index]) / row_count,
                weight=rule_weights.get(rule.id),
                reviewed=reviewed_count,
                right=correct_count,
                precision=correct_count / reviewed_count if reviewed_count else None,
                precision_low=lower_bound,
                precision_high=upper_bound,
                flags=() if rule in BUILT_IN_RULES else tuple(warnings),
            )
        )
    return reports


def build_exception_reports(applied_corpus: AppliedCorpus, scenario: str) -> list[RuleReport]:
    """Return a report for each Exception of `scenario`. Exceptions do not vote, so only hits are counted."""
    reports = []
    for index, rule in enumerate(applied_corpus.generator.rules):
        if rule.type == EXCEPTION and rule.applies_to(scenario):
            hit_count = applied_corpus.count_exception_hits(index)
            coverage = hit_count / max(1, len(applied_corpus.corpus))
            flags = () if hit_count else (_DEAD_RULE_WARNING,)
            reports.append(
                RuleReport(rule, rule.id, scenario, hit_count, coverage, 0, 0, None, 0, 0, None, 0, 1, flags)
            )
    return reports


def _build_rule_hit_matrix(votes: Votes) -> tuple[Sequence[LF], sparse.csr_array]:
    """Return one LF of each rule, and a 0/1 hit matrix with shape (rule_count, row_count)."""
    lf_by_rule_id = {lf.rule.id: lf for lf in votes.lfs}
    index_by_rule_id = {rule_id: index for index, rule_id in enumerate(lf_by_rule_id)}
    rule_indices = np.array([index_by_rule_id[lf.rule.id] for lf in votes.lfs], dtype=np.int32)
    matrix = votes.matrix
    csr_parts = (np.ones(matrix.nnz, dtype=bool), rule_indices[matrix.indices], matrix.indptr)
    hits = sparse.csr_array(csr_parts, shape=(len(votes), len(lf_by_rule_id))).T.tocsr()
    hits.sum_duplicates()
    return list(lf_by_rule_id.values()), hits.astype(np.int32)


def _find_uninformative_rules(
    polarity: Ints, hit_counts: Ints, anchored_hit_counts: Ints, is_anchored: Bools
) -> Bools:
    """Return a mask of the rules whose hits have no significant association with `is_anchored`.

    This is a Wald test on each rule's 2x2 contingency table, with 0.5 added to every cell. A rule is
    uninformative if `polarity * log_odds_ratio < _MIN_Z_SCORE * sqrt(sum(1 / cells))`.
    """
    anchored_count, unanchored_count = is_anchored.sum(), (~is_anchored).sum()
    contingency_table = [
        anchored_hit_counts,
        anchored_count - anchored_hit_counts,
        hit_counts - anchored_hit_counts,
        unanchored_count - hit_counts + anchored_hit_counts,
    ]
    cells = np.array(contingency_table) + 0.5
    log_odds_ratio = np.log(cells[0] * cells[3] / (cells[1] * cells[2]))
    is_insignificant = polarity * log_odds_ratio < _MIN_Z_SCORE * np.sqrt((1 / cells).sum(axis=0))
    return np.asarray(is_insignificant & (min(anchored_count, unanchored_count) >= _MIN_ANCHORED_ROW_COUNT))


def _iter_duplicate_pairs(
    hits: sparse.csr_array, polarity: Ints, rule_mask: Bools
) -> Iterator[tuple[int, int]]:
    """Yield `(duplicate, original)` indices among `rule_mask`. The original is broader, or else earlier.

    MinHash signatures avoid computing the Jaccard index of every pair.
    """
    hit_counts = np.diff(hits.indptr)
    active_rules = np.flatnonzero(hit_counts)
    signatures = np.zeros((len(hit_counts), _MINHASH_COUNT), dtype=np.int32)
    hashes = np.random.default_rng(0).integers(2**31, size=(_MINHASH_COUNT, hits.shape[1]), dtype=np.int32)
    for column, row_hashes in enumerate(hashes):
        signatures[active_rules, column] = np.minimum.reduceat(
            row_hashes.take(hits.indices), hits.indptr[active_rules]
        )
    rows_by_rule = np.split(hits.indices, hits.indptr[1:-1])
    is_original = np.zeros(len(hit_counts), dtype=bool)
    for rule in np.argsort(-hit_counts, kind="stable").tolist():
        if not rule_mask[rule] or hit_counts[rule] < _MIN_DUPLICATE_HIT_COUNT:
            continue
        has_similar_size = _MIN_DUPLICATE_JACCARD * hit_counts <= hit_counts[rule]
        originals = np.flatnonzero(is_original & (polarity == polarity[rule]) & has_similar_size)
        equal_hash_counts = (signatures[originals] == signatures[rule]).sum(axis=1)
        for original in originals[equal_hash_counts >= _MIN_EQUAL_MINHASH_COUNT].tolist():
            intersection_size = np.isin(rows_by_rule[rule], rows_by_rule[original], kind="table").sum()
            union_size = hit_counts[rule] + hit_counts[original] - intersection_size
            if intersection_size >= _MIN_DUPLICATE_JACCARD * union_size:
                yield rule, original
                break
        else:
            is_original[rule] = True


def _build_duplicate_warning(original: Rule) -> RuleWarning:
    pattern = original.expression
    pattern = pattern if len(pattern) <= 60 else f"{pattern[:57]}..."
    name = f"{original.type} `{pattern}`" if pattern else original.type
    return RuleWarning(
        RuleWarningKind.DUPLICATE,
        f"It matches nearly the same posts as the rule {name}. Keep one of the two.",
    )


def _build_low_precision_warning(rule: Rule, correct_count: int, reviewed_count: int) -> RuleWarning:
    opposite_label = "no" if rule.polarity > 0 else "yes"
    return RuleWarning(
        RuleWarningKind.HARMFUL,
        f"The answer was {opposite_label} for {reviewed_count - correct_count:,} of the {reviewed_count:,} "
        "reviewed posts that it matches. Narrow it, or remove it.",
    )


def _build_uninformative_warning(coverage: float) -> RuleWarning:
    return RuleWarning(
        RuleWarningKind.HARMFUL,
        f"It matches {coverage:.0%} of all posts, and agrees with your narrower anchors no more than "
        "chance would. Narrow it, or remove it.",
    )
