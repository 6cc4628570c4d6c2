"""The filter bar of the alerts page. Its values live in the page's URL."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from nicegui import ui
from starlette.datastructures import QueryParams

from rarebird.posts.entity import EntityList
from rarebird_workbench.browser_state import bind_to_url
from rarebird_workbench.components.controls import (
    add_disclosure_button,
    add_number_input,
    add_select,
    add_text_input,
)
from rarebird_workbench.page_context import PageContext

_MAX_ENTITY_OPTIONS = 2000


class AlertFilterBar:
    """Renders one control per alert filter, and calls `on_change` after any of them changes."""

    def __init__(self, context: PageContext, on_change: Callable[[], object]) -> None:
        self._context, query = context, QueryParams(context.query)
        scenario = query.get("scenario", "")
        scenarios = {name: name or "All scenarios" for name in ("", *context.project.scenarios, scenario)}
        search_input = add_text_input("Search", query.get("search", ""), 'word "a phrase" -not')
        self._disclosure_button = add_disclosure_button("Filters", "filter_list", ".filters")
        self._scenario_select = add_select("Scenario", scenarios, scenario)
        self._entity_select, self._group_select = (
            add_select(label, names, names, multiple=True, with_input=True, new_value_mode="add-unique")
            for label, names in (("Entity", query.getlist("entity")), ("Group", query.getlist("group")))
        )
        self._entity_select.classes("wider").set_visibility(bool(context.project.entities))
        self._group_select.set_visibility(bool(self._group_select.value))
        self._controls: dict[str, Any] = {
            "search": search_input.props("debounce=400 clearable").classes("search"),
            "scenario": self._scenario_select,
            "entity": self._entity_select.props("clearable"),
            "group": self._group_select.props("clearable"),
            "since": add_text_input("From (UTC)", query.get("since", "")).props("type=date debounce=400"),
            "until": add_text_input("To (UTC)", query.get("until", "")).props("type=date debounce=400"),
            "min_score": add_number_input("Lowest score", _parse_score(query.get("min_score", ""))).props(
                "step=0.05 debounce=400"
            ),
            "near_misses": ui.checkbox("Near misses", value=query.get("near_misses") == "True").props(
                "dense"
            ),
            "muted": ui.checkbox("Show muted", value=query.get("muted") == "True").props("dense"),
        }
        bind_to_url(**self._controls)
        for control in self._controls.values():
            control.on_value_change(lambda: on_change()).on_value_change(self._show_filter_count)
        self._show_filter_count()

    def get_filters(self) -> dict[str, Any]:
        """Return the filters that are set, as keyword arguments of `Client.iter_alerts`."""
        return {name: control.value for name, control in self._controls.items() if control.value}

    def build_url(self, page: str) -> str:
        """Return the path of `page` in the current project, with the filters as its query string."""
        return f"{self._context.build_url(page)}?{urlencode(self.get_filters(), doseq=True)}".removesuffix(
            "?"
        )

    def set_entities(self, entity_list: EntityList) -> None:
        """Fill the entity and group options. A name beyond `_MAX_ENTITY_OPTIONS` must be typed in full."""
        names = {entity.name for entity in entity_list.entities[:_MAX_ENTITY_OPTIONS]}
        groups = {group for entity in entity_list.entities for group in entity.groups}
        for select, options in ((self._entity_select, names), (self._group_select, groups)):
            select.set_options(sorted({*options, *(select.value or ())}))
        self._group_select.set_visibility(bool(self._group_select.options))

    def add_scenarios(self, names: set[str]) -> None:
        """Offer `names` too. A scenario that was removed from the sheet alerts until the next release."""
        self._scenario_select.set_options(
            dict(self._scenario_select.options) | {name: name for name in sorted(names)}
        )

    def _show_filter_count(self) -> None:
        """Show how many filters are set among those that a phone collapses."""
        filter_count = len(self.get_filters().keys() - {"search"})
        self._disclosure_button.text = f"Filters ({filter_count})" if filter_count else "Filters"


def _parse_score(text: str) -> float | None:
    try:
        return score if 0 <= (score := float(text)) <= 1 else None
    except ValueError:
        return None
