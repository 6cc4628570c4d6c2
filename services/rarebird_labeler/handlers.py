"""The labeler's RPC handlers."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rarebird.errors import InvalidInput, NotReady
from rarebird.labeling.analysis import build_exception_reports, build_rule_reports
from rarebird.labeling.corpus import Corpus
from rarebird.labeling.preview import build_pattern_preview
from rarebird.posts.corpus import Shard
from rarebird.posts.formats import read_posts
from rarebird.posts.mentions import MentionFinder, untracked_tags
from rarebird.posts.post import Batch, Post
from rarebird.rules.generator import LFGenerator
from rarebird.rules.pattern_lint import reject_query_syntax
from rarebird.rules.patterns import parse_pattern
from rarebird.rules.query import Node, Term, compile_query, parse_query
from rarebird.rules.query_matcher import find_query_spans
from rarebird.rules.schemas import RuleReport
from rarebird.schemas.projects import (
    EntityHits,
    ImportReport,
    MentionCount,
    Preview,
    Project,
    resolve_scenario_name,
)
from rarebird.training.label_export import export_labels_parquet
from rarebird.training.sampling import TrainingSample, build_review_labels
from rarebird.training.soft_labels import SoftLabels
from rarebird_labeler.importing import update_corpus
from rarebird_runtime.artifacts import TEMPORARY_PREFIX, get_artifact_store
from rarebird_runtime.cache import LRUCache, prefetch
from rarebird_runtime.clients.alerts import alert_service
from rarebird_runtime.clients.projects import project_service
from rarebird_runtime.clients.training import training_service
from rarebird_runtime.entities import get_mention_finder
from rarebird_runtime.server import rpc
from rarebird_runtime.shards import frame_to_posts, read_frame
from rarebird_runtime.training_artifacts import build_step_key
from rarebird_runtime.workspace import find_outdated_ids, get_current_workspace, list_training_reviews

_MAX_UNTRACKED_TAGS = 30
_MAX_PREFETCHED_SCENARIOS = 8
_entity_hits = LRUCache[EntityHits](8)


def load_project(project: str) -> None:
    """Fill the caches with the project's corpus, its search indexes and the votes of its first scenarios."""
    project_info, workspace = get_current_workspace(project)
    for spans in workspace.spans:
        spans.get_search()
    for scenario in project_info.scenarios[:_MAX_PREFETCHED_SCENARIOS]:
        workspace.get_votes(project_info, scenario)


@rpc
def prefetch_project(project: str) -> None:
    """Start `load_project` in the background."""
    prefetch(lambda: load_project(project))


@rpc
def import_posts(
    project: str,
    upload: str,
    name: str,
    text_column: str | None,
    id_column: str | None,
    date_order: str | None,
) -> ImportReport:
    """Add the posts of the file at the artifact key `upload`. `name` is its original file name."""

    def read_batches() -> Iterator[Batch]:
        with get_artifact_store().open(upload) as file:
            yield from read_posts(
                file, name, text_column=text_column, id_column=id_column, date_order=date_order
            )

    return update_corpus(project, read_batches)[1]


@rpc
def delete_posts(project: str, ids: list[str]) -> ImportReport:
    """Record tombstones for `ids`, and remove those posts from the corpus."""
    uid = project_service.get_project(project=project).uid
    return update_corpus(project, lambda: [Batch(deleted=ids)], uid)[1]


@rpc
def find_posts(project: str, ids: list[str]) -> list[Post]:
    """Return the corpus posts with these `ids`, except those that have been deleted or edited."""
    frames = map(read_frame, project_service.get_project(project=project).shards)
    posts = [post for frame in frames for post in frame_to_posts(frame.filter(frame["id"].is_in(ids)))]
    outdated_ids = find_outdated_ids(project, posts)
    return [post for post in posts if post.id not in outdated_ids]


@rpc
def preview_pattern(
    project: str, pattern: str, query: str, scenario: str | None, recent: bool, n: int
) -> Preview:
    """Return the hit counts of `pattern` or `query`, and up to `n` examples.

    It is matched on the corpus or, if `recent` is set, on the sample of ingested traffic.
    """
    if pattern and query:
        raise InvalidInput("Give a pattern or a query to preview, not both.")
    if query:
        tree = compile_query(expression := parse_query(query))
    else:
        reject_query_syntax(expression := parse_pattern(pattern))
        tree = Term((expression,))
    project_info = project_service.get_project(project=project)
    scenario = scenario and resolve_scenario_name(scenario, project_info.scenarios)
    build_preview = _preview_traffic if recent else _preview_corpus
    preview = build_preview(
        project_info, expression, tree, scenario if scenario in project_info.scenarios else None, n
    )
    outdated_ids = find_outdated_ids(project, preview.examples)
    return replace(
        preview, examples=[example for example in preview.examples if example.id not in outdated_ids]
    )


