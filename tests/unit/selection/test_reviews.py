import numpy as np
import pytest

from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.selection.reviews import build_review_items, select_review_rows
from tests.synthetic_data import make_posts, make_training_set

CAMPAIGN_TEXT = "bot buys followers cheap today so hurry and grab the whole bundle before it ends"


@pytest.fixture(scope="module")
def training_set():
    return make_training_set(
        make_posts(0, 3000) + [Post(f"campaign {n}", f"{CAMPAIGN_TEXT} x{'y' * n}") for n in range(40)]
    )


def get_categories(training_set):
    return np.array([post.id.split()[0] for post in training_set.sample.candidates.posts])


def make_scores(training_set, *uncertain_categories):
    return np.where(np.isin(get_categories(training_set), uncertain_categories), 0.4, 0.002)


def select_rows(training_set, scores, review_labels=None, n=10, seed=0):
    review_labels = np.zeros(len(scores), dtype=np.int8) if review_labels is None else review_labels
    return select_review_rows(training_set, "Deal", scores, review_labels, n, seed)


def test_uncertain_rows_are_selected_first_and_cover_each_category(training_set):
    scores = np.where(
        get_categories(training_set) == "launch", 0.999, make_scores(training_set, "deal", "shopping")
    )
    rows = select_rows(training_set, scores)
    assert set(get_categories(training_set)[rows]) == {"deal", "shopping"}
    assert len(set(rows)) == 10
    assert np.array_equal(rows, select_rows(training_set, scores))


def test_near_duplicates_are_selected_once_across_rounds(training_set):
    scores, review_labels = (
        make_scores(training_set, "deal", "campaign"),
        np.zeros(len(get_categories(training_set)), dtype=np.int8),
    )
    first = select_rows(training_set, scores, n=30)
    review_labels[first] = -1
    second = select_rows(training_set, scores, review_labels, n=30)
    assert not set(first) & set(second)
    assert [np.sum(get_categories(training_set)[rows] == "campaign") for rows in (first, second)] == [1, 0]


def test_new_labels_change_next_round_without_retraining(training_set):
    scores, review_labels = (
        make_scores(training_set, "deal", "launch"),
        np.zeros(len(get_categories(training_set)), dtype=np.int8),
    )
    review_labels[np.flatnonzero(get_categories(training_set) == "launch")[:20]] = -1
    before, after = (
        np.sum(get_categories(training_set)[select_rows(training_set, scores, labels)] == "launch")
        for labels in (None, review_labels)
    )
    assert after < before / 2


def test_only_unreviewed_rows_are_returned(training_set):
    review_labels = np.ones(len(get_categories(training_set)), dtype=np.int8)
    assert len(select_rows(training_set, make_scores(training_set, "deal"), review_labels)) == 0
    review_labels[2000] = 0
    assert select_rows(training_set, make_scores(training_set, "deal"), review_labels).tolist() == [2000]


def test_deleted_and_skipped_posts_are_replaced_in_next_round(training_set):
    scores = make_scores(training_set, "deal")
    first = [item.id for item in build_review_items(training_set, "Deal", scores, [], (), 10)]
    skip_reviews = [Review(post_id, "Deal", Label.SKIP) for post_id in first[:5]]
    second = {
        item.id for item in build_review_items(training_set, "Deal", scores, skip_reviews, first[5:], 10)
    }
    assert len(second - set(first)) == 10
