"""Detection of handles, cashtags and hashtags, tracked or not."""

import re
from typing import NamedTuple

from rarebird.posts.words import UNSPACED_SCRIPT_RANGES, make_word_set

EXCHANGES = make_word_set(
    "amex asx bse cboe epa euronext fra hkex hkg jse krx lon lse nasdaq nasdaqcm nasdaqgm nasdaqgs nse nyse "
    "nyseamerican nysearca nysemkt otc otcmkts otcqb otcqx sgx tse tsx tsxv tyo xetra"
)
# "$ACME $BOLT" is as often the two sides of a deal as a list.
_MIN_LIST_TAG_COUNT = 3

# Each pattern starts with its sigil, which lets `re` skip to it, and only then looks behind.
_TAG = re.compile(
    r"@(?<![a-z0-9_]@)[a-z0-9_]+(?:(?:\.[a-z0-9-]+){2,}|@[a-z0-9-]+(?:\.[a-z0-9-]+)+)?"
    # A word such as $Vão is not a cashtag, but an ideograph may directly follow a cashtag.
    rf"|\$[a-z][a-z0-9]*+(?!(?u:[^\W_{UNSPACED_SCRIPT_RANGES}]))"
    r"(?:_[a-z]+|[./-][a-c](?![a-z0-9'])|\.(?-i:[A-Z]{1,2})(?![a-z0-9']))?"
    r"|#(?u:[^\W\d]\w*)",
    re.ASCII | re.IGNORECASE,
)
_LISTING = re.compile(
    rf"\b(?i:{'|'.join(sorted(EXCHANGES))})(?: [A-Za-z]{{2,8}})? ?: ?\$?([A-Z0-9]+(?:[.-][A-Z]{{1,2}})?)\b"
)
# Punctuation and price quotes such as "+1.2%" separate the items of a list. A word ends the list.
_LIST_GAP = re.compile(r"[\W\d]{0,12}")
_SEPARATORS = frozenset(":-–—|.!?…[")


class Tag(NamedTuple):
    """A tag's character span. `sigil` is `@`, `$` or `#`, and `word` is the text after it."""

    start: int
    end: int
    sigil: str
    word: str


def find_tags(text: str) -> list[Tag]:
    """Return the handles, cashtags and hashtags in `text`, sorted by offset."""
    tags = []
    end = 0
    for match in _TAG.finditer(text):
        start, stop = match.span()
        sigil = text[start]
        # U$D is one word, and $ACME$BOLT two tags.
        if sigil == "$" and start != end and text[start - 1].isalnum() and text[start - 1].isascii():
            continue
        tags.append(Tag(start, end := stop, sigil, text[start + 1 : stop]))
    return tags


def find_listings(text: str) -> list[Tag]:
    """Return the tickers that follow an exchange, as in `(NASDAQ: ABC)`, as cashtags."""
    return [Tag(*match.span(), "$", match[1]) for match in _LISTING.finditer(text)]


def group_tag_runs(text: str, tags: list[Tag]) -> list[list[Tag]]:
    """Group consecutive `tags` that have no word between them."""
    runs: list[list[Tag]] = []
    end = 0
    for tag in tags:
        if runs and (text[end : tag.start] == " " or _LIST_GAP.fullmatch(text, end, tag.start)):
            runs[-1].append(tag)
        else:
            runs.append([tag])
        end = tag.end
    return runs


def find_list_tag_offsets(runs: list[list[Tag]]) -> set[int]:
    """Return the start offsets of the tags in runs of at least `_MIN_LIST_TAG_COUNT`."""
    return {tag.start for run in runs if len(run) >= _MIN_LIST_TAG_COUNT for tag in run}


def find_edge_tag_offsets(text: str, runs: list[list[Tag]]) -> set[int]:
    """Return the start offsets of the leading and trailing cashtags that are not part of a sentence."""
    edge_runs = [
        run for run in runs[:1] if _is_detached(run, text[: run[0].start], text[run[-1].end :].lstrip()[:1])
    ]
    edge_runs += [
        run for run in runs[-1:] if _is_detached(run, text[run[-1].end :], text[: run[0].start].rstrip()[-1:])
    ]
    return {tag.start for run in edge_runs for tag in run if tag.sigil == "$"}


def _is_detached(run: list[Tag], outer_text: str, inner_character: str) -> bool:
    """Return whether `run` is at an edge of the post and outside its sentence.

    A single tag with no punctuation next to the sentence is its subject or object: "$ACME to buy Bolt".
    """
    return not any(map(str.isalpha, outer_text)) and (len(run) > 1 or inner_character in _SEPARATORS)
