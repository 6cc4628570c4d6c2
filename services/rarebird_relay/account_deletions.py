"""Deleting the posts of deleted accounts, whether the deletion came from a source, an ingest or an import."""

import asyncio
import logging
import time
from typing import NoReturn

from rarebird.errors import NotFound, RarebirdError, ServiceDown
from rarebird.schemas.connections import AccountDeletion
from rarebird_runtime.clients.connections import connection_service
from rarebird_runtime.clients.labeler import labeler_service

log = logging.getLogger(__name__)

_TIMEOUT = 3600
# A pass scans all of a project's post ids, and Bluesky deletes accounts continuously, so the delay between
# passes is a multiple of the last one's duration.
_DELAY_RATIO = 20
_MIN_DELAY_SECONDS, _MAX_DELAY_SECONDS = 1, 600


def _delete_posts(deletion: AccountDeletion) -> None:
    try:
        if deletion.corpus_ids:
            labeler_service.delete_posts(timeout=_TIMEOUT, project=deletion.project, ids=deletion.corpus_ids)
        connection_service.finish_account_deletion(timeout=_TIMEOUT, deletion=deletion)
    except NotFound:
        pass  # The project was removed meanwhile.
    except RarebirdError as error:
        log.warning("The account deletions of %s stay pending. %s", deletion.project, error)


async def run_deletion_loop() -> NoReturn:
    """Apply the pending account deletions of all projects, until cancelled. Each step is idempotent."""
    while True:
        started_at, deletions = time.monotonic(), []
        try:
            deletions = await asyncio.to_thread(connection_service.list_account_deletions, timeout=_TIMEOUT)
        except ServiceDown:
            started_at = time.monotonic()  # The relay's health check reports an outage.
        except RarebirdError as error:
            log.warning("The account deletions cannot be listed. %s", error)
        for deletion in deletions:
            await asyncio.to_thread(_delete_posts, deletion)
        duration = time.monotonic() - started_at
        await asyncio.sleep(min(max(_DELAY_RATIO * duration, _MIN_DELAY_SECONDS), _MAX_DELAY_SECONDS))
