"""Accuracy at distinguishing the entities of one headline: `python -m benchmarks.sentfin DATA`.

The test set is SEntFiN's headlines that are positive for one entity and negative for another. Training uses
the other headlines, without labels.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.corpora import read_jsonl
from rarebird.detector import Detector
from rarebird.evaluation.text import format_markdown_table
from rarebird.labeling.intervals import compute_clopper_pearson_interval
from rarebird.options import AUTO_ENCODER
from rarebird.posts.entity import Entity
from rarebird.posts.names import merge_entities
from rarebird.posts.post import Post
from rarebird.rules.sheet_file import read_sheet
from rarebird.schemas.results import Result

SHEET_PATH = Path(__file__).parent / "sheets/sentfin.csv"
POLAR_LABELS = {"positive", "negative"}
SCORE_GETTERS: dict[str, Callable[[Result], float]] = {
    "final score": lambda result: result.score,
    "label model alone": lambda result: result.why.label_model,
    "end model alone": lambda result: result.why.end_model or 0,
}


def find_result(row: dict, results: list[Result]) -> Result | None:
    """Return the post-level result, or that of the entity with `row`'s name or an overlapping span."""
    start, end = row["entity_span"] or (0, 0)
    matches = (
        result
        for result in results
        if result.entity in (None, row["entity"])
        or any(span.start < end and start < span.end for span in result.why.entity_spans)
    )
    return next(matches, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder", default=AUTO_ENCODER)
    arguments = parser.parse_args()
    headlines = defaultdict(list)
    for row in read_jsonl(arguments.data / "mentions/sentfin.jsonl.gz"):
        headlines[str(row["doc"])].append(row)
    mixed_headlines = {
        doc: rows for doc, rows in headlines.items() if {row["label"] for row in rows} >= POLAR_LABELS
    }
    test_posts = [Post(doc, rows[0]["text"]) for doc, rows in mixed_headlines.items()]
    test_texts = {post.text for post in test_posts}
    train_posts = [
        Post(doc, rows[0]["text"]) for doc, rows in headlines.items() if rows[0]["text"] not in test_texts
    ]
    test_rows = [row for rows in mixed_headlines.values() for row in rows if row["label"] in POLAR_LABELS]
    is_positive = np.array([row["label"] == "positive" for row in test_rows])
    entities = merge_entities(Entity(row["entity"]) for rows in headlines.values() for row in rows)

    table = []
    for unit, tracked_entities in (("By post", []), ("By entity", entities)):
        detector = Detector(read_sheet(SHEET_PATH.read_bytes()), tracked_entities, arguments.encoder).fit(
            train_posts
        )
        results = defaultdict(list)
        for result in detector.predict(test_posts, scores=True):
            results[result.id].append(result)
        row_results = [find_result(row, results[str(row["doc"])]) for row in test_rows]
        for name, get_score in SCORE_GETTERS.items():
            correct_count = int(
                np.sum(
                    [result is not None and get_score(result) > 0.5 for result in row_results] == is_positive
                )
            )
            interval = "{:.2f} to {:.2f}".format(
                *compute_clopper_pearson_interval(correct_count, len(test_rows))
            )
            table.append(
                [f"{unit}: {name}", correct_count / len(test_rows), interval, row_results.count(None)]
            )
    print(
        f"{len(test_posts)} headlines, {len(test_rows)} entities; "
        f"trained on {len(train_posts):,} headlines.\n"
    )
    print(format_markdown_table(["Judged", "Accuracy", "95% interval", "No result, so called bad"], table))


if __name__ == "__main__":
    main()
