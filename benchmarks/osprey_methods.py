"""The methods that `benchmarks.osprey` compares. Each returns one score per scenario and test post."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.business import load_posts
from rarebird.arrays import Bools, Floats, Ints
from rarebird.detector import Detector
from rarebird.labeling.baselines import fit_snorkel_table
from rarebird.labeling.corpus import Corpus
from rarebird.labeling.weights import WeightTable
from rarebird.models.lstm_data import LstmCheckpoint, TokenSequences
from rarebird.options import NO_ENCODER, Options, Recipe
from rarebird.posts.candidates import Candidates
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.review_file import read_gold
from rarebird.rules.generator import LFGenerator, ScanResult
from rarebird.rules.legacy import LegacyEngine, read_legacy_rules
from rarebird.rules.sheet_file import read_sheet
from rarebird.schemas.results import Prediction, Result
from rarebird.training.sampling import draw_sample
from rarebird.training.synthetic_sets import build_synthetic_sets

LEGACY_RULES_PATH = Path(__file__).parent / "sheets/business_legacy.json"
SEED_COUNT = 3
LABEL_FRACTIONS = (0.125, 0.25, 0.5)
GENERAL_POSTS_PER_REVIEW = 5
UNIFORM_SAMPLE_SIZE = 25_000
GOLD_NEGATIVE_SAMPLE_SIZE = 15_000

Arrays = dict[str, np.ndarray]
"""Scores have shape (scenario_count, test_post_count), with a leading seed axis if there are several."""


@dataclass(frozen=True)
class DatasetSplit:
    """The train or test posts. `is_positive` has shape (scenario_count, post_count)."""

    posts: list[Post]
    is_positive: Bools

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.from_posts(self.posts)

    def build_score_matrix(self, results: Sequence[Prediction | Result], scenarios: list[str]) -> Floats:
        """Return scores of shape (scenario_count, post_count), with 0 where there is no result."""
        scores = np.zeros(self.is_positive.shape)
        columns_by_id = {post.id: index for index, post in enumerate(self.posts)}
        for result in results:
            scores[scenarios.index(result.scenario), columns_by_id[result.id]] = result.score
        return scores


class OspreyDataset:
    """The business benchmark, with each scenario's positives downsampled to `base_rate` if it is set."""

    def __init__(self, directory: Path, base_rate: float | None) -> None:
        self.rules = read_sheet((directory / "rules.csv").read_bytes())
        self.generator = LFGenerator(self.rules)
        self.scenarios = self.generator.scenarios
        self.train, self.test = (
            self._read_split(directory, split_name, base_rate) for split_name in ("train", "test")
        )

    def _read_split(self, directory: Path, split_name: str, base_rate: float | None) -> DatasetSplit:
        posts = load_posts(directory / f"{split_name}.jsonl.gz")
        gold = read_gold((directory / f"{split_name}_gold.csv").read_bytes())
        positives = [{row.id for row in gold if row.scenario == scenario} for scenario in self.scenarios]
        if base_rate:
            shuffled = (sorted(ids, key=lambda id: zlib.crc32(id.encode())) for ids in positives)
            dropped_ids = {id for ids in shuffled for id in ids[round(base_rate * len(posts)) :]}
            posts = [post for post in posts if post.id not in dropped_ids]
        return DatasetSplit(posts, np.array([[post.id in ids for post in posts] for ids in positives]))

    @cached_property
    def test_sequences(self) -> TokenSequences:
        return TokenSequences.from_documents(self.test.candidates.texts)

    @cached_property
    def test_scan(self) -> ScanResult:
        return self.generator.apply(self.test.candidates)

    @cached_property
    def is_reviewed(self) -> Bools:
        """The mask of training posts with a nonzero legacy score; the paper reviews only these."""
        return self.score_legacy(self.train) > 0

    def score_legacy(self, split: DatasetSplit) -> Floats:
        """Return the legacy rules' scores on `split`, of shape (scenario_count, post_count)."""
        engine = LegacyEngine(read_legacy_rules(LEGACY_RULES_PATH.read_bytes()))
        return split.build_score_matrix(engine.predict(split.candidates), self.scenarios)

    def score_generative(self, table: WeightTable, scenario: str) -> Floats:
        """Return the label model's probability for each test post."""
        return expit(table.compute_logits(self.test_scan.compute_votes(scenario)))

    def score_discriminative(self, model: LstmCheckpoint) -> Floats:
        """Return the BiLSTM's probability for each test post."""
        import torch

        from rarebird.models.network import compute_lstm_logits

        return expit(compute_lstm_logits(model, self.test_sequences, torch.float32))

    def fit_and_score_lstm(self, rows: Ints, labels: Floats | Bools, seed: int) -> Floats:
        """Fit one BiLSTM to `labels` of the training `rows`, and return its test scores."""
        from rarebird.models.network import LabeledDocuments, fit_lstm

        examples = LabeledDocuments([self.train.candidates.texts[row] for row in rows], labels.astype(float))
        return self.score_discriminative(fit_lstm(examples, None, np.random.default_rng(seed)))

    def score_with_detector(self, detector: Detector) -> Floats:
        """Return the test scores of the full cascade, of shape (scenario_count, post_count)."""
        return self.test.build_score_matrix(detector.predict(self.test.posts, scores=True), self.scenarios)


def run_legacy_rules(dataset: OspreyDataset) -> Arrays:
    """Score the test split with the legacy rules."""
    return {"scores": dataset.score_legacy(dataset.test)}


