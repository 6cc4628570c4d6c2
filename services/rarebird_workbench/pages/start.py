"""Start page: create a project, import its files, and show the recommended next step."""

from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple

from nicegui import ui

from rarebird.errors import Conflict
from rarebird.formatting import format_count
from rarebird.sample import sample_file
from rarebird.schemas.access import AuditLogEntry, Key, KeyRole
from rarebird.schemas.projects import ImportReport, Project
from rarebird.schemas.releases import ReleaseInfo
from rarebird_workbench import formatting
from rarebird_workbench.calls import create_client, run_in_thread
from rarebird_workbench.components.controls import (
    add_button,
    add_download_button,
    add_link_button,
    add_text_input,
    show_notification,
)
from rarebird_workbench.components.layout import (
    add_badge,
    add_box,
    add_card,
    add_empty_state,
    add_heading,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.quality import choose_next_action
from rarebird_workbench.components.quality_card import AuditedScenario, load_audits
from rarebird_workbench.components.sheet_import import render_sheet_import
from rarebird_workbench.components.uploads import ColumnFields, add_drop_zone
from rarebird_workbench.page_context import PageContext, build_page_url

_MAX_LISTED_CHANGES = 8


class NextStep(NamedTuple):
    """A recommended action, with a link to `page`."""

    title: str
    detail: str
    page: str
    label: str
    query: tuple[tuple[str, object], ...] = ()


def get_next_step(
    project: Project, newest_release: ReleaseInfo | None, scenarios: Sequence[AuditedScenario] = ()
) -> NextStep:
    """Return the first step of the workflow that the project has not completed.

    Once `newest_release` is live, that is the next action of the first of its `scenarios` to need an audit.
    """
    if not project.posts:
        detail = "Rarebird learns from ordinary posts, with no labels. Drop in a file below, or collect some."
        return NextStep("Add posts", detail, "scenarios", "Collect posts")
    if not project.scenarios:
        detail = "Describe the event in a sentence, or drop in a sheet of rules below."
        return NextStep("What are you looking for?", detail, "scenarios", "Start a scenario")
    if newest_release is None:
        detail = "Training turns your rules into a model that also finds the posts that they miss."
        return NextStep("Train a first release", detail, "releases", "Go to training")
    if newest_release.provenance.sheet_version != project.sheet_version:
        return NextStep(
            "Train again",
            f"The sheet has changed since release {newest_release.id}.",
            "releases",
            "Go to training",
        )
    if not newest_release.live:
        detail = " ".join(["It did not go live by itself.", *newest_release.holds])
        return NextStep(f"Decide on release {newest_release.id}", detail, "releases", "Compare the releases")
    for scenario, audit in scenarios:
        if not (gate := scenario.gate).certified or gate.due:
            action = choose_next_action(scenario, audit)
            query = (("scenario", gate.scenario), *action.query.items())
            return NextStep(f"Certify {gate.scenario}", action.detail, action.page, action.label, query)
    return NextStep("Watch the alerts", "Every scenario is certified.", "alerts", "Go to the alerts")


def render_page(context: PageContext) -> None:
    """Render the next step, the upload cards and the recent changes."""
    _StartPage(context)


class _StartPage:
    def __init__(self, context: PageContext) -> None:
        self._context, client = context, context.client
        self._count_badges: list[tuple[ui.element, Callable[[Project], str]]] = []
        self._next_step_panel = Panel(self._load_next_step, self._render_next_step)
        with add_box("thirds"):
            description = "CSV, Excel or JSON Lines, zipped with gzip or not. Only a text column is needed."
            with self._add_file_card(
                "Posts",
                description,
                lambda project: format_count(project.posts, "post") * bool(project.posts),
            ):
                add_drop_zone(
                    "Choose the posts file", self._import_posts, self._reload_panels, context.is_editor
                )
                self._add_template_link("posts", "posts-template.csv")
                self._column_fields = ColumnFields()
            description = "Optional. With a list of companies, only posts that mention one can alert."
            with self._add_file_card(
                "Entities",
                description,
                lambda project: format_count(project.entities, "entity", "entities") * bool(project.entities),
            ):
                add_drop_zone(
                    "Choose the entities file", client.import_entities, self._reload_panels, context.is_editor
                )
                self._add_template_link("entities", "entities-template.csv")
            description = (
                "Excel or CSV, with one rule to a row. It replaces the sheet, whose history is kept."
            )
            with self._add_file_card(
                "Sheet",
                description,
                lambda project: format_count(project.rules, "rule") * bool(project.rules),
            ):
                render_sheet_import(context, self._reload_panels)
                self._add_template_link("sheet", "rules-template.xlsx")
        with add_card("Recent changes"):
            self._changes_panel = Panel(lambda: client.list_changes(_MAX_LISTED_CHANGES), _render_changes)

    def _add_file_card(
        self, title: str, description: str, format_badge: Callable[[Project], str]
    ) -> ui.element:
        with add_card() as card:
            card.props["aria-label"] = title
            with add_box("line spread"):
                add_heading(title)
                self._count_badges.append((add_box(""), format_badge))
            add_text(description, "quiet about")
        return card

    def _add_template_link(self, file_label: str, template: str) -> None:
        add_download_button(
            f"Template for the {file_label}", self._context.build_url(f"files/{template}"), "quiet"
        )

    def _import_posts(self, file: BinaryIO) -> ImportReport:
        report = self._context.client.import_posts(file, **self._column_fields.get_values())
        self._context.client.warm_caches()
        return report

    def _reload_panels(self) -> None:
        self._next_step_panel.reload()
        self._changes_panel.reload()

    def _load_next_step(self) -> tuple[Project, NextStep]:
        client = self._context.client
        if not (project := client.get_project()).newest_release:
            return project, get_next_step(project, None)
        release = client.get_release()
        if not (release.live or release.holds):
            # It was rolled back, so it needs no promotion decision.
            release = client.get_release(project.live_release)
        return project, get_next_step(project, release, load_audits(client, release))

    def _render_next_step(self, project_and_step: tuple[Project, NextStep]) -> None:
        project, step = project_and_step
        for badge_box, format_badge in self._count_badges:
            with badge_box.clear():
                add_badge(format_badge(project) or "None yet", "good" if format_badge(project) else "")
        with add_box("card next line", "section").props('aria-label="Next step"'):
            with add_box("grow wraps"):
                add_text("Next step", "label")
                add_heading(step.title)
                add_text(step.detail)
            if not (project.posts or project.rules or project.entities):
                add_button("Try the synthetic sample", self._load_sample, enabled=self._context.is_editor)
            url = self._context.build_url(step.page, **dict(step.query))
            add_link_button(step.label, url, "primary", "arrow_forward")

    async def _load_sample(self) -> None:
        client = self._context.client
        await run_in_thread(client.import_posts, sample_file("train.jsonl.gz"))
        await run_in_thread(client.import_entities, sample_file("entities.csv"))
        with sample_file("rules.xlsx").open("rb") as file:
            await run_in_thread(client.import_sheet, file, 0)
        show_notification("The sample is loaded. Its companies and events are invented.")
        self._reload_panels()


def _render_changes(changes: list[AuditLogEntry]) -> None:
    if not changes:
        add_text("Nothing yet. Every change to the project is listed here.", "quiet")
    with add_box("list"):
        for change in changes:
            with add_box("line"):
                add_text(f"{change.who} {change.what}", "grow wraps")
                add_text(formatting.format_timestamp(change.at), "quiet small")


def render_new_project_form(api_key: str, key: Key, projects: Sequence[Project]) -> None:
    """Render the form, or an explanation if `key` lacks the editor role. `api_key` is its secret."""

    async def create_project() -> None:
        project_name = name_input.value.strip()
        if any(project.name == project_name for project in projects):
            raise Conflict(f"There is already a project `{project_name}`. Choose another “Project name”.")
        with create_client(api_key, project_name) as client:
            await run_in_thread(client.create_project)
        ui.navigate.to(build_page_url(project_name, "start"))

    if not key.has_role(KeyRole.EDITOR):
        with add_card():
            add_empty_state(
                "lock",
                "Your key cannot make a project",
                "Ask an admin for an editor's key, or for a project to read.",
            )
        return
    with add_card("Name the project", "narrow"):
        add_text("Next you will drop in a file of posts, or try the synthetic sample.", "quiet")
        name_input = add_text_input("Project name", placeholder="Customer news").props("autofocus")
        with add_box("line"):
            create_button = add_button("Create the project", create_project, "primary")
        name_input.on("keydown.enter", js_handler=f"() => getHtmlElement({create_button.id}).click()")
