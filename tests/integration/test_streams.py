"""NDJSON, WebSocket, gRPC and the alert feed."""

import csv
import gzip
import io
import json
import socket
import threading
from contextlib import ExitStack
from itertools import islice

import grpc
import httpx
import msgspec
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from websockets.sync.client import connect

from rarebird.posts.formats import encode_lines
from rarebird.posts.post import MAX_LINE_BYTES, Batch, Post
from rarebird.v1 import gateway_pb2, gateway_pb2_grpc, records_pb2
from rarebird_gateway.bodies import MAX_DOCUMENT_BYTES, MAX_DOCUMENT_ITEMS
from rarebird_gateway.streams import MAX_STREAMS
from tests import sample
from tests.stack import parse_json_lines, wait_until

DEAL = "Norquessa Cloud agrees to acquire a rival for $2 billion"


def build_auth_headers(stack):
    return {"authorization": f"Bearer {stack.key}"}


def post_lines(stack, client, route, content):
    return httpx.post(
        f"{stack.url}/v1/projects/{client.project}/{route}",
        content=content,
        headers=build_auth_headers(stack),
        timeout=120,
    )


def open_websocket(stack, client, route):
    url = f"{stack.url.replace('http', 'ws')}/v1/projects/{client.project}/{route}"
    return connect(url, additional_headers=build_auth_headers(stack), max_size=None)


def test_every_interface_and_batch_size_returns_the_same_results(stack, shared):
    posts = sample.load_posts("stream")
    expected = [(r.id, r.entity, r.scenario, r.score) for r in shared.predict(posts, scores=True)]

    def extract_scores(lines):
        return [
            (line["id"], line["entity"], line["scenario"], line["score"]) for line in lines if "id" in line
        ]

    body = encode_lines(Batch(posts))
    chunks = (body[offset : offset + 777] for offset in range(0, len(body), 777))
    assert (
        extract_scores(parse_json_lines(post_lines(stack, shared, "predict?scores=true", chunks).text))
        == expected
    )

    with open_websocket(stack, shared, "predict?scores=true") as websocket:
        messages = []
        for post_count, post in enumerate(posts[:300], start=1):
            websocket.send(msgspec.json.encode(post).decode())
            messages += parse_json_lines(websocket.recv(60))
            assert messages[-1]["acknowledged"] == post_count
    sent_ids = {post.id for post in posts[:300]}
    assert extract_scores(messages) == [result for result in expected if result[0] in sent_ids]

    requests = (
        gateway_pb2.StreamRequest(
            project=shared.project, scores=True, posts=[records_pb2.Post(**msgspec.to_builtins(post))]
        )
        for post in posts
    )
    with grpc.insecure_channel(stack.grpc_address) as channel:
        replies = list(
            gateway_pb2_grpc.GatewayStub(channel).Predict(
                requests, metadata=build_auth_headers(stack).items(), timeout=120
            )
        )
    assert [(r.id, r.entity, r.scenario, r.score) for reply in replies for r in reply.results] == expected
    assert replies[-1].acknowledged == sum(reply.posts for reply in replies) == len(posts)


def test_results_are_streamed_while_the_request_is_still_open(stack, shared):
    line = json.dumps({"id": "1", "text": DEAL}).encode() + b"\n"
    url = httpx.URL(stack.url)
    head = f"POST /v1/projects/{shared.project}/predict HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n"
    with (
        socket.create_connection((url.host, url.port), timeout=60) as connection,
        connection.makefile("rb") as response,
    ):
        connection.sendall(
            f"{head}Authorization: Bearer {stack.key}\r\n\r\n".encode() + b"%x\r\n%s\r\n" % (len(line), line)
        )
        assert any(b'"scenario":"M&A"' in response_line for response_line in response)


def test_a_malformed_or_overlong_line_is_reported_by_number_and_the_rest_are_scored(stack, shared):
    valid_line = json.dumps({"id": "1", "text": DEAL})
    body = "\n".join([valid_line, "{oops", "", "x" * (3 * MAX_LINE_BYTES), valid_line.replace('"1"', '"2"')])
    response_lines = parse_json_lines(post_lines(stack, shared, "predict", body).text)
    assert [line["id"] for line in response_lines if "id" in line] == ["1", "2"]
    assert [line["line"] for line in response_lines if "error" in line] == [2, 4]


POSTS = [{"id": "1", "text": DEAL}, {"id": "x", "text": None}, {"id": "3", "text": DEAL}]
LINES = "\n".join(map(json.dumps, POSTS))


