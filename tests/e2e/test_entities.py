from playwright.sync_api import expect

from rarebird.posts.entity import Entity
from rarebird.posts.entity_file import read_entities


def submit_entity(tab, name, ticker):
    tab.get_field("Name").fill(name)
    tab.get_field("Tickers").fill(ticker)
    tab.get_button("Add the entity").click()


def test_the_add_form_merges_only_after_confirmation(tab, client):
    client.save_entities([Entity("Acme", tickers=("NYSE: ACM",))])
    tab.open_page(client, "entities")
    tab.click_button("Add an entity", expected_text="Add the entity")
    submit_entity(tab, "Bolt", "NYSE: BLT")
    tab.expect_text("2 entities")
    before = client.get_entities()
    assert before.entities == [Entity("Acme", tickers=("ACM",)), Entity("Bolt", tickers=("BLT",))]

    tab.page.get_by_role("dialog").wait_for(state="detached")
    tab.click_button("Add an entity", expected_text="Add the entity")
    submit_entity(tab, "Acme", "BLT")
    tab.expect_text("would merge the entities")
    submit_entity(tab, "Skates", "ACM")
    tab.expect_text("the two would become one")
    assert client.get_entities() == before

    tab.page.get_by_role("checkbox", name="Merge into Acme").click()
    tab.get_button("Add the entity").click()
    tab.expect_text("became an alias of")
    assert client.get_entities().entities[0] == Entity("Acme", ("Skates",), (), ("ACM",))


def test_a_mistaken_edit_is_undone_and_the_list_is_exported(tab, client):
    client.save_entities([Entity("Acme", tickers=("ACM",))])
    original_entities = client.get_entities().entities
    tab.open_page(client, "entities")
    tab.type_in_cell("Acme", "tickers", "OOPS")
    tab.page.keyboard.press("Enter")
    expect(tab.get_cell("Acme", "tickers")).to_have_text("$OOPS")
    tab.click_button("Undo the last change", expected_text="Restored version 1")
    assert client.get_entities().entities == original_entities
    with tab.page.expect_download() as download:
        tab.get_button("Export").click()
    assert read_entities(download.value.path().read_bytes()) == original_entities

    tab.click_button("History", expected_text="changed Acme")
    tab.get_button("Restore").first.click()
    expect(tab.get_cell("Acme", "tickers")).to_have_text("$OOPS")
