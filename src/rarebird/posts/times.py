"""Timestamp parsing. The output format sorts lexicographically: `2024-02-01T09:30:00Z`."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from rarebird.errors import InvalidInput

DateOrder = Literal["day-first", "month-first"]

NUMERIC_DATE = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)(?!\d)")
"""A date whose first number is either the day or the month."""

_MONTHS = {
    name: f"{number:02}"
    for number, name in enumerate(re.findall("...", "JanFebMarAprMayJunJulAugSepOctNovDec"), 1)
}
_TWITTER_TIME = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) \+0000 (\d{4})")
_EPOCH = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")
# YYYYMMDDhh[mm[ss]]. As Unix time, these digits would be before 1977 or after 2032.
_COMPACT_TIME = re.compile(r"(20\d\d(?:0[1-9]|1[0-2])[0-3]\d)((?:[0-5]\d){1,3})")
# Days since `_EXCEL_EPOCH`, from 1982 to 2064.
_EXCEL_SERIAL = re.compile(r"[3-5]\d{4}(?:[.,]\d+)?")
_EXCEL_EPOCH = datetime(1899, 12, 30)
_DOTTED_DATE = re.compile(r"\d\d?\.")
# A four-digit year, or a two-digit one after the day and month: `25-Mar-24`, `25.03.24`.
_HAS_YEAR = re.compile(
    r"(?<!\d)(?:19|20)\d\d(?!\d)|^\d{8}|^\d\d?([-./ ])(?:\d\d?|[A-Za-z]{3,9})\1\d\d(?![\d:])"
)
_TIME_OF_DAY = re.compile(r"[ T,]+(\d\d?)(:\d\d(?::\d\d)?)")
# dateutil reads `GMT+2` as POSIX does, with the sign reversed. JavaScript appends the zone's name.
_OFFSET_PREFIX_OR_COMMENT = re.compile(r"(?i:GMT|UTC) ?(?=[+-]\d)|(?<=\d) \(.*\)$")
_WINDOWS_ZONE = re.compile(r"(?<=[\dM]) ((?![AP]M )[A-Z][A-Za-z. ]+) (?:Standard|Daylight|Summer) Time$")
_ZONE_SUFFIX = re.compile(r"(.*?) ?\[([^\[\]]+)\]")
_ZONE = re.compile(r"(?:UTC|GMT)?([+-]\d\d:?\d\d)|[A-Za-z]+(?:/[A-Za-z_-]+){1,2}")
# Abbreviations with several meanings, such as IST, are omitted. CST is that of North America.
_UTC_OFFSET_HOURS = (
    {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
    | {"AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2}
    | {"EET": 2, "EEST": 3, "MSK": 3, "WAT": 1, "SAST": 2, "EAT": 3, "PKT": 5, "WIB": 7, "SGT": 8, "HKT": 8}
    | {"AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
)
_NULL_VALUES = frozenset(["", "n/a", "na", "nan", "nat", "null", "none", "-"])
_MAX_TIME_CHARACTERS = 100


def parse_time(text: str | None, date_order: DateOrder | None = None) -> str | None:
    """Convert `text` to ISO 8601 in UTC, or return None if it is empty or a null value such as `NaT`.

    A time with no zone is in that of an RFC 9557 suffix, such as `[Europe/Paris]`, or else in UTC. Fractional
    seconds are dropped. `date_order` applies to a `NUMERIC_DATE` that is valid in both orders. Raises
    `InvalidInput` if `text` cannot be parsed, or if it needs a `date_order`.
    """
    if not text:
        return None
    if len(text) == 30 and (match := _TWITTER_TIME.fullmatch(text)) and match[1] in _MONTHS:
        text = f"{match[4]}-{_MONTHS[match[1]]}-{match[2]}T{match[3]}Z"
    try:
        try:
            timestamp = datetime.fromisoformat(text if text[4:5] == "-" else "")
        except ValueError:
            if text.strip().casefold() in _NULL_VALUES:
                return None
            timestamp = _parse_zoned_time(text.strip(), date_order)
        if len(text) == 20 and text[4::3] == "--T::Z":
            return text
        return f"{(timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp).isoformat()[:19]}Z"
    except ValueError, OverflowError:
        is_ambiguous = not date_order and needs_date_order(text)
        cause = "could have its day or its month first" if is_ambiguous else "cannot be read"
        raise InvalidInput(
            f"the time `{text[:40]}` {cause}; "
            "write it as 2024-02-01 09:30, or rename its column to leave it out"
        ) from None


def detect_date_order(text: str) -> DateOrder | None:
    """Return the order of a `NUMERIC_DATE` in which only one of the first two numbers can be a month."""
    if not (match := NUMERIC_DATE.match(text)) or (int(match[1]) > 12) == (int(match[2]) > 12):
        return None
    return "day-first" if int(match[1]) > 12 else "month-first"


def needs_date_order(text: str) -> bool:
    """Return whether `text` is a different valid date in each order."""
    match = NUMERIC_DATE.match(text)
    return bool(match and len({int(match[1]), int(match[2])} & set(range(1, 13))) == 2)


def combine_time_cells(date: str, time_of_day: str, zone: str) -> str:
    """Return one text for `parse_time`, given a row's separate date, time and time zone cells.

    >>> combine_time_cells("2024-03-05", "17:30", "+0530")
    '2024-03-05 17:30 [+0530]'
    """
    date, time_of_day = date.strip(), time_of_day.strip()
    if not date or (":" not in date and ":" in time_of_day[:3] and not _EPOCH.fullmatch(date)):
        date = f"{date} {time_of_day}".strip()
    return f"{date} [{zone.strip()}]" if ":" in date and _ZONE.fullmatch(zone.strip()) else date


def _parse_zoned_time(text: str, date_order: DateOrder | None) -> datetime:
    if len(text) > _MAX_TIME_CHARACTERS:
        raise ValueError(text)
    zone = None
    if match := _ZONE_SUFFIX.fullmatch(text):
        text, zone = match[1], _load_zone(match[2])
    if match := _WINDOWS_ZONE.search(text):
        from tzlocal.windows_tz import win_tz

        text = text[: match.start()]
        if not (zone := _load_zone(win_tz.get(f"{match[1]} Standard Time", "")) or zone):
            raise ValueError(match[0])
    timestamp = _parse_local_time(_OFFSET_PREFIX_OR_COMMENT.sub("", text), date_order, zone)
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=zone)


def _load_zone(name: str) -> tzinfo | None:
    if match := _ZONE.fullmatch(name):
        with suppress(KeyError, OSError):
            return datetime.strptime(match[1], "%z").tzinfo if match[1] else ZoneInfo(name)
    return None


def _parse_local_time(text: str, date_order: DateOrder | None, default_zone: tzinfo | None) -> datetime:
    if match := _COMPACT_TIME.fullmatch(text):
        return datetime.fromisoformat(f"{match[1]}T{match[2]}")
    if match := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(match[1]), UTC)
    if _EXCEL_SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if match := NUMERIC_DATE.match(text):
        if not date_order and needs_date_order(text):
            raise ValueError(text)
        is_day_first = (detect_date_order(text) or date_order) == "day-first"
        month, day = (match[2], match[1]) if is_day_first else (match[1], match[2])
        date, rest = f"{'20' * (len(match[3]) == 2)}{match[3]}-{month:0>2}-{day:0>2}", text[match.end() :]
        # Fast path for what Excel writes: dateutil takes 20 times as long.
        if time := _TIME_OF_DAY.fullmatch(rest or " 0:00"):
            return datetime.fromisoformat(f"{date}T{time[1]:0>2}{time[2]}")
        text = date + rest
    if not _HAS_YEAR.search(text):
        raise ValueError(text)
    from dateutil import parser

    def resolve_zone(name: str | None, offset_seconds: int | None) -> tzinfo | int | None:
        if offset_seconds is not None:
            return offset_seconds
        if name in _UTC_OFFSET_HOURS:
            return _UTC_OFFSET_HOURS[name] * 3600
        if name and not default_zone:
            raise ValueError(name)
        return default_zone

    timestamp: datetime = parser.parse(
        text, default=datetime(2000, 1, 1), dayfirst=bool(_DOTTED_DATE.match(text)), tzinfos=resolve_zone
    )
    return timestamp
