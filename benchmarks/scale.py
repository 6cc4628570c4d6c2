"""Import time, training time, latency and peak memory, on `business` and on ten times as many posts."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.business import BusinessDataset
from benchmarks.report import create_parser, measure_seconds, print_header, print_row
from benchmarks.stacks import create_stack
from rarebird.client import Client
from rarebird.posts.post import Post
from rarebird.rules.rule import SUPPORTER, Rule
from rarebird_runtime.index_stores import MIN_STORED_POSTS
from tests.stack import Stack, wait_until

# Each pattern is used once, so that it misses the labeler's cache as an analyst's would.
PATTERNS = ("takeover|buyout", "steps? down", "price target", "files? suit", "to (buy|acquire)")
SENTENCE = "A company agrees to buy a rival."
_INDEXING_TIMEOUT = 3600


def expand_posts(posts: Sequence[Post], factor: int) -> Iterator[Post]:
    """Yield `posts`, then crossovers of two random posts, up to `factor` times the original count."""
    yield from posts
    rng, words = random.Random(0), [post.text.split() for post in posts]
    for index in range((factor - 1) * len(posts)):
        start, end, split_fraction = rng.choice(words), rng.choice(words), rng.uniform(0.3, 0.7)
        yield Post(
            f"r{index}",
            " ".join(
                [*start[: round(split_fraction * len(start))], *end[round(split_fraction * len(end)) :]]
            ),
        )


def read_peak_memory_mib(pid: int) -> float:
    """Return the peak resident set size of process `pid` in MiB, with mapped files (VmHWM; Linux only)."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


class StackMeasurements:
    """The measurements of one home directory, by row label. Peak memory is the maximum over all starts."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.values: dict[str, float] = {}
        self.peaks: dict[str, float] = {}

    def _read_pids(self) -> dict[str, int]:
        return {service["name"]: service["pid"] for service in self._stack.get_status()["services"]}

    @contextmanager
    def start_stack(self) -> Iterator[Client]:
        """Start the stack, yield a client, record each process's peak memory and stop the stack."""
        with self._stack, self._stack.create_client("default") as client:
            pids = self._read_pids()
            yield client
            # This raises if a process was killed for running out of memory, because its pid no longer exists.
            for name, pid in pids.items():
                label = f"Peak memory of {name}, MiB"
                self.peaks[label] = max(self.peaks.get(label, 0), read_peak_memory_mib(pid))

    def measure_training(self, business: BusinessDataset, file: Path, encoder: str | None) -> None:
        """Import `file` and the sheet, train, and wait until the worker has stored the corpus index."""
        values, log_file = self.values, self._stack.home / "logs" / "labeler-worker.log"
        with self.start_stack() as client:
            values["Import, s"] = measure_seconds(partial(client.import_posts, file))
            sheet_seconds = measure_seconds(partial(client.import_sheet, business.sheet_file))
            values["Training, s"] = measure_seconds(partial(client.train, encoder=encoder))
            values["Import and training, s"] = values["Import, s"] + sheet_seconds + values["Training, s"]
            values["Posts"] = post_count = client.get_project().posts
            values["Indexing in the background, s"] = measure_seconds(
                lambda: wait_until(
                    lambda: post_count < MIN_STORED_POSTS or "is indexed" in log_file.read_text(),
                    _INDEXING_TIMEOUT,
                )
            )
        index_files = self._stack.home.glob("artifacts/projects/*/indexes/*/*")
        values["Indexes on disk, MiB"] = sum(path.stat().st_size for path in index_files) / 2**20

    def measure_latency(self) -> None:
        """Time each call as the first request after a start, and then again. Last, time a sheet edit."""
        patterns = iter(PATTERNS)
        calls: dict[str, Callable[[Client, str], object]] = {
            "`rules preview`": lambda client, scenario: client.preview_pattern(next(patterns), scenario),
            "`posts search`": lambda client, _: client.search_posts(SENTENCE),
            "`next`": lambda client, scenario: client.select_next_posts(scenario),
        }
        for name, call in calls.items():
            with self.start_stack() as client:
                scenario = client.get_project().scenarios[0]
                self.values[f"{name}, the first, s"] = measure_seconds(partial(call, client, scenario))
                self.values[f"{name}, after that, s"] = measure_seconds(partial(call, client, scenario), 3)
                if name == "`next`":
                    self._measure_session(client, scenario)

    def _measure_session(self, client: Client, scenario: str) -> None:
        """Use the selector's other features too, so that its peak memory covers all of them."""

        def edit_and_select() -> None:
            client.add_rules([Rule(scenario, SUPPORTER, 1, next(patterns))])
            client.select_next_posts(scenario)

        patterns = iter(PATTERNS)
        client.search_posts(SENTENCE)
        self.values["`rules suggest`, s"] = measure_seconds(partial(client.suggest_rules, scenario), 3)
        self.values["A new rule and `next`, s"] = measure_seconds(edit_and_select, 3)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--posts", type=int, help="use only so many of the posts")
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10], help="multiples of the post count")
    parser.add_argument("--encoder", help="another than the default, or `none`")
    arguments = parser.parse_args()
    business, results = BusinessDataset(arguments.data), []
    for factor in arguments.factors:
        with TemporaryDirectory() as temporary_directory, create_stack() as stack:
            with (file := Path(temporary_directory) / "posts.jsonl").open("wb") as lines:
                posts = expand_posts(business.train_posts[: arguments.posts], factor)
                lines.writelines(msgspec.json.encode(post) + b"\n" for post in posts)
            measurements = StackMeasurements(stack)
            measurements.measure_training(business, file, arguments.encoder)
            measurements.measure_latency()
            results.append(measurements.values | measurements.peaks)
    print_header("Posts", *(f"{result.pop('Posts'):,}" for result in results))
    for name in results[0]:
        print_row(name, *(f"{result[name]:,.{2 if name.endswith(', s') else 0}f}" for result in results))


if __name__ == "__main__":
    main()
