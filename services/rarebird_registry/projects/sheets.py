"""Saving and listing versions of a project's sheet."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from rarebird.errors import Conflict
from rarebird.rules.pattern_lint import find_query_operator, lint_pattern
from rarebird.rules.rule import DESCRIPTION, Rule
from rarebird.rules.schemas import Sheet, SheetVersion
from rarebird.rules.sheet import list_scenarios, validate_rules
from rarebird.schemas.projects import ImportReport
from rarebird_registry.database import convert_row, to_builtins
from rarebird_registry.lookups import append_audit_log, get_project_row
from rarebird_registry.sheet_versions import diff_rules, get_sheet
from rarebird_registry.tables.projects import SheetRow
from rarebird_runtime.server import rpc

_MAX_LISTED_RULES = 10


def _list_stored_patterns(db: Session, project: str, rules: list[Rule]) -> set[str]:
    """Return the patterns of every stored version, if validating `rules` depends on them."""
    if not any(find_query_operator(rule.pattern) for rule in rules):
        return set()
    contents = db.scalars(select(SheetRow.content).filter_by(project=project))
    return {rule.pattern for content in contents for rule in convert_row(content, list[Rule])}


@rpc
def save_sheet(db: Session, project: str, rules: list[Rule], base_version: int | None = None) -> Sheet:
    """Store `rules` as a new version, unless they equal the newest one.

    Raise `Conflict` if they differ from it and `base_version` is set to another version.
    """
    rules = validate_rules(rules, _list_stored_patterns(db, project, rules)) if rules else []
    row = get_project_row(db, project, create=True)
    current_sheet = get_sheet(db, project)
    if rules == current_sheet.rules:
        return current_sheet
    if base_version not in (None, current_sheet.version):
        raise Conflict(
            f"The sheet is now at version {current_sheet.version}, and your edit is of version "
            f"{base_version}. Nothing was saved. Load it again and repeat the edit."
        )
    diff = diff_rules(current_sheet.rules, rules)
    row.sheet_version, row.rules, row.scenarios = current_sheet.version + 1, len(rules), list_scenarios(rules)
    counts = {"rules": len(rules), "added": len(diff.added), "removed": len(diff.removed)}
    db.add(SheetRow(project=project, version=row.sheet_version, content=to_builtins(rules), **counts))
    append_audit_log(db, project, f"saved sheet version {row.sheet_version}")
    return Sheet(row.sheet_version, rules)


@rpc
def add_rules(db: Session, project: str, rules: list[Rule]) -> Sheet:
    """Append `rules` to the newest sheet version, and save the result."""
    get_project_row(db, project, create=True)
    return save_sheet(db, project, [*get_sheet(db, project).rules, *validate_rules(rules)])


@rpc
def import_sheet(db: Session, project: str, rules: list[Rule], base_version: int | None) -> ImportReport:
    """Like `save_sheet`, but return the change counts and the lint warnings of the added rules."""
    get_project_row(db, project, create=True)
    before = get_sheet(db, project)
    after = save_sheet(db, project, rules, base_version)
    diff = diff_rules(before.rules, after.rules)
    scenario_list = ", ".join(list_scenarios(after.rules)) or "(none)"
    notes = [
        f"Sheet version {after.version} has the scenarios {scenario_list}.",
        *(
            warning
            for rule in diff.added
            if rule.type != DESCRIPTION
            for warning in lint_pattern(rule.pattern)
        ),
    ]
    if diff.removed:
        listed_rules = ", ".join(f"`{rule.expression[:60]}`" for rule in diff.removed[:_MAX_LISTED_RULES])
        notes.append(
            f"Removed {listed_rules}{' and others' * (len(diff.removed) > _MAX_LISTED_RULES)}. "
            f"Restore version {before.version} to undo the import."
        )
    return ImportReport(
        len(diff.added), len(after.rules) - len(diff.added), 0, len(diff.removed), 0, [], notes
    )


@rpc
def list_sheet_versions(db: Session, project: str) -> list[SheetVersion]:
    """Return the metadata of every sheet version, newest first."""
    get_project_row(db, project)
    rows = db.scalars(select(SheetRow).filter_by(project=project).order_by(SheetRow.version.desc()))
    return [convert_row(row, SheetVersion) for row in rows]
