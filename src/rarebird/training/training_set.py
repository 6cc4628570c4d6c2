"""The training sample with its votes, term features and embeddings."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rarebird.arrays import Floats, Ints
from rarebird.models.features import Vocabulary, build_documents, count_terms
from rarebird.models.inputs import ModelInputs
from rarebird.models.linear import LinearModel
from rarebird.models.tokens import tokenize_texts
from rarebird.posts.deduplication import compute_text_key
from rarebird.regression import DesignMatrix
from rarebird.rules.generator import ScanResult
from rarebird.rules.votes import Votes
from rarebird.training.cluster_debiasing import cluster_embeddings
from rarebird.training.hyperparameters import PARAMETERS
from rarebird.training.sampling import TrainingSample


class _SharedProperty[T](cached_property[T]):
    """A `cached_property` that concurrent threads compute once, since each copy takes time and memory."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        super().__init__(compute)
        self._lock = threading.Lock()

    def __get__(self, instance: Any, owner: type | None = None) -> T:  # type: ignore[override]
        with self._lock:
            value: T = super().__get__(instance, owner)
        return value


class TrainingSet:
    """Computes the features of `sample` lazily, and caches them. All scenarios share one instance.

    `embeddings` has one row for each of `sample.encoder_texts`. `embedding_indices` maps each candidate
    row to its embedding. Pass it if posts were erased from `sample` after `embeddings` was computed.
    The first `static_dimension_count` columns are static embeddings. If there are any, serving uses no other.
    """

    def __init__(
        self,
        sample: TrainingSample,
        embeddings: Floats,
        embedding_indices: Ints | None = None,
        static_dimension_count: int = 0,
    ) -> None:
        self.sample = sample
        self.static_dimension_count = static_dimension_count
        self.is_encoder_slow = static_dimension_count == 0 < embeddings.shape[1]
        self.needs_distillation = 0 < static_dimension_count < embeddings.shape[1]
        # Two concatenated unit vectors have norm sqrt(2).
        self._embedding_scale = PARAMETERS.embedding_scale / (2**0.5 if self.needs_distillation else 1)
        self._votes_by_scenario: dict[str, Votes] = {}
        if embedding_indices is None:
            embedding_indices = sample.candidates.passages.index_by_row
        self.inputs = ModelInputs(build_documents(sample.candidates), embeddings[embedding_indices])
        self._description_embeddings = embeddings[len(embeddings) - len(sample.description_texts) :]

    @_SharedProperty
    def scan(self) -> ScanResult:
        """The rule matches of all rows."""
        return self.sample.apply_sheet()

    def get_votes(self, scenario: str) -> Votes:
        """Return the cached votes of `scenario` on all rows."""
        if scenario not in self._votes_by_scenario:
            self._votes_by_scenario[scenario] = self.scan.compute_votes(scenario)
        return self._votes_by_scenario[scenario]

    @_SharedProperty
    def vocabulary(self) -> Vocabulary:
        """The vocabulary that the linear models of all scenarios share."""
        return Vocabulary.fit(self.inputs.term_counts)

    @_SharedProperty
    def design_matrix(self) -> DesignMatrix:
        """Each row's TF-IDF vector, and its embedding multiplied by `embedding_scale`."""
        return DesignMatrix(
            self.vocabulary.compute_tfidf(self.inputs.term_counts),
            self.inputs.embeddings.astype(np.float32) * self._embedding_scale,
        )

    def build_linear_model(self, coefficients: Floats) -> LinearModel:
        """Return the end model that has these `coefficients` of `design_matrix`."""
        term_weights, dense_weights, bias = self.design_matrix.split_coefficients(
            coefficients.astype(np.float32)
        )
        return LinearModel(self.vocabulary, term_weights, dense_weights * self._embedding_scale, bias)

    def get_description_features(self, scenario: str) -> tuple[Floats, Floats]:
        """Return the TF-IDF vector and the embedding of the scenario's positive descriptions, or zeros."""
        if scenario not in (texts := self.sample.description_texts):
            return np.zeros(len(self.vocabulary.terms), np.float32), np.zeros(
                self.inputs.embeddings.shape[1], np.float32
            )
        terms = self.vocabulary.compute_tfidf(count_terms([texts[scenario]])).toarray()[0]
        return terms.astype(np.float32), self._description_embeddings[list(texts).index(scenario)].astype(
            np.float32
        )

    def predict_out_of_fold(self, features: DesignMatrix, targets: Floats, weights: Floats) -> Floats:
        """Return each row's logit from a logistic regression that was fitted on the other folds."""
        logits, coefficients = np.zeros(len(targets)), None
        for fold in range(PARAMETERS.fold_count):
            is_held_out = self.fold_indices == fold
            coefficients = features.take(~is_held_out).fit_logistic(
                targets[~is_held_out], weights[~is_held_out], initial_coefficients=coefficients
            )
            logits[is_held_out] = features.take(is_held_out).compute_logits(coefficients)
        return logits

    @_SharedProperty
    def fold_indices(self) -> Ints:
        """Each row's cross-validation fold. The rows of a post share a fold."""
        return self.text_hashes % PARAMETERS.fold_count

    @_SharedProperty
    def text_hashes(self) -> Ints:
        """A hash of each row's post text."""
        candidates = self.sample.candidates
        post_hashes = np.array([compute_text_key(text) for text in candidates.texts], dtype=np.int64)
        return post_hashes[candidates.post]

    @_SharedProperty
    def cluster_ids(self) -> Ints:
        """Each row's embedding cluster.

        With entities there is one cluster, because a short clause's topic is often the anchor's meaning.
        """
        if self.sample.has_entities:
            return np.zeros(len(self.sample.candidates), dtype=np.int64)
        return cluster_embeddings(self.design_matrix.dense_features, self.text_hashes)

    @_SharedProperty
    def word_occurrences(self) -> tuple[list[str], sparse.csr_array]:
        """The alphabetic words, and a boolean occurrence matrix with shape (row_count, word_count)."""
        texts = self.sample.candidates.get_row_texts()
        tokens, joined_text = tokenize_texts(texts), " ".join(texts)
        _, first_indices, columns = np.unique(tokens.word_hash, return_index=True, return_inverse=True)
        spans = zip(tokens.start[first_indices].tolist(), tokens.end[first_indices].tolist(), strict=True)
        words = [joined_text[start:end].lower() for start, end in spans]
        occurrences = sparse.csr_array(
            (np.ones(len(columns), dtype=bool), (tokens.row, columns)), shape=(len(texts), len(words))
        )
        alphabetic_columns = [column for column, word in enumerate(words) if word.isalpha()]
        return [words[column] for column in alphabetic_columns], occurrences[:, alphabetic_columns]
