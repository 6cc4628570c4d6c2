"""Tables and figures for the guided rule-writing benchmarks."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image
from scipy.stats import t as student

from benchmarks import report
from rarebird.arrays import Floats

FIGURE_DIRECTORY = Path(__file__).parents[1] / "docs" / "figures"


def compute_margin_of_error(trials: ArrayLike) -> Floats:
    """Return the half-width of the 95% interval of the mean over axis 0: t(0.975, n - 1) * s / sqrt(n)."""
    values = np.asarray(trials, dtype=float)
    return student.ppf(0.975, len(values) - 1) * values.std(axis=0, ddof=1) / np.sqrt(len(values))


def format_confidence_interval(trials: ArrayLike, format_spec: str = ".3f") -> str:
    """Format the mean of `trials` and its 95% margin of error as "mean ± margin"."""
    return f"{np.mean(trials):{format_spec}} ± {compute_margin_of_error(trials):{format_spec.lstrip('+')}}"


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print `title` and a Markdown table, each row as soon as it is produced."""
    print(f"\n{title}")
    report.print_header(*map(str, header))
    for cells in rows:
        report.print_row(*cells)


def save_figure(figure: Figure, name: str) -> None:
    """Save `figure` in `FIGURE_DIRECTORY` with a 64-colour palette, which cuts its size to a third."""
    FIGURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    figure.savefig(FIGURE_DIRECTORY / name, dpi=90)
    Image.open(FIGURE_DIRECTORY / name).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(
        FIGURE_DIRECTORY / name
    )
