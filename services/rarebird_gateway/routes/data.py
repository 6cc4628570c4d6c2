"""Posts and entities."""

import tempfile
import uuid
from dataclasses import dataclass
from typing import BinaryIO

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from rarebird.posts.entity import Entity, EntityList
from rarebird.posts.entity_file import read_entities, write_entities
from rarebird.posts.times import DateOrder
from rarebird.schemas.projects import EntityHits, EntityVersion, ImportReport
from rarebird_gateway import release_cache
from rarebird_gateway.access import EditorProject, ReaderProject
from rarebird_gateway.routes.files import (
    UPLOAD_OPENAPI,
    Download,
    ExportFormat,
    FileName,
    UploadedBytes,
    build_download,
)
from rarebird_gateway.timeouts import CORPUS_LOAD_TIMEOUT
from rarebird_runtime.artifacts import TEMPORARY_PREFIX, get_artifact_store
from rarebird_runtime.clients.labeler import labeler_service
from rarebird_runtime.clients.projects import project_service

router = APIRouter()

_IMPORT_TIMEOUT = 3600.0


@router.post("/posts", openapi_extra=UPLOAD_OPENAPI)
async def import_posts(
    project_name: EditorProject,
    request: Request,
    name: FileName = "",
    text_column: str | None = None,
    id_column: str | None = None,
    date_order: DateOrder | None = None,
) -> ImportReport:
    """Add posts to the corpus. The body is a file in any supported format, optionally gzipped."""

    def send_to_labeler(file: BinaryIO) -> ImportReport:
        get_artifact_store().write(upload_key := f"{TEMPORARY_PREFIX}/{uuid.uuid4().hex}", file)
        try:
            return labeler_service.import_posts(
                timeout=_IMPORT_TIMEOUT,
                project=project_name,
                upload=upload_key,
                name=name,
                text_column=text_column,
                id_column=id_column,
                date_order=date_order,
            )
        finally:
            get_artifact_store().remove(upload_key)

    with tempfile.TemporaryFile() as file:
        async for chunk in request.stream():
            file.write(chunk)
        file.seek(0)
        # Avoid asyncio's small default executor, which every request needs for authentication.
        return await run_in_threadpool(send_to_labeler, file)


@dataclass
class PostIds:
    """The ids of the posts to delete."""

    ids: list[str]


@router.post("/posts/delete")
def delete_posts(project_name: EditorProject, posts: PostIds) -> ImportReport:
    """Delete posts from the corpus, the audit pool and the alerts. A replay does not restore them."""
    return labeler_service.delete_posts(timeout=CORPUS_LOAD_TIMEOUT, project=project_name, ids=posts.ids)


@router.get("/entities", response_model=EntityList)
def list_entities(project_name: ReaderProject) -> Response:
    """Return the current entity list."""
    return Response(
        msgspec.json.encode(project_service.get_entities(project=project_name)), media_type="application/json"
    )


@dataclass
class EntityEdit:
    """`entities` are merged into the stored list, unless they `replace` it.

    The edit is rejected if `base_version` is set and is not the current version.
    """

    entities: list[Entity]
    replace: bool = False
    base_version: int | None = None


@router.post("/entities")
def save_entities(project_name: EditorProject, edit: EntityEdit) -> ImportReport:
    """Merge entities into the entity list, or replace it."""
    report = project_service.save_entities(
        timeout=CORPUS_LOAD_TIMEOUT,
        project=project_name,
        entities=edit.entities,
        replace=edit.replace,
        base_version=edit.base_version,
    )
    release_cache.loaded_releases.expire()
    return report


@router.post("/entities/import", openapi_extra=UPLOAD_OPENAPI)
def import_entities(
    project_name: EditorProject, data: UploadedBytes, name: FileName = "", replace: bool = False
) -> ImportReport:
    """Merge the entity file in the request body into the entity list, or `replace` the list with it."""
    notes: list[str] = []
    report = save_entities(project_name, EntityEdit(read_entities(data, name, notes), replace))
    report.notes.extend(notes)
    return report


@router.get("/entities/export", response_class=Download)
def export_entities(project_name: ReaderProject, format: ExportFormat = "csv") -> Download:
    """Download the entity list as a table that can be imported again."""
    entities = project_service.get_entities(project=project_name).entities
    return build_download(write_entities(entities, format), f"entities.{format}")


@router.get("/entities/history")
def list_entity_versions(project_name: ReaderProject) -> list[EntityVersion]:
    """List the latest versions of the entity list, newest first."""
    return project_service.list_entity_versions(timeout=CORPUS_LOAD_TIMEOUT, project=project_name)


@router.post("/entities/restore/{version}")
def restore_entities(
    project_name: EditorProject, version: int, base_version: int | None = None
) -> ImportReport:
    """Save an earlier `version` of the entity list as its next version. Version 0 is the empty list.

    The request is rejected if `base_version` is set and is not the current version.
    """
    entities = project_service.get_entities(project=project_name, version=version).entities
    return save_entities(project_name, EntityEdit(entities, replace=True, base_version=base_version))


@router.get("/entities/hits")
def count_mentions(project_name: ReaderProject) -> EntityHits:
    """Return the post count of each entity, and the most frequent untracked handles and cashtags."""
    return labeler_service.count_mentions(timeout=CORPUS_LOAD_TIMEOUT, project=project_name)
