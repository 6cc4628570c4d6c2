"""The Python client of the gateway's HTTP API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rarebird.client.api import Client

__all__ = ["Client"]


def __getattr__(name: str) -> object:
    """Import `Client` lazily, so that the services and `--help` do not load the HTTP library."""
    if name != "Client":
        raise AttributeError(name)
    from rarebird.client.api import Client

    return Client
