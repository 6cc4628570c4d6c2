import io

import pandas as pd
import polars as pl
import pytest

from rarebird.detector import Detector
from rarebird.errors import InvalidInput
from rarebird.posts.inputs import iter_batches, open_input
from rarebird.posts.post import Post

SHEET = (
    'Scenario,Type,Polarity,Pattern,Range\nA,Anchor,1,buys,\nA,Opposer,,ago,\nAll,Sentiment,-1,,"[0, 1]"\n'
)


def test_a_sheet_parses_identically_from_a_dataframe_and_a_file():
    detector = Detector(pd.read_csv(io.StringIO(SHEET)), encoder="none")
    assert detector.rules == Detector(io.BytesIO(SHEET.encode()), encoder="none").rules


def test_ids_in_a_dataframe_index_are_preserved():
    [batch] = iter_batches(pd.DataFrame({"id": [1294030000000000001], "text": ["words"]}).set_index("id"))
    assert [post.id for post in batch.posts] == ["1294030000000000001"]


@pytest.mark.parametrize("value", [["Acme"], io.StringIO("Acme")])
def test_an_unsupported_input_type_is_rejected_with_the_accepted_types(value):
    with pytest.raises(InvalidInput, match="Give a path"), open_input(value):
        pass


def collect_posts(value):
    return [post for batch in iter_batches(value) for post in batch.posts]


@pytest.mark.parametrize(
    "make_input",
    [
        list,
        pd.Series,
        pl.Series,
        lambda texts: [{"text": text} for text in texts],
        lambda texts: pl.DataFrame({"text": texts}),
        lambda texts: pl.LazyFrame({"text": texts}),
    ],
    ids=["list", "pandas series", "polars series", "dicts", "polars frame", "lazy frame"],
)
def test_texts_without_ids_get_the_same_ids_as_in_a_file(make_input):
    assert collect_posts(make_input(["Acme buys", "Rain"])) == collect_posts(
        io.BytesIO(b"text\nAcme buys\nRain")
    )


@pytest.mark.parametrize("post", [Post("1", "Rain"), {"id": 1, "text": "Rain"}])
def test_a_single_post_is_accepted_without_a_list(post):
    assert collect_posts(post) == [Post("1", "Rain")]


@pytest.mark.parametrize("empty_input", [[], pd.DataFrame({"text": []}), pl.DataFrame({"text": []})])
def test_an_empty_input_yields_no_posts(empty_input):
    assert collect_posts(empty_input) == []


def test_an_invalid_value_is_reported_with_its_line_number():
    with pytest.raises(InvalidInput, match="line 2: the text is missing"):
        collect_posts([Post("1", "Rain"), None])
