"""Reading and comparing stored versions of a sheet."""

from sqlalchemy.orm import Session

from rarebird.errors import NotFound
from rarebird.rules.rule import Rule
from rarebird.rules.schemas import Sheet, SheetDiff
from rarebird_registry.database import convert_row
from rarebird_registry.lookups import get_project_row
from rarebird_registry.tables.projects import SheetRow
from rarebird_runtime.server import rpc


def diff_rules(before: list[Rule], after: list[Rule]) -> SheetDiff:
    """Return the added and the removed rules, each in sheet order."""
    old_rules, new_rules = set(before), set(after)
    return SheetDiff(
        [rule for rule in after if rule not in old_rules], [rule for rule in before if rule not in new_rules]
    )


@rpc
def get_sheet(db: Session, project: str, version: int | None = None) -> Sheet:
    """Return a sheet version, by default the newest. Version 0 is the empty sheet."""
    newest_version = get_project_row(db, project).sheet_version
    if not (version := newest_version if version is None else version):
        return Sheet(0, [])
    if (row := db.get(SheetRow, (project, version))) is None:
        raise NotFound(f"The sheet has no version {version}. Its newest is {newest_version}.")
    return Sheet(version, convert_row(row.content, list[Rule]))


@rpc
def diff_sheets(db: Session, project: str, before: int | None, after: int | None) -> SheetDiff:
    """Compare two sheet versions. `after` defaults to the newest, and `before` to its predecessor."""
    new_sheet = get_sheet(db, project, after)
    return diff_rules(
        get_sheet(db, project, max(new_sheet.version - 1, 0) if before is None else before).rules,
        new_sheet.rules,
    )
