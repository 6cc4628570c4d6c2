"""Releases, their target precisions and their training labels."""

from dataclasses import dataclass

from fastapi import APIRouter

from rarebird.schemas.gates import GateChange
from rarebird.schemas.releases import Comparison, ReleaseInfo
from rarebird_gateway import release_cache
from rarebird_gateway.access import EditorProject, ReaderProject
from rarebird_gateway.routes.files import Download, build_download
from rarebird_gateway.timeouts import CORPUS_LOAD_TIMEOUT
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.clients.labeler import labeler_service
from rarebird_runtime.clients.training import training_service

router = APIRouter()


@router.get("/releases")
def list_releases(project_name: ReaderProject) -> list[ReleaseInfo]:
    """List the project's releases."""
    return training_service.list_releases(project=project_name)


@router.get("/release")
def get_release(project_name: ReaderProject, id: int | None = None) -> ReleaseInfo:
    """Return the release with this `id`, or by default the newest."""
    return training_service.get_release(project=project_name, release=id)


@router.get("/releases/compare")
def compare_releases(
    project_name: ReaderProject, before: int | None = None, after: int | None = None
) -> Comparison:
    """Compare the releases with the ids `before` and `after`."""
    return training_service.compare_releases(project=project_name, before=before, after=after)


@router.post("/releases/promote")
def promote_release(project_name: EditorProject, id: int | None = None) -> ReleaseInfo:
    """Make the release `id` (by default the newest) live. A release that cannot be loaded is rejected."""
    id = get_release(project_name, id).id
    release_cache.load_cascade(training_service.get_serving_config(project=project_name, release=id).bundle)
    promoted = training_service.promote_release(project=project_name, release=id)
    release_cache.reload_live_release(project_name)
    return promoted


@router.post("/releases/rollback")
def roll_back_release(project_name: EditorProject, from_release: int | None = None) -> ReleaseInfo:
    """Make the previously live release live again.

    If `from_release` is set, the request is rejected unless that release is still live.
    """
    restored = training_service.roll_back_release(project=project_name, from_release=from_release)
    release_cache.reload_live_release(project_name)
    return restored


@dataclass
class Target:
    """The target `precision` of one scenario of a release."""

    scenario: str
    precision: float
    release: int | None = None


@router.get("/target/preview")
def preview_target(
    project_name: ReaderProject, scenario: str, precision: float, release: int | None = None
) -> GateChange:
    """Return the alerts and recall that setting this target would cost, without setting it."""
    return training_service.preview_target(
        project=project_name, scenario=scenario, precision=precision, release=release
    )


@router.put("/target")
def set_target(project_name: EditorProject, target: Target) -> ReleaseInfo:
    """Set a scenario's target precision without retraining. Earlier audit answers still count."""
    updated = training_service.set_target(
        project=project_name, scenario=target.scenario, precision=target.precision, release=target.release
    )
    release_cache.loaded_releases.expire()
    return updated


@router.get("/labels", response_class=Download)
def export_labels(project_name: ReaderProject, release: int | None = None) -> Download:
    """Download training labels as Parquet, with their Train, Dev and Pre-Test sets.

    `release` defaults to the live release.
    """
    key = labeler_service.export_labels(timeout=CORPUS_LOAD_TIMEOUT, project=project_name, release=release)
    try:
        return build_download(get_artifact_store().read(key), "labels.parquet")
    finally:
        get_artifact_store().remove(key)
