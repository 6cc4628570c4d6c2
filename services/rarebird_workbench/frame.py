"""The layout shared by all pages: project selector, navigation and account controls."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastapi import Request
from nicegui import ui

from rarebird.schemas.access import Key, KeyRole
from rarebird.schemas.projects import Project
from rarebird_workbench.components.controls import (
    add_disclosure_button,
    add_icon_button,
    add_link_button,
    add_select,
)
from rarebird_workbench.components.layout import add_badge, add_box, add_text
from rarebird_workbench.components.outage import OutageBanner
from rarebird_workbench.page_context import PageContext, build_page_url
from rarebird_workbench.pages import (
    alerts,
    connections,
    entities,
    explore,
    releases,
    review,
    rules,
    scenarios,
    start,
)


class Page(NamedTuple):
    """A navigation entry, and the function that renders its content."""

    title: str
    icon: str
    description: str
    render: Callable[[PageContext], None]


PAGES = {
    "start": Page("Start", "flag", "Bring in posts, entities and a sheet of rules.", start.render_page),
    "scenarios": Page(
        "Scenarios",
        "lightbulb_outline",
        "Describe an event, and see its first alerts.",
        scenarios.render_page,
    ),
    "rules": Page("Rules", "rule", "Queries, patterns and descriptions of each scenario.", rules.render_page),
    "entities": Page(
        "Entities", "business", "The companies or other subjects that you track.", entities.render_page
    ),
    "explore": Page(
        "Explore", "explore", "Read a chosen post, and write the rule that it calls for.", explore.render_page
    ),
    "review": Page(
        "Review", "fact_check", "Answer yes or no, to teach the model or to measure it.", review.render_page
    ),
    "releases": Page(
        "Releases", "layers", "Train a model, see what it promises, and put it live.", releases.render_page
    ),
    "alerts": Page(
        "Alerts", "notifications_none", "What the live release has found, by story.", alerts.render_page
    ),
    "connections": Page(
        "Connections", "swap_horiz", "Where posts come from, and where stories go.", connections.render_page
    ),
}
_TOGGLE_THEME_JS = """() => {
  const theme = Quasar.Dark.isActive ? "light" : "dark";
  emit(theme === "dark");
  document.cookie = `rarebird_theme=${theme}; path=/; max-age=31536000; samesite=lax`;
}"""


def render_frame(
    request: Request,
    projects: Sequence[Project],
    project_name: str,
    page_name: str,
    title: str,
    description: str,
) -> ui.element:
    """Render the sidebar and header, and return the container for the page's content.

    An empty `project_name` omits the navigation links.
    """
    key: Key = request.state.key
    ui.page_title(f"{title} · Rarebird")
    dark_mode = ui.dark_mode({"dark": True, "light": False}.get(request.cookies.get("rarebird_theme", "")))
    with add_box("side", "aside"):
        ui.link("Rarebird", "/").classes("brand")
        add_text(project_name, "phone-only quiet clip grow")
        add_disclosure_button("Menu", "menu", ".side")
        if names := [project.name for project in projects]:
            project_select: ui.select = add_select(
                "Project",
                names,
                project_name if project_name in names else None,
                lambda: ui.navigate.to(build_page_url(project_select.value, page_name or "start")),
            )
        with add_box("pages", "nav").props("aria-label=Pages"):
            for name, definition in PAGES.items() if project_name else ():
                with ui.link(target=build_page_url(project_name, name)).props(
                    "aria-current=page" * (name == page_name)
                ):
                    ui.icon(definition.icon)
                    add_text(definition.title, tag="span")
        if project_name and key.has_role(KeyRole.EDITOR):
            add_link_button("New project", "/new", "quiet", "add")
        with add_box("line tight account"):
            with add_box("grow"):
                add_text(key.name, "strong clip")
                add_text(key.role.capitalize(), "quiet small")
            add_icon_button("Switch between light and dark", "contrast", lambda: None).on(
                "click", lambda e: dark_mode.set_value(bool(e.args)), js_handler=_TOGGLE_THEME_JS
            )
            with ui.element("form").props("method=post action=/sign-out"):
                add_icon_button("Sign out", "logout", lambda: None).props("type=submit")
    with add_box("main") as main, add_box("line title", "header"):
        add_text(title, tag="h1")
        add_text(description, "quiet grow subtitle")
        if not key.has_role(KeyRole.EDITOR):
            add_badge("Read only")
    with main:
        OutageBanner()
    return main
