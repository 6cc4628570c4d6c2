"""File permissions and damaged artifacts, on a stack whose directories the user created."""

import io
import json
import os
import subprocess
import sys
import zipfile
from contextlib import suppress

import httpx
import pytest

from rarebird.client.backup import restore_backup
from rarebird.errors import RarebirdError, Unavailable
from rarebird.options import TRANSFORMER_ENCODER
from rarebird.sample import sample_file
from rarebird.schemas.connections import DestinationSpec
from rarebird_runtime.shards import get_project_prefix
from rarebird_runtime.training_artifacts import HOLDOUT_SUFFIX
from tests import sample
from tests.stack import Stack, load_sample, wait_until

POSTS = sample.load_posts("train")[:2000]


def flip_byte(path, index=None):
    """Flip the lowest bit of the byte at `index`, by default the middle byte."""
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if index is None else index] ^= 1
    path.write_bytes(data)


def list_exposed_paths(directory):
    """List `directory` and the paths under it that have any group or other permission."""
    exposed_paths = []
    for path in (directory, *directory.rglob("*")):
        with suppress(FileNotFoundError):
            if path.stat().st_mode & 0o077:
                exposed_paths.append(path)
    return exposed_paths


def create_old_directory(directory, *names):
    """Create `directory` and the empty files `names` in it, as a umask of 022 does."""
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    directory.chmod(0o755)
    return directory


@pytest.fixture(scope="module", autouse=True)
def permissive_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@pytest.fixture(scope="module")
def store_directory(tmp_path_factory):
    return create_old_directory(tmp_path_factory.mktemp("artifacts"), "projects/old/shards/0")


@pytest.fixture(scope="module")
def local_stack(tmp_path_factory, store_directory):
    home = create_old_directory(tmp_path_factory.mktemp("home"), "registry.db", "logs/relay.old", "api_key")
    stack = Stack(home, artifacts_url=store_directory, upkeep_seconds=1)
    with stack:
        yield stack


@pytest.fixture(scope="module")
def encoder_client(local_stack):
    """A project trained with the default encoder."""
    with local_stack.create_client() as client:
        client.import_posts(POSTS)
        client.import_sheet(sample_file("rules.xlsx"))
        client.train(encoder=TRANSFORMER_ENCODER)
        yield client


@pytest.fixture(scope="module")
def sample_client(local_stack):
    """A project trained on the sample without an encoder."""
    with local_stack.create_client() as client:
        load_sample(client).train()
        yield client


def test_only_the_file_owner_can_read_state_and_exports_keep_the_umask(
    local_stack, sample_client, store_directory, tmp_path
):
    with local_stack.create_client() as client:
        client.create_project()
        client.add_destination(DestinationSpec("hook", "webhook", "https://hook.invalid/", secret="s" * 20))
    assert (local_stack.home / "registry.db-wal").exists()
    assert list_exposed_paths(local_stack.home) == list_exposed_paths(store_directory) == []
    local_stack.run_cli("rules", "export", tmp_path / "rules.xlsx", project=sample_client.project)
    assert (tmp_path / "rules.xlsx").stat().st_mode & 0o777 == 0o644


def test_a_service_without_the_launcher_restricts_its_own_files_only(tmp_path):
    home = create_old_directory(tmp_path, "logs/registry.log", "notes.txt")
    environment = Stack(home, secret="s" * 20).environment
    with subprocess.Popen([sys.executable, "-m", "rarebird_registry"], env=environment) as registry:
        try:
            wait_until((home / "registry.db-wal").exists)
            assert list_exposed_paths(home) == [home / "notes.txt"]
        finally:
            registry.kill()


def test_training_recomputes_every_damaged_derived_artifact(encoder_client, store_directory):
    root = store_directory / get_project_prefix(encoder_client.project)
    patterns = "embeddings/*/*", "work/*", "../../encoders/names/*", "../../encoders/[0-9a-f]*"
    # Maintenance may remove the holdout posts at any time.
    paths = [path for pattern in patterns for path in root.glob(pattern) if path.suffix != HOLDOUT_SUFFIX]
    expected = {path: path.read_bytes() for path in paths}
    assert all(any(root.glob(pattern)) for pattern in patterns)
    for path in expected:
        flip_byte(path)
    first, second = encoder_client.get_release(1), encoder_client.train(encoder=TRANSFORMER_ENCODER)
    assert [s.summary for s in second.scenarios] == [s.summary for s in first.scenarios]
    assert [path for path, data in expected.items() if path.read_bytes() != data] == []


def test_previews_and_analysis_recompute_damaged_spans(local_stack, sample_client, store_directory):
    scenario = sample_client.get_project().scenarios[0]
    expected = sample_client.analyse_rules(), sample_client.preview_pattern("acquire", scenario)
    for path in (store_directory / get_project_prefix(sample_client.project)).glob("spans/*/*/*"):
        flip_byte(path)
    local_stack.kill_service("labeler")()

    def query_labeler():
        with suppress(Unavailable):
            return sample_client.analyse_rules(), sample_client.preview_pattern("acquire", scenario)

    assert wait_until(query_labeler) == expected


