"""One story with all its alerts, and the actions that split and merge it."""

from functools import partial
from itertools import islice

from nicegui import ui

from rarebird.errors import InvalidInput
from rarebird.formatting import format_count
from rarebird.rules.rule import Rule
from rarebird.schemas.alerts import Alert, Story
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import (
    add_button,
    add_form_buttons,
    add_link_button,
    add_text_input,
    open_dialog,
)
from rarebird_workbench.components.description import list_descriptions, render_descriptions
from rarebird_workbench.components.layout import add_box, add_card, add_text
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.components.story import ReviewLabels, load_review_labels, render_alert, render_header
from rarebird_workbench.formatting import format_excerpt
from rarebird_workbench.page_context import PageContext

_MAX_LISTED_ALERTS, _MAX_MERGE_OPTIONS = 100, 20
# The referring feed's URL has its filters, which the link lacks.
_GO_BACK_JS = """event => {
  const referrer = URL.parse(document.referrer);
  if (referrer?.pathname !== location.pathname || referrer.searchParams.has("story")) return;
  event.preventDefault();
  location.assign(referrer);
}"""

type _StoryData = tuple[Story, list[Alert], ReviewLabels, list[Rule]]
"""The story, its first alerts, the review labels, and its scenario's descriptions."""


class StoryView:
    """Renders the story `id`."""

    def __init__(self, context: PageContext, id: int) -> None:
        self._context, self._client, self._id = context, context.client, id
        with add_box("line"):
            add_link_button("All stories", context.build_url("alerts"), icon="arrow_back").on(
                "click", js_handler=_GO_BACK_JS
            )
        Panel(self._load_story, self._render_story, "Loading the story…")

    def _load_story(self) -> _StoryData:
        story = self._client.get_story(self._id)
        alerts = list(islice(self._client.iter_alerts(story=story.id, muted=True), _MAX_LISTED_ALERTS))
        descriptions = list_descriptions(self._client.get_sheet().rules, story.scenario)
        return story, alerts, load_review_labels(self._context), descriptions

    def _render_story(self, data: _StoryData) -> None:
        (story, alerts, review_labels, descriptions), is_editor = data, self._context.is_editor
        checkboxes: dict[int, ui.checkbox] = {}
        with add_card(f"Story {story.id}"):
            render_header(story.lead, story.counterparts)
            render_descriptions(descriptions, story.entity)
            with add_box("line"):
                add_text(format_count(story.alerts, "post"), "quiet grow wraps")
                split_story = partial(self._split_story, story, checkboxes)
                add_button(
                    "Split off the selected",
                    split_story,
                    icon="call_split",
                    enabled=is_editor and story.alerts > 1,
                )
                add_button(
                    "Merge with others",
                    partial(self._open_merge_dialog, story),
                    icon="merge",
                    enabled=is_editor,
                )
            with add_box("list"):
                for alert in alerts:
                    with add_box("stack tight", "article"), render_alert(self._context, alert, review_labels):
                        if is_editor and story.alerts > 1:
                            checkboxes[alert.cursor] = ui.checkbox("Another event").props("dense")
            if story.alerts > len(alerts):
                add_text(f"These are the first {len(alerts):,}. An export has all of them.", "quiet")

    async def _split_story(self, story: Story, checkboxes: dict[int, ui.checkbox]) -> None:
        cursors = [cursor for cursor, checkbox in checkboxes.items() if checkbox.value]
        if not 0 < len(cursors) < story.alerts:
            raise InvalidInput('Tick "Another event" on some of the posts, but not all.')
        new_story = await run_in_thread(self._client.split_story, story.id, cursors)
        ui.navigate.to(self._context.build_url("alerts", story=new_story.id))

    def _open_merge_dialog(self, story: Story) -> None:
        checkboxes: dict[int, ui.checkbox] = {}

        def list_options() -> list[Story]:
            filters = {"scenario": story.scenario, "entity": story.entity, "search": search_input.value}
            stories = self._client.list_stories(None, _MAX_MERGE_OPTIONS, muted=True, **filters)
            return [other for other in stories if other.id != story.id]

        def render_options(stories: list[Story]) -> None:
            checkboxes.clear()
            for other in stories:
                label = f"Story {other.id}: {format_excerpt(other.lead.text)}"
                checkboxes[other.id] = ui.checkbox(label).props("dense")
            if not stories:
                add_text("No other story of this scenario and entity matches.", "quiet")

        async def merge_stories() -> None:
            if not (other_ids := [id for id, checkbox in checkboxes.items() if checkbox.value]):
                raise InvalidInput("Tick the stories that report the same event.")
            await run_in_thread(self._client.merge_stories, story.id, other_ids)
            ui.navigate.reload()

        with open_dialog(f"Merge into story {story.id}", wide=True) as dialog:
            add_text("Their posts move into this story, and can be split off again.", "quiet")
            search_input = add_text_input("Search").props("debounce=400")
            panel = Panel(list_options, render_options)
            search_input.on_value_change(lambda: panel.reload())
            add_form_buttons(dialog, "Merge", merge_stories)
