"""Entities page: the tracked entities with their hit counts, and frequent untracked tags."""

import asyncio
import heapq
from dataclasses import replace
from functools import partial

from nicegui import ui

from rarebird.errors import InvalidInput
from rarebird.formatting import format_count
from rarebird.posts.entity import Entity, EntityList
from rarebird.posts.entity_fields import parse_aliases, parse_groups, parse_handles, parse_name, parse_tickers
from rarebird.posts.names import Merge, merge_rows
from rarebird.schemas.projects import EntityHits, EntityVersion
from rarebird_workbench import formatting
from rarebird_workbench.browser_state import bind_to_url
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import (
    add_button,
    add_form_buttons,
    add_icon_button,
    add_text_input,
    open_confirm_dialog,
    open_dialog,
    show_notification,
)
from rarebird_workbench.components.grid import Grid, Row, define_column, define_count_column
from rarebird_workbench.components.history import render_version_line
from rarebird_workbench.components.layout import (
    add_box,
    add_callout,
    add_card,
    add_empty_state,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.uploads import add_drop_zone
from rarebird_workbench.edits import save_row
from rarebird_workbench.page_context import PageContext

# A project may track 500,000 entities. Those beyond this limit are reached by searching.
_MAX_LISTED_ENTITIES = 2000
_FIELD_PREFIXES = {"aliases": "", "handles": "@", "tickers": "$", "groups": ""}
_FIELD_PARSERS = {
    "aliases": parse_aliases,
    "handles": parse_handles,
    "tickers": parse_tickers,
    "groups": parse_groups,
}


def _format_cell(entity: Entity, field: str) -> str:
    if field == "name":
        return entity.name
    return (" " if _FIELD_PREFIXES[field] else "; ").join(
        _FIELD_PREFIXES[field] + value for value in getattr(entity, field)
    )


def replace_cell(entity: Entity, field: str, text: str) -> Entity:
    """Return `entity` with `field` parsed from `text`. Raises `InvalidInput` for an empty name.

    Aliases and groups are separated by semicolons only, since a name may contain a comma. Handles and tickers
    may also be separated by commas or spaces.
    """
    if field == "name":
        if not parse_name(text):
            raise InvalidInput("An entity needs a name.")
        return replace(entity, name=parse_name(text))
    return replace(entity, **{field: _FIELD_PARSERS[field](text.split(";"))})  # type: ignore[arg-type]


class UnconfirmedMerge(InvalidInput):
    """The entity being saved has the name or a ticker of the entity `entity_name`."""

    def __init__(self, merge: Merge, remedy: str) -> None:
        super().__init__(
            f"`{merge.row_name}` shares {merge.shared_key} with `{merge.entity_name}`, "
            f"and the two would become one. Nothing was saved. {remedy}"
        )
        self.entity_name = merge.entity_name


def check_merge(entities: list[Entity], new_entity: Entity, is_edit: bool, merge_target: str | None) -> None:
    """Raise `UnconfirmedMerge` if `new_entity` would merge into any entity but `merge_target`.

    `new_entity` must be an element of `entities`.
    """
    for merge in merge_rows([new_entity], [entity for entity in entities if entity is not new_entity]).merges:
        if merge.entity_name != merge_target:
            remedy = "remove one of them first" if is_edit else "confirm the merge"
            raise UnconfirmedMerge(merge, f"Change the name or ticker, or {remedy}.")


def render_page(context: PageContext) -> None:
    """Load the entity list and render its editor."""
    Panel(
        context.client.get_entities,
        lambda entity_list: _EntitiesPage(context, entity_list),
        "Loading the entities…",
    )


class _EntitiesPage:
    def __init__(self, context: PageContext, entity_list: EntityList) -> None:
        self._context, self._client, self._entity_list = context, context.client, entity_list
        self._hit_counts: dict[str, int] | None = None
        self._visible_entities: dict[str, Entity] = {}
        self._selected_name = ""
        self._save_lock = asyncio.Lock()
        with add_box("line toolbar"):
            self._search_input = add_text_input("Find an entity", context.query.get("search", ""))
            bind_to_url(search=self._search_input.props("clearable debounce=150"))
            add_box("grow")
            self._remove_button = add_button("Remove", self._open_remove_dialog, "danger", enabled=False)
            self._undo_button = add_icon_button("Undo the last change", "undo", self._undo_last_change, False)
            add_button("History", self._open_history_dialog, icon="history")
            add_button("Export", self._download_entities, icon="download")
            add_button("Import", self._open_import_dialog, icon="upload_file", enabled=context.is_editor)
            add_button(
                "Add an entity",
                lambda: self._open_add_dialog(Entity("")),
                "primary",
                "add",
                context.is_editor,
            )
        columns = [
            define_column("name", "Name", 160, flex=3, editable=context.is_editor),
            define_column(
                "aliases",
                "Aliases",
                100,
                flex=2,
                editable=context.is_editor,
                headerTooltip="Separate them with ;",
            ),
            define_column("handles", "Handles", 100, flex=2, editable=context.is_editor),
            define_column("tickers", "Tickers", 90, editable=context.is_editor),
            define_column(
                "groups",
                "Groups",
                90,
                flex=2,
                editable=context.is_editor,
                headerTooltip="Separate them with ;",
            ),
            define_count_column("posts", "Posts"),
        ]
        with add_box("split slim fill"):
            with add_box("stack"):
                with add_card(classes="grow") as self._empty_state:
                    detail = "Any post can alert. Add entities to hear only of the companies that you track."
                    add_empty_state("business", "No entities", detail)
                with add_box("grid-container") as self._grid_container:
                    self._grid = Grid("Entities", columns, self._edit_cell, self._select_row)
                self._summary = add_text("", "quiet small")
                self._rows_panel = Panel(self._search_entities, self._render_rows, "Listing…")
            with add_card("Frequent, but not tracked", "scrolls"):
                self._hits_panel = Panel(self._load_hits, self._render_hits, "Counting mentions…")
        self._search_input.on_value_change(lambda: self._rows_panel.reload())

    def _search_entities(self) -> tuple[EntityList, int, list[Entity], list[Row], object]:
        """Return (entity list, match count, top matches, grid rows, sentinel).

        The sentinel is unique, which forces a re-render and so reverts a cell whose edit was rejected.
        """
        entity_list, hit_counts = self._entity_list, self._hit_counts
        query = (self._search_input.value or "").strip().lstrip("@$").casefold()
        matches = [
            entity
            for entity in entity_list.entities
            if query
            in "\n".join(
                (entity.name, *entity.aliases, *entity.handles, *entity.tickers, *entity.groups)
            ).casefold()
        ]
        top_entities = heapq.nlargest(
            _MAX_LISTED_ENTITIES, matches, key=lambda entity: (hit_counts or {}).get(entity.name, 0)
        )
        rows = [
            {"id": entity.name, "posts": None if hit_counts is None else hit_counts.get(entity.name, 0)}
            | {field: _format_cell(entity, field) for field in ("name", *_FIELD_PREFIXES)}
            for entity in top_entities
        ]
        return entity_list, len(matches), top_entities, rows, object()

    def _render_rows(self, result: tuple[EntityList, int, list[Entity], list[Row], object]) -> None:
        entity_list, match_count, top_entities, rows, _ = result
        self._visible_entities = {entity.name: entity for entity in top_entities}
        self._empty_state.set_visibility(not entity_list.entities)
        self._grid_container.set_visibility(bool(entity_list.entities))
        self._grid.set_rows(rows)
        self._undo_button.set_enabled(self._context.is_editor and entity_list.version > 0)
        self._select_row(self._selected_name)
        total = format_count(len(entity_list.entities), "entity", "entities")
        truncation_note = f" · the {_MAX_LISTED_ENTITIES:,} with most posts are listed" * (
            match_count > _MAX_LISTED_ENTITIES
        )
        hint = " · double-click a cell to edit it" * self._context.is_editor
        self._summary.text = f"{total}{truncation_note or hint}" if entity_list.entities else ""

    def _load_hits(self) -> EntityHits:
        return self._client.get_entity_hits() if self._context.project.posts else EntityHits([], [])

    def _render_hits(self, hits: EntityHits) -> None:
        self._hit_counts = {entity_hits.name: entity_hits.posts for entity_hits in hits.entities}
        self._rows_panel.reload()
        if not hits.untracked:
            add_text("Handles and cashtags that your posts use often will be listed here.", "quiet")
        with add_box("list compact"):
            for tag in hits.untracked:
                with add_box("line tight"):
                    add_text(tag.name, "clip grow")
                    add_text(format_count(tag.posts, "post"), "quiet small")
                    entity = replace_cell(
                        Entity(tag.name.lstrip("@$")),
                        "tickers" if tag.name[0] == "$" else "handles",
                        tag.name,
                    )
                    add_icon_button(
                        f"Track {tag.name}",
                        "add",
                        partial(self._open_add_dialog, entity),
                        self._context.is_editor,
                    )

    def _select_row(self, name: str) -> None:
        self._selected_name = name
        self._remove_button.set_enabled(self._context.is_editor and name in self._visible_entities)

    async def _edit_cell(self, row_id: str, field: str, text: str) -> None:
        try:
            await self._save_entity(
                self._visible_entities[row_id], replace_cell(self._visible_entities[row_id], field, text)
            )
        finally:
            self._rows_panel.reload()

    async def _save_entity(
        self, old_entity: Entity | None, new_entity: Entity | None, merge_target: str | None = None
    ) -> None:
        notes: list[str] = []

        def load() -> tuple[int, list[Entity]]:
            self._entity_list = self._client.get_entities()
            return self._entity_list.version, self._entity_list.entities

        def save(entities: list[Entity], version: int) -> None:
            if new_entity:
                check_merge(entities, new_entity, old_entity is not None, merge_target)
            report = self._client.save_entities(entities, replace=True, base_version=version)
            notes.extend(report.notes[1:])  # The first is the entity count, which the page already shows.

        async with self._save_lock:
            had_conflict = await run_in_thread(
                save_row,
                old_entity,
                new_entity,
                (self._entity_list.version, self._entity_list.entities),
                load,
                save,
            )
            await self._reload_entities()
        conflict_note = " Somebody else had also changed the list, and their changes are kept." * had_conflict
        show_notification(f"Saved. It applies to new posts at once.{conflict_note}")
        if notes:
            ui.notify(" ".join(notes), icon="warning", classes="toast", close_button="Close", timeout=15000)

    async def _reload_entities(self) -> None:
        self._entity_list = await run_in_thread(self._client.get_entities)
        self._rows_panel.reload()
        self._hits_panel.reload()

    async def _restore_version(self, version: int) -> None:
        """Raises `Conflict` if the list has changed since this page loaded it."""
        async with self._save_lock:
            try:
                report = await run_in_thread(
                    self._client.restore_entities, version, self._entity_list.version
                )
            finally:
                await self._reload_entities()
        show_notification(
            f"Restored version {version}: {formatting.format_import_report(report) or 'no change'}."
        )

    async def _undo_last_change(self) -> None:
        await self._restore_version(self._entity_list.version - 1)

    async def _download_entities(self) -> None:
        ui.download.content(await run_in_thread(self._client.export_entities, "xlsx"), "entities.xlsx")

    def _open_history_dialog(self) -> None:
        async def restore_version(version: int) -> None:
            dialog.close()
            await self._restore_version(version)

        def render_versions(versions: list[EntityVersion]) -> None:
            if not versions:
                add_text("Nothing has been saved yet.", "quiet")
            with add_box("list"):
                for version in versions:
                    summary = version.changes or format_count(version.entities, "entity", "entities")
                    on_restore = None if version is versions[0] else partial(restore_version, version.version)
                    render_version_line(self._context, version, summary, on_restore)

        with open_dialog("History of the entities", wide=True) as dialog:
            Panel(self._client.list_entity_versions, render_versions)

    def _open_add_dialog(self, initial_entity: Entity) -> None:
        merge_target: str | None = None

        async def add_entity() -> None:
            nonlocal merge_target
            entity = initial_entity
            for field, text_input in inputs.items():
                entity = replace_cell(entity, field, text_input.value)
            try:
                await self._save_entity(None, entity, merge_target if confirmation.value else None)
            except UnconfirmedMerge as error:
                merge_target = error.entity_name
                confirmation.text, confirmation.value = f"Merge into {merge_target}", False
                confirmation.set_visibility(True)
                raise

        placeholders = {
            "name": "Acme Inc.",
            "aliases": "Acme; Acme Group",
            "handles": "@acme",
            "tickers": "$ACME",
            "groups": "Nordics; Energy",
        }
        with open_dialog("Add an entity") as dialog:
            if not self._entity_list.entities:
                add_callout(
                    "Once a project has entities, only posts that mention one of them can raise an alert.",
                    "warn",
                )
            inputs = {
                field: add_text_input(field.capitalize(), _format_cell(initial_entity, field), placeholder)
                for field, placeholder in placeholders.items()
            }
            inputs["name"].props("autofocus")
            confirmation = ui.checkbox().props("dense")
            confirmation.set_visibility(False)
            add_form_buttons(dialog, "Add the entity", add_entity)

    def _open_remove_dialog(self) -> None:
        entity = self._visible_entities[self._selected_name]
        open_confirm_dialog(
            f"Remove {entity.name}?",
            "It will raise no new alerts. Its stored alerts stay, and Undo brings it back.",
            "Remove the entity",
            lambda: self._save_entity(entity, None),
        )

    def _open_import_dialog(self) -> None:
        with open_dialog("Import entities"):
            add_text(
                "An Excel or CSV file with a name column, and any of aliases, handles, ticker and group. "
                "It adds to the list.",
                "quiet",
            )
            add_drop_zone(
                "Choose the entities file", self._client.import_entities, self._reload_entities, True
            )
