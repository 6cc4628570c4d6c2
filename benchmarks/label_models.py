"""Rarebird's label model against Snorkel's and majority vote: `python -m benchmarks.label_models DATA`.

Quality is measured on WRENCH (Zhang et al. 2021). Models are given the class balance, fitted on all rows and
scored on the test split, or on valid where there is none. Ties are split evenly. Speed is CPU time on
synthetic votes.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from snorkel.labeling.model import LabelModel as SnorkelModel

from benchmarks.corpora import read_jsonl
from rarebird.arrays import Floats, Ints
from rarebird.evaluation.text import format_markdown_table
from rarebird.labeling.base_rate import find_best_f1_threshold
from rarebird.labeling.label_model import LabelModel
from rarebird.models.features import Vocabulary, count_terms

ACCURACY_DATASETS = ("imdb", "yelp", "youtube", "trec", "semeval", "chemprot")
F1_DATASETS = ("sms", "spouse", "basketball", "tennis")
SPEED_SHAPE, SPEED_DENSITY = (200_000, 120), 0.1


def predict_majority_vote(votes: Ints, class_balance: Floats) -> Floats:
    """Return vote counts of shape (row_count, class_count), with ties broken towards the larger class."""
    return (
        np.transpose([(votes == label).sum(axis=1) for label in range(len(class_balance))])
        + class_balance / 2
    )


def predict_snorkel(
    votes: Ints, class_balance: Floats, use_balance: bool = True, epoch_count: int = 500
) -> Floats:
    """Fit Snorkel's label model, and return probabilities of shape (row_count, class_count)."""
    model = SnorkelModel(len(class_balance), verbose=False)
    model.fit(
        votes,
        class_balance=class_balance if use_balance else None,
        n_epochs=epoch_count,
        seed=0,
        progress_bar=False,
    )
    return model.predict_proba(votes)


def subtract_f1_threshold(probabilities: Floats) -> Floats:
    """Shift binary probabilities so that argmax applies the F1-optimal threshold. Others are unchanged."""
    if probabilities.shape[1] > 2:
        return probabilities
    threshold = find_best_f1_threshold(
        probabilities[:, 1], np.full(len(probabilities), 1 / len(probabilities))
    )
    return probabilities - [1 - threshold, threshold]


def predict_rarebird(
    votes: Ints,
    class_balance: Floats,
    use_balance: bool = True,
    texts: list[str] | None = None,
    use_thresholds: bool = True,
) -> Floats:
    """Fit Rarebird's label model, and return the class scores whose argmax is `predict`.

    Without `use_thresholds`, these are the probabilities. `texts` adds TF-IDF features.
    """
    term_counts = count_terms(texts) if texts else None
    features = None if term_counts is None else Vocabulary.fit(term_counts).compute_tfidf(term_counts)
    model = LabelModel(len(class_balance), class_balance.tolist() if use_balance else None).fit(
        votes, features=features
    )
    return model.predict_proba(votes) - use_thresholds * model.cuts_


def compute_metric(dataset: str, class_scores: Floats, labels: Ints) -> float:
    """Return F1 for `F1_DATASETS`, otherwise accuracy, in percent. Ties are split evenly."""
    is_top_class = class_scores >= class_scores.max(axis=1, keepdims=True) - 1e-9
    predictions = is_top_class / is_top_class.sum(axis=1, keepdims=True)
    if dataset in F1_DATASETS:
        return 200 * predictions[labels == 1, 1].sum() / (predictions[:, 1].sum() + np.sum(labels == 1))
    return 100 * predictions[np.arange(len(labels)), labels].mean()


def benchmark_quality(data_directory: Path) -> str:
    """Return a Markdown table of each model's metric on each dataset."""
    table: dict[str, list[float]] = {}
    for dataset in (*ACCURACY_DATASETS, *F1_DATASETS):
        records = read_jsonl(data_directory / "wrench" / f"{dataset}.jsonl.gz")
        votes = np.array([record["weak_labels"] for record in records])
        labels = np.array([-1 if record["label"] is None else record["label"] for record in records])
        split = np.array([record["split"] for record in records])
        is_scored = split == ("test" if "test" in split else "valid")
        class_balance = np.bincount(labels[labels >= 0]) / np.sum(labels >= 0)
        texts = [record["text"] or "" for record in records]
        models = {
            "Majority vote": predict_majority_vote,
            "Snorkel": predict_snorkel,
            "Snorkel, balance not given": partial(predict_snorkel, use_balance=False),
            "Rarebird, votes only": predict_rarebird,
            "Rarebird, the likeliest class": partial(predict_rarebird, use_thresholds=False),
            "Rarebird, balance not given": partial(predict_rarebird, use_balance=False),
            "Rarebird, with TF-IDF where there is text": partial(
                predict_rarebird, texts=texts if any(texts) else None
            ),
        }
        scores_by_model = {title: model(votes, class_balance) for title, model in models.items()}
        scores_by_model["Snorkel, with Rarebird's cut"] = subtract_f1_threshold(scores_by_model["Snorkel"])
        for title, class_scores in scores_by_model.items():
            table.setdefault(title, []).append(
                compute_metric(dataset, class_scores[is_scored], labels[is_scored])
            )
    rows = [[title, *metrics, mean(metrics)] for title, metrics in table.items()]
    return format_markdown_table(["Label model", *ACCURACY_DATASETS, *F1_DATASETS, "mean"], rows, digits=1)


def benchmark_speed() -> str:
    """Return a Markdown table of CPU time, the best of three runs, and accuracy on synthetic votes."""
    rng, class_balance = np.random.default_rng(0), np.array([0.5, 0.5])
    labels = rng.integers(0, 2, (SPEED_SHAPE[0], 1))
    is_correct = rng.random(SPEED_SHAPE) < rng.uniform(0.5, 0.9, SPEED_SHAPE[1])
    votes = np.where(rng.random(SPEED_SHAPE) < SPEED_DENSITY, np.where(is_correct, labels, 1 - labels), -1)

    def measure_model(model: Callable[[Ints, Floats], Floats]) -> tuple[float, float]:
        model(votes[:1000], class_balance)
        durations = []
        for _ in range(3):
            started = time.process_time()
            probabilities = model(votes, class_balance)
            durations.append(time.process_time() - started)
        return min(durations), compute_metric("", probabilities, labels[:, 0])

    results = {
        "Snorkel, 100 epochs": measure_model(partial(predict_snorkel, epoch_count=100)),
        "Rarebird": measure_model(predict_rarebird),
    }
    snorkel_seconds = results["Snorkel, 100 epochs"][0]
    rows = [
        [title, seconds, f"{snorkel_seconds / seconds:.0f}x", accuracy]
        for title, (seconds, accuracy) in results.items()
    ]
    return format_markdown_table(
        ["Fit and predict, 200,000 x 120", "Seconds", "Speed", "Accuracy"], rows, digits=2
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that contains wrench/")
    print(benchmark_quality(parser.parse_args().data), benchmark_speed(), sep="\n\n")


if __name__ == "__main__":
    main()