def _preview_corpus(project: Project, expression: str, tree: Node, scenario: str | None, n: int) -> Preview:
    project, workspace = get_current_workspace(project.name)
    shard_spans = [
        find_query_spans(tree, shard.posts, shard.texts, spans.find_spans)
        for shard, spans in zip(workspace.corpus.shards, workspace.spans, strict=True)
    ]
    if not scenario:
        return build_pattern_preview(workspace.corpus, expression, shard_spans, n)
    votes, review_labels = (
        workspace.get_votes(project, scenario),
        workspace.get_review_labels(project, scenario),
    )
    return build_pattern_preview(workspace.corpus, expression, shard_spans, n, votes, review_labels)


def _preview_traffic(project: Project, expression: str, tree: Node, scenario: str | None, n: int) -> Preview:
    if not (posts := alert_service.get_traffic_sample(project=project.name)):
        raise NotReady("The project has no recent traffic. Ingest some posts, or preview on the corpus.")
    shard = Shard.from_posts(posts)
    corpus = Corpus([shard], get_mention_finder(project.name, project.uid, project.entities_version))
    shard_spans = [find_query_spans(tree, shard.posts, shard.texts)]
    if not scenario:
        return build_pattern_preview(corpus, expression, shard_spans, n)
    rules = project_service.get_sheet(project=project.name).rules
    votes = corpus.apply_rules(LFGenerator(rules, corpus.has_entities)).compute_votes(scenario)
    reviews = list_training_reviews(project.name, scenario)
    review_labels = build_review_labels(corpus.candidates, reviews, [scenario])[scenario]
    return build_pattern_preview(corpus, expression, shard_spans, n, votes, review_labels)


@rpc
def analyse_rules(project: str, scenario: str | None) -> list[RuleReport]:
    """Return a report on each rule of `scenario`, or of all scenarios. Raise `NotReady` without a sheet."""
    project_info, workspace = get_current_workspace(project)
    if not project_info.sheet_version:
        raise NotReady("The project has no sheet. Import one with `rarebird rules import FILE`.")
    names = [resolve_scenario_name(scenario, project_info.scenarios)] if scenario else project_info.scenarios
    applied_corpus = workspace.get_applied_corpus(project_info.sheet_version)
    for shard in applied_corpus.shards:
        shard.get_votes(names)  # One scan of the shard serves all scenarios.
    scenario_releases = (
        training_service.get_release(project=project).scenarios if project_info.newest_release else []
    )
    weights = {release.summary.scenario: release.summary.rule_weights for release in scenario_releases}
    return [
        report
        for name in names
        for report in (
            *build_rule_reports(
                workspace.get_votes(project_info, name),
                workspace.get_review_labels(project_info, name),
                weights.get(name, {}),
            ),
            *build_exception_reports(applied_corpus, name),
        )
    ]


@rpc
def count_mentions(project: str) -> EntityHits:
    """Return the post count of each entity, and the most frequent untracked handles and cashtags."""
    workspace = get_current_workspace(project)[1]

    def compute_entity_hits() -> EntityHits:
        mentions_by_post = workspace.corpus.candidates.mentions
        hit_counts = Counter(
            name for mentions in mentions_by_post for name in {mention.entity for mention in mentions}
        )
        tags = untracked_tags(
            workspace.corpus.candidates.texts, workspace.finder or MentionFinder([]), _MAX_UNTRACKED_TAGS
        )
        return EntityHits(
            [MentionCount(*pair) for pair in hit_counts.most_common()], [MentionCount(*pair) for pair in tags]
        )

    return _entity_hits.get(project, compute_entity_hits, workspace.version)


@rpc
def export_labels(project: str, release: int | None) -> str:
    """Write a release's training labels as Parquet to a temporary artifact, and return its key."""
    config = training_service.get_serving_config(project=project, release=release)
    sample = get_artifact_store().load(config.sample, TrainingSample)
    keys = {name: build_step_key(config.embeddings, name, "labels") for name in sample.scenarios}
    soft_labels = {name: get_artifact_store().load(key, SoftLabels) for name, key in keys.items()}
    outdated_ids = find_outdated_ids(project, sample.candidates.posts)
    get_artifact_store().write(
        key := f"{TEMPORARY_PREFIX}/{uuid.uuid4().hex}",
        export_labels_parquet(sample, soft_labels, outdated_ids),
    )
    return key
