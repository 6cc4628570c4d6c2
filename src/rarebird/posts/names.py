"""Entity name normalisation, and merging of the rows of an entity list that refer to one entity."""

import logging
import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass

from rarebird.errors import InvalidInput
from rarebird.posts.entity import Entity
from rarebird.posts.entity_fields import parse_aliases, parse_handles, parse_listings, parse_tickers
from rarebird.posts.normalise import clean_text
from rarebird.posts.words import fold_text, make_word_set

MAX_NOTES = 20

LEGAL_SUFFIXES = make_word_set(
    "ab ag asa bhd bv co companies company corp corporation gmbh inc incorporated kk limited llc llp lp ltd "
    "nv oyj plc pte pty pvt sa sarl se srl"
)
OPTIONAL_SUFFIXES = LEGAL_SUFFIXES | {"group", "holding", "holdings"}
_CONNECTIVES = frozenset({"&", "and", "of"})
_UNSPACED_SUFFIX = re.compile("^株式会社(?=.)|(?<=.)(?:株式会社|股份有限公司|有限公司)$")
_LISTING_NOTE = re.compile(r"\((?:the|class \w)\)|\bclass \w$", re.IGNORECASE)
# Spreadsheet placeholders for a missing ticker or handle. As tickers they would merge unrelated rows.
_PLACEHOLDER_VALUES = frozenset(
    {"", "#n/a", "n.a.", "n/a", "na", "nan", "none", "null", "private", "tbd", "unlisted"}
)


def shorten_name(name: str, suffixes: frozenset[str] = LEGAL_SUFFIXES) -> str:
    """Remove the article, share class and trailing `suffixes` from `name`.

    >>> shorten_name("The Acme & Co., Inc. (Class A)")
    'Acme'
    """
    if "(" in name or "class " in name.lower():
        name = _LISTING_NOTE.sub("", name).strip() or name
    if not name.isascii():
        name = _UNSPACED_SUFFIX.sub("", name)
    parts = name.split()
    if len(parts) > 1 and parts[0].lower() == "the":
        del parts[0]
    while len(parts) > 1 and parts[-1].lower().replace(".", "").rstrip(",") in suffixes:
        parts.pop()
        if len(parts) > 1 and parts[-1].lower() in _CONNECTIVES:
            parts.pop()
    return " ".join(parts).rstrip(",")


def compute_ticker_key(ticker: str) -> str:
    """Fold the case and punctuation of `ticker`, so that BF.B, bf-b and BF/B have one key."""
    return fold_text(ticker).replace("_", " ")


@dataclass(frozen=True)
class Merge:
    """A row that was merged into an earlier entity. `shared_key` is "the same name" or "the ticker ACM"."""

    row_name: str
    entity_name: str
    shared_key: str
    adds_alias: bool


@dataclass(frozen=True)
class MergeResult:
    """The merged entities, and one `Merge` for each row that joined an earlier entity."""

    entities: list[Entity]
    merges: list[Merge]

    def describe_merges(self) -> list[str]:
        """Return a bounded list of notes on the rows whose names became aliases."""
        return _truncate_notes(
            [
                f"`{merge.row_name}` became an alias of `{merge.entity_name}`: both have {merge.shared_key}."
                for merge in self.merges
                if merge.adds_alias
            ],
            "rows that became aliases",
        )


def merge_entities(entities: Iterable[Entity]) -> list[Entity]:
    """Return the entities of `merge_rows`, and log a warning for each new alias and shared spelling."""
    result = merge_rows(list(entities))
    for note in (*result.describe_merges(), *describe_shared_spellings(result.entities)):
        logging.getLogger(__name__).warning(note)
    return result.entities


