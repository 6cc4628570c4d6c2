"""Client methods for drift and dead letters."""

from rarebird.client.resources.base import ProjectConnection
from rarebird.schemas.alerts import DeadLetter, Drift


class TrafficMethods(ProjectConnection):
    """The part of `Client` for drift and dead letters."""

    def get_drift(self) -> Drift:
        """Return the live release's drift metrics: rates in recent traffic against those at training.

        A metric with `examples` is a new kind of post among the alerts.
        """
        return self._request("GET", f"{self._project_path}/drift", Drift)

    def list_dead_letters(self, limit: int = 100) -> list[DeadLetter]:
        """Return up to `limit` inputs from live sources that could not be parsed or scored."""
        return self._request("GET", f"{self._project_path}/set-aside", list[DeadLetter], limit=limit)
