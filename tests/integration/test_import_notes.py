"""Each import reports what it read, and options and groups reach the services."""

from io import BytesIO

from tests.unit.posts.formats.test_exports import SHEET_HEADER, build_workbook


def test_a_repeated_import_with_the_date_order_adds_no_post(client):
    data = b"text,date\nMill sold,6/7/2023\n"
    assert "--date-order" in client.import_posts(BytesIO(data)).notes[-1]
    report = client.import_posts(BytesIO(data), date_order="day-first")
    assert (report.repeated, report.notes[1:]) == (
        1,
        ["Columns used: text from `text`; created at from `date`."],
    )


def test_sheet_and_review_imports_name_what_they_left_out(client):
    rows = [SHEET_HEADER, ["Sale", "Anchor", 1, "sold"]]
    report = client.import_sheet(BytesIO(build_workbook(["Old"], Rules=rows, Old=rows)))
    assert report.notes[-1] == "The tab `Old` was left out: it is hidden."
    reviews = b"id,post_id,scenario,label,reviewed_at\n1,8,Sale,yes,6/7/2023\n2,8,Sale,no,6/30/2023\n"
    assert "id from `id`, `post_id`" in client.import_reviews(BytesIO(reviews)).notes[-1]
    assert sorted(review.reviewed_at[:10] for review in client.list_reviews()) == ["2023-06-07", "2023-06-30"]


def test_groups_are_kept_through_merges_and_listed(stack, client):
    client.import_entities(BytesIO(b"name,ticker,owner\nAcme,ACM,Ann\nAcme Inc,,Bob; ann\n"))
    client.import_entities(BytesIO(b"name,ticker,sector\nSkates,ACM,Toys\n"))
    assert [entity.groups for entity in client.get_entities().entities] == [("Ann", "Bob", "Toys")]
    assert "Ann; Bob; Toys" in stack.run_cli("entities", "list", "--project", client.project).stdout
