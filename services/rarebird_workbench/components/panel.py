"""A page section that loads its data in the background, with loading, loaded and error states."""

from collections.abc import Callable
from functools import partial

from nicegui import background_tasks, ui

from rarebird.errors import InvalidInput, NotReady, RarebirdError, ServiceDown, Unauthorized
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import add_button
from rarebird_workbench.components.layout import add_box, add_callout, add_text
from rarebird_workbench.components.outage import OutageBanner
from rarebird_workbench.error_messages import format_message


class Panel[T]:
    """Runs `load` in a thread, and calls `render` with its result whenever that differs from the last.

    With `in_place`, the body is not cleared first, and `render` updates its earlier elements. `poll_interval`
    is in seconds. An empty `loading_message` hides the spinner. One load runs at a time and stale results are
    discarded, so that reloading on each keystroke does not queue up requests.
    """

    def __init__(
        self,
        load: Callable[[], T],
        render: Callable[[T], object],
        loading_message: str = "Loading…",
        poll_interval: float | None = None,
        in_place: bool = False,
    ) -> None:
        self._load = load
        self._render = render
        self._loading_message = loading_message
        self._in_place = in_place
        self._rendered_data: list[T] = []
        self._is_loading = self._is_stale = False
        self._error_message, self._outage_banner = "", OutageBanner.get_current()
        with add_box("stack panel") as self._container:
            self._status_box, self.body = add_box("stack"), add_box("stack body")
            if poll_interval:
                self.timer = ui.timer(poll_interval, self._start_load, immediate=False)
        self._render_loading()
        self.reload()

    def reload(self, reset: bool = False) -> None:
        """Load again. Meanwhile the content is dimmed or, with `reset`, replaced by the loading message."""
        if reset:
            self._rendered_data = []
            if not self._in_place:
                self.body.clear()
            self._render_loading()
        self._container.props("aria-busy=true")
        self._is_stale = True
        self._start_load()

    def _render_loading(self) -> None:
        self._error_message = ""
        with (
            self._status_box.clear(),
            add_box("waiting" if self._loading_message else "waiting silent").props("role=status"),
        ):
            ui.spinner(size="18px")
            add_text(self._loading_message)

    def _start_load(self) -> None:
        if not self._is_loading:
            self._is_loading = True
            background_tasks.create(self._load_and_render(), name="panel")

    async def _load_and_render(self) -> None:
        result: T | RarebirdError
        try:
            while True:
                self._is_stale = False
                try:
                    result = await run_in_thread(self._load)
                except RarebirdError as error:
                    result = error
                if self._container.is_deleted:
                    return
                if not self._is_stale:
                    break
        finally:
            self._is_loading = False
        if "aria-busy" in self._container.props:
            self._container.props(remove="aria-busy")
        if isinstance(result, RarebirdError):
            self._render_error(result)
        else:
            self._render_data(result)

    def _render_data(self, data: T) -> None:
        self._error_message = ""
        self._outage_banner.remove_failure(self._container)
        if self._status_box.default_slot.children:
            self._status_box.clear()
        if self._rendered_data != [data]:
            self._rendered_data = [data]
            with self.body if self._in_place else self.body.clear():
                self._render(data)

    def _render_error(self, error: RarebirdError) -> None:
        if self._error_message == str(error):
            return
        self._error_message, self._rendered_data = str(error), []
        if not self._in_place:
            self.body.clear()
        self._outage_banner.remove_failure(self._container)
        retry = partial(self.reload, reset=True)
        with self._status_box.clear():
            if isinstance(error, Unauthorized):
                ui.navigate.reload()
            elif isinstance(error, InvalidInput | NotReady):
                add_callout(format_message(error), "warn")
            elif isinstance(error, ServiceDown):
                self._outage_banner.add_failure(self._container, format_message(error), retry)
                if self._loading_message:
                    add_text("This could not be loaded, because a service is down.", "quiet")
            else:
                with add_callout(format_message(error), "bad"):
                    add_button("Try again", retry)
