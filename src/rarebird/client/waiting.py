"""Polling a job, a source or a delivery until it succeeds or fails."""

import time
from collections.abc import Callable
from functools import partial

from rarebird.client.streaming import RETRY_TIMEOUT_SECONDS, retry_while_unavailable
from rarebird.errors import NotFound, RarebirdError, Unavailable
from rarebird.schemas.connections import Collection, Delivery, Health, Source
from rarebird.schemas.releases import Job, JobState

_POLL_INTERVAL_SECONDS = 0.2
_STOPPED_STATES = Health.FAILING, Health.REFUSED, Health.PAUSED


def wait_for_job(job: Job, get_job: Callable[[int], Job], on_progress: Callable[[Job], object]) -> Job:
    """Poll `job` until it finishes, calling `on_progress` after each poll, and return its final state.

    Raises `RarebirdError` if the job fails or is cancelled.
    """
    while not job.is_finished:
        time.sleep(_POLL_INTERVAL_SECONDS)
        job = retry_while_unavailable(RETRY_TIMEOUT_SECONDS)(get_job, job.id)
        on_progress(job)
    if job.state != JobState.DONE:
        raise RarebirdError(
            f"Training failed: {job.error}" if job.state == JobState.FAILED else "Training was cancelled."
        )
    return job


def wait_for_posts(name: str, list_sources: Callable[[], list[Source]], timeout: float) -> int:
    """Wait up to `timeout` seconds for posts from the source `name`, and return how many arrived.

    Raises `Unavailable` if none did, and `NotFound` if there is no such source.
    """
    get_source = partial(_get_source, name, list_sources)
    initial_count = get_source().posts
    source = _poll_until(
        get_source, lambda source: source.posts > initial_count or source.health in _STOPPED_STATES, timeout
    )
    if source.posts <= initial_count:
        cause = "It is paused." if source.paused else source.detail
        raise Unavailable(f"No post came from {name}. {cause or f'It was watched for {timeout:g} seconds.'}")
    return source.posts - initial_count


def wait_for_collection(
    name: str,
    list_sources: Callable[[], list[Source]],
    on_progress: Callable[[Source], object],
    timeout: float,
) -> Collection:
    """Poll the source `name` until its collection ends, calling `on_progress` after each poll.

    Raises `Unavailable` once the source has been down, with no progress, for `timeout` seconds.
    """
    added_count, deadline = 0, time.monotonic() + timeout
    while True:
        source = retry_while_unavailable(RETRY_TIMEOUT_SECONDS)(_get_source, name, list_sources)
        on_progress(source)
        if not (collection := source.collection or Collection(0)).remaining_count:
            return collection
        if source.health not in _STOPPED_STATES or collection.added_count != added_count:
            added_count, deadline = collection.added_count, time.monotonic() + timeout
        elif time.monotonic() >= deadline:
            raise Unavailable(
                f"{name} has sent {added_count:,} of {collection.target_count:,} posts. "
                f"{source.detail or 'It is paused.'} The collection continues when the source does."
            )
        time.sleep(_POLL_INTERVAL_SECONDS)


def _get_source(name: str, list_sources: Callable[[], list[Source]]) -> Source:
    if matches := [source for source in list_sources() if source.spec.name == name]:
        return matches[0]
    raise NotFound(f"There is no source `{name}`. See `rarebird sources list`.")


def wait_for_delivery(
    name: str, queued: Delivery, list_deliveries: Callable[[str], list[Delivery]], timeout: float
) -> None:
    """Raise `Unavailable` unless the first attempt to deliver `queued` succeeds within `timeout` seconds."""
    delivery = _poll_until(
        lambda: next((delivery for delivery in list_deliveries(name) if delivery.id == queued.id), queued),
        lambda delivery: delivery.attempts > 0,
        timeout,
    )
    if delivery.error or not delivery.attempts:
        cause = delivery.error or "It is still waiting to be sent."
        raise Unavailable(f"The test message has not reached {name}. {cause}")


def _poll_until[T](fetch: Callable[[], T], predicate: Callable[[T], bool], timeout: float) -> T:
    """Call `fetch` until its value satisfies `predicate` or `timeout` seconds pass; return the last value."""
    deadline = time.monotonic() + timeout
    while not predicate(value := fetch()) and time.monotonic() < deadline:
        time.sleep(_POLL_INTERVAL_SECONDS)
    return value
