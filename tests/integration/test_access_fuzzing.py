"""Fuzzes the REST API with schemathesis, from the stack's OpenAPI schema."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from rarebird.sample import sample_file
from rarebird.schemas.access import KeyRole
from tests.stack import Stack, load_sample

# The alert feed is an infinite stream, and deleting the project would break the other routes.
EXCLUDED_ROUTES_PATTERN = r"/alerts/feed$|^DELETE .*/\{project\}$"


def test_no_generated_request_causes_a_server_error(tmp_path):
    """Uses a separate stack, because generated admin requests revoke keys."""
    with Stack(tmp_path / "home") as stack, stack.create_client() as client, socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        load_sample(client).train()
        client.ingest(sample_file("stream.jsonl.gz"))
        key = client.create_key("fuzzer", KeyRole.ADMIN).secret
        (tmp_path / "schemathesis.toml").write_text(
            f"hooks = '{Path(__file__).with_name('fuzzing_hooks.py')}'\n"
            f'[parameters]\n"path.project" = "{client.project}"\n"query.scenario" = "M&A"\n'
            "[generation]\nallow-extra-parameters = false\n"
        )
        process = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", f"{stack.url}/openapi.json", "--header", f"Authorization: Bearer {key}"),
                *(
                    "--exclude-name-regex",
                    EXCLUDED_ROUTES_PATTERN,
                    "--checks",
                    "not_a_server_error",
                    "--max-redirects",
                    "0",
                ),
                *("--phases", "fuzzing", "--max-examples", "12", "--generation-deterministic", "--no-shrink"),
                *("--generation-with-security-parameters", "false", "--suppress-health-check", "all"),
                *("--request-timeout", "120", "--warnings", "off"),
            ],
            cwd=tmp_path,
            env=os.environ | {"CLOSED_ADDRESS": "{}:{}".format(*closed_socket.getsockname())},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stdout[-8000:] + process.stderr
        with stack.create_client(client.project, key) as fuzzer_client:
            actions = [change.what for change in fuzzer_client.list_changes() if change.who == "fuzzer"]
        assert any("destination" in action for action in actions), "No generated request was authorised."
