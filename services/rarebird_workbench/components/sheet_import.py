"""The drop zone for a sheet file, which asks before the import removes any rule."""

from collections.abc import Callable
from typing import BinaryIO

from rarebird.formatting import format_count
from rarebird.rules.rule import Rule
from rarebird.rules.schemas import Sheet, SheetDiff
from rarebird.schemas.projects import ImportReport
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import add_button, wrap_handler
from rarebird_workbench.components.history import render_sheet_diff
from rarebird_workbench.components.layout import add_box, add_callout
from rarebird_workbench.components.uploads import add_drop_zone
from rarebird_workbench.page_context import PageContext


def render_sheet_import(context: PageContext, on_saved: Callable[[], object]) -> None:
    """Render the drop zone. `on_saved` is called when the sheet may have changed."""
    client, run_on_saved = context.client, wrap_handler(on_saved)
    # The current sheet and the file's rules, while the import awaits confirmation.
    pending_imports: list[tuple[Sheet, list[Rule]]] = []

    def import_file(file: BinaryIO) -> ImportReport:
        sheet, rules = client.get_sheet(), client.parse_sheet_file(file)
        if set(sheet.rules) <= set(rules):
            file.seek(0)
            return client.import_sheet(file, sheet.version)
        pending_imports.append((sheet, rules))
        return ImportReport(0, 0, 0, 0, 0, [], [])

    async def save_rules(rules: list[Rule], base_version: int) -> None:
        sheet = await run_in_thread(client.save_sheet, rules, base_version)
        with confirmation_box.clear():
            add_callout(
                f"Saved as version {sheet.version}, with {format_count(len(sheet.rules), 'rule')}.", "good"
            )
        await run_on_saved()

    async def finish_upload() -> None:
        confirmation_box.clear()
        if not pending_imports:
            await run_on_saved()
            return
        sheet, rules = pending_imports.pop()
        file_rules = set(rules)
        missing_rules = [rule for rule in sheet.rules if rule not in file_rules]
        with confirmation_box:
            add_callout(
                f"Nothing is saved yet. The file lacks {format_count(len(missing_rules), 'rule')} "
                "of the sheet, which somebody may have added since the export.",
                "warn",
            )
            render_sheet_diff(SheetDiff([], missing_rules))
            with add_box("line end"):
                add_button("Remove them", lambda: save_rules(rules, sheet.version), "danger")
                add_button(
                    "Keep them", lambda: save_rules([*rules, *missing_rules], sheet.version), "primary"
                )

    add_drop_zone("Choose the sheet file", import_file, finish_upload, context.is_editor)
    confirmation_box = add_box("stack")
