"""The artifact store, on a local directory and on a local S3 server."""

import io
import time
import uuid

import httpx
import pytest

from rarebird import archive
from rarebird.errors import CorruptArtifact, InvalidInput
from rarebird_runtime.artifacts import TEMPORARY_PREFIX, ArtifactStore


@pytest.fixture(params=["directory", "s3"])
def store(request, tmp_path, monkeypatch):
    if request.param == "directory":
        return ArtifactStore(str(tmp_path))
    for name, value in request.getfixturevalue("s3_environment").items():
        monkeypatch.setenv(name, value)
    return ArtifactStore(f"s3://artifacts/{uuid.uuid4().hex}")


def test_an_empty_store_is_healthy(store):
    store.check_health()
    assert store.list_keys("projects") == []


def test_a_mistyped_bucket_is_named_and_not_created(s3_environment, monkeypatch):
    for name, value in s3_environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InvalidInput, match="bucket `artefacts`"):
        ArtifactStore("s3://artefacts/prefix")
    assert httpx.head(f"{s3_environment['AWS_ENDPOINT_URL']}/artefacts", trust_env=False).status_code == 404


def test_a_written_artifact_is_listed_read_and_removed(store):
    key = store.compute_if_missing("a/b/c", lambda: {"x": [1, 2]})
    assert store.compute_if_missing(key, lambda: pytest.fail("A stored artifact was recomputed.")) == key
    store.write("a/bb", b"sibling")
    assert store.list_keys("a/b") == [key]
    assert store.load(key, dict) == {"x": [1, 2]}
    assert abs(store.get_modified_time(key) - time.time()) < 600
    store.remove(key)
    assert (store.exists(key), store.get_modified_time(key)) == (False, None)
    assert store.list_keys(TEMPORARY_PREFIX) == []
    with pytest.raises(CorruptArtifact, match="missing"):
        store.read(key)


def test_a_mapping_outlasts_its_artifact(store):
    store.write("key", b"original", is_durable=False)
    mapping = store.map_into_memory("key")
    store.write("key", b"")
    assert store.map_into_memory("key") is None
    store.remove("key")
    assert (mapping[:], store.map_into_memory("key")) == (b"original", None)


def test_an_interrupted_write_keeps_the_previous_content(store):
    class FailingStream(io.BytesIO):
        def read(self, size):
            assert store.read("key") == b"original"
            if self.tell():
                raise ConnectionError
            return super().read(4)

    store.write("key", b"original")
    with pytest.raises(ConnectionError):
        store.write("key", FailingStream(b"partial data"))
    assert (store.read("key"), store.list_keys(TEMPORARY_PREFIX)) == (b"original", [])


def test_corrupt_data_and_a_newer_format_version_are_rejected(store, monkeypatch):
    store.write("damaged", archive.dumps("some value").replace(b"some", b"same"))
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", archive.FORMAT_VERSION + 1)
        store.compute_if_missing("later", lambda: "value")
    for key, expected_message in (("damaged", "checksum"), ("later", "newer Rarebird")):
        with pytest.raises(CorruptArtifact, match=expected_message):
            store.load(key, str)
