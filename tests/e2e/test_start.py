from playwright.sync_api import expect


def test_an_import_shows_every_cause_of_refusal_and_the_columns(tab, client, tmp_path):
    rows = ["id,text,mood", "0,Rain,low", *(f"{id},,low" for id in range(1, 26)), "1.2E+18,Snow,low"]
    (posts_file := tmp_path / "posts.csv").write_text("\n".join(rows))
    tab.open_page(client, "start")
    tab.upload_file("Choose the posts file", posts_file)
    for text in ("25 refused like line 3: the text is empty", "Line 28: the id", "Columns left out: `mood`"):
        expect(tab.get_region("Posts")).to_contain_text(text)
