import numpy as np
import pytest

from rarebird.models.features import (
    ENTITY_TOKEN,
    OTHER_ENTITY_TOKEN,
    OUT_OF_SCOPE_TOKEN,
    Vocabulary,
    build_documents,
    count_terms,
)
from rarebird.models.tokens import tokenize_texts
from rarebird.posts.candidates import Candidates
from rarebird.posts.entity import Entity
from rarebird.posts.mentions import MentionFinder
from rarebird.posts.post import Post


def extract_terms(document):
    return set(count_terms([document]).indices.tolist())


@pytest.mark.parametrize(
    ("text", "expected_tokens"),
    [
        ("Acme's $5 café!", ["Acme", "s", "$", "5", "café", "!"]),
        ("宣布收购 x", ["宣", "布", "收", "购", "x"]),
        ("😀 \U00020000 a_b", ["a_b"]),
        ("", []),
    ],
)
def test_tokenizer_handles_any_script(text, expected_tokens):
    tokens = tokenize_texts([text])
    assert [text[start:end] for start, end in zip(tokens.start, tokens.end, strict=True)] == expected_tokens


def test_terms_ignore_case_and_digit_values_but_not_letter_order():
    assert extract_terms("ÉTÉ Deal 2020") == extract_terms("été deal 1999")
    assert not extract_terms("stop") & extract_terms("pots")


def test_inflected_forms_share_a_stem():
    assert len(extract_terms("acquires") & extract_terms("acquired")) == 1


def test_document_terms_are_independent_of_batch():
    texts = [
        f"{OUT_OF_SCOPE_TOKEN} {OTHER_ENTITY_TOKEN} falls",
        "",
        f"{ENTITY_TOKEN} rises; {OUT_OF_SCOPE_TOKEN} falls",
        "no names",
        f"and {ENTITY_TOKEN}",
    ]
    batch_counts = count_terms(texts)
    assert [set(batch_counts[[row]].indices.tolist()) for row in range(5)] == list(map(extract_terms, texts))


def test_out_of_scope_words_hash_to_different_terms():
    mention_finder = MentionFinder([Entity("Zorvex"), Entity("Quorvan")])
    term_sets = map(
        extract_terms,
        build_documents(Candidates.from_posts([Post("1", "Zorvex rises as Quorvan falls")], mention_finder)),
    )
    assert [
        (extract_terms("rises") <= term_set, extract_terms("falls") <= term_set) for term_set in term_sets
    ] == [(True, False), (False, True)]


def test_tfidf_rows_have_unit_norm_unless_all_terms_are_unknown():
    vocabulary = Vocabulary.fit(count_terms(["a b", "a b c", "b"]))
    tfidf = vocabulary.compute_tfidf(count_terms(["a a b", "unseen", ""])).toarray()
    assert np.allclose(np.linalg.norm(tfidf, axis=1), [1, 0, 0])