def run_default_recipe(dataset: OspreyDataset) -> Arrays:
    """Fit the default recipe with no reviews, and score the test split."""
    return {"scores": dataset.score_with_detector(Detector(dataset.rules).fit(dataset.train.posts))}


def run_paper_recipe(dataset: OspreyDataset) -> Arrays:
    """Fit the paper's recipe with no reviews, and return its served scores and each component's."""
    detector = Detector(dataset.rules, encoder=NO_ENCODER).fit(dataset.train.posts, (), Options(Recipe.PAPER))
    scorers = {scenario: detector.release.scorers[scenario] for scenario in dataset.scenarios}
    members = [
        list(map(dataset.score_discriminative, scorer.end_model.members)) for scorer in scorers.values()
    ]
    return {
        "served": dataset.score_with_detector(detector),
        "generative": np.array(
            [dataset.score_generative(scorer.label_model, name) for name, scorer in scorers.items()]
        ),
        "members": np.swapaxes(members, 0, 1),
        "dev": _count_dev_outcomes(dataset, {name: scorer.label_model for name, scorer in scorers.items()}),
    }


def _count_dev_outcomes(dataset: OspreyDataset, tables: dict[str, WeightTable]) -> Ints:
    """Return counts of shape (scenario_count, 2, 4) for the label model on Dev and Pre-Test.

    The last axis is rows, positives, predicted positives and true positives.
    """
    train = dataset.train
    reviews = [
        Review(
            train.posts[post_index].id,
            dataset.scenarios[scenario_index],
            Label.YES if train.is_positive[scenario_index, post_index] else Label.NO,
        )
        for scenario_index, post_index in np.argwhere(dataset.is_reviewed)
    ]
    sample = draw_sample(
        Corpus([Shard.from_posts(train.posts)]).apply_rules(dataset.generator), reviews, Options()
    )
    scan, counts = dataset.generator.apply(sample.candidates), []
    for scenario, table in tables.items():
        votes = scan.compute_votes(scenario)
        sets = build_synthetic_sets(sample, votes, scenario)
        for mixture in (sets.dev, sets.pre_test):
            is_predicted, is_positive = table.compute_logits(votes)[mixture.rows] > 0, mixture.is_positive
            counts.append(
                [len(is_positive), is_positive.sum(), is_predicted.sum(), (is_predicted & is_positive).sum()]
            )
    return np.reshape(counts, (-1, 2, 4))


def run_without_rebalancing(dataset: OspreyDataset) -> Arrays:
    """Train on a uniform sample of the training posts, giving Snorkel the true base rate."""
    rows = np.sort(np.random.default_rng(0).permutation(len(dataset.train.posts))[:UNIFORM_SAMPLE_SIZE])
    scan, generative, discriminative = dataset.generator.apply(dataset.train.candidates.take(rows)), [], []
    for scenario, is_positive in zip(dataset.scenarios, dataset.train.is_positive, strict=True):
        votes = scan.compute_votes(scenario)
        table = fit_snorkel_table(votes, is_positive.mean())
        generative.append(dataset.score_generative(table, scenario))
        discriminative.append(dataset.fit_and_score_lstm(rows, expit(table.compute_logits(votes)), 0))
    return {"generative": np.array(generative), "discriminative": np.array(discriminative)}


def run_supervised(dataset: OspreyDataset) -> Arrays:
    """Train on all reviews with `SEED_COUNT` seeds. Also return each scenario's review count."""
    return {
        "members": np.array([_fit_on_reviews(dataset, 1, seed) for seed in range(SEED_COUNT)]),
        "reviews": dataset.is_reviewed.sum(axis=1),
    }


def run_label_fractions(dataset: OspreyDataset) -> Arrays:
    """Train on each of `LABEL_FRACTIONS` of the reviews, which is the leading axis of the scores."""
    return {"scores": np.array([_fit_on_reviews(dataset, fraction, 0) for fraction in LABEL_FRACTIONS])}


def _fit_on_reviews(dataset: OspreyDataset, fraction: float, seed: int) -> list[Floats]:
    """Run the paper's full supervision on `fraction` of the reviews; return test scores by scenario.

    The training set is the reviewed posts, plus other scenarios' positives and general posts as negatives.
    """
    keep_draws, general_draws = np.random.default_rng(seed).random((2, len(dataset.train.posts)))
    is_reviewed = dataset.is_reviewed & (keep_draws < fraction)
    is_reviewed_positive, scores = is_reviewed & dataset.train.is_positive, []
    for scenario_reviewed, scenario_positives in zip(is_reviewed, is_reviewed_positive, strict=True):
        rows = np.flatnonzero(
            scenario_reviewed
            | is_reviewed_positive.any(axis=0)
            | (general_draws < GENERAL_POSTS_PER_REVIEW * scenario_reviewed.mean())
        )
        scores.append(dataset.fit_and_score_lstm(rows, scenario_positives[rows], seed))
    return scores


def run_supervised_on_gold(dataset: OspreyDataset) -> Arrays:
    """Train on every training positive, every legacy match, and a sample of the other negatives."""
    is_drawn = np.random.default_rng(0).permutation(len(dataset.train.posts)) < GOLD_NEGATIVE_SAMPLE_SIZE
    rows = np.flatnonzero(is_drawn | (dataset.train.is_positive | dataset.is_reviewed).any(axis=0))
    return {
        "scores": np.array(
            [
                dataset.fit_and_score_lstm(rows, is_positive[rows], 0)
                for is_positive in dataset.train.is_positive
            ]
        )
    }
