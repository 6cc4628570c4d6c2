"""Client methods for live sources."""

from collections.abc import Callable

from rarebird.client import waiting
from rarebird.client.resources.base import ProjectConnection
from rarebird.schemas.connections import Collection, Source, SourceSpec


class SourceMethods(ProjectConnection):
    """The part of `Client` for live sources."""

    def add_source(self, spec: SourceSpec) -> Source:
        """Add a live source of posts."""
        return self._request("POST", f"{self._project_path}/sources", Source, spec)

    def list_sources(self) -> list[Source]:
        """Return the live sources and their health."""
        return self._request("GET", f"{self._project_path}/sources", list[Source])

    def pause_source(self, name: str, paused: bool = True) -> Source:
        """Pause the source `name` and keep its cursor, or resume it if `paused` is False."""
        return self._request(
            "POST", f"{self._build_connection_path('sources', name)}/pause", Source, paused=paused
        )

    def test_source(self, name: str, timeout: float = 20) -> int:
        """Wait up to `timeout` seconds for posts and return their count. Raise `Unavailable` if it is 0."""
        # A source is always connected, so the only test is to wait for posts.
        return waiting.wait_for_posts(name, self.list_sources, timeout)

    def start_collection(self, name: str, count: int) -> Source:
        """Start adding `count` posts from the source `name` to the corpus, or stop if `count` is 0."""
        return self._request(
            "POST", f"{self._build_connection_path('sources', name)}/collect", Source, count=count
        )

    def collect_posts(
        self,
        name: str,
        count: int,
        on_progress: Callable[[Source], object] = lambda _: None,
        timeout: float = 30,
    ) -> Collection:
        """Add `count` posts from the source `name` to the corpus, and wait for them. It needs no release.

        Raise `Unavailable` if the source is down for `timeout` seconds. The collection continues regardless.
        """
        self.start_collection(name, count)
        return waiting.wait_for_collection(name, self.list_sources, on_progress, timeout)

    def remove_source(self, name: str) -> None:
        """Remove the source `name`. Its alerts are kept."""
        self._request("DELETE", self._build_connection_path("sources", name), None)
