import pytest

from rarebird.errors import InvalidInput
from rarebird.review import Label, Review
from rarebird.review_file import read_gold, read_reviews


def test_labeled_review_items_are_parsed_and_unlabeled_items_are_skipped():
    data = b"""
{"id": "1", "entity": "Acme", "scenario": "M&A", "text": " a", "draw": "d1", "why": [{}], "label": "yes"}
{"id": 2, "entity": null, "scenario": "M&A", "text": "b", "draw": null, "label": false}
{"id": "3", "entity": null, "scenario": "M&A", "text": "c", "draw": null}
{"id": "4", "scenario": "M&A", "label": ""}"""
    assert read_reviews(data) == [
        Review("1", "M&A", Label.YES, "Acme", "d1", text=" a"),
        Review("2", "M&A", Label.NO, text="b"),
    ]


@pytest.mark.parametrize(
    ("label_text", "expected"), [("Y", "yes"), (" TRUE", "yes"), ("1", "yes"), ("0", "no"), ("Skip", "skip")]
)
def test_label_spellings_are_normalised(label_text, expected):
    data = "ID;Scenario;Label;Reviewer;Reviewed at\n"
    data += f"1294030000000000001;Legal ;{label_text};ann;2024-02-01 10:30+01:00"
    assert read_reviews(data.encode()) == [
        Review("1294030000000000001", "Legal", expected, reviewer="ann", reviewed_at="2024-02-01T09:30:00Z")
    ]


@pytest.mark.parametrize("read_file", [read_reviews, read_gold])
def test_tweet_id_is_preferred_to_id_and_correct_is_a_label_column(read_file):
    assert read_file(b"id,tweet_id,scenario,correct\n1,77,A,0\n") == [Review("77", "A", Label.NO)]


def test_invalid_rows_reject_the_file_and_are_all_listed():
    data = b"id,scenario,label\n1,A,yes\n2,A,perhaps\n1.29403E+18,A,no\n4,,no\n"
    with pytest.raises(
        InvalidInput, match=r"row 3: .*perhaps.*row 4: .*format the id column as Text.*row 5: the scen"
    ):
        read_reviews(data)


def test_an_error_shared_by_many_rows_is_reported_once():
    with pytest.raises(InvalidInput, match=r"refused\. row 2, .*row 6 and 95 more: the label `ham` [^.]*\.$"):
        read_reviews(b"id,scenario,label\n" + b"1,A,ham\n" * 100)


def test_a_missing_column_error_lists_the_headers_even_if_the_first_is_empty():
    with pytest.raises(InvalidInput, match="found `key`, `topic`"):
        read_reviews(b",key,topic\n0,a,A\n")


@pytest.mark.parametrize("data", [b"", b"id,scenario\n1,A\n", b"id,scenario,label\n1,A,\n"])
def test_a_file_with_no_labels_is_rejected(data):
    with pytest.raises(InvalidInput, match="a label"):
        read_reviews(data)


POSITIVE_REVIEW, NEGATIVE_REVIEW = Review("a", "Deal", Label.YES), Review("b", "Deal", Label.NO)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (b"id,scenario\na,Deal\n", [POSITIVE_REVIEW]),
        (
            b"\xef\xbb\xbfID;Scenario;Label\na;Deal;yes\nb;Deal;No\nc;Deal;\n",
            [POSITIVE_REVIEW, NEGATIVE_REVIEW],
        ),
        (b"id,entity,scenario\na,Acme,Deal\n", [Review("a", "Deal", Label.YES, "Acme")]),
        (b"id,scenario\n", []),
        (b"id,scenario\n0,Deal\n", [Review("0", "Deal", Label.YES)]),
    ],
)
def test_gold_lists_positives_or_has_labels(table, expected):
    assert read_gold(table) == expected


@pytest.mark.parametrize("table", [b"id,scenario\n1.29403E+18,Deal\n", b"id,scenario\na,\n"])
def test_an_invalid_gold_row_is_reported_by_number(table):
    with pytest.raises(InvalidInput, match="row 2"):
        read_gold(table)


@pytest.mark.parametrize(
    "table", [b"id,scenario,is_deal\na,Deal,1\nb,Deal,0\n", b'{"id": "a", "scenario": "Deal", "real": false}']
)
def test_gold_with_labels_under_an_unknown_header_is_rejected(table):
    with pytest.raises(InvalidInput, match="Name that one `label`"):
        read_gold(table)
