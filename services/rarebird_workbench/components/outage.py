"""The banner that reports an outage once, however many panels of the page it affects."""

from collections.abc import Callable
from typing import Self

from nicegui import app, ui

from rarebird_workbench.components.controls import add_button
from rarebird_workbench.components.layout import add_box, add_callout

_STORAGE_KEY = "outage_banner"


class OutageBanner:
    """Renders the current page's banner, which is empty until a panel reports a failure."""

    def __init__(self) -> None:
        self._box = add_box("stack")
        self._failures: dict[ui.element, tuple[str, Callable[[], object]]] = {}
        app.storage.client[_STORAGE_KEY] = self

    @classmethod
    def get_current(cls) -> Self:
        """Return the banner of the page whose NiceGUI context is active."""
        banner: Self = app.storage.client[_STORAGE_KEY]
        return banner

    def add_failure(self, element: ui.element, message: str, retry: Callable[[], object]) -> None:
        """Show `message` until `remove_failure(element)`. The banner's button calls every `retry`."""
        self._set_failures(self._failures | {element: (message, retry)})

    def remove_failure(self, element: ui.element) -> None:
        """Remove the failure of `element`, if any, and those of deleted elements."""
        self._set_failures(
            {
                key: failure
                for key, failure in self._failures.items()
                if not (key is element or key.is_deleted)
            }
        )

    def _format_messages(self) -> str:
        return "\n".join(dict.fromkeys(message for message, _ in self._failures.values()))

    def _set_failures(self, failures: dict[ui.element, tuple[str, Callable[[], object]]]) -> None:
        shown_text, self._failures = self._format_messages(), failures
        if (text := self._format_messages()) != shown_text:
            self._box.clear()
            if text:
                with self._box, add_callout(text, "bad"):
                    add_button("Try again", self._retry_all)

    def _retry_all(self) -> None:
        failures = self._failures
        self._set_failures({})
        for element, (_, retry) in failures.items():
            if not element.is_deleted:
                retry()
