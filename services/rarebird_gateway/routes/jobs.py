"""Training jobs."""

from dataclasses import dataclass, field

from fastapi import APIRouter

from rarebird.options import AUTO_ENCODER, NO_ENCODER, Options
from rarebird.schemas.access import KeyRole
from rarebird.schemas.releases import Job, JobState
from rarebird_gateway import release_cache
from rarebird_gateway.access import CallerKey, EditorProject, ReaderProject, authorise
from rarebird_gateway.routes.system import Limit
from rarebird_runtime.clients.training import training_service

router = APIRouter()


@dataclass
class StartJobRequest:
    """The parameters of a training job.

    `recent` first adds the sample of ingested traffic to the corpus. Only an admin may set `encoder`.
    """

    options: Options = field(default_factory=Options)
    encoder: str | None = None
    recent: bool = False


@router.post("/jobs")
def start_training(project_name: EditorProject, key: CallerKey, body: StartJobRequest) -> Job:
    """Queue a training job."""
    if body.encoder not in (None, AUTO_ENCODER, NO_ENCODER):
        authorise(key, KeyRole.ADMIN, project_name)
    return training_service.start_job(
        project=project_name, options=body.options, encoder=body.encoder, recent=body.recent
    )


@router.get("/jobs")
def list_jobs(project_name: ReaderProject, limit: Limit = 20) -> list[Job]:
    """List the project's training jobs, newest first."""
    return training_service.list_jobs(project=project_name, limit=limit)


@router.get("/jobs/{id}")
def get_job(project_name: ReaderProject, id: int) -> Job:
    """Return a training job's state and progress."""
    job = training_service.get_job(project=project_name, id=id)
    if job.state == JobState.DONE:
        release_cache.reload_live_release(project_name)
    return job


@router.post("/jobs/{id}/cancel")
def cancel_job(project_name: EditorProject, id: int) -> Job:
    """Cancel a training job."""
    return training_service.cancel_job(project=project_name, id=id)
