"""A spam project written for Snorkel's API, run with Snorkel's `LabelModel`, Rarebird's, and `Detector`."""

import re
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from snorkel.labeling import LabelingFunction, LFAnalysis, PandasLFApplier, labeling_function
from snorkel.labeling.model import LabelModel as SnorkelLabelModel
from snorkel.preprocess import preprocessor

from benchmarks.report import create_parser, print_header, print_row
from rarebird.detector import Detector
from rarebird.labeling.label_model import LabelModel

ABSTAIN, HAM, SPAM = -1, 0, 1


@preprocessor()
def add_words(row):
    row.words = re.findall(r"\w+", row.text.lower())
    return row


@labeling_function()
def has_link(row):
    return SPAM if re.search(r"https?:|www\.|\.com\b", row.text) else ABSTAIN


@labeling_function(pre=[add_words])
def is_short(row):
    return HAM if len(row.words) < 6 else ABSTAIN


def vote_on_pattern(row, pattern, label):
    return label if re.search(pattern, row.text, re.IGNORECASE) else ABSTAIN


LFS = [
    has_link,
    is_short,
    *(
        LabelingFunction(pattern, vote_on_pattern, resources={"pattern": pattern, "label": label})
        for pattern, label in [
            (r"\bsubscri", SPAM),
            (r"\bcheck\b.*\bout\b", SPAM),
            (r"\b(my|our) (new )?(channel|video|page|music)", SPAM),
            (r"\b(please|plz|pls)\b", SPAM),
            (r"\b(money|free|earn)\b", SPAM),
            (r"\bsong\b", HAM),
            (r"\b(love|best|awesome)\b", HAM),
            (r"\bviews\b", HAM),
        ]
    ),
]


def run_project(label_model_class: type, train: pd.DataFrame, dev: pd.DataFrame, test: pd.DataFrame) -> dict:
    """Return the project's metrics. `label_model_class` stands for the one import that differs."""
    applier = PandasLFApplier(LFS)
    train_votes, test_votes = (applier.apply(frame, progress_bar=False) for frame in (train, test))
    started = time.process_time()
    fitted_model = label_model_class(cardinality=2, verbose=False, device="cpu")
    fitted_model.fit(train_votes, dev.label.to_numpy(), n_epochs=500, lr=0.01, seed=123, progress_bar=False)
    fit_seconds = time.process_time() - started
    label_model = label_model_class(cardinality=2)
    with tempfile.TemporaryDirectory() as directory:
        fitted_model.save(path := str(Path(directory, "label_model")))
        label_model.load(path)
    summary = LFAnalysis(train_votes, LFS).lf_summary(est_weights=label_model.get_weights())
    metrics = label_model.score(test_votes, test.label.to_numpy(), tie_break_policy="random")
    train_metrics = label_model.score(train_votes, train.label.to_numpy(), tie_break_policy="random")

    predictions = label_model.predict(train_votes, tie_break_policy="abstain")
    is_labeled = (predictions != ABSTAIN) & (train_votes != ABSTAIN).any(axis=1)
    vectorizer = CountVectorizer(ngram_range=(1, 2)).fit(train.text)
    classifier = LogisticRegression(max_iter=1000)
    classifier.fit(vectorizer.transform(train.text[is_labeled]), predictions[is_labeled])
    return {
        "Label model accuracy": metrics["accuracy"],
        "Label model accuracy, train split": train_metrics["accuracy"],
        "Classifier accuracy": classifier.score(vectorizer.transform(test.text), test.label),
        "Mean LF weight": summary["Learned Weight"].mean(),
        "Fit, CPU seconds": fit_seconds,
    }


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data
    comments = pd.read_json(data_directory / "wrench" / "youtube.jsonl.gz", lines=True)
    splits = [comments[comments.split == split] for split in ("train", "valid", "test")]
    results = [run_project(model_class, *splits) for model_class in (SnorkelLabelModel, LabelModel)]
    print_header("YouTube spam, test split", "Snorkel", "Rarebird")
    for name in results[0]:
        print_row(name, *(f"{result[name]:.3f}" for result in results))
    train, _, test = splits
    print_header("`Detector(LFS)`, with no labels", "Test accuracy", "Train accuracy")
    for encoder in ("none", "auto"):
        detector = Detector(LFS, encoder=encoder).fit(train.drop(columns="label"))
        accuracies = [
            (detector.predict_scores(frame).argmax(axis=1) == frame.label).mean() for frame in (test, train)
        ]
        print_row(f"Encoder {encoder}", *(f"{accuracy:.3f}" for accuracy in accuracies))


if __name__ == "__main__":
    main()
