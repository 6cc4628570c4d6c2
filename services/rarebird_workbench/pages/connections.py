"""Connections page: post sources and story destinations, with their health."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from rarebird.errors import Unavailable
from rarebird.formatting import format_count
from rarebird.schemas.alerts import DeadLetter
from rarebird.schemas.connections import (
    Destination,
    Health,
    Source,
)
from rarebird_workbench import formatting
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components import connection_forms as forms
from rarebird_workbench.components.connection_details import render_destination_details, render_source_details
from rarebird_workbench.components.controls import (
    add_button,
    open_confirm_dialog,
    show_notification,
)
from rarebird_workbench.components.layout import (
    add_box,
    add_callout,
    add_card,
    add_empty_state,
    add_heading,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.page_context import PageContext

_POLL_SECONDS, _MAX_DEAD_LETTERS = 2, 10
_SOURCE_TEST_TIMEOUT = 5


def render_page(context: PageContext) -> None:
    """Render the sources, destinations and dead letters."""
    _ConnectionsPage(context)


class _ConnectionList:
    """Re-renders each connection's details but keeps its buttons, one of which may be running a test."""

    def __init__(self, render_empty_state: Callable[[], ui.element]) -> None:
        self._render_empty_state = render_empty_state
        self._empty_state: ui.element | None = None
        self._rows: dict[object, tuple[ui.element, ui.element]] = {}

    def update_rows(self, rows: dict[object, tuple[Callable[[], None], Callable[[], None]]]) -> None:
        """Update the list. `rows` maps a key to (render_details, render_buttons).

        A row's buttons are re-rendered only when its key changes.
        """
        for key in self._rows.keys() - rows.keys():
            self._rows.pop(key)[0].delete()
        for index, (key, (render_details, render_buttons)) in enumerate(rows.items()):
            if key not in self._rows:
                with add_box("stack connection", "article") as row:
                    self._rows[key] = row, add_box("stack tight")
                    with add_box("line"):
                        render_buttons()
                row.move(target_index=index)
            with self._rows[key][1].clear():
                render_details()
        self._empty_state = self._empty_state or self._render_empty_state()
        self._empty_state.set_visibility(not rows)


