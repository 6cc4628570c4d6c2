"""Descriptions through the services, with the teacher behind an endpoint."""

import sqlite3
from contextlib import closing

import pytest

from rarebird.detector import Detector
from rarebird.endpoint_teacher import EndpointTeacher
from rarebird.errors import RarebirdError
from rarebird.rules.rule import Rule
from tests.stack import Stack
from tests.synthetic_data import make_posts
from tests.teacher_server import TeacherServer

TRAIN_POSTS, TEST_POSTS = make_posts(0, 4000), make_posts(1, 2000)
DESCRIPTION = Rule("Deal", "Description", 1, "A firm buys a rival.")
DEAL_TEXTS = {post.text for post in TRAIN_POSTS if post.id.startswith("deal")}
BUDGET = 100


def answer_correctly(question):
    return "yes" if question["post"] in DEAL_TEXTS else "no"


@pytest.fixture(scope="module")
def running_server():
    with TeacherServer(answer_correctly) as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.respond = answer_correctly
    running_server.questions.clear()
    return running_server


@pytest.fixture(scope="module")
def teacher_stack(tmp_path_factory, running_server):
    settings = {"teacher_url": running_server.url, "teacher_api_key": "a-key", "teacher_budget": BUDGET}
    with Stack(tmp_path_factory.mktemp("home"), teacher="chat-model", **settings) as stack:
        yield stack


@pytest.fixture
def client(teacher_stack):
    with teacher_stack.create_client() as new_client:
        new_client.import_posts(TRAIN_POSTS)
        new_client.save_sheet([DESCRIPTION])
        yield new_client


def test_a_description_from_the_cli_serves_the_scores_of_a_detector(teacher_stack, server):
    with teacher_stack.create_client() as client:
        client.import_posts(TRAIN_POSTS)
        arguments = ["rules", "add", "--scenario", "Deal", "--type", "Description", DESCRIPTION.pattern]
        teacher_stack.run_cli(*arguments, project=client.project)
        teacher_stack.run_cli("train", project=client.project)
        assert server.requests[-1][0] == "Bearer a-key"
        assert client.list_reviews() == []
        detector = Detector([DESCRIPTION], (), "none", EndpointTeacher(server.url, "chat-model"), BUDGET)
        expected_scores = {alert.id: alert.score for alert in detector.fit(TRAIN_POSTS).predict(TEST_POSTS)}
        assert expected_scores
        assert {alert.id: alert.score for alert in client.ingest(TEST_POSTS)} == pytest.approx(
            expected_scores
        )


def test_analysis_guidance_and_audits_work_without_an_anchor(client, server):
    assert client.select_next_posts("Deal", 3)
    client.analyse_rules()
    client.preview_pattern("buys", "Deal")
    assert not client.train().scenarios[0].gate.certified
    client.ingest(TEST_POSTS)
    client.analyse_rules()
    assert client.suggest_rules("Deal") is not None
    assert client.select_next_reviews("Deal", 5)
    assert client.select_next_reviews("Deal", 5, audit=True)


def test_a_failed_job_names_the_cause_and_keeps_the_answers(client, server):
    server.respond = lambda question: "Bananas" if len(server.questions) > 50 else answer_correctly(question)
    with pytest.raises(RarebirdError, match="neither yes, no nor maybe"):
        client.train()
    server.respond = answer_correctly
    server.questions.clear()
    client.train()
    assert BUDGET - 50 <= len(server.questions) <= BUDGET - 42


def test_an_answer_is_erased_with_its_post(teacher_stack, client, server):
    def list_answered_ids():
        with closing(sqlite3.connect(teacher_stack.home / "registry.db")) as database:
            rows = database.execute("SELECT id FROM teacher_answers WHERE project = ?", [client.project])
            return sorted(id for (id,) in rows)

    client.train()
    deleted_id, *other_ids = list_answered_ids()
    client.delete_posts([deleted_id])
    assert list_answered_ids() == other_ids
