"""Ranks texts by their similarity in meaning to a query, from embeddings and terms.

1. Retrieval: every text gets a weighted sum of its embedding's cosine with the query's, and BM25.
2. Late interaction (Khattab and Zaharia 2020): in a pool of the best texts, each query word is matched with
   the text's nearest word. A text that covers the whole query then beats one that repeats a part of it.
3. Reranking: a transformer embeds the best few texts. It reads word order, which static embeddings ignore.
4. Pseudo-relevance feedback (Rocchio): the pool's best texts add their embeddings to the query's.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Self

import numpy as np

from rarebird import archive
from rarebird.arrays import Floats, Ints, find_keys
from rarebird.models.encoder import EncodeFunction, make_empty_embeddings
from rarebird.models.encoder_loading import compute_probe_embedding
from rarebird.posts.corpus import Shard
from rarebird.posts.index_store import IndexStore
from rarebird.regression import limit_blas_threads
from rarebird.selection.embeddings import QuantizedEmbeddings
from rarebird.selection.encoders import NO_ENCODERS, SearchEncoders
from rarebird.selection.terms import TermIndex

POOL_SIZE = 1000
"""The maximum number of results."""
# Only this many of the best texts are sorted, unless too few of them are eligible.
_SHORTLIST_SIZE = 20 * POOL_SIZE
_MAX_QUERY_WORDS = 64
# The lengths at which late interaction and the transformer truncate a text.
_MAX_MATCHED_CHARACTERS, _MAX_RERANKED_CHARACTERS = 2000, 400
_BM25_K1, _BM25_B = 1.2, 0.75
# The pseudo-count of zero vectors in the mean embedding, so that centering preserves a tiny corpus.
_MEAN_PRIOR_COUNT = 20


@dataclass(frozen=True)
class SearchWeights:
    """The weight of each score. Set by `benchmarks.guided_semantic` on the suite's train splits."""

    embedding: float = 0.7
    bm25: float = 0.3
    late_interaction: float = 1.0
    reranking: float = 2.0
    feedback: float = 1.0
    word_pair: float = 0.3
    """The weight of a word pair in BM25, where a word has 1."""
    reranked_count: int = 64
    feedback_count: int = 20
    feedback_temperature: float = 0.1
    """Feedback texts are weighted by a softmax of their scores, so that a single clear match stays first."""


_DEFAULT_WEIGHTS = SearchWeights()


def normalize_vector(vector: Floats) -> Floats:
    """Return `vector` with an L2 norm of 1, or 0 if it is zero."""
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9), dtype=np.float32)


def _select_pool(scores: Floats, filter_indices: Callable[[Ints], Iterable[int]]) -> Ints:
    """Return the `POOL_SIZE` eligible indices with the highest positive `scores`, best first."""
    cutoffs = [0.0]
    if len(scores) > _SHORTLIST_SIZE:
        cutoffs.insert(0, max(float(np.partition(scores, -_SHORTLIST_SIZE)[-_SHORTLIST_SIZE]), 0))
    for cutoff in dict.fromkeys(cutoffs):
        retrieved = np.flatnonzero(scores > cutoff)
        order = retrieved[np.argsort(-scores[retrieved], kind="stable")]
        if len(pool := np.fromiter(islice(filter_indices(order), POOL_SIZE), dtype=np.int64)) == POOL_SIZE:
            break
    return pool


class ShardIndex:
    """The embeddings and the inverted index of normalized `texts`, built on first use and kept in `store`.

    Neither depends on any other shard.
    """

    def __init__(
        self,
        texts: Sequence[str],
        encode: EncodeFunction = make_empty_embeddings,
        store: IndexStore | None = None,
    ) -> None:
        self.texts, self._encode, self._store = texts, encode, store or IndexStore()
        self._encoder_digest = archive.compute_digest(compute_probe_embedding(encode).tobytes())

    def get_embeddings(self) -> QuantizedEmbeddings:
        """Return the embeddings of `texts`."""
        return self._store.get(
            f"embeddings-{self._encoder_digest}",
            QuantizedEmbeddings,
            lambda: QuantizedEmbeddings.from_texts(self.texts, self._encode),
        )

    def get_terms(self) -> TermIndex:
        """Return the inverted index of `texts`."""
        return self._store.get("terms", TermIndex, lambda: TermIndex.from_texts(self.texts))


