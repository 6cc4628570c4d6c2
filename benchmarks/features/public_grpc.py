"""Time short calls to the public gRPC API, twice each. `benchmarks.streaming` covers long streams."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from queue import SimpleQueue

import grpc

from benchmarks.business import load_posts
from benchmarks.features.files import DatasetFiles, Timings
from benchmarks.interfaces import build_grpc_request, call_grpc, stream_grpc
from benchmarks.report import measure_seconds
from benchmarks.stacks import create_stack
from rarebird.posts.formats import encode_lines
from rarebird.posts.post import Batch, Post
from rarebird.v1.gateway_pb2 import StreamReply, StreamRequest
from tests.stack import Stack

RUN_LABELS = ("first", "again")
PROJECT = "default"


def iter_features(
    stack: Stack, channel: grpc.Channel, posts: list[Post], alert_text: str
) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield (name, call). A call returns a truthy value if the gateway responded as expected."""
    non_alert_post, alert_post, ids = Post("quiet", "Rain again"), Post("loud", alert_text), map(str, count())

    def send_request(route: str, *posts: Post, **fields: object) -> StreamReply:
        [reply] = call_grpc(channel, stack.key, route, [build_grpc_request(PROJECT, posts, **fields)])
        return reply

    yield "Connect, and predict one post", lambda: any(stream_grpc(stack, PROJECT, "predict", [[alert_post]]))
    yield "Predict one post that the screen drops", lambda: send_request("predict", non_alert_post).posts
    yield "Predict one post that alerts", lambda: send_request("predict", alert_post).results

    requests = SimpleQueue[StreamRequest | None]()
    replies = call_grpc(channel, stack.key, "predict", iter(requests.get, None))
    request = build_grpc_request(PROJECT, [alert_post])
    yield "The same, on an open stream", lambda: requests.put(request) or next(replies).results
    requests.put(None)

    batch, lines = posts[:1000], encode_lines(Batch(posts[:1000]))
    yield "Predict 1,000 posts", lambda: send_request("predict", *batch).posts
    yield "The same, with scores", lambda: send_request("predict", *batch, scores=True).results
    yield "The same, as JSON Lines", lambda: send_request("predict", lines=lines).posts
    yield "Refuse a line", lambda: send_request("predict", lines=b"{\n").faults
    yield "Ingest one post that alerts", lambda: send_request("ingest", Post(next(ids), alert_text)).results
    yield "Ingest it again", lambda: not send_request("ingest", Post("0", alert_text)).results
    yield (
        "Ingest 1,000 posts",
        lambda: send_request("ingest", *(Post(next(ids), post.text) for post in batch)).posts,
    )
    deletions = (encode_lines(Batch(deleted=[str(id)])) for id in count())
    yield "Delete a post that alerted", lambda: not send_request("ingest", lines=next(deletions)).faults


def measure_features(files: DatasetFiles) -> Timings:
    """Start a stack, train a release, and yield each feature's timings."""

    def run_and_check(name: str, call: Callable[[], object]) -> None:
        assert call(), name

    with create_stack() as stack, stack, stack.create_client(PROJECT) as client:
        client.import_posts(files.train)
        client.import_sheet(files.sheet)
        client.train()
        posts = load_posts(files.stream)
        with grpc.insecure_channel(stack.grpc_address) as channel:
            for name, call in iter_features(stack, channel, posts, client.predict(posts)[0].text):
                yield name, [measure_seconds(partial(run_and_check, name, call)) for _ in RUN_LABELS]
