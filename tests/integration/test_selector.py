import pytest

from rarebird.errors import NotFound
from rarebird.posts.deduplication import compute_dedup_key, is_holdout
from rarebird.posts.normalise import normalise
from rarebird.review import Label
from rarebird.rules.rule import Rule
from rarebird.schemas.access import KeyRole
from rarebird.schemas.selection import Strategy
from tests import sample
from tests.stack import load_sample


def is_holdout_text(text):
    return bool(is_holdout(compute_dedup_key(normalise(text))))


def test_no_strategy_selects_a_post_twice_or_a_holdout_post(trained_client):
    queries = [
        query for strategy in Strategy for query in trained_client.select_next_posts("M&A", 8, strategy)
    ]
    assert len({query.id for query in queries}) == len(queries) > 50
    assert not any(is_holdout_text(query.text) for query in queries)
    mentions = [query for query in queries if query.entity in query.text]
    assert mentions
    # A mention omits a legal suffix such as "Inc.".
    assert all(any(q.entity.startswith(q.text[s.start : s.end]) for s in q.entity_spans) for q in mentions)


def test_shown_posts_are_tracked_per_key_across_a_selector_restart(stack, client):
    load_sample(client)
    first_queries = client.select_next_posts("M&A", 3, Strategy.RANDOM, seed=1)
    stack.kill_service("selector")()
    assert not any(
        query in first_queries for query in client.select_next_posts("M&A", 3, Strategy.RANDOM, seed=1)
    )
    other_key = client.create_key(client.project, KeyRole.EDITOR)
    with stack.create_client(client.project, other_key.secret) as other_client:
        assert other_client.select_next_posts("M&A", 3, Strategy.RANDOM, seed=1) == first_queries


def test_without_rules_a_search_term_yields_a_suggestion_that_applies_immediately(client):
    client.import_posts(sample.load_posts("train"))
    assert client.select_next_posts("Deals", 3, search="acquire")
    suggestion = client.suggest_rules("Deals", search="acquire")[0]
    client.add_rules([suggestion.rule])
    assert client.analyse_rules("Deals")[0].hits == suggestion.hits
    client.add_rules([Rule("Deals", "Anchor", 1, "the|a|to")])
    word_sets = [
        set(normalise(q.text).lower().split())
        for q in client.select_next_posts("Deals", 30, Strategy.ABSTAIN)
    ]
    assert not any(word_set & {"the", "a", "to"} for word_set in word_sets)
    with pytest.raises(NotFound, match="It has: Deals"):
        client.select_next_posts("Daels")


def test_reviewed_items_are_not_selected_again_survive_edits_and_train_the_next_release(trained_client):
    items = trained_client.select_next_reviews("M&A", 10)
    assert not any(is_holdout_text(item.text) or item.draw for item in items)
    reviews = [sample.make_review(items[0], Label.SKIP), *map(sample.make_review, items[1:])]
    assert trained_client.save_reviews(reviews).added == 10
    next_items = trained_client.select_next_reviews("M&A", 10)
    assert not set(map(sample.get_identity, items)) & set(map(sample.get_identity, next_items))
    assert trained_client.save_reviews([sample.make_review(items[0])]).changed == 1
    trained_client.add_rules([Rule("M&A", "Supporter", 1, "takeover")])
    assert trained_client.train().provenance.reviews == 10
    assert all(
        review.reviewer == "admin" and review.reviewed_at and review.text
        for review in trained_client.list_reviews()
    )
