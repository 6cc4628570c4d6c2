"""Releases page: train, inspect each scenario's gate, compare, promote and roll back."""

from functools import partial

from nicegui import ui

from rarebird.formatting import format_count
from rarebird.options import Options, Recipe
from rarebird.schemas.releases import (
    Comparison,
    Job,
    JobState,
    ReleaseInfo,
)
from rarebird_workbench import formatting
from rarebird_workbench.browser_state import update_url_query
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import (
    add_button,
    add_link_button,
    add_number_input,
    add_select,
    open_confirm_dialog,
    open_dialog,
    show_notification,
)
from rarebird_workbench.components.layout import (
    add_badge,
    add_box,
    add_callout,
    add_card,
    add_certified_badge,
    add_empty_state,
    add_text,
)
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.quality_card import (
    AuditedScenario,
    load_audits,
    parse_target_percent,
    render_quality_card,
)
from rarebird_workbench.components.training import TrainingProgress
from rarebird_workbench.error_messages import format_message
from rarebird_workbench.page_context import PageContext

_RECIPE_LABELS = {Recipe.DEFAULT: "Rarebird's own", Recipe.PAPER: "The Osprey paper's"}

type _ReleaseData = tuple[list[ReleaseInfo], ReleaseInfo, list[AuditedScenario]]
"""All releases, the selected release, and its scenarios."""


def render_page(context: PageContext) -> None:
    """Render the releases page, or an empty state if there is no release and nothing to train on."""
    if context.project.newest_release or (context.project.posts and context.project.scenarios):
        _ReleasesPage(context)
        return
    with (
        add_card(),
        add_empty_state(
            "layers",
            "Nothing to train on yet",
            "A release needs posts, and a scenario with a description or an anchor.",
        ),
    ):
        add_link_button("Go to the start", context.build_url("start"), "primary")


