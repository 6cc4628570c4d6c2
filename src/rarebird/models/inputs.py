"""The input batch of an end model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from scipy import sparse

from rarebird.arrays import Floats, Ints
from rarebird.models.features import Vocabulary, count_terms


@dataclass(frozen=True)
class ModelInputs:
    """A document and an embedding for each candidate. Without an encoder, `embeddings` has no columns."""

    documents: Sequence[str]
    embeddings: Floats

    @cached_property
    def term_counts(self) -> sparse.csr_array:
        """The hashed term counts of `documents`."""
        return count_terms(self.documents)

    @cached_property
    def _tfidf_cache(self) -> dict[bytes, sparse.csr_array]:
        return {}

    def get_tfidf(self, vocabulary: Vocabulary) -> sparse.csr_array:
        """Return the TF-IDF matrix, cached by digest: each scenario holds a copy of the same vocabulary."""
        if (key := vocabulary.digest) not in self._tfidf_cache:
            self._tfidf_cache[key] = vocabulary.compute_tfidf(self.term_counts)
        return self._tfidf_cache[key]

    def take(self, rows: Ints) -> Self:
        """Return the inputs at the indices `rows`."""
        return type(self)([self.documents[row] for row in rows.tolist()], self.embeddings[rows])
