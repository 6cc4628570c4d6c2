"""Drawing a recall audit's sample, from the corpus's holdout set and the traffic sample."""

import numpy as np

from rarebird.arrays import Ints
from rarebird.auditing.recall import draw_recall_sample
from rarebird.auditing.recall_frame import score_frame, select_frame_posts
from rarebird.posts.deduplication import is_holdout
from rarebird.posts.post import Post
from rarebird.schemas.releases import RecallAudit
from rarebird_gateway.release_cache import get_loaded_release
from rarebird_gateway.timeouts import CORPUS_LOAD_TIMEOUT
from rarebird_runtime.clients.alerts import alert_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.training import training_service
from rarebird_runtime.shards import frame_to_posts, get_dedup_keys, read_frame


def _load_frame_posts(project: str) -> list[Post]:
    traffic = alert_service.get_traffic_sample(timeout=CORPUS_LOAD_TIMEOUT, project=project)
    holdout_posts, corpus_dedup_keys = list[Post](), list[Ints]([np.empty(0, dtype=np.int64)])
    for shard in project_service.get_project(project=project).shards:
        table = read_frame(shard)
        corpus_dedup_keys.append(get_dedup_keys(table))
        holdout_posts += frame_to_posts(table.filter(is_holdout(corpus_dedup_keys[-1])))
    return select_frame_posts(holdout_posts, traffic, np.concatenate(corpus_dedup_keys))


def store_recall_sample(project: str, audit: RecallAudit) -> None:
    """Score the frame with the release of `audit`, and store a sample of it unless it has no candidate."""
    release, name = get_loaded_release(project, audit.release), audit.scenario
    scenarios = training_service.get_release(project=project, release=audit.release).scenarios
    summary = next(scenario.summary for scenario in scenarios if scenario.summary.scenario == name)
    frame = score_frame(
        release.cascade.release,
        {name: summary.floor},
        _load_frame_posts(project),
        release.find_mentions,
        release.run_final_stage,
    )[name]
    if len(frame.scores):
        strata, rows = draw_recall_sample(frame.scores, summary, np.random.default_rng())
        training_service.save_recall_sample(
            timeout=CORPUS_LOAD_TIMEOUT,
            project=project,
            project_uid=release.config.project_uid,
            scenario=name,
            release=audit.release,
            strata=strata,
            items=frame.build_items(name, rows, release.find_mentions),
        )
