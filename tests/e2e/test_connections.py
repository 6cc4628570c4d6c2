"""The Connections page: states that need attention, and the forms for groups, email and collections."""

import uuid

import redis
from playwright.sync_api import expect

from rarebird.posts.entity import Entity
from rarebird.schemas.connections import SourceSpec
from tests.feeds.mail import MailServer


def test_an_email_destination_is_added_for_a_group_tested_and_edited(tab, client):
    client.save_entities([Entity("Acme", groups=("Ann",)), Entity("Bolt", groups=("Bob",))])
    with MailServer() as server:
        tab.open_page(client, "connections")
        tab.click_button("Add a destination", expected_text="Signing secret")
        tab.get_field("Name").fill("ann")
        tab.select_option("Kind", "Email, Teams, Discord or Google Chat")
        tab.get_field("URL").fill(server.url)
        tab.select_option("Only these groups, if any", "Ann")
        tab.get_field("Name").click()
        tab.click_button("Add the destination", expected_text="It gets stories of the group Ann.")
        tab.click_button("Edit", expected_text="Edit ann")
        tab.select_option("Send", "Once a day, at 08:00 UTC")
        tab.click_button("Save the changes", expected_text="the group Ann, once a day at 08:00 UTC")
        tab.click_button("Test", expected_text="The test message was delivered.")
        client.remove_destination("ann")
    assert len(server.messages) == 1
    assert "hidden@" not in tab.page.content()


def test_a_misspelt_stream_is_flagged_a_quiet_one_is_no_error_and_posts_are_collected(tab, client, redis_url):
    stream = uuid.uuid4().hex
    client.add_source(SourceSpec("in", "redis", redis_url, stream=stream))
    tab.open_page(client, "connections")
    tab.expect_text("has never had an entry")
    expect(tab.get_region("Sources")).not_to_contain_text("Working")
    tab.click_button("Test", expected_text="The source is connected.")
    expect(tab.page.locator(".toast.bad")).to_have_count(0)
    tab.click_button("Collect posts", expected_text="Collect posts from in")
    tab.get_field("Number of posts").fill("1")
    tab.click_button("Start collecting", expected_text="Collecting for training: 0 of 1 post.")
    with redis.Redis.from_url(redis_url) as server:
        server.xadd(stream, {"id": "1", "text": "words"})
    tab.expect_text("Collected for training: 1 of 1 post.")
    client.remove_source("in")
