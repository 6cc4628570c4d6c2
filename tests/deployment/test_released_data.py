"""The home directory, backup and saved detector of each released version load with unchanged results."""

import json
import zipfile
from pathlib import Path

import msgspec
import pytest

from rarebird.detector import Detector
from rarebird.posts.post import Post
from tests.fixtures.write_fixtures import PROJECT, get_scores, read_state
from tests.stack import Stack

FIXTURES_DIRECTORY = Path(__file__).parents[1] / "fixtures"
VERSION_DIRECTORIES = sorted(FIXTURES_DIRECTORY.glob("[0-9]*"))
# Long enough that retention never deletes the fixtures' alerts.
ALERT_DAYS = 36_500


def load_expected(directory):
    expected = json.loads((directory / "expected.json").read_text())
    assert all(expected["answers"].values())
    return expected, msgspec.convert(expected["posts"], list[Post])


def assert_project_is_intact(client, directory):
    expected, posts = load_expected(directory)
    expected_state = expected["answers"] | {"scores": pytest.approx(expected["answers"]["scores"], abs=1e-5)}
    state = read_state(client, posts)
    assert {name: state[name] for name in expected_state} == expected_state
    assert client.ingest(posts) == []
    assert all(review.author for review in client.list_reviews() if not review.draw)
    assert client.export_labels()
    assert client.train().id == 2


@pytest.mark.parametrize(
    "path",
    [*FIXTURES_DIRECTORY.glob("home-*.zip"), *(d / "home.zip" for d in VERSION_DIRECTORIES)],
    ids=lambda p: p.stem,
)
def test_a_released_home_opens(path, tmp_path):
    with zipfile.ZipFile(path) as home_zip:
        home_zip.extractall(tmp_path)
    with Stack(tmp_path, alert_days=ALERT_DAYS) as stack, stack.create_client(PROJECT) as client:
        assert_project_is_intact(client, tmp_path if (tmp_path / "expected.json").exists() else path.parent)


@pytest.mark.parametrize("directory", VERSION_DIRECTORIES, ids=lambda path: path.name)
def test_a_released_backup_restores(directory, tmp_path):
    with Stack(tmp_path, alert_days=ALERT_DAYS) as stack, stack.create_client(PROJECT) as client:
        stack.run_cli("restore", directory / "backup.zip")
        assert_project_is_intact(client, directory)


@pytest.mark.parametrize("directory", VERSION_DIRECTORIES, ids=lambda path: path.name)
def test_a_released_detector_loads(directory):
    expected, posts = load_expected(directory)
    results = Detector.load(directory / "detector.zip").predict(posts, scores=True)
    assert get_scores(results) == pytest.approx(expected["detector_scores"], abs=1e-5)
