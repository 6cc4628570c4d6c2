"""The selector's RPC handlers. The registry records which posts each actor has been shown."""

from dataclasses import replace

import numpy as np

from rarebird.errors import NotFound
from rarebird.posts.post import Post
from rarebird.rules.schemas import Suggestion
from rarebird.schemas.projects import resolve_scenario_name
from rarebird.schemas.releases import ReviewItem
from rarebird.schemas.selection import Query, SearchHit, Strategy
from rarebird.selection import post_search
from rarebird.selection.encoders import load_search_encoders
from rarebird.selection.post_search import IndexedPosts
from rarebird.selection.reviews import build_review_items
from rarebird.selection.search_index import ShardIndex
from rarebird_runtime.cache import prefetch
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.training import training_service
from rarebird_runtime.corpus_index import score_sample
from rarebird_runtime.server import rpc
from rarebird_runtime.settings import get_settings
from rarebird_runtime.workspace import (
    find_outdated_ids,
    get_current_workspace,
    list_tombstones,
    list_training_reviews,
)
from rarebird_selector.guides import get_guide
from rarebird_selector.traffic_shards import load_traffic_shards


def load_index(project: str) -> None:
    """Fill the caches with the project's corpus index and the guide of its first scenario."""
    first_scenario = next(iter(project_service.get_project(project=project).scenarios), "")
    get_guide(project, first_scenario, allow_new_scenario=True)[1].next()


@rpc
def prefetch_index(project: str) -> None:
    """Start `load_index` in the background."""
    prefetch(lambda: load_index(project))


@rpc
def search_posts(project: str, sentence: str, n: int) -> list[SearchHit]:
    """Return up to `n` current posts of the corpus and the traffic sample, nearest to `sentence` first."""
    post_search.validate_search(sentence, n)
    project_info, workspace = get_current_workspace(project)
    encoders = load_search_encoders(get_settings().encoder)
    corpus_shards = [
        IndexedPosts(shard.posts, ShardIndex(shard.texts, encoders.static, shard.store))
        for shard in workspace.corpus.shards
    ]
    return post_search.search_posts(
        [*corpus_shards, *load_traffic_shards(project_info, encoders.static)],
        encoders,
        sentence,
        n,
        lambda ids: {id: tombstone.text for id, tombstone in list_tombstones(project, ids).items()},
    )


@rpc
def select_posts(
    project: str,
    scenario: str,
    strategy: Strategy,
    n: int,
    search: str,
    examples: list[str],
    related: int,
    seed: int | None,
) -> list[Query]:
    """Select posts to write rules for, excluding those already shown to the actor, and mark them as shown."""
    scenario, guide = get_guide(project, scenario, allow_new_scenario=bool(search or examples))
    shown_ids = set(training_service.list_shown_posts(project=project, scenario=scenario))
    queries = guide.next(
        strategy, n, shown_ids, np.random.default_rng(seed), search=search, examples=examples, related=related
    )
    ids = [query.id for query in queries]
    training_service.mark_posts_shown(project=project, scenario=scenario, ids=ids)
    outdated_ids = find_outdated_ids(project, queries)
    return [query for query in queries if query.id not in outdated_ids]


@rpc
def list_teacher_conflicts(project: str, scenario: str, n: int) -> list[Query]:
    """Return up to `n` current posts on which the teacher contradicts the rules. None is marked as shown."""
    queries = get_guide(project, scenario, allow_new_scenario=False)[1].list_teacher_conflicts(n)
    outdated_ids = find_outdated_ids(project, queries)
    return [query for query in queries if query.id not in outdated_ids]


@rpc
def suggest_rules(
    project: str, scenario: str, n: int, post: str | None, search: str, examples: list[str]
) -> list[Suggestion]:
    """Return up to `n` rule suggestions, without the examples that have been deleted or edited."""
    guide = get_guide(project, scenario, allow_new_scenario=bool(post or search or examples))[1]
    suggestions = guide.suggest(n, post=post, search=search, examples=examples)
    example_posts = [
        list(map(Post, suggestion.example_ids, suggestion.examples, strict=True))
        for suggestion in suggestions
    ]
    outdated_ids = find_outdated_ids(project, [example for posts in example_posts for example in posts])
    return [
        replace(
            suggestion,
            examples=[example.text for example in current_posts],
            example_ids=[example.id for example in current_posts],
        )
        for suggestion, posts in zip(suggestions, example_posts, strict=True)
        for current_posts in [[example for example in posts if example.id not in outdated_ids]]
    ]


@rpc
def select_reviews(project: str, scenario: str, n: int) -> list[ReviewItem]:
    """Select up to `n` candidates to review, by the scores of the newest release."""
    project_info = project_service.get_project(project=project)
    scenario = resolve_scenario_name(scenario, project_info.scenarios)
    config = training_service.get_serving_config(project=project, release=project_info.newest_release)
    if (scored_sample := score_sample(config, scenario)) is None:
        raise NotFound(f"The newest release has no scenario `{scenario}`. See `rarebird releases show`.")
    training_set, scores = scored_sample
    outdated_ids = find_outdated_ids(project, training_set.sample.candidates.posts)
    return build_review_items(
        training_set, scenario, scores, list_training_reviews(project, scenario), outdated_ids, n
    )
