"""Caches the search index of the traffic sample, so that a post is embedded once."""

import threading

from rarebird.models.encoder import EncodeFunction
from rarebird.schemas.projects import Project
from rarebird.selection.post_search import IndexedPosts
from rarebird_runtime.cache import LRUCache
from rarebird_runtime.clients.alerts import alert_service

_MAX_CACHED_PROJECTS = 2
# New traffic is merged into a smaller last shard, which is embedded again.
_MIN_TRAFFIC_SHARD_SIZE = 2000
_MAX_TRAFFIC_SHARD_SIZE = 20_000


class _TrafficShards:
    """One project's indexed traffic, all embedded with `encode`."""

    def __init__(self, encode: EncodeFunction) -> None:
        self._encode, self._lock = encode, threading.Lock()
        self._shards: dict[int, IndexedPosts] = {}
        """By the cursor of the shard's last post, oldest first."""

    def refresh(self, project: str) -> list[IndexedPosts]:
        """Return shards that cover the traffic sample. A shard is dropped once all its posts have expired."""
        with self._lock:
            shards = dict(self._shards)
            page = alert_service.list_new_traffic(project=project, cursor=max(shards, default=0))
            posts = page.posts
            if posts and shards and len(shards[max(shards)].posts) < _MIN_TRAFFIC_SHARD_SIZE:
                posts = [*shards.popitem()[1].posts, *posts]
            for start in range(0, len(posts), _MAX_TRAFFIC_SHARD_SIZE):
                end = min(start + _MAX_TRAFFIC_SHARD_SIZE, len(posts))
                shards[page.cursor - len(posts) + end] = IndexedPosts.from_posts(
                    posts[start:end], self._encode
                )
            self._shards = {end: shard for end, shard in shards.items() if end > page.expired_cursor}
            return list(self._shards.values())


_project_shards = LRUCache[_TrafficShards](_MAX_CACHED_PROJECTS)


def load_traffic_shards(project: Project, encode: EncodeFunction) -> list[IndexedPosts]:
    """Return the traffic sample's shards. The cache starts empty for a recreated project or new `encode`."""
    shards = _project_shards.get(project.name, lambda: _TrafficShards(encode), (project.uid, encode))
    return shards.refresh(project.name)
