"""An editable grid of plain-text cells. Row updates preserve scroll position, sort order and focus."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from rarebird_workbench.components.controls import wrap_handler

Row = dict[str, Any]


def define_column(field: str, title: str, width: int, **options: object) -> Row:
    """Return an AG Grid column definition. With a `flex` option, `width` is the minimum width."""
    return {
        "field": field,
        "headerName": title,
        "minWidth" if "flex" in options else "width": width,
        **options,
    }


def define_count_column(field: str, title: str) -> Row:
    """Return the definition of a right-aligned column with thousands separators."""
    return define_column(
        field, title, 80, type="rightAligned", **{":valueFormatter": "p => p.value?.toLocaleString('en')"}
    )


class Grid:
    """Each row needs an `id`. The callbacks are `on_edit(row_id, field, value)` and `on_select(row_id)`."""

    def __init__(
        self,
        label: str,
        columns: list[Row],
        on_edit: Callable[[str, str, Any], object],
        on_select: Callable[[str], object],
    ) -> None:
        options = {
            "columnDefs": columns,
            "defaultColDef": {"cellDataType": False, "suppressMovable": True},
            "rowData": [],
            ":getRowId": "p => p.data.id",
            "rowSelection": {"mode": "singleRow", "checkboxes": False, "enableClickSelection": True},
            ":onCellFocused": "p => p.api.getDisplayedRowAtIndex(p.rowIndex ?? -1)?.setSelected(true)",
            "stopEditingWhenCellsLoseFocus": True,
            "animateRows": False,
            "localeText": {"noRowsToShow": "Nothing to show"},
        }
        handle_edit, handle_select = wrap_handler(on_edit), wrap_handler(on_select)
        self.element = ui.aggrid(options, auto_size_columns=False).props("role=region")
        self.element.props["aria-label"] = label
        self.element.on(
            "cellValueChanged",
            lambda e: handle_edit(e.args["rowId"], e.args["colId"], e.args.get("newValue") or ""),
            ["rowId", "colId", "newValue"],
        )
        row_node_js = f"getElement({self.element.id}).api.getRowNode(e.rowId)"
        emit_selected_js = f"e => {row_node_js}?.isSelected() && emit(e.rowId)"
        self.element.on("rowSelected", lambda e: handle_select(e.args), js_handler=emit_selected_js)

    def set_rows(self, rows: list[Row]) -> None:
        """Replace the rows, which are matched to the existing ones by `id`."""
        self.element.run_grid_method("setGridOption", "rowData", rows)

    def set_filter(self, text: str) -> None:
        """Show only the rows that contain every word of `text`."""
        self.element.run_grid_method("setGridOption", "quickFilterText", text)

    def clear_selection(self) -> None:
        """Deselect all rows."""
        self.element.run_grid_method("deselectAll")