def test_backup_reports_each_required_artifact_and_ignores_derived_ones(
    local_stack, encoder_client, store_directory
):
    def get_backup(**query):
        headers = {"Authorization": f"Bearer {local_stack.key}"}
        return httpx.get(
            f"{local_stack.url}/v1/backup", params=query, headers=headers, trust_env=False, timeout=60
        )

    root = store_directory / get_project_prefix(encoder_client.project)
    patterns = "shards/*", "releases/*", "work/" + "?" * 32, "work/*.labels"
    required_paths = [
        *(next(root.glob(p)) for p in patterns),
        next(store_directory.glob("encoders/[0-9a-f]*")),
    ]
    keys = sorted(str(path.relative_to(store_directory)) for path in required_paths)
    originals = {path: path.read_bytes() for path in (*required_paths, next(root.glob("work/*.assembled")))}
    # Byte 10 is in a timestamp, which no zip reader verifies.
    for damage in (flip_byte, lambda path: flip_byte(path, 10), lambda path: path.unlink()):
        try:
            for path in originals:
                damage(path)
            strict_response, partial_response = get_backup(), get_backup(allow_partial=True)
        finally:
            for path, data in originals.items():
                path.write_bytes(data)
                path.chmod(0o600)
        assert strict_response.status_code == 503
        assert all(key in strict_response.json()["error"] for key in keys)
        assert partial_response.headers["Rarebird-Damaged-Artifacts"] == str(len(keys))
        with zipfile.ZipFile(io.BytesIO(partial_response.content)) as backup:
            assert json.loads(backup.read("damaged.json")) == keys
    assert get_backup().headers["Rarebird-Damaged-Artifacts"] == "0"


def test_a_damaged_shard_is_named_and_both_remedies_work(
    local_stack, sample_client, store_directory, tmp_path
):
    complete_file, partial_file = tmp_path / "all.zip", tmp_path / "all.partial.zip"
    with local_stack.create_client() as client:
        load_sample(client).train()
        local_stack.run_cli("backup", complete_file)
        complete_bytes, (shard,) = complete_file.read_bytes(), client.get_project().shards
        (bundle,) = (store_directory / get_project_prefix(client.project)).glob("releases/*")
        flip_byte(store_directory / shard.key)
        flip_byte(bundle)
        with pytest.raises(RarebirdError, match=f"{shard.key}.*earlier backup"):
            client.train()

        process = local_stack.run_cli("backup", complete_file, check=False)
        assert process.returncode == 1
        assert all(text in process.stderr for text in (shard.key, bundle.name, str(partial_file)))
        assert complete_file.read_bytes() == complete_bytes

        with zipfile.ZipFile(complete_file) as backup:
            backup.extract(shard.key, store_directory)
        assert client.train().id == 2

    with Stack(tmp_path / "home") as stack, stack.create_client(client.project) as restored_client:
        notes = stack.run_cli("restore", partial_file).stderr
        assert all(text in notes for text in (f"lost {shard.posts:,} posts ({shard.key})", bundle.name))
        stack.run_cli("backup", tmp_path / "again.zip")
        with stack.create_client(sample_client.project) as intact_client:
            assert intact_client.predict(POSTS, True) == sample_client.predict(POSTS, True)
            assert intact_client.export_labels() == sample_client.export_labels()
        assert restored_client.import_posts(sample_file("train.jsonl.gz")).added == shard.posts
        assert restored_client.train().live
        assert restored_client.predict(sample.load_posts("stream"))

        # Earlier versions copied a damaged artifact into the backup without verifying it.
        for project in restored_client.list_projects():
            stack.run_cli("projects", "remove", project.name, "--yes")
        (stack.home / "artifacts" / shard.key).unlink(missing_ok=True)
        with (
            zipfile.ZipFile(complete_file) as backup,
            zipfile.ZipFile(buffer := io.BytesIO(), "w") as corrupt_zip,
        ):
            for name in backup.namelist():
                corrupt_zip.writestr(name, backup.read(name)[: -1 if name == shard.key else None])
        notes = restore_backup(io.BytesIO(buffer.getvalue()), stack.url, stack.key)
        assert [shard.key in note for note in notes if " lost " in note] == [True]


def test_retention_removes_a_damaged_sample_that_may_contain_a_deleted_post(local_stack, store_directory):
    with local_stack.create_client() as client:
        load_sample(client).train()
        (sample_path,) = (store_directory / get_project_prefix(client.project)).glob("work/" + "?" * 32)
        flip_byte(sample_path)
        client.delete_posts([POSTS[0].id])
        wait_until(lambda: not sample_path.exists())
        assert client.train().id == 2
        assert client.export_labels(2)
        assert (
            f"Upkeep of project {client.project}" not in (local_stack.home / "logs/registry.log").read_text()
        )


def test_retention_erases_a_streamed_deletion_despite_a_damaged_shard(local_stack, store_directory):
    with local_stack.create_client() as client:
        load_sample(client).train()
        root = store_directory / get_project_prefix(client.project)
        flip_byte(next(root.glob("shards/*")))
        lines = [json.dumps({"delete": {"status": {"id_str": post.id}}}) for post in POSTS[:200]]
        client.ingest(io.BytesIO("\n".join(lines).encode()))
        wait_until(lambda: any(root.glob("work/*.erased")), 20)
