import numpy as np
import pytest

from rarebird.errors import InvalidInput, TooLarge
from rarebird.models.encoder import make_empty_embeddings
from rarebird.options import TRANSFORMER_ENCODER
from rarebird.posts.post import Post
from rarebird.selection.embeddings import QuantizedEmbeddings
from rarebird.selection.encoders import NO_ENCODERS, SearchEncoders, load_guide_encoders, load_search_encoders
from rarebird.selection.post_search import IndexedPosts, search_posts
from rarebird.selection.search_index import POOL_SIZE
from tests.unit.selection.conftest import FILLER_WORDS, encode_synonyms

FILLER_POSTS = [Post(f"filler-{word}", f"{word} rain on my lunch") for word in FILLER_WORDS]


def search_ids(posts, sentence, max_count=10, encode=encode_synonyms, **options):
    shards = [IndexedPosts.from_posts(posts, encode)]
    return [hit.id for hit in search_posts(shards, SearchEncoders(encode), sentence, max_count, **options)]


def test_quantized_embeddings_preserve_dot_products():
    texts = ["", *(post.text for post in FILLER_POSTS)] * 3
    vectors, embeddings = encode_synonyms(texts), QuantizedEmbeddings.from_texts(texts, encode_synonyms)
    assert embeddings.compute_dot_products(vectors[1]) == pytest.approx(vectors @ vectors[1], abs=0.01)
    assert embeddings.get_vectors(np.arange(len(texts))) == pytest.approx(vectors, abs=0.01)


def test_a_synonym_is_found_only_with_an_encoder():
    posts = [*FILLER_POSTS, Post("synonym", "Acme buyout"), Post("literal", "Acme takeover")]
    assert search_ids(posts, "takeover", 2) == ["literal", "synonym"]
    assert search_ids(posts, "takeover", encode=make_empty_embeddings) == ["literal"]


def test_a_post_that_covers_the_sentence_beats_one_that_repeats_a_part():
    posts = [*FILLER_POSTS, Post("part", "takeover takeover"), Post("whole", "today a buyout of the firm")]
    assert search_ids(posts, "company takeover", 2) == ["whole", "part"]


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("Podly &amp; friends", "PODLY"),
        ("公司宣布收购对手", "收购"),
        ("บริษัทซื้อกิจการ", "กิจการ"),
        ("Café cerrado", "café"),
    ],
)
def test_a_word_that_occurs_once_is_found_without_an_encoder(text, sentence):
    assert search_ids([*FILLER_POSTS, Post("a", text)], sentence, encode=make_empty_embeddings) == ["a"]


@pytest.mark.parametrize("encode", [encode_synonyms, make_empty_embeddings])
def test_hits_do_not_depend_on_shard_boundaries(encode):
    posts = [Post("a", "my takeover", "ann"), *FILLER_POSTS, Post("b", ""), Post("c", "takeover of my lunch")]
    expected, actual = (
        search_posts(
            [IndexedPosts.from_posts(part, encode) for part in parts],
            SearchEncoders(encode),
            "my takeover",
            2,
        )
        for parts in ([posts], [posts[:1], [], posts[1:-1], posts[-1:]])
    )
    assert actual == expected
    assert [(hit.id, hit.author) for hit in actual] == [("a", "ann"), ("c", None)]
    assert 1 >= actual[0].score > actual[1].score > 0


@pytest.mark.parametrize(
    ("sentence", "relevant_text", "lexical_match"),
    [
        ("a company is laying off employees", "Mass layoffs hit Initech", "laying on the sofa"),
        ("a firm is being sued", "Acme faces a class action lawsuit", "a firm handshake"),
        ("the chief executive resigns", "Bolt CEO steps down", "chief of the tribe dances"),
    ],
)
def test_the_default_encoders_rank_a_paraphrase_above_a_shared_word(sentence, relevant_text, lexical_match):
    encoders = load_search_encoders(TRANSFORMER_ENCODER)
    posts = [*FILLER_POSTS, Post("lexical", lexical_match), Post("relevant", relevant_text)]
    [hit] = search_posts([IndexedPosts.from_posts(posts, encoders.static)], encoders, sentence, 1)
    assert hit.id == "relevant"


def test_duplicates_do_not_fill_the_pool():
    retweets = [Post(str(n), f"RT @user{n}: takeover of Acme") for n in range(POOL_SIZE + 1)]
    other_post = Post("other", "a long story about another takeover")
    retweet_id, other_id = search_ids([*retweets, other_post, other_post], "takeover of Acme")
    assert (retweet_id.isdigit(), other_id) == (True, "other")


def test_outdated_posts_are_replaced_by_the_next_best():
    posts = [
        *(Post("deleted", "takeover of Acme"), Post("copy", "Takeover of Acme!")),
        *(Post("edited", "takeover of Acme soon"), Post("edited", "no takeover after all")),
    ]
    shards = [IndexedPosts.from_posts(posts, make_empty_embeddings)]
    latest_texts = {"deleted": None, "edited": "no takeover after all"}
    hits = search_posts(shards, NO_ENCODERS, "takeover of Acme", 2, lambda _: latest_texts)
    assert [hit.text for hit in hits] == ["Takeover of Acme!", "no takeover after all"]


@pytest.mark.parametrize("texts", [[], [""], ["!!"], ["takeover"]])
def test_a_tiny_corpus_has_finite_scores(texts):
    with np.errstate(all="raise"):
        ids = search_ids([Post(f"id{text}", text) for text in texts], "takeover")
    assert ids == ["idtakeover"] * ("takeover" in texts)


@pytest.mark.parametrize(
    ("sentence", "max_count", "expected_error", "expected_message"),
    [
        (" https://example.com/a ?", 1, InvalidInput, "no word"),
        ("a" * 100_001, 1, TooLarge, "100,000"),
        ("a", 0, InvalidInput, "1 to 1,000"),
        ("a", 1001, InvalidInput, "1 to 1,000"),
    ],
    ids=["no word", "too long", "too few", "too many"],
)
def test_an_invalid_search_names_the_cause(sentence, max_count, expected_error, expected_message):
    with pytest.raises(expected_error, match=expected_message):
        search_ids(FILLER_POSTS, sentence, max_count)


def test_the_guide_warns_and_uses_terms_if_the_encoder_cannot_be_loaded(tmp_path):
    with pytest.warns(UserWarning, match="terms only.*tokenizer.json"):
        assert load_guide_encoders(str(tmp_path)) == NO_ENCODERS
