"""Tells a scenario's keywords from function words and coincidences. It uses no word list of any language."""

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.selection.index import CorpusIndex

# All values were set on the suite's train splits.
MIN_FREQUENT_WORD_EDGE = 0.4
_MIN_EDGE = 0.1
_MIN_SYNONYM_COSINE = 0.5
_COSINE_EXPONENT = 4.0
_STOPWORD_PAIR_DISCOUNT = 0.5


def compute_keyword_weights(index: CorpusIndex, terms: Ints, edges: Floats, topic_vector: Floats) -> Floats:
    """Return a multiplier of the utility of each of `terms`, which is 0 if the term is no keyword.

    `edges` has shape (term_count,), and is each term's precision on a scale from the base rate (0) to 1.
    `topic_vector` is a unit vector in embedding space, or zero. A term near it is a synonym.

    A stopword is a frequent word that is neither a synonym nor precise. A keyword has a word that is no
    stopword, and is a synonym or has an edge. Its multiplier grows with its cosine to `topic_vector`.
    """
    term_and_words = np.vstack([terms, index.terms.split_pairs(terms)])
    unique_terms, inverse = np.unique(term_and_words, return_inverse=True)
    embeddings = index.search_index.embed_texts(list(map(index.terms.get_text, unique_terms.tolist())))
    cosines = (embeddings @ topic_vector)[inverse]
    is_synonym, words = cosines >= _MIN_SYNONYM_COSINE, term_and_words[1:]
    is_stopword = index.frequent_term_mask[words] & ~is_synonym[1:] & (edges[words] < MIN_FREQUENT_WORD_EDGE)
    is_keyword = ~is_stopword.all(axis=0) & (is_synonym[0] | (edges[terms] >= _MIN_EDGE))
    discounts = np.where(is_stopword.any(axis=0), _STOPWORD_PAIR_DISCOUNT, 1)
    return np.asarray(is_keyword * discounts * np.exp(_COSINE_EXPONENT * cosines[0]))
