"""The exports of spreadsheets and scrapers are read in full, and the notes name whatever is left out."""

import io
import json

import openpyxl
import pytest

from rarebird.errors import InvalidInput
from rarebird.posts.formats import read_posts
from rarebird.posts.post import Post
from rarebird.review_file import read_reviews
from rarebird.rules.sheet_file import read_sheet
from rarebird.tables import FORMATS, write_table

TIMESTAMP = "2023-06-07T08:00:00Z"
SHEET_HEADER = ["Scenario", "Type", "Polarity", "Pattern"]


def read_file(data, name="", **options):
    """Return the posts, and the notes as one string."""
    batches = list(read_posts(io.BytesIO(data.encode() if isinstance(data, str) else data), name, **options))
    assert not any(batch.rejected for batch in batches)
    return [post for batch in batches for post in batch.posts], " ".join(batches[-1].log.get_notes())


def build_dated_file(dates, format="csv", padding=0):
    rows = [{"id": str(id), "text": "a" + " " * padding, "created_at": date} for id, date in enumerate(dates)]
    return write_table(rows, ["id", "text", "created_at"], format)


def build_workbook(hidden_tabs=(), **tabs):
    workbook = openpyxl.Workbook()
    for name, rows in tabs.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden_tabs else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("format", FORMATS)
def test_the_notes_name_the_used_and_the_omitted_columns(format):
    row = {"id": "1", "text": "a", "author": "ann", "created_at": TIMESTAMP, "mood": "low"}
    assert read_file(write_table([row], list(row), format))[1] == (
        "Columns used: id from `id`; text from `text`; author from `author`; created at from `created_at`. "
        "Columns left out: `mood`."
    )


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("last_date", "expected_date"), [("6/30/2023 8:00", "2023-06-07"), ("30/06/2023 08:00", "2023-07-06")]
)
def test_the_date_order_is_inferred_from_the_column(format, last_date, expected_date):
    posts, _ = read_file(build_dated_file(["6/7/2023 8:00", last_date], format))
    assert [post.created_at for post in posts] == [f"{expected_date}T08:00:00Z", "2023-06-30T08:00:00Z"]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize("step", [1, -1])
def test_the_date_order_is_inferred_across_batches(format, step):
    dates = (["6/7/2023 8:00"] * 40 + ["6/30/2023 8:00"] * 40)[::step]
    posts, notes = read_file(build_dated_file(dates, format, padding=50_000))
    assert [post.created_at for post in posts[::step][:40]] == [TIMESTAMP] * 40
    assert "read as month-first" in notes


def test_an_ambiguous_column_needs_the_option_and_ids_do_not_depend_on_it():
    data = "text,date\nRain,06/07/2023 08:00\n"
    (undated_post,), notes = read_file(data)
    (post,), _ = read_file(data, date_order="month-first")
    assert (undated_post.created_at, post.created_at, undated_post.id) == (None, TIMESTAMP, post.id)
    assert "(line 2: `06/07/2023 08:00`). Choose with --date-order" in notes
    with pytest.raises(InvalidInput, match="`date_order` is `dmy`"):
        read_file(data, date_order="dmy")


def test_contradictory_dates_give_no_order():
    posts, notes = read_file(build_dated_file(["6/30/2023", "30/6/2023", "6/7/2023"]))
    assert posts[2].created_at is None
    assert "Some dates have the day first" in notes


@pytest.mark.parametrize("format", FORMATS)
def test_an_unreadable_time_is_reported_and_its_post_is_kept(format):
    posts, notes = read_file(build_dated_file([TIMESTAMP, "soon", "NaT", "later"], format))
    assert [post.created_at for post in posts] == [TIMESTAMP, None, None, None]
    assert "The time of 2 posts was left out: it cannot be read" in notes


@pytest.mark.parametrize(
    "data",
    [
        "id,created_at,date,time,timezone,username,tweet\n"
        "1,2023-06-07 13:30:00 IST,2023-06-07,13:30:00,+0530,ann,a",
        "id,date,time,timezone,username,tweet\n1,2023-06-07,10:00,Europe/Oslo,ann,a",
        "id,time,user.screen_name,user.name,text\n1,2023-06-07 08:00,ann,Ann Lee,a",
    ],
)
def test_separate_date_time_and_zone_columns_are_combined(data):
    assert read_file(data)[0] == [Post("1", "a", "ann", TIMESTAMP)]


