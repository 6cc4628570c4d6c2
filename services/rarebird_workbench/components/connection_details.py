"""The state of one source or destination."""

from rarebird.formatting import format_count
from rarebird.schemas.connections import Destination, Health, Source
from rarebird_workbench import formatting
from rarebird_workbench.components import connection_forms as forms
from rarebird_workbench.components.layout import (
    Tone,
    add_badge,
    add_box,
    add_callout,
    add_progress_bar,
    add_text,
)
from rarebird_workbench.components.posts import render_post_text
from rarebird_workbench.error_messages import format_message

_HEALTH_BADGES: dict[Health, tuple[str, Tone]] = {
    Health.STARTING: ("Starting", ""),
    Health.OK: ("Working", "good"),
    Health.SILENT: ("Silent", "warn"),
    Health.FAILING: ("Failing", "bad"),
    Health.REFUSED: ("Refused", "bad"),
    Health.PAUSED: ("Paused", ""),
}


def _render_header(connection: Source | Destination, kind_label: str) -> None:
    spec, (health, tone) = connection.spec, _HEALTH_BADGES[connection.health]
    with add_box("line spread"):
        add_text(spec.name, "strong")
        add_badge(health, tone)
    add_text(" · ".join(filter(None, [kind_label, spec.url, spec.stream])), "quiet small clip")
    if connection.detail:
        add_callout(format_message(connection.detail), tone if connection.health != Health.OK else "warn")


def render_source_details(source: Source) -> None:
    """Render the health, the collection and the latest post of `source`."""
    _render_header(source, forms.SOURCE_LABELS[source.spec.kind])
    if (collection := source.collection) and collection.target_count:
        progress = f"{collection.added_count:,} of {format_count(collection.target_count, 'post')}"
        add_text(f"{'Collecting' if collection.remaining_count else 'Collected'} for training: {progress}.")
        if collection.remaining_count:
            add_progress_bar(collection.added_count / collection.target_count, "Progress of the collection")
        if collection.refused_count:
            add_callout(f"{collection.refused_count:,} refused. The latest: {collection.last_error}.", "warn")
    if source.last_gap:
        add_callout(
            f"Posts were lost upstream {format_count(source.gaps, 'time')}. The latest, {source.last_gap}",
            "warn",
        )
    if source.last_post_at is None:
        add_text("No post has arrived yet.")
        return
    last_post_at = formatting.format_timestamp(source.last_post_at)
    add_text(f"{format_count(source.posts, 'post')} so far. The last came at {last_post_at}.")
    if source.last_post:
        render_post_text(source.last_post).classes("finding sampled")


def render_destination_details(destination: Destination) -> None:
    """Render the health, the subscription and the delivery counts of `destination`."""
    _render_header(destination, forms.DESTINATION_LABELS[destination.spec.kind])
    spec, last_delivery_at = destination.spec, destination.last_delivery_at
    schedule = "" if spec.digest_hour is None else f", once a day at {spec.digest_hour:02}:00 UTC"
    filters = ", ".join([*spec.scenarios, *spec.entities, *(f"the group {group}" for group in spec.groups)])
    add_text(
        formatting.format_sentence(
            f"It gets {f'stories of {filters}' if filters else 'every story'}{schedule}"
        )
    )
    counts = f"{destination.delivered:,} delivered, {destination.pending:,} waiting"
    counts += f", {destination.failed:,} failed."
    add_text(
        f"{counts} The last went at {formatting.format_timestamp(last_delivery_at)}."
        if last_delivery_at
        else counts
    )
