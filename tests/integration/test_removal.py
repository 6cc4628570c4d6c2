"""Removing a project and reusing its name."""

import socket
import sqlite3
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

import pytest
from websockets.sync.client import connect

from rarebird.errors import Forbidden, NotFound, NotReady, Unauthorized
from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.review import Label
from rarebird.schemas.access import KeyRole
from rarebird.schemas.connections import DestinationSpec
from rarebird_registry.tables.base import Base
from tests import sample
from tests.stack import load_sample

DEAL_POSTS = [
    Post(name, f"{name} agrees to acquire a rival for $2 billion") for name in ("Norquessa", "Plimbrook")
]


def find_tables_with_project_rows(stack, project):
    with closing(sqlite3.connect(f"file:{stack.home}/registry.db?mode=ro", uri=True)) as database:
        return {
            table.name
            for table in Base.metadata.sorted_tables
            if "project" in table.c
            and database.execute(f"SELECT 1 FROM {table.name} WHERE project = ?", [project]).fetchone()
        }


def test_a_removed_project_is_not_served_and_leaks_nothing_to_a_new_project_with_its_name(
    stack, trained_client
):
    name = trained_client.project
    single_project_key, multi_project_key = (
        trained_client.create_key(f"{name} {n}", KeyRole.ADMIN, projects).secret
        for n, projects in enumerate(([name], [name, "other"]))
    )
    assert [alert.id for alert in trained_client.ingest(DEAL_POSTS)] == ["Norquessa", "Plimbrook"]
    trained_client.add_destination(DestinationSpec("out", "webhook", f"{stack.url}/healthz"))
    trained_client.save_reviews(
        [sample.make_review(trained_client.select_next_reviews("M&A", audit=True)[0], Label.YES)]
    )
    assert len(trained_client.get_entity_hits().entities) > 1
    feed = trained_client.follow_alerts(after=1)
    assert next(feed).id == "Plimbrook"
    job = trained_client.start_training()
    assert find_tables_with_project_rows(stack, name) >= {
        "alerts",
        "draws",
        "reviews",
        "destinations",
        "jobs",
        "releases",
    }

    url = f"{stack.url.replace('http', 'ws')}/v1/projects/{name}/predict"
    with connect(
        url, additional_headers={"authorization": f"Bearer {multi_project_key}"}, open_timeout=60
    ) as websocket:
        for confirmation in ("n\n", ""):
            process = stack.run_cli("projects", "remove", name, input=confirmation, check=False)
            assert (process.returncode, "Nothing was removed" in process.stderr) == (1, True)
        assert "with its 6,000 posts" in stack.run_cli("projects", "remove", name, input="y\n").stderr

        assert find_tables_with_project_rows(stack, name) == set()
        assert [change.what for change in trained_client.list_changes(2, keys_only=True)] == [
            f"revoked the key {name} 0",
            f"removed the project {name}",
        ]
        for operation in (
            trained_client.remove_project,
            trained_client.get_entity_hits,
            partial(trained_client.predict, DEAL_POSTS),
            feed.__next__,
        ):
            with pytest.raises(NotFound, match="no project"):
                operation()

        # The same posts and sheet, and entities of the same version number.
        load_sample(trained_client, entities=False).save_entities([Entity("Plimbrook")])
        with pytest.raises(NotReady):
            trained_client.predict(DEAL_POSTS)
        assert [hit.name for hit in trained_client.get_entity_hits().entities] == ["Plimbrook"]
        assert trained_client.train().id == 1
        assert trained_client.list_jobs()[0].id > job.id
        assert {item.entity for item in trained_client.select_next_reviews("M&A")} == {"Plimbrook"}
        assert {result.entity for result in trained_client.predict(DEAL_POSTS, scores=True)} == {"Plimbrook"}

        websocket.send('{"id": "1", "text": "hello"}')
        assert "Forbidden" in websocket.recv(60)
    for key, expected_error in ((single_project_key, Unauthorized), (multi_project_key, Forbidden)):
        with stack.create_client(name, key) as client, pytest.raises(expected_error):
            client.get_project()
    stack.run_cli("projects", "remove", name, "--yes")
    assert name not in [project.name for project in trained_client.list_projects()]


@pytest.mark.parametrize(
    ("path", "body", "other_projects", "expected_status"),
    [("posts", b"text\nhello\n", [], 401), ("reviews", b"[]", ["other"], 403)],
)
def test_an_upload_in_flight_when_its_project_is_removed_is_rejected(
    stack, client, path, body, other_projects, expected_status
):
    key = client.create_key(
        client.create_project().name, KeyRole.EDITOR, [client.project, *other_projects]
    ).secret
    url = urlsplit(stack.url)
    with socket.create_connection((url.hostname, url.port), 60) as connection:
        connection.sendall(
            f"POST /v1/projects/{client.project}/{path} HTTP/1.1\r\nHost: {url.netloc}\r\n"
            f"Authorization: Bearer {key}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        client.remove_project()
        client.create_project()
        connection.sendall(body)
        assert connection.recv(100).startswith(b"HTTP/1.1 %d" % expected_status)
    assert client.get_project().posts == 0
