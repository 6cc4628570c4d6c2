import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarebird.labeling.corpus import Corpus
from rarebird.posts.corpus import Shard
from rarebird.posts.post import Post
from rarebird.rules.matcher import Matcher
from rarebird.rules.patterns import parse_pattern
from rarebird.selection import terms
from rarebird.selection.index import CorpusIndex
from rarebird.selection.terms import TermIndex

TEXT_FRAGMENTS = [*"ab AB'&-_.$#1é收购😀İisΣςก", " ", " ", "ab ", "e\u20dd"]
TEXTS = [
    "Acme buys Beta",
    "acme  BUYS gamma, they say",
    "M&amp;A: $ACME buys",
    "the café's M&A desk",
    "公司收购了",
    "rt acme-buys",
    "buys\nacme lol",
    "",
]


def build_index(texts):
    return CorpusIndex(
        Corpus(
            [
                Shard(
                    list(map(Post, map(str, range(len(texts))), texts, strict=True)),
                    *make_shard_columns(texts),
                )
            ]
        )
    )


def make_shard_columns(texts):
    """Return normalized texts, and dedup keys that are distinct and outside the holdout set."""
    return Shard.from_posts([Post("x", text) for text in texts]).texts, np.arange(len(texts)) * 100 + 99


def find_matching_rows(pattern, texts):
    return sorted(set(Matcher([pattern]).find_spans(texts).text.tolist()))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=8).map("".join), min_size=1, max_size=6))
def test_text_contains_term_if_and_only_if_its_pattern_matches(texts):
    index = build_index(texts * 3)
    for term in range(len(index.terms)):
        pattern = index.terms.get_text(term)
        assert parse_pattern(pattern) == pattern
        assert index.get_postings(term).tolist() == find_matching_rows(pattern, index.candidates.texts), (
            pattern
        )


@pytest.mark.parametrize(
    "pattern",
    [
        *("acme", "ACME buys", "m&a", "$acme", "caf", "café", "收购", "buys?|say", "nothing"),
        *("^acme", "buys$", r"\Aacme", r"buys\z", r"beta\sacme", "b[^z]*lol"),
    ],
)
def test_search_agrees_with_matcher(pattern):
    index = build_index(TEXTS * 3)
    assert index.search(pattern).tolist() == find_matching_rows(pattern, index.candidates.texts)
    assert np.array_equal(index.find_spans(pattern), Matcher([pattern]).find_spans(index.candidates.texts))


def test_terms_do_not_depend_on_chunk_boundaries(monkeypatch):
    texts = make_shard_columns(TEXTS * 3)[0]
    expected = TermIndex.from_texts(texts)
    monkeypatch.setattr(terms, "_CHUNK_CHARACTERS", 30)
    assert (TermIndex.from_texts(texts).build_matrix() != expected.build_matrix()).nnz == 0


def test_a_pair_splits_into_its_words_unless_it_has_no_joiner():
    vocabulary = build_index(TEXTS * 3).terms
    words = vocabulary.split_pairs([vocabulary.find_column(text) for text in ("ACME buys", "acme", "收购")])
    assert [list(map(vocabulary.get_text, pair)) for pair in words.T] == [
        ["acme", "buys"],
        ["acme", "acme"],
        ["收购", "收购"],
    ]
    assert [vocabulary.find_column(text) for text in ("", "zzz", "acme zzz", "acme buys beta")] == [None] * 4


def test_sums_by_term_and_by_row_match_binary_matrix_products():
    index = build_index(TEXTS * 3)
    term_matrix = np.transpose(
        [index.make_row_mask(index.get_postings(term)) for term in range(len(index.terms))]
    )
    for values in (np.arange(len(index), dtype=float), np.arange(len(index)) == 1):
        assert index.sum_by_term(values) == pytest.approx(values @ term_matrix.astype(float), rel=1e-5)
    assert index.sum_by_row(np.ones(term_matrix.shape[1])) == pytest.approx(term_matrix.sum(axis=1), rel=1e-5)


def test_unreferenced_index_is_freed_without_garbage_collection():
    index = weakref.ref(CorpusIndex(Corpus([Shard.from_posts([Post(text, text) for text in TEXTS])])))
    assert index() is None
