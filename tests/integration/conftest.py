import pytest

from tests.feeds.project import open_trained_project
from tests.stack import load_sample


@pytest.fixture
def client(stack):
    """A client for a new, empty project."""
    with stack.create_client() as new_client:
        yield new_client


@pytest.fixture
def trained_client(client):
    """A client for a new project with the sample imported and one live release."""
    load_sample(client).train()
    return client


@pytest.fixture
def project(stack):
    """The shared `TrainedProject`."""
    with open_trained_project(stack) as trained_project:
        yield trained_project
