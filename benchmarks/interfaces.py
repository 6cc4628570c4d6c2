"""Clients of the three streaming interfaces. Each sends batches of posts and yields lists of alert ids."""

import json
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from http.client import HTTPResponse

import grpc
import httpx
from websockets.sync.client import connect

from rarebird.posts.formats import encode_lines
from rarebird.posts.post import Batch, Post
from rarebird.v1.gateway_pb2 import StreamReply, StreamRequest
from rarebird.v1.gateway_pb2_grpc import GatewayStub
from tests.stack import Stack

Messages = Iterable[Sequence[Post]]
AlertIdBatches = Iterator[list[str]]


def _parse_alert_ids(lines: Iterable[bytes | str]) -> list[str]:
    records = [json.loads(line) for line in lines]
    if failure := next((record for record in records if "error" in record), None):
        raise RuntimeError(failure)
    return [record["id"] for record in records if "id" in record]


def _start_thread(target: Callable[[], object]) -> None:
    threading.Thread(target=target, daemon=True).start()


def stream_ndjson(stack: Stack, project: str, route: str, messages: Messages) -> AlertIdBatches:
    """Stream over one full-duplex HTTP request. It uses a raw socket, because httpx is half-duplex."""
    url = httpx.URL(stack.url)
    with socket.create_connection((url.host, url.port)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def send_messages() -> None:
            request_head = (
                f"POST /v1/projects/{project}/{route} HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n"
            )
            connection.sendall(f"{request_head}Authorization: Bearer {stack.key}\r\n\r\n".encode())
            for posts in messages:
                body = encode_lines(Batch(list(posts)))
                connection.sendall(b"%x\r\n%s\r\n" % (len(body), body))
            connection.sendall(b"0\r\n\r\n")

        _start_thread(send_messages)
        with HTTPResponse(connection) as response:
            response.begin()
            partial_line = b""
            while data := response.read1():
                *lines, partial_line = (partial_line + data).split(b"\n")
                yield _parse_alert_ids(lines)


def stream_websocket(stack: Stack, project: str, route: str, messages: Messages) -> AlertIdBatches:
    """Stream over one WebSocket connection."""
    url, final_acknowledgement = f"{stack.url.replace('http', 'ws')}/v1/projects/{project}/{route}", None
    with connect(
        url, additional_headers={"Authorization": f"Bearer {stack.key}"}, max_size=None
    ) as connection:

        def send_messages() -> None:
            nonlocal final_acknowledgement
            message_count = 0
            for posts in messages:
                connection.send(encode_lines(Batch(list(posts))))
                message_count += 1
            # The acknowledgement of a final, empty message marks the end of the stream.
            final_acknowledgement = message_count + 1
            connection.send(b"\n")

        _start_thread(send_messages)
        for reply in connection:
            lines = reply.split("\n")[:-1]
            yield _parse_alert_ids(lines)
            if json.loads(lines[-1])["acknowledged"] == final_acknowledgement:
                return


def build_grpc_request(project: str, posts: Sequence[Post], **fields: object) -> StreamRequest:
    """Build a request with `posts` and any other `fields` of `StreamRequest`."""
    request = StreamRequest(project=project, **fields)
    for post in posts:
        request.posts.add(id=post.id, text=post.text)
    return request


def call_grpc(
    channel: grpc.Channel, api_key: str, route: str, requests: Iterable[StreamRequest]
) -> Iterator[StreamReply]:
    """Call the streaming RPC for `route`, which is "predict" or "ingest"."""
    call = getattr(GatewayStub(channel), route.title())
    return call(iter(requests), metadata=[("authorization", f"Bearer {api_key}")])


def stream_grpc(stack: Stack, project: str, route: str, messages: Messages) -> AlertIdBatches:
    """Stream over one bidirectional gRPC call."""
    with grpc.insecure_channel(stack.grpc_address) as channel:
        for reply in call_grpc(
            channel, stack.key, route, (build_grpc_request(project, posts) for posts in messages)
        ):
            yield [result.id for result in reply.results]


INTERFACES = {"NDJSON": stream_ndjson, "WebSocket": stream_websocket, "gRPC": stream_grpc}
