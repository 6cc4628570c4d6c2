"""The corpora of the suite."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.business import load_posts
from rarebird.posts.post import Post
from rarebird.review_file import read_gold
from rarebird.rules.rule import Rule
from rarebird.rules.sheet_file import read_sheet

CORPUS_NAMES = ("business", "airline", "news", "emotions", "disasters")


@dataclass(frozen=True)
class Split:
    """Posts, and the ids of the positives among them by scenario."""

    posts: list[Post]
    positive_ids: dict[str, set[str]]

    def select_half(self, half_index: int) -> Split:
        """Return half 0 or 1 of the posts, by a hash of the id."""
        posts = [post for post in self.posts if zlib.crc32(post.id.encode()) % 2 == half_index]
        ids = {post.id for post in posts}
        return Split(posts, {scenario: positives & ids for scenario, positives in self.positive_ids.items()})


@dataclass(frozen=True)
class Task:
    """A corpus's directory, its sheet, its descriptions and its two splits."""

    directory: Path
    rules: list[Rule]
    descriptions: list[Rule]
    train: Split
    test: Split


def _load_split(directory: Path, name: str) -> Split:
    # `airline` labels the posts of `business`.
    paths = directory / f"{name}.jsonl.gz", directory.parent / "business" / f"{name}.jsonl.gz"
    positive_ids = defaultdict(set)
    for review in read_gold((directory / f"{name}_gold.csv").read_bytes()):
        positive_ids[review.scenario].add(review.id)
    return Split(load_posts(next(filter(Path.exists, paths))), dict(sorted(positive_ids.items())))


def load_task(directory: Path, is_dev: bool = False) -> Task:
    """Load the corpus in `directory`. If `is_dev`, the two halves of its train split are the splits."""
    rules, descriptions = (
        read_sheet((directory / name).read_bytes()) for name in ("rules.csv", "descriptions.csv")
    )
    train = _load_split(directory, "train")
    task = Task(directory, rules, descriptions, train.select_half(0), train.select_half(1))
    return task if is_dev else replace(task, train=train, test=_load_split(directory, "test"))
