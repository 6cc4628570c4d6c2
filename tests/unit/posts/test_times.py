import pytest

from rarebird.errors import InvalidInput
from rarebird.posts.times import parse_time


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-01T09:30:00Z",
        "2024-02-01T09:30:00.123Z",
        "2024-02-01 10:30:00+01:00",
        " 2024-02-01 09:30 ",
        "2024-02-01 09:30:00 UTC",
        "2024/02/01 09:30",
        "Thu Feb 01 09:30:00 +0000 2024",
        "Thu Feb 01 01:30:00 PST 2024",
        "Thu, 01 Feb 2024 09:30:00 GMT",
        "Feb 1, 2024 9:30 AM",
        "01.02.2024 09:30",
        "1706779800",
        "1706779800123",
        "Thu Feb 01 2024 11:30:00 GMT+0200",
        "Thu Feb 01 2024 10:30:00 GMT+0100 (Central European Standard Time)",
        "2024-02-01 04:30:00 UTC-5",
        "2024-02-01 10:30:00 UTC+01:00",
        "February 1, 2024 11:30 AM GMT+2",
        "2024-02-01 10:30 CET",
        "2024-02-01 15:00:00 India Standard Time",
        "2024-02-01 15:00:00 IST [+0530]",
        "2024-02-01 10:30 [Europe/Paris]",
        "1-Feb-24 9:30",
        "01.02.24 09:30",
        "202402010930",
        "20240201093000",
        "45323.395833",
    ],
)
def test_a_time_becomes_iso_8601_in_utc(text):
    assert parse_time(text) == "2024-02-01T09:30:00Z"


@pytest.mark.parametrize(
    ("text", "date_order", "expected"),
    [
        ("2/1/2024 9:30", "month-first", "2024-02-01T09:30:00Z"),
        ("2/1/24 9:30 PM", "day-first", "2024-01-02T21:30:00Z"),
        ("25-03-2024", None, "2024-03-25T00:00:00Z"),
        ("3/3/2024", None, "2024-03-03T00:00:00Z"),
    ],
)
def test_the_date_order_is_needed_only_if_both_orders_give_different_valid_dates(text, date_order, expected):
    assert parse_time(text, date_order) == expected


@pytest.mark.parametrize("text", [None, "", " ", "NaT"])
def test_a_missing_time_is_none(text):
    assert parse_time(text) is None


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("01/02/2024", "day or its month first"),
        ("yesterday", "cannot be read"),
        ("453", "cannot be read"),
        ("1 Feb 09:30", "cannot be read"),
        ("31/31/2024", "cannot be read"),
        ("2024-02-01 09:30 IST", "cannot be read"),
        ("2024-02-31T00:00:00Z", "cannot be read"),
        ("1 Feb 2024 09:30 XYZ", "cannot be read"),
        ("0001-01-01T00:00:00+05:00", "cannot be read"),
    ],
)
def test_an_ambiguous_or_invalid_time_is_rejected(text, expected_error):
    with pytest.raises(InvalidInput, match=expected_error):
        parse_time(text)
