from itertools import islice

import numpy as np
import pytest

from benchmarks.simulation.experts import LexiconExpert, LFPoolConfig, SheetExpert, SyntheticExpert
from benchmarks.simulation.rule_writing import RuleWritingSimulator, collect_votes, compute_majority_accuracy
from rarebird.labeling.corpus import Corpus
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post
from rarebird.rules.generator import LFGenerator
from rarebird.rules.rule import ALL, ANCHOR, OPPOSER, Rule
from rarebird.schemas.selection import Strategy


def compute_accuracy_curve(pool, strategy, query_count, seed=0):
    rng = np.random.default_rng(seed)
    expert = SyntheticExpert(pool, rng)
    votes = collect_votes(strategy, expert, (pool.class_count, pool.point_count), rng)
    return np.array(
        [compute_majority_accuracy(counts, expert.labels) for counts in islice(votes, query_count)]
    )


@pytest.mark.parametrize("strategy", [Strategy.ABSTAIN, Strategy.DISAGREEMENT])
@pytest.mark.parametrize(
    "pool", [LFPoolConfig(), LFPoolConfig(partition_count=5, point_count=600, lf_count=60, class_count=3)]
)
def test_abstain_and_disagreement_match_their_closed_form_in_the_ideal_case(strategy, pool):
    expected = np.minimum(1, np.arange(1, 51) / (pool.class_count * pool.partition_count))
    assert compute_accuracy_curve(pool, strategy, 50) == pytest.approx(expected)


def test_random_matches_its_closed_form_in_the_ideal_case():
    curves = [
        compute_accuracy_curve(LFPoolConfig(point_count=400, lf_count=80), Strategy.RANDOM, 80, seed)
        for seed in range(60)
    ]
    # One trial's standard deviation is at most 0.05, so this is three standard errors.
    assert np.mean(curves, axis=0) == pytest.approx(1 - (1 - 1 / 40) ** np.arange(1, 81), abs=0.02)


def test_a_synthetic_lf_is_correct_on_its_point_and_fires_at_the_configured_rates():
    rng = np.random.default_rng(0)
    expert = SyntheticExpert(
        LFPoolConfig(partition_count=2, inside_fire_rate=0.6, outside_fire_rate=0.0, false_fire_rate=0.25),
        rng,
    )
    lfs = [expert(0, rng) for _ in range(20)]
    assert all(lf.label == expert.labels[0] and lf.rows[0] == 0 for lf in lfs)
    fired_rows = np.concatenate([lf.rows for lf in lfs])
    assert fired_rows.max() < 5000
    assert np.bincount(expert.labels[fired_rows]) / (20 * 2500) == pytest.approx([0.6, 0.15], abs=0.01)


def test_a_tie_scores_zero_unless_ties_are_split():
    counts, labels = np.array([[2, 1, 0, 0], [0, 1, 0, 3]]), np.array([0, 0, 1, 0])
    assert compute_majority_accuracy(counts, labels) == 0.25
    assert compute_majority_accuracy(counts, labels, split_ties=True) == 0.5


def test_the_lexicon_expert_reproduces_the_papers_example():
    expert = LexiconExpert("S", ["happy"], ["terrible", "disappointing", "sad"])
    rng = np.random.default_rng(0)
    text = "This was a terrible and disappointing book. The happy ending doesn't make sense."
    rules = {expert(text, -1, rng) for _ in range(20)}
    assert rules == {Rule("S", ANCHOR, -1, "terrible"), Rule("S", ANCHOR, -1, "disappointing")}
    assert expert("A terrible book", 1, rng) is None


def test_the_sheet_expert_returns_only_rules_that_vote_correctly():
    sheet = [Rule("S", ANCHOR, 1, "buys?"), Rule(ALL, OPPOSER, -1, "lol"), Rule("T", ANCHOR, 1, "acme")]
    expert, rng = SheetExpert("S", sheet), np.random.default_rng(0)
    assert {expert("Acme buys it lol", 1, rng) for _ in range(9)} == {sheet[0]}
    assert expert("Acme buys it lol", -1, rng) == sheet[1]
    assert expert("Acme sells", 1, rng) is None


def test_write_rules_visits_each_post_once_and_cached_votes_match_the_corpus():
    posts = [Post(str(n), f"item number {n} is {('good', 'bad', 'fine')[n % 3]}") for n in range(30)]
    simulator = RuleWritingSimulator(Corpus([Shard.from_posts(posts)]))
    labels = np.array(
        [
            -1 if "bad" in simulator.corpus.candidates.get_text(row) else 1
            for row in range(len(simulator.index))
        ]
    )
    expert = LexiconExpert("S", ["good", "fine"], ["bad"])
    steps = list(simulator.write_rules("S", Strategy.ABSTAIN, expert, labels, np.random.default_rng(0)))
    assert sorted(step.row for step in steps) == list(range(len(labels)))
    assert [len(step.rules) for step in steps[:4]] == [1, 2, 3, 3]
    expected_votes = simulator.corpus.apply_rules(LFGenerator(steps[-1].rules)).compute_votes("S")
    assert (
        simulator.apply_rules(steps[-1].rules).compute_votes("S").matrix != expected_votes.matrix
    ).nnz == 0
