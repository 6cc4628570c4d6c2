"""Runs docker-compose.yml as plain processes: its commands, environments, health checks and order."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

import httpx
import yaml

from rarebird.client import Client
from tests.servers import Postgres, Redis, allocate_port, create_database
from tests.stack import build_environment, generate_project_name, read_metrics, wait_until

ROOT = Path(__file__).parents[2]

_VARIABLE_PATTERN = re.compile(r"\$\{(\w+):([-?])([^{}]*)\}")
_ADDRESS_PATTERN = re.compile(r"(?<![\w.-])(0\.0\.0\.0|127\.0\.0\.1|(?!localhost)[a-z-]+):(\d+)(?=$|/)")


def read_services(variables):
    """Return the services of docker-compose.yml, with `variables` interpolated.

    A variable without a value is passed through if it is set. Raises `KeyError` if a required variable
    (`${NAME:?message}`) is missing.
    """

    def interpolate_variable(match):
        name, operator, default = match.groups()
        return variables[name] if operator == "?" else variables.get(name, default)

    text = (ROOT / "docker-compose.yml").read_text()
    # A default may contain a variable, so the innermost ones are replaced first.
    while _VARIABLE_PATTERN.search(text):
        text = _VARIABLE_PATTERN.sub(interpolate_variable, text)
    services = yaml.safe_load(text)["services"]
    for service in services.values():
        service["environment"] = {
            name: variables[name] if value is None else value
            for name, value in service["environment"].items()
            if value is not None or name in variables
        }
    return services


def generate_secrets(file):
    """Run deploy/secrets.sh to write `file`, and return its variables."""
    subprocess.run([ROOT / "deploy" / "secrets.sh", file], check=True, capture_output=True)
    return dict(line.split("=") for line in file.read_text().split())


@dataclass
class Container:
    """One replica of a service. `ports` maps each port in the compose file to a loopback port."""

    service: str
    ports: dict
    log_path: Path
    environment: dict = None
    process: subprocess.Popen = None

    def get_address(self, port):
        """Return the loopback host:port for the compose file's `port`."""
        return f"127.0.0.1:{self.ports[port]}"

    def fetch_metrics(self):
        """Fetch the Prometheus samples of this replica."""
        return read_metrics(self.get_address(9400))

    def is_ready(self):
        """Return whether the readiness probe succeeds. Fail with the log's tail if the process exited."""
        assert self.process.poll() is None, self.log_path.read_text()[-3000:]
        probe = (
            f"{self.get_address(8401)}/healthz" if 8401 in self.ports else f"{self.get_address(9400)}/readyz"
        )
        try:
            return httpx.get(f"http://{probe}", trust_env=False, verify=False).is_success
        except httpx.TransportError:
            return False


