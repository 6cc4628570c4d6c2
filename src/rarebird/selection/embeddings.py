"""Embeddings of many texts, quantized to one byte per dimension."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Self

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.models.encoder import EncodeFunction
from rarebird.regression import limit_blas_threads

_ENCODE_BATCH_SIZE = 2000
# This many rows, as float32, fit in the CPU's L2 cache.
_DEQUANTIZE_BATCH_SIZE = 256


@dataclass(frozen=True)
class QuantizedEmbeddings:
    """Unit vectors as int8 `codes`, shape (text_count, dimension_count), with one of `scales` per row.

    `total` is the sum of the vectors, shape (dimension_count,). Without an encoder, `dimension_count` is 0.
    """

    codes: Ints
    scales: Floats
    total: Floats

    @classmethod
    def from_texts(cls, texts: Sequence[str], encode: EncodeFunction) -> Self:
        """Embed `texts` with `encode`."""
        codes = np.empty((len(texts), encode([]).shape[1]), dtype=np.int8)
        scales, total = np.empty(len(texts), dtype=np.float32), np.zeros(codes.shape[1], dtype=np.float32)
        for index, batch in enumerate(batched(texts, _ENCODE_BATCH_SIZE, strict=False)):
            rows = slice(index * _ENCODE_BATCH_SIZE, (index + 1) * _ENCODE_BATCH_SIZE)
            vectors = encode(list(batch)).astype(np.float32)
            scales[rows] = np.abs(vectors).max(axis=1, initial=1e-9) / 127
            codes[rows] = np.rint(vectors / scales[rows, None])
            total += vectors.sum(axis=0)
        return cls(codes, scales, total)

    def get_vectors(self, rows: Ints) -> Floats:
        """Return the float32 vectors of `rows`, shape (len(rows), dimension_count)."""
        return np.asarray(self.codes[rows] * self.scales[rows, None])

    @limit_blas_threads()
    def compute_dot_products(self, vector: Floats) -> Floats:
        """Return each row's dot product with `vector`, shape (text_count,)."""
        vector, products = vector.astype(np.float32), np.empty_like(self.scales)
        for start in range(0, len(products), _DEQUANTIZE_BATCH_SIZE):
            rows = slice(start, start + _DEQUANTIZE_BATCH_SIZE)
            products[rows] = self.codes[rows].astype(np.float32) @ vector
        return np.asarray(products * self.scales)
