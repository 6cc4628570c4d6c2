"""The endpoint teacher against `transformers serve`, a real OpenAI-compatible server."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from rarebird.endpoint_teacher import EndpointTeacher
from tests.stack import wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def server_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--dtype", "float32"]
    environment = os.environ | {"HF_HUB_ETAG_TIMEOUT": "300"}
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], env=environment) as server:

        def is_healthy():
            assert server.poll() is None
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            wait_until(is_healthy, 240)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_a_chat_model_answers(server_url):
    teacher = EndpointTeacher(server_url, MODEL, timeout=120)
    assert teacher(["Zorvex agrees to buy Acme"], ["A company buys another."])[0] in (0, 0.5, 1)
