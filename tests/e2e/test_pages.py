"""Invariants of every page: user input is escaped, controls are labeled, and the reader role is read-only."""

import html
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.sample import sample_file
from rarebird.schemas.access import KeyRole
from tests import sample
from tests.e2e.browser import PAGES
from tests.feeds.servers import FakeJetstream, WebhookReceiver
from tests.stack import wait_until

HTML_TAG = "<img src=x class=injected>"
SCENARIO, ENTITY = f"{HTML_TAG}Launch", f"{HTML_TAG} **Quorvantle**"
NEWS_TEXT = f"🎉 {HTML_TAG} **Big** news: Quorvantle launches its new Zephyr 9 robot arm, now available"
_FIND_UNLABELED_CONTROLS_JS = """() =>
  [...document.querySelectorAll('button, a[href], textarea, input:not([type=file])')]
  .filter(e => e.checkVisibility() && !e.closest('[aria-hidden=true]'))
  .filter(e => !(e.ariaLabel || e.getAttribute('aria-labelledby') || e.labels?.length))
  .filter(e => e.textContent.trim() === (e.querySelector('.q-icon')?.textContent ?? ''))
  .map(e => e.outerHTML)"""


@pytest.fixture(scope="module")
def html_project(context, stack):
    """A client of the trained sample, with HTML in every post and in a scenario, a rule and an entity."""
    with stack.create_client() as client:
        client.import_posts([Post(post.id, f"{post.text} {HTML_TAG}") for post in sample.load_posts("train")])
        client.import_sheet(sample_file("rules.xlsx"))
        rules = [
            replace(rule, scenario=SCENARIO)
            for rule in client.get_sheet().rules
            if rule.scenario == "Product Launch"
        ]
        client.save_sheet([replace(rules[0], pattern=f"{HTML_TAG}x|{rules[0].pattern}"), *rules[1:]])
        client.import_entities(sample_file("entities.csv"))
        other_entities = [
            entity for entity in client.get_entities().entities if "Quorvantle" not in entity.name
        ]
        client.save_entities([Entity(ENTITY, ("Quorvantle",)), *other_entities], replace=True)
        client.train()
        assert client.ingest(
            [Post("1", f"{html.escape(HTML_TAG)} {NEWS_TEXT}", HTML_TAG, link="javascript:alert(1)")]
        )
        yield client


def has_no_injected_elements(tab):
    return tab.page.locator(".injected, img, strong").count() == 0


def check_widths(tab, page_name):
    """At each width, nothing overflows, the navigation leaves room for the page, and a grid shows rows."""
    page, initial_size = tab.page, tab.page.viewport_size
    for width in (1280, 960, 390):
        page.set_viewport_size({"width": width, "height": 768})
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
        navigation_box = page.locator("aside").bounding_box()
        assert navigation_box["width"] * navigation_box["height"] < 0.2 * width * 768, (page_name, width)
        if page_name in ("rules", "entities"):
            assert page.locator(".ag-root-wrapper").bounding_box()["height"] > 300, (page_name, width)
    page.set_viewport_size(initial_size)


def test_html_is_escaped_every_control_has_a_label_and_every_width_fits(tab, html_project):
    page = tab.page
    for name in PAGES:
        tab.open_page(html_project, name)
        if name == "entities":
            tab.get_field("Find an entity").fill("quorvantle")
        if name not in ("start", "connections"):
            tab.expect_text(HTML_TAG)
        if name == "rules":
            tab.get_cell(f"{HTML_TAG}x", "pattern").hover()
            expect(page.locator(".ag-tooltip")).to_contain_text(HTML_TAG)
            assert has_no_injected_elements(tab)
            tab.get_button("Use a pattern").click()
            tab.get_field("Pattern").fill(f"{HTML_TAG}(")
            tab.get_button("Add the rule").click()
            expect(page.locator(".toast.bad")).to_contain_text(HTML_TAG)
        if name == "alerts":
            story = page.get_by_role("article")
            expect(story.locator(".post")).to_have_text(f"{HTML_TAG} {NEWS_TEXT}")
            expect(story.locator("mark.entity").first).to_have_text("Quorvantle")
            expect(story.locator("mark.pro").first).to_have_text("launches")
            expect(story.get_by_role("link", name="Open the post")).to_have_count(0)
            tab.get_field("Text of a post").fill(NEWS_TEXT)
            expect(tab.get_region("Try any text").locator(".post")).to_have_text(NEWS_TEXT)
            chart = page.get_by_role("img", name="Alerts per day, by scenario")
            chart.hover()
            expect(chart.locator("div[style*=absolute]")).to_contain_text(SCENARIO)
        assert has_no_injected_elements(tab), name
        assert page.evaluate(_FIND_UNLABELED_CONTROLS_JS) == [], name
        check_widths(tab, name)


