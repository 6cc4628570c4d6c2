"""A stack under pathological input and hung processes: `python -m benchmarks.load`.

Each service's data segment is limited to its initial size plus `HEADROOM_BYTES`, and each case to
`CASE_TIMEOUT` seconds. A case that exceeds either raises. It needs Linux, and uses the bundled sample.
"""

import argparse
import gzip
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.alert_store import measure_story_costs
from benchmarks.drift import measure_idle_cores
from benchmarks.report import measure_seconds, print_header, print_row
from rarebird_registry.database import Database
from rarebird_runtime.settings import PublicSettings
from tests.feeds.project import DEAL
from tests.servers import is_alive
from tests.stack import Stack, load_sample, suspend_processes, wait_until
from tests.unit.tables.test_memory import build_sparse_workbook

MIB = 2**20
HEADROOM_BYTES, CASE_TIMEOUT = 768 * MIB, 120
PROJECT_PATH = "/v1/projects/default"


def raise_timeout(*_: object) -> None:
    raise TimeoutError(f"The case took more than {CASE_TIMEOUT} s.")


@contextmanager
def limit_resources(processes: list[psutil.Process]) -> Iterator[None]:
    """Apply `HEADROOM_BYTES` to each of `processes`, and `CASE_TIMEOUT` to the block."""
    for process in processes:
        process.rlimit(
            psutil.RLIMIT_DATA, (process.memory_info().data + HEADROOM_BYTES, psutil.RLIM_INFINITY)
        )
    signal.signal(signal.SIGALRM, raise_timeout)
    signal.alarm(CASE_TIMEOUT)
    try:
        yield
    finally:
        signal.alarm(0)


def get_processes(stack: Stack) -> list[psutil.Process]:
    return [psutil.Process(pid) for pid in stack.get_pids().values()]


def read_peak_bytes(process: psutil.Process) -> int:
    """Return the peak resident set size, and reset it to the current one."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def post_file(stack: Stack, http: httpx.Client, route: str, body: bytes) -> str:
    processes = get_processes(stack)
    for process in processes:
        read_peak_bytes(process)
    initial_sizes = [process.memory_info().rss for process in processes]
    response = http.post(f"{PROJECT_PATH}/{route}", content=body)
    assert response.status_code < 500, response.text
    growth = max(
        read_peak_bytes(process) - size for process, size in zip(processes, initial_sizes, strict=True)
    )
    return f"HTTP {response.status_code}, +{growth / MIB:.0f} MiB"


def suspend_registry(stack: Stack, http: httpx.Client) -> str:
    def post_text(route: str) -> str:
        return http.post(f"{PROJECT_PATH}/{route}", json=[{"text": DEAL}]).text

    def predict_deal() -> None:
        assert '"alert":true' in post_text("predict")

    predict_deal()
    with ThreadPoolExecutor(16) as executor, suspend_processes(stack.get_pids()["registry"]):
        for _ in range(16):
            executor.submit(post_text, "ingest")
        # The cache's TTL expires during this loop.
        deadline, durations = time.monotonic() + 1.5, []
        while time.monotonic() < deadline:
            durations.append(measure_seconds(predict_deal))
        median_seconds = measure_seconds(predict_deal, 11)
        state = http.get("/readyz").json().partition(":")[0]
    return f"`predict` {max(durations):.1f} s once, then {1000 * median_seconds:.0f} ms; `/readyz` {state}"


def wait_for_restart(stack: Stack, name: str) -> str:
    with suspend_processes(pid := stack.get_pids()[name]):
        process = psutil.Process(pid)
        seconds = measure_seconds(lambda: wait_until(lambda: not is_alive(process), CASE_TIMEOUT))
    wait_until(lambda: stack.get_pids()[name] != pid and stack.is_healthy(), CASE_TIMEOUT)
    return f"killed after {seconds:.0f} s, and healthy again"


def suspend_stack(stack: Stack) -> str:
    """Suspend every process for longer than the hang timeout, and resume the launcher first."""
    pids = stack.get_pids()
    with suspend_processes(*pids.values()):
        with suspend_processes(stack.get_launcher().pid):
            time.sleep(PublicSettings().hang_seconds + 2)
        time.sleep(3)
    time.sleep(3)
    wait_until(stack.is_healthy)
    return f"{sum(pid != pids[name] for name, pid in stack.get_pids().items())} restarts"


def run_command(stack: Stack, name: str, *arguments: str) -> str:
    """Run a command against the hung service `name`, which nothing restarts."""
    with suspend_processes(stack.get_pids()[name]):
        process = stack.run_cli(*arguments, check=False)
    assert process.returncode == 1
    wait_until(stack.is_healthy)
    return process.stderr.strip().partition(". ")[0]


def stop_suspended_launcher(stack: Stack) -> str:
    processes = get_processes(stack)
    with suspend_processes(stack.get_launcher().pid):
        stack.run_cli("down")
    return f"{sum(map(is_alive, processes))} orphans"


def list_cases(stack: Stack, http: httpx.Client, is_restarting: bool) -> dict[str, Callable[[], str]]:
    """Return the cases by name, for a launcher that does or does not restart hung services."""
    if not is_restarting:
        return {
            "Hung gateway, `alerts`": partial(run_command, stack, "gateway", "alerts"),
            "Hung labeler, `rules preview`": partial(
                run_command, stack, "labeler", "rules", "preview", "buy"
            ),
        }
    empty_objects = b"[" + b"{}," * 5 * 10**6 + b"{}]"
    post = partial(post_file, stack, http)
    return {
        "CSV of 1,992 columns and 40,000 one-cell rows": partial(
            post, "predict", b"text,id" + b",x" * 1990 + b"\n" + b"a\n" * 40_000
        ),
        "15 MB of `[{},...]`, to `predict`": partial(post, "predict", empty_objects),
        "The same, imported": partial(post, "posts", empty_objects),
        "The same, gzipped": partial(post, "posts", gzip.compress(empty_objects)),
        "Workbook with a note in row 1,048,576": partial(post, "posts", build_sparse_workbook()),
        "200 idle listeners": lambda: f"{measure_idle_cores(stack, 'default', 200):.3f} cores",
        "Hung registry, 16 ingests waiting": partial(suspend_registry, stack, http),
        "Hung gateway": partial(wait_for_restart, stack, "gateway"),
        "Whole stack suspended, as on a laptop": partial(suspend_stack, stack),
        "Suspended launcher, `down`": partial(stop_suspended_launcher, stack),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-restart", action="store_true", help="run the cases in which a hang lasts, as under compose"
    )
    is_restarting = not parser.parse_args().no_restart
    hang_seconds = PublicSettings().hang_seconds if is_restarting else 0
    with tempfile.TemporaryDirectory() as home:
        with Stack(home, hang_seconds=hang_seconds) as stack, stack.create_client("default") as client:
            load_sample(client)
            if is_restarting:
                client.train()
            headers = {"Authorization": f"Bearer {stack.key}"}
            with httpx.Client(base_url=stack.url, headers=headers, timeout=None, trust_env=False) as http:
                print_header("Case", "Result", "Seconds")
                for name, run_case in list_cases(stack, http, is_restarting).items():
                    with limit_resources(get_processes(stack)):
                        started_at, result = time.monotonic(), run_case()
                    print_row(name, result, f"{time.monotonic() - started_at:.1f}")
        if is_restarting:
            (database := Database(f"sqlite:///{home}/stories.db")).migrate()
            with limit_resources([psutil.Process()]):
                measure_story_costs(database)


if __name__ == "__main__":
    main()
