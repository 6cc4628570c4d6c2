"""A card in the feed: an alert, the explanation, and review and mute actions."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from rarebird.review import Label, Review
from rarebird.schemas.alerts import Alert, MuteKind, Story
from rarebird_workbench import formatting
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import (
    add_icon_button,
    show_notification,
    wrap_handler,
)
from rarebird_workbench.components.layout import add_badge, add_box, add_text
from rarebird_workbench.components.posts import is_web_link, render_explanation, render_highlighted_post
from rarebird_workbench.page_context import PageContext

ReviewLabels = dict[tuple[str, str | None, str], Label]
"""Labels of training reviews, keyed by (post id, entity, scenario)."""

_REVIEW_BUTTONS = {
    Label.YES: ("This alert is right", "thumb_up"),
    Label.NO: ("This alert is wrong", "thumb_down"),
}


def load_review_labels(context: PageContext) -> ReviewLabels:
    """Fetch the labels of the project's training reviews."""
    reviews = context.client.list_reviews()
    return {
        (review.id, review.entity, review.scenario): review.label for review in reviews if not review.draw
    }


def render_card(
    context: PageContext,
    item: Story | Alert,
    review_labels: ReviewLabels,
    on_mute: Callable[[MuteKind, str], object],
) -> ui.element:
    """Render and return the card of a story or a near miss. The user's reviews update `review_labels`."""
    alert = item.lead if isinstance(item, Story) else item
    with add_box("card story", "article") as card:
        render_header(alert, item.counterparts)
        with render_alert(context, alert, review_labels):
            if isinstance(item, Story):
                label = f"All {item.alerts:,} posts" if item.alerts > 1 else f"Story {item.id}"
                link = ui.link(label, context.build_url("alerts", story=item.id)).classes("small")
                link.move(target_index=0)
            with add_icon_button("Mute", "notifications_off", lambda: None, context.is_editor), ui.menu():
                if alert.story:
                    ui.menu_item(
                        "Mute this story", wrap_handler(partial(on_mute, MuteKind.STORY, str(alert.story)))
                    )
                if author := alert.author:
                    ui.menu_item(f"Mute @{author}", wrap_handler(partial(on_mute, MuteKind.AUTHOR, author)))
    return card


def render_header(alert: Alert, counterparts: list[str]) -> None:
    """Render the scenario, the parties and the certification of `alert`."""
    with add_box("line tight"):
        add_badge(alert.scenario, "accent")
        with add_box("grow parties"):
            add_text(alert.entity or "", "strong", "span")
            add_text(" · " * bool(alert.entity and counterparts) + ", ".join(counterparts), "quiet", "span")
        if not alert.story:
            add_badge("Near miss")
        elif alert.certified:
            add_badge("Certified", "good")
        else:
            # The scenario may have been certified since, as its quality panel then says.
            add_badge("Raised uncertified")


def render_alert(context: PageContext, alert: Alert, review_labels: ReviewLabels) -> ui.element:
    """Render one alert, and return the container of its action buttons."""
    review_key = alert.id, alert.entity, alert.scenario

    def update_buttons() -> None:
        for label, button in buttons.items():
            button.props(f"aria-pressed={str(review_labels.get(review_key) == label).lower()}")

    async def toggle_review(label: Label) -> None:
        review = Review(
            alert.id,
            alert.scenario,
            label,
            alert.entity,
            text=alert.text,
            author=alert.author,
            link=alert.link,
        )
        if review_labels.get(review_key) == label:
            await run_in_thread(context.client.withdraw_review, review)
            del review_labels[review_key]
            show_notification("The review is withdrawn.")
        else:
            await run_in_thread(context.client.save_reviews, [review])
            review_labels[review_key] = label
            show_notification("Saved as a training review, for the next release.")
        update_buttons()

    render_highlighted_post(alert.text, alert.why)
    render_explanation(alert.why, alert.score)
    with add_box("line tight"):
        details = [
            alert.author and f"@{alert.author}",
            formatting.format_timestamp(alert.at),
            f"score {alert.score:.2f}",
        ]
        add_text(" · ".join(filter(None, details)), "quiet small details")
        if alert.muted:
            add_badge("Muted")
        if alert.link and is_web_link(alert.link):
            link = ui.link("Open the post", alert.link, new_tab=True)
            link.classes("small").props('rel="noopener noreferrer"')
        with add_box("line tight end actions") as actions:
            buttons = {
                label: add_icon_button(*title_and_icon, partial(toggle_review, label), context.is_editor)
                for label, title_and_icon in _REVIEW_BUTTONS.items()
            }
    update_buttons()
    return actions
