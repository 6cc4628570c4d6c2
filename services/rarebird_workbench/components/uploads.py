"""A drop zone for file uploads, and the import report shown beneath it."""

import tempfile
from collections.abc import Callable
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Any, BinaryIO

from nicegui import events, ui
from nicegui.elements.upload_files import FileUpload

from rarebird.errors import RarebirdError
from rarebird.schemas.projects import ImportReport
from rarebird_workbench import formatting
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import add_select, add_text_input, wrap_handler
from rarebird_workbench.components.layout import add_box, add_callout, add_text
from rarebird_workbench.error_messages import format_message

_MAX_UPLOAD_BYTES = 4 * 2**30
_DATE_ORDER_LABELS = {"": "Inferred", "day-first": "Day first", "month-first": "Month first"}
_DROP_ZONE_TEMPLATE = """
<div class="zone">
  <q-btn no-caps unelevated class="plain" icon="upload_file" label="{label}" :disable="{disabled}"
         @click="props.pickFiles" />
  <div hidden><q-uploader-add-trigger /></div>
  <span class="quiet small">{{{{ props.isUploading ? props.uploadProgressLabel : "or drop it here" }}}}</span>
</div>
"""


def add_drop_zone(
    label: str, import_file: Callable[[BinaryIO], ImportReport], on_done: Callable[[], object], enabled: bool
) -> None:
    """Add an upload control that calls `import_file` in a thread, shows its report and calls `on_done`.

    `label` is interpolated into a Vue template, so it must never be user input.
    """
    is_file_received = False

    def import_saved_file(path: Path, name: str) -> ImportReport:
        with BufferedReader(raw := FileIO(path)) as file:
            raw.name = name  # The client uses this attribute as the file name in messages.
            return import_file(file)

    async def process_upload(upload: FileUpload) -> None:
        nonlocal is_file_received
        is_file_received = True
        uploader.reset()
        with result_box.clear(), add_box("waiting").props("role=status"):
            ui.spinner(size="18px")
            add_text(f"Reading {upload.name}…")
        try:
            with tempfile.TemporaryDirectory() as directory:
                await upload.save(path := Path(directory) / "upload")
                report = await run_in_thread(import_saved_file, path, upload.name)
        except RarebirdError as error:
            show_error(str(error))
        else:
            if not result_box.is_deleted:
                with result_box.clear():
                    _render_import_report(upload.name, report)
        await run_on_done()

    def show_error(message: str) -> None:
        if not result_box.is_deleted:
            with result_box.clear():
                add_callout(format_message(message, is_about_file=True), "bad")

    def report_failed_upload() -> None:
        # Resetting the zone after a file has arrived can abort its response, which the browser reports too.
        if not is_file_received:
            uploader.reset()
            show_error("The file did not arrive. Reload the page, and try again.")

    def begin_upload() -> None:
        nonlocal is_file_received
        is_file_received = False

    def handle_upload(event: events.UploadEventArguments) -> object:
        return run_upload(event.file)

    run_upload, run_on_done = wrap_handler(process_upload), wrap_handler(on_done)
    uploader = ui.upload(auto_upload=True, max_file_size=_MAX_UPLOAD_BYTES, on_upload=handle_upload).props(
        "flat"
    )
    uploader.on_rejected(
        lambda: show_error(f"Give one file at a time, of up to {_MAX_UPLOAD_BYTES // 2**30} GB.")
    )
    uploader.on("start", begin_upload, []).on("failed", report_failed_upload, []).set_enabled(enabled)
    uploader.add_slot("header", _DROP_ZONE_TEMPLATE.format(label=label, disabled=str(not enabled).lower()))
    result_box = add_box("stack")


def _render_import_report(name: str, report: ImportReport) -> None:
    counts = formatting.format_import_report(report)
    lines = [f"{name}: {counts}." if counts else f"{name} was read.", *report.notes]
    line_numbers_by_error: dict[str, list[int]] = {}
    for line_error in report.faults:
        line_numbers_by_error.setdefault(line_error.error, []).extend(filter(None, [line_error.line]))
    lines += [
        f"Line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}: {error}" if numbers else error
        for error, numbers in line_numbers_by_error.items()
    ]
    text = "\n".join([lines[0], *(format_message(line, is_about_file=True) for line in lines[1:])])
    add_callout(text, "warn" if report.refused or report.removed else "good")


class ColumnFields:
    """The collapsed fields that override the column detection of a posts file."""

    def __init__(self) -> None:
        with ui.expansion("Name the columns").props("dense"), add_box("stack"):
            self._controls = {
                "text_column": add_text_input("Text column", placeholder="Found by itself"),
                "id_column": add_text_input("Id column", placeholder="Found by itself"),
                "date_order": add_select("Date order", _DATE_ORDER_LABELS, ""),
            }

    def get_values(self) -> dict[str, Any]:
        """Return the values as keyword arguments of `Client.import_posts`."""
        return {name: control.value.strip() or None for name, control in self._controls.items()}
