"""Figures 4 and 5 of Cohen-Wang et al. 2019: `python -m benchmarks.guided_reviews DATA`."""

import argparse
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from benchmarks.corpora import load_lexicon_expert, read_reviews
from benchmarks.guided_report import (
    compute_margin_of_error,
    format_confidence_interval,
    print_table,
    save_figure,
)
from benchmarks.simulation.experts import WORD_PATTERN, SimulatedLF
from benchmarks.simulation.rule_writing import collect_votes
from rarebird.arrays import Floats, Ints
from rarebird.labeling.baselines import fit_snorkel_table
from rarebird.regression import DesignMatrix
from rarebird.rules.lf import LF, ONCE, LFRole
from rarebird.rules.rule import Rule
from rarebird.rules.votes import Votes
from rarebird.schemas.selection import Strategy
from rarebird.selection.paper import PAPER_STRATEGIES

VOTE_QUERY_COUNTS = (*range(10, 251, 10), 25)
MODEL_QUERY_COUNTS = (25, 50, 100, 250)
COVERAGE, MAJORITY, SNORKEL = "Coverage", "Majority vote", "Snorkel's label model"
END_MODEL, MAJORITY_END_MODEL = "End model", "End model on majority vote"
BASELINE = "labelled reviews"
Results = dict[tuple[str, str], dict[int, list[float]]]
"""One value per trial, keyed by (metric, strategy) and then by query count."""


class SentimentTask:
    """The Amazon sentiment task. Rows are the train split (`train_count` rows), then the test split."""

    def __init__(self, data_directory: Path) -> None:
        train, test = read_reviews(data_directory, "train"), read_reviews(data_directory, "test")
        self.texts = [post.text for post in (*train.posts, *test.posts)]
        self.labels = np.concatenate([train.labels, test.labels])
        self.train_count, self._expert = len(train.posts), load_lexicon_expert(data_directory)
        self._vectorizer = CountVectorizer(binary=True, token_pattern=WORD_PATTERN.pattern, dtype=np.float32)
        self._term_matrix = sparse.csc_array(self._vectorizer.fit_transform(self.texts))
        frequent_terms = self._term_matrix[:, self._term_matrix[: self.train_count].sum(axis=0) >= 2].tocsr()
        no_dense_features = np.empty((len(self.texts), 0), dtype=np.float32)
        # Of binary and TF-IDF features at three scales each, these scored best on the train split.
        self.bag_of_words = DesignMatrix(frequent_terms * np.float32(0.03), no_dense_features)
        self.tfidf = DesignMatrix(
            sparse.csr_array(
                TfidfTransformer().fit(frequent_terms[: self.train_count]).transform(frequent_terms)
            ),
            no_dense_features,
        )

    def collect_rules(self, strategy: Strategy, rng: np.random.Generator) -> list[Rule | None]:
        """Return the expert's rule for each query, or None where it had none."""
        rules: list[Rule | None] = []

        def query_expert(row: int, rng: np.random.Generator) -> SimulatedLF | None:
            rules.append(rule := self._expert(self.texts[row], int(self.labels[row]), rng))
            if rule is None:
                return None
            column = self._vectorizer.vocabulary_[rule.pattern]
            rows = self._term_matrix.indices[slice(*self._term_matrix.indptr[column : column + 2])]
            return SimulatedLF(rule.id, int(rule.polarity > 0), rows[rows < self.train_count])

        list(
            islice(collect_votes(strategy, query_expert, (2, self.train_count), rng), max(VOTE_QUERY_COUNTS))
        )
        return rules

    def build_votes(self, query_rules: list[Rule | None]) -> Votes:
        """Build the votes of the distinct rules on all rows."""
        rules = list(dict.fromkeys(filter(None, query_rules)))
        hits = self._term_matrix[:, [self._vectorizer.vocabulary_[rule.pattern] for rule in rules]]
        matrix = sparse.csr_array(hits * np.array([rule.polarity for rule in rules]), dtype=np.int8)
        return Votes(matrix, [LF(rule, ONCE, LFRole.ANCHOR, rule.polarity) for rule in rules])

    def compute_accuracy(self, logits: Floats) -> float:
        """Return the test accuracy of `logits`, which cover all rows. A logit of 0 scores 0.5."""
        return float(np.mean(np.sign(logits[self.train_count :]) * self.labels[self.train_count :] + 1) / 2)

    def evaluate_end_model(self, design: DesignMatrix, rows: Ints, soft_labels: Floats) -> float:
        """Fit a class-balanced logistic regression to `soft_labels` of `rows`; return its test accuracy."""
        class_balance = np.clip(soft_labels.mean(), 0.01, 0.99)
        positive_weights = soft_labels / (2 * class_balance)
        negative_weights = (1 - soft_labels) / (2 - 2 * class_balance)
        coefficients = design.take(rows).fit_logistic(
            positive_weights / (positive_weights + negative_weights), positive_weights + negative_weights
        )
        return self.compute_accuracy(design.compute_logits(coefficients))


