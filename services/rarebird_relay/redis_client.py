"""The Redis client of sources and destinations."""

from collections.abc import Iterator
from contextlib import contextmanager

from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from rarebird_relay.failures import ConnectionFailure, translate_network_error

TIMEOUT_SECONDS = 10


def create_client(url: str, password: str | None) -> Redis:
    """Create a client without retries: a read whose reply was lost must raise, not be repeated."""
    client: Redis = Redis.from_url(
        url,
        password=password,
        protocol=2,
        retry=Retry(NoBackoff(), 0),
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
    )
    return client


@contextmanager
def translate_errors() -> Iterator[None]:
    """Convert Redis and socket errors to `ConnectionFailure`."""
    try:
        yield
    except exceptions.AuthenticationError, exceptions.NoPermissionError:
        raise ConnectionFailure(
            "Redis refused the password, or its user's rights. Check the secret.", 401
        ) from None
    except exceptions.ResponseError as error:
        # After a comma, Redis may quote the command's arguments.
        raise ConnectionFailure(
            f"Redis answered: {str(error).partition(',')[0][:200].rstrip('.')}."
        ) from None
    except (exceptions.RedisError, OSError) as error:
        raise translate_network_error(error) from None
