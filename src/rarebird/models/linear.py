"""The default end model: logistic regression on TF-IDF and sentence embeddings."""

import msgspec
import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.models.features import Vocabulary
from rarebird.models.inputs import ModelInputs


class LinearModel(msgspec.Struct, frozen=True, tag="linear"):
    """`logit = tfidf @ term_weights + dense_features @ dense_weights + bias`.

    The dense features are the embedding in an end model, and the label model's logit in a proxy model.
    """

    vocabulary: Vocabulary
    term_weights: Floats
    dense_weights: Floats
    """Empty in a model that uses only TF-IDF."""
    bias: float

    @property
    def uses_embeddings(self) -> bool:
        """Whether scoring must run the encoder."""
        return len(self.dense_weights) > 0

    def scale(self, factor: float, offset: float = 0.0) -> LinearModel:
        """Return the model whose logit is `factor * logit + offset`."""
        term_weights, dense_weights = self.term_weights * float(factor), self.dense_weights * float(factor)
        return LinearModel(self.vocabulary, term_weights, dense_weights, float(factor * self.bias + offset))

    def add(self, other: LinearModel) -> LinearModel:
        """Return the model whose logit is the sum of both. They must have the same features."""
        dense_weights, bias = self.dense_weights + other.dense_weights, self.bias + other.bias
        return LinearModel(self.vocabulary, self.term_weights + other.term_weights, dense_weights, bias)

    def compute_logits(self, inputs: ModelInputs, rows: Ints | None = None) -> Floats:
        """Return the logits of `rows` of `inputs`, or of all rows, with shape (row_count,)."""
        # The scenarios of a release share one TF-IDF matrix over all rows.
        selection = slice(None) if rows is None else rows
        term_logits = np.asarray(inputs.get_tfidf(self.vocabulary) @ self.term_weights)
        return np.asarray(term_logits[selection] + self.compute_dense_logits(inputs.embeddings[selection]))

    def compute_dense_logits(self, dense_features: Floats) -> Floats:
        """Return `dense_features @ dense_weights + bias`, with shape (row_count,)."""
        # A sum along each row, unlike a BLAS product, does not depend on the rest of the batch.
        products = dense_features[:, : len(self.dense_weights)] * self.dense_weights
        return np.asarray(products.sum(axis=1, dtype=np.float64) + self.bias)