def test_a_reader_key_has_read_only_access(open_tab, stack, html_project):
    tab = open_tab(html_project.create_key("a reader", KeyRole.READER, [html_project.project]).secret)
    for name, control in {
        "start": "Choose the posts file",
        "scenarios": "Start the scenario",
        "explore": "Add the rule",
        "review?round=audit": "Start the audit",
        "releases": "Train a release",
        "alerts": "This alert is right",
        "connections": "Add a source",
        "rules": "Add the rule",
    }.items():
        tab.open_page(html_project, name)
        tab.expect_text("Read only")
        expect(tab.get_button(control)).to_be_disabled()
        expect(tab.page.get_by_role("alert")).to_have_count(0)
    tab.get_cell(f"{HTML_TAG}x", "pattern").dblclick()
    tab.expect_text(re.compile(r"It matches \d+ of"))
    expect(tab.page.locator(".ag-cell-inline-editing")).to_have_count(0)

    html_project.revoke_key("a reader")
    tab.get_button("History").click()
    tab.expect_text("API key")


def test_sign_out_applies_to_all_tabs_of_the_session(open_tab, stack, html_project):
    first_tab, second_tab = open_tab(None), open_tab(None)
    first_tab.page.goto(f"{first_tab.url}/projects/{html_project.project}/connections")
    first_tab.get_field("API key").fill(stack.key)
    first_tab.click_button("Sign in", expected_text="No sources")
    assert stack.key not in first_tab.page.evaluate(
        "document.cookie + location + document.documentElement.outerHTML"
    )
    second_tab.open_page(html_project, "start")
    first_tab.click_button("Sign out", expected_text="API key")
    second_tab.expect_text("API key")


def test_connections_are_added_tested_and_removed(tab, html_project):
    with FakeJetstream() as stream, WebhookReceiver() as receiver:
        tab.open_page(html_project, "connections")
        tab.click_button("Add a destination", expected_text="Signing secret")
        tab.get_field("Name").fill("desk")
        tab.get_field("URL").fill("not an address")
        tab.click_button("Add the destination", expected_text="needs a URL")
        tab.get_field("URL").fill(receiver.url)
        tab.click_button("Add the destination", expected_text="It gets every story.")
        tab.click_button("Test", expected_text="The test message was delivered.")
        assert len(receiver.requests) == 1

        tab.click_button("Add a source", expected_text="Bluesky Jetstream")
        tab.get_field("Name").fill("sky")
        tab.get_field("URL").fill(stream.url)
        tab.click_button("Add the source", expected_text="No post has arrived yet.")
        sources = tab.get_region("Sources")
        expect(sources).to_contain_text("Working")
        sources.get_by_role("button", name="Test").click()

        def publish_and_check_result():
            stream.add_event(f"k{len(stream.events)}", f"Rain again {HTML_TAG}")
            return tab.page.get_by_text("The source works").count()

        wait_until(publish_and_check_result)
        expect(sources.locator(".post")).to_have_text(f"Rain again {HTML_TAG}")
        tab.click_button("Pause", expected_text="Paused")
        for region in (sources, tab.get_region("Destinations")):
            region.get_by_role("button", name="Remove").click()
            tab.get_button("Remove it").click()
            expect(region.get_by_role("article")).to_have_count(0)
            expect(tab.page.get_by_role("dialog")).to_have_count(0)
    assert html_project.list_sources() == html_project.list_destinations() == []


def test_training_is_cancelled_and_releases_are_compared_rolled_back_and_promoted(tab, html_project):
    tab.open_page(html_project, "releases")
    tab.click_button("Train a release", expected_text="Release 2 is ready.")
    tab.click_button("Compare", expected_text="Scores every post the same")
    assert has_no_injected_elements(tab)
    tab.get_button("Close").click()
    tab.click_button("Roll back", expected_text="Roll back?")
    tab.click_button("Go back to it", expected_text="Release 1 is live again.")
    assert html_project.get_project().live_release == 1
    tab.reload_page()
    tab.expect_text("Release 1 (live)")
    tab.select_option("Release", "Release 2")
    tab.click_button("Promote", expected_text="Put release 2 live?")
    tab.click_button("Put it live", expected_text="Release 2 is live.")
    assert html_project.get_project().live_release == 2

    # The paper's recipe trains a network, which leaves time to cancel.
    tab.select_option("Recipe", "The Osprey paper's")
    tab.get_button("Train a release").click()
    tab.click_button("Cancel", expected_text="Training was cancelled.")
    assert html_project.get_project().newest_release == 2
