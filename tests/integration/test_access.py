"""Calls every route, WebSocket and RPC with each type of key. Requests have no body, so none has a URL."""

import re

import grpc
import httpx
import psutil
import pytest
from fastapi.routing import APIWebSocketRoute, iter_route_contexts
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from proto.generate_clients import PROCESS_NAMES, get_service
from rarebird.errors import Forbidden, Unauthorized
from rarebird.schemas.access import KeyRole
from rarebird.v1 import gateway_pb2
from rarebird_gateway.app import create_app

# The access policy, declared independently of the routes. An unlisted write route requires an editor.
PUBLIC_PATHS = {"/healthz", "/readyz", "/docs", "/docs/oauth2-redirect", "/openapi.json"}
ANY_KEY_PATHS = {"/v1/status", "/v1/me", "/v1/projects"}
READ_ONLY_POST_PATHS = {"/posts/search", "/predict", "/rules/preview", "/rules/suggest", "/warm"}
PROJECT_PATH = "/v1/projects/{project}"
REMOVE_PROJECT_ROUTE = "DELETE", PROJECT_PATH
ROLES = ["reader", "editor", "admin"]
KEY_NAMES = [None, "unknown", "revoked", *ROLES, "other project's admin", "global admin"]


def iter_routes():
    """Yield (method, path) for every gateway route. The method of a WebSocket is `SOCKET`."""
    for route in iter_route_contexts(create_app().routes):
        if isinstance(route.original_route, APIWebSocketRoute):
            yield "SOCKET", PROJECT_PATH + route.original_route.path
        else:
            yield from ((method, route.path) for method in route.methods - {"HEAD"})


def get_expected_denial(method, path, key):
    """Return the status (401 or 403) that the policy requires for `key`, or `None` if it has access."""
    if path in PUBLIC_PATHS:
        return None
    if key in (None, "unknown", "revoked"):
        return 401
    if path in ANY_KEY_PATHS or key == "global admin":
        return None
    if not path.startswith(PROJECT_PATH) or key not in ROLES or (method, path) == REMOVE_PROJECT_ROUTE:
        return 403
    if method == "GET" or path.removeprefix(PROJECT_PATH) in READ_ONLY_POST_PATHS:
        return None
    is_connection_route = re.search("/sources|/destinations", path) and not path.endswith("/retry")
    return 403 if ROLES.index(key) < ROLES.index("admin" if is_connection_route else "editor") else None


@pytest.fixture(scope="module")
def auth_headers(stack):
    """The request headers for each name in `KEY_NAMES`. Keys named after a role can access `policy`."""
    with stack.create_client("policy") as admin:
        admin.create_project()
        secrets = {role: admin.create_key(f"policy {role}", role, ["policy"]).secret for role in ROLES}
        secrets["other project's admin"] = admin.create_key("policy other", "admin", ["policy2"]).secret
        secrets["revoked"] = admin.create_key("policy revoked", "admin").secret
        admin.revoke_key("policy revoked")
    secrets |= {"unknown": "rb_nobody", "global admin": stack.key}
    return {None: {}} | {name: {"authorization": f"Bearer {secret}"} for name, secret in secrets.items()}


def build_websocket_url(stack, path):
    return stack.url.replace("http", "ws") + path


@pytest.mark.parametrize("key", KEY_NAMES)
def test_every_route_and_websocket_enforces_the_access_policy(stack, auth_headers, key):
    def fetch_status(method, path):
        # The global admin could remove `policy`, so its request names a nonexistent project.
        if not ((method, path) == REMOVE_PROJECT_ROUTE and key == "global admin"):
            path = path.replace("{project}", "policy")
        path = re.sub(r"\{\w+\}", "999", path)
        if method != "SOCKET":
            with http.stream(method, path) as response:
                return response.status_code
        try:
            with connect(
                build_websocket_url(stack, path), additional_headers=auth_headers[key], open_timeout=60
            ):
                return 101
        except InvalidStatus as error:
            return error.response.status_code

    with httpx.Client(base_url=stack.url, headers=auth_headers[key], timeout=120) as http:
        statuses = {route: fetch_status(*route) for route in iter_routes()}
    assert len(statuses) > 70
    assert REMOVE_PROJECT_ROUTE in statuses
    assert sum(method == "SOCKET" for method, _ in statuses) >= 2
    assert {route: status for route, status in statuses.items() if status >= 500} == {}
    assert {route: status if status in (401, 403) else None for route, status in statuses.items()} == {
        route: get_expected_denial(*route, key) for route in statuses
    }


