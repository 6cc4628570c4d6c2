"""The full workflow in the browser, from a file of posts to a certified live alert."""

import re

from playwright.sync_api import expect

from rarebird.posts.post import Post
from rarebird.review import Label
from rarebird.sample import sample_file
from tests import sample

SCENARIO = "Product Launch"


def submit_gold_label(tab, answered_count):
    """Wait for `answered_count` reviews, then press the key for the displayed post's gold label."""
    tab.expect_text(re.compile(rf"^{answered_count} (of \d+ )?answered"))
    entity = tab.page.locator(".question").text_content().removeprefix(f"Is this {SCENARIO} for ")[:-1]
    text = tab.page.locator(".post").text_content()
    ids = [post.id for name in ("train", "stream") for post in sample.load_posts(name) if post.text == text]
    assert ids
    tab.page.keyboard.press("y" if (ids[0], entity, SCENARIO) in sample.load_gold() else "n")


def test_an_analyst_goes_from_files_to_a_certified_live_alert(tab, stack):
    page, client = tab.page, stack.create_client("Launch watch")

    page.goto(f"{tab.url}/new")
    tab.get_field("Project name").fill(client.project)
    tab.click_button("Create the project", expected_text="Add posts")
    tab.upload_file("Choose the posts file", sample_file("train.jsonl.gz"))
    tab.expect_text("train.jsonl.gz: 6,000 added.")
    tab.upload_file("Choose the entities file", sample_file("entities.csv"))
    tab.expect_text("entities.csv: 40 added.")
    tab.upload_file("Choose the sheet file", sample_file("rules.xlsx"))
    expect(tab.get_region("Next step")).to_contain_text("Train a first release")

    # A double click selects one word of the displayed post, which becomes the query.
    rules = client.get_sheet().rules
    tab.open_page(client, f"explore?scenario={SCENARIO}&search=^introducing")
    tab.expect_text("Why this post")
    tab.get_region("Post").locator(".post").dblclick(position={"x": 20, "y": 12})
    expect(tab.get_field("Query")).to_have_value('"Introducing"')
    tab.expect_text(f"It matches {client.preview_pattern('Introducing').hits} of")
    expect(tab.get_region("New rule").locator("mark").first).to_have_text(re.compile("^introducing$", re.I))
    assert client.get_sheet().rules == rules
    tab.click_button("Add the rule", expected_text='Added the anchor `"Introducing"`')
    assert [(rule.scenario, rule.query) for rule in client.get_sheet().rules[len(rules) :]] == [
        (SCENARIO, '"Introducing"')
    ]

    tab.click_link("Train")
    tab.get_field("Target precision, %").fill("60")
    tab.click_button("Train a release", expected_text="Release 1 is ready.")
    expect(tab.get_region(SCENARIO)).to_contain_text("The target of 60% is only an estimate")

    tab.open_page(client, f"review?scenario={SCENARIO}")
    expect(page.locator("mark.entity").first).to_be_visible()
    first_text = page.locator(".post").text_content()
    page.keyboard.press("s")
    tab.expect_text("1 of 25 answered")
    assert [(review.text, review.label) for review in client.list_reviews()] == [(first_text, Label.SKIP)]
    page.reload()
    tab.wait_until_loaded()
    tab.expect_text("1 of 25 answered")
    page.keyboard.press("u")
    tab.expect_text("0 of 25 answered")
    expect(page.locator(".post")).to_have_text(first_text)
    assert client.list_reviews() == []
    # Keys do nothing behind a dialog, and a double tap answers one post.
    tab.click_button("Import", expected_text="Import reviews")
    page.keyboard.press("n")
    tab.get_button("Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.type("ss")
    submit_gold_label(tab, 1)
    tab.expect_text("2 of 25 answered")
    assert [review.label == Label.SKIP for review in client.list_reviews()] == [True, False]

    tab.click_link("Alerts")
    tab.expect_text("No alerts to show")
    tab.get_button("Score a file").click()
    tab.upload_file("Choose the posts file", sample_file("stream.jsonl.gz"))
    tab.expect_text("2,000 posts scored")

    tab.open_page(client, f"review?scenario={SCENARIO}&round=audit")
    tab.click_button("Start the audit", expected_text="Audit 1 of release 1")
    expect(tab.get_region("Round")).not_to_contain_text("scores it")
    expect(page.get_by_role("group", name="Precision")).to_contain_text("Estimated")
    for answered_count in range(4):
        submit_gold_label(tab, answered_count)
    tab.expect_text("4 answered")
    while items := client.select_next_reviews(SCENARIO, 100, audit=True):
        client.save_reviews(list(map(sample.make_review, items)))
    page.reload()
    tab.expect_text(f"{SCENARIO} is certified")
    tab.click_link("See the release")
    expect(tab.get_region(SCENARIO)).to_contain_text("with 95% confidence")
    expect(tab.get_region(SCENARIO).get_by_text("95% interval")).to_be_visible()
    tab.get_region(SCENARIO).get_by_role("button", name="Change the target").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    tab.get_field("Target precision, %").fill("150")
    tab.expect_text("above 1 and below 100")
    tab.get_field("Target precision, %").fill("50")
    tab.expect_text(client.preview_target(SCENARIO, 0.5).message)
    tab.get_button("Cancel").last.click()

    tab.open_page(client, f"review?scenario={SCENARIO}&round=recall")
    tab.click_button("Start measuring", expected_text="Recall audit of release 1")
    submit_gold_label(tab, 0)
    tab.expect_text("1 answered")

    tab.click_link("Alerts")
    news_text = "Quorvantle launches its new Zephyr 9 robot arm, now available and starting at $499"
    assert client.ingest([Post("live", news_text, "wire", link="https://example.com/live")])
    story = tab.get_region("Stories").get_by_role("article").first
    expect(story).to_contain_text(news_text)
    expect(story.get_by_text("Certified", exact=True)).to_be_visible()
    expect(story.get_by_role("link", name="Open the post")).to_have_attribute(
        "href", "https://example.com/live"
    )
    story.get_by_role("button", name="This alert is right").click()
    tab.expect_text("Saved as a training review")
    assert [(review.label, review.draw) for review in client.list_reviews() if review.id == "live"] == [
        (Label.YES, None)
    ]

    story.get_by_role("button", name="Mute").click()
    page.get_by_text("Mute @wire").click()
    expect(story).not_to_contain_text(news_text)
    tab.get_button("Unmute").click()
    expect(story).to_contain_text(news_text)
    tab.get_button("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert news_text in download.value.path().read_text(encoding="utf-8")
