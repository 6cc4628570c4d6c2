"""The alerts page as an inbox."""

import re

import pytest
from playwright.sync_api import expect

from rarebird.schemas.alerts import MuteKind
from rarebird.schemas.connections import SourceSpec
from tests.feeds.project import DEAL, DEAL_PARAPHRASE, OTHER_DEAL, open_trained_project
from tests.servers import allocate_port


@pytest.fixture
def project(stack):
    with open_trained_project(stack) as trained_project:
        yield trained_project


def test_a_search_survives_a_reload_and_leads_to_a_story_that_can_be_split_and_merged(tab, project):
    first, *_ = project.ingest_alerts(
        *(text.replace("Tessaly", "Vexmoor") for text in (DEAL, DEAL_PARAPHRASE, OTHER_DEAL))
    )
    tab.open_page(project.client, "alerts")
    tab.get_field("Search").fill("vexmoor")
    expect(tab.page).to_have_url(re.compile(r"alerts\?search=vexmoor$"))
    tab.reload_page()
    expect(tab.page.get_by_role("article")).to_have_count(1)
    tab.expect_text("· Vexmoor Optics")

    tab.click_link("All 2 posts")
    expect(tab.page).to_have_url(re.compile(rf"alerts\?story={first.story}$"))
    tab.click_button("Split off the selected", expected_text="but not all")
    tab.page.get_by_role("checkbox", name="Another event").last.click()
    with tab.page.expect_navigation():
        tab.get_button("Split off the selected").click()
    tab.wait_until_loaded()
    assert [story.alerts for story in project.list_stories(search="vexmoor")] == [1, 1]

    tab.get_button("Merge with others").click()
    tab.page.get_by_role("checkbox", name=f"Story {first.story}:").click()
    tab.click_button("Merge", expected_text="2 posts")
    assert project.client.get_story(first.story).alerts == 2


def test_the_page_names_a_mute_a_dead_source_and_each_reason_for_no_alert(tab, project):
    [alert] = project.ingest_alerts(DEAL)
    project.client.add_mute(MuteKind.STORY, str(alert.story))
    project.client.add_mute(MuteKind.AUTHOR, "spambot")
    project.client.add_source(SourceSpec("feed", "redis", f"redis://127.0.0.1:{allocate_port()}", stream="s"))
    tab.open_page(project.client, "alerts")
    expect(tab.get_region("Muted")).to_contain_text(DEAL)
    for text, author, expected in (
        (DEAL, "@SpamBot", "the author `spambot` is muted"),
        ("Podly agrees to acquire Newsly", "", "Not tracked: Newsly, Podly"),
        ("Quorvantle hires for talent acquisition", "", "cancels the anchor"),
        ("lol I wish Quorvantle would buy me tickets, imagine that merger", "", "is under the threshold of"),
    ):
        tab.get_field("Author").fill(author)
        tab.get_field("Text of a post").fill(text)
        expect(tab.get_region("Try any text")).to_contain_text(expected)
    tab.expect_text("The source feed is failing")


def test_alerts_are_filtered_and_reviewed_on_a_phone(tab, project):
    [alert] = project.ingest_alerts(DEAL.replace("Tessaly", "Brindlow"))
    tab.page.set_viewport_size({"width": 390, "height": 760})
    tab.open_page(project.client, "alerts?search=brindlow")
    expect(tab.get_field("Lowest score")).to_be_hidden()
    tab.get_button("Filters").click()
    tab.get_field("Lowest score").fill("7")
    expect(tab.get_region("Stories")).to_contain_text("“Lowest score”: Input should be less than")
    tab.get_field("Lowest score").fill("0.1")
    expect(tab.get_region("Stories")).not_to_contain_text("Lowest score")

    tab.click_link(f"Story {alert.story}")
    tab.click_button("This alert is wrong", expected_text="Saved as a training review")
    tab.click_link("All stories")
    expect(tab.get_button("Filters (1)")).to_be_visible()
    expect(tab.get_button("This alert is wrong")).to_have_attribute("aria-pressed", "true")
    tab.click_button("This alert is wrong", expected_text="The review is withdrawn.")

    tab.get_button("Menu").click()
    tab.click_link("Review")
    expect(tab.get_button("Skip")).to_be_in_viewport()
    tab.click_button("Skip", expected_text="1 of 25 answered")
    tab.click_button("Undo", expected_text="0 of 25 answered")
