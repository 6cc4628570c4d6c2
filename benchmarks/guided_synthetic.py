"""Figures 1 to 3 of Cohen-Wang et al. 2019: `python -m benchmarks.guided_synthetic`. It needs no data."""

import argparse
from functools import cache
from itertools import islice

import numpy as np
from matplotlib.figure import Figure

from benchmarks.guided_report import format_confidence_interval, print_table, save_figure
from benchmarks.simulation.experts import LFPoolConfig, SyntheticExpert
from benchmarks.simulation.rule_writing import collect_votes, compute_majority_accuracy
from rarebird.arrays import Floats
from rarebird.schemas.selection import Strategy
from rarebird.selection.paper import PAPER_STRATEGIES

QUERY_COUNTS = np.arange(4, 101, 4)
TABLE_QUERY_COUNT = 40
LINE_STYLES = {Strategy.RANDOM: ":", Strategy.ABSTAIN: "--", Strategy.DISAGREEMENT: "-"}


def make_pool_with_ratio(ratio: float) -> LFPoolConfig:
    """Return a pool whose outside / inside fire rate is `ratio`, at the ideal case's overall rate.

    inside + (partition_count - 1) * outside = 1
    """
    inside_rate = 1 / (1 + ratio * (LFPoolConfig.partition_count - 1))
    return LFPoolConfig(inside_fire_rate=inside_rate, outside_fire_rate=ratio * inside_rate)


SWEEPS = {
    "False fire rate": {rate: LFPoolConfig(false_fire_rate=rate) for rate in (0.0, 0.1, 0.3)},
    "Outside / inside fire rate": {ratio: make_pool_with_ratio(ratio) for ratio in (0.0, 0.01, 0.1)},
    "Partitions": {count: LFPoolConfig(partition_count=count) for count in (20, 10, 40)},
}


@cache
def simulate_accuracies(pool: LFPoolConfig, strategy: Strategy, trial_count: int) -> Floats:
    """Return majority-vote accuracies of shape (trial_count, len(QUERY_COUNTS))."""
    curves = []
    for trial in range(trial_count):
        rng = np.random.default_rng(trial)
        expert = SyntheticExpert(pool, rng)
        votes = list(
            islice(
                collect_votes(strategy, expert, (pool.class_count, pool.point_count), rng), QUERY_COUNTS[-1]
            )
        )
        curves.append([compute_majority_accuracy(votes[count - 1], expert.labels) for count in QUERY_COUNTS])
    return np.array(curves)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not used")
    parser.add_argument("--trials", type=int, default=50)
    trial_count = parser.parse_args().trials
    rows = []
    for figure_number, (name, pools) in enumerate(SWEEPS.items(), start=1):
        figure = Figure((6, 3.6), layout="constrained")
        axes = figure.subplots()
        for colour_index, (value, pool) in enumerate(pools.items()):
            curves = {
                strategy: simulate_accuracies(pool, strategy, trial_count) for strategy in PAPER_STRATEGIES
            }
            for strategy, accuracies in curves.items():
                label = f"{value:g}, {strategy}"
                axes.plot(
                    QUERY_COUNTS,
                    accuracies.mean(axis=0),
                    LINE_STYLES[strategy],
                    color=f"C{colour_index}",
                    label=label,
                )
            rows.append(
                [
                    name,
                    f"{value:g}",
                    *(
                        format_confidence_interval(curve[:, QUERY_COUNTS == TABLE_QUERY_COUNT][:, 0])
                        for curve in curves.values()
                    ),
                ]
            )
        axes.set(
            title=f"Figure {figure_number}: {name.lower()}",
            xlabel="Queries",
            ylabel="Accuracy of majority vote",
        )
        axes.legend(fontsize=7, loc="lower right")
        save_figure(figure, f"guided-{figure_number}.png")
    print_table(
        f"Accuracy after {TABLE_QUERY_COUNT} queries, {trial_count} trials",
        ["Swept", "Value", *PAPER_STRATEGIES],
        rows,
    )


if __name__ == "__main__":
    main()
