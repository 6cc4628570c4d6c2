"""Test accuracy of the default recipe on guided rules: `python -m benchmarks.guided_accuracy DATA`.

The expert is the paper's lexicon expert. The guide, the matcher and the recipe are the product's.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.corpora import (
    SENTIMENT_SCENARIO,
    build_corpus,
    install_cached_encoder,
    load_lexicon_expert,
    read_reviews,
)
from benchmarks.guided_report import format_confidence_interval, print_table
from benchmarks.simulation.rule_writing import RuleWritingSimulator
from rarebird.arrays import Floats
from rarebird.models.encoder import EncodeFunction, count_static_dimensions
from rarebird.models.encoder_loading import load_encode_function
from rarebird.models.features import build_documents
from rarebird.models.inputs import ModelInputs
from rarebird.options import DISTILLED_ENCODER, TRANSFORMER_ENCODER, Options
from rarebird.posts.candidates import Candidates
from rarebird.rules.rule import Rule
from rarebird.schemas.selection import Strategy
from rarebird.selection.encoders import load_search_encoders
from rarebird.training.default_recipe import DefaultRecipe
from rarebird.training.sampling import draw_sample
from rarebird.training.training_set import TrainingSet

EVALUATION_SPLITS = ("test", "valid")
BASE_RATES = {"stated": {SENTIMENT_SCENARIO: 0.5}, "unstated": {}}


class Trainer:
    """Trains and evaluates the default recipe on simulated sheets for the Amazon reviews."""

    def __init__(self, data_directory: Path, encode: EncodeFunction) -> None:
        train = read_reviews(data_directory, "train")
        splits = [read_reviews(data_directory, split) for split in EVALUATION_SPLITS]
        self._expert, self._encoder = load_lexicon_expert(data_directory), encode
        self._simulator = RuleWritingSimulator(
            build_corpus(train.posts), load_search_encoders(TRANSFORMER_ENCODER)
        )
        self._labels = train.labels[self._simulator.corpus.candidates.post]
        evaluation_candidates = Candidates.from_posts([post for split in splits for post in split.posts])
        self._is_positive = np.array([split.labels > 0 for split in splits])
        self._inputs = ModelInputs(
            build_documents(evaluation_candidates), self._encoder(evaluation_candidates.texts)
        )
        self._full_training_set: TrainingSet | None = None

    def write_sheets(self, strategy: Strategy, query_counts: list[int], trial: int) -> list[list[Rule]]:
        """Return the sheet after each of `query_counts` queries. `trial` is the random seed."""
        rng = np.random.default_rng(trial)
        loop = self._simulator.write_rules(SENTIMENT_SCENARIO, strategy, self._expert, self._labels, rng)
        steps = list(islice(loop, max(query_counts)))
        return [steps[count - 1].rules for count in query_counts]

    def compute_accuracy(self, rules: list[Rule], base_rates: dict[str, float]) -> Floats:
        """Return the end model's accuracy, the paper's metric, on each of `EVALUATION_SPLITS`."""
        applied = self._simulator.apply_rules(rules)
        sample = draw_sample(applied, (), Options(base_rates=base_rates))
        embeddings = self._encoder(sample.candidates.passages.texts)
        training_set = TrainingSet(sample, embeddings, None, count_static_dimensions(self._encoder))
        if len(sample.candidates) == len(self._simulator.corpus):
            # The sample is nearly always the full corpus, so its features are computed once and reused.
            full_set = self._full_training_set = self._full_training_set or training_set
            training_set.inputs = full_set.inputs
            training_set.vocabulary = full_set.vocabulary
            training_set.design_matrix = full_set.design_matrix
        recipe = DefaultRecipe()
        labels = recipe.fit_labels(training_set, SENTIMENT_SCENARIO)
        member = recipe.train_member(training_set, SENTIMENT_SCENARIO, labels, 0)
        model = recipe.build_scorer(training_set, SENTIMENT_SCENARIO, labels, [member])[0].end_model
        return np.mean(
            (model.compute_logits(self._inputs) > 0).reshape(self._is_positive.shape) == self._is_positive,
            axis=1,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--queries", type=int, nargs="+", default=[25, 50, 100])
    parser.add_argument("--strategies", type=Strategy, nargs="+", default=[Strategy.DEFAULT])
    parser.add_argument("--base-rate", choices=BASE_RATES, nargs="+", default=list(BASE_RATES))
    parser.add_argument("--encoder", default=DISTILLED_ENCODER)
    arguments = parser.parse_args()
    install_cached_encoder()
    trainer = Trainer(arguments.data, load_encode_function(arguments.encoder))

    def iter_rows(strategy: Strategy) -> Iterator[list[str]]:
        trials = [
            trainer.write_sheets(strategy, arguments.queries, trial) for trial in range(arguments.trials)
        ]
        for name in arguments.base_rate:
            accuracies = [
                [trainer.compute_accuracy(sheet, BASE_RATES[name]) for sheet in sheets] for sheets in trials
            ]
            for split, by_query_count in zip(EVALUATION_SPLITS, np.transpose(accuracies), strict=True):
                yield [strategy, name, split, *map(format_confidence_interval, by_query_count)]

    print_table(
        f"Accuracy, {arguments.trials} trials",
        ["Strategy", "Base rate", "Part", *(f"{count} queries" for count in arguments.queries)],
        (row for strategy in arguments.strategies for row in iter_rows(strategy)),
    )


if __name__ == "__main__":
    main()
