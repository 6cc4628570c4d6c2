"""Runs a real stack in a temporary directory and drives it through the CLI and the client."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from rarebird.client import Client
from rarebird.sample import sample_file

CLI_PATH = str(Path(sys.executable).with_name("rarebird"))


def wait_until(condition, timeout=60, description=""):
    """Poll `condition` until it returns a truthy value, and return that value.

    Raises `AssertionError`, naming `description`, after `timeout` seconds.
    """
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, (
            f"Timed out after {timeout} s waiting for {description or condition}"
        )
        time.sleep(0.05)
    return result


@contextmanager
def suspend_processes(*pids):
    """Send SIGSTOP to `pids`, and on exit SIGCONT to those that still exist."""
    processes = list(map(psutil.Process, pids))
    try:
        for process in processes:
            process.suspend()
        wait_until(lambda: all(process.status() == psutil.STATUS_STOPPED for process in processes))
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def parse_json_lines(text):
    """Parse each line of `text` as JSON."""
    return [json.loads(line) for line in text.splitlines()]


def read_metrics(address):
    """Fetch the Prometheus samples that are served at `address` (host:port)."""
    text = httpx.get(f"http://{address}/metrics", trust_env=False, timeout=60).text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def sum_metric(samples, name, **labels):
    """Sum the values of the `samples` that are named `name` and have all of `labels`."""
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def build_environment(settings):
    """Convert `settings`, keyed by lower-case name, to `RAREBIRD_*` environment variables."""
    return {f"RAREBIRD_{name.upper()}": str(value) for name, value in settings.items()}


def generate_project_name():
    """Return a random project name."""
    return f"p{uuid.uuid4().hex[:8]}"


class Stack:
    """A context manager that starts and stops a local stack in the directory `home`.

    `settings` are `RAREBIRD_*` variables, keyed by lower-case name. `encoder` defaults to `none`, and
    `hang_seconds` to 0, so that a test can suspend a service.
    """

    def __init__(self, home, **settings):
        self.home = Path(home)
        inherited_environment = {
            name: value for name, value in os.environ.items() if not name.startswith("RAREBIRD_")
        }
        default_settings = {"home": home, "encoder": "none", "stale_job_seconds": 6, "hang_seconds": 0}
        self.environment = inherited_environment | build_environment(default_settings | settings)

    def __enter__(self):
        self.run_cli("up", "--detach", "--port", "0")
        status = self.get_status()
        self.url, self.workbench_url = status["url"], status["workbench_url"]
        self.grpc_address = status["grpc_address"]
        self.key = (self.home / "api_key").read_text().strip()
        return self

    def __exit__(self, *_):
        self.run_cli("down")

    def run_cli(self, *arguments, check=True, input=None, **settings):
        """Run `rarebird` with `settings` as extra variables, and return the `CompletedProcess`.

        If `check` is true, assert that the exit code is 0.
        """
        environment = self.environment | build_environment(settings)
        process = subprocess.run(
            [CLI_PATH, *map(str, arguments)], env=environment, input=input, capture_output=True, text=True
        )
        assert not check or process.returncode == 0, process.stderr
        return process

    def run_cli_json(self, *arguments, **options):
        """Call `run_cli` with `--json`, and return the parsed lines of standard output."""
        return parse_json_lines(self.run_cli(*arguments, "--json", **options).stdout)

    def get_status(self):
        """Return the status that the launcher last wrote to `stack.json`."""
        return json.loads((self.home / "stack.json").read_text())["status"]

    def get_service(self, name):
        """Return the status entry of the service `name`."""
        return next(service for service in self.get_status()["services"] if service["name"] == name)

    def get_pids(self):
        """Return each service's pid, by name."""
        return {service["name"]: service["pid"] for service in self.get_status()["services"]}

    def get_launcher(self):
        """Return the launcher's `psutil.Process`."""
        return psutil.Process(json.loads((self.home / "stack.json").read_text())["pid"])

    def is_healthy(self):
        """Return whether every service passed the launcher's last health check."""
        return all(service["healthy"] for service in self.get_status()["services"])

    def kill_service(self, name):
        """Send SIGKILL to the service `name`. Return a function that waits for its healthy replacement."""
        pid = self.get_service(name)["pid"]
        os.kill(pid, signal.SIGKILL)
        return lambda: wait_until(
            lambda: (service := self.get_service(name))["pid"] != pid and service["healthy"], description=name
        )

    def create_client(self, project=None, key=None):
        """Create a client. `project` defaults to a new name, and `key` to the admin key."""
        return Client(self.url, key or self.key, project or generate_project_name())


def load_sample(client, entities=True):
    """Import the sample's training posts, sheet and, if `entities`, entities. Return `client`."""
    client.import_posts(sample_file("train.jsonl.gz"))
    client.import_sheet(sample_file("rules.xlsx"))
    if entities:
        client.import_entities(sample_file("entities.csv"))
    return client
