"""Fault injection: each service of the compose deployment is killed during an operation."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from rarebird.errors import Unavailable
from rarebird.posts.post import Post
from rarebird_runtime.index_stores import MIN_STORED_POSTS
from tests import sample
from tests.sample import get_sorted_scores
from tests.stack import load_sample, wait_until

WORKERS = ("labeler-worker", "endmodel-worker")
# A larger corpus is indexed in the background, which writes to the directory that is watched for uploads.
POST_COUNT = MIN_STORED_POSTS - 1


@contextmanager
def kill_and_restart(deployment, *names):
    """Send SIGKILL to every replica of the services `names`, and restart them on exit."""
    servers = [getattr(deployment, name) for name in names if name in ("redis", "postgres")]
    deployment.kill_containers(*deployment.get_containers(*names))
    for server in servers:
        server.kill()
    try:
        yield
    finally:
        for server in servers:
            server.start()
        deployment.start_containers(*deployment.get_containers(*names))
        deployment.wait_until_ready(*deployment.containers)


def call_with_retry(function, *arguments):
    """Return `function(*arguments)`, retrying on `Unavailable` while a restarted service reconnects."""

    def try_call():
        with suppress(Unavailable):
            return [function(*arguments)]

    return wait_until(try_call)[0]


@pytest.mark.parametrize(
    "services",
    [
        ["gateway"],
        ["labeler"],
        ["registry"],
        ["postgres"],
        ["redis", "selector", "endmodel", "relay", "workbench", *WORKERS],
    ],
    ids=lambda services: "other services" if services[1:] else services[0],
)
def test_an_import_is_atomic_when_a_service_is_killed(deployment, services):
    posts = [Post(str(n), f"post number {n} of {services[0]}") for n in range(POST_COUNT)]
    upload_directory = deployment.directory / "artifacts" / "artifacts" / "partial"
    (labeler,) = deployment.get_containers("labeler")
    with deployment.create_client() as client, ThreadPoolExecutor(1) as executor:
        client.import_posts(posts[:100])
        existing_uploads = set(upload_directory.iterdir())
        # Suspend the labeler so that the import cannot finish before the kill.
        deployment.send_signal(signal.SIGSTOP, labeler)
        import_future = executor.submit(client.import_posts, posts)
        wait_until(lambda: set(upload_directory.iterdir()) - existing_uploads)
        run_time_slice(deployment, labeler)
        with kill_and_restart(deployment, *services):
            deployment.send_signal(signal.SIGCONT, labeler)
            error = import_future.exception()
        assert isinstance(error, Unavailable | None)
        assert not (error and services[1:])
        assert call_with_retry(client.get_project).posts in ((100, POST_COUNT) if error else (POST_COUNT,))
        report = call_with_retry(client.import_posts, posts)
        assert (report.added + report.repeated, client.get_project().posts) == (POST_COUNT, POST_COUNT)


def run_time_slice(deployment, *containers):
    """Resume `containers` for 20 ms, then suspend them with SIGSTOP."""
    deployment.send_signal(signal.SIGCONT, *containers)
    time.sleep(0.02)
    deployment.send_signal(signal.SIGSTOP, *containers)


@pytest.mark.parametrize(
    ("services", "progress"),
    [
        (["labeler-worker"], 0.1),
        (["endmodel-worker"], 0.72),
        (["registry"], 0.1),
        (["redis"], 0.1),
        (["postgres"], 0.7),
        (["gateway", "labeler", "selector", "endmodel", "relay", "workbench"], 0.1),
    ],
    ids=[*WORKERS, "registry", "redis", "postgres", "other services"],
)
def test_training_yields_the_same_scores_when_a_service_is_killed(
    deployment, deployed_client, services, progress
):
    workers, posts = deployment.get_containers(*WORKERS), sample.load_posts("stream")[:500]
    with deployment.create_client() as client:
        job = load_sample(client).start_training()
        try:
            # Run the workers in short time slices, so that they are in mid-task at the kill.
            wait_until(
                lambda: run_time_slice(deployment, *workers) or client.get_job(job.id).progress >= progress,
                120,
            )
            assert not client.get_job(job.id).is_finished
            with kill_and_restart(deployment, *services):
                deployment.send_signal(signal.SIGCONT, *workers)
        finally:
            deployment.send_signal(signal.SIGCONT, *workers)
        client.wait_for_release(job)
        assert len(client.list_releases()) == 1
        assert get_sorted_scores(client.predict(posts, scores=True)) == get_sorted_scores(
            deployed_client.predict(posts, scores=True)
        )


@pytest.mark.parametrize("service", ["registry", "postgres"])
def test_scoring_continues_and_ingest_loses_no_alert_during_a_registry_outage(deployment, service):
    posts = sample.load_posts("stream")
    with deployment.create_client() as client:
        load_sample(client).train()
        expected, acknowledged = client.predict(posts), client.ingest(posts[:1000])
        with kill_and_restart(deployment, service):
            # The client's retries take longer than the 1 s TTL of the gateway's cache.
            with pytest.raises(Unavailable):
                client.ingest(posts[1000:])
            assert client.predict(posts) == expected
        alerts = call_with_retry(lambda: list(client.iter_alerts()))
        assert get_sorted_scores(alerts) == get_sorted_scores(acknowledged)
        client.ingest(posts)
        assert get_sorted_scores(client.iter_alerts()) == get_sorted_scores(expected)


def test_scoring_fails_instead_of_degrading_during_an_endmodel_outage(deployment, deployed_client):
    posts = sample.load_posts("stream")[:500]
    expected = deployed_client.predict(posts)
    with kill_and_restart(deployment, "endmodel"), pytest.raises(Unavailable, match="endmodel"):
        deployed_client.predict(posts)
    assert call_with_retry(deployed_client.predict, posts) == expected
