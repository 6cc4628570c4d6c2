"""Search by meaning over shards of posts. It needs neither rules nor a release."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, batched
from typing import Self

from rarebird.arrays import Ints
from rarebird.errors import InvalidInput, TooLarge
from rarebird.models.encoder import EncodeFunction
from rarebird.posts.deduplication import compute_dedup_key
from rarebird.posts.normalise import normalise
from rarebird.posts.post import MAX_TEXT_CHARACTERS, Post
from rarebird.posts.tombstones import is_outdated
from rarebird.schemas.selection import SearchHit
from rarebird.selection.encoders import SearchEncoders
from rarebird.selection.search_index import POOL_SIZE, SearchIndex, ShardIndex


@dataclass(frozen=True)
class IndexedPosts:
    """One shard's `posts`, and the `index` of their normalized texts."""

    posts: Sequence[Post]
    index: ShardIndex

    @classmethod
    def from_posts(cls, posts: Sequence[Post], encode: EncodeFunction) -> Self:
        """Normalize and embed `posts`."""
        return cls(posts, ShardIndex([normalise(post.text) for post in posts], encode))


def validate_search(sentence: str, max_count: int) -> None:
    """Raise `InvalidInput` or `TooLarge` unless `search_posts` accepts these arguments."""
    if not 1 <= max_count <= POOL_SIZE:
        raise InvalidInput(f"`n` is {max_count}. Request 1 to {POOL_SIZE:,} posts.")
    if len(sentence) > MAX_TEXT_CHARACTERS:
        raise TooLarge(f"`sentence` has {len(sentence):,} characters. The limit is {MAX_TEXT_CHARACTERS:,}.")
    if not any(map(str.isalnum, normalise(sentence))):
        raise InvalidInput("`sentence` has no word outside a link. Describe the posts to search for.")


def search_posts(
    shards: Sequence[IndexedPosts],
    encoders: SearchEncoders,
    sentence: str,
    max_count: int,
    get_latest_texts: Callable[[Sequence[str]], Mapping[str, str | None]] = lambda _: {},
) -> list[SearchHit]:
    """Return the `max_count` posts nearest in meaning to `sentence`, best first, without duplicates.

    `get_latest_texts` maps those of the given ids that have a tombstone to `Tombstone.text`. Outdated posts
    are skipped before reranking, so they neither shorten the result nor hide their duplicates.
    """
    validate_search(sentence, max_count)
    offsets = [0, *accumulate(len(shard.posts) for shard in shards)]

    def get_post(index: int) -> Post:
        shard_index = bisect_right(offsets, index) - 1
        return shards[shard_index].posts[index - offsets[shard_index]]

    def filter_indices(order: Ints) -> Iterator[int]:
        seen_keys, seen_ids = set[int](), set[str]()
        for batch in batched(map(int, order), POOL_SIZE, strict=False):
            posts = list(map(get_post, batch))
            latest_texts = get_latest_texts([post.id for post in posts])
            for index, post in zip(batch, posts, strict=True):
                if post.id in seen_ids or is_outdated(post.id, post.text, latest_texts):
                    continue
                if (key := compute_dedup_key(normalise(post.text))) not in seen_keys:
                    seen_keys.add(key)
                    seen_ids.add(post.id)
                    yield index

    search_index = SearchIndex([shard.index for shard in shards], encoders)
    indices, scores = search_index.rank_texts([normalise(sentence)], filter_indices)
    return [
        SearchHit(post.id, post.text, round(score, 4), post.author, post.created_at, post.link)
        for post, score in zip(map(get_post, indices[:max_count].tolist()), scores.tolist(), strict=False)
    ]
