"""Tracked entities, and their mentions in posts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


@dataclass(frozen=True)
class Entity:
    """A tracked subject. `name` is unique in a project. `handles` have no `@`, and `tickers` no `$`."""

    name: str
    aliases: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    tickers: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    """Owners, sectors or other groups, by which alerts are filtered and routed."""


def build_name_resolver(entities: Sequence[Entity]) -> Callable[[str], str | None]:
    """Build a case-insensitive lookup from a name, alias, handle or ticker to the entity name, or None."""
    name_by_key = {
        key.casefold(): entity.name
        for entity in entities[::-1]
        for key in (*entity.aliases, *entity.handles, *entity.tickers)
    }
    name_by_key |= {entity.name.casefold(): entity.name for entity in entities}
    return lambda query: name_by_key.get(query.casefold()) or name_by_key.get(query.casefold().lstrip("@$"))


class MentionKind(StrEnum):
    """The form in which a post refers to an entity."""

    HANDLE = "handle"
    CASHTAG = "cashtag"
    NAME = "name"
    AUTHOR = "author"
    PRONOUN = "pronoun"


class Mention(NamedTuple):
    """A reference to an entity. `start` and `end` are character offsets in the normalised text.

    An author mention is not in the text, and has the span (0, 0). `in_list` marks a tag that only lists or
    labels the entity, and is not part of a sentence.
    """

    entity: str
    start: int
    end: int
    kind: MentionKind
    in_list: bool = False


@dataclass(frozen=True)
class EntityList:
    """One version of a project's entities."""

    version: int
    entities: list[Entity]
