"""Evaluating boolean queries, as arithmetic on the spans of their terms."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from rarebird.arrays import Bools
from rarebird.posts.post import Post
from rarebird.rules.matcher import Matcher, Spans
from rarebird.rules.query import (
    And,
    Author,
    Near,
    Node,
    Not,
    Or,
    Term,
    find_triggers,
    iter_leaves,
    normalise_author,
)

type SpanList = list[tuple[int, int]]

_RETWEET = re.compile(r"(?:RT @([\w.@-]+): ?)+")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0980-\u0dff])+"
# In a script without spaces, two characters count as a word.
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|{_LETTERS}(?:(?:['&.-]|(?<=\d),(?=\d)){_LETTERS})*")


def list_authors(post: Post, text: str) -> list[str]:
    """Return the handles that `from:` matches: the author's and, in a retweet, the original author's."""
    authors = [normalise_author(post.author)] if post.author else []
    if text.startswith("RT @") and (retweet := _RETWEET.match(text)):
        authors.append(retweet[1].casefold())
    return authors


def list_patterns(query: Node) -> list[str]:
    """Return the distinct patterns whose spans `query` needs."""
    return list(dict.fromkeys(leaf.pattern for leaf in iter_leaves(query) if isinstance(leaf, Term)))


def count_spans_per_match(node: Node) -> int:
    """Return the most spans that one occurrence of `node` has: two for `lost AND bag`."""
    if isinstance(node, Term | Author | Not):
        return int(isinstance(node, Term))
    counts = map(count_spans_per_match, node.operands)
    return max(counts) if isinstance(node, Or) else sum(counts)


class QueryMatcher:
    """Evaluates `queries` on the spans of `patterns`, which include `list_patterns` of each query.

    A query is evaluated only on the posts where one of its triggers matches.
    """

    def __init__(self, queries: Sequence[Node], patterns: Sequence[str]) -> None:
        self._queries, self._patterns = queries, patterns
        self._queries_by_pattern, self._queries_by_author = defaultdict(list), defaultdict(list)
        for index, query in enumerate(queries):
            for leaf in find_triggers(query) or ():
                if isinstance(leaf, Term):
                    self._queries_by_pattern[leaf.pattern].append(index)
                else:
                    self._queries_by_author[leaf.handle].append(index)
        used_patterns = {pattern for query in queries for pattern in list_patterns(query)}
        self._is_used = np.array([pattern in used_patterns for pattern in patterns], dtype=bool)
        self._is_trigger = np.array([pattern in self._queries_by_pattern for pattern in patterns], dtype=bool)

    def find_spans(
        self, posts: Sequence[Post], texts: Sequence[str], spans: Spans, is_cancelled: Bools | None = None
    ) -> Spans:
        """Return the spans of the terms that make each query true. `Spans.pattern` indexes `queries`.

        A match by author alone has the empty span (0, 0). Those of `spans` in `is_cancelled` cannot make a
        query true, but still make it false under NOT.
        """
        contexts: dict[int, _PostContext] = {}
        for index in np.unique(spans.text[self._is_trigger[spans.pattern]]).tolist():
            contexts[index] = _PostContext(posts[index], texts[index])
        if self._queries_by_author:
            for index, (post, text) in enumerate(zip(posts, texts, strict=True)):
                for author in self._queries_by_author.keys() & list_authors(post, text):
                    context = contexts.setdefault(index, _PostContext(post, text))
                    context.query_indices.update(self._queries_by_author[author])
        is_cancelled = np.zeros(len(spans.text), dtype=bool) if is_cancelled is None else is_cancelled
        is_needed = self._is_used[spans.pattern] & np.isin(spans.text, list(contexts))
        columns = (column[is_needed].tolist() for column in (*spans, is_cancelled))
        for pattern_index, index, start, end, is_span_cancelled in zip(*columns, strict=True):
            pattern, context = self._patterns[pattern_index], contexts[index]
            context.query_indices.update(self._queries_by_pattern.get(pattern, ()))
            context.all_spans.setdefault(pattern, []).append((start, end))
            if not is_span_cancelled:
                context.active_spans.setdefault(pattern, []).append((start, end))
        rows = [
            (query_index, index, *span)
            for index, context in sorted(contexts.items())
            for query_index in sorted(context.query_indices)
            if (found := context.evaluate(self._queries[query_index], context.active_spans)) is not None
            for span in list(_merge_overlapping_spans(found)) or [(0, 0)]
        ]
        return Spans(*np.array(rows, dtype=np.int64).reshape(-1, 4).T)


def find_query_spans(
    query: Node,
    posts: Sequence[Post],
    texts: Sequence[str],
    find_pattern_spans: Callable[[Sequence[str]], Spans] | None = None,
) -> Spans:
    """Return the matches of one query in `posts`, whose normalised texts are `texts`.

    `find_pattern_spans` returns the spans of a list of patterns in `texts`, by default from a new `Matcher`.
    """
    patterns = list_patterns(query)
    spans = find_pattern_spans(patterns) if find_pattern_spans else Matcher(patterns).find_spans(texts)
    return (
        spans if isinstance(query, Term) else QueryMatcher([query], patterns).find_spans(posts, texts, spans)
    )


class _PostContext:
    """One post's term spans by pattern, and the indices of the queries that it triggers."""

    def __init__(self, post: Post, text: str) -> None:
        self._post, self._text = post, text
        self.query_indices: set[int] = set()
        self.all_spans: dict[str, SpanList] = {}
        self.active_spans: dict[str, SpanList] = {}

    @cached_property
    def _authors(self) -> list[str]:
        return list_authors(self._post, self._text)

    @cached_property
    def _word_offsets(self) -> tuple[list[int], list[int]]:
        words = list(_WORD.finditer(self._text))
        return [word.start() for word in words], [word.end() for word in words]

    def evaluate(self, node: Node, spans_by_pattern: Mapping[str, SpanList]) -> SpanList | None:
        """Return the spans that make `node` true, which may be none, or None if it is false."""
        match node:
            case Term():
                return spans_by_pattern.get(node.pattern)
            case Author():
                return [] if node.handle in self._authors else None
            case Not():
                return [] if self.evaluate(node.operand, self.all_spans) is None else None
        results = [self.evaluate(operand, spans_by_pattern) for operand in node.operands]
        matches = [spans for spans in results if spans is not None]
        if not matches or (isinstance(node, And | Near) and len(matches) < len(results)):
            return None
        if not isinstance(node, Near):
            return [span for spans in matches for span in spans]
        left = matches[0]
        for right, distance in zip(matches[1:], node.distances, strict=True):
            left = list(
                {*self._select_near(left, right, distance), *self._select_near(right, left, distance)}
            )
        return left or None

    def _select_near(self, spans: SpanList, others: SpanList, distance: int) -> Iterator[tuple[int, int]]:
        """Yield each of `spans` that has at most `distance` words before or after it to one of `others`."""
        starts, ends = sorted(start for start, _ in others), sorted(end for _, end in others)
        for start, end in spans:
            next_index, previous_count = bisect_left(starts, end), bisect_right(ends, start)
            if (next_index < len(starts) and self._count_words(end, starts[next_index]) <= distance) or (
                previous_count and self._count_words(ends[previous_count - 1], start) <= distance
            ):
                yield start, end

    def _count_words(self, start: int, end: int) -> int:
        """Count the words that lie entirely in [start, end). The result is -1 inside a word."""
        starts, ends = self._word_offsets
        return bisect_right(ends, end) - bisect_left(starts, start)


def _merge_overlapping_spans(spans: SpanList) -> Iterator[tuple[int, int]]:
    merged_start = merged_end = 0
    for start, end in sorted(spans):
        if start >= merged_end:
            if merged_end:
                yield merged_start, merged_end
            merged_start = start
        merged_end = max(merged_end, end)
    if merged_end:
        yield merged_start, merged_end
