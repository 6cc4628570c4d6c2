"""No part of a request is silently ignored."""

import grpc
import httpx
import pytest

from rarebird.v1 import gateway_pb2, gateway_pb2_grpc
from tests.feeds.project import BUYER, DEAL


def send_request(stack, client, method, path, **options):
    url = f"{stack.url}/v1/projects/{client.project}/{path}"
    return httpx.request(method, url, headers={"authorization": f"Bearer {stack.key}"}, **options)


def test_a_repeated_filter_returns_the_alerts_of_each_value(stack, project):
    texts = [
        DEAL,
        "Plimbrook agrees to acquire a rival for $2 billion",
        "Tavrosyne agrees to acquire a rival",
    ]
    project.ingest_alerts(*texts, notify=False)
    assert [alert.text for alert in project.list_alerts(entity=[BUYER, "Plimbrook Freight"])] == texts[:2]
    assert len(project.list_stories(entity=[BUYER, "Plimbrook Freight"])) == 2
    filters = "--entity", BUYER, "--entity", "Plimbrook Freight"
    for subcommand in ((), ("stories",), ("export",)):
        output = stack.run_cli("alerts", *filters, *subcommand, project=project.client.project).stdout
        assert [text in output for text in texts] == [True, True, False]


@pytest.mark.parametrize(
    "arguments",
    [
        ("reviews", "next", "--scenario", "a", "--scenario", "b"),
        ("alerts", "--entity", "a", "export", "--entity", "b"),
    ],
)
def test_a_repeated_single_value_option_is_rejected(stack, arguments):
    process = stack.run_cli(*arguments, check=False)
    assert (process.returncode, "is repeated" in process.stderr) == (2, True)


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("GET", "alerts?entitty=Acme", None, "`entitty` is no query parameter"),
        ("GET", "reviews?scenario=a&scenario=b", None, "`scenario` has several values"),
        ("POST", "predict?score=true", {"text": DEAL}, "`score` is no query parameter"),
        ("POST", "jobs", {"options": {"precison": 0.9}}, "`precison` is no key"),
        ("POST", "reviews", [{"id": "1", "scenario": "M&A", "label": "no", "entitty": "a"}], "`entitty`"),
        ("POST", "predict", {"texts": [DEAL]}, "holds no readable post"),
        ("POST", "ingest", {"texts": [DEAL]}, "holds no readable post"),
    ],
)
def test_a_request_with_an_unknown_or_invalid_field_returns_422(stack, shared, method, path, body, expected):
    response = send_request(stack, shared, method, path, json=body)
    assert (response.status_code, expected in response.json()["error"]) == (422, True)


@pytest.mark.parametrize(
    ("settings", "expected"), [([{"notify": True}], "Ingest only"), ([{}, {"scores": True}], "first request")]
)
def test_a_grpc_field_that_the_stream_would_ignore_is_rejected(stack, shared, settings, expected):
    requests = [gateway_pb2.StreamRequest(project=shared.project, **fields) for fields in settings]
    metadata = [("authorization", f"Bearer {stack.key}")]
    with grpc.insecure_channel(stack.grpc_address) as channel, pytest.raises(grpc.RpcError, match=expected):
        list(gateway_pb2_grpc.GatewayStub(channel).Predict(iter(requests), metadata=metadata))