@pytest.mark.parametrize("text_key", ["content", "rawContent"])
def test_a_nested_author_and_the_full_text_of_a_nested_retweet_are_read(text_key):
    original = {"id": 1, text_key: "We are selling the mill", "user": {"username": "mill"}}
    item = {"id": 2, text_key: "RT @mill: We are…", "user": {"username": "ann", "id": 9, "created": "2009"}}
    item |= {"date": TIMESTAMP, "retweetedTweet": original, "quotedTweet": {text_key: "other"}}
    assert read_file(json.dumps(item))[0] == [
        Post("2", "RT @mill: We are selling the mill", "ann", TIMESTAMP)
    ]


@pytest.mark.parametrize("text_column", [None, "data.legacy.full_text"])
def test_a_post_inside_wrapper_objects_is_read(text_column):
    legacy = {"id_str": "77", "full_text": "Mill sold", "created_at": "Wed Jun 07 08:00:00 +0000 2023"}
    user = {"result": {"rest_id": "5", "legacy": {"screen_name": "ann", "created_at": "2009-01-01"}}}
    item = {"id": 1, "data": {"core": {"user_results": user}, "legacy": legacy}}
    posts, notes = read_file(json.dumps(item), text_column=text_column)
    assert posts == [Post("77", "Mill sold", "ann", TIMESTAMP)]
    assert "text from `data.legacy.full_text`" in notes


def test_a_dotted_path_selects_any_nested_value():
    data = json.dumps({"meta": {"key": 4}, "parts": [{"words": "Mill sold"}], "title": "unused"})
    assert read_file(data, text_column="parts.0.words", id_column="meta.key")[0] == [Post("4", "Mill sold")]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("body_header", ["body", "selftext"])
def test_a_title_precedes_the_body(format, body_header):
    rows = [{"id": "1", "title": "Mill sold"}, {"id": "2", "title": "Farm sold", body_header: "Why?"}]
    posts, _ = read_file(write_table(rows, ["title", "id", body_header], format))
    assert [post.text for post in posts] == ["Mill sold", "Farm sold\nWhy?"]


def test_the_title_and_description_of_a_feed_are_not_a_post():
    feed = {"title": "News", "description": "All of it", "items": [{"id": "1", "title": "Mill sold"}]}
    assert read_file(json.dumps(feed))[0] == [Post("1", "Mill sold")]


def test_a_weak_synonym_does_not_fill_an_empty_text():
    (batch,) = read_posts(io.BytesIO(b"id,text,description\n1,a,bio\n2,,bio\n"))
    assert (batch.posts, [line.line for line in batch.rejected]) == ([Post("1", "a")], [3])


def test_every_tab_is_read_or_named():
    data = build_workbook(
        ["Draft"],
        May=[["Posts of May"], ["id", "text"], [1, "Mill sold"]],
        June=[["id", "Headline"], [2, "Farm sold"]],
        July=[[3, "Barn sold"]],
        Draft=[["id", "text"], [4, "Shed sold"]],
    )
    posts, notes = read_file(data)
    assert posts == [Post("1", "Mill sold"), Post("2", "Farm sold")]
    assert "The tab `July` was left out: it has no header" in notes
    assert "The tab `Draft` was left out: it is hidden" in notes
    assert "The text above the header in row 2 of the tab `May` was left out" in notes


def test_a_hidden_tab_and_an_unheaded_column_of_a_sheet_are_left_out_and_named(caplog):
    data = build_workbook(
        ["Old"],
        Rules=[SHEET_HEADER, ["Sale", "Anchor", 1, "sold", "sells"]],
        Old=[SHEET_HEADER, ["Sale", "Opposer", -1, "mill"]],
    )
    assert [rule.pattern for rule in read_sheet(data)] == ["sold"]
    assert caplog.messages == [
        "The tab `Old` was left out: it is hidden.",
        "Column E of the tab `Rules` was left out: it has no header.",
    ]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("id_cells", "expected_id"),
    [({"id": "1", "tweet_id": "1500000000000000007"}, "1500000000000000007"), ({"id": "45.0"}, "45")],
)
def test_a_row_has_the_same_id_as_a_post_and_as_a_review(format, id_cells, expected_id):
    row = id_cells | {"text": "Mill sold", "scenario": "Sale", "label": "yes"}
    data = write_table([row], list(row), format)
    assert read_file(data)[0][0].id == read_reviews(data)[0].id == expected_id
