"""Teachers for benchmarks: a disk cache for a real one, and stand-ins for a large language model."""

import csv
import runpy
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.tasks import Task
from rarebird.models.teachers import LocalTeacher, TeacherFunction
from rarebird.posts.deduplication import compute_text_key
from rarebird.review import Label, Review

CACHE_PATH = Path(tempfile.gettempdir()) / "rarebird-teacher-answers.db"


class DiskCachedTeacher(LocalTeacher):
    """The local teacher `name`, which answers each question only once across runs."""

    def __call__(self, texts: Sequence[str], descriptions: Sequence[str]) -> list[float]:
        pairs = list(zip(texts, descriptions, strict=True))
        keys = [compute_text_key("\0".join((self._name, *pair))) for pair in pairs]
        with closing(sqlite3.connect(CACHE_PATH, timeout=60, autocommit=True)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS answers (key INTEGER PRIMARY KEY, probability REAL)")
            placeholders = ",".join("?" * len(keys))
            answers = dict(database.execute(f"SELECT * FROM answers WHERE key IN ({placeholders})", keys))
            if missing := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in answers}:
                answers |= zip(missing, super().__call__(*zip(*missing.values(), strict=True)), strict=True)
                database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", answers.items())
        return [answers[key] for key in keys]


def load_simulated_teacher(task: Task) -> TeacherFunction:
    """Load `tools/simulated_teacher.py` from beside the data. Its independent errors are optimistic."""
    module = runpy.run_path(str(task.directory.parents[1] / "tools" / "simulated_teacher.py"))
    return module["SimulatedTeacher"](task.directory)


def load_recorded_answers(task: Task) -> list[Review]:
    """Return a large language model's recorded yes and no answers about the task's training posts."""
    ids, labels = {post.id for post in task.train.posts}, {1.0: Label.YES, 0.0: Label.NO}
    with (task.directory / "teacher_labels.csv").open(newline="", encoding="utf-8") as file:
        return [
            Review(row["id"], row["scenario"], labels[float(row["probability"])])
            for row in csv.DictReader(file)
            if row["id"] in ids and float(row["probability"]) in labels
        ]
