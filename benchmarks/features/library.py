"""Time each feature of the library twice, with the default encoder and no service running."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import polars as pl

from benchmarks.business import load_posts
from benchmarks.features.files import SCENARIO, DatasetFiles, Timings
from benchmarks.report import measure_seconds
from rarebird.detector import Detector
from rarebird.evaluation.plots import plot_precision_recall
from rarebird.labeling.label_model import LabelModel
from rarebird.posts.candidates import Candidates
from rarebird.rules.generator import LFGenerator
from rarebird.rules.rule import ANCHOR, Rule
from rarebird.tables import FORMATS, write_table

RUN_LABELS = ("first", "again")


def run_in_subprocess(script: str) -> None:
    """Run `script` in a new interpreter, after importing `Detector`."""
    command = [sys.executable, "-c", f"from rarebird.detector import Detector; {script}"]
    subprocess.run(command, check=True)


def iter_features(files: DatasetFiles, output_directory: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield (name, call). The setup between two yields is not timed."""
    yield "Start Python and import `Detector`", partial(run_in_subprocess, "")
    yield "Read posts: gzipped JSON Lines", partial(load_posts, files.stream)
    posts = load_posts(files.stream)
    rows = [{"id": post.id, "text": post.text} for post in posts]
    for format in FORMATS:
        (file := output_directory / f"posts.{format}").write_bytes(write_table(rows, ["id", "text"], format))
        yield f"Read posts: {format}", partial(load_posts, file)
    yield "Read the sheet", partial(Detector, files.sheet)
    yield "Read the sheet and entities", partial(Detector, files.sheet, files.entities)

    detector = Detector(files.sheet)
    yield "Make a guide", partial(detector.guide, files.train, SCENARIO)
    guide = detector.guide(files.train, SCENARIO)
    yield "Its `next`", guide.next
    yield "Its suggestions", partial(guide.suggest, 10)
    yield "Fit", partial(detector.fit, files.train)
    edited_rules = [*detector.rules, Rule(SCENARIO, ANCHOR, 1, "snaps up")]
    yield "Fit with one more rule", lambda: Detector(edited_rules).fit(files.train)

    alerts, texts = detector.predict(posts), [post.text for post in posts]
    for name, posts_input in {
        "a file": files.stream,
        "`Post` values": posts,
        "a pandas DataFrame": pd.DataFrame(rows),
        "a polars DataFrame": pl.DataFrame(rows),
        "a list of texts": texts,
        "one text that alerts": [alerts[0].text],
        "one text that the screen drops": ["Rain again"],
        "no posts": [],
    }.items():
        yield f"Predict: {name}", partial(detector.predict, posts_input)
    yield "Predict, with scores", partial(detector.predict, posts, scores=True)
    yield "Alerts to a pandas DataFrame", partial(pd.DataFrame, alerts)
    yield "Evaluate", partial(detector.evaluate, posts, files.gold)
    yield "Plot it", partial(plot_precision_recall, detector.evaluate(posts, files.gold))
    yield "Export labels", detector.export_labels
    yield "Save", partial(detector.save, detector_path := str(output_directory / "detector"))
    yield "Load", partial(Detector.load, detector_path)
    script = f"assert Detector.load({detector_path!r}).predict([{alerts[0].text!r}])"
    yield "Start Python, load, and predict one text", partial(run_in_subprocess, script)
    votes = (
        LFGenerator(detector.rules).apply(Candidates.from_posts(posts)).compute_votes(SCENARIO).to_snorkel()
    )
    yield "The label model alone", lambda: LabelModel().fit(votes).predict_proba(votes)


def measure_features(files: DatasetFiles) -> Timings:
    """Yield each feature's timings."""
    with TemporaryDirectory() as output_directory:
        for name, call in iter_features(files, Path(output_directory)):
            yield name, [measure_seconds(call) for _ in RUN_LABELS]
