"""Buttons, inputs and dialogs. Their handlers report a `RarebirdError` to the user."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from nicegui import ui

from rarebird.errors import RarebirdError, Unauthorized
from rarebird_workbench.components.layout import add_box, add_callout, add_heading, add_text
from rarebird_workbench.error_messages import format_message

ButtonStyle = Literal["primary", "plain", "quiet", "danger"]
_INPUT_PROPS = "outlined dense stack-label"


def show_notification(message: str) -> None:
    """Show a success toast."""
    ui.notify(message, position="bottom", icon="check", classes="toast", timeout=4000)


def wrap_handler(handler: Callable[..., object]) -> Callable[..., Awaitable[None]]:
    """Wrap a sync or async event handler so that a `RarebirdError` is shown as a toast.

    `Unauthorized` reloads the page, which redirects to sign-in. The handler runs in the page's NiceGUI
    context, because it often re-renders the control that triggered it.
    """
    page_client = ui.context.client

    async def run_handler(*args: object) -> None:
        with page_client:
            try:
                if inspect.iscoroutine(result := handler(*args)):
                    await result
            except Unauthorized:
                ui.navigate.reload()
            except RarebirdError as error:
                options: dict[str, Any] = {"icon": "error_outline", "classes": "toast bad", "timeout": 15000}
                ui.notify(format_message(error), close_button="Close", **options)

    return run_handler


def add_button(
    label: str,
    on_click: Callable[[], object],
    style: ButtonStyle = "plain",
    icon: str | None = None,
    enabled: bool = True,
) -> ui.button:
    """Add a button that shows a spinner and ignores clicks while `on_click` runs."""
    run_handler, button = wrap_handler(on_click), ui.button(label, icon=icon, color=None)

    async def handle_click() -> None:
        if button.props.get("loading"):
            return
        button.props("loading")
        try:
            await run_handler()
        finally:
            if not button.is_deleted:
                button.props(remove="loading")

    button.on_click(handle_click).props("no-caps unelevated no-wrap").classes(style).set_enabled(enabled)
    return button


def add_icon_button(label: str, icon: str, on_click: Callable[[], object], enabled: bool = True) -> ui.button:
    """Add an icon-only button. `label` is its tooltip and accessible name."""
    button = add_button("", on_click, "quiet", icon, enabled).classes("icon")
    button.props.update({"aria-label": label, "title": label})
    return button


def add_disclosure_button(label: str, icon: str, selector: str) -> ui.button:
    """Add a button, shown only on a phone, that toggles the class `open` of its ancestor `selector`."""
    toggle_js = f"""({{target}}) => {{
      target.closest("button").ariaExpanded = target.closest("{selector}").classList.toggle("open");
    }}"""
    button = ui.button(label, icon=icon, color=None).props("no-caps unelevated no-wrap aria-expanded=false")
    return button.classes("plain phone-only").on("click", js_handler=toggle_js)


def add_link_button(label: str, url: str, style: ButtonStyle = "plain", icon: str | None = None) -> ui.button:
    """Add a link to `url` that is styled as a button."""
    button = ui.button(label, icon=icon, color=None).props("no-caps unelevated no-wrap").classes(style)
    button.props["href"] = url
    return button


def add_download_button(label: str, url: str, style: ButtonStyle = "plain") -> ui.button:
    """Add a download link. It targets a new tab, or some browsers would close the page's WebSocket."""
    return add_link_button(label, url, style, "download").props("target=_blank")


def add_text_input(
    label: str, value: str = "", placeholder: str | None = None, is_secret: bool = False
) -> ui.input:
    """Add a single-line input, which is masked if `is_secret`."""
    text_input = ui.input(label, value=value, placeholder=placeholder, password=is_secret)
    return text_input.props(
        f"{_INPUT_PROPS} spellcheck=false autocomplete={'new-password' if is_secret else 'off'}"
    )


def add_textarea(label: str, placeholder: str | None = None, value: str = "") -> ui.textarea:
    """Add a multi-line input that grows with its content."""
    return ui.textarea(label, placeholder=placeholder, value=value).props(
        f"{_INPUT_PROPS} autogrow spellcheck=false"
    )


def add_number_input(label: str, value: float | None) -> ui.number:
    """Add a numeric input. It has no bounds, because an out-of-range value would be clamped silently."""
    return ui.number(label, value=value).props(_INPUT_PROPS)


def add_select(
    label: str,
    options: list[Any] | dict[Any, str],
    value: object,
    on_change: Callable[[], object] | None = None,
    **select_options: Any,
) -> ui.select:
    """Add a dropdown. `select_options` are passed to `ui.select`."""
    select = ui.select(options, label=label, value=value, **select_options).props(
        f"{_INPUT_PROPS} options-dense"
    )
    if on_change:
        run_handler = wrap_handler(on_change)
        select.on_value_change(lambda: run_handler())
    return select


@contextmanager
def open_dialog(title: str, wide: bool = False) -> Iterator[ui.dialog]:
    """Open a dialog whose content is built in the `with` block. It is deleted when it closes."""
    with ui.dialog(value=True) as dialog, add_box("card dialog wide" if wide else "card dialog"):
        dialog.props["aria-label"] = title
        with add_box("line spread"):
            add_heading(title)
            add_icon_button("Close", "close", dialog.close)
        yield dialog
    dialog.on("hide", dialog.delete)


def add_form_buttons(
    dialog: ui.dialog, label: str, on_submit: Callable[[], Awaitable[object]], style: ButtonStyle = "primary"
) -> None:
    """Add Cancel and submit buttons to `dialog`, which closes when `on_submit` succeeds.

    A `RarebirdError` is shown in the dialog, which stays open and keeps its input. So does a click
    outside it.
    """
    dialog.props("no-backdrop-dismiss")
    error_box = add_box("stack")

    async def handle_submit() -> None:
        error_box.clear()
        try:
            await on_submit()
        except RarebirdError as error:
            with error_box:
                add_callout(format_message(error), "bad")
        else:
            dialog.close()

    with add_box("line end"):
        add_button("Cancel", dialog.close, "quiet")
        submit_button = add_button(label, handle_submit, style)
    # Enter submits the form, except in a combobox, where it selects an option.
    submit_on_enter_js = (
        f"e => e.target.matches('input:not([role=combobox])') && getHtmlElement({submit_button.id}).click()"
    )
    ui.context.slot.parent.on("keydown.enter", js_handler=submit_on_enter_js)


def open_confirm_dialog(
    question: str,
    detail: str,
    label: str,
    on_confirm: Callable[[], Awaitable[object]],
    style: ButtonStyle = "danger",
) -> None:
    """Ask for confirmation, and run `on_confirm` when the button `label` is clicked."""
    with open_dialog(question) as dialog:
        add_text(detail)
        add_form_buttons(dialog, label, on_confirm, style)
