"""Snorkel, the baseline for every measurement on `business`."""

import re
import time
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from snorkel.labeling import LabelingFunction, LFApplier
from snorkel.labeling.model import LabelModel

from rarebird.posts.candidates import Candidates
from rarebird.posts.post import Post
from rarebird.rules.generator import LFGenerator
from rarebird.rules.lf import ONCE, LFRole
from rarebird.rules.rule import ALL, ANCHOR, SUPPORTER, Rule

_MAX_TIMED_POSTS = 15_000
_GENERAL_POSTS_PER_ANCHORED_POST = 10


def build_regex_lfs(rules: Sequence[Rule], flags: int = 0) -> list[LabelingFunction]:
    """Build an LF per scenario pattern, and per anchor within 2, 5 and 10 words of each supporter."""
    patterns = [
        (rf"\b(?:{rule.pattern})\b", rule.polarity) for rule in rules if rule.pattern and rule.scenario != ALL
    ]
    for anchor, supporter, max_distance in product(rules, rules, (2, 5, 10)):
        if (anchor.type, supporter.type, anchor.scenario) == (ANCHOR, SUPPORTER, supporter.scenario):
            gap = rf"(?:\W+\w+){{0,{max_distance - 1}}}\W+"
            first, second = f"(?:{anchor.pattern})", f"(?:{supporter.pattern})"
            patterns.append((rf"\b(?:{first}{gap}{second}|{second}{gap}{first})\b", 1))

    def build_lf(index: int, pattern: str, polarity: int) -> LabelingFunction:
        search, label = re.compile(pattern, flags).search, int(polarity > 0)
        return LabelingFunction(f"lf{index}", lambda text: label if search(text) else -1)

    return [build_lf(index, *pair) for index, pair in enumerate(patterns)]


def measure_throughput(rules: Sequence[Rule], posts: Sequence[Post], flags: int = 0) -> float:
    """Return the posts per second of `LFApplier` at its fastest: in memory, no pandas, lowercased once.

    `flags=re.ASCII` is faster still, but then matches `caf` in "café", which Rarebird must not.
    """
    applier, timed_posts = LFApplier(build_regex_lfs(rules, flags)), posts[:_MAX_TIMED_POSTS]
    started = time.perf_counter()
    applier.apply([post.text.lower() for post in timed_posts], progress_bar=False)
    return len(timed_posts) / (time.perf_counter() - started)


def compute_scores(
    rules: Sequence[Rule],
    train_posts: Sequence[Post],
    positives: dict[str, set[str]],
    test_posts: Sequence[Post],
) -> dict[str, np.ndarray]:
    """Return test scores by scenario from LabelModel, then TF-IDF logistic regression on a rebalanced set.

    The baseline is given the true class balance, and uses the hyperparameters with the best average precision
    on `positives`, the train split's gold labels.
    """
    generator, rng = LFGenerator(rules), np.random.default_rng(0)
    scan = generator.apply(Candidates.from_posts(train_posts))
    tfidf = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    features = tfidf.fit_transform([post.text for post in train_posts])
    models: dict[tuple[bool, float], dict[str, tuple[float, LogisticRegression]]] = {}
    for scenario in generator.scenarios:
        votes = scan.compute_votes(scenario)
        is_positive = np.array([post.id in positives[scenario] for post in train_posts])
        anchored_rows = np.flatnonzero(votes.get_fired_mask(LFRole.ANCHOR, 1))
        rows = np.union1d(
            anchored_rows, rng.choice(len(train_posts), _GENERAL_POSTS_PER_ANCHORED_POST * len(anchored_rows))
        )
        for use_variants in (False, True):
            columns = [use_variants or lf.variant == ONCE or lf.role == LFRole.BROAD for lf in votes.lfs]
            label_matrix, label_model = votes.take(rows).to_snorkel()[:, columns], LabelModel(verbose=False)
            base_rate = is_positive[rows].mean()
            label_model.fit(
                label_matrix,
                class_balance=[1 - base_rate, base_rate],
                n_epochs=500,
                seed=0,
                progress_bar=False,
            )
            soft_labels = label_model.predict_proba(label_matrix)[:, 1] * np.isin(rows, anchored_rows)
            for inverse_regularization in (1.0, 10.0):
                end_model = LogisticRegression(alpha=1 / inverse_regularization, solver="newton-cg").fit(
                    sparse.vstack([features[rows]] * 2),
                    np.repeat([1, 0], len(rows)),
                    np.r_[soft_labels, 1 - soft_labels],
                )
                average_precision = average_precision_score(
                    is_positive, end_model.decision_function(features)
                )
                models.setdefault((use_variants, inverse_regularization), {})[scenario] = (
                    average_precision,
                    end_model,
                )
    best_models = max(
        models.values(),
        key=lambda by_scenario: sum(average_precision for average_precision, _ in by_scenario.values()),
    )
    test_features = tfidf.transform([post.text for post in test_posts])
    return {
        scenario: end_model.predict_proba(test_features)[:, 1]
        for scenario, (_, end_model) in best_models.items()
    }
