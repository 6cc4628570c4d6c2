"""Review page: keyboard-driven labeling (yes, no, skip, undo) for training rounds and audits."""

import asyncio
from functools import partial

from nicegui import events, ui

from rarebird.errors import RarebirdError
from rarebird.formatting import format_count
from rarebird.review import Label
from rarebird.rules.rule import Rule
from rarebird.schemas.releases import Audit, AuditState, RecallAudit, ReleaseInfo, ReviewItem
from rarebird_workbench import formatting
from rarebird_workbench.browser_state import update_url_query
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import (
    add_button,
    add_download_button,
    add_link_button,
    add_select,
    open_dialog,
    show_notification,
    wrap_handler,
)
from rarebird_workbench.components.description import list_descriptions, render_descriptions
from rarebird_workbench.components.layout import (
    add_badge,
    add_box,
    add_callout,
    add_card,
    add_empty_state,
    add_heading,
    add_progress_bar,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.posts import render_post_text
from rarebird_workbench.components.quality import render_quality
from rarebird_workbench.components.uploads import add_drop_zone
from rarebird_workbench.page_context import PageContext
from rarebird_workbench.review_round import ReviewRound, RoundKind, RoundState, format_current_time

_LABELS_BY_KEY = {"y": Label.YES, "n": Label.NO, "s": Label.SKIP}
_TAB_TITLES = {
    RoundKind.TRAINING: "Training",
    RoundKind.DISAGREEMENTS: "Disagreements",
    RoundKind.AUDIT: "Audit",
    RoundKind.RECALL: "Recall",
}
_AUDIT_POLL_SECONDS = 3
# The next post appears no sooner than this after an answer, so that a double tap cannot answer it.
_DEBOUNCE_SECONDS = 0.3


def render_page(context: PageContext) -> None:
    """Render the kind of round that the query's `round` names, by default a training round."""
    if context.project.newest_release is None:
        detail = "A release picks the posts whose answers will teach it most."
        with add_card(), add_empty_state("fact_check", "Train a release first", detail):
            add_link_button("Go to training", context.build_url("releases"), "primary")
        return
    kind = RoundKind(context.get_query_choice("round", list(RoundKind)))
    release_param = context.query.get("release", "")
    release_id = (
        (
            int(release_param)
            if release_param.isdecimal() and len(release_param) < 10
            else context.project.live_release
        )
        if kind.is_audit
        else None
    )
    Panel(
        lambda: (context.client.get_release(release_id), context.client.get_sheet().rules),
        lambda release_and_rules: _ReviewPage(context, *release_and_rules, kind),
    )


class _ReviewPage:
    def __init__(
        self, context: PageContext, release: ReleaseInfo, rules: list[Rule], kind: RoundKind
    ) -> None:
        names = [scenario.gate.scenario for scenario in release.scenarios]
        scenario, reviewer = context.get_query_choice("scenario", names), context.key.name
        self._context, self._release_id = context, release.id
        self._descriptions = list_descriptions(rules, scenario)
        self._round = ReviewRound(
            context.client,
            scenario,
            kind,
            release.id,
            reviewer if context.is_editor else None,
            context.query.get("since"),
        )
        self._state: RoundState | None = None
        """None while a review is being saved, so that a keypress cannot label a post not yet rendered."""
        self._has_start_time = "since" in context.query
        build_review_url = partial(context.build_url, "review", release=context.query.get("release"))
        with add_box("line toolbar"):
            scenario_select: ui.select = add_select(
                "Scenario",
                names,
                scenario,
                lambda: ui.navigate.to(build_review_url(scenario=scenario_select.value, round=kind)),
            )
            with add_box("tabs", "nav").props('aria-label="Kind of round"'):
                for tab_kind, title in _TAB_TITLES.items():
                    if tab_kind == RoundKind.DISAGREEMENTS and not self._descriptions:
                        continue
                    ui.link(title, build_review_url(scenario=scenario, round=tab_kind)).props(
                        "aria-current=page" * (tab_kind == kind)
                    )
            add_box("grow")
            add_button(
                "Import", self._open_import_dialog, icon="upload_file", enabled=context.is_editor
            ).classes("wide-only")
            add_download_button("Export", context.build_url("files/reviews.xlsx")).classes("wide-only")
        with add_box("card stage", "section").props("aria-label=Round"):
            if not context.is_editor and not kind.is_audit:
                add_empty_state(
                    "lock",
                    "Reviewing needs an editor's key",
                    "You can still follow an audit, and export the reviews.",
                )
                return
            self._panel = Panel(
                self._round.load_state,
                self._render_state,
                "Choosing posts…",
                poll_interval=_AUDIT_POLL_SECONDS,
            )
        self._panel.timer.deactivate()
        self._dispatch_key = wrap_handler(self._run_shortcut)
        ui.keyboard(self._handle_key_event, repeating=False, ignore=["input", "select", "textarea"])

    async def _handle_key_event(self, event: events.KeyEventArguments) -> None:
        has_modifier = event.modifiers.ctrl or event.modifiers.meta or event.modifiers.alt
        elements = ui.context.client.elements.values()
        is_covered = any(isinstance(element, ui.dialog) and element.value for element in elements)
        if event.action.keydown and not (has_modifier or is_covered):
            # On a non-Latin keyboard layout, fall back to the physical key code.
            name = event.key.name if event.key.name.isascii() else event.key.code.removeprefix("Key")
            await self._dispatch_key(name.lower())

    async def _run_shortcut(self, key: str) -> None:
        if (state := self._state) is None:
            return
        if key in _LABELS_BY_KEY and state.item:
            action = partial(self._round.save_review, state.item, _LABELS_BY_KEY[key])
        elif key == "u" and self._round.history:
            action = partial(self._round.undo_review)
        else:
            return
        if not self._has_start_time:
            self._record_start_time()
        self._state = None
        try:
            await asyncio.gather(run_in_thread(action), asyncio.sleep(_DEBOUNCE_SECONDS))
        except RarebirdError:
            self._state = state
            raise
        self._panel.reload()

    def _record_start_time(self) -> None:
        """Put the round's start in the URL, from which a reload restores its history."""
        self._has_start_time = True
        update_url_query(since=format_current_time())

    async def _start_round(self) -> None:
        await run_in_thread(self._round.start)
        if not self._round.kind.is_audit:
            self._record_start_time()
        self._panel.reload(reset=True)

    async def _save_missed_events(self) -> None:
        report = await run_in_thread(
            self._context.client.save_missed_events, self._round.scenario, self._release_id
        )
        show_notification(
            " ".join([f"Training reviews: {formatting.format_import_report(report)}.", *report.notes])
        )

    def _render_progress(self, state: RoundState) -> None:
        title = "Training round" if self._round.kind == RoundKind.TRAINING else "Teacher against rules"
        status = f"{state.answered_count:,} of {state.size} answered"
        if state.audit:
            title = f"Audit {state.audit.round} of release {state.audit.release}"
            status = f"{state.answered_count:,} answered, {state.audit.yeses:,} yes"
        elif state.recall_audit:
            title = f"Recall audit of release {state.recall_audit.release}"
            status = f"{state.answered_count:,} answered, {state.recall_audit.missed:,} missed"
        with add_box("line spread"):
            add_text(title, "label")
            add_text(status, "quiet").props("role=status")
        if state.size:
            add_progress_bar(state.answered_count / state.size, "Progress of the round")

    def _render_state(self, state: RoundState) -> None:
        self._state, audit = state, state.audit
        self._panel.timer.active = audit is not None and not audit.stopped and state.item is None
        if state.item or (state.scenario and state.answered_count):
            self._render_progress(state)
        if state.item:
            self._render_item(state.item)
        elif audit:
            self._render_audit(audit)
        elif state.recall_audit:
            self._render_recall_audit(state.recall_audit)
        elif state.answered_count:
            detail = f"Your {format_count(state.answered_count, 'answer')} will improve the next release."
            with add_empty_state("done_all", "The round is complete", detail), add_box("line"):
                add_button("Review more", self._start_round)
                add_link_button("Train again", self._context.build_url("releases"), "primary")
        elif self._round.kind == RoundKind.DISAGREEMENTS:
            detail = "The rules contradict none of the teacher's answers in the newest release."
            add_empty_state("done_all", "Nothing to settle", detail)
        else:
            add_empty_state("done_all", "Nothing is left to review", "Add posts or rules, and train again.")
        if self._round.history:
            item, review = self._round.history[-1]
            with add_box("line last"):
                add_badge(review.label.capitalize(), "good" if review.label == Label.YES else "")
                add_text(formatting.format_excerpt(item.text), "quiet clip grow")
                self._add_shortcut_button("Undo", "u").classes("quiet", remove="plain")
        if state.scenario:
            render_quality(state.scenario)
        if audit and audit.certificate_change:
            add_callout(f"A first certificate would move the gate. {audit.certificate_change.message}")
        if state.recall_audit and state.recall_audit.missed:
            with add_box("line"):
                add_button(
                    "Train on the missed events", self._save_missed_events, enabled=self._context.is_editor
                )

    def _add_shortcut_button(self, label: str, key: str) -> ui.button:
        with add_button(label, lambda: self._run_shortcut(key)).props(f"aria-keyshortcuts={key}") as button:
            add_text(key.upper(), tag="kbd").props("aria-hidden=true")
        return button

    def _render_item(self, item: ReviewItem) -> None:
        add_heading(f"Is this {item.scenario}{f' for {item.entity}' if item.entity else ''}?").classes(
            "question"
        )
        render_descriptions(self._descriptions, item.entity)
        render_post_text(item.text, entity=item.entity_spans).classes("large under-review")
        with add_box("line label-buttons"):
            for key, label in _LABELS_BY_KEY.items():
                self._add_shortcut_button(label.capitalize(), key).classes(label)
        if self._round.kind == RoundKind.RECALL:
            add_text("These posts raised no alert. Stop when the interval is narrow enough.", "quiet small")
        elif item.draw:
            add_text(
                "These posts are drawn at random, and their scores are hidden. A skip counts as no. "
                "You can stop at any answer.",
                "quiet small",
            )
        elif reason := self._round.reasons.get(item.id):
            add_text(f"{reason} Your answer overrides both from the next release.", "reason")
        elif item.score is not None:
            add_text(f"The release scores it {item.score:.2f}. Training ignores a skip.", "quiet small")

    def _render_audit(self, audit: Audit) -> None:
        target, is_editor = formatting.format_target(audit.target), self._context.is_editor
        if audit.state == AuditState.CERTIFIED:
            detail = (
                "The audit has stopped, because more answers are unlikely to lower the threshold."
                if audit.stopped
                else "No new posts yet. More answers may lower the threshold."
                if audit.waiting
                else "More answers may lower the threshold."
            )
            with add_empty_state("verified", f"{audit.scenario} is certified", detail).classes("good"):
                add_link_button(
                    "See the release", self._context.build_url("releases", release=audit.release), "primary"
                )
        elif audit.waiting:
            detail = "Score a file of new posts on the Alerts page, or connect a source."
            with add_empty_state("hourglass_empty", "No new posts yet", detail):
                add_link_button("Go to the alerts", self._context.build_url("alerts"), "primary")
        elif audit.state == AuditState.PLANNED:
            detail = (
                f"You answer posts drawn at random from {audit.pool:,} that might alert. The alerts are "
                f"certified as soon as the answers prove {target} precision. You can stop at any answer."
            )
            with add_empty_state("verified", f"Audit {audit.scenario}", detail):
                add_button("Start the audit", self._start_round, "primary", enabled=is_editor)
        elif audit.state == AuditState.OPEN:
            add_empty_state("hourglass_empty", "The audit is under way", "Answering needs an editor's key.")
        else:
            detail = (
                f"These {audit.answered:,} answers do not prove a precision of {target}, and the audit has "
                "stopped. Add rules or training reviews and train again, or lower the target."
            )
            with add_empty_state("gpp_maybe", f"{audit.scenario} is not certified", detail), add_box("line"):
                add_button("Answer more anyway", self._start_round, enabled=is_editor)
                add_link_button(
                    "Find false alerts",
                    self._context.build_url("explore", scenario=audit.scenario, show="false-alerts"),
                    "primary",
                )

    def _render_recall_audit(self, audit: RecallAudit) -> None:
        if audit.needs_sample:
            detail = (
                "You answer posts that raised no alert, drawn from held-out and recent posts. "
                "About 300 answers give a useful interval."
            )
            with add_empty_state("travel_explore", f"Measure the recall of {audit.scenario}", detail):
                add_button("Start measuring", self._start_round, "primary", enabled=self._context.is_editor)
        else:
            title = "Every draw is answered" if self._context.is_editor else "The recall audit is under way"
            add_empty_state("done_all", title, audit.message)

    def _open_import_dialog(self) -> None:
        with open_dialog("Import reviews"):
            add_text("An Excel or CSV file with the columns id, scenario and label (yes or no).", "quiet")
            add_drop_zone("Choose the reviews file", self._context.client.import_reviews, lambda: None, True)
