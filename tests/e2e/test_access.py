"""Authentication and authorization of the workbench's routes. These tests need no browser."""

import re

import httpx
import psutil
import pytest
from websockets import InvalidStatus
from websockets.sync.client import connect

from rarebird.rules.rule import Rule
from rarebird.schemas.access import KeyRole
from tests.e2e.browser import PAGES


@pytest.fixture
def http_client(stack):
    with httpx.Client(base_url=stack.workbench_url, trust_env=False, timeout=60) as client:
        yield client


def test_pages_and_downloads_redirect_to_sign_in_without_a_key(http_client, client):
    project_paths = [*PAGES, "files/rules.xlsx", "files/alerts.csv", "files/rules-template.xlsx"]
    for path in ["/", "/new", *(f"/projects/{client.project}/{page}" for page in project_paths)]:
        response = http_client.get(path)
        assert (response.status_code, response.next_request.url.path) == (303, "/sign-in"), path
    assert http_client.get("/healthz").status_code == 200


def test_uploads_and_sockets_require_a_key(http_client, stack, client):
    http_client.get("/", params={"key": stack.key})
    upload_path = re.search(
        r"/_nicegui/client/[\w-]+/upload/\d+", http_client.get(f"/projects/{client.project}/start").text
    )[0]
    http_client.cookies.clear()
    assert http_client.post(upload_path, files={"file": ("posts.csv", "id,text\n1,Hello")}).status_code == 401
    assert client.get_project().posts == 0
    socket_path = "/_nicegui_ws/socket.io/?EIO=4&transport="
    assert http_client.get(f"{socket_path}polling").status_code == 401
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{stack.workbench_url.replace('http', 'ws')}{socket_path}websocket", proxy=None)


@pytest.mark.parametrize("key", ["", " ", "rb_unknown", "ключ"])
def test_an_invalid_key_is_rejected_and_sets_no_cookie(http_client, key):
    for response in (
        http_client.get("/", params={"key": key}),
        http_client.post("/sign-in", data={"key": key}),
    ):
        assert response.status_code == 401
        assert "unknown" in response.text
    assert not http_client.cookies


def test_the_sign_in_link_sets_a_cookie_and_strips_the_key_from_the_url(http_client, stack, shared):
    response = http_client.get("/", params={"key": stack.key})
    assert response.headers["location"] == "/"
    assert "httponly" in response.headers["set-cookie"].lower()
    assert http_client.get("/", follow_redirects=True).url.path.endswith("/start")
    http_client.post("/sign-out")
    assert http_client.get("/").next_request.url.path == "/sign-in"


@pytest.mark.parametrize("redirect_path", ["//example.com", "https://example.com", "/\\example.com"])
def test_sign_in_redirects_only_to_the_same_origin(http_client, stack, redirect_path):
    location = http_client.post("/sign-in", params={"then": redirect_path}, data={"key": stack.key}).headers[
        "location"
    ]
    assert re.match(r"/[^/\\]", location)


def test_a_scoped_key_defaults_to_its_populated_project_and_cannot_access_others(
    http_client, stack, client, shared
):
    client.save_sheet([Rule("Deal", "Anchor", 1, "buys")])
    with stack.create_client("a-first") as empty_project:
        empty_project.create_project()
    key = client.create_key("scoped", KeyRole.EDITOR, ["a-first", shared.project])
    assert (
        http_client.get("/", params={"key": key.secret}, follow_redirects=True).url.path
        == f"/projects/{shared.project}/start"
    )
    assert http_client.get(f"/projects/{shared.project}/files/rules.csv").content == shared.export_sheet(
        format="csv"
    )
    assert http_client.get(f"/projects/{client.project}/files/rules.csv").status_code == 403
    assert http_client.get(f"/projects/{client.project}/rules").status_code == 404
    client.revoke_key("scoped")
    assert http_client.get(f"/projects/{shared.project}/rules").next_request.url.path == "/sign-in"


def test_the_workbench_environment_contains_no_secret(stack):
    environment = psutil.Process(stack.get_service("workbench")["pid"]).environ()
    assert "RAREBIRD_URL" in environment
    assert not {"RAREBIRD_SECRET", "RAREBIRD_ADMIN_KEY", "RAREBIRD_API_KEY"} & environment.keys()
