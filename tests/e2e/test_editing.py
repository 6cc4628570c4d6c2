"""Editing the sheet and the entities, with and without a concurrent editor."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from rarebird.posts.entity import Entity
from rarebird.posts.post import Post
from rarebird.rules.rule import Rule
from rarebird.sample import sample_file

BUYS_RULE, MERGER_RULE, UNMATCHED_RULE = (
    Rule("Deal", "Anchor", 1, pattern) for pattern in ("buys", "merger", "zzyzx")
)
TEXT_TEMPLATES = [
    "🎉🎉 Acme acquires the {} mill, says @globex",
    "Acme buys a {} farm",
    "A merger of {} makers",
    "Rain on the {} today",
]
NOUNS = ["paper", "flour", "steel", "cotton", "cider", "wool", "pepper", "saw"]


@pytest.fixture
def client(client):
    texts = [text.format(noun) for text in TEXT_TEMPLATES for noun in NOUNS]
    client.import_posts([Post(str(number), text) for number, text in enumerate(texts)])
    client.save_sheet([BUYS_RULE, MERGER_RULE, UNMATCHED_RULE])
    return client


def get_patterns(client):
    return [rule.pattern for rule in client.get_sheet().rules]


def test_a_pattern_is_previewed_in_its_cell_then_saved_and_restored(tab, client):
    tab.open_page(client, "rules")
    tab.get_cell("zzyzx", "verdict").click()
    tab.expect_text("It matches no post. Check its spelling")

    tab.type_in_cell("zzyzx", "pattern", "acquires")
    expect(tab.page.locator("mark").first).to_have_text("acquires")
    assert get_patterns(client) == ["buys", "merger", "zzyzx"]
    tab.page.keyboard.press("Enter")
    tab.expect_text("Saved as version 2.")
    expect(tab.get_cell("acquires", "hits")).to_have_text(str(client.preview_pattern("acquires").hits))

    tab.type_in_cell("merger", "pattern", "merge(r")
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(".toast.bad")).to_contain_text("pair up the brackets")
    expect(tab.get_cell("merger", "pattern")).to_have_text("merger")
    expect(tab.get_field("Pattern")).to_have_value("merge(r")
    assert get_patterns(client) == ["buys", "merger", "acquires"]

    with tab.page.expect_download() as download:
        tab.page.get_by_role("link", name="Export to Excel").click()
    tab.click_button("History", expected_text="Version 1")
    tab.click_button("Restore", expected_text="Version 1 is restored, as version 3.")
    assert get_patterns(client) == ["buys", "merger", "zzyzx"]
    tab.get_button("Import").click()
    tab.upload_file("Choose the sheet file", download.value.path())
    tab.expect_text("− Deal · Anchor for · zzyzx")
    assert get_patterns(client) == ["buys", "merger", "zzyzx"]
    tab.click_button("Remove them", expected_text="Saved as version 4")
    assert get_patterns(client) == ["buys", "merger", "acquires"]


def test_concurrent_sheet_edits_lose_no_changes(tab, client, tmp_path):
    tab.open_page(client, "rules")
    client.save_sheet([BUYS_RULE, replace(MERGER_RULE, pattern="mergers?"), UNMATCHED_RULE])
    tab.type_in_cell("buys", "pattern", "buys|bought")
    tab.page.keyboard.press("Enter")
    tab.expect_text("their changes are kept")
    assert get_patterns(client) == ["buys|bought", "mergers?", "zzyzx"]

    client.save_sheet([*client.get_sheet().rules[:2], replace(UNMATCHED_RULE, pattern="theirs")])
    tab.type_in_cell("zzyzx", "pattern", "mine")
    tab.page.keyboard.press("Enter")
    tab.expect_text("Somebody else changed or removed this row first")
    expect(tab.get_cell("theirs", "pattern")).to_be_visible()
    expect(tab.get_field("Pattern")).to_have_value("mine")

    (old_sheet_file := tmp_path / "old.xlsx").write_bytes(client.export_sheet(1))
    client.add_rules([UNMATCHED_RULE])
    tab.get_button("Import").click()
    tab.upload_file("Choose the sheet file", old_sheet_file)
    tab.expect_text("− Deal · Anchor for · theirs")
    tab.click_button("Keep them", expected_text="with 6 rules")
    assert get_patterns(client) == ["buys", "merger", "zzyzx", "buys|bought", "mergers?", "theirs"]


def test_cell_edits_drafts_and_queries_in_the_rule_editor(tab, client):
    tab.open_page(client, "rules")
    tab.get_field("Query").fill("acquir* NEAR/2 mill")
    expect(tab.page.locator("mark").first).to_have_text("acquires")

    tab.type_in_cell("zzyzx", "pattern", "rain")
    expect(tab.page.locator("mark").first).to_have_text("Rain")
    tab.page.keyboard.press("Escape")
    tab.expect_text("It matches none")
    tab.get_button("Save the rule").click()
    tab.type_in_cell("zzyzx", "pattern", "farm")
    tab.click_button("Save the rule", expected_text="Saved as version 2.")
    expect(tab.page.locator(".toast.bad")).to_have_count(0)

    tab.get_button("Back to the draft").click()
    expect(tab.get_field("Query")).to_have_value("acquir* NEAR/2 mill")
    tab.get_field("Find a rule").fill("merger")
    expect(tab.page).to_have_url(re.compile(r"rules\?search=merger$"))
    tab.reload_page()
    expect(tab.page.locator('.ag-row [col-id="pattern"]')).to_have_text(["merger"])
    expect(tab.get_field("Query")).to_have_value("acquir* NEAR/2 mill")
    tab.select_option("Type", "Opposer")
    tab.select_option("Type", "Anchor")
    tab.click_button("Add the rule", expected_text="Saved as version 3.")
    tab.click_button("Add the rule", expected_text="“Query” is empty.")
    tab.get_button("Use a pattern").click()
    expect(tab.get_field("Pattern")).to_be_visible()
    tab.get_button("Add a description").click()
    tab.get_field("Description").fill("A company is sold.")
    tab.click_button("Add the rule", expected_text="Saved as version 4.")
    assert client.get_sheet().rules[2:] == [
        Rule("Deal", "Anchor", 1, "farm"),
        Rule("Deal", "Anchor", 1, query="acquir* NEAR/2 mill"),
        Rule("Deal", "Description", 1, "A company is sold."),
    ]

    client.save_sheet([BUYS_RULE])
    client.save_sheet([replace(BUYS_RULE, polarity=-1)])
    tab.open_page(client, "rules")
    tab.get_cell("buys", "verdict").click()
    tab.click_button("Remove", expected_text="No rules yet")
    tab.expect_text("Removed “Deal · Anchor against · buys”")
    tab.reload_page()
    tab.click_button("Undo the last change", expected_text="Version 6 is restored")
    assert client.get_sheet().rules == [replace(BUYS_RULE, polarity=-1)]
    tab.click_button("History", expected_text="Version 7")
    tab.get_button("Changes").nth(2).click()
    tab.expect_text("+ Deal · Anchor against · buys")
    tab.expect_text("− Deal · Anchor for · buys")


def test_entities_are_added_edited_and_removed_with_a_concurrent_editor(tab, client):
    tab.open_page(client, "entities")
    tab.click_button("Track @globex", expected_text="only posts that mention one of them")
    tab.get_field("Name").fill("Globex Corp.")
    tab.page.keyboard.press("Enter")
    tab.expect_text("1 entity")
    expect(tab.get_cell("Globex Corp.", "handles")).to_have_text("@globex")
    expect(tab.get_button("Track @globex")).to_have_count(0)

    client.save_entities([Entity("Acme")])
    tab.type_in_cell("Globex Corp.", "tickers", "$glbx, gx")
    tab.page.keyboard.press("Enter")
    tab.expect_text("their changes are kept")
    assert set(client.get_entities().entities) == {
        Entity("Acme"),
        Entity("Globex Corp.", (), ("globex",), ("GLBX", "GX")),
    }
    hit_counts = {count.name: count.posts for count in client.get_entity_hits().entities}
    expect(tab.get_cell("Acme", "posts")).to_have_text(str(hit_counts["Acme"]))

    tab.type_in_cell("Acme", "tickers", "GX")
    tab.page.keyboard.press("Enter")
    tab.expect_text("the two would become one")

    tab.get_cell("Acme", "name").click()
    tab.click_button("Remove", expected_text="Remove Acme?")
    tab.get_button("Remove the entity").click()
    expect(tab.get_cell("Acme", "name")).to_have_count(0)
    assert [entity.name for entity in client.get_entities().entities] == ["Globex Corp."]


def test_an_upload_reports_its_errors_and_asks_before_it_removes_rules(tab, client, tmp_path):
    (posts_file := tmp_path / "posts.jsonl").write_text(
        '{"id": "a", "text": "Good"}\n{"id": \n{"id": "b", "text": "Fine"}\n'
    )
    (sheet_file := tmp_path / "sheet.csv").write_text("Scenario,Type,Polarity,Pattern\nDeal,Ancor,1,buys\n")
    tab.open_page(client, "start")
    tab.upload_file("Choose the posts file", posts_file)
    expect(tab.get_region("Posts")).to_contain_text("posts.jsonl: 2 added, 1 refused.")
    expect(tab.get_region("Posts")).to_contain_text("Line 2:")
    tab.upload_file("Choose the sheet file", sheet_file)
    expect(tab.get_region("Sheet").get_by_role("alert")).to_contain_text("you may mean Anchor")
    sheet_file.write_text("Scenario,Type,Polarity,Pattern\nDeal,Anchor,1,buys\n")
    tab.upload_file("Choose the sheet file", sheet_file)
    tab.expect_text("− Deal · Anchor for · merger")
    assert get_patterns(client) == ["buys", "merger", "zzyzx"]

    (posts_file := tmp_path / "posts.csv").write_text("first,second\n1,Rain\n")
    tab.upload_file("Choose the posts file", posts_file)
    expect(tab.get_region("Posts").get_by_role("alert")).to_contain_text("with the Text column field")


def test_a_scenario_is_started_from_a_word_and_a_suggestion(tab, stack):
    client = stack.create_client()
    client.import_posts(sample_file("train.jsonl.gz"))
    tab.open_page(client, "explore")
    tab.get_field("Name").fill("Deal")
    tab.get_field("Words to start from").fill("acquires")
    tab.click_button("Find posts", expected_text="Why this post")
    expect(tab.get_region("Post").locator(".post")).to_contain_text("acquires", ignore_case=True)
    suggested_pattern = tab.get_region("Suggested rules").locator(".chip").first.text_content()
    tab.get_button("Add").first.click()
    tab.expect_text("Added the")
    assert [(rule.scenario, rule.pattern) for rule in client.get_sheet().rules] == [
        ("Deal", suggested_pattern)
    ]
