"""Loads an encoder in process, from a name or a user's function, and caches training embeddings."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rarebird.arrays import Floats
from rarebird.errors import InvalidInput
from rarebird.models.encoder import (
    EncodeFunction,
    EncoderPair,
    StaticEncoder,
    encode_unique_texts,
    fetch_encoder,
    get_serving_encoder,
    load_packed_encoder,
    make_empty_embeddings,
    split_encoder_pair,
)
from rarebird.options import AUTO_ENCODER, NO_ENCODER, STATIC_ENCODER, TRANSFORMER_ENCODER

# Unit vectors of unrelated encoders are about 1.4 apart. A quantized model's output varies slightly by CPU.
_MAX_PROBE_DISTANCE = 0.2
_PROBE_TEXT = "Acme agrees to buy a rival for $2 billion"

_named_encoders: dict[str, EncodeFunction] = {NO_ENCODER: make_empty_embeddings}
_embedding_cache: dict[str, dict[str, Floats]] = {}
"""By encoder name and text."""


def _load_named_encoder(name: str) -> EncodeFunction:
    if name not in _named_encoders:
        pair = split_encoder_pair(name)
        _named_encoders[name] = (
            EncoderPair(_load_named_encoder(pair[0]), partial(_load_named_encoder, pair[1]))
            if pair
            else load_packed_encoder(fetch_encoder(name))
        )
    return _named_encoders[name]


def load_encode_function(encoder: str | EncodeFunction) -> EncodeFunction:
    """Load the named `encoder` once per process, or wrap a user's function with validation."""
    return (
        _load_named_encoder(encoder) if isinstance(encoder, str) else partial(_encode_with_function, encoder)
    )


def load_search_encoder(encoder: str | EncodeFunction) -> EncodeFunction:
    """Return static embeddings to go with `encoder`: the default's own, or itself if it is static.

    Any other encoder is too slow for a whole corpus and may be of another language, so it gets none.
    """
    if not isinstance(encoder, str):
        return make_empty_embeddings
    name = STATIC_ENCODER if encoder in (AUTO_ENCODER, TRANSFORMER_ENCODER) else encoder
    encode = get_serving_encoder(_load_named_encoder(name))
    return encode if isinstance(encode, StaticEncoder) else make_empty_embeddings


def _encode_with_function(function: EncodeFunction, texts: Sequence[str]) -> Floats:
    """Call a user's `function` on the non-blank `texts`. Blank ones, such as a link-only post, get zeros."""

    def encode_and_validate(batch: Sequence[str]) -> Floats:
        # An empty batch still needs the vector dimension, which many functions cannot return for no input.
        vectors = np.asarray(function(batch or [_PROBE_TEXT]))[: len(batch)]
        if invalid_rows := np.nonzero(~np.isfinite(vectors))[0].tolist():
            raise InvalidInput(
                f"The `encoder` function returned NaN or infinity for {batch[invalid_rows[0]][:80]!r}. "
                "Return a finite vector for every text, or zeros for one that it cannot encode."
            )
        return vectors

    return encode_unique_texts(encode_and_validate, [text if text.strip() else "" for text in texts])


def embed_sample(encoder: str | EncodeFunction, texts: Sequence[str]) -> Floats:
    """Embed `texts`, reusing the vectors from the previous call with the same encoder name.

    Embedding dominates training time, and an edited sheet samples nearly the same texts as before.
    """
    if not isinstance(encoder, str):
        return load_encode_function(encoder)(texts)
    vector_by_text = _embedding_cache.get(encoder, {})
    uncached_texts = [text for text in texts if text not in vector_by_text]
    vector_by_text = vector_by_text | dict(
        zip(uncached_texts, _load_named_encoder(encoder)(uncached_texts), strict=True)
    )
    vectors = np.array([vector_by_text[text] for text in texts])
    _embedding_cache[encoder] = dict(zip(texts, vectors, strict=True))
    return vectors


def compute_probe_embedding(encode: EncodeFunction) -> Floats:
    """Return the embedding of a fixed text, which identifies the encoder."""
    return encode([_PROBE_TEXT]).ravel()


def is_same_encoder(encode: EncodeFunction, saved_probe: Floats) -> bool:
    """Return whether `encode` reproduces `saved_probe`, a result of `compute_probe_embedding`."""
    probe = compute_probe_embedding(encode)
    return probe.shape == saved_probe.shape and bool(
        np.linalg.norm(probe - saved_probe) < _MAX_PROBE_DISTANCE
    )
