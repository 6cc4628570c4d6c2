"""From one sentence in an empty project to first alerts, suggested rules and a settled disagreement."""

import threading
import uuid

import pytest
import redis
from playwright.sync_api import expect

from rarebird.review import Label
from rarebird.rules.rule import Rule
from tests.stack import Stack
from tests.synthetic_data import make_posts
from tests.teacher_server import TeacherServer

POSTS, SENTENCE = make_posts(0, 2000), "A firm acquires a rival."
DEAL_TEXTS = {post.text for post in POSTS if post.id.startswith("deal")}
BUDGET = 100
teacher_resumed = threading.Event()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A stack whose teacher answers correctly, but blocks in its second round until `teacher_resumed`."""

    def answer_question(question):
        if len(server.questions) > BUDGET // 5:
            teacher_resumed.wait()
        return "yes" if question["post"] in DEAL_TEXTS else "no"

    with TeacherServer(answer_question) as server:
        settings = {"teacher": "chat-model", "teacher_url": server.url, "teacher_budget": BUDGET}
        with Stack(tmp_path_factory.mktemp("home"), **settings) as running_stack:
            yield running_stack
            teacher_resumed.set()


def collect_posts(tab, redis_url):
    stream = uuid.uuid4().hex
    tab.click_button("Collect from a source", expected_text="Add the source")
    tab.get_field("Name").fill("in")
    tab.select_option("Kind", "Redis stream")
    tab.get_field("URL").fill(redis_url)
    tab.get_field("Stream name").fill(stream)
    tab.click_button("Add the source", expected_text="Collect posts from in")
    tab.get_field("Number of posts").fill(str(len(POSTS)))
    tab.click_button("Start collecting", expected_text="Collecting for training: 0 of")
    tab.expect_text("has never had an entry")
    with redis.Redis.from_url(redis_url) as server, server.pipeline() as pipeline:
        for post in POSTS:
            pipeline.xadd(stream, {"id": post.id, "text": post.text})
        pipeline.execute()


def test_a_sentence_leads_to_alerts_rules_and_a_settled_disagreement(tab, client, redis_url):
    tab.open_page(client, "start")
    tab.click_link("Collect posts")
    tab.get_field("What are you looking for?").fill(SENTENCE)
    collect_posts(tab, redis_url)
    expect(tab.get_region("Matching posts").locator(".post").first).to_contain_text("acquires")
    tab.wait_until_loaded()
    tab.click_button("Start the scenario", expected_text="“Name” is empty.")
    tab.get_field("Name").fill("Deal")
    tab.click_button("Start the scenario", expected_text="Asking the teacher (20% answered)")
    teacher_resumed.set()
    assert client.get_sheet().rules == [Rule("Deal", "Description", 1, SENTENCE)]

    tab.expect_text("Release 1 is ready.")
    assert tab.get_region("Alerts").locator(".post").first.text_content() in DEAL_TEXTS
    expect(tab.get_region("Quality").get_by_role("group", name="Precision")).to_contain_text("Estimated")
    suggested_pattern = tab.get_region("Suggested rules").locator(".chip").first.text_content()
    tab.get_button("Preview").first.click()
    tab.expect_text("It matches")
    tab.click_button("Add the rule", expected_text="Added the anchor")
    assert client.get_sheet().rules[1] == Rule("Deal", "Anchor", 1, suggested_pattern)

    tab.click_link("Rules")
    tab.click_link("Settle them")
    expect(tab.page.get_by_role("note", name="Description")).to_have_text(SENTENCE)
    tab.expect_text("but the teacher says")
    conflict = client.list_teacher_conflicts("Deal")[0]
    expect(tab.page.locator(".post")).to_have_text(conflict.text)
    tab.page.keyboard.press("y")
    expect(tab.get_button("Undo")).to_be_visible()
    assert [(review.id, review.label) for review in client.list_reviews()] == [(conflict.id, Label.YES)]
    assert conflict.id not in [post.id for post in client.list_teacher_conflicts("Deal")]