@pytest.mark.parametrize("key", KEY_NAMES)
def test_every_public_rpc_enforces_the_access_policy(stack, auth_headers, key):
    status_by_code = {grpc.StatusCode.UNAUTHENTICATED: 401, grpc.StatusCode.PERMISSION_DENIED: 403}
    request = gateway_pb2.StreamRequest(project="policy").SerializeToString()
    with grpc.insecure_channel(stack.grpc_address) as channel:
        for method in get_service("gateway").methods:
            call_rpc = channel.stream_stream(f"/rarebird.v1.Gateway/{method.name}")
            code = call_rpc(iter([request]), metadata=list(auth_headers[key].items()), timeout=60).code()
            assert status_by_code.get(code) == get_expected_denial(
                "POST", f"{PROJECT_PATH}/{method.name.lower()}", key
            )


@pytest.mark.parametrize("file_name", PROCESS_NAMES)
def test_every_internal_rpc_requires_the_shared_secret_and_rejects_an_api_key(stack, file_name):
    address = psutil.Process(stack.get_service(PROCESS_NAMES[file_name])["pid"]).environ()["RAREBIRD_LISTEN"]
    invalid_metadata = [[], [("rarebird-secret", stack.key), ("authorization", f"Bearer {stack.key}")]]
    with grpc.insecure_channel(address) as channel:
        codes = {
            channel.unary_unary(f"/{get_service(file_name).full_name}/{method.name}")
            .future(b"", metadata=metadata, timeout=60)
            .code()
            for method in get_service(file_name).methods
            for metadata in invalid_metadata
        }
    assert codes == {grpc.StatusCode.UNAUTHENTICATED}


def test_the_shared_secret_is_not_a_valid_api_key(stack):
    secret = psutil.Process(stack.get_service("gateway")["pid"]).environ()["RAREBIRD_SECRET"]
    with stack.create_client(key=secret) as client, pytest.raises(Unauthorized):
        client.list_projects()


def test_a_key_lists_only_its_projects(stack, auth_headers):
    projects = httpx.get(f"{stack.url}/v1/projects", headers=auth_headers["reader"]).json()
    assert [project["name"] for project in projects] == ["policy"]


def test_only_an_admin_can_specify_an_encoder(stack, client, tmp_path):
    editor = stack.create_client(client.project, client.create_key(client.project, KeyRole.EDITOR).secret)
    with editor, pytest.raises(Forbidden):
        editor.start_training(encoder=str(tmp_path))


def test_revoking_a_key_closes_its_open_websocket(stack, shared, client):
    header = {"authorization": f"Bearer {client.create_key(client.project).secret}"}
    url = build_websocket_url(stack, f"/v1/projects/{shared.project}/predict")
    with connect(url, additional_headers=header, open_timeout=60) as socket:
        socket.send('{"id": "1", "text": "hello"}')
        assert "acknowledged" in socket.recv(60)
        client.revoke_key(client.project)
        socket.send('{"id": "2", "text": "hello"}')
        assert "Unauthorized" in socket.recv(60)
        with pytest.raises(ConnectionClosed):
            socket.recv(60)


def test_the_audit_log_records_the_actor_of_each_change(stack, shared, client):
    editor_key = client.create_key(client.project, KeyRole.EDITOR).secret
    with stack.create_client(client.project, editor_key) as editor:
        editor.save_sheet(shared.get_sheet().rules)
    assert [(c.who, c.what) for c in client.list_changes()] == [(client.project, "saved sheet version 1")]
    assert [(c.who, c.what) for c in client.list_changes(1, keys_only=True)] == [
        ("admin", f"made the editor key {client.project}")
    ]
    assert ("admin", "trained release 1, which went live") in [(c.who, c.what) for c in shared.list_changes()]