def merge_rows(rows: Sequence[Entity], stored: Sequence[Entity] = (), replace: bool = False) -> MergeResult:
    """Merge each row into the earlier entity that has its ticker, or its name without case and legal suffix.

    `rows` follow `stored`, or replace it if `replace` is set. The first row gives the name, and the names of
    the others become aliases. A row with no name takes its first alias, handle or ticker, and an empty row is
    dropped. Raises `InvalidInput` if a row would merge two earlier entities, or two of `stored`.
    """
    check_exchanges(rows)
    retained = () if replace else stored
    cleaned_rows = map(_clean_row, (*retained, *rows))
    keyed_rows = [
        (row_number, row, _get_keys(row))
        for row_number, row in enumerate(cleaned_rows, 1 - len(retained))
        if _get_display_name(row)
    ]
    stored_names = _index_stored_names(stored, {key for _, _, keys in keyed_rows for key in keys})
    groups: list[_Group] = []
    group_by_key: dict[_Key, _Group] = {}
    merges = []
    for row_number, row, keys in keyed_rows:
        matches = {group_by_key[key]: keys[key] for key in keys if key in group_by_key}
        row_stored_names = {stored_names[key] for key in keys if key in stored_names}
        if not matches:
            groups.append(group := _Group([], set(), row_stored_names))
        else:
            (group, shared_key), *other_matches = matches.items()
            entity_name = _get_display_name(group.rows[0])
            group.stored_names |= row_stored_names
            conflicting_names = (
                [entity_name, _get_display_name(other_matches[0][0].rows[0])]
                if other_matches
                else sorted(group.stored_names)
            )
            if len(conflicting_names) > 1:
                location = f" (number {row_number:,} in the list)" if row_number > 0 and len(rows) > 1 else ""
                raise InvalidInput(
                    f"The row `{_get_display_name(row)}`{location} with tickers [{', '.join(row.tickers)}] "
                    f"would merge the entities `{conflicting_names[0]}` and `{conflicting_names[1]}`. "
                    "Correct its name or tickers. "
                    "If they are one company, remove one first and add its name to the other as an alias."
                )
            adds_alias = bool(row.name and group.names) and row.name.casefold() not in group.names
            merges.append(Merge(_get_display_name(row), entity_name, shared_key, adds_alias))
        group.rows.append(row)
        group.names.update(name.casefold() for name in (row.name, *row.aliases) if name)
        group_by_key.update(dict.fromkeys(keys, group))
    return MergeResult([_combine_rows(group.rows) for group in groups], merges)


def check_exchanges(rows: Iterable[Entity]) -> None:
    """Raise `InvalidInput` if rows with different names have one ticker on different exchanges."""
    listings: dict[str, list[tuple[str, str]]] = {}
    for row in rows:
        for exchange, ticker in parse_listings(row.tickers):
            if exchange and row.name and ticker.lower() not in _PLACEHOLDER_VALUES:
                listings.setdefault(compute_ticker_key(ticker), []).append((row.name, exchange))
    for key, ticker_listings in listings.items():
        first_name, first_exchange = ticker_listings[0]
        first_key = _compute_name_key(first_name)
        exchanges = {exchange for name, exchange in ticker_listings if _compute_name_key(name) == first_key}
        for name, exchange in ticker_listings:
            if exchange not in exchanges:
                raise InvalidInput(
                    f"`{first_name}` ({first_exchange}) and `{name}` ({exchange}) both have the ticker "
                    f"{key.upper()}, and a cashtag can refer to only one entity. Remove the ticker from one "
                    "row, or give both rows the same name if they are one company."
                )


def describe_shared_spellings(entities: Sequence[Entity], stored: Iterable[Entity] = ()) -> list[str]:
    """Return a bounded list of notes on the names, aliases and handles that two entities share.

    The precedence is that of `MentionFinder`. A pair of entities that are both in `stored` is omitted.
    """
    spellings = [(entity, entity.name, _get_spelling_key(entity.name)) for entity in entities]
    spellings += [
        (entity, alias, _get_spelling_key(alias)) for entity in entities for alias in entity.aliases
    ]
    spellings += [(entity, f"@{tag}", f"@{tag.lower()}") for entity in entities for tag in entity.handles]
    unchanged = set(stored)
    entity_by_key: dict[str, Entity] = {}
    notes = [
        f"`{spelling}` counts as a mention of `{resolved_entity.name}`, "
        f"not of `{entity.name}`, which also claims it."
        for entity, spelling, key in spellings
        if (resolved_entity := entity_by_key.setdefault(key, entity)) is not entity
        and not {resolved_entity, entity} <= unchanged
    ]
    return _truncate_notes(notes, "spellings that two entities claim")


