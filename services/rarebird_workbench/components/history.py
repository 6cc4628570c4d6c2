"""Version histories. The sheet's has a diff for each version."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from rarebird.rules.schemas import SheetDiff, SheetVersion
from rarebird.schemas.projects import EntityVersion
from rarebird_workbench import formatting
from rarebird_workbench.components.composer import format_rule
from rarebird_workbench.components.controls import add_button
from rarebird_workbench.components.layout import add_badge, add_box, add_text
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.page_context import PageContext

_PAGE_SIZE, _MAX_LISTED_CHANGES = 25, 50


def render_version_line(
    context: PageContext,
    version: SheetVersion | EntityVersion,
    summary: str,
    on_restore: Callable[[], object] | None,
) -> ui.element:
    """Render and return the line of one `version`. `on_restore` is None for the current version."""
    with add_box("line") as line:
        add_text(f"Version {version.version}", "strong")
        add_text(
            f"{summary} · {version.who} · {formatting.format_timestamp(version.at)}", "quiet small grow wraps"
        )
        if on_restore:
            add_button("Restore", on_restore, enabled=context.is_editor)
        else:
            add_badge("Current", "accent")
    return line


def render_sheet_history(context: PageContext, on_restore: Callable[[int], object]) -> None:
    """Render the versions, newest first. `on_restore` receives the version number to restore."""

    def render_version(version: SheetVersion, is_current: bool) -> None:
        def toggle_changes() -> None:
            was_open = bool(diff_box.default_slot.children)
            with diff_box.clear():
                if not was_open:
                    Panel(lambda: context.client.diff_sheets(after=version.version), render_sheet_diff)

        with add_box("stack tight"):
            summary = f"{version.added:,} added, {version.removed:,} removed"
            restore = None if is_current else partial(on_restore, version.version)
            with render_version_line(context, version, summary, restore):
                add_button("Changes", toggle_changes, "quiet")
            diff_box = add_box("stack")

    def render_versions(versions: list[SheetVersion]) -> None:
        def render_next_page() -> None:
            start = len(version_list.default_slot.children)
            with version_list:
                for version in versions[start : start + _PAGE_SIZE]:
                    render_version(version, version is versions[0])
            more_button.set_visibility(start + _PAGE_SIZE < len(versions))

        if not versions:
            add_text("Nothing has been saved yet.", "quiet")
        version_list, more_button = add_box("list"), add_button("Older versions", render_next_page)
        render_next_page()

    Panel(context.client.list_sheet_versions, render_versions)


def render_sheet_diff(diff: SheetDiff) -> None:
    """Render the added and the removed rules."""
    with add_box("stack tight"):
        for rules, sign, css_class in ((diff.added, "+", "pro"), (diff.removed, "−", "con")):
            for rule in rules[:_MAX_LISTED_CHANGES]:
                add_text(f"{sign} {format_rule(rule)}", f"chip untruncated {css_class}")
            if len(rules) > _MAX_LISTED_CHANGES:
                add_text(f"and {len(rules) - _MAX_LISTED_CHANGES:,} more", "quiet small")
