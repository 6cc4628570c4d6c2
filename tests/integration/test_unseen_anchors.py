"""The services and `Detector` assign the same prior to an anchor that matched no training candidate."""

import pytest

from rarebird.detector import Detector
from rarebird.posts.post import Post
from rarebird.rules.rule import Rule
from tests.synthetic_data import RULES, make_posts


def test_the_services_score_and_report_an_unseen_anchor_as_the_detector_does(client):
    rules, posts = [*RULES, Rule("Deal", "Anchor", 1, "rachète")], make_posts(0, 3000)
    stream = [Post("new", "Acme rachète un concurrent lyonnais")]
    client.import_posts(posts)
    client.add_rules(rules)
    release = client.train(encoder="none")
    (service_result,) = (
        result for result in client.predict(stream, scores=True) if result.scenario == "Deal"
    )
    detector_results = Detector(rules, encoder="none").fit(posts).predict(stream, scores=True)
    assert [result.score for result in detector_results if result.scenario == "Deal"] == [
        pytest.approx(service_result.score)
    ]
    assert service_result.score > 0.15
    (summary,) = (item.summary for item in release.scenarios if item.gate.scenario == "Deal")
    assert summary.unseen_anchor_scores == {"rachète": pytest.approx(service_result.score)}
