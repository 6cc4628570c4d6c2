"""Parsers for aliases, handles, tickers and groups, shared by files, forms, JSON and `Entity` values."""

import re
from collections.abc import Iterable, Iterator

from rarebird.posts.words import fold_text

PROFILE_LINK = re.compile(
    r"(?i)^(?:https?://)?(?:(?:www\.|mobile\.)?(?:twitter|x)\.com|bsky\.app/profile)/([^/?]+).*"
)
VALUE_SEPARATOR = re.compile(r"[,;|\r\n\0]")
_HANDLE = re.compile(r"[^\s,;|\0'\"]+")

_TOKEN = r"[^\s:()'\"]+"
# Any token before a colon is an exchange. This list, with Bloomberg's country codes, is for the other forms.
_KNOWN_EXCHANGE = (
    r"(?i:nyse\w*|nasdaq\w*|amex|otc\w*|euronext|cboe|lse|lon|tsx|asx|nse|bse|hkex|us|ln|gr|gy|fp|jp|hk|cn)\b"
)
# `ACM:NYSE`, `ACM (NYSE)`, `ACM US`
_EXCHANGE_SUFFIX = re.compile(rf"^(?!{_KNOWN_EXCHANGE})({_TOKEN})[ :(]+({_KNOWN_EXCHANGE})\)?$")
# `BRK B`
_SHARE_CLASS = re.compile(r"(?i)(?<=\w) (?=[ab]\)?$)")
_LISTING = re.compile(
    # `FRA:`, `NYSE Arca:`, `Hong Kong:`, or `NYSE` with no colon
    rf"(?:(?P<prefix>(?:(?:{_KNOWN_EXCHANGE}|[A-Z][a-z]+) ){{0,3}}{_TOKEN} ?:|(?i:nyse|nasdaq) ) ?)?"
    rf"(?P<ticker>{_TOKEN})?(?i: (?P<country>[a-z]{{2}}) equity\b)?"
)


def parse_name(value: str) -> str:
    """Replace each run of whitespace and NUL characters with one space."""
    return " ".join(value.replace("\0", " ").split())


def parse_aliases(values: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct aliases. Each of `values` is one alias, which may contain commas."""
    return _deduplicate(map(parse_name, values))


def parse_groups(values: Iterable[str]) -> tuple[str, ...]:
    """Return the groups that are distinct regardless of case. Each of `values` is one group."""
    group_by_key: dict[str, str] = {}
    for group in filter(None, map(parse_name, values)):
        group_by_key.setdefault(group.casefold(), group)
    return tuple(group_by_key.values())


def parse_handles(values: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct handles, with no `@` or profile URL. Each of `values` may contain several."""
    tokens = _HANDLE.findall(" ".join(values))
    return _deduplicate(PROFILE_LINK.sub(r"\1", token).lstrip("@$") for token in tokens)


def parse_tickers(values: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct tickers, with no `$` or exchange. Each of `values` may contain several.

    >>> parse_tickers(["SIX: acm $bolt", "CRX US Equity"])
    ('ACM', 'BOLT', 'CRX')
    """
    return _deduplicate(ticker for _, ticker in parse_listings(values))


def parse_listings(values: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield (exchange, ticker) in uppercase. The exchange is empty if the value specifies none."""
    for value in VALUE_SEPARATOR.split(",".join(values)):
        if value.isalnum():  # Fast path for most values: skips three regular expressions.
            yield "", value.upper()
            continue
        text = parse_name(value.replace("\N{FULLWIDTH COLON}", ":"))
        for match in _LISTING.finditer(_SHARE_CLASS.sub(".", _EXCHANGE_SUFFIX.sub(r"\2:\1", text))):
            ticker = (match["ticker"] or "").lstrip("@$").upper()
            if fold_text(ticker).strip():
                yield (match["prefix"] or match["country"] or "").rstrip(": ").upper(), ticker


def _deduplicate(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))