class _ReleasesPage:
    def __init__(self, context: PageContext) -> None:
        self._context, self._client = context, context.client
        self._selected_release_id = context.query.get("release", "")
        with add_box("card", "section").props("aria-label=Training"):
            with add_box("line"):
                self._train_button = add_button(
                    "Train a release", self._start_training, "primary", "play_arrow", context.is_editor
                )
                self._target_input = add_number_input("Target precision, %", None).props(
                    f"placeholder={'Unchanged' if context.project.newest_release else 80}"
                )
                self._recipe_select = add_select("Recipe", _RECIPE_LABELS, Recipe.DEFAULT)
                self._recent_posts_checkbox = ui.checkbox("Also learn from recently scored posts").props(
                    "dense"
                )
                for control in (self._target_input, self._recipe_select, self._recent_posts_checkbox):
                    control.set_enabled(context.is_editor)
            self._training = TrainingProgress(context, self._handle_job_change)
        self._releases_panel = Panel(self._load_releases, self._render_release, "Loading the releases…")

    async def _start_training(self) -> None:
        options = Options(
            self._recipe_select.value,
            None if self._target_input.value is None else parse_target_percent(self._target_input.value),
        )
        await self._training.start_training(options, bool(self._recent_posts_checkbox.value))

    def _handle_job_change(self, job: Job, was_running: bool) -> None:
        self._train_button.set_enabled(self._context.is_editor and job.is_finished)
        if job.state == JobState.DONE and was_running:
            self._select_release(job.release)
        elif job.state == JobState.DONE and job.release != self._context.project.newest_release:
            self._releases_panel.reload()

    def _select_release(self, release_id: int | None) -> None:
        self._selected_release_id = str(release_id)
        update_url_query(release=release_id)
        self._releases_panel.reload()

    def _load_releases(self) -> _ReleaseData | None:
        if not (releases := self._client.list_releases()[::-1]):
            return None
        release = next(
            (release for release in releases if str(release.id) == self._selected_release_id), releases[0]
        )
        return releases, release, load_audits(self._client, release)

    def _render_release(self, release_data: _ReleaseData | None) -> None:
        if release_data is None:
            with add_card():
                add_empty_state("layers", "No release yet", "Train one. The first goes live by itself.")
            return
        releases, release, scenarios = release_data
        names = {other.id: f"Release {other.id}{' (live)' * other.live}" for other in releases}
        provenance = release.provenance
        with add_box("line"):
            release_select: ui.select = add_select(
                "Release", names, release.id, lambda: self._select_release(release_select.value)
            )
            with add_box("grow wraps"):
                add_text(f"Trained by {release.who}, {formatting.format_timestamp(release.created_at)}")
                inputs = (
                    f"{format_count(provenance.posts, 'post')}, {format_count(provenance.reviews, 'review')}"
                )
                add_text(f"From {inputs} and version {provenance.sheet_version} of the sheet", "quiet small")
            if len(releases) > 1:
                add_button(
                    "Compare", partial(self._open_comparison_dialog, release, releases), icon="compare_arrows"
                )
            if not release.live:
                add_button(
                    "Promote",
                    partial(self._open_promotion_dialog, release),
                    "primary",
                    "publish",
                    self._context.is_editor,
                )
            elif len(releases) > 1:
                add_button(
                    "Roll back",
                    partial(self._open_rollback_dialog, release),
                    icon="undo",
                    enabled=self._context.is_editor,
                )
        if release.holds and not release.live:
            add_callout(" ".join(["Before you promote it:", *release.holds]), "warn")
        for message in release.refused:
            add_callout(format_message(message), "warn")
        with add_box("halves"):
            for scenario in scenarios:
                render_quality_card(self._context, scenario, self._releases_panel.reload)

    def _open_promotion_dialog(self, release: ReleaseInfo) -> None:
        async def promote_release() -> None:
            await run_in_thread(self._client.promote_release, release.id)
            show_notification(f"Release {release.id} is live.")
            self._select_release(release.id)

        detail = " ".join(
            [
                "It will score every new post from now on. You can roll back.",
                *release.holds,
                *_format_changes(release),
            ]
        )
        open_confirm_dialog(
            f"Put release {release.id} live?", detail, "Put it live", promote_release, "primary"
        )

    def _open_rollback_dialog(self, release: ReleaseInfo) -> None:
        async def roll_back_release() -> None:
            restored = await run_in_thread(self._client.roll_back_release, release.id)
            show_notification(
                " ".join(
                    [f"Release {restored.id} is live again.", *restored.holds, *_format_changes(restored)]
                )
            )
            self._select_release(restored.id)

        open_confirm_dialog(
            "Roll back?",
            "The release that was live before this one will score every new post.",
            "Go back to it",
            roll_back_release,
            "primary",
        )

    def _open_comparison_dialog(self, release: ReleaseInfo, releases: list[ReleaseInfo]) -> None:
        others = [other for other in releases if other is not release]
        default_baseline = max(others, key=lambda other: (other.live, other.id < release.id))
        with open_dialog(f"Compare release {release.id}", wide=True):
            names = {other.id: f"Release {other.id}{' (live)' * other.live}" for other in others}
            baseline_select: ui.select = add_select(
                "With", names, default_baseline.id, lambda: comparison_panel.reload()
            )
            comparison_panel: Panel[Comparison] = Panel(
                lambda: self._client.compare_releases(baseline_select.value, release.id), _render_comparison
            )


def _format_changes(release: ReleaseInfo) -> list[str]:
    return [f"{change.scenario}: {change.message}" for change in release.changes]


def _render_comparison(comparison: Comparison) -> None:
    added, removed = format_count(comparison.rules_added, "rule"), f"{comparison.rules_removed:,}"
    add_text(f"From release {comparison.before} to {comparison.after}: {added} added, {removed} removed.")
    with add_box("", "table"):
        with add_box("", "tr"):
            for title in ("Scenario", f"Release {comparison.before}", f"Release {comparison.after}"):
                add_text(title, tag="th").props("scope=col")
        for scenario in comparison.scenarios:
            with add_box("", "tr"):
                with add_box("", "td"):
                    add_text(scenario.scenario, "strong")
                    add_text("Scores every post the same" * scenario.same_scoring, "quiet small")
                for scenario_release in (scenario.before, scenario.after):
                    with add_box("", "td"):
                        if scenario_release is None:
                            add_badge("Not in it")
                            continue
                        add_certified_badge(scenario_release.gate.certified)
                        add_text(
                            f"{scenario_release.alerts_per_100k:,.0f} alerts in 100,000 posts, "
                            f"target {formatting.format_target(scenario_release.gate.target)}",
                            "quiet small",
                        )
