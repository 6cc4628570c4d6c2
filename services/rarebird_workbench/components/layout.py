"""Containers and text elements, styled by `static/workbench.css`. Text is never interpreted as HTML."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

Tone = Literal["", "good", "warn", "bad", "accent"]
_ICONS = {
    "": "info",
    "accent": "info",
    "good": "check_circle",
    "warn": "warning_amber",
    "bad": "error_outline",
}


def add_box(classes: str, tag: str = "div") -> ui.element:
    """Add a container with the space-separated CSS `classes`."""
    return ui.element(tag).classes(classes)


def add_text(text: str, classes: str = "", tag: str = "div") -> TextElement:
    """Add an element that contains `text`."""
    return TextElement(tag=tag, text=text).classes(classes)


def add_heading(text: str) -> TextElement:
    """Add a section heading."""
    return add_text(text, tag="h2")


def add_badge(text: str, tone: Tone = "") -> TextElement:
    """Add an inline badge."""
    return add_text(text, f"badge {tone}", "span")


def add_certified_badge(certified: bool) -> None:
    """Add a "Certified" or "Not certified" badge."""
    add_badge("Certified" if certified else "Not certified", "good" if certified else "warn")


def add_callout(text: str, tone: Tone = "") -> ui.element:
    """Add a message with an icon. Its ARIA role is `alert` for the tone "bad", otherwise `status`."""
    with add_box(f"note {tone}").props(f"role={'alert' if tone == 'bad' else 'status'}") as callout:
        ui.icon(_ICONS[tone])
        add_text(text, "grow")
    return callout


def add_progress_bar(fraction: float, label: str) -> ui.linear_progress:
    """Add a progress bar filled to `fraction` (0 to 1), with the accessible name `label`."""
    progress_bar = ui.linear_progress(fraction, show_value=False, size="8px").props("rounded")
    progress_bar.props["aria-label"] = label
    return progress_bar


@contextmanager
def add_card(title: str = "", classes: str = "") -> Iterator[ui.element]:
    """Add a card whose content is built in the `with` block. `title` is also its accessible name."""
    with add_box(f"card {classes}", "section") as card:
        if title:
            card.props["aria-label"] = title
            add_heading(title)
        yield card


def add_empty_state(icon: str, title: str, detail: str) -> ui.element:
    """Add an empty-state message. Use the result as a context manager to add action buttons."""
    with add_box("empty") as container:
        ui.icon(icon)
        add_heading(title)
        add_text(detail, "quiet")
    return container
