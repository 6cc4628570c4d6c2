"""Page state that survives a reload: choices in the URL's query, and drafts in the tab's session storage."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement

from rarebird_workbench.page_context import PageContext

_UPDATE_QUERY_JS = """(parameters => {
  const url = new URL(location);
  for (const [name, values] of Object.entries(parameters)) {
    url.searchParams.delete(name);
    for (const value of values) url.searchParams.append(name, value);
  }
  history.replaceState(null, "", url);
})"""
_READ_TIMEOUT = 30  # seconds


def update_url_query(**parameters: object) -> None:
    """Set `parameters` in the URL, and keep the others. A list repeats one; a falsy value removes it."""
    values_by_name = {
        name: [str(item) for item in (value if isinstance(value, list) else [value]) if item]
        for name, value in parameters.items()
    }
    ui.run_javascript(f"{_UPDATE_QUERY_JS}({json.dumps(values_by_name)})")


def bind_to_url(**controls: ValueElement[Any]) -> None:
    """Keep the value of each of `controls` in the query parameter of the same name."""
    for name, control in controls.items():
        control.on_value_change(lambda event, name=name: update_url_query(**{name: event.value}))


class DraftStore[T]:
    """Keeps one `value_type` value in the browser, where it also survives a restart of the workbench.

    `on_restore` receives the stored value once the page is connected, unless `save` was called first.
    """

    def __init__(
        self, context: PageContext, name: str, value_type: type[T], on_restore: Callable[[T], object]
    ) -> None:
        self._key_js = json.dumps(f"rarebird/{context.key.name}/{context.project.uid}/{name}")
        self._value_type, self._on_restore = value_type, on_restore
        self._is_overwritten = False
        ui.timer(0, self._restore, once=True)

    def save(self, value: T) -> None:
        """Replace the stored value."""
        self._is_overwritten = True
        value_js = json.dumps(msgspec.json.encode(value).decode())
        ui.run_javascript(f"sessionStorage.setItem({self._key_js}, {value_js})")

    async def _restore(self) -> None:
        # The tab may close before it replies, and another version may have stored another type.
        with suppress(TimeoutError, msgspec.DecodeError):
            text = await ui.run_javascript(f"sessionStorage.getItem({self._key_js})", timeout=_READ_TIMEOUT)
            if text and not self._is_overwritten:
                self._on_restore(msgspec.json.decode(text, type=self._value_type))
