"""Loaders for the bundled sample data, and helpers to compare and review its results."""

import csv
from functools import cache

from rarebird.posts.inputs import iter_batches
from rarebird.review import Label, Review
from rarebird.sample import sample_file


@cache
def load_posts(name):
    """Load the posts of the sample file `name` (`train` or `stream`). Do not mutate the cached list."""
    return [post for batch in iter_batches(sample_file(f"{name}.jsonl.gz")) for post in batch.posts]


@cache
def load_gold():
    """Load the gold positives as a set of (id, entity, scenario)."""
    with sample_file("gold.csv").open(encoding="utf-8") as file:
        return {(row["id"], row["entity"], row["scenario"]) for row in csv.DictReader(file)}


def get_identity(item):
    """Return the (id, entity, scenario) of a result, alert or review item."""
    return item.id, item.entity, item.scenario


def get_sorted_scores(results):
    """Return (id, entity, scenario, score) of each result or alert, sorted to ignore arrival order."""
    return sorted((result.id, result.entity or "", result.scenario, result.score) for result in results)


def make_review(item, label=None):
    """Build a review of the review item `item`. `label` defaults to the gold label."""
    label = label or (Label.YES if get_identity(item) in load_gold() else Label.NO)
    return Review(item.id, item.scenario, label, item.entity, item.draw)
