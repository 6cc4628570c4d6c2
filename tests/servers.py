"""Redis and PostgreSQL from installed binaries, on loopback. A test may kill and restart them."""

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
import redis

from rarebird_runtime.launcher import reserve_port
from tests.stack import wait_until

_port_reservations = ExitStack()
atexit.register(_port_reservations.close)


def allocate_port():
    """Reserve a loopback port until this process exits, so a killed server can bind it again."""
    return _port_reservations.enter_context(reserve_port()).getsockname()[1]


def find_executable(name):
    """Return the path of the executable `name`, or skip the test if it is not installed."""
    # Debian does not put the executables of nginx and the PostgreSQL server on every PATH.
    directories = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(directories)) or pytest.skip(f"{name} is not installed")


class Server:
    """A context manager for a server subprocess. Subclasses define `build_command` and `ping`."""

    user = None

    def __init__(self):
        self.port = allocate_port()
        # Not under pytest's temporary directory, whose mode 0700 would exclude `user`.
        self.directory = Path(tempfile.mkdtemp(prefix="rarebird-test-"))
        if self.user:
            shutil.chown(self.directory, self.user)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
        shutil.rmtree(self.directory)

    def start(self):
        """Start the server and wait until it accepts connections."""
        with (self.directory / "server.log").open("ab") as log_file:
            self.process = subprocess.Popen(
                self.build_command(), user=self.user, cwd=self.directory, stdout=log_file, stderr=log_file
            )
        wait_until(self._is_ready, description=type(self).__name__)

    def _is_ready(self):
        assert self.process.poll() is None, (self.directory / "server.log").read_text()
        with suppress(redis.RedisError, psycopg.OperationalError, ConnectionError):
            self.ping()
            return True

    def kill(self):
        """Kill the server and all its child processes without a clean shutdown."""
        self.process.send_signal(signal.SIGSTOP)
        children = psutil.Process(self.process.pid).children(recursive=True)
        for process in (*children, self.process):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        wait_until(lambda: not any(map(is_alive, children)))


def is_alive(process):
    """Return whether the `psutil.Process` exists and is not a zombie."""
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Redis(Server):
    """A Redis server without snapshots. `options` are extra command-line arguments."""

    def __init__(self, *options):
        self.binary, self.options = find_executable("redis-server"), options
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def build_command(self):
        return [self.binary, "--save", "", *self.options, "--bind", "127.0.0.1", "--port", str(self.port)]

    def ping(self):
        with redis.Redis("127.0.0.1", self.port, retry=None) as client, suppress(redis.AuthenticationError):
            client.ping()


class Postgres(Server):
    """A PostgreSQL server on a new cluster. `options` are extra command-line arguments."""

    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, *options):
        self.options = options
        self.binary, initdb = find_executable("postgres"), find_executable("initdb")
        super().__init__()
        self.url = f"postgresql+psycopg://rarebird@127.0.0.1:{self.port}/postgres"
        initdb_options = ["--username=rarebird", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run(
            [initdb, *initdb_options, "data"],
            user=self.user,
            cwd=self.directory,
            check=True,
            capture_output=True,
        )

    def build_command(self):
        # -F disables fsync, which matters only after an operating system crash.
        listen_options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.binary, "-D", "data", *listen_options, "-F", *self.options]

    def ping(self):
        execute_sql(self.url, "SELECT 1")


def execute_sql(url, statement):
    """Execute the SQL `statement` in autocommit mode on the database at the SQLAlchemy `url`."""
    with psycopg.connect(url.replace("+psycopg", ""), autocommit=True) as connection:
        connection.execute(statement)


def create_database(url, name=None):
    """Create an empty database on the PostgreSQL server at `url`, and return its URL."""
    name = name or f"test_{uuid.uuid4().hex[:12]}"
    execute_sql(url, f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"
