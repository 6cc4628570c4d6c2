"""Client methods for destinations and their deliveries."""

from rarebird.client import waiting
from rarebird.client.resources.base import ProjectConnection
from rarebird.schemas.connections import Delivery, Destination, DestinationSpec


class DestinationMethods(ProjectConnection):
    """The part of `Client` for destinations and their deliveries."""

    def add_destination(self, spec: DestinationSpec) -> Destination:
        """Add a webhook, Redis stream or Apprise URL that is notified of new stories."""
        return self._request("POST", f"{self._project_path}/destinations", Destination, spec)

    def update_destination(self, name: str, **changes: object) -> Destination:
        """Change the given fields of the destination `name`, which are those of `DestinationChanges`."""
        return self._request("PATCH", self._build_connection_path("destinations", name), Destination, changes)

    def list_destinations(self) -> list[Destination]:
        """Return the destinations and their health."""
        return self._request("GET", f"{self._project_path}/destinations", list[Destination])

    def remove_destination(self, name: str) -> None:
        """Remove the destination `name` and its pending deliveries."""
        self._request("DELETE", self._build_connection_path("destinations", name), None)

    def test_destination(self, name: str, timeout: float = 40) -> None:
        """Send a test message. Raise `Unavailable` unless it is delivered within `timeout` seconds."""
        # The default timeout allows for a delivery in progress that has to time out first.
        delivery = self._request(
            "POST", f"{self._build_connection_path('destinations', name)}/test", Delivery
        )
        waiting.wait_for_delivery(name, delivery, self.list_deliveries, timeout)

    def list_deliveries(self, name: str) -> list[Delivery]:
        """Return the newest deliveries to the destination `name`."""
        return self._request(
            "GET", f"{self._build_connection_path('destinations', name)}/deliveries", list[Delivery]
        )

    def retry_deliveries(self, name: str) -> None:
        """Requeue the deliveries to the destination `name` that failed permanently."""
        self._request("POST", f"{self._build_connection_path('destinations', name)}/retry", None)
