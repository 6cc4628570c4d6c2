"""Services and the launcher are suspended with SIGSTOP."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from rarebird.client import watchdog
from rarebird.errors import ServiceDown
from tests.feeds.project import DEAL
from tests.servers import is_alive
from tests.stack import Stack, parse_json_lines, suspend_processes, wait_until


def test_predict_and_readiness_respond_while_requests_wait_for_a_hung_registry(stack, shared):
    options = {"headers": {"Authorization": f"Bearer {stack.key}"}, "trust_env": False, "timeout": 40}
    limits, path = httpx.Limits(max_connections=None), f"/v1/projects/{shared.project}"
    # These raise no alert. An X post's account is a second registry call.
    posts = [{"text": "lunch"}, {"data": {"id": "1", "text": "lunch", "author_id": "2"}}]
    with (
        httpx.Client(base_url=stack.url, limits=limits, **options) as http,
        ThreadPoolExecutor(100) as executor,
    ):

        def predict_deal():
            return parse_json_lines(http.post(f"{path}/predict", json=[{"id": "1", "text": DEAL}]).text)

        def open_feed():
            with http.stream("GET", f"{path}/alerts/feed", timeout=180):
                pass

        assert (expected := predict_deal())[0]["alert"]
        with suspend_processes(stack.get_pids()["registry"]):
            # Each type of request outnumbers the threads of its pool.
            futures = [executor.submit(http.post, f"{path}/ingest", json=p, timeout=180) for p in posts * 20]
            futures += [executor.submit(http.get, path, timeout=180) for _ in range(45)]
            futures += [executor.submit(open_feed) for _ in range(10)]
            assert predict_deal() == expected
            wait_until(lambda: http.get("/readyz").json().startswith("degraded: the registry"))
            assert predict_deal() == expected
        for future in futures:
            future.result()
        wait_until(lambda: http.get("/readyz").json() == "ok" and stack.is_healthy())


def test_a_request_to_a_hung_gateway_is_aborted_and_the_client_stays_usable(stack, monkeypatch):
    with stack.create_client() as client:
        client.create_project()
        with suspend_processes(stack.get_pids()["gateway"]), monkeypatch.context() as patch:
            patch.setattr(watchdog, "PROBE_INTERVAL_SECONDS", 0.1)
            with pytest.raises(ServiceDown, match="liveness probes timed out"):
                client.get_project()
        assert client.get_project().posts == 0
    wait_until(stack.is_healthy)


def test_the_launcher_restarts_only_hung_services_and_down_stops_suspended_processes(tmp_path):
    with Stack(tmp_path, hang_seconds=8) as stack:
        original_pids, hung_names = stack.get_pids(), {"registry", "workbench", "labeler-worker"}

        def get_restarted_names():
            return {name for name, pid in stack.get_pids().items() if pid != original_pids[name]}

        with suspend_processes(*(original_pids[name] for name in hung_names)):
            wait_until(lambda: get_restarted_names() >= hung_names and stack.is_healthy(), 180)
        assert get_restarted_names() == hung_names

        launcher = stack.get_launcher()
        processes = [launcher, *launcher.children(recursive=True)]
        with suspend_processes(launcher.pid):
            assert "is suspended" in stack.run_cli("status", check=False).stderr
            assert "already running" in stack.run_cli("up", "--detach").stderr
            assert launcher.status() != psutil.STATUS_STOPPED
        with suspend_processes(launcher.pid, stack.get_pids()["selector"]):
            assert "has stopped" in stack.run_cli("down").stderr
            wait_until(lambda: not any(map(is_alive, processes)))
