"""Input over a documented limit is rejected with a clear error, by services under a memory limit."""

import gzip
import io
import json
import socket
from urllib.parse import urlsplit

import httpx
import msgspec
import psutil
import pytest
from fastapi.routing import iter_route_contexts

from rarebird.errors import InvalidInput, TooLarge
from rarebird.posts.post import MAX_LINE_BYTES, MAX_TEXT_CHARACTERS
from rarebird.rules.patterns import MAX_PATTERN_CHARACTERS
from rarebird.rules.sheet import MAX_RULES
from rarebird_gateway.app import create_app
from rarebird_gateway.middleware import MAX_BODY_BYTES, MAX_JSON_VALUES

MIB = 2**20
HEADROOM_BYTES = 768 * MIB
SHEET_HEADER = "Business Scenario,Type,Polarity,Pattern\n"


@pytest.fixture(scope="module", autouse=True)
def memory_limit(stack, shared):
    """Limit the data segment of three services to its current size plus `HEADROOM_BYTES`."""
    if not hasattr(psutil.Process, "rlimit"):
        pytest.skip("Setting RLIMIT_DATA of a running process requires Linux.")
    services = [psutil.Process(stack.get_service(name)["pid"]) for name in ("gateway", "labeler", "registry")]
    original_limits = [service.rlimit(psutil.RLIMIT_DATA) for service in services]
    for service, (_, hard_limit) in zip(services, original_limits, strict=True):
        service.rlimit(psutil.RLIMIT_DATA, (service.memory_info().data + HEADROOM_BYTES, hard_limit))
    yield
    for service, limits in zip(services, original_limits, strict=True):
        service.rlimit(psutil.RLIMIT_DATA, limits)


@pytest.fixture
def post_body(stack, shared):
    """A function that POSTs a body to a path of the shared project."""

    def send_request(path, body, content_type="application/json"):
        headers = {"Authorization": f"Bearer {stack.key}", "Content-Type": content_type}
        url = f"{stack.url}/v1/projects/{shared.project}{path}"
        return httpx.post(url, content=body, headers=headers, timeout=120)

    return send_request


def encode_post_line(id, text):
    return json.dumps({"id": id, "text": text}).encode() + b"\n"


def test_an_overlong_post_is_rejected_individually(client):
    content = encode_post_line("1", "a" * MAX_TEXT_CHARACTERS) + encode_post_line(
        "2", "a" * (MAX_TEXT_CHARACTERS + 1)
    )
    report = client.import_posts(io.BytesIO(content))
    assert (report.added, [error.line for error in report.faults]) == (1, [2])


def test_a_gigabyte_line_in_a_stream_is_rejected_individually(post_body):
    def stream_body():
        yield from [b"x" * MIB] * 1024
        yield b"\n" + encode_post_line("2", "hello") + b"no post\n"

    records = [
        json.loads(record)
        for record in post_body("/predict", stream_body(), "application/x-ndjson").iter_lines()
    ]
    assert [record["line"] for record in records] == [1, 3]
    assert f"{MAX_LINE_BYTES // MIB} MiB" in records[0]["error"]


@pytest.mark.parametrize("method_name", ["import_posts", "import_sheet", "import_entities", "import_reviews"])
def test_a_decompression_bomb_is_rejected(client, method_name):
    with pytest.raises(TooLarge):
        getattr(client, method_name)(io.BytesIO(gzip.compress(b"a" * 8 * MIB) * 512))


@pytest.mark.parametrize(("path", "size"), [("/posts", 2**31 + 1), ("/reviews", MAX_BODY_BYTES + 1)])
def test_an_excessive_content_length_is_rejected_before_the_body_is_sent(stack, path, size):
    url = urlsplit(stack.url)
    with socket.create_connection((url.hostname, url.port), 60) as connection:
        connection.sendall(
            f"POST /v1/projects/default{path} HTTP/1.1\r\nHost: {url.netloc}\r\n"
            f"Authorization: Bearer {stack.key}\r\nContent-Length: {size}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("make_body", "expected_status"),
    [
        (lambda: iter([b" " * MIB] * 65), 413),
        (lambda: b"[" + b"{}," * MAX_JSON_VALUES + b"{}]", 413),
        (lambda: b"[" + b"{}," * (MAX_JSON_VALUES // 2 - 1) + b"{}]", 422),
        (lambda: b"[" * 100_000, 400),
    ],
    ids=["too long, chunked", "too many values", "millions of errors", "nested too deep"],
)
def test_a_json_body_is_bounded(post_body, make_body, expected_status):
    response = post_body("/reviews", make_body())
    assert (response.status_code, len(response.text) < 1000) == (expected_status, True)


def test_a_large_json_body_within_the_limits_is_accepted(stack, client):
    rules = [
        {"scenario": "Deal", "type": "Anchor", "polarity": 1, "pattern": f"word{n}"} for n in range(1000)
    ]
    url, headers = f"{stack.url}/v1/projects/{client.project}/sheet", {"Authorization": f"Bearer {stack.key}"}
    assert len(httpx.put(url, json={"rules": rules}, headers=headers, timeout=120).json()["rules"]) == 1000


def test_every_json_body_type_supports_fail_fast_validation():
    bodies = [getattr(route, "body_field", None) for route in iter_route_contexts(create_app().routes)]
    type_infos = [msgspec.inspect.type_info(body.field_info.annotation) for body in bodies if body]
    assert len(type_infos) > 10
    assert "CustomType" not in repr(type_infos)


def test_rule_count_and_pattern_length_are_limited(client):
    oversized_sheet = SHEET_HEADER + "".join(f"Deal,Anchor,1,word{n}\n" for n in range(MAX_RULES + 1))
    with pytest.raises(TooLarge, match=f"{MAX_RULES:,} rules"):
        client.import_sheet(io.BytesIO(oversized_sheet.encode()))
    with pytest.raises(InvalidInput, match=f"{MAX_PATTERN_CHARACTERS:,} characters"):
        client.import_sheet(
            io.BytesIO(f"{SHEET_HEADER}Deal,Anchor,1,{'a' * (MAX_PATTERN_CHARACTERS + 1)}".encode())
        )
