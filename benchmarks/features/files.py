"""The input files and the result type that the feature suites share."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.business import BusinessDataset
from rarebird.sample import sample_file

SCENARIO = "M&A"
"""A scenario that is in the sheets of both datasets."""

Timings = Iterator[tuple[str, list[float | None]]]
"""Each feature's name, and its seconds for each of the suite's `RUN_LABELS`; None if not applicable."""


class DatasetFiles(NamedTuple):
    """The input files of one dataset."""

    train: Path
    stream: Path
    sheet: Path
    gold: Path
    entities: Path


def get_dataset_files(data_directory: Path) -> dict[str, DatasetFiles]:
    """Return the files of the datasets "sample" and "business"."""
    business, companies = BusinessDataset(data_directory), data_directory / "mentions" / "companies.csv"
    names = "train.jsonl.gz", "stream.jsonl.gz", "rules.xlsx", "gold.csv", "entities.csv"
    return {
        "sample": DatasetFiles(*map(sample_file, names)),
        "business": DatasetFiles(
            business.train_file,
            business.test_file,
            business.sheet_file,
            business.get_gold_file("test"),
            companies,
        ),
    }
