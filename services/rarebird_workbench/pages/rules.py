"""Rules page: the sheet as an editable grid, with the selected rule's preview and analysis."""

import asyncio
import itertools
from collections import defaultdict
from dataclasses import replace

from rarebird.errors import RarebirdError
from rarebird.formatting import format_count
from rarebird.rules.rule import ANCHOR, DESCRIPTION, PATTERN_TYPES, TEXT_TYPES, Rule
from rarebird.rules.schemas import RuleReport, RuleWarningKind, Sheet
from rarebird_workbench import formatting
from rarebird_workbench.browser_state import DraftStore, bind_to_url
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.composer import FIXED_POLARITIES, POLARITY_LABELS, RuleEditor, format_rule
from rarebird_workbench.components.controls import (
    add_button,
    add_download_button,
    add_icon_button,
    add_link_button,
    add_text_input,
    open_dialog,
    show_notification,
)
from rarebird_workbench.components.grid import Grid, Row, define_column, define_count_column
from rarebird_workbench.components.history import render_sheet_history
from rarebird_workbench.components.layout import (
    add_box,
    add_callout,
    add_card,
    add_empty_state,
    add_heading,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.sheet_import import render_sheet_import
from rarebird_workbench.edits import save_row
from rarebird_workbench.page_context import PageContext
from rarebird_workbench.review_round import RoundKind

_WARNING_LABELS = {
    RuleWarningKind.DEAD: "No hits",
    RuleWarningKind.DUPLICATE: "Duplicate",
    RuleWarningKind.HARMFUL: "Often wrong",
}
_EMIT_PATTERN_INPUT_JS = (
    """e => { if (e.target.closest('.ag-cell[col-id="pattern"]')) emit(e.target.value) }"""
)


def render_page(context: PageContext) -> None:
    """Load the sheet and render its editor."""
    Panel(
        lambda: (context.client.get_sheet(), context.client.list_rule_types()),
        lambda sheet_and_types: _RulesPage(context, *sheet_and_types),
        "Loading the sheet…",
    )


def _replace_cell(rule: Rule, column: str, value: str) -> Rule:
    """Return `rule` with the text `value` in the grid's `column`."""
    if column == "scenario":
        return replace(rule, scenario=value)
    if column == "type":
        return replace(rule, type=value, polarity=FIXED_POLARITIES.get(value, rule.polarity))
    if column == "polarity":
        return replace(rule, polarity=1 if value == POLARITY_LABELS[1] else -1)
    if rule.type not in TEXT_TYPES:
        return replace(rule, value_range=value)
    return replace(rule, query=value) if rule.query else replace(rule, pattern=value)


class _RulesPage:
    def __init__(self, context: PageContext, sheet: Sheet, rule_types: list[str]) -> None:
        self._context, self._client, self._sheet = context, context.client, sheet
        self._reports: dict[Rule, list[RuleReport]] = {}
        # Row ids are stable across edits, so that the grid keeps its scroll position and focus.
        self._row_ids = defaultdict[Rule, str](map(str, itertools.count()).__next__)
        self._selected_rule: Rule | None = None
        # Unsaved editor contents, by the rule that they edit. A new rule's key is None.
        self._drafts: dict[Rule | None, Rule] = {}
        self._draft_store = DraftStore(context, "rules", list[tuple[Rule | None, Rule]], self._restore_drafts)
        self._save_lock = asyncio.Lock()
        with add_box("line toolbar"):
            search_input = add_text_input("Find a rule", context.query.get("search", ""))
            add_box("grow")
            self._undo_button = add_icon_button(
                "Undo the last change", "undo", lambda: self._restore_version(self._sheet.version - 1)
            )
            add_button("Add a description", self._start_description, icon="notes", enabled=context.is_editor)
            add_button("History", self._open_history_dialog, icon="history")
            add_button("Import", self._open_import_dialog, icon="upload_file", enabled=context.is_editor)
            add_download_button("Export to Excel", context.build_url("files/rules.xlsx"))
        self._conflicts_panel = Panel(self._list_conflicting_scenarios, self._render_teacher_conflicts, "")
        with add_box("split fill"):
            with add_box("stack"):
                with add_card(classes="grow") as self._empty_state:
                    add_empty_state(
                        "rule",
                        "No rules yet",
                        "Describe the event in a sentence, write a query, or import a sheet.",
                    )
                with add_box("grid-container") as self._grid_container:
                    self._grid = Grid(
                        "Rules", self._define_columns(rule_types), self._edit_cell, self._select_row
                    )
                self._grid_container.on(
                    "input", lambda e: self._preview_typed_pattern(e.args), js_handler=_EMIT_PATTERN_INPUT_JS
                )
                self._grid.element.on(
                    "cellEditingStopped", lambda: self._rule_editor.override_preview(None), []
                )
                self._summary = add_text("", "quiet small")
                self._analysis_panel = Panel(
                    self._load_analysis, self._render_analysis, "Counting each rule's hits…"
                )
            with add_box("card scrolls", "section").props("aria-label=Rule"):
                with add_box("line spread"):
                    self._title = add_heading("")
                    self._new_button = add_button("New rule", lambda: self._select_rule(None), "quiet", "add")
                self._rule_editor: RuleEditor = RuleEditor(
                    context,
                    next(iter(context.project.scenarios), ""),
                    rule_types,
                    self._render_buttons,
                    self._record_draft,
                )
        bind_to_url(search=search_input.props("clearable debounce=150"))
        search_input.on_value_change(lambda event: self._grid.set_filter(event.value or ""))
        self._grid.set_filter(search_input.value)
        self._render_sheet()

    def _list_conflicting_scenarios(self) -> list[str]:
        if not self._context.project.newest_release:
            return []
        described, anchored = (
            {rule.scenario for rule in self._sheet.rules if rule.type == rule_type}
            for rule_type in (DESCRIPTION, ANCHOR)
        )
        return [
            scenario
            for scenario in self._context.project.scenarios
            if scenario in described & anchored and self._client.list_teacher_conflicts(scenario, 1)
        ]

    def _render_teacher_conflicts(self, scenarios: list[str]) -> None:
        if scenarios:
            with add_callout(
                f"The teacher and the rules disagree on posts of {', '.join(scenarios)}.", "accent"
            ):
                url = self._context.build_url("review", scenario=scenarios[0], round=RoundKind.DISAGREEMENTS)
                add_link_button("Settle them", url)

    def _define_columns(self, rule_types: list[str]) -> list[Row]:
        is_editor = self._context.is_editor

        def build_select_options(values: list[str]) -> Row:
            return {
                "editable": is_editor,
                "cellEditor": "agSelectCellEditor",
                "cellEditorParams": {"values": values},
            }

        return [
            define_column(
                "scenario", "Scenario", 116, flex=1, maxWidth=200, editable=is_editor, tooltipField="scenario"
            ),
            define_column("type", "Type", 92, tooltipField="type", **build_select_options(rule_types)),
            define_column("polarity", "Votes", 72, **build_select_options(list(POLARITY_LABELS.values()))),
            define_column(
                "pattern",
                "Query, pattern or range",
                130,
                flex=3,
                editable=is_editor,
                cellClass="mono",
                tooltipField="pattern",
            ),
            define_count_column("hits", "Hits"),
            define_column(
                "verdict", "Weight", 96, cellClassRules={"warned": "data.warned"}, tooltipField="advice"
            ),
        ]

    def _render_buttons(self) -> None:
        with add_box("line"):
            self._submit_button = add_button(
                "", self._submit_rule, "primary", enabled=self._context.is_editor
            )
            self._remove_button = add_button(
                "Remove", self._remove_rule, "danger", enabled=self._context.is_editor
            )
        self._reports_box = add_box("stack")

    def _build_row(self, rule: Rule) -> Row:
        reports = self._reports.get(rule, [])
        flags = [flag for report in reports for flag in report.flags]
        weight = max(
            (report.weight for report in reports if report.weight is not None), key=abs, default=None
        )
        return {
            "id": self._row_ids[rule],
            "scenario": rule.scenario,
            "type": rule.type,
            "polarity": POLARITY_LABELS[rule.polarity],
            "pattern": rule.expression,
            "hits": max((report.hits for report in reports), default=None),
            "verdict": _WARNING_LABELS.get(flags[0].kind, "Check it")
            if flags
            else formatting.format_weight(weight),
            "warned": bool(flags),
            "advice": flags[0].advice if flags else "",
        }

    def _render_sheet(self) -> None:
        rules = self._sheet.rules
        self._empty_state.set_visibility(not rules)
        self._grid_container.set_visibility(bool(rules))
        self._grid.set_rows([self._build_row(rule) for rule in rules])
        summary_parts = [format_count(len(rules), "rule"), f"version {self._sheet.version}"]
        if warning_count := sum(
            any(report.flags for report in self._reports.get(rule, [])) for rule in rules
        ):
            summary_parts.append(f"{warning_count:,} with a warning")
        if self._context.is_editor:
            summary_parts.append("double-click to edit")
        self._undo_button.set_enabled(self._context.is_editor and self._sheet.version > 1)
        self._summary.text = " · ".join(summary_parts) if rules else ""
        self._render_selected_rule()

    def _render_selected_rule(self) -> None:
        has_selection = self._selected_rule is not None
        self._title.text, self._submit_button.text = (
            ("This rule", "Save the rule") if has_selection else ("New rule", "Add the rule")
        )
        self._new_button.text = "Back to the draft" if None in self._drafts else "New rule"
        self._new_button.set_visibility(has_selection)
        self._remove_button.set_visibility(has_selection)
        reports = self._reports.get(self._selected_rule, []) if self._selected_rule else []
        with self._reports_box.clear():
            for advice in dict.fromkeys(flag.advice for report in reports for flag in report.flags):
                add_callout(advice, "warn")
            for report in reports:
                add_text(
                    f"{report.scenario}: " * (len(reports) > 1) + formatting.format_rule_report(report),
                    "finding",
                )

    def _load_analysis(self) -> list[RuleReport]:
        return self._client.analyse_rules() if self._sheet.rules and self._context.project.posts else []

    def _render_analysis(self, reports: list[RuleReport]) -> None:
        self._reports = {}
        for report in reports:
            self._reports.setdefault(report.rule, []).append(report)
        self._render_sheet()

    def _find_rule(self, row_id: str) -> Rule | None:
        return next((rule for rule in self._sheet.rules if self._row_ids[rule] == row_id), None)

    def _select_row(self, row_id: str) -> None:
        if (rule := self._find_rule(row_id)) != self._selected_rule:
            self._select_rule(rule)

    def _select_rule(self, rule: Rule | None) -> None:
        """Show the draft of `rule` in the editor, or else `rule` itself. None stands for a new rule."""
        self._selected_rule = rule
        blank_rule = Rule(self._rule_editor.scenario_input.value, ANCHOR, 1)
        self._rule_editor.set_rule(self._drafts.get(rule, rule or blank_rule))
        if rule is None:
            self._grid.clear_selection()
        self._render_selected_rule()

    def _record_draft(self) -> None:
        """Store the editor's content. The draft that it shows is last, which `_restore_drafts` relies on."""
        self._drafts.pop(self._selected_rule, None)
        if (draft := self._rule_editor.rule) != self._selected_rule and draft.expression.strip():
            self._drafts[self._selected_rule] = draft
        self._draft_store.save(list(self._drafts.items()))

    def _restore_drafts(self, drafts: list[tuple[Rule | None, Rule]]) -> None:
        """Restore `drafts` and show the last. The draft of a removed rule becomes that of a new one."""
        self._drafts = {rule if rule in self._sheet.rules else None: draft for rule, draft in drafts}
        if self._drafts:
            self._select_rule(next(reversed(self._drafts)))

    def _start_description(self) -> None:
        self._select_rule(None)
        draft = self._rule_editor.rule
        self._rule_editor.set_rule(Rule(draft.scenario, DESCRIPTION, 1, draft.expression))

    def _preview_typed_pattern(self, text: object) -> None:
        if self._selected_rule and self._selected_rule.type in PATTERN_TYPES:
            self._rule_editor.override_preview(_replace_cell(self._selected_rule, "pattern", str(text)))

    async def _edit_cell(self, row_id: str, field: str, value: str) -> None:
        """Save a cell edit. A rejected edit is copied to the rule editor, so that the input is not lost."""
        async with self._save_lock:
            if (old_rule := self._find_rule(row_id)) is None:
                return
            new_rule = _replace_cell(old_rule, field, value)
            try:
                await self._save_rule(old_rule, new_rule)
            except RarebirdError:
                self._select_rule(old_rule if old_rule in self._sheet.rules else None)
                self._rule_editor.set_rule(new_rule)
                raise

    async def _submit_rule(self) -> None:
        # A click can end a cell edit. The editor is read after that edit has been saved.
        async with self._save_lock:
            if self._rule_editor.rule != self._selected_rule:
                await self._save_rule(self._selected_rule, self._rule_editor.get_complete_rule())

    async def _remove_rule(self) -> None:
        async with self._save_lock:
            if self._selected_rule:
                await self._save_rule(self._selected_rule, None)

    async def _save_rule(self, old_rule: Rule | None, new_rule: Rule | None) -> None:
        """Add, replace or remove one rule. The caller holds `_save_lock`."""
        saved_rules: list[Rule] = []

        def save(rules: list[Rule], version: int) -> None:
            self._sheet = self._client.save_sheet(rules, version)
            if new_rule and len(self._sheet.rules) == len(rules):
                saved_rules.append(self._sheet.rules[rules.index(new_rule)])

        def load() -> tuple[int, list[Rule]]:
            self._sheet = self._client.get_sheet()
            return self._sheet.version, self._sheet.rules

        base_sheet = self._sheet
        try:
            had_conflict = await run_in_thread(
                save_row, old_rule, new_rule, (base_sheet.version, base_sheet.rules), load, save
            )
        except RarebirdError:
            if self._selected_rule not in self._sheet.rules:
                self._drafts.pop(self._selected_rule, None)
                self._selected_rule = None
                self._record_draft()
            self._refresh_sheet()
            raise
        if old_rule and saved_rules and old_rule in self._row_ids:
            self._row_ids[saved_rules[0]] = self._row_ids.pop(old_rule)
        self._drafts.pop(old_rule, None)
        if self._selected_rule == old_rule:
            self._select_rule(saved_rules[0] if old_rule and saved_rules else None)
        self._refresh_sheet()
        if self._sheet.version == base_sheet.version:
            show_notification("The sheet already has this rule.")
        else:
            conflict_note = (
                " Somebody else had also changed the sheet, and their changes are kept." * had_conflict
            )
            removal_note = (
                f" Removed “{format_rule(old_rule)}”; Undo brings it back."
                if old_rule and not new_rule
                else ""
            )
            show_notification(f"Saved as version {self._sheet.version}.{removal_note}{conflict_note}")

    def _refresh_sheet(self) -> None:
        self._render_sheet()
        self._analysis_panel.reload()
        self._conflicts_panel.reload()

    async def _reload_sheet(self) -> None:
        self._sheet = await run_in_thread(self._client.get_sheet)
        self._select_rule(None)
        self._refresh_sheet()

    def _open_import_dialog(self) -> None:
        with open_dialog("Import a sheet"):
            add_text("An Excel or CSV file replaces the sheet. The history keeps the old one.", "quiet")
            render_sheet_import(self._context, self._reload_sheet)

    async def _restore_version(self, version: int) -> None:
        """Raises `Conflict` if the sheet has changed since this page loaded it."""
        async with self._save_lock:
            old_sheet = await run_in_thread(self._client.get_sheet, version)
            try:
                saved_sheet = await run_in_thread(
                    self._client.save_sheet, old_sheet.rules, self._sheet.version
                )
            finally:
                await self._reload_sheet()
        show_notification(f"Version {version} is restored, as version {saved_sheet.version}.")

    def _open_history_dialog(self) -> None:
        async def restore_version(version: int) -> None:
            dialog.close()
            await self._restore_version(version)

        with open_dialog("History of the sheet", wide=True) as dialog:
            render_sheet_history(self._context, restore_version)
