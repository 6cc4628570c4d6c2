from playwright.sync_api import expect

from rarebird.rules.rule import Rule
from tests.synthetic_data import make_posts


def test_a_drag_may_end_outside_the_post_and_the_draft_survives_a_reload(tab, stack):
    client = stack.create_client()
    client.import_posts(make_posts(0, 2000))
    client.save_sheet([Rule("Deal", "Description", 1, "A firm acquires a rival.")])
    tab.open_page(client, "explore")
    tab.expect_text("reads like the description")
    expect(tab.page.get_by_role("note", name="Description")).to_have_text("A firm acquires a rival.")

    post, mouse = tab.get_region("Post").locator(".post"), tab.page.mouse
    box = post.bounding_box()
    mouse.move(box["x"] + 12, box["y"] + 12)
    mouse.down()
    mouse.move(box["x"] + 12, box["y"] + box["height"] + 30, steps=3)
    mouse.up()
    expect(tab.get_field("Query")).to_have_value(query := f'"{post.text_content()}"')

    tab.select_option("Show me", "Posts at random")
    tab.expect_text("Drawn at random.")
    tab.reload_page()
    tab.expect_text("Drawn at random.")
    expect(tab.get_field("Query")).to_have_value(query)
