"""The two encoders that search and the guide use, derived from the configured one."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from rarebird.errors import RarebirdError
from rarebird.models.encoder import EncodeFunction, make_empty_embeddings, split_encoder_pair
from rarebird.models.encoder_loading import load_encode_function, load_search_encoder
from rarebird.options import AUTO_ENCODER, DISTILLED_ENCODER, TRANSFORMER_ENCODER


class SearchEncoders(NamedTuple):
    """`static` embeds a whole corpus, and `reranker` a search's best texts. Either may have no dimensions."""

    static: EncodeFunction = make_empty_embeddings
    reranker: EncodeFunction = make_empty_embeddings


NO_ENCODERS = SearchEncoders()


def load_search_encoders(
    encoder: str | EncodeFunction, load_reranker: Callable[[str], EncodeFunction] = load_encode_function
) -> SearchEncoders:
    """Return the static embeddings that go with `encoder`, which reranks unless it is static itself.

    A pair's transformer is loaded on first use, by `load_reranker`, since most guide calls rerank nothing.
    """
    encoder = DISTILLED_ENCODER if encoder in (AUTO_ENCODER, TRANSFORMER_ENCODER) else encoder
    if isinstance(encoder, str) and (names := split_encoder_pair(encoder)):
        return SearchEncoders(load_encode_function(names[0]), lambda texts: load_reranker(names[1])(texts))
    static, reranker = load_search_encoder(encoder), load_encode_function(encoder)
    return SearchEncoders(static) if reranker is static else SearchEncoders(static, reranker)


def load_guide_encoders(encoder: str | EncodeFunction) -> SearchEncoders:
    """Return `load_search_encoders(encoder)`, but warn and do without an encoder that cannot be loaded.

    The guide stores no result, and must work on a machine that cannot download a model.
    """

    @cache
    def load_reranker(name: str) -> EncodeFunction:
        try:
            return load_encode_function(name)
        except RarebirdError as error:
            warnings.warn(f"The guide does not rerank posts. {error}", stacklevel=2)
            return make_empty_embeddings

    try:
        return load_search_encoders(encoder, load_reranker)
    except RarebirdError as error:
        warnings.warn(f"The guide uses terms only. {error}", stacklevel=2)
        return NO_ENCODERS
