"""Quality on the suite's five corpora: `python -m benchmarks.suite DATA [SYSTEM ...]`.

A cell is average precision / recall at precision 0.8, as a mean over the corpus's scenarios. Rarebird's
scores come from `Detector.predict`, so they include the losses of the cascade.
"""

from functools import cache
from statistics import mean

import numpy as np

from benchmarks import peer, setfit_peer
from benchmarks.business import Scores, group_scores_by_scenario
from benchmarks.corpora import install_cached_encoder
from benchmarks.report import create_parser, print_header, print_row
from benchmarks.simulation.reviewers import fit_with_reviews
from benchmarks.simulation.teachers import DiskCachedTeacher, load_recorded_answers, load_simulated_teacher
from benchmarks.tasks import CORPUS_NAMES, Task, load_task
from rarebird.detector import Detector
from rarebird.evaluation.metrics import PrecisionRecallCurve
from rarebird.options import AUTO_ENCODER, DEFAULT_TEACHER

DEFAULT_SYSTEMS = ["snorkel", "rules"]
_get_default_teacher = cache(lambda: DiskCachedTeacher(DEFAULT_TEACHER))


def fit_detector(system: str, task: Task, encoder: str) -> Detector:
    """Train on the parts of `system`: rules, descriptions with a teacher, reviews or recorded answers."""
    parts = system.split("+")
    rules = task.rules if "rules" in parts else []
    if "teacher" in parts or "simulated" in parts:
        teacher = _get_default_teacher() if "teacher" in parts else load_simulated_teacher(task)
        detector = Detector([*rules, *task.descriptions], (), encoder, teacher)
    else:
        detector = Detector(rules, (), encoder)
    if "reviews" in parts:
        fit_with_reviews(detector, task.train)
        return detector
    return detector.fit(task.train.posts, load_recorded_answers(task) if "recorded" in parts else ())


def compute_scores(system: str, task: Task, encoder: str) -> Scores:
    """Train `system`, and return its scores on the test split."""
    if system == "setfit":
        return setfit_peer.compute_scores(
            task, fit_with_reviews(Detector(task.rules, (), encoder), task.train)
        )
    if system != "snorkel":
        detector = fit_detector(system, task, encoder)
        return group_scores_by_scenario(detector.predict(task.test.posts, scores=True))
    ids = [post.id for post in task.test.posts]
    scores = peer.compute_scores(task.rules, task.train.posts, task.train.positive_ids, task.test.posts)
    return {scenario: dict(zip(ids, values.tolist(), strict=True)) for scenario, values in scores.items()}


def measure_ranking(scores: Scores, task: Task) -> tuple[float, float]:
    """Return the mean average precision, and the mean recall at precision 0.8."""
    curves = [PrecisionRecallCurve(scores[name], ids) for name, ids in task.test.positive_ids.items()]
    return (
        mean(curve.compute_average_precision() or 0 for curve in curves),
        mean(curve.compute_recall_at_precision(0.8) or 0 for curve in curves),
    )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "systems",
        nargs="*",
        default=DEFAULT_SYSTEMS,
        help="`snorkel`, `setfit`, or any of rules, teacher, simulated, reviews and recorded, joined by +",
    )
    parser.add_argument("--dev", action="store_true", help="train and test on the halves of the train splits")
    parser.add_argument("--corpora", nargs="+", default=CORPUS_NAMES)
    parser.add_argument("--encoder", default=AUTO_ENCODER)
    arguments = parser.parse_args()
    tasks = [load_task(arguments.data / name, arguments.dev) for name in arguments.corpora]
    install_cached_encoder()
    print_header("System", *arguments.corpora, "Mean")
    for system in arguments.systems:
        metrics = [measure_ranking(compute_scores(system, task, arguments.encoder), task) for task in tasks]
        cells = [f"{first:.3f} / {second:.3f}" for first, second in (*metrics, np.mean(metrics, axis=0))]
        print_row(system, *cells)


if __name__ == "__main__":
    main()
