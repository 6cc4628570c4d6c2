"""Search and guidance by meaning, through the services."""

import pytest

from rarebird.errors import InvalidInput, NotReady
from rarebird.options import STATIC_ENCODER
from rarebird.posts.post import Post
from rarebird.review import Label, Review
from rarebird.rules.rule import Rule
from rarebird.schemas.selection import Strategy
from tests.stack import Stack
from tests.synthetic_data import BUYS_RULE, make_posts
from tests.teacher_server import TeacherServer

POSTS = make_posts(0, 3000)
DEAL_TEXTS = {post.text for post in POSTS if post.id.startswith("deal")}
LAYOFF_POST = Post("layoff", "Acme will cut 400 workers from its workforce", "acme")


@pytest.fixture(scope="module")
def static_stack(tmp_path_factory):
    """A stack with static embeddings, and a teacher that is always right."""
    settings = {"encoder": STATIC_ENCODER, "teacher": "chat-model", "teacher_budget": 100}
    with (
        TeacherServer(lambda question: "yes" if question["post"] in DEAL_TEXTS else "no") as server,
        Stack(tmp_path_factory.mktemp("home"), teacher_url=server.url, **settings) as stack,
    ):
        yield stack


def test_search_needs_no_sheet_release_or_encoder(stack, client):
    client.create_project()
    with pytest.raises(NotReady, match="no posts"):
        client.search_posts("workers")
    client.import_posts([*POSTS, LAYOFF_POST])
    [hit] = stack.run_cli_json("posts", "search", "workers", "-n", 3, project=client.project)
    assert (hit["id"], hit["text"], hit["author"]) == ("layoff", LAYOFF_POST.text, "acme")
    assert 0 < hit["score"] <= 1
    assert len(client.search_posts("firm buys rival", 7)) == 7
    with pytest.raises(InvalidInput, match="no word"):
        client.search_posts(" ")


def test_search_follows_the_corpus_and_the_traffic(client):
    def search_texts():
        return sorted(hit.text for hit in client.search_posts("zebra"))

    client.import_posts([*POSTS, Post("a", "zebra imported"), Post("b", "zebra before the edit")])
    client.save_sheet([BUYS_RULE])
    client.train()
    client.ingest([Post("c", "zebra streamed")])
    assert search_texts() == ["zebra before the edit", "zebra imported", "zebra streamed"]
    client.ingest([{"id": "b", "text": "zebra after the edit", "edited": True}, {"id": "c", "deleted": True}])
    assert search_texts() == ["zebra after the edit", "zebra imported"]
    client.delete_posts(["a"])
    client.import_posts([Post("d", "zebra imported later")])
    assert search_texts() == ["zebra after the edit", "zebra imported later"]


def test_search_examples_and_descriptions_find_a_post_with_none_of_their_words(static_stack):
    with static_stack.create_client() as client:
        client.import_posts([*POSTS, LAYOFF_POST])
        assert client.search_posts("a company is laying off employees", 1)[0].id == "layoff"
        assert client.select_next_posts("Cuts", examples=["employees lose their jobs"])[0].id == "layoff"
        client.save_sheet([Rule("Deal", "Description", 1, "A company purchases its competitor.")])
        assert client.select_next_posts("Deal")[0].id.startswith("deal")
        assert client.suggest_rules("Deal")[0].example_ids[0].startswith("deal")


def test_the_teachers_conflicts_are_shown_until_a_review_overrides_them(static_stack):
    with static_stack.create_client() as client:
        client.import_posts(POSTS)
        client.save_sheet([BUYS_RULE, Rule("Deal", "Description", 1, "A firm buys a rival.")])
        client.train()
        assert "a model label" in client.select_next_posts("Deal")[0].reason
        shopping_ids = [post.id for post in POSTS if post.id.startswith("shopping")]
        client.save_reviews([Review(id, "Deal", Label.YES) for id in shopping_ids])
        queries = client.select_next_posts("Deal", 100, Strategy.TEACHER)
        assert queries
        assert all(query.id.startswith("deal") and "teacher says yes" in query.reason for query in queries)
