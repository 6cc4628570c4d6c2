"""The process that claims, sends and reports one Apprise delivery.

People cannot deduplicate by id. This process outlives a killed relay, so a message that was sent is also
reported, and is not sent again. It also bounds Apprise's blocking calls, which a thread could not.
"""

import asyncio
import signal
import subprocess
import sys
from contextlib import suppress
from http import HTTPStatus

import msgspec
from tenacity import Retrying, retry_if_exception_type, wait_fixed

from rarebird.errors import Conflict, NotFound, Unavailable
from rarebird.schemas.connections import Delivery, Destination
from rarebird_relay.failures import ConnectionFailure
from rarebird_runtime.clients.connections import connection_service

_TIMEOUT = 40
# Longer than the process can live, so that a delivery has one sender at a time.
_CLAIM_SECONDS = _TIMEOUT + 5
_RETRY_DELAY_SECONDS = 0.25
# Many digests are due at the same hour.
_process_slots = asyncio.Semaphore(8)


async def run_process(destination: Destination, delivery: Delivery, workbench_url: str | None) -> str | None:
    """Run the process, and return the error that it reported, if any. Cancellation does not stop it.

    Raise `ConnectionFailure` if it ended without reporting.
    """
    async with _process_slots:
        process = await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-P", "-m", __name__],
            input=msgspec.json.encode([destination, delivery, workbench_url]),
            capture_output=True,
            start_new_session=True,
        )
    if process.returncode == -signal.SIGALRM:
        raise ConnectionFailure(f"It did not answer within {_TIMEOUT} s.")
    if process.returncode:
        raise ConnectionFailure(f"The sending process ended with status {process.returncode}.")
    return process.stdout.decode().strip() or None


def _try_send(
    destination: Destination, delivery: Delivery, workbench_url: str | None
) -> ConnectionFailure | None:
    from rarebird_relay.destinations.apprise_sender import send_delivery

    try:
        send_delivery(destination, delivery, workbench_url)
    except ConnectionFailure as failure:
        return failure
    except Exception as error:
        return ConnectionFailure(f"Apprise failed with {type(error).__name__}. Check the URL.")
    return None


def main() -> None:
    """Read a delivery from stdin, send it unless another process has claimed it, and print any error."""
    signal.alarm(_TIMEOUT)
    destination, delivery, workbench_url = msgspec.json.decode(
        sys.stdin.buffer.read(), type=tuple[Destination, Delivery, str | None]
    )
    project, name, id = destination.project, destination.spec.name, delivery.id
    retrying = Retrying(
        retry=retry_if_exception_type((Unavailable, Conflict)), wait=wait_fixed(_RETRY_DELAY_SECONDS)
    )
    if retrying(
        connection_service.claim_delivery, project=project, name=name, id=id, duration_seconds=_CLAIM_SECONDS
    ):
        failure = _try_send(destination, delivery, workbench_url)
        retrying(
            connection_service.report_delivery,
            project=project,
            name=name,
            id=id,
            error=failure and str(failure),
            final=failure is not None and failure.status_code == HTTPStatus.GONE,
            retry_after=0.0,
        )
        print(failure or "")


if __name__ == "__main__":
    # The destination may have been removed meanwhile.
    with suppress(NotFound):
        main()
