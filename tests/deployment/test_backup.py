"""A backup of a local stack, restored on one with PostgreSQL, S3 and TLS."""

import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

import grpc
import msgspec
import psutil
import pytest
import redis
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from rarebird.client.backup import create_backup, restore_backup
from rarebird.errors import CorruptArtifact, InvalidInput
from rarebird.options import Options
from rarebird.posts.post import Post
from rarebird.schemas.connections import DestinationSpec, SourceSpec
from rarebird.v1.gateway_pb2 import StreamRequest
from rarebird.v1.gateway_pb2_grpc import GatewayStub
from tests import sample
from tests.sample import get_sorted_scores
from tests.servers import create_database
from tests.stack import Stack, load_sample, wait_until


@pytest.fixture(scope="module")
def tls_stack(tmp_path_factory, s3_environment, postgres_url):
    """An empty stack with TLS, PostgreSQL and S3."""
    home, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    files = {
        "ca": authority.cert_pem,
        "cert": certificate.cert_chain_pems[0],
        "key": certificate.private_key_pem,
    }
    for name, pem in files.items():
        pem.write_to_path(home / f"{name}.pem")
    stack = Stack(
        home,
        database_url=create_database(postgres_url),
        artifacts_url="s3://artifacts/tls",
        **{f"tls_{name}": home / f"{name}.pem" for name in files},
    )
    stack.environment |= s3_environment
    with stack:
        yield stack


@dataclass
class OriginalProject:
    """The project that was backed up. `acknowledged` holds the alerts acknowledged before the backup."""

    client: object
    file: object
    reader_key: str
    acknowledged: list


@pytest.fixture(scope="module")
def original(stack, redis_url, tmp_path_factory):
    """A project with two releases and a pending digest, backed up during ingestion."""
    file, stop_event, acknowledged = tmp_path_factory.mktemp("backup") / "all.zip", threading.Event(), []
    with stack.create_client() as client, ThreadPoolExecutor(1) as executor:
        load_sample(client).train()
        client.train(Options(precision=0.7))
        client.promote_release()
        for name, hour in (("out", None), ("daily", 0)):
            stream = f"{client.project}:{name}"
            client.add_destination(DestinationSpec(name, "redis", redis_url, stream=stream, digest_hour=hour))
        client.add_source(SourceSpec("in", "redis", redis_url, stream=f"{client.project}:in"))
        text = client.ingest(sample.load_posts("stream")[:1000], notify=True)[0].text
        wait_until(lambda: not any(d.pending for d in client.list_destinations() if d.spec.name == "out"))
        key = client.create_key(client.project, projects=[client.project]).secret

        def ingest_until_stopped():
            for n in count():
                acknowledged.extend(client.ingest([Post(f"busy{n}", text)]))
                if stop_event.wait(0.02):
                    return

        ingest_future = executor.submit(ingest_until_stopped)
        try:
            acknowledged_before_backup = list(wait_until(lambda: acknowledged))
            stack.run_cli("backup", file)
        finally:
            stop_event.set()
        ingest_future.result()
        client.remove_source("in")
        yield OriginalProject(client, file, key, acknowledged_before_backup)


def rewrite_zip(file, excluded, **extra_members):
    """Return the zip `file` as bytes, without members whose name has `excluded`, plus `extra_members`."""
    with zipfile.ZipFile(file) as source_zip, zipfile.ZipFile(buffer := io.BytesIO(), "w") as output_zip:
        members = {name: source_zip.read(name) for name in source_zip.namelist() if excluded not in name}
        for name, data in (members | extra_members).items():
            output_zip.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def restored_client(original, tls_stack):
    """A client for the restored project. Invalid backups are tried first and must leave the stack empty."""
    data = original.file.read_bytes()
    for invalid_backup, expected_error in [
        (data[:-30], InvalidInput),
        (data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], InvalidInput),
        (rewrite_zip(original.file, "/", **{"projects/../../elsewhere": b""}), InvalidInput),
        (rewrite_zip(original.file, "/", **{"registry.db": b"no database" * 100}), CorruptArtifact),
        (rewrite_zip(original.file, "/"), CorruptArtifact),
    ]:
        with pytest.raises(expected_error):
            restore_backup(io.BytesIO(invalid_backup), tls_stack.url, tls_stack.key)
    notes = tls_stack.run_cli("restore", original.file).stderr
    assert "Sources paused" in notes
    with tls_stack.create_client(original.client.project) as client:
        yield client


