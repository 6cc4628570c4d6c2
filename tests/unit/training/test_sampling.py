import pytest

from rarebird.review import Label, Review
from rarebird.rules.rule import Rule
from tests.synthetic_data import RULES, make_posts, make_sample

POSTS = make_posts(0, 30_000)
NARROW_RULES = RULES[1:3]


def get_post_ids(sample):
    return {post.id for post in sample.candidates.posts}


@pytest.fixture(scope="module")
def sample():
    return make_sample(POSTS, NARROW_RULES)


def test_weights_of_small_sample_sum_to_corpus_size(sample):
    assert len(sample.candidates) < len(POSTS) / 4
    assert sample.weights.sum() == pytest.approx(sample.corpus_posts, rel=0.05)


def test_unanchored_posts_similar_to_anchored_ones_are_sampled(sample):
    unanchored_ids = {post.id for post in POSTS if "snaps" in post.text}
    # A tenth of the posts are held out for audits.
    assert len(unanchored_ids & get_post_ids(sample)) > 0.8 * len(unanchored_ids)


def test_edited_sheet_samples_nearly_the_same_posts(sample):
    edited_ids = get_post_ids(make_sample(POSTS, [*NARROW_RULES, Rule("Deal", "Anchor", 1, "snaps")]))
    assert len(edited_ids & get_post_ids(sample)) > 0.85 * len(edited_ids)


def test_reviewed_posts_are_sampled(sample):
    unsampled_ids = sorted({post.id for post in POSTS} - get_post_ids(sample))[:50]
    reviewed_sample = make_sample(
        POSTS, NARROW_RULES, [Review(post_id, "Deal", Label.NO) for post_id in unsampled_ids]
    )
    assert reviewed_sample.reviews["Deal"].sum() < -35
