import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from rarebird.labeling.analysis import build_rule_reports
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.post import Post
from rarebird.rules.generator import TAG_LIST_RULE, LFGenerator
from rarebird.rules.rule import Rule
from rarebird.rules.schemas import RuleWarningKind
from tests.synthetic_data import make_votes


def build_reports(columns, polarities=None, review_labels=None):
    votes = make_votes(np.transpose(columns), polarities or [1] * len(columns))
    return build_rule_reports(
        votes, np.zeros(len(votes), dtype=int) if review_labels is None else np.array(review_labels), {}
    )


def get_warning_kinds(reports):
    return [[flag.kind for flag in report.flags] for report in reports]


def make_range_mask(start, end, row_count=1000):
    return (start <= np.arange(row_count)) & (np.arange(row_count) < end)


@pytest.mark.filterwarnings("ignore:Input has data type:FutureWarning")
def test_statistics_match_snorkel_lf_analysis():
    from snorkel.labeling import LFAnalysis

    rng = np.random.default_rng(0)
    votes = make_votes(rng.random((500, 8)) < rng.uniform(0.02, 0.4, 8), [1, -1] * 4)
    true_labels = rng.integers(2, size=500)
    reports, analysis = build_rule_reports(votes, 2 * true_labels - 1, {}), LFAnalysis(votes.to_snorkel())
    assert [r.coverage for r in reports] == pytest.approx(analysis.lf_coverages())
    assert [r.overlap for r in reports] == pytest.approx(analysis.lf_overlaps())
    assert [r.conflict for r in reports] == pytest.approx(analysis.lf_conflicts())
    assert [r.precision for r in reports] == pytest.approx(analysis.lf_empirical_accuracies(true_labels))


def test_rule_hit_counts_once_when_several_of_its_lfs_vote():
    anchor, opposer = Rule("Deal", "Anchor", 1, "buys"), Rule("All", "Opposer", -1, "lol")
    rules = [anchor, opposer, Rule("Launch", "Anchor", 1, "unveils")]
    texts = ["buys and buys", "buys lol", "buys, unveils", "nothing"]
    scan = LFGenerator(rules).apply(
        Candidates.from_posts([Post(str(n), text) for n, text in enumerate(texts)])
    )
    reports = {
        r.rule: r
        for r in build_rule_reports(scan.compute_votes("Deal"), np.zeros(4, dtype=int), {anchor.id: 1.5})
    }
    assert reports.keys() == {anchor, opposer}
    report = reports[anchor]
    assert (report.id, report.hits, report.weight) == (anchor.id, 3, 1.5)
    assert (report.overlap, report.conflict) == (0.5, 0.5)
    assert (reports[opposer].scenario, reports[opposer].weight) == ("Deal", None)


def test_built_in_rule_is_never_flagged():
    anchor = Rule("Deal", "Anchor", 1, "buys")
    candidates = Candidates.from_posts([Post("1", "Acme sells")], MentionFinder([Entity("Acme")]))
    votes = LFGenerator([anchor], has_entities=True).apply(candidates).compute_votes("Deal")
    is_flagged = {
        report.rule: bool(report.flags) for report in build_rule_reports(votes, np.zeros(1, dtype=int), {})
    }
    assert is_flagged == {anchor: True, TAG_LIST_RULE: False}


def test_precision_and_confidence_interval_for_many_one_and_no_reviews():
    review_labels = make_range_mask(0, 99) * 1 - make_range_mask(99, 101)
    precise, imprecise, unreviewed = build_reports(
        [make_range_mask(0, 100), make_range_mask(100, 200), make_range_mask(200, 300)], None, review_labels
    )
    assert [(r.right, r.reviewed, r.precision) for r in (precise, imprecise, unreviewed)] == [
        (99, 100, 0.99),
        (0, 1, 0.0),
        (0, 0, None),
    ]
    for report in (precise, imprecise):
        expected = stats.binomtest(report.right, report.reviewed).proportion_ci()
        assert (report.precision_low, report.precision_high) == pytest.approx(tuple(expected))
    assert (unreviewed.precision_low, unreviewed.precision_high) == (0, 1)
    assert get_warning_kinds([precise, imprecise, unreviewed]) == [[], [], []]


def test_only_negative_reviews_give_anchor_zero_precision():
    anchor, opposer = build_reports(
        [make_range_mask(0, 50), make_range_mask(40, 90)], [1, -1], -1 * make_range_mask(0, 1000)
    )
    assert (anchor.precision, opposer.precision) == (0, 1)
    assert get_warning_kinds([opposer]) == [[]]


def test_rule_without_hits_is_flagged_dead():
    assert get_warning_kinds(
        build_reports([make_range_mask(0, 0), make_range_mask(0, 9), make_range_mask(0, 0)])
    ) == [
        [RuleWarningKind.DEAD],
        [],
        [RuleWarningKind.DEAD],
    ]


def test_all_rules_are_flagged_dead_without_candidates():
    assert get_warning_kinds(build_reports([[], []])) == [[RuleWarningKind.DEAD]] * 2


def test_narrower_near_duplicate_is_flagged_and_names_the_original():
    columns = [
        make_range_mask(0, 98),
        make_range_mask(0, 100),
        make_range_mask(0, 80),
        make_range_mask(0, 100),
        make_range_mask(0, 100),
    ]
    reports = build_reports(columns, [1, 1, 1, -1, 1])
    assert get_warning_kinds(reports) == [
        [RuleWarningKind.DUPLICATE],
        [],
        [],
        [],
        [RuleWarningKind.DUPLICATE],
    ]
    assert "`w1`" in reports[0].flags[0].advice


def test_rule_with_low_reviewed_precision_is_flagged_harmful():
    reports = build_reports(
        [make_range_mask(0, 30), make_range_mask(30, 60)],
        None,
        make_range_mask(0, 32) * 1 - make_range_mask(32, 60),
    )
    assert get_warning_kinds(reports) == [[], [RuleWarningKind.HARMFUL]]
    assert "no for 28 of the 30" in reports[1].flags[0].advice


def test_opposer_is_not_flagged_when_reviews_are_mostly_positive():
    review_labels = np.where(make_range_mask(0, 40) | make_range_mask(100, 120), -1, 1)
    assert get_warning_kinds(build_reports([make_range_mask(0, 200)], [-1], review_labels)) == [[]]


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("seed", range(3))
def test_random_broad_rule_is_flagged_harmful_and_informative_broad_rule_is_not(polarity, seed):
    rng = np.random.default_rng(seed)
    true_labels = rng.random(20_000) < 0.01
    narrow_hits = rng.random((5, len(true_labels))) < np.where(true_labels, 0.3, 0.0005)
    broad_opposer_hits = rng.random(len(true_labels)) < np.where(true_labels, 0.1, 0.6)
    reports = build_reports(
        [*narrow_hits, broad_opposer_hits, rng.random(len(true_labels)) < 0.9], [1] * 5 + [-1, polarity]
    )
    assert get_warning_kinds(reports) == [[]] * 6 + [[RuleWarningKind.HARMFUL]]
    assert "90% of all posts" in reports[-1].flags[0].advice


def test_rule_schemas_do_not_import_numpy():
    script = "import sys, rarebird.rules.schemas; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
