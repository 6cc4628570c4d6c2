"""A local stack on a small tmpfs: service crashes, a full disk and a killed launcher."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
import pytest

from rarebird.errors import RarebirdError, Unavailable
from rarebird.options import Options
from rarebird.posts.post import Post
from rarebird_runtime.launcher import reserve_port
from tests import sample
from tests.sample import get_sorted_scores
from tests.servers import is_alive
from tests.stack import Stack, load_sample, parse_json_lines, read_metrics, sum_metric, wait_until


@pytest.fixture(scope="module")
def local_stack(tmp_path_factory):
    home = tmp_path_factory.mktemp("small")
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", home], capture_output=True
    ).returncode:
        pytest.skip("Mounting a tmpfs requires root on Linux.")
    try:
        with Stack(home) as stack:
            yield stack
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)


@pytest.fixture(scope="module")
def client(local_stack):
    with local_stack.create_client() as trained_client:
        load_sample(trained_client).train()
        yield trained_client


@contextmanager
def fill_disk(home, free_bytes=0):
    """Fill the file system of `home` until `free_bytes` remain, and release the space on exit."""
    with suppress(OSError), (home / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(2**20))
    os.truncate(home / "filler", (home / "filler").stat().st_size - free_bytes)
    try:
        yield
    finally:
        (home / "filler").unlink()


def test_startup_logs_no_warning_and_every_process_exports_metrics(local_stack, client):
    entries = parse_json_lines("".join(log.read_text() for log in (local_stack.home / "logs").iterdir()))
    assert [entry for entry in entries if entry["level"] != "info"] == []
    monitors = json.loads((local_stack.home / "monitors.json").read_text())
    monitored_services = {
        m["labels"]["service"] for m in monitors if sum_metric(read_metrics(*m["targets"]), "python_info")
    }
    assert monitored_services == {service["name"] for service in local_stack.get_status()["services"]}


def test_a_large_log_is_rotated_while_its_service_runs(local_stack):
    log_path = local_stack.home / "logs" / "selector.log"
    os.truncate(log_path, 21 * 2**20)
    wait_until(lambda: log_path.stat().st_size < 2**20)
    assert log_path.with_suffix(".old").stat().st_size >= 21 * 2**20
    log_path.with_suffix(".old").unlink()


def test_on_a_full_disk_writes_fail_with_the_cause_and_scoring_continues(local_stack, client):
    posts, extra_posts = sample.load_posts("stream"), [Post(f"x{n}", f"extra post {n}") for n in range(5000)]
    expected, acknowledged = client.predict(posts), client.ingest(posts[:500])
    with fill_disk(local_stack.home):
        with pytest.raises(Unavailable, match="disk is full"):
            client.import_posts(extra_posts)
        # SQLite uses the free space in its write-ahead log before it allocates more.
        with pytest.raises(Unavailable, match="disk is full"):  # noqa: PT012
            for batch_index in range(200):
                acknowledged += client.ingest([Post(f"{batch_index} {p.id}", p.text) for p in posts])
        assert client.predict(posts) == expected
    assert get_sorted_scores(client.iter_alerts()) == get_sorted_scores(acknowledged)
    assert client.get_project().posts == 6000
    assert client.import_posts(extra_posts).added == 5000


def test_training_that_fills_the_disk_fails_with_the_cause_and_a_retry_succeeds(local_stack, client, shared):
    with local_stack.create_client() as new_client:
        load_sample(new_client)
        with (
            fill_disk(local_stack.home, free_bytes=2**19),
            pytest.raises(RarebirdError, match="disk is full"),
        ):
            new_client.train()
        assert new_client.list_releases() == []
        new_client.train()
        posts = sample.load_posts("stream")[:500]
        assert get_sorted_scores(new_client.predict(posts, scores=True)) == get_sorted_scores(
            shared.predict(posts, scores=True)
        )


def test_a_job_whose_failure_cannot_be_stored_reports_the_full_disk_and_resumes(local_stack, client):
    worker_pid = local_stack.get_service("labeler-worker")["pid"]
    os.kill(worker_pid, signal.SIGSTOP)
    try:
        job = client.start_training(Options(seed=1))
        wait_until(lambda: client.get_job(job.id).attempt)
        # Truncate the write-ahead log, or SQLite could keep writing to its free space.
        with closing(sqlite3.connect(local_stack.home / "registry.db", timeout=60)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with fill_disk(local_stack.home):
            wait_until(lambda: "disk is full" in client.get_job(job.id).step)
    finally:
        os.kill(worker_pid, signal.SIGCONT)
    assert client.wait_for_release(job).provenance.options.seed == 1


def test_every_killed_service_is_restarted_and_training_continues(local_stack, client):
    job = client.start_training(Options(seed=2))
    wait_until(lambda: client.get_job(job.id).progress >= 0.1)
    for wait_for_restart in [
        local_stack.kill_service(service["name"]) for service in local_stack.get_status()["services"]
    ]:
        wait_for_restart()
    assert client.wait_for_release(job).provenance.options.seed == 2


def test_a_killed_launcher_leaves_no_orphan_process(local_stack):
    launcher = local_stack.get_launcher()
    services = launcher.children(recursive=True)
    assert len(services) >= len(local_stack.get_status()["services"])
    # A suspended service cannot notice that the launcher has exited, so `down` stops it.
    suspended = psutil.Process(local_stack.get_service("selector")["pid"])
    suspended.suspend()
    launcher.send_signal(signal.SIGKILL)
    suspended_tree = [suspended, *suspended.children(recursive=True)]
    wait_until(lambda: not any(is_alive(service) for service in services if service not in suspended_tree))
    assert "not running" in local_stack.run_cli("status", check=False).stderr
    assert "has stopped" in local_stack.run_cli("down").stderr
    wait_until(lambda: not any(map(is_alive, services)))


def test_an_invalid_setting_fails_startup_and_is_named_in_the_error(tmp_path):
    stack = Stack(tmp_path, tls_cert=tmp_path / "missing.pem")
    process = stack.run_cli("up", "--detach", "--port", 0, check=False)
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert "RAREBIRD_TLS_CERT" in process.stderr


def test_a_reserved_port_can_be_bound_but_is_never_assigned_as_an_ephemeral_port():
    def bind_port(port):
        with socket.create_server(("127.0.0.1", port)) as server:
            return server.getsockname()[1]

    with ExitStack() as reservations:
        reserved_ports = {reservations.enter_context(reserve_port()).getsockname()[1] for _ in range(200)}
        assert reserved_ports.isdisjoint(bind_port(0) for _ in range(1000))
        assert set(map(bind_port, reserved_ports)) == reserved_ports
