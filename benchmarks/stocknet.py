"""Ranking by entity on `stocknet`, with and without descriptions: `python -m benchmarks.stocknet DATA`.

The test set is the model-labelled `stocknet_labels.csv`, whose posts are left out of training. It consists
mostly of earlier alerts, so it does not measure recall. The sheet is the bundled sample's.
"""

import csv

from sklearn.metrics import average_precision_score

from benchmarks.business import load_posts
from benchmarks.corpora import install_cached_encoder
from benchmarks.report import create_parser, print_header, print_row
from benchmarks.simulation.teachers import DiskCachedTeacher
from rarebird.detector import Detector
from rarebird.options import DEFAULT_TEACHER
from rarebird.posts.entity import build_name_resolver
from rarebird.rules.rule import DESCRIPTION, Rule
from rarebird.rules.sheet_file import read_sheet
from rarebird.sample import sample_file

TRAINING_POST_COUNT = 40_000
DESCRIPTIONS = {
    "M&A": "{entity} is acquiring, merging with or being acquired by another company.",
    "Partnership": "{entity} forms a partnership with another organisation.",
    "Product Launch": "{entity} launches a new product.",
}


def main() -> None:
    directory = create_parser(__doc__).parse_args().data / "mentions"
    with (directory / "stocknet_labels.csv").open(newline="", encoding="utf-8") as file:
        labels = [row for row in csv.DictReader(file) if row["label"] in ("yes", "no")]
    posts, test_ids = load_posts(directory / "stocknet.jsonl.gz"), {row["id"] for row in labels}
    train_posts = [post for post in posts if post.id not in test_ids][:TRAINING_POST_COUNT]
    rules = read_sheet(sample_file("rules.xlsx").read_bytes())
    descriptions = [Rule(scenario, DESCRIPTION, 1, sentence) for scenario, sentence in DESCRIPTIONS.items()]
    install_cached_encoder()
    print_header("Average precision", *DESCRIPTIONS)
    for name, sheet in (("Rules", rules), ("Rules and descriptions", rules + descriptions)):
        detector = Detector(sheet, directory / "companies.csv", teacher=DiskCachedTeacher(DEFAULT_TEACHER))
        results = detector.fit(train_posts).predict(
            [post for post in posts if post.id in test_ids], scores=True
        )
        scores = {(result.id, result.entity, result.scenario): result.score for result in results}
        resolve_name, cells = build_name_resolver(detector.entities), []
        for scenario in DESCRIPTIONS:
            rows = [row for row in labels if row["scenario"] == scenario]
            row_scores = [scores.get((row["id"], resolve_name(row["entity"]), scenario), 0) for row in rows]
            cells.append(
                f"{average_precision_score([row['label'] == 'yes' for row in rows], row_scores):.3f}"
            )
        print_row(name, *cells)


if __name__ == "__main__":
    main()
