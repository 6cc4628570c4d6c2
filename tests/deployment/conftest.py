import httpx
import pytest

from rarebird_registry.database import Database
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.settings import get_settings
from tests.deployment.compose import Deployment
from tests.servers import create_database
from tests.stack import load_sample

REPLICA_COUNTS = dict.fromkeys(["gateway", "endmodel", "labeler-worker", "endmodel-worker"], 2)


@pytest.fixture(scope="package")
def deployment(tmp_path_factory):
    """The running compose file with `REPLICA_COUNTS`. A test that stops a service must restart it."""
    settings = {"encoder": "none", "stale_job_seconds": 6, "upkeep_seconds": 3}
    with Deployment(tmp_path_factory.mktemp("compose"), REPLICA_COUNTS, **settings) as running_deployment:
        yield running_deployment


@pytest.fixture(scope="package")
def deployed_client(deployment):
    """A client for a project trained on the sample, for tests that do not modify the project."""
    with deployment.create_client() as client:
        load_sample(client).train()
        yield client


@pytest.fixture
def open_database(request, tmp_path, monkeypatch):
    """A factory of migrated databases for in-process registry calls, with `tmp_path` as the home."""
    monkeypatch.setenv("RAREBIRD_HOME", str(tmp_path))
    monkeypatch.setenv("RAREBIRD_SECRET", "not used by any server")
    databases = []

    def create_migrated_database(dialect):
        url = f"sqlite:///{tmp_path}/{len(databases)}.db"
        databases.append(
            Database(url if dialect == "sqlite" else create_database(request.getfixturevalue("postgres_url")))
        )
        databases[-1].migrate()
        return databases[-1]

    get_settings.cache_clear()
    get_artifact_store.cache_clear()
    yield create_migrated_database
    get_settings.cache_clear()
    get_artifact_store.cache_clear()
    for database in databases:
        database.engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, open_database):
    """An empty migrated database, once per dialect."""
    return open_database(request.param)


@pytest.fixture(scope="package")
def s3_environment():
    """The environment variables for a local S3 server that has the bucket `artifacts`."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    httpx.put(f"{url}/artifacts").raise_for_status()
    yield {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    server.stop()