def run_trials(task: SentimentTask, trial_count: int, model_trial_count: int) -> Results:
    """Run every strategy `trial_count` times. Only the first `model_trial_count` trials fit models."""
    results: Results = defaultdict(lambda: defaultdict(list))
    for trial in range(trial_count):
        rng = np.random.default_rng(trial)
        for query_count in MODEL_QUERY_COUNTS:
            rows = rng.choice(task.train_count, query_count, replace=False)
            results[END_MODEL, BASELINE][query_count].append(
                task.evaluate_end_model(task.tfidf, rows, (task.labels[rows] > 0) * 1.0)
            )
        for strategy in PAPER_STRATEGIES:
            query_rules = task.collect_rules(strategy, rng)
            for query_count in sorted(VOTE_QUERY_COUNTS):
                votes = task.build_votes(query_rules[:query_count])
                vote_margins = votes.matrix.sum(axis=1)
                covered_rows = np.flatnonzero(np.diff(votes.matrix.indptr)[: task.train_count])
                metrics = {
                    COVERAGE: len(covered_rows) / task.train_count,
                    MAJORITY: task.compute_accuracy(vote_margins),
                }
                if query_count in MODEL_QUERY_COUNTS and trial < model_trial_count:
                    logits = fit_snorkel_table(
                        votes.take(np.arange(task.train_count)), seed=trial
                    ).compute_logits(votes)
                    untied_rows = np.flatnonzero(vote_margins[: task.train_count])
                    metrics[SNORKEL] = task.compute_accuracy(logits)
                    metrics[END_MODEL] = task.evaluate_end_model(
                        task.bag_of_words, covered_rows, expit(logits[covered_rows])
                    )
                    metrics[MAJORITY_END_MODEL] = task.evaluate_end_model(
                        task.bag_of_words, untied_rows, (vote_margins[untied_rows] > 0) * 1.0
                    )
                for name, value in metrics.items():
                    results[name, strategy][query_count].append(value)
    return results


def plot_curves(
    results: Results, metric_names: list[str], title: str, file_name: str, size: tuple[float, float]
) -> None:
    """Save a figure with one panel per metric: the mean and 95% interval against the query count."""
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(1, len(metric_names), sharey=True, squeeze=False)[0]
    for axes, metric_name in zip(panels, metric_names, strict=True):
        curves = {strategy: results[metric_name, strategy] for strategy in PAPER_STRATEGIES}
        for label, curve in (
            curves | {BASELINE: results[END_MODEL, BASELINE]} if END_MODEL in metric_name else curves
        ).items():
            trials = np.transpose(list(curve.values()))
            mean = trials.mean(axis=0)
            axes.plot(list(curve), mean, label=label)
            axes.fill_between(
                list(curve),
                mean - compute_margin_of_error(trials),
                mean + compute_margin_of_error(trials),
                alpha=0.2,
            )
        axes.set(title=metric_name, xlabel="Queries")
    panels[-1].legend(fontsize=8, loc="lower right")
    figure.suptitle(title)
    save_figure(figure, file_name)


def format_queries_to_match(results: Results, strategy: Strategy, query_count: int) -> str:
    """Return the first count at which mean majority-vote accuracy reaches random's at `query_count`.

    Returns "never" if there is none.
    """
    random_accuracy = np.mean(results[MAJORITY, Strategy.RANDOM][query_count])
    matching_counts = [
        count for count, trials in results[MAJORITY, strategy].items() if np.mean(trials) >= random_accuracy
    ]
    return str(matching_counts[0]) if matching_counts else "never"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--model-trials", type=int, default=20, help="those with label and end models")
    arguments = parser.parse_args()
    results = run_trials(SentimentTask(arguments.data), arguments.trials, arguments.model_trials)
    order = [COVERAGE, MAJORITY, SNORKEL, END_MODEL, MAJORITY_END_MODEL]
    plot_curves(results, order[1:], "Figure 4: test accuracy", "guided-4.png", (11, 3.4))
    plot_curves(results, order[:1], "Figure 5", "guided-5.png", (5, 3.4))
    rows = [
        [
            name,
            strategy,
            len(curve[MODEL_QUERY_COUNTS[0]]),
            *(format_confidence_interval(curve[query_count]) for query_count in MODEL_QUERY_COUNTS),
        ]
        for (name, strategy), curve in sorted(results.items(), key=lambda item: order.index(item[0][0]))
    ]
    print_table("Means and 95% intervals", ["Measure", "Strategy", "Trials", *MODEL_QUERY_COUNTS], rows)
    rows = [
        [
            strategy,
            *(
                format_queries_to_match(results, strategy, query_count)
                for query_count in MODEL_QUERY_COUNTS[1:]
            ),
        ]
        for strategy in list(PAPER_STRATEGIES)[1:]
    ]
    print_table("Queries to match random's majority vote", ["Strategy", *MODEL_QUERY_COUNTS[1:]], rows)


if __name__ == "__main__":
    main()