@pytest.mark.parametrize(
    ("body", "expected_error_lines"),
    [
        (json.dumps(POSTS), [2]),
        (json.dumps(POSTS, indent=2), [2]),
        (json.dumps({"posts": POSTS}, indent=2), [1]),
        (f"id,text\n1,{DEAL}\nx,\n3,{DEAL}\n", [3]),
        (f'cut short"}}\n{LINES}', [1, 3]),
        (f"connecting\nconnected\n{LINES}", [1, 2, 4]),
    ],
    ids=["array", "indented", "envelope", "csv", "lines", "lines after a banner"],
)
def test_the_body_format_is_detected_regardless_of_chunking(stack, shared, body, expected_error_lines):
    for content in (body, (line.encode() for line in body.splitlines(keepends=True))):
        response_lines = parse_json_lines(post_lines(stack, shared, "predict", content).text)
        assert [line["id"] for line in response_lines if "id" in line] == ["1", "3"]
        assert [line["line"] for line in response_lines if "error" in line] == expected_error_lines


@pytest.mark.parametrize(
    ("body", "expected_status", "expected_message"),
    [
        (json.dumps(POSTS)[:-1], 422, "the JSON is not valid"),
        (f"id,colour\n1,{DEAL}\n", 422, "text"),
        (gzip.compress(LINES.encode()), 422, "Unpack the file"),
        (f"[{' ' * MAX_DOCUMENT_BYTES}]", 413, "on a line of its own"),
        ("text\n" + "a\n" * (MAX_DOCUMENT_ITEMS + 1), 413, "items or rows"),
    ],
    ids=["truncated", "no text", "gzip", "too large", "too many"],
)
def test_an_unreadable_body_is_rejected_once_with_its_cause(
    stack, shared, body, expected_status, expected_message
):
    response = post_lines(stack, shared, "ingest", body)
    assert response.status_code == expected_status
    assert expected_message in response.json()["error"]
    assert shared.get_project().alerts == 0


def test_exceeding_max_streams_returns_429_with_retry_after(stack, shared):
    with ExitStack() as sockets:
        for _ in range(MAX_STREAMS):
            sockets.enter_context(open_websocket(stack, shared, "predict"))
        response = post_lines(stack, shared, "predict", b"\n")
    assert (response.status_code, response.headers["retry-after"]) == (429, "1")
    wait_until(lambda: post_lines(stack, shared, "predict", b"\n").status_code == 200)


def test_duplicates_and_replays_alert_once_and_a_lost_response_loses_no_alert(
    stack, trained_client, monkeypatch
):
    body = encode_lines(Batch([Post(str(n), f"{DEAL}, says report {n}") for n in (1, 2, 4, 3, 3)]))
    *alerts, acknowledgement = parse_json_lines(post_lines(stack, trained_client, "ingest", body).text)
    assert [alert["id"] for alert in alerts] == ["1", "2", "4", "3"]
    assert acknowledgement == {"acknowledged": 5, "posts": 5, "alerts": 4}
    stored_alerts = list(trained_client.iter_alerts())
    assert parse_json_lines(post_lines(stack, trained_client, "ingest", body).text) == [
        acknowledgement | {"alerts": 0}
    ]
    assert list(trained_client.iter_alerts()) == stored_alerts

    original_read, lost_bodies = httpx.Response.read, []

    def drop_first_response(response):
        if not lost_bodies:
            lost_bodies.append(original_read(response))
            raise httpx.ReadError("The connection broke.")
        return original_read(response)

    monkeypatch.setattr(httpx.Response, "read", drop_first_response)
    # The filler puts the duplicate in a later gateway batch than the original.
    posts = [Post("5", DEAL), Post("6", DEAL), *[Post("filler", "x" * 10**5)] * 20, Post("5", DEAL)]
    assert [alert.id for alert in trained_client.ingest(posts)] == ["5", "6"]
    assert lost_bodies[0].count(b'{"id":"5"') == 1


def test_the_feed_resumes_from_a_cursor_filters_and_then_streams_new_alerts(trained_client):
    trained_client.ingest(sample.load_posts("stream"))
    stored_alerts = list(trained_client.iter_alerts(scenario="M&A"))
    feed = trained_client.follow_alerts(after=stored_alerts[1].cursor, scenario="M&A")
    assert list(islice(feed, len(stored_alerts) - 2)) == stored_alerts[2:]
    (sender := threading.Thread(target=trained_client.ingest, args=([Post("live", DEAL)],))).start()
    assert next(feed).id == "live"
    sender.join()
    feed.close()
    assert {alert.entity for alert in trained_client.iter_alerts(entity=stored_alerts[0].entity)} == {
        stored_alerts[0].entity
    }


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_post_that_looks_like_a_formula_stays_text_in_an_export(trained_client, format):
    trained_client.ingest([Post("1", f'=1+1 "<script>" {DEAL}')])
    data = trained_client.export_alerts(format)
    if format == "csv":
        assert not next(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))["text"].startswith("=")
    else:
        import openpyxl

        assert {
            cell.data_type
            for cell in openpyxl.load_workbook(io.BytesIO(data)).active[2]
            if "script" in str(cell.value)
        } == {"s"}


def test_reflection_lists_and_describes_the_public_service(stack):
    with grpc.insecure_channel(stack.grpc_address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert "rarebird.v1.Gateway" in database.get_services()
        service = DescriptorPool(database).FindServiceByName("rarebird.v1.Gateway")
        assert [method.name for method in service.methods] == ["Predict", "Ingest"]
