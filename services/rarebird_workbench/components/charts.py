"""ECharts charts. The colours suit both themes, and the built-in tooltips escape every name."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from nicegui import ui

from rarebird.schemas.alerts import AlertVolume, DriftMetric
from rarebird.schemas.releases import ScenarioRelease
from rarebird_workbench import formatting

_TEXT_COLOUR, _GRID_COLOUR = "#7c8794", "rgba(124, 135, 148, 0.2)"
_TEAL, _AMBER, _BLUE = "#14a394", "#d9890b", "#5b82ee"
_PALETTE = [_TEAL, _BLUE, _AMBER, "#c266d1", "#e2626b", "#7da636", "#3aa8d8", _TEXT_COLOUR]
_MAX_DAYS, _MAX_STATIC_LEGEND_ITEMS = 30, 6
_GRID = {"left": 4, "right": 16, "top": 36, "bottom": 4, "outerBoundsMode": "same"}
_LEGEND = {"top": 0, "left": 0, "itemWidth": 14, "itemHeight": 8, "textStyle": {"color": _TEXT_COLOUR}}


def _build_axis(axis_type: str, **overrides: object) -> dict[str, Any]:
    line_style = {"lineStyle": {"color": _GRID_COLOUR}}
    style = {
        "axisLabel": {"color": _TEXT_COLOUR},
        "axisLine": line_style,
        "splitLine": line_style,
        "axisTick": {"show": False},
    }
    return {
        "type": axis_type,
        "nameLocation": "middle",
        "nameTextStyle": {"color": _TEXT_COLOUR},
        **style,
        **overrides,
    }


def _render_chart(label: str, height: int, **options: object) -> None:
    defaults = {
        "color": _PALETTE,
        "animation": False,
        "textStyle": {"fontFamily": "Roboto, sans-serif"},
        "grid": _GRID,
        "legend": _LEGEND,
        "tooltip": {"trigger": "axis", "confine": True},
    }
    chart = ui.echart(defaults | options, renderer="svg").style(f"height: {height}px").props("role=img")
    chart.props["aria-label"] = label


def render_precision_chart(scenario: ScenarioRelease) -> None:
    """Plot estimated precision against alert volume, with the target, gate and any audit result."""
    gate, curve, volume = scenario.gate, scenario.summary.curve, round(scenario.alerts_per_100k, 1)
    points = [[round(point.alerts_per_100k, 1), round(100 * point.precision, 1)] for point in curve]
    marks = [
        {
            "yAxis": 100 * gate.target,
            "label": {
                "formatter": f"Target {formatting.format_target(gate.target)}",
                "position": "insideStartBottom",
            },
        },
        {"xAxis": volume, "label": {"formatter": "Gate", "position": "insideStartTop"}},
    ]
    mark_line = {
        "symbol": "none",
        "silent": True,
        "lineStyle": {"color": _TEXT_COLOUR},
        "label": {"color": _TEXT_COLOUR},
        "data": marks,
    }
    series: list[dict[str, Any]] = [
        {"name": "Estimated", "type": "line", "showSymbol": False, "data": points, "markLine": mark_line}
    ]
    if measurement := gate.measured_precision:
        interval = [
            [volume, math.floor(100 * measurement.lower)],
            [volume, math.ceil(100 * measurement.upper)],
        ]
        audited_point = [[volume, round(100 * measurement.estimate, 1)]]
        series += [
            {"name": "Measured", "type": "scatter", "symbolSize": 9, "data": audited_point, "color": _BLUE},
            {
                "name": "95% interval",
                "type": "line",
                "symbol": "rect",
                "symbolSize": [12, 2],
                "data": interval,
                "color": _BLUE,
            },
        ]
    _render_chart(
        f"Precision against alert volume for {gate.scenario}",
        240,
        xAxis=_build_axis("value", name="Alerts in 100,000 posts", nameGap=26),
        yAxis=_build_axis("value", name="Precision, %", nameGap=34, min=0, max=100),
        series=series,
    )


def render_volume_chart(volumes: Sequence[AlertVolume]) -> None:
    """Plot daily alert counts by scenario, up to the newest alert and including days with none.

    `volumes` must not be empty.
    """
    counts = Counter({(volume.day, volume.scenario): volume.alerts for volume in volumes})
    first_day, last_day = (
        date.fromisoformat(aggregate(volume.day for volume in volumes)) for aggregate in (min, max)
    )
    day_count = min(max((last_day - first_day).days + 1, 7), _MAX_DAYS, last_day.toordinal())
    days = [last_day - timedelta(offset) for offset in reversed(range(day_count))]
    series = [
        {"name": name, "type": "bar", "stack": "all", "data": [counts[day.isoformat(), name] for day in days]}
        for name in sorted({volume.scenario for volume in volumes})
    ]
    legend_height = 20 if len(series) > _MAX_STATIC_LEGEND_ITEMS else 22 * math.ceil(len(series) / 3)
    _render_chart(
        "Alerts per day, by scenario",
        170 + legend_height,
        grid=_GRID | {"top": 16 + legend_height},
        legend=_LEGEND | {"type": "plain" if len(series) <= _MAX_STATIC_LEGEND_ITEMS else "scroll"},
        xAxis=_build_axis(
            "category", data=[f"{day.day} {day:%b}" for day in days], splitLine={"show": False}
        ),
        yAxis=_build_axis("value", minInterval=1, splitNumber=3),
        series=series,
    )


def render_drift_chart(metrics: Sequence[DriftMetric]) -> None:
    """Plot each metric's training rate beside its recent rate."""
    names = [f"{metric.scenario}\n{metric.name}" for metric in metrics]
    labels = {"color": _TEXT_COLOUR, "width": 170, "lineHeight": 14, "overflow": "truncate", "interval": 0}
    _render_chart(
        "Rates at training and lately, in 100,000 posts",
        84 + 36 * len(metrics),
        xAxis=_build_axis("value", name="In 100,000 posts", nameGap=24, splitNumber=2),
        yAxis=_build_axis("category", data=names, inverse=True, axisLabel=labels, splitLine={"show": False}),
        series=[
            {
                "name": "At training",
                "type": "bar",
                "color": _TEXT_COLOUR,
                "data": [round(metric.training) for metric in metrics],
            },
            {
                "name": "Lately",
                "type": "bar",
                "color": _TEAL,
                "data": [round(metric.recent) for metric in metrics],
            },
        ],
    )
