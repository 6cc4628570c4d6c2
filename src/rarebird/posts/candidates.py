"""Candidates: the (post, entity) pairs that are classified."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rarebird.arrays import Ints
from rarebird.posts.entity import Mention
from rarebird.posts.excerpts import EXCERPT_ENTITY_THRESHOLD, Excerpt, build_excerpts
from rarebird.posts.layout import TextLayout
from rarebird.posts.normalise import OffsetMap, normalise
from rarebird.posts.post import Post
from rarebird.posts.scope import Scope, compute_scope
from rarebird.schemas.results import Span

FindMentions = Callable[[str, str | None], Sequence[Mention]]
"""Maps (normalised text, author) to the mentions of all tracked entities, sorted by offset."""


class Passages(NamedTuple):
    """The distinct passages of each post, and each row's index into `texts`.

    In a project with no entities, the passages are the post texts.
    """

    texts: list[str]
    index_by_row: Ints


@dataclass(frozen=True)
class Candidates:
    """A columnar batch of candidates, one per row.

    `posts`, `texts` (normalised) and `mentions` have one item per post. `post` (an index into `posts`) and
    `entities` have one item per row. Rows are sorted by `post`, and a post may have no row.
    """

    posts: Sequence[Post]
    texts: Sequence[str]
    mentions: Sequence[Sequence[Mention]]
    post: Ints
    entities: Sequence[str | None]

    @classmethod
    def from_posts(
        cls,
        posts: Sequence[Post],
        find_mentions: FindMentions | None = None,
        texts: Sequence[str] | None = None,
    ) -> Self:
        """Build one row per mentioned entity of each post, or one per post if `find_mentions` is None.

        `texts` are the normalised post texts, if the caller has already computed them.
        """
        if texts is None:
            texts = [normalise(post.text) for post in posts]
        if find_mentions is None:
            return cls(posts, texts, [()] * len(posts), np.arange(len(posts)), [None] * len(posts))
        mentions = [find_mentions(text, post.author) for text, post in zip(texts, posts, strict=True)]
        pairs = [
            (index, entity)
            for index, post_mentions in enumerate(mentions)
            if post_mentions
            for entity in dict.fromkeys(mention.entity for mention in post_mentions)
        ]
        post_indices = np.array([index for index, _ in pairs], dtype=np.int64)
        return cls(posts, texts, mentions, post_indices, [entity for _, entity in pairs])

    def __len__(self) -> int:
        return len(self.post)

    def take(self, rows: Ints) -> Self:
        """Select `rows` (ascending indices), and drop the posts that have no selected row."""
        unique_indices, post_indices = np.unique(self.post[rows], return_inverse=True)
        indices = unique_indices.tolist()
        return type(self)(
            [self.posts[index] for index in indices],
            [self.texts[index] for index in indices],
            [self.mentions[index] for index in indices],
            post_indices,
            [self.entities[row] for row in rows.tolist()],
        )

    def erase_posts(self, ids: Container[str]) -> Self:
        """Return a copy with the same rows, in which the posts in `ids` retain only their id."""
        keep_mask = [post.id not in ids for post in self.posts]
        return replace(
            self,
            posts=[
                post if keep else Post(post.id, "") for post, keep in zip(self.posts, keep_mask, strict=True)
            ],
            texts=[text if keep else "" for text, keep in zip(self.texts, keep_mask, strict=True)],
            mentions=[
                post_mentions if keep else ()
                for post_mentions, keep in zip(self.mentions, keep_mask, strict=True)
            ],
        )

    def get_row_keys(self) -> list[tuple[str, str | None]]:
        """Return each row's (post id, entity)."""
        return list(zip([self.posts[index].id for index in self.post.tolist()], self.entities, strict=True))

    @cached_property
    def excerpts(self) -> dict[int, Excerpt]:
        """The excerpts by row index. A row that uses its full post text has no entry."""
        excerpt_by_row = {}
        for post_index in [
            post_index
            for post_index, mentions in enumerate(self.mentions)
            if len(mentions) > EXCERPT_ENTITY_THRESHOLD
        ]:
            if excerpt_by_entity := build_excerpts(self.texts[post_index], self.mentions[post_index]):
                for row in range(*np.searchsorted(self.post, [post_index, post_index + 1])):
                    if (entity := self.entities[row]) in excerpt_by_entity:
                        excerpt_by_row[row] = excerpt_by_entity[entity]
        return excerpt_by_row

    def get_text(self, row: int) -> str:
        """Return the row's excerpt text if it has one, and otherwise its normalised post text."""
        return self.excerpts[row].text if row in self.excerpts else self.texts[int(self.post[row])]

    def get_row_texts(self) -> list[str]:
        """Return `get_text(row)` for every row."""
        texts = [self.texts[post_index] for post_index in self.post.tolist()]
        for row, excerpt in self.excerpts.items():
            texts[row] = excerpt.text
        return texts

    def get_context(self, row: int) -> tuple[str, Sequence[Mention], Scope]:
        """Return `get_text(row)`, with the mentions and the scope of that text."""
        if excerpt := self.excerpts.get(row):
            return excerpt.text, excerpt.mentions, excerpt.scope
        post_index = int(self.post[row])
        return self.texts[post_index], self.mentions[post_index], self.get_scope(post_index)

    def get_passage(self, row: int) -> str:
        """Return the encoder's input: the clauses of the row's text that concern its entity."""
        if (name := self.entities[row]) is None:
            return self.get_text(row)
        text, _, scope = self.get_context(row)
        return scope.extract_passage(text, name)

    @cached_property
    def passages(self) -> Passages:
        """The passages of all rows, deduplicated within each post."""
        index_by_passage: dict[tuple[int, str], int] = {}
        rows = enumerate(self.post.tolist())
        index_by_row = [
            index_by_passage.setdefault((post_index, self.get_passage(row)), len(index_by_passage))
            for row, post_index in rows
        ]
        return Passages([text for _, text in index_by_passage], np.array(index_by_row, dtype=np.int64))

    def get_entity_spans(self, row: int, offsets: OffsetMap | None = None) -> list[Span]:
        """Return the spans of the row's entity mentions in the original, unnormalised text.

        `offsets` is the post's `OffsetMap`, if the caller has already built it.
        """
        post_index, entity = int(self.post[row]), self.entities[row]
        get_original_span = (offsets or OffsetMap(self.posts[post_index].text)).get_original_span
        mentions = self.excerpts[row].post_mentions if row in self.excerpts else self.mentions[post_index]
        return [
            Span(*get_original_span(mention.start, mention.end))
            for mention in mentions
            if mention.entity == entity and mention.start < mention.end
        ]

    def get_scope(self, post_index: int) -> Scope:
        """Return the scope of the post's full text. The result is cached."""
        if post_index not in self._scopes:
            self._scopes[post_index] = compute_scope(self.texts[post_index], self.mentions[post_index])
        return self._scopes[post_index]

    @cached_property
    def _scopes(self) -> dict[int, Scope]:
        return {}

    @cached_property
    def template_hits(self) -> dict[object, tuple[Ints, ...]]:
        """A cache of hit indices by template rule, so that a sheet edit recomputes no unchanged rule."""
        return {}

    @cached_property
    def layout(self) -> TextLayout:
        """The word positions and character counts of `texts`."""
        return TextLayout(self.texts)