type _Key = tuple[str, str]


@dataclass(eq=False, slots=True)
class _Group:
    """The rows of one entity, their casefolded names and aliases, and the stored entities that they match."""

    rows: list[Entity]
    names: set[str]
    stored_names: set[str]


def _get_keys(row: Entity) -> dict[_Key, str]:
    """Map each merge key of `row` to its description in messages. The name's key is first."""
    tickers = {("ticker", compute_ticker_key(ticker)): f"the ticker {ticker}" for ticker in row.tickers}
    return {("name", _compute_name_key(_get_display_name(row))): "the same name"} | tickers


def _index_stored_names(stored: Iterable[Entity], row_keys: Container[_Key]) -> dict[_Key, str]:
    """Identify a stored entity by its name if that is in `row_keys`, and otherwise by its tickers."""
    names = {}
    for entity in stored:
        name_key, *ticker_keys = _get_keys(entity)
        names.update(dict.fromkeys([name_key] if name_key in row_keys else ticker_keys, entity.name))
    return names


def _get_spelling_key(name: str) -> str:
    """Return a key shared by names that `SpellingIndex` conflates: Acme, Acme Group and Acme (UK)."""
    short_name = shorten_name(name, OPTIONAL_SUFFIXES)
    if short_name.endswith(")"):
        short_name = shorten_name(short_name.rpartition(" (")[0] or short_name, OPTIONAL_SUFFIXES)
    return _compute_name_key(short_name)


def _truncate_notes(notes: list[str], subject: str) -> list[str]:
    if len(notes) <= MAX_NOTES:
        return notes
    return [*notes[:MAX_NOTES], f"Only the first {MAX_NOTES} of {len(notes):,} {subject} are listed."]


def _compute_name_key(name: str) -> str:
    short_name = shorten_name(name)
    words = fold_text(short_name.replace("&", " and ")).replace(" ", "")
    # C, C++ and C# must have different keys.
    return words + short_name[len(short_name.rstrip("+#")) :] if words else short_name


def _clean_row(row: Entity) -> Entity:
    name, *aliases = parse_aliases(map(clean_text, (row.name, *row.aliases))) or [""]
    handles, tickers = (
        _drop_placeholders(parse_handles(row.handles)),
        _drop_placeholders(parse_tickers(row.tickers)),
    )
    return Entity(name, tuple(aliases), handles, tickers, parse_aliases(row.groups))


def _get_display_name(row: Entity) -> str:
    return row.name or [*row.handles, *row.tickers, ""][0]


def _drop_placeholders(tags: Iterable[str]) -> tuple[str, ...]:
    return tuple(tag for tag in tags if tag.lower() not in _PLACEHOLDER_VALUES and fold_text(tag).strip())


def _combine_rows(rows: list[Entity]) -> Entity:
    names = [name for row in rows for name in (row.name, *row.aliases) if name] or [
        _get_display_name(rows[0])
    ]
    name, *aliases = _deduplicate(names, lambda name: f"{name.casefold()} {name.islower()}")
    return Entity(
        name,
        tuple(aliases),
        _deduplicate((handle for row in rows for handle in row.handles), str.casefold),
        _deduplicate((ticker for row in rows for ticker in row.tickers), compute_ticker_key),
        _deduplicate((group for row in rows for group in row.groups), str.casefold),
    )


def _deduplicate(values: Iterable[str], key: Callable[[str], str]) -> tuple[str, ...]:
    first_by_key: dict[str, str] = {}
    for value in values:
        first_by_key.setdefault(key(value), value)
    return tuple(first_by_key.values())
