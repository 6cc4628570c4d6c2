"""Drift clusters and idle feeds on a real stack: `python -m benchmarks.drift DATA`.

It trains on stocknet's first 55,000 posts, with no encoder, and ingests the rest. Funds' filings are rare at
first and common in the last months. They are model-labelled, by the patterns of sheets/filings.csv.
"""

import re
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil

from benchmarks.business import load_posts
from benchmarks.report import create_parser, print_header, print_row
from benchmarks.stories import find_subject, load_rules
from rarebird.client import Client
from rarebird.posts.normalise import normalise
from rarebird.rules.sheet_file import read_sheet
from tests.stack import Stack

TRAINING_POST_COUNT, POSTS_PER_CHECK = 55_000, 7000
IDLE_SECONDS, LISTENER_COUNT = 10, 200
FILING_PATTERN = "|".join(
    rule.pattern for rule in read_sheet((Path(__file__).parent / "sheets" / "filings.csv").read_bytes())[:2]
)


def report_clusters(client: Client, ingested_count: int) -> None:
    """Print a row for each cluster, with the alerts that its exception matches."""
    clusters = [metric for metric in client.get_drift().signals if metric.exception]
    for metric in clusters:
        alerts = list(client.iter_alerts(scenario=metric.scenario))
        filings = [alert for alert in alerts if re.search(FILING_PATTERN, normalise(alert.text), re.I)]
        matches = [alert for alert in alerts if re.search(metric.exception, normalise(alert.text), re.I)]
        event_count = sum(bool(find_subject(alert.scenario, alert.text)) for alert in matches)
        filing_counts = f"{sum(alert in matches for alert in filings)} of {len(filings)}"
        print_row(ingested_count, metric.scenario, len(matches), filing_counts, event_count, metric.exception)
    if not clusters:
        print_row(ingested_count, "none", *[""] * 4)


def measure_idle_cores(stack: Stack, project: str, listener_count: int) -> float:
    """Return the cores that the gateway and the registry use while `listener_count` feeds are open."""
    processes = [psutil.Process(stack.get_service(name)["pid"]) for name in ("gateway", "registry")]
    options = {
        "headers": {"Authorization": f"Bearer {stack.key}"},
        "limits": httpx.Limits(max_connections=None),
    }
    with httpx.Client(trust_env=False, **options) as http, ExitStack() as streams:
        for _ in range(listener_count):
            streams.enter_context(
                http.stream("GET", f"{stack.url}/v1/projects/{project}/alerts/feed")
            ).raise_for_status()
        start_seconds = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(IDLE_SECONDS)
        return (sum(sum(process.cpu_times()[:2]) for process in processes) - start_seconds) / IDLE_SECONDS


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data
    posts = load_posts(data_directory / "mentions" / "stocknet.jsonl.gz")
    with (
        tempfile.TemporaryDirectory() as home,
        Stack(home, stale_job_seconds=60) as stack,
        stack.create_client() as client,
    ):
        client.import_posts(posts[:TRAINING_POST_COUNT])
        client.import_entities(data_directory / "mentions" / "companies.csv")
        client.save_sheet(load_rules(data_directory))
        client.train()
        print_header("Posts ingested", "Cluster", "Alerts matched", "Filings", "Real events", "Exception")
        for start in range(TRAINING_POST_COUNT, len(posts), POSTS_PER_CHECK):
            client.ingest(posts[start : start + POSTS_PER_CHECK])
            report_clusters(client, min(start + POSTS_PER_CHECK, len(posts)) - TRAINING_POST_COUNT)
        print_header("Idle listeners", "Cores")
        for listener_count in (0, LISTENER_COUNT):
            print_row(listener_count, f"{measure_idle_cores(stack, client.project, listener_count):.3f}")


if __name__ == "__main__":
    main()
