"""Sources and destinations. Only an admin may configure outbound connections."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from rarebird.schemas.connections import (
    Delivery,
    Destination,
    DestinationChanges,
    DestinationSpec,
    Source,
    SourceSpec,
)
from rarebird_gateway.access import AdminProject, EditorProject, ReaderProject
from rarebird_runtime.clients.connections import connection_service

router = APIRouter()


@router.post("/sources")
def add_source(project_name: AdminProject, spec: SourceSpec) -> Source:
    """Add a live source of posts."""
    return connection_service.add_source(project=project_name, spec=spec)


@router.get("/sources")
def list_sources(project_name: ReaderProject) -> list[Source]:
    """List the project's sources with their status."""
    return connection_service.list_sources(project=project_name)


@router.post("/sources/{name}/pause")
def pause_source(project_name: AdminProject, name: str, paused: bool = True) -> Source:
    """Pause the source, or resume it with `paused=false`."""
    return connection_service.pause_source(project=project_name, name=name, paused=paused)


@router.post("/sources/{name}/collect")
def start_collection(project_name: AdminProject, name: str, count: int) -> Source:
    """Start adding `count` of the source's posts to the corpus, or stop with 0. It needs no release.

    The source's `collection` reports the progress.
    """
    return connection_service.start_collection(project=project_name, name=name, count=count)


@router.delete("/sources/{name}", status_code=204)
def remove_source(project_name: AdminProject, name: str) -> None:
    """Remove the source."""
    connection_service.remove_source(project=project_name, name=name)


@router.post("/destinations")
def add_destination(project_name: AdminProject, spec: DestinationSpec) -> Destination:
    """Add a destination for notifications."""
    return connection_service.add_destination(project=project_name, spec=spec)


@router.get("/destinations")
def list_destinations(project_name: ReaderProject) -> list[Destination]:
    """List the project's destinations with their status."""
    return connection_service.list_destinations(project=project_name)


@router.patch("/destinations/{name}")
async def update_destination(
    project_name: AdminProject, name: str, changes: DestinationChanges, request: Request
) -> Destination:
    """Change the fields that the body has. The other fields and the pending deliveries are kept."""
    return await run_in_threadpool(
        connection_service.update_destination,
        project=project_name,
        name=name,
        changes=changes,
        update_mask=list(await request.json()),
    )


@router.delete("/destinations/{name}", status_code=204)
def remove_destination(project_name: AdminProject, name: str) -> None:
    """Remove the destination."""
    connection_service.remove_destination(project=project_name, name=name)


@router.post("/destinations/{name}/test")
def queue_test_delivery(project_name: AdminProject, name: str) -> Delivery:
    """Queue a test message. Its outcome appears in the destination's deliveries."""
    return connection_service.queue_test_delivery(project=project_name, name=name)


@router.get("/destinations/{name}/deliveries")
def list_deliveries(project_name: ReaderProject, name: str) -> list[Delivery]:
    """List the destination's recent deliveries."""
    return connection_service.list_deliveries(project=project_name, name=name)


@router.post("/destinations/{name}/retry", status_code=204)
def retry_deliveries(project_name: EditorProject, name: str) -> None:
    """Queue the destination's permanently failed deliveries again."""
    connection_service.retry_deliveries(project=project_name, name=name)
