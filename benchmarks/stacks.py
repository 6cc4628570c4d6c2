"""A real stack with default settings, and a project on it that is trained on `business`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.business import BusinessDataset
from rarebird.client import Client
from rarebird.options import AUTO_ENCODER
from tests.stack import Stack


@contextmanager
def create_stack(home: Path | None = None) -> Iterator[Stack]:
    """Yield a stack that is not started yet, with its state in `home` or in a temporary directory."""
    with tempfile.TemporaryDirectory() as temporary_home:
        yield Stack(home or temporary_home, encoder=AUTO_ENCODER, stale_job_seconds=60)


def ensure_trained_project(stack: Stack, business: BusinessDataset, project: str = "default") -> Client:
    """Return a client for `project`, first training it on `business` if it has no live release."""
    client = stack.create_client(project)
    if not client.create_project().live_release:
        client.import_posts(business.train_file)
        client.import_sheet(business.sheet_file)
        client.train()
    return client
