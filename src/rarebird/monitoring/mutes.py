"""Matching alerts against mutes."""

from collections.abc import Sequence
from typing import Protocol

from rarebird.posts.normalise import normalise
from rarebird.rules.patterns import compile_pattern
from rarebird.rules.query import normalise_author
from rarebird.schemas.alerts import Mute, MuteKind


class MuteTarget(Protocol):
    """The fields of an alert that a mute can match."""

    @property
    def story(self) -> int: ...
    @property
    def author(self) -> str | None: ...
    @property
    def text(self) -> str: ...


def is_muted(alert: MuteTarget, mutes: Sequence[Mute]) -> bool:
    """Return whether any of `mutes` matches `alert`."""
    return any(matches_mute(mute, alert.text, alert.author, alert.story) for mute in mutes)


def matches_mute(mute: Mute, text: str, author: str | None, story: int | None = None) -> bool:
    """Return whether `mute` matches a post. An author mute also matches retweets of that author's posts."""
    if mute.kind == MuteKind.STORY:
        return mute.value == str(story)
    if mute.kind == MuteKind.AUTHOR:
        retweet_prefix = f"rt @{mute.value}:"
        return (
            mute.value == normalise_author(author or "")
            or text[: len(retweet_prefix)].casefold() == retweet_prefix
        )
    return bool(compile_pattern(mute.value).find_spans(text := normalise(text), text.encode()))
