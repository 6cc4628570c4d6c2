"""The precision-recall plot."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rarebird.evaluation.report import Evaluation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_COLUMNS = 3
_PANEL_INCHES = (4.0, 3.2)


def plot_precision_recall(evaluations: Sequence[Evaluation]) -> bytes:
    """Return a PNG with one panel per scenario. Where recall is unknown, the x axis counts true positives."""
    from matplotlib.figure import Figure

    row_count = math.ceil(len(evaluations) / _MAX_COLUMNS)
    column_count = math.ceil(len(evaluations) / row_count)
    figure = Figure(
        figsize=(_PANEL_INCHES[0] * column_count, _PANEL_INCHES[1] * row_count), layout="constrained"
    )
    for panel_number, evaluation in enumerate(evaluations, start=1):
        _draw_panel(figure.add_subplot(row_count, column_count, panel_number), evaluation)
    figure.axes[0].legend(fontsize="small")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(image := io.BytesIO(), format="png", dpi=110)
    return image.getvalue()


def _draw_panel(axes: Axes, evaluation: Evaluation) -> None:
    has_recall = evaluation.figures.recall is not None
    scale = evaluation.positives if has_recall else 1
    method_metrics = [
        evaluation.figures,
        *([evaluation.comparison.baseline] if evaluation.comparison else []),
    ]
    for name, curve, metrics in zip(
        ("Predictions", "Baseline"), evaluation.curves, method_metrics, strict=False
    ):
        gain_mask = np.diff(curve.true_positives, prepend=0) > 0
        recalls, precisions = curve.true_positives[gain_mask] / scale, curve.precisions[gain_mask]
        (line,) = axes.step(
            np.append(recalls[:1] * 0, recalls), np.append(precisions[:1], precisions), label=name
        )
        if metrics.precision is not None:
            point = metrics.true_positives / scale, metrics.precision
            axes.plot(*point, "o", color=line.get_color(), label=f"{name}, at its threshold")
    axes.set_title(evaluation.scenario, parse_math=False)
    axes.set(xlabel="Recall" if has_recall else "Reviewed true positives", ylabel="Precision")
    axes.set(xlim=(0, 1.02 if has_recall else None), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
