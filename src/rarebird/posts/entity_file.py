"""Reading and writing entity list files."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from rarebird.errors import InvalidInput
from rarebird.posts.entity import Entity
from rarebird.posts.entity_fields import (
    VALUE_SEPARATOR,
    parse_aliases,
    parse_groups,
    parse_handles,
    parse_name,
    parse_tickers,
)
from rarebird.posts.names import check_exchanges
from rarebird.tables import ColumnSchema, parse_rows, read_rows, write_table

MAX_ENTITY_BYTES = 64 * 2**20
MAX_ENTITY_ROWS = 1_000_000
MAX_NAME_CHARACTERS = 200

_COLUMNS = ColumnSchema(
    {
        # Beside a company column, `name` is usually a contact's.
        "name": "company_name entity_name account_name customer_name > company companies > "
        "organization organisation firm >> name names > entity entities > "
        "customer customers client clients security > account",
        "alias": "alias aliases aka also_known_as other_names alternative_names synonyms",
        "handle": "handle handles twitter twitter_handle twitter_handles x_handle username screen_name",
        "ticker": "ticker tickers symbol symbols ticker_symbol stock_symbol cashtag cashtags",
        "group": "group groups owner owners account_owner sector sectors",
    },
    required=["name"],
    multi_value_fields=["alias", "handle", "ticker", "group"],
    is_header_optional=True,
)
# A comma before a legal suffix, as in "Acme, Inc.", is not a separator.
_ALIAS_SEPARATOR = re.compile(
    r"[\r\n;|]|,(?!\s*(?i:inc|ltd|llc|llp|l\.?p|plc|corp|co|s\.?a|n\.?[av])\b\.?\s*(?:$|[,;|\n'\"]))"
)
# In a cell of groups, a comma separates only if none of these does: "Oil, Gas and Fuels; Nordics".
_GROUP_SEPARATOR = re.compile(r"[\r\n;|]")
# `NA` is omitted because it is a valid ticker.
_NULL_VALUES = frozenset(
    ["", "-", "–", "—", "n/a", "N/A", "#N/A", "none", "None", "null", "NULL", "nan", "NaN"]
)


def read_entities(data: bytes, name: str = "", notes: list[str] | None = None) -> list[Entity]:
    """Parse one entity per row, in order. Rows about the same company are not merged.

    `name` and `notes` are as in `read_rows`. Raises `InvalidInput` if a row is invalid, if there are no
    entities, or if two companies have one ticker on different exchanges.
    """
    rows = read_rows(data, name, _COLUMNS, MAX_ENTITY_BYTES, MAX_ENTITY_ROWS, notes)
    entities = parse_rows(rows, _parse_entity, "list of entities")
    if not entities:
        raise InvalidInput("The list contains no entities. Add one name per row.")
    check_exchanges(entities)
    return [replace(entity, tickers=parse_tickers(entity.tickers)) for entity in entities]


def write_entities(entities: Iterable[Entity], format: str) -> bytes:
    """Serialise `entities` in one of `tables.FORMATS`, so that `read_entities` returns them unchanged."""
    fields = ("aliases", "handles", "tickers", "groups")
    rows = (
        {"name": entity.name} | {field: _join_values(getattr(entity, field)) for field in fields}
        for entity in entities
    )
    return write_table(rows, ["name", *fields], format)


def _join_values(values: Sequence[str]) -> str:
    """Join `values` by semicolons, or as a JSON list if that would be ambiguous."""
    is_ambiguous = any(VALUE_SEPARATOR.search(value) or value.startswith("[") for value in values)
    return msgspec.json.encode(values).decode() if is_ambiguous else "; ".join(values)


def _parse_entity(cells: dict[str, str]) -> Entity | None:
    """Parse a row, or return None if it is empty. Tickers keep their exchanges, for `check_exchanges`."""
    name = parse_name(cells["name"])
    aliases = parse_aliases(_split_cell(cells.get("alias", ""), _ALIAS_SEPARATOR))
    handles = parse_handles(_split_cell(cells.get("handle", ""), VALUE_SEPARATOR))
    raw_tickers = tuple(_split_cell(cells.get("ticker", ""), VALUE_SEPARATOR))
    tickers = parse_tickers(raw_tickers)
    groups = parse_groups(
        group
        for line in cells.get("group", "").splitlines()
        for group in _split_cell(line, _GROUP_SEPARATOR if _GROUP_SEPARATOR.search(line) else VALUE_SEPARATOR)
    )
    if not (name or aliases or handles or tickers):
        return None
    if not name:
        raise InvalidInput("the name is empty; fill it in")
    if max(map(len, [name, *aliases, *handles, *tickers, *groups])) > MAX_NAME_CHARACTERS:
        raise InvalidInput(
            f"a name, alias, handle, ticker or group is over {MAX_NAME_CHARACTERS} characters; shorten it"
        )
    return Entity(name, aliases, handles, raw_tickers, groups)


def _split_cell(cell: str, separator: re.Pattern[str]) -> list[str]:
    """Split `cell` at `separator`, and drop null values. It may be a Python or JSON list literal."""
    cell = cell.replace("\0", " ").strip()
    is_list_literal = cell.startswith("[") and cell.endswith("]")
    if is_list_literal:
        with suppress(msgspec.DecodeError, RecursionError):
            return [value for value in msgspec.json.decode(cell, type=list[str]) if value not in _NULL_VALUES]
    values = [" ".join(value.split()) for value in separator.split(cell[1:-1] if is_list_literal else cell)]
    return [
        unquoted
        for value in values
        if (unquoted := value.strip("'\"") if is_list_literal else value) not in _NULL_VALUES
    ]
