"""Alerts page: the searchable feed of stories and near misses, volume and drift charts, and mutes."""

from contextlib import suppress
from functools import partial
from itertools import islice
from typing import BinaryIO

from nicegui import events, ui

from rarebird.errors import NotFound
from rarebird.formatting import format_count
from rarebird.rules.rule import EXCEPTION, Rule
from rarebird.schemas.alerts import Alert, AlertVolume, Drift, DriftMetric, Mute, MuteKind, Story
from rarebird.schemas.connections import Health
from rarebird.schemas.projects import ImportReport, LineError
from rarebird_workbench.browser_state import update_url_query
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.alert_filters import AlertFilterBar
from rarebird_workbench.components.charts import render_drift_chart, render_volume_chart
from rarebird_workbench.components.controls import (
    add_button,
    add_download_button,
    add_form_buttons,
    add_link_button,
    add_text_input,
    open_dialog,
    show_notification,
)
from rarebird_workbench.components.description import list_descriptions, render_descriptions
from rarebird_workbench.components.layout import (
    add_box,
    add_callout,
    add_card,
    add_empty_state,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.posts import render_post_text
from rarebird_workbench.components.story import ReviewLabels, load_review_labels, render_card
from rarebird_workbench.components.story_view import StoryView
from rarebird_workbench.components.text_trial import TextTrial
from rarebird_workbench.components.uploads import ColumnFields, add_drop_zone
from rarebird_workbench.error_messages import format_message
from rarebird_workbench.formatting import format_excerpt
from rarebird_workbench.page_context import PageContext

_CARDS_PER_PAGE = 20
_FEED_POLL_SECONDS, _CONNECTION_POLL_SECONDS, _CHART_POLL_SECONDS = 1.5, 10, 30
_MAX_CHARTED_METRICS = 6
_EMPTY_FEED_DETAIL = "New ones appear here by themselves. Score a file of posts, or connect a live source."
_PROBLEM_BY_HEALTH = {
    Health.SILENT: "is silent",
    Health.FAILING: "is failing",
    Health.REFUSED: "is refused",
    Health.PAUSED: "is paused",
}

type _Feed = tuple[dict[int, Story | Alert], ReviewLabels, bool]
"""Stories by id or near misses by cursor, newest first; review labels; and whether a newer page exists."""


def render_page(context: PageContext) -> None:
    """Render the story that the URL names, the feed, or an empty state if no release is live."""
    if (story_id := context.query.get("story", "")).isdecimal():
        StoryView(context, int(story_id[:18]))
        return
    if context.project.live_release:
        _AlertsPage(context)
        return
    with (
        add_card(),
        add_empty_state(
            "notifications_none",
            "No release is live",
            "Train one, and its alerts will appear here as they happen.",
        ),
    ):
        add_link_button("Go to training", context.build_url("releases"), "primary")


class _AlertsPage:
    def __init__(self, context: PageContext) -> None:
        self._context, self._client = context, context.client
        self._review_labels: ReviewLabels | None = None
        self._cards: dict[int, tuple[Story | Alert, ui.element]] = {}
        self._page_cursors = [
            int(key[:18]) for key in context.query.get("before", "").split("-") if key.isdecimal()
        ]
        """A stack of the `before` keys of the older pages; empty on the newest page."""
        Panel(self._list_connection_problems, self._render_connection_problems, "", _CONNECTION_POLL_SECONDS)
        with add_box("line toolbar filters"):
            self._filter_bar = AlertFilterBar(context, self._apply_filters)
            ui.switch("Refresh", value=True, on_change=self._toggle_polling).props("dense")
            with add_box("line end actions"):
                add_button(
                    "Score a file", self._open_scoring_dialog, icon="upload_file", enabled=context.is_editor
                )
                add_button("Export", self._open_export_dialog, icon="download")
        with add_box("split"):
            with add_box("stack", "section").props("aria-label=Stories"):
                self._description_panel = Panel(self._load_descriptions, render_descriptions, "")
                self._feed_panel = Panel(
                    self._load_feed,
                    self._render_feed,
                    "Loading the stories…",
                    _FEED_POLL_SECONDS,
                    in_place=True,
                )
                with (
                    add_card() as self._empty_state,
                    add_empty_state("notifications_none", "No alerts to show", ""),
                ):
                    self._empty_detail = add_text("", "quiet")
                with add_box("line spread"):
                    self._newer_button = add_button(
                        "Newer", partial(self._change_page, False), icon="arrow_back"
                    )
                    self._older_button = add_button(
                        "Older", partial(self._change_page, True), icon="arrow_forward"
                    )
                for element in (self._empty_state, self._newer_button, self._older_button):
                    element.set_visibility(False)
            with add_box("stack"):
                TextTrial(context)
                with add_card("Alerts per day"):
                    self._volume_panel = Panel(
                        self._load_volume, self._render_volume, poll_interval=_CHART_POLL_SECONDS
                    )
                with add_card("Drift"):
                    self._drift_panel = Panel(
                        self._client.get_drift, self._render_drift, poll_interval=_CHART_POLL_SECONDS
                    )
                with add_card("Muted"):
                    self._mutes_panel = Panel(self._load_mutes, self._render_mutes)
                if context.project.entities:
                    Panel(self._client.get_entities, self._filter_bar.set_entities, "")

    def _list_connection_problems(self) -> list[str]:
        sources, destinations = self._client.list_sources(), self._client.list_destinations()
        problems = [
            format_message(f"The {kind} {connection.spec.name} {problem}. {connection.detail}")
            for kind, connections in (("source", sources), ("destination", destinations))
            for connection in connections
            if (problem := _PROBLEM_BY_HEALTH.get(connection.health))
        ]
        return problems + [
            f"{format_count(destination.failed, 'delivery', 'deliveries')} to {destination.spec.name} failed."
            for destination in destinations
            if destination.failed and destination.health not in _PROBLEM_BY_HEALTH
        ]

    def _render_connection_problems(self, problems: list[str]) -> None:
        if problems:
            with add_callout("\n".join(problems), "warn"):
                add_link_button("See the connections", self._context.build_url("connections"))

    def _toggle_polling(self, event: events.ValueChangeEventArguments[bool | None]) -> None:
        self._feed_panel.timer.active = bool(event.value)

    def _apply_filters(self) -> None:
        self._open_feed_page([])
        self._description_panel.reload()
        self._volume_panel.reload(reset=True)

    def _change_page(self, older: bool) -> None:
        self._open_feed_page([*self._page_cursors, min(self._cards)] if older else self._page_cursors[:-1])
        ui.run_javascript("scrollTo(0, 0)")

    def _open_feed_page(self, page_cursors: list[int]) -> None:
        self._page_cursors = page_cursors
        update_url_query(before="-".join(map(str, page_cursors)))
        self._feed_panel.reload()

    def _load_descriptions(self) -> list[Rule]:
        scenario = self._filter_bar.get_filters().get("scenario")
        return list_descriptions(self._client.get_sheet().rules, scenario) if scenario else []

    def _load_feed(self) -> _Feed:
        if self._review_labels is None:
            self._review_labels = load_review_labels(self._context)
        before, filters = (
            self._page_cursors[-1] if self._page_cursors else None,
            self._filter_bar.get_filters(),
        )
        items: dict[int, Story | Alert]
        if filters.get("near_misses"):
            alerts = self._client.list_latest_alerts(before, _CARDS_PER_PAGE + 1, **filters)
            items = {alert.cursor: alert for alert in alerts}
        else:
            items = {
                story.id: story for story in self._client.list_stories(before, _CARDS_PER_PAGE + 1, **filters)
            }
        return items, self._review_labels, before is not None

    def _render_feed(self, feed: _Feed) -> None:
        """Update the feed in place. Unchanged cards are kept, so that a new story cannot swallow a click."""
        items, review_labels, has_newer = feed
        visible_items = dict(islice(items.items(), _CARDS_PER_PAGE))
        for key in [key for key, (item, _) in self._cards.items() if visible_items.get(key) != item]:
            self._cards.pop(key)[1].delete()
        for index, (key, item) in enumerate(visible_items.items()):
            if key not in self._cards:
                card = render_card(self._context, item, review_labels, self._add_mute)
                card.move(target_index=index)
                self._cards[key] = item, card
        is_filtered = bool(self._filter_bar.get_filters().keys() - {"muted"})
        self._empty_state.set_visibility(not items)
        self._empty_detail.set_text("None match the filters." if is_filtered else _EMPTY_FEED_DETAIL)
        self._newer_button.set_visibility(has_newer)
        self._older_button.set_visibility(len(items) > _CARDS_PER_PAGE)

    def _load_volume(self) -> list[AlertVolume]:
        return self._client.get_alert_volume(**self._filter_bar.get_filters())

    def _render_volume(self, volumes: list[AlertVolume]) -> None:
        self._filter_bar.add_scenarios({volume.scenario for volume in volumes})
        if volumes:
            render_volume_chart(volumes)
        else:
            add_text("No alerts yet.", "quiet")

    async def _add_mute(self, kind: MuteKind, value: str) -> None:
        await run_in_thread(self._client.add_mute, kind, value)
        show_notification("Muted. Its alerts are still stored, but nobody is notified.")
        self._reload_panels()

    async def _remove_mute(self, id: int) -> None:
        await run_in_thread(self._client.remove_mute, id)
        self._reload_panels()

    def _reload_panels(self) -> None:
        for panel in (self._feed_panel, self._volume_panel, self._drift_panel, self._mutes_panel):
            panel.reload()

    def _load_mutes(self) -> list[tuple[Mute, str]]:
        return [(mute, self._describe_mute(mute)) for mute in self._client.list_mutes()]

    def _describe_mute(self, mute: Mute) -> str:
        if mute.kind == MuteKind.STORY:
            with suppress(NotFound):
                return f"Story: {format_excerpt(self._client.get_story(int(mute.value)).lead.text)}"
        return f"{mute.kind.capitalize()} {mute.value}"

    def _render_mutes(self, mutes: list[tuple[Mute, str]]) -> None:
        with add_box("list compact"):
            for mute, description in mutes:
                with add_box("line tight"):
                    add_text(description, "clip grow").props["title"] = description
                    add_button(
                        "Unmute",
                        partial(self._remove_mute, mute.id),
                        "quiet",
                        enabled=self._context.is_editor,
                    )
        with add_box("line spread"):
            add_text("" if mutes else "Nothing is muted.", "quiet")
            add_button("Mute words", self._open_mute_dialog, enabled=self._context.is_editor)

    def _open_mute_dialog(self) -> None:
        with open_dialog("Mute words") as dialog:
            add_text("Alerts that match are stored, but are hidden and notify nobody.", "quiet")
            pattern_input = add_text_input("Pattern", placeholder="giveaway|promo code").props("autofocus")
            add_form_buttons(dialog, "Mute", lambda: self._add_mute(MuteKind.PATTERN, pattern_input.value))

    def _ingest_file(self, file: BinaryIO, columns: ColumnFields) -> ImportReport:
        post_count = alert_count = 0
        errors = []
        for response in self._client.ingest_batches(file, **columns.get_values()):
            post_count, alert_count = (
                post_count + response.post_count,
                alert_count + len(response.result_lines),
            )
            errors += [LineError(rejected.line, rejected.error) for rejected in response.rejected_lines]
        summary = f"{format_count(post_count, 'post')} scored, with {format_count(alert_count, 'new alert')}."
        return ImportReport(0, 0, 0, 0, len(errors), errors, [summary])

    def _open_scoring_dialog(self) -> None:
        with open_dialog("Score a file"):
            add_text(
                "The live release scores the posts. Its alerts join the feed, audits can draw on them, "
                "and no destination is notified.",
                "quiet",
            )
            add_drop_zone(
                "Choose the posts file",
                lambda file: self._ingest_file(file, columns),
                self._reload_panels,
                True,
            )
            columns = ColumnFields()
            add_download_button(
                "The synthetic sample's later posts",
                self._context.build_url("files/sample-stream.jsonl.gz"),
                "quiet",
            )

    def _open_export_dialog(self) -> None:
        with open_dialog("Export the alerts"):
            add_text(
                "Every alert that the filters let through, with its score and the rules that matched.",
                "quiet",
            )
            with add_box("line"):
                for label, format in (("Excel", "xlsx"), ("CSV", "csv"), ("JSON Lines", "jsonl")):
                    add_download_button(label, self._filter_bar.build_url(f"files/alerts.{format}"))

    def _render_drift(self, drift: Drift) -> None:
        if not drift.signals:
            add_text(
                "Once new posts are scored, this compares them with the release's training posts.",
                "quiet",
            )
            return
        for metric in drift.signals:
            if metric.exception:
                self._render_cluster(metric, metric.exception)
        for warning in drift.warnings[:3]:
            add_callout(format_message(warning), "warn")
        if not drift.warnings:
            add_text(f"No clear change in the last {format_count(drift.posts, 'post')}.", "quiet")
        metrics = sorted(
            drift.signals,
            key=lambda metric: (
                not metric.drifted,
                metric.name.startswith("hits of"),
                -abs(metric.recent - metric.training),
            ),
        )
        render_drift_chart(metrics[:_MAX_CHARTED_METRICS])

    def _render_cluster(self, metric: DriftMetric, pattern: str) -> None:
        async def add_exception() -> None:
            await run_in_thread(self._client.add_rules, [Rule(metric.scenario, EXCEPTION, -1, pattern)])
            show_notification("The exception is in the sheet. It applies from the next release.")

        with add_box("stack tight finding"):
            add_text(f"{metric.scenario} has {metric.name}", "strong")
            for example in metric.examples:
                render_post_text(example).classes("small")
            add_text("If these are wrong, this exception cancels them:", "quiet small")
            add_text(pattern, "chip con untruncated")
            with add_box("line"):
                add_button("Add the exception", add_exception, enabled=self._context.is_editor)
