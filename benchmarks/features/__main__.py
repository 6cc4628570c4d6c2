"""The latency of each feature, on the bundled sample and on `business`."""

from benchmarks.features import client, library, public_grpc
from benchmarks.features.files import get_dataset_files
from benchmarks.report import create_parser, print_header, print_row

SUITES = {"client": client, "library": library, "grpc": public_grpc}
DATASET_NAMES = ["sample", "business"]


def format_milliseconds(seconds: float | None) -> str:
    """Format `seconds` in milliseconds, with one decimal below 10 ms, or "" for None."""
    return "" if seconds is None else f"{1000 * seconds:,.{1 if seconds < 0.01 else 0}f}"


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--sizes", nargs="+", choices=DATASET_NAMES, default=DATASET_NAMES)
    arguments = parser.parse_args()
    for name in arguments.only:
        suite = SUITES[name]
        timings = [
            list(suite.measure_features(get_dataset_files(arguments.data)[dataset]))
            for dataset in arguments.sizes
        ]
        print_header(
            f"`{name}`, ms",
            *(f"`{dataset}`: {run_label}" for dataset in arguments.sizes for run_label in suite.RUN_LABELS),
        )
        for feature_timings in zip(*timings, strict=True):
            print_row(
                feature_timings[0][0],
                *(format_milliseconds(seconds) for _, durations in feature_timings for seconds in durations),
            )


if __name__ == "__main__":
    main()
