"""Scenarios page: start a scenario from a sentence, and follow it to its first alerts and suggested rules."""

from collections.abc import Sequence
from functools import partial

from nicegui import ui

from rarebird.client import Client
from rarebird.errors import Conflict, InvalidInput
from rarebird.posts.post import Post
from rarebird.rules.rule import ALL, DESCRIPTION, ENTITY_PLACEHOLDER, PATTERN_TYPES, Rule
from rarebird.schemas.alerts import Alert
from rarebird.schemas.projects import resolve_scenario_name
from rarebird.schemas.releases import Job, ReleaseInfo
from rarebird.schemas.results import Result
from rarebird.schemas.selection import SearchHit
from rarebird_workbench.browser_state import bind_to_url
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.collector import PostCollector
from rarebird_workbench.components.composer import RuleEditor
from rarebird_workbench.components.controls import (
    add_button,
    add_form_buttons,
    add_link_button,
    add_select,
    add_text_input,
    add_textarea,
    open_dialog,
    show_notification,
)
from rarebird_workbench.components.description import list_descriptions, render_descriptions
from rarebird_workbench.components.layout import (
    add_badge,
    add_box,
    add_callout,
    add_card,
    add_heading,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.posts import render_highlighted_post, render_post_text
from rarebird_workbench.components.quality_card import AuditedScenario, load_audits, render_quality_card
from rarebird_workbench.components.suggestions import SUGGESTION_COUNT, render_suggestions
from rarebird_workbench.components.training import TrainingProgress
from rarebird_workbench.error_messages import format_message
from rarebird_workbench.page_context import PageContext

_QUESTION = "What are you looking for?"
_LISTED_POST_COUNT, _LISTED_ALERT_COUNT, _SCORED_POST_COUNT = 8, 5, 100


def render_page(context: PageContext) -> None:
    """Render the scenario that the URL names, or else the form for a new one."""
    scenario = context.query.get("scenario", "")
    if scenario in context.project.scenarios:
        Panel(
            lambda: list_descriptions(context.client.get_sheet().rules, scenario),
            lambda descriptions: _ScenarioView(context, scenario, descriptions),
        )
    else:
        _NewScenarioForm(context)


def _search_posts(client: Client, sentence: str, count: int) -> list[SearchHit]:
    sentence = sentence.replace(ENTITY_PLACEHOLDER, "").strip()
    return client.search_posts(sentence, count) if sentence else []


def _render_hits(hits: list[SearchHit]) -> None:
    add_text(
        "The nearest in meaning, before any training. If they are off the subject, reword the sentence."
        if hits
        else "Posts that are near the sentence in meaning appear here.",
        "quiet",
    )
    with add_box("list"):
        for hit in hits:
            render_post_text(hit.text)


class _NewScenarioForm:
    def __init__(self, context: PageContext) -> None:
        self._context, self._client, project = context, context.client, context.project
        with add_box("split leading"):
            with add_box("stack"):
                with add_card("New scenario"):
                    example = (
                        f"{ENTITY_PLACEHOLDER if project.entities else 'A company'} is laying off employees."
                    )
                    self._sentence_input = add_textarea(_QUESTION, example, context.query.get("sentence", ""))
                    self._sentence_input.props("autofocus").classes("large")
                    self._name_input = add_text_input("Name", context.query.get("name", ""), "Layoffs")
                    add_text(
                        "The sentence is saved in the sheet, and a release is trained: a teacher model reads "
                        "some hundreds of posts against it, which can take minutes.",
                        "quiet small",
                    )
                    with add_box("line"):
                        can_submit = context.is_editor and project.posts > 0
                        add_button("Start the scenario", self._add_scenario, "primary", enabled=can_submit)
                        add_link_button("Start from keywords", context.build_url("explore", new=1), "quiet")
                if project.scenarios:
                    with add_card("Existing scenarios"), add_box("line"):
                        for name in project.scenarios:
                            ui.link(name, context.build_url("scenarios", scenario=name)).classes(
                                "badge accent"
                            )
            if project.posts:
                with add_card("Matching posts"):
                    panel = Panel(self._load_hits, _render_hits, "Searching the posts…")
                self._sentence_input.on_value_change(lambda: panel.reload())
            else:
                PostCollector(context, ui.navigate.reload)
        bind_to_url(sentence=self._sentence_input, name=self._name_input)

    def _load_hits(self) -> list[SearchHit]:
        return _search_posts(self._client, self._sentence_input.value, _LISTED_POST_COUNT)

    async def _add_scenario(self) -> None:
        name, sentence = self._name_input.value.strip(), self._sentence_input.value.strip()
        if not sentence:
            raise InvalidInput(f"Write a sentence under “{_QUESTION}”.")
        if not name:
            raise InvalidInput("“Name” is empty. Give the scenario a short name, such as Layoffs.")
        taken_names = [*(await run_in_thread(self._client.get_project)).scenarios, ALL]
        if resolve_scenario_name(name, taken_names) in taken_names:
            raise Conflict(f"“Name” is `{name}`, which is taken. Choose another.")
        sheet = await run_in_thread(self._client.add_rules, [Rule(name, DESCRIPTION, 1, sentence)])
        try:
            await run_in_thread(self._client.start_training)
        finally:
            # The scenario's page offers to train, so a failure here loses nothing.
            ui.navigate.to(self._context.build_url("scenarios", scenario=sheet.rules[-1].scenario))


class _ScenarioView:
    def __init__(self, context: PageContext, scenario: str, descriptions: list[Rule]) -> None:
        self._context, self._client, self._scenario = context, context.client, scenario
        self._sentence = next((rule.pattern for rule in descriptions if rule.polarity > 0), "")
        with add_box("line"):
            scenario_select: ui.select = add_select(
                "Scenario",
                context.project.scenarios,
                scenario,
                lambda: ui.navigate.to(context.build_url("scenarios", scenario=scenario_select.value)),
            )
            add_box("grow")
            add_link_button("New scenario", context.build_url("scenarios"), icon="add")
        with add_box("card", "section").props("aria-label=Training"):
            with add_box("line"):
                with add_box("stack tight grow wraps"):
                    add_heading(scenario)
                    render_descriptions(descriptions)
                self._train_button = add_button(
                    "Train a release",
                    lambda: training.start_training(),
                    icon="play_arrow",
                    enabled=context.is_editor,
                )
            training: TrainingProgress = TrainingProgress(context, self._handle_job_change)
        self._release_panel = Panel(self._load_release, self._render_release)

    def _handle_job_change(self, job: Job, _: bool) -> None:
        self._train_button.set_enabled(self._context.is_editor and job.is_finished)
        self._release_panel.reload()

    def _load_release(self) -> tuple[ReleaseInfo | None, list[AuditedScenario]]:
        if not self._client.get_project().newest_release:
            return None, []
        return (release := self._client.get_release()), load_audits(self._client, release, self._scenario)

    def _render_release(
        self, release_and_scenarios: tuple[ReleaseInfo | None, list[AuditedScenario]]
    ) -> None:
        release, scenarios = release_and_scenarios
        context, scenario = self._context, self._scenario
        for message in release.refused if release else ():
            add_callout(format_message(message), "warn")
        if not (release and scenarios):
            if self._sentence and context.project.posts:
                with add_card("Matching posts"):
                    load_hits = partial(_search_posts, self._client, self._sentence, _LISTED_POST_COUNT)
                    Panel(load_hits, _render_hits, "Searching the posts…")
            return
        if not release.live:
            with add_callout(" ".join([f"Release {release.id} is not live.", *release.holds]), "warn"):
                add_link_button("See the release", context.build_url("releases", release=release.id))
        with add_box("halves top"):
            with add_box("stack"):
                with add_card("Alerts"):
                    Panel(partial(self._load_alerts, release.id), self._render_alerts, "Scoring posts…")
                with add_card("Suggested rules"):
                    self._suggestions_panel = Panel(
                        lambda: self._client.suggest_rules(scenario, SUGGESTION_COUNT),
                        lambda rules: render_suggestions(context, rules, self._add_rule, self._open_preview),
                        "Looking for rules…",
                    )
            render_quality_card(context, scenarios[0], self._release_panel.reload, "Quality")

    def _load_alerts(self, release_id: int) -> Sequence[Alert | Result]:
        """Return the latest stored alerts or, if there is none, the top scores among the nearest posts."""
        if alerts := self._client.list_latest_alerts(limit=_LISTED_ALERT_COUNT, scenario=self._scenario):
            return alerts
        hits = _search_posts(self._client, self._sentence, _SCORED_POST_COUNT)
        posts = [Post(hit.id, hit.text, hit.author) for hit in hits]
        results = self._client.predict(posts, scores=True, release=release_id)
        scenario_results = [result for result in results if result.scenario == self._scenario]
        return sorted(scenario_results, key=lambda result: -result.score)[:_LISTED_ALERT_COUNT]

    def _render_alerts(self, alerts: Sequence[Alert | Result]) -> None:
        if not alerts:
            add_text("None yet. Score newer posts on the Alerts page, or add rules and train again.", "quiet")
        elif isinstance(alerts[0], Result):
            add_text(
                "The highest scores among the project's own posts. Nobody is notified of them.",
                "quiet",
            )
        with add_box("list"):
            for alert in alerts:
                with add_box("stack tight", "article"):
                    render_highlighted_post(alert.text, alert.why)
                    with add_box("line tight"):
                        if isinstance(alert, Result):
                            add_badge("Alert" if alert.alert else "No alert", "good" if alert.alert else "")
                        details = [alert.entity, f"score {alert.score:.2f}"]
                        add_text(" · ".join(filter(None, details)), "quiet small")
        with add_box("line"):
            add_link_button("Go to the alerts", self._context.build_url("alerts", scenario=self._scenario))

    def _open_preview(self, rule: Rule) -> None:
        def render_buttons() -> None:
            add_form_buttons(dialog, "Add the rule", lambda: self._add_rule(editor.get_complete_rule()))

        with open_dialog("Suggested rule", wide=True) as dialog:
            editor = RuleEditor(
                self._context, self._scenario, list(PATTERN_TYPES), render_buttons, lambda: None
            )
            editor.set_rule(rule)

    async def _add_rule(self, rule: Rule) -> None:
        await run_in_thread(self._client.add_rules, [rule])
        show_notification(
            f"Added the {rule.type.lower()} `{rule.expression}`. It applies from the next release."
        )
        self._suggestions_panel.reload()
