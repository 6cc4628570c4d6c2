"""The `business` dataset, and ranking metrics on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from statistics import mean

from rarebird.evaluation.metrics import PrecisionRecallCurve
from rarebird.posts.inputs import iter_batches
from rarebird.posts.post import Post
from rarebird.review import Review
from rarebird.review_file import read_gold
from rarebird.rules.rule import Rule
from rarebird.rules.sheet_file import read_sheet
from rarebird.schemas.results import Result

Scores = dict[str, dict[str, float]]
"""Scores by scenario, then by post id."""


def load_posts(path: Path) -> list[Post]:
    """Read every post of the file at `path`."""
    return [post for batch in iter_batches(path) for post in batch.posts]


class BusinessDataset:
    """The sheet, posts and gold labels under `data_directory`/business, loaded on first use."""

    def __init__(self, data_directory: Path) -> None:
        self.data_directory, directory = data_directory, data_directory / "business"
        self.sheet_file, self.train_file, self.test_file = (
            directory / name for name in ("rules.csv", "train.jsonl.gz", "test.jsonl.gz")
        )

    @cached_property
    def rules(self) -> list[Rule]:
        return read_sheet(self.sheet_file.read_bytes())

    @cached_property
    def train_posts(self) -> list[Post]:
        return load_posts(self.train_file)

    @cached_property
    def test_posts(self) -> list[Post]:
        return load_posts(self.test_file)

    def get_gold_file(self, split: str) -> Path:
        """Return the path of the gold labels of `split`, which is "train" or "test"."""
        return self.sheet_file.with_name(f"{split}_gold.csv")

    def load_gold(self, split: str) -> list[Review]:
        """Read the gold labels of `split`, which list only the positives."""
        return read_gold(self.get_gold_file(split).read_bytes())

    def load_positive_ids(self, split: str) -> dict[str, set[str]]:
        """Return the positive post ids of `split` by scenario, with scenarios in sorted order."""
        positive_ids = defaultdict(set)
        for review in self.load_gold(split):
            positive_ids[review.scenario].add(review.id)
        return dict(sorted(positive_ids.items()))


def group_scores_by_scenario(results: Iterable[Result]) -> Scores:
    """Index the scores of `results` by scenario, then by post id."""
    scores: Scores = defaultdict(dict)
    for result in results:
        scores[result.scenario][result.id] = result.score
    return scores


def format_ranking_metrics(
    scores: Mapping[str, Mapping[str, float]], positives: Mapping[str, set[str]]
) -> list[str]:
    """Format the mean average precision and the mean recall at precision 0.8, over scenarios."""
    curves = [PrecisionRecallCurve(scores[name], ids) for name, ids in positives.items()]
    return [
        f"{mean(curve.compute_average_precision() for curve in curves):.3f}",
        f"{mean(curve.compute_recall_at_precision(0.8) for curve in curves):.3f}",
    ]
