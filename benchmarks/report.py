"""Argument parsing, timing, and Markdown tables that are printed row by row."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path


def create_parser(description: str | None, with_home: bool = False) -> argparse.ArgumentParser:
    """Create a parser with the `data` argument and, if `with_home`, the `--home` option."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the directory that contains business/")
    if with_home:
        parser.add_argument("--home", type=Path, help="keep the stack's state here, to train only once")
    return parser


def measure_seconds(function: Callable[[], object], run_count: int = 1) -> float:
    """Return the median wall-clock time of `run_count` calls of `function`."""

    def time_one_run() -> float:
        started = time.perf_counter()
        function()
        return time.perf_counter() - started

    return sorted(time_one_run() for _ in range(run_count))[run_count // 2]


def print_row(*cells: object) -> None:
    """Print and flush one Markdown table row."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names: str) -> None:
    """Start a Markdown table with the columns `names`."""
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
