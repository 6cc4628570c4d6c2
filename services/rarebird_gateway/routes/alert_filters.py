"""The query parameters that filter alerts, stories, the feed, volumes and exports."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import Depends, Query

from rarebird.errors import InvalidInput
from rarebird.posts.times import parse_time
from rarebird.schemas.alerts import AlertFilter

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_AGE = re.compile(r"(\d{1,4})([hdw])")
_HOURS_PER_UNIT = {"h": 1, "d": 24, "w": 7 * 24}
_TIME_DESCRIPTION = "Inclusive. A UTC date, an ISO 8601 time, or an age such as 12h, 90d or 2w."

_RepeatedNames = Annotated[
    list[str], Query(default_factory=list, max_length=1000, description="May be repeated.")
]
_TimeBound = Annotated[str | None, Query(description=_TIME_DESCRIPTION)]


def parse_time_bound(name: str, value: str | None, time_of_day: str) -> str | None:
    """Convert the value of the parameter `name` to ISO 8601 in UTC. A date gets `time_of_day`."""
    if not (value := (value or "").strip()):
        return None
    if age := _AGE.fullmatch(value):
        value = (datetime.now(UTC) - timedelta(hours=int(age[1]) * _HOURS_PER_UNIT[age[2]])).isoformat()
    with suppress(InvalidInput):
        # Other formats are refused, since a year or a month alone would silently mean its first second.
        if _DATE.match(value) and (
            time := parse_time(f"{value}T{time_of_day}Z" if _DATE.fullmatch(value) else value)
        ):
            return time
    raise InvalidInput(
        f"`{name}` is `{value[:40]}`. Write it as 2024-02-01, 2024-02-01T09:30Z, 12h, 90d or 2w."
    )


async def _parse_filter(
    scenario: _RepeatedNames,
    entity: _RepeatedNames,
    group: _RepeatedNames,
    search: Annotated[str | None, Query(description="A query, as in a sheet's Query column.")] = None,
    since: _TimeBound = None,
    until: _TimeBound = None,
    min_score: Annotated[float | None, Query(ge=0, le=1)] = None,
    story: int | None = None,
    muted: Annotated[bool, Query(description="Include muted alerts.")] = False,
    near_misses: Annotated[
        bool, Query(description="Select candidates under the gate in place of alerts.")
    ] = False,
) -> AlertFilter:
    since, until = parse_time_bound("since", since, "00:00:00"), parse_time_bound("until", until, "23:59:59")
    if since and until and since > until:
        raise InvalidInput(f"`since` ({since}) is after `until` ({until}).")
    return AlertFilter(scenario, entity, group, search, since, until, min_score, story, muted, near_misses)


FilterParameters = Annotated[AlertFilter, Depends(_parse_filter)]
