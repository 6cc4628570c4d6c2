"""A trained project that the relay, story and mute tests share, because training takes seconds."""

import sqlite3
import uuid
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

from rarebird.posts.post import Post
from rarebird.schemas.connections import DestinationSpec
from tests.stack import load_sample, wait_until

BUYER = "Quorvantle Robotics Inc."
DEAL = "Quorvantle agrees to acquire Tessaly Optics for $260 million"
DEAL_PARAPHRASE = (
    "Confirmed: Quorvantle announces it will acquire lens maker Tessaly Optics in a $260 million deal"
)
OTHER_DEAL = "Quorvantle agrees to acquire Harrowgate Freight for $900 million"

_years = count(2030)


@cache
def _train_project_once(stack):
    """Train a project on the sample once per `stack`, and return its name."""
    with stack.create_client() as client:
        load_sample(client).train()
        return client.project


@contextmanager
def open_trained_project(stack):
    """Yield the shared `TrainedProject`, and remove its sources, destinations and mutes on exit."""
    with stack.create_client(_train_project_once(stack)) as client:
        try:
            yield TrainedProject(stack, client)
        finally:
            for source in client.list_sources():
                client.remove_source(source.spec.name)
            for destination in client.list_destinations():
                client.remove_destination(destination.spec.name)
            for mute in client.list_mutes():
                client.remove_mute(mute.id)


class TrainedProject:
    """One test's view of the shared project.

    Each instance dates its posts in a different year, so they never join another test's stories.
    """

    def __init__(self, stack, client):
        self.stack, self.client = stack, client
        self._start_time = datetime(next(_years), 1, 1, tzinfo=UTC)
        self._start_cursor = client.get_project().alerts

    def make_post(self, text, hours=0, author=None, link=None):
        """Build a post with a random id, dated `hours` after the start of this instance's year."""
        created_at = (self._start_time + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")
        return Post(uuid.uuid4().hex, text, author, created_at, link)

    def ingest_alerts(self, *texts, notify=True, **post_fields):
        """Ingest one post per text, assert that each raises exactly one alert, and return the alerts."""
        posts = [self.make_post(text, **post_fields) for text in texts]
        assert [result.id for result in self.client.ingest(posts, notify)] == [post.id for post in posts]
        return self.list_alerts(muted=True)[-len(posts) :]

    def list_alerts(self, **filters):
        """List the alerts that were stored after this instance was created."""
        return list(self.client.iter_alerts(self._start_cursor, **filters))

    def list_stories(self, **filters):
        """List the stories whose lead alert was stored after this instance was created."""
        return [
            story for story in self.client.list_stories(**filters) if story.lead.cursor > self._start_cursor
        ]

    def add_webhook(self, receiver, name="hook", **spec):
        """Add a webhook destination for `receiver`. `spec` holds `DestinationSpec` fields."""
        return self.client.add_destination(DestinationSpec(name, "webhook", receiver.url, **spec))

    def get_destination(self, name="hook"):
        """Return the destination `name`."""
        return next(
            destination for destination in self.client.list_destinations() if destination.spec.name == name
        )

    def get_source(self):
        """Return the project's first source."""
        return self.client.list_sources()[0]

    def wait_for_delivered_ids(self, receiver, name="hook"):
        """Wait until destination `name` has no pending delivery; return `receiver`'s lead alert ids."""
        wait_until(lambda: not self.get_destination(name).pending)
        return [lead["id"] for leads in receiver.get_lead_alerts().values() for lead in leads]

    def make_deliveries_due(self):
        """Set the due time of every pending delivery to 0 in the registry database."""
        with closing(sqlite3.connect(self.stack.home / "registry.db", timeout=60)) as db, db:
            db.execute(
                "UPDATE deliveries SET due = 0 WHERE project = ? AND state = 'pending'", [self.client.project]
            )


@contextmanager
def replace_entities(project, change):
    """Apply `change` to each entity of the `TrainedProject`, and restore the list on exit."""
    entities = project.client.get_entities().entities
    project.client.save_entities(list(map(change, entities)), replace=True)
    try:
        yield
    finally:
        project.client.save_entities(entities, replace=True)


def get_distant_hour():
    """Return the UTC hour 12 hours from now, so that a digest cannot become due during a test."""
    return (datetime.now(UTC).hour + 12) % 24
