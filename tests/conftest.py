"""Session fixtures: a real stack, and Redis and PostgreSQL from Docker or else from installed binaries."""

import os
from functools import cache

import pytest

from tests.stack import Stack, load_sample


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """A running stack shared by all tests of one xdist worker. Each test must use separate projects."""
    with Stack(tmp_path_factory.mktemp("home")) as running_stack:
        yield running_stack


@pytest.fixture(scope="session")
def shared(stack):
    """A client for a project trained on the sample, for tests that do not modify the project."""
    with stack.create_client() as client:
        load_sample(client).train()
        yield client


@cache
def has_docker_engine():
    """Return whether a Docker engine responds to a ping."""
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except docker.errors.DockerException:
        return False


@pytest.fixture(scope="session")
def redis_url():
    """The URL of a Redis server shared by all tests. Each test must use unique keys."""
    if has_docker_engine():
        from testcontainers.redis import RedisContainer

        with RedisContainer("redis:7-alpine") as container:
            yield f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}/0"
    else:
        from tests.servers import Redis

        with Redis() as server:
            yield server.url


@pytest.fixture(scope="session")
def postgres_url():
    """The SQLAlchemy URL of a PostgreSQL server. Pass it to `create_database` for an empty database."""
    if has_docker_engine():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:17-alpine", driver="psycopg") as container:
            yield container.get_connection_url()
    else:
        from tests.servers import Postgres

        with Postgres() as server:
            yield server.url


def _fail_skip_in_ci(report):
    """Turn a skip into a failure in CI, where every dependency is installed and a skip hides a check."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Assign an xdist group per file or package, so tests that share its fixtures run on one worker."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            file = item.path.relative_to(config.rootpath)
            group = file.parent if item.getparent(pytest.Package) else file
            item.add_marker(pytest.mark.xdist_group(str(group)))