class Deployment:
    """A context manager that runs the compose file, with its volumes and logs under `directory`.

    `replica_counts` maps a service to its replica count, by default 1. `settings` are `RAREBIRD_*`
    variables, keyed by lower-case name.
    """

    def __init__(self, directory, replica_counts, **settings):
        self.directory, self.secrets = directory, generate_secrets(directory / "env")
        self.key = self.secrets["RAREBIRD_ADMIN_KEY"]
        self.services = read_services(self.secrets | build_environment(settings))
        self.containers, self._proxy_url = [], f"http://127.0.0.1:{allocate_port()}"
        for name, service in self.services.items():
            listen_ports = [
                int(v[8:]) for v in service["environment"].values() if str(v).startswith("0.0.0.0:")
            ]
            for replica_index in range(replica_counts.get(name, 1) if listen_ports else 0):
                ports = {port: allocate_port() for port in listen_ports}
                self.containers.append(Container(name, ports, directory / f"{name}-{replica_index}.log"))

    def __enter__(self):
        with ExitStack() as exit_stack:
            self.redis = exit_stack.enter_context(Redis(*self.services["redis"]["command"][1:]))
            self.postgres = exit_stack.enter_context(Postgres(*self.services["postgres"]["command"][1:]))
            create_database(self.postgres.url, self.services["postgres"]["environment"]["POSTGRES_DB"])
            exit_stack.callback(lambda: self.kill_containers(*self.containers))
            sorter = TopologicalSorter({name: s.get("depends_on", ()) for name, s in self.services.items()})
            sorter.prepare()
            while sorter.is_active():
                self.start_containers(*self.get_containers(*(names := sorter.get_ready())))
                sorter.done(*names)
            self._exit_stack = exit_stack.pop_all()
        self.url = f"http://{self.get_containers('gateway')[0].get_address(8400)}"
        return self

    def __exit__(self, *_):
        self._exit_stack.close()

    def get_containers(self, *services):
        """Return every replica of `services`."""
        return [container for container in self.containers if container.service in services]

    def rewrite_addresses(self, text, container):
        """Replace each compose address in `text` with its loopback address, as seen from `container`.

        Raises `LookupError` for an address that no service listens on.
        """

        def map_address(match):
            host, port = match[1], int(match[2])
            if host[0].isdigit():
                return container.get_address(port)
            if host in ("redis", "postgres"):
                return {
                    ("redis", 6379): f"127.0.0.1:{self.redis.port}",
                    ("postgres", 5432): f"127.0.0.1:{self.postgres.port}",
                }[host, port]
            addresses = [replica.get_address(port) for replica in self.get_containers(host)]
            # gRPC treats an `ipv4:` list like a DNS name that resolves to several addresses.
            return f"ipv4:{','.join(addresses)}" if match[0] == text and addresses[1:] else addresses[0]

        return _ADDRESS_PATTERN.sub(map_address, text)

    def _build_command(self, arguments, container):
        assert arguments[0] == "python"
        return [sys.executable, *(self.rewrite_addresses(argument, container) for argument in arguments[1:])]

    def start_containers(self, *containers):
        """Start a process for each of `containers`, and wait until all are ready."""
        dockerfile = (ROOT / "deploy" / "Dockerfile").read_text()
        env_instruction = re.search(r"^ENV ((?:.*\\\n)*.*)", dockerfile, re.MULTILINE)[1]
        for container in containers:
            service = self.services[container.service]
            (volume,) = (v.removesuffix(":/data") for v in service["volumes"] if v.endswith(":/data"))
            (data_directory := self.directory / volume).mkdir(exist_ok=True)
            image_environment = {
                name: value.replace("/data", str(data_directory))
                for name, value in re.findall(r"(\w+)=(\S+)", env_instruction)
            }
            service_environment = {
                name: self.rewrite_addresses(str(value or ""), container)
                for name, value in service["environment"].items()
            }
            container.environment = {
                **image_environment,
                # Docker injects a configured proxy into every container. This one refuses connections.
                **dict.fromkeys(["http_proxy", "HTTP_PROXY"], self._proxy_url),
                **service_environment,
                **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
                # The service exits when its stdin closes, so it cannot outlive the test process.
                "RAREBIRD_SUPERVISED": "1",
                # Docker would kill the multiprocessing resource tracker together with its container.
                # Here it survives SIGKILL and would log a warning.
                "PYTHONWARNINGS": "ignore:resource_tracker",
            }
            with container.log_path.open("ab") as log_file:
                container.process = subprocess.Popen(
                    self._build_command(service["command"], container),
                    env=container.environment,
                    cwd=data_directory,
                    stdin=subprocess.PIPE,
                    stdout=log_file,
                    stderr=log_file,
                )
        self.wait_until_ready(*containers)

    def wait_until_ready(self, *containers):
        """Wait up to 180 s for each of `containers` to pass its readiness probe."""
        for container in containers:
            wait_until(container.is_ready, 180, container.service)

    def is_healthy(self, container):
        """Run the compose file's health check for `container`, and return whether it passes."""
        check_type, *arguments = self.services[container.service]["healthcheck"]["test"]
        assert check_type == "CMD"
        process = subprocess.run(
            self._build_command(arguments, container), env=container.environment, capture_output=True
        )
        return process.returncode == 0

    def send_signal(self, signal_number, *containers):
        """Send `signal_number` to each of `containers` that was started."""
        for container in containers:
            if container.process:
                container.process.send_signal(signal_number)

    def kill_containers(self, *containers):
        """Send SIGKILL to `containers`, and wait for them to exit."""
        self.send_signal(signal.SIGKILL, *containers)
        for container in containers:
            if container.process:
                container.process.communicate()
                container.process = None

    def create_client(self, project=None, key=None, gateway_index=0):
        """Create a client for the gateway replica at `gateway_index`.

        `project` defaults to a new name, and `key` to the admin key.
        """
        url = f"http://{self.get_containers('gateway')[gateway_index].get_address(8400)}"
        return Client(url, key or self.key, project or generate_project_name())
