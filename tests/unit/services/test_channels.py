import asyncio
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import pytest

from rarebird.errors import ServiceDown, Unauthorized
from rarebird_gateway.access import authenticate
from rarebird_runtime.channels import ERROR_METADATA_KEY, is_healthy
from rarebird_runtime.clients.admin import admin_service
from rarebird_runtime.clients.connections import connection_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.training import training_service
from rarebird_runtime.settings import get_settings


class FakeRegistry(grpc.GenericRpcHandler):
    """Rejects every key, and aborts any other call with UNAVAILABLE, as a lost connection does."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe_socket:
            self.address = f"127.0.0.1:{probe_socket.getsockname()[1]}"
        self.server, self.call_counts = grpc.server(ThreadPoolExecutor(1), [self]), Counter()

    def start(self):
        self.server.add_insecure_port(self.address)
        self.server.start()

    def service(self, details):
        self.call_counts[rpc := details.method.rpartition("/")[2]] += 1

        def handle_request(_, context):
            if rpc == "Authenticate":
                context.set_trailing_metadata([(ERROR_METADATA_KEY, "Unauthorized")])
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "The registry responded.")
            context.abort(grpc.StatusCode.UNAVAILABLE, "Socket closed")

        return grpc.unary_unary_rpc_method_handler(handle_request)


@pytest.fixture
def fake_registry(monkeypatch):
    registry = FakeRegistry()
    monkeypatch.setenv("RAREBIRD_REGISTRY", registry.address)
    monkeypatch.setenv("RAREBIRD_SECRET", "not checked by this server")
    get_settings.cache_clear()
    yield registry
    get_settings.cache_clear()
    registry.server.stop(None)


@pytest.mark.parametrize(
    ("name", "call", "expected_count"),
    [
        ("GetProject", project_service.get_project, 5),
        ("ListDueDeliveries", partial(connection_service.list_due_deliveries, name="hook"), 5),
        ("RollBackRelease", training_service.roll_back_release, 1),
        ("RemoveProject", admin_service.remove_project, 1),
    ],
)
def test_only_a_method_that_is_declared_retryable_is_retried(fake_registry, name, call, expected_count):
    fake_registry.start()
    with pytest.raises(ServiceDown):
        call(project="p")
    assert fake_registry.call_counts[name] == expected_count


def test_authenticating_an_uncached_key_reconnects_to_a_newly_started_registry(fake_registry):
    assert not is_healthy(fake_registry.address)
    fake_registry.start()
    with pytest.raises(Unauthorized, match="The registry responded"):
        asyncio.run(authenticate("Bearer new"))