class SearchIndex:
    """The concatenation of `shards`, embedded by `encoders.static`. An index counts texts over all shards."""

    def __init__(
        self,
        shards: Sequence[ShardIndex],
        encoders: SearchEncoders = NO_ENCODERS,
        weights: SearchWeights = _DEFAULT_WEIGHTS,
    ) -> None:
        self._shards = [shard for shard in shards if shard.texts] or [ShardIndex([], encoders.static)]
        self._encoders, self._weights = encoders, weights
        self._offsets = np.cumsum([0, *(len(shard.texts) for shard in self._shards)])

    @cached_property
    def mean_embedding(self) -> Floats:
        """The mean of the texts' embeddings, shrunk toward 0."""
        total = np.sum([shard.get_embeddings().total.copy() for shard in self._shards], axis=0)
        return np.asarray(total / (len(self) + _MEAN_PRIOR_COUNT))

    @classmethod
    def from_shards(cls, shards: Sequence[Shard], encoders: SearchEncoders = NO_ENCODERS) -> Self:
        """Index the texts of `shards`, reusing what their stores have."""
        return cls([ShardIndex(shard.texts, encoders.static, shard.store) for shard in shards], encoders)

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Return the float32 embeddings of other `texts`, shape (text_count, dimension_count)."""
        return self._encoders.static(texts).astype(np.float32)

    def get_embeddings(self, indices: Ints) -> Floats:
        """Return the embeddings of the texts at `indices`, shape (len(indices), dimension_count)."""
        vectors = np.empty((len(indices), len(self.mean_embedding)), dtype=np.float32)
        for shard, offset in zip(self._shards, self._offsets, strict=False):
            in_shard = (offset <= indices) & (indices < offset + len(shard.texts))
            vectors[in_shard] = shard.get_embeddings().get_vectors(indices[in_shard] - offset)
        return vectors

    def compute_dot_products(self, vector: Floats) -> Floats:
        """Return the dot product of each text's embedding with `vector`."""
        return np.concatenate([shard.get_embeddings().compute_dot_products(vector) for shard in self._shards])

    @limit_blas_threads()
    def rank_texts(
        self, queries: Sequence[str], filter_indices: Callable[[Ints], Iterable[int]] = iter
    ) -> tuple[Ints, Floats]:
        """Return the indices of up to `POOL_SIZE` texts and their scores, from 0 to 1, best first.

        `queries` are normalized examples of one meaning. `filter_indices` receives retrieved indices,
        best first, and yields those that are eligible. Without embeddings, a result has a word of a query.
        """
        weights, query_terms = self._weights, TermIndex.from_texts(queries)
        query_vector = normalize_vector(self.embed_texts(queries).sum(axis=0))
        terms = list(map(query_terms.get_text, range(len(query_terms))))
        frequencies = np.zeros(len(terms))
        for shard_terms in (shard.get_terms() for shard in self._shards):
            found, columns = find_keys(shard_terms.keys, query_terms.keys)
            frequencies[found] += (
                shard_terms.posting_offsets[columns + 1] - shard_terms.posting_offsets[columns]
            )
        term_weights = np.log((len(self) + 1) / (frequencies + 0.5)) * np.diff(query_terms.posting_offsets)
        term_weights[query_terms.word_count :] *= weights.word_pair
        scores = weights.embedding * self.compute_dot_products(query_vector)
        scores += weights.bm25 * self._compute_bm25(query_terms.keys, term_weights)
        if not len(pool := _select_pool(scores, filter_indices)):
            return pool, scores[pool]

        pool_texts = [self._get_text(index)[:_MAX_MATCHED_CHARACTERS] for index in pool.tolist()]
        word_weights = Counter(dict(zip(terms[: query_terms.word_count], term_weights, strict=False)))
        scores = scores[pool] + weights.late_interaction * self._match_words(
            dict(word_weights.most_common(_MAX_QUERY_WORDS)), pool_texts
        )
        max_score = weights.bm25 + weights.late_interaction
        if weights.reranking and self._encoders.reranker is not make_empty_embeddings:
            scores += weights.reranking * self._rerank_texts(queries, pool_texts, scores)
            max_score += weights.reranking
        if len(query_vector):
            scores += weights.feedback * self._compute_feedback(pool, scores)
            max_score += weights.embedding + weights.feedback
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
        return pool[order], (scores[order] / max_score).clip(max=1)

    def _get_text(self, index: int) -> str:
        shard_index = int(self._offsets.searchsorted(index, side="right")) - 1
        return self._shards[shard_index].texts[index - int(self._offsets[shard_index])]

    def _compute_bm25(self, keys: Ints, term_weights: Floats) -> Floats:
        """Return BM25 with binary term frequencies. A text of average length with every term scores 1."""
        scores, lengths = np.zeros(len(self), dtype=np.float32), np.empty(len(self), dtype=np.float32)
        total_weight = term_weights.sum()
        for shard, (start, stop) in zip(self._shards, pairwise(self._offsets), strict=True):
            terms = shard.get_terms()
            lengths[start:stop] = terms.term_counts
            for index in find_keys(terms.keys, keys)[0].tolist():
                scores[start + terms.find_postings(keys[index])] += term_weights[index] / total_weight
        length_norms = (
            1 - _BM25_B + _BM25_B * lengths * (len(self) / max(float(lengths.sum(dtype=np.float64)), 1))
        )
        return np.asarray(scores * (1 + _BM25_K1) / (1 + _BM25_K1 * length_norms))

    def _match_words(self, word_weights: dict[str, float], pool_texts: Sequence[str]) -> Floats:
        """Return, for each pool text, the weighted mean over query words of the nearest word's cosine."""
        pool_terms = TermIndex.from_texts(pool_texts)
        pool_words = list(map(pool_terms.get_text, range(pool_terms.word_count)))
        cosines = self.embed_texts(list(word_weights)) @ self.embed_texts(pool_words).T
        word_matrix = pool_terms.build_matrix()[:, : len(pool_words)].tocsr()
        has_words, scores = np.diff(word_matrix.indptr) > 0, np.zeros(word_matrix.shape[0])
        column_by_word = {word: column for column, word in enumerate(pool_words)}
        for (word, weight), word_cosines in zip(word_weights.items(), cosines, strict=True):
            if word in column_by_word:  # The encoder may have no vector for it.
                word_cosines[column_by_word[word]] = 1
            scores[has_words] += weight * np.maximum.reduceat(
                word_cosines[word_matrix.indices], word_matrix.indptr[:-1][has_words]
            )
        return scores / (sum(word_weights.values()) or 1)

    def _rerank_texts(self, queries: Sequence[str], pool_texts: Sequence[str], scores: Floats) -> Floats:
        """Return the transformer's cosine for the pool texts with the highest `scores`, and 0 for the rest.

        Cosines are rescaled so that their first quartile is 0, because their range differs between models.
        """
        top_rows = np.argsort(-scores, kind="stable")[: self._weights.reranked_count]
        texts = [*queries, *(pool_texts[row] for row in top_rows.tolist())]
        vectors = self._encoders.reranker([text[:_MAX_RERANKED_CHARACTERS] for text in texts])
        query_vectors, text_vectors = np.split(vectors.astype(np.float32), [len(queries)])
        cosines = text_vectors @ normalize_vector(query_vectors.sum(axis=0))
        baseline, reranked_scores = min(np.quantile(cosines, 0.25), 0.9), np.zeros_like(scores)
        reranked_scores[top_rows] = (cosines - baseline) / (1 - baseline)
        return reranked_scores

    def _compute_feedback(self, pool: Ints, scores: Floats) -> Floats:
        """Return each pool text's cosine with the centered mean of those with the highest `scores`."""
        top_rows = np.argsort(-scores, kind="stable")[: self._weights.feedback_count]
        row_weights = np.exp((scores[top_rows] - scores.max()) / self._weights.feedback_temperature)
        vectors = self.get_embeddings(pool)
        return np.asarray(vectors @ normalize_vector(row_weights @ (vectors[top_rows] - self.mean_embedding)))
