"""The inverted index, TF-IDF vectors and embeddings of a corpus. None of them depends on the rules."""

from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache, partial

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.labeling.corpus import Corpus
from rarebird.rules.matcher import Matcher, Spans
from rarebird.rules.search import SearchBuffer, TextSearch
from rarebird.selection.search_index import SearchIndex, normalize_vector
from rarebird.selection.tfidf import TfidfMatrix
from rarebird.selection.vocabulary import CorpusVocabulary

_SEARCH_CACHE_SIZE = 16
_NEIGHBOR_POOL_SIZE = 3000
_MAX_CENTROID_ROWS = 5000
# A word is frequent above this fraction of the rows and this many rows. Set on the suite's train splits.
_FREQUENT_FRACTION, _FREQUENT_MIN_ROWS = 0.005, 20


def _search_rows(corpus: Corpus, pattern: str) -> Ints:
    searches = (
        TextSearch(rows.get_texts(), rows.get_index("search", SearchBuffer, SearchBuffer.from_texts))
        for rows in corpus.shard_rows
    )
    return corpus.convert_shard_rows(np.unique(search.find_spans(pattern).text) for search in searches)


class CorpusIndex:
    """The term index of a corpus, with one row per row of `corpus.candidates`.

    Its parts are built on first use, and kept in the stores of the corpus and of its shards.
    `search_index` has one text for each of `corpus.candidates.texts`. By default it has no embeddings.
    """

    def __init__(self, corpus: Corpus, search_index: SearchIndex | None = None) -> None:
        self.corpus, self.candidates = corpus, corpus.candidates
        self.search_index = SearchIndex.from_shards(corpus.shards) if search_index is None else search_index
        # Not a bound method: the reference cycle would keep a replaced index in memory until a full garbage
        # collection.
        self._search_texts = lru_cache(_SEARCH_CACHE_SIZE)(partial(_search_rows, corpus))

    def __len__(self) -> int:
        return len(self.candidates)

    @cached_property
    def terms(self) -> CorpusVocabulary:
        """The words and word pairs that are not too rare to make a rule of."""
        return CorpusVocabulary(self.corpus)

    @cached_property
    def vectors(self) -> TfidfMatrix:
        """The rows' TF-IDF vectors, shape (row_count, term_count), each with a norm of at most 1."""
        return TfidfMatrix(self.corpus, self.terms)

    @property
    def document_frequency(self) -> Floats:
        """The number of rows that contain each term."""
        return self.terms.document_frequency

    @cached_property
    def max_rows_per_post(self) -> int:
        """The largest number of rows that one post has."""
        return int(np.bincount(self.candidates.post).max(initial=1)) if self.corpus.has_entities else 1

    @cached_property
    def frequent_term_mask(self) -> Bools:
        """Whether a term consists only of frequent words, as function words are in any language."""
        is_frequent = self.document_frequency > max(_FREQUENT_FRACTION * len(self), _FREQUENT_MIN_ROWS)
        return np.asarray(is_frequent[self.terms.split_pairs(slice(None))].all(axis=0))

    def find_post_rows(self, post_ids: Collection[str]) -> Ints:
        """Return every row of the posts with `post_ids`. Unknown ids are ignored."""
        return self.corpus.find_post_rows(post_ids)

    def get_sibling_rows(self, row: int) -> slice:
        """Return the rows that belong to the same post as `row`, including `row`."""
        post_indices = self.candidates.post
        return slice(*np.searchsorted(post_indices, [post_indices[row], post_indices[row] + 1]))

    def make_row_mask(self, rows: Ints) -> Bools:
        """Return a mask of shape (row_count,) that is True at `rows`."""
        mask = np.zeros(len(self), dtype=bool)
        mask[rows] = True
        return mask

    def get_postings(self, term: int) -> Ints:
        """Return the rows that contain `term`, in ascending order."""
        return self.terms.find_postings(term)

    def sum_by_term(self, values: Floats | Bools) -> Floats:
        """Sum per-row `values` over the rows that contain each term: values @ X, for binary term matrix X."""
        return self.vectors.sum_by_term(values)

    def sum_by_row(self, values: Floats) -> Floats:
        """Sum per-term `values` over the terms that each row contains: X @ values."""
        return self.vectors.sum_by_row(values)

    def compute_similarity(self, texts: Sequence[str], row_mask: Bools | None = None) -> Floats:
        """Return each row's similarity in meaning to the normalized `texts`, from 0 to 1.

        It is 0 except for the most similar posts that have a row in `row_mask`.
        """
        post_indices, post_count = self.candidates.post, len(self.candidates.posts)
        is_eligible, similarities = np.zeros(post_count, dtype=bool), np.zeros(post_count, dtype=np.float32)
        is_eligible[post_indices if row_mask is None else post_indices[row_mask]] = True
        indices, scores = self.search_index.rank_texts(texts, lambda order: order[is_eligible[order]])
        similarities[indices] = scores
        return np.asarray(similarities[post_indices] * (True if row_mask is None else row_mask))

    def compute_centroid(self, weights: Floats) -> Floats:
        """Return the unit vector from the mean embedding toward the rows' mean, weighted by `weights`."""
        rows = np.flatnonzero(weights)
        rows = rows[:: 1 + len(rows) // _MAX_CENTROID_ROWS]
        vectors = self.search_index.get_embeddings(self.candidates.post[rows])
        return normalize_vector(weights[rows] @ (vectors - self.search_index.mean_embedding))

    def find_neighbors(self, row: int, allowed_mask: Bools) -> tuple[Ints, Floats]:
        """Return rows in `allowed_mask` that share the rarer terms of `row`, and their cosines with it."""
        vector = self.vectors[[row]]
        terms = vector.indices[np.argsort(self.document_frequency[vector.indices])]
        row_chunks: list[Ints] = [np.empty(0, dtype=np.int32)]
        row_count = 0
        for term in terms.tolist():
            postings = self.get_postings(term)
            row_chunks.append(postings[allowed_mask[postings]][:_NEIGHBOR_POOL_SIZE])
            if (row_count := row_count + len(row_chunks[-1])) >= _NEIGHBOR_POOL_SIZE:
                break
        rows = np.unique(np.concatenate(row_chunks))
        return rows, self.vectors[rows] @ vector.toarray()[0]

    def search(self, pattern: str) -> Ints:
        """Return the rows that a valid `pattern` matches, in ascending order."""
        return self._search_texts(pattern)

    def find_spans(self, pattern: str) -> Spans:
        """Return the spans that `Matcher([pattern])` finds in `candidates.texts`, for posts with a row."""
        post_indices = np.unique(self.candidates.post[self.search(pattern)])
        spans = Matcher([pattern]).find_spans(
            [self.candidates.texts[index] for index in post_indices.tolist()]
        )
        return spans._replace(text=post_indices[spans.text])
