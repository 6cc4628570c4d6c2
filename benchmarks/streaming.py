"""Throughput, latency, memory and drift of the full stack with its client, against Snorkel."""

import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial

import httpx
import numpy as np
import psutil
from msgspec.structs import replace

from benchmarks import peer
from benchmarks.business import BusinessDataset, load_posts
from benchmarks.interfaces import INTERFACES, stream_ndjson
from benchmarks.report import create_parser, measure_seconds, print_header, print_row
from benchmarks.stacks import create_stack, ensure_trained_project
from rarebird.posts.formats import encode_lines
from rarebird.posts.post import Batch, Post
from tests.stack import Stack

POSTS_PER_MESSAGE = 1000
POSTS_PER_SECOND, LATENCY_RUN_SECONDS = 2000, 20
SOAK_POST_COUNT = 5_000_000
_ID_PREFIX_LENGTH = 6


def iter_messages(posts: Sequence[Post]) -> Iterator[Sequence[Post]]:
    """Split `posts` into batches of `POSTS_PER_MESSAGE`."""
    return (posts[offset : offset + POSTS_PER_MESSAGE] for offset in range(0, len(posts), POSTS_PER_MESSAGE))


def assign_new_ids(posts: Sequence[Post]) -> list[Post]:
    """Copy `posts` with new ids, so that an ingest stores every alert instead of skipping a replay."""
    prefix = uuid.uuid4().hex[:_ID_PREFIX_LENGTH]
    return [replace(post, id=f"{prefix}{post.id}") for post in posts]


def pace_posts(posts: Sequence[Post], send_times: dict[str, float]) -> Iterator[list[Post]]:
    """Yield each post as its own message at `send_times[post.id]`, a `time.perf_counter` value."""
    for post in posts:
        time.sleep(max(send_times[post.id] - time.perf_counter(), 0))
        yield [post]


def report_throughput(stack: Stack, business: BusinessDataset) -> None:
    """Print the predict and ingest throughput of each interface and of the CLI."""
    snorkel_rate, posts = peer.measure_throughput(business.rules, business.test_posts), business.test_posts
    expected = [alert.id for alert in ensure_trained_project(stack, business).predict(posts)]

    def format_speed(seconds: float) -> list[str]:
        return [f"{len(posts) / seconds:,.0f}", f"{len(posts) / seconds / snorkel_rate:.0f}x"]

    print_header("Interface", "Predict, posts/s", "Against Snorkel", "Ingest, posts/s", "Against Snorkel")
    print_row("Snorkel `LFApplier`", f"{snorkel_rate:,.0f}", "1x", "", "")
    for name, stream in INTERFACES.items():
        cells = []
        for route in ("predict", "ingest"):
            durations = []
            for new_posts in (assign_new_ids(posts) for _ in range(3)):
                started = time.perf_counter()
                alert_ids = [
                    id for ids in stream(stack, "default", route, iter_messages(new_posts)) for id in ids
                ]
                durations.append(time.perf_counter() - started)
                assert [id[_ID_PREFIX_LENGTH:] for id in alert_ids] == expected
            cells += format_speed(np.median(durations))
        print_row(name, *cells)
    (file := stack.home / "posts.jsonl").write_bytes(encode_lines(Batch(assign_new_ids(posts))))
    predict_seconds, ingest_seconds = (
        measure_seconds(partial(stack.run_cli, route, file)) for route in ("predict", "ingest")
    )
    print_row("Command line, whole command", *format_speed(predict_seconds), *format_speed(ingest_seconds))


def report_latency(stack: Stack, business: BusinessDataset) -> None:
    """Print the latency from a post's scheduled send time to its alert, with one post per message."""
    print_header(f"At {POSTS_PER_SECOND:,} posts/s", "Route", "Alerts", "p50, ms", "p99, ms")
    alert_ids = {alert.id for alert in ensure_trained_project(stack, business).predict(business.test_posts)}
    # Alerts are oversampled, so that there are enough for a 99th percentile.
    sampled_posts = [
        post for index, post in enumerate(business.test_posts) if post.id in alert_ids or index % 4 == 0
    ]
    for name, stream in INTERFACES.items():
        for route in ("predict", "ingest"):
            posts = assign_new_ids(sampled_posts[: POSTS_PER_SECOND * LATENCY_RUN_SECONDS])
            start = time.perf_counter() + 0.3
            send_times = {post.id: start + index / POSTS_PER_SECOND for index, post in enumerate(posts)}
            id_batches = stream(stack, "default", route, pace_posts(posts, send_times))
            latencies = [time.perf_counter() - send_times[id] for ids in id_batches for id in ids]
            print_row(
                name,
                route,
                len(latencies),
                *(f"{1000 * quantile:.0f}" for quantile in np.quantile(latencies, [0.5, 0.99])),
            )
    with httpx.Client(base_url=stack.url, headers={"Authorization": f"Bearer {stack.key}"}) as http:
        bodies = [encode_lines(Batch([post])) for post in business.test_posts[:2000]]
        seconds = measure_seconds(
            lambda: [
                http.post("/v1/projects/default/predict", content=body).raise_for_status() for body in bodies
            ]
        )
    print(
        f"\nOne post to a request, one at a time: {len(bodies) / seconds:,.0f} posts/s, "
        f"{1000 * seconds / len(bodies):.1f} ms each."
    )


def report_memory(stack: Stack, business: BusinessDataset) -> None:
    """Print the services' resident memory during one ingest of over `SOAK_POST_COUNT` posts."""
    names = ("gateway", "endmodel", "registry")
    processes = [psutil.Process(stack.get_service(name)["pid"]) for name in names]
    print_header("Posts ingested, in one request", *(f"{name}, MB" for name in names))

    def iter_soak_messages() -> Iterator[Sequence[Post]]:
        for pass_number in range(1, SOAK_POST_COUNT // len(business.test_posts) + 2):
            yield from iter_messages(assign_new_ids(business.test_posts))
            if pass_number % 6 == 1:
                print_row(
                    f"{pass_number * len(business.test_posts):,}",
                    *(process.memory_info().rss // 10**6 for process in processes),
                )

    ensure_trained_project(stack, business)
    for _ in stream_ndjson(stack, "default", "ingest", iter_soak_messages()):
        pass


def report_drift(stack: Stack, business: BusinessDataset) -> None:
    """Print how often drift is reported on `business`, and then on the out-of-distribution stocknet."""
    client = ensure_trained_project(stack, business)
    print_header("Ingested", "Checks", "Checks with a warning", "Most signals drifted")
    for name, posts in (
        ("business", business.test_posts),
        ("then stocknet", load_posts(business.data_directory / "mentions" / "stocknet.jsonl.gz")),
    ):
        warning_counts = []
        for offset in range(0, len(posts), 10_000):
            client.ingest(posts[offset : offset + 10_000])
            warning_counts.append(len(client.get_drift().warnings))
        print_row(
            name,
            len(warning_counts),
            np.count_nonzero(warning_counts),
            f"{max(warning_counts)} of {len(client.get_drift().signals)}",
        )


REPORTS = {
    "throughput": report_throughput,
    "latency": report_latency,
    "memory": report_memory,
    "drift": report_drift,
}


def main() -> None:
    parser = create_parser(__doc__, with_home=True)
    parser.add_argument("--only", nargs="+", choices=REPORTS, default=list(REPORTS))
    arguments = parser.parse_args()
    business = BusinessDataset(arguments.data)
    with create_stack(arguments.home) as stack, stack:
        for name in arguments.only:
            REPORTS[name](stack, business)


if __name__ == "__main__":
    main()
