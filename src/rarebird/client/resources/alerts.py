"""Client methods for alerts, stories and mutes."""

from collections.abc import Iterable, Iterator
from datetime import date

from rarebird.client.resources.base import ProjectConnection
from rarebird.client.streaming import stream_alerts
from rarebird.schemas.alerts import Alert, AlertVolume, Mute, MuteKind, Story

FILTER_NAMES = (
    "scenario",
    "entity",
    "group",
    "search",
    "since",
    "until",
    "min_score",
    "story",
    "muted",
    "near_misses",
)
_MAX_CURSOR = 2**63 - 1


def _build_filter_params(filters: dict[str, object]) -> dict[str, object]:
    """Return `filters` as query parameters. An unknown filter name raises `TypeError`."""
    if unknown_names := filters.keys() - FILTER_NAMES:
        raise TypeError(f"`{min(unknown_names)}` is no alert filter. They are: {', '.join(FILTER_NAMES)}.")
    return {name: value.isoformat() if isinstance(value, date) else value for name, value in filters.items()}


class AlertMethods(ProjectConnection):
    """The part of `Client` for alerts, stories and mutes."""

    def iter_alerts(self, after: int = 0, story: int | None = None, **filters: object) -> Iterator[Alert]:
        """Yield stored alerts past the cursor `after`, oldest first.

        `filters` are `scenario`, `entity` and `group`, each a name or a list; `search`, a query; `since` and
        `until`, each a date, a datetime or a string such as "90d"; `min_score`; `muted`, which includes muted
        alerts; and `near_misses`, which selects the candidates under the gate in place of alerts.
        """
        path, params = f"{self._project_path}/alerts", _build_filter_params(filters)
        while page := self._request("GET", path, list[Alert], after=after, story=story, **params):
            yield from page
            after = page[-1].cursor

    def list_latest_alerts(
        self, before: int | None = None, limit: int = 50, **filters: object
    ) -> list[Alert]:
        """Return the newest `limit` alerts below the cursor `before`. `filters` as in `iter_alerts`."""
        params = _build_filter_params(filters) | {"before": _MAX_CURSOR if before is None else before}
        return self._request("GET", f"{self._project_path}/alerts", list[Alert], limit=limit, **params)

    def follow_alerts(self, after: int | None = None, **filters: object) -> Iterator[Alert]:
        """Yield alerts indefinitely, past the cursor `after` or from now. `filters` as in `iter_alerts`."""
        path, params = f"{self._project_path}/alerts/feed", _build_filter_params(filters)
        latest = self.list_latest_alerts(limit=1, muted=True, near_misses=filters.get("near_misses"))
        latest_cursor = latest[0].cursor if latest else 0
        return stream_alerts(self._transport, path, params, latest_cursor if after is None else after)

    def export_alerts(self, format: str = "csv", **filters: object) -> bytes:
        """Return alerts as a `csv`, `xlsx`, `jsonl` or `parquet` file. `filters` as in `iter_alerts`."""
        params = _build_filter_params(filters)
        return self._request("GET", f"{self._project_path}/alerts/export", bytes, format=format, **params)

    def list_stories(self, before: int | None = None, limit: int = 50, **filters: object) -> list[Story]:
        """Return the newest `limit` stories below the id `before` with an alert that matches `filters`."""
        path, params = f"{self._project_path}/stories", _build_filter_params(filters)
        return self._request("GET", path, list[Story], before=before, limit=limit, **params)

    def get_story(self, id: int) -> Story:
        """Return the story `id`, or the one that it was merged into."""
        return self._request("GET", f"{self._project_path}/stories/{id}", Story)

    def split_story(self, id: int, cursors: Iterable[int]) -> Story:
        """Move the alerts `cursors` of the story `id` to a new story, and return that one."""
        return self._request(
            "POST", f"{self._project_path}/stories/{id}/split", Story, {"cursors": list(cursors)}
        )

    def merge_stories(self, id: int, other_ids: Iterable[int]) -> Story:
        """Move the alerts of the stories `other_ids` into the story `id`, and return it."""
        return self._request(
            "POST", f"{self._project_path}/stories/{id}/merge", Story, {"stories": list(other_ids)}
        )

    def get_alert_volume(self, **filters: object) -> list[AlertVolume]:
        """Return the number of alerts per day and scenario. `filters` as in `iter_alerts`."""
        params = _build_filter_params(filters)
        return self._request("GET", f"{self._project_path}/alerts/volume", list[AlertVolume], **params)

    def add_mute(self, kind: MuteKind, value: str) -> Mute:
        """Mute a story id, an author or a pattern, for both stored and future alerts."""
        return self._request("POST", f"{self._project_path}/mutes", Mute, {"kind": kind, "value": value})

    def list_mutes(self) -> list[Mute]:
        """Return the project's mutes."""
        return self._request("GET", f"{self._project_path}/mutes", list[Mute])

    def remove_mute(self, id: int) -> None:
        """Remove the mute `id`."""
        self._request("DELETE", f"{self._project_path}/mutes/{id}", None)
