"""A reviewer who labels the posts that the product selects, from the gold labels."""

from benchmarks.tasks import Split
from rarebird.detector import Detector
from rarebird.review import Label, Review

ROUND_COUNT, REVIEWS_PER_ROUND = 4, 25


def fit_with_reviews(detector: Detector, train: Split) -> list[Review]:
    """Alternate between training and a round of reviews for each scenario. Return the reviews."""
    reviews: list[Review] = []
    detector.fit(train.posts)
    for _ in range(ROUND_COUNT):
        for scenario, positive_ids in train.positive_ids.items():
            reviews += (
                Review(item.id, scenario, Label.YES if item.id in positive_ids else Label.NO)
                for item in detector.select_next_reviews(scenario, REVIEWS_PER_ROUND)
            )
        detector.fit(train.posts, reviews)
    return reviews
