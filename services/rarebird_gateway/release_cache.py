"""A cache of the release that each project is scored with."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from rarebird.errors import CorruptArtifact, RarebirdError
from rarebird.inference.cascade import Cascade
from rarebird.inference.final_stage import FinalStageInput, FinalStageOutput
from rarebird.monitoring.ingest_records import DriftCounter
from rarebird.posts.candidates import FindMentions
from rarebird_gateway.ttl_cache import REFRESH_TIMEOUT, StaleIfErrorCache
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.endmodel import end_model_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.training import TrainingServiceClient
from rarebird_runtime.entities import get_mention_finder
from rarebird_runtime.schemas import ServingConfig
from rarebird_runtime.training_artifacts import load_release

log = logging.getLogger(__name__)

_SCORING_TIMEOUT = 120.0


# An outage must not delay scoring, which falls back on the cached release.
_training_service = TrainingServiceClient(retry=False)


@dataclass(frozen=True)
class LoadedRelease:
    """A release that is ready to score. A batch uses one instance throughout, so it never mixes releases."""

    config: ServingConfig
    cascade: Cascade
    find_mentions: FindMentions | None
    drift_counter: DriftCounter = field(default_factory=DriftCounter)

    def run_final_stage(self, stage_input: FinalStageInput) -> FinalStageOutput:
        """Run the cascade's final stage on the endmodel service."""
        rows = {name: indexes.astype(np.int32).tobytes() for name, indexes in stage_input.rows.items()}
        logits = end_model_service.score_candidates(
            bundle=self.config.bundle,
            texts=stage_input.texts,
            documents=stage_input.documents,
            rows=rows,
            label_logits={
                name: logits.astype(np.float64).tobytes() for name, logits in stage_input.label_logits.items()
            },
            timeout=_SCORING_TIMEOUT,
        )
        return {name: np.frombuffer(values) for name, values in logits.items()}


loaded_releases = StaleIfErrorCache[LoadedRelease]()
_cascades = LRUCache[Cascade](16)


def load_cascade(bundle: str) -> Cascade:
    """Return the cached cascade of `bundle`. Raise unless both the gateway and endmodel can load it."""

    def build_cascade() -> Cascade:
        cascade = Cascade(load_release(bundle))
        end_model_service.load_release(timeout=_SCORING_TIMEOUT, bundle=bundle)
        return cascade

    return _cascades.get(bundle, build_cascade)


def get_loaded_release(project: str, release: int | None = None) -> LoadedRelease:
    """Return the project's release with the id `release`, or its live release for None.

    If a newly promoted release is damaged, the previously loaded one keeps serving.
    """

    def refresh_release(cached: LoadedRelease | None) -> LoadedRelease:
        def get_config(release_id: int | None) -> ServingConfig:
            return _training_service.get_serving_config(
                timeout=REFRESH_TIMEOUT, project=project, release=release_id
            )

        config = get_config(release)
        if cached and cached.config.project_uid != config.project_uid:
            cached = None
        try:
            cascade = (
                cached.cascade
                if cached and cached.config.bundle == config.bundle
                else load_cascade(config.bundle)
            )
        except CorruptArtifact:
            if cached is None:
                raise
            log.error(
                "Release %d cannot be loaded, so %d keeps serving", config.release, cached.config.release
            )
            config, cascade = get_config(cached.config.release), cached.cascade
        find_mentions = get_mention_finder(project, config.project_uid, config.entities_version)
        return (
            replace(cached, config=config, cascade=cascade, find_mentions=find_mentions)
            if cached
            else LoadedRelease(config, cascade, find_mentions)
        )

    return loaded_releases.get((project, release), refresh_release)


def prefetch_releases(*projects: str) -> None:
    """Load the live releases of `projects`, or of all projects if it is empty. Errors are ignored."""
    with suppress(RarebirdError):
        for name in projects or [
            project.name for project in project_service.list_projects() if project.live_release
        ]:
            with suppress(RarebirdError):
                get_loaded_release(name)


def reload_live_release(project: str) -> None:
    """Expire the cached releases, and start loading those of `project`."""
    loaded_releases.expire()
    prefetch_releases(project)