def test_a_backup_during_ingest_is_a_consistent_snapshot_with_every_acknowledged_alert(
    original, restored_client
):
    alerts = list(restored_client.iter_alerts())
    assert alerts == list(original.client.iter_alerts())[: len(alerts)]
    assert set(get_sorted_scores(original.acknowledged)) <= set(get_sorted_scores(alerts))
    assert (
        restored_client.get_project().alerts
        == len(alerts)
        == sum(s.alerts for s in restored_client.list_stories(limit=1000))
    )
    assert original.file.stat().st_mode & 0o777 == 0o600


def test_releases_sheets_and_keys_are_restored(original, restored_client, tls_stack):
    for method_name in ("list_releases", "get_sheet", "get_entities", "export_labels"):
        assert getattr(restored_client, method_name)() == getattr(original.client, method_name)()
    with tls_stack.create_client(restored_client.project, original.reader_key) as reader:
        for release in (1, 2):
            arguments = sample.load_posts("stream")[:500], True, release
            assert reader.predict(*arguments) == original.client.predict(*arguments)


def test_a_restore_notifies_only_for_posts_newer_than_the_restore(original, restored_client, redis_url):
    def get_delivery_counts():
        return {d.spec.name: (d.pending, d.delivered) for d in restored_client.list_destinations()}

    def publish_posts(posts):
        expected_post_count = restored_client.list_sources()[0].posts + len(posts)
        with redis.Redis.from_url(redis_url) as server, server.pipeline() as pipeline:
            for post in posts:
                pipeline.xadd(f"{restored_client.project}:in", {"post": msgspec.json.encode(post)})
            pipeline.execute()
        wait_until(lambda: restored_client.list_sources()[0].posts == expected_post_count)

    before, story_count = get_delivery_counts(), len(restored_client.list_stories(limit=1000))
    assert before["daily"][0] == 0
    assert restored_client.list_sources()[0].paused
    restored_client.pause_source("in", False)
    # The original stack may have sent notifications for these posts after the backup.
    publish_posts(sample.load_posts("stream")[900:1500])
    assert len(restored_client.list_stories(limit=1000)) > story_count
    assert get_delivery_counts() == before
    publish_posts([Post(post.id, post.text) for post in sample.load_posts("stream")[1500:]])
    wait_until(lambda: get_delivery_counts()["out"][1] > before["out"][1])


def test_a_restored_stack_can_train_and_be_backed_up(restored_client, tls_stack, tmp_path):
    assert restored_client.train(Options(seed=3)).id == 3
    create_backup(tmp_path / "again.zip", tls_stack.url, tls_stack.key)
    with zipfile.ZipFile(tmp_path / "again.zip") as backup_zip:
        assert backup_zip.testzip() is None
        assert any("/releases/" in name for name in backup_zip.namelist())
    assert not (tls_stack.home / "artifacts").exists()


def test_a_restore_into_a_stack_with_a_project_is_rejected(original, restored_client, tls_stack):
    before = restored_client.get_project()
    process = tls_stack.run_cli("restore", original.file, check=False)
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert "already holds" in process.stderr
    assert restored_client.get_project() == before


def test_every_grpc_port_requires_tls(tls_stack, restored_client):
    trusted_credentials, untrusted_credentials = (
        grpc.ssl_channel_credentials(pem)
        for pem in ((tls_stack.home / "ca.pem").read_bytes(), trustme.CA().cert_pem.bytes())
    )
    for service in tls_stack.get_status()["services"]:
        if service["name"] == "workbench":
            continue
        address = psutil.Process(service["pid"]).environ()["RAREBIRD_LISTEN"]
        with grpc.secure_channel(address, trusted_credentials) as channel:
            assert HealthStub(channel).Check(HealthCheckRequest(), timeout=60).status == 1
        for channel in (grpc.insecure_channel(address), grpc.secure_channel(address, untrusted_credentials)):
            with channel, pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
                HealthStub(channel).Check(HealthCheckRequest(), timeout=60)
    with grpc.secure_channel(tls_stack.grpc_address, trusted_credentials) as channel:
        request = StreamRequest(project=restored_client.project, posts=[{"id": "1", "text": "hello"}])
        metadata = [("authorization", f"Bearer {tls_stack.key}")]
        replies = GatewayStub(channel).Predict(iter([request]), metadata=metadata)
        assert [reply.posts for reply in replies] == [1]