class _ConnectionsPage:
    def __init__(self, context: PageContext) -> None:
        self._context, self._client, self._is_admin = context, context.client, context.is_admin
        if not self._is_admin:
            add_callout("Only an admin can add, edit, test or remove a connection.")
        render_no_sources = partial(
            add_empty_state,
            "input",
            "No sources",
            "A source reads Bluesky, X or Redis, and every new post is scored.",
        )
        render_no_destinations = partial(
            add_empty_state,
            "send",
            "No destinations",
            "A destination gets each new story, by email, chat, webhook or Redis.",
        )
        self._source_list = _ConnectionList(render_no_sources)
        self._destination_list = _ConnectionList(render_no_destinations)
        with add_box("halves top"):
            with add_box("card", "section").props("aria-label=Sources"):
                with add_box("line spread"):
                    add_heading("Sources")
                    open_form = partial(forms.open_source_dialog, context, lambda _: self._reload_panels())
                    add_button("Add a source", open_form, icon="add", enabled=self._is_admin)
                self._sources_panel = Panel(
                    self._client.list_sources,
                    self._render_sources,
                    poll_interval=_POLL_SECONDS,
                    in_place=True,
                )
            with add_box("card", "section").props("aria-label=Destinations"):
                with add_box("line spread"):
                    add_heading("Destinations")
                    open_dialog = partial(forms.open_destination_dialog, context, self._reload_panels)
                    add_button("Add a destination", open_dialog, icon="add", enabled=self._is_admin)
                self._destinations_panel = Panel(
                    self._client.list_destinations,
                    self._render_destinations,
                    poll_interval=_POLL_SECONDS,
                    in_place=True,
                )
        with add_card("Set aside"):
            Panel(
                lambda: self._client.list_dead_letters(_MAX_DEAD_LETTERS),
                _render_dead_letters,
                poll_interval=5 * _POLL_SECONDS,
            )

    async def _call_and_reload(self, function: Callable[..., object], *args: object) -> None:
        await run_in_thread(function, *args)
        self._reload_panels()

    def _add_remove_button(self, name: str, detail: str, remove: Callable[[str], None]) -> None:
        add_box("grow")
        confirm_removal = partial(
            open_confirm_dialog,
            f"Remove {name}?",
            f"{detail} Its URL and secret are erased, so this cannot be undone.",
            "Remove it",
            partial(self._call_and_reload, remove, name),
        )
        add_button("Remove", confirm_removal, "danger", enabled=self._is_admin)

    def _render_sources(self, sources: list[Source]) -> None:
        def render_buttons(name: str, is_paused: bool) -> None:
            add_button("Test", partial(self._test_source, name), enabled=self._is_admin and not is_paused)
            open_form = partial(forms.open_collection_dialog, self._context, self._reload_panels, [name])
            add_button("Collect posts", open_form, enabled=self._is_admin and not is_paused)
            toggle_pause = partial(self._call_and_reload, self._client.pause_source, name, not is_paused)
            add_button("Resume" if is_paused else "Pause", toggle_pause, enabled=self._is_admin)
            self._add_remove_button(
                name,
                "It stops reading and loses its position in the stream, which Pause would keep.",
                self._client.remove_source,
            )

        self._source_list.update_rows(
            {
                (source.spec.name, source.paused): (
                    partial(render_source_details, source),
                    partial(render_buttons, source.spec.name, source.paused),
                )
                for source in sources
            }
        )

    def _render_destinations(self, destinations: list[Destination]) -> None:
        def render_buttons(name: str, has_failures: bool) -> None:
            add_button("Test", partial(self._test_destination, name), enabled=self._is_admin)
            add_button("Edit", partial(self._open_edit_dialog, name), enabled=self._is_admin)
            if has_failures:
                retry = partial(self._call_and_reload, self._client.retry_deliveries, name)
                add_button("Send the failed ones again", retry, enabled=self._context.is_editor)
            self._add_remove_button(
                name, "Stories that it has not been sent yet are dropped.", self._client.remove_destination
            )

        self._destination_list.update_rows(
            {
                (destination.spec.name, bool(destination.failed)): (
                    partial(render_destination_details, destination),
                    partial(render_buttons, destination.spec.name, bool(destination.failed)),
                )
                for destination in destinations
            }
        )

    async def _test_source(self, name: str) -> None:
        try:
            post_count = await run_in_thread(self._client.test_source, name, _SOURCE_TEST_TIMEOUT)
        except Unavailable:
            sources = await run_in_thread(self._client.list_sources)
            source = next((source for source in sources if source.spec.name == name), None)
            if source is None or source.health not in (Health.OK, Health.SILENT):
                raise
            show_notification(
                f"The source is connected. No post arrived in {_SOURCE_TEST_TIMEOUT} seconds. {source.detail}"
            )
        else:
            show_notification(f"The source works: {format_count(post_count, 'post')} just arrived.")

    async def _test_destination(self, name: str) -> None:
        await run_in_thread(self._client.test_destination, name)
        show_notification("The test message was delivered.")

    def _reload_panels(self) -> None:
        self._sources_panel.reload()
        self._destinations_panel.reload()

    async def _open_edit_dialog(self, name: str) -> None:
        for destination in await run_in_thread(self._client.list_destinations):
            if destination.spec.name == name:
                await forms.open_destination_dialog(self._context, self._reload_panels, destination.spec)


def _render_dead_letters(dead_letters: list[DeadLetter]) -> None:
    add_text(
        "The latest input that could not be read or scored."
        if dead_letters
        else "Nothing. Input that cannot be read or scored is listed here.",
        "quiet",
    )
    with add_box("list"):
        for dead_letter in dead_letters:
            with add_box("stack tight"):
                add_text(formatting.format_sentence(dead_letter.error))
                details = [
                    dead_letter.source,
                    dead_letter.at and formatting.format_timestamp(dead_letter.at),
                    (dead_letter.text or "")[:300],
                ]
                add_text(" · ".join(filter(None, details)), "quiet small clip")
