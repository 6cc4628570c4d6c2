"""The dialogs that add a source, add or edit a destination, and start a collection."""

from collections.abc import Callable
from typing import Any

from rarebird.errors import InvalidInput
from rarebird.schemas.connections import DestinationKind, DestinationSpec, SourceKind, SourceSpec
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.controls import (
    add_form_buttons,
    add_number_input,
    add_select,
    add_text_input,
    open_dialog,
)
from rarebird_workbench.components.layout import add_text
from rarebird_workbench.page_context import PageContext

SOURCE_LABELS = {
    SourceKind.JETSTREAM: "Bluesky Jetstream",
    SourceKind.X: "X filtered stream",
    SourceKind.REDIS: "Redis stream",
}
DESTINATION_LABELS = {
    DestinationKind.WEBHOOK: "Webhook or Slack",
    DestinationKind.APPRISE: "Email, Teams, Discord or Google Chat",
    DestinationKind.REDIS: "Redis stream",
}
_URL_PLACEHOLDERS = {
    "webhook": "https://example.com/hooks/alerts",
    "redis": "redis://host:6379/0",
    "apprise": "mailtos://user:password@example.com?to=ann@example.com",
}
_APPRISE_HINT = "For a chat, paste its webhook URL. Other services take an Apprise URL."
_SECRET_LABELS = {"x": "Bearer token", "redis": "Password, if any", "webhook": "Signing secret, if any"}
_NO_DIGEST = -1
_HOUR_LABELS = {_NO_DIGEST: "Each story at once"} | {
    hour: f"Once a day, at {hour:02}:00 UTC" for hour in range(24)
}
_DEFAULT_COLLECTION_COUNT = 20_000


class _ConnectionForm[T]:
    """The fields that sources and destinations share. With `stored`, they edit that destination."""

    def __init__(self, kind_labels: dict[T, str], stored: DestinationSpec | None = None) -> None:
        self._is_edit = stored is not None
        self._name_input = add_text_input("Name", stored.name if stored else "").props("autofocus")
        kind = stored.kind if stored else next(iter(kind_labels))
        self._kind_select = add_select("Kind", kind_labels, kind, self._update_fields)
        self._name_input.set_visibility(not stored)
        self._kind_select.set_visibility(not stored)
        self._url_input = add_text_input("URL")
        self._hint = add_text(_APPRISE_HINT, "quiet small")
        self._stream_input = add_text_input("Stream name", (stored and stored.stream) or "")
        self._secret_input = add_text_input("Secret", is_secret=True)
        if stored:
            self._secret_input.props["placeholder"] = "Leave empty to keep the secret"
        self._update_fields()

    def _update_fields(self) -> None:
        kind = self._kind_select.value
        placeholder = _URL_PLACEHOLDERS.get(kind, "Leave empty for the public one")
        self._url_input.props["placeholder"] = "Leave empty to keep the URL" if self._is_edit else placeholder
        self._hint.set_visibility(kind == "apprise")
        self._stream_input.set_visibility(kind == "redis")
        self._secret_input.set_label(_SECRET_LABELS.get(kind)).set_visibility(kind in _SECRET_LABELS)

    def get_values(self) -> dict[str, Any]:
        """Return the spec's shared fields. `secret` and `stream` are None if hidden or empty."""
        secret, stream = (
            text_input.value.strip() or None if text_input.visible else None
            for text_input in (self._secret_input, self._stream_input)
        )
        name, url = self._name_input.value.strip(), self._url_input.value.strip()
        return {"name": name, "kind": self._kind_select.value, "url": url, "secret": secret, "stream": stream}


def open_source_dialog(context: PageContext, on_saved: Callable[[str], None]) -> None:
    """Open the form that adds a source. `on_saved` receives its name."""

    async def add_source() -> None:
        source = await run_in_thread(context.client.add_source, SourceSpec(**form.get_values()))
        on_saved(source.spec.name)

    with open_dialog("Add a source") as dialog:
        form = _ConnectionForm(SOURCE_LABELS)
        add_form_buttons(dialog, "Add the source", add_source)


def open_collection_dialog(
    context: PageContext, on_saved: Callable[[], None], source_names: list[str]
) -> None:
    """Open the form that starts or stops a collection from one of `source_names`."""

    async def start_collection() -> None:
        if count_input.value is None or count_input.value % 1:
            raise InvalidInput("Give the number of posts as a whole number.")
        await run_in_thread(context.client.start_collection, source_select.value, int(count_input.value))
        on_saved()

    with open_dialog(f"Collect posts from {' or '.join(source_names)}") as dialog:
        source_select = add_select("Source", source_names, source_names[0])
        source_select.set_visibility(len(source_names) > 1)
        add_text("The source's next posts are added to those that training uses. 0 stops a collection.")
        count_input = add_number_input("Number of posts", _DEFAULT_COLLECTION_COUNT)
        add_form_buttons(dialog, "Start collecting", start_collection)


async def open_destination_dialog(
    context: PageContext, on_saved: Callable[[], None], stored: DestinationSpec | None = None
) -> None:
    """Open the form that adds a destination or, with `stored`, edits that one."""
    client, initial = context.client, stored or DestinationSpec("", DestinationKind.WEBHOOK, "")
    entities = (await run_in_thread(client.get_entities)).entities if context.project.entities else []
    group_names = sorted({*initial.groups, *(group for entity in entities for group in entity.groups)})
    scenario_names = list(dict.fromkeys([*context.project.scenarios, *initial.scenarios]))
    initial_entities = "; ".join(initial.entities)

    async def save_destination() -> None:
        entity_names = [name.strip() for name in entities_input.value.split(";") if name.strip()]
        values = form.get_values()
        subscription: dict[str, Any] = {
            "scenarios": scenarios_select.value or [],
            "entities": initial.entities if entities_input.value == initial_entities else entity_names,
            "groups": groups_select.value or [],
            "digest_hour": None if hour_select.value == _NO_DIGEST else hour_select.value,
        }
        if stored is None:
            await run_in_thread(client.add_destination, DestinationSpec(**values, **subscription))
        else:
            # Only the changed fields are sent, so that a concurrent edit of another field stands.
            edited = subscription | {
                field: values[field] for field in ("url", "secret", "stream") if values[field]
            }
            if changes := {
                field: value for field, value in edited.items() if value != getattr(stored, field)
            }:
                await run_in_thread(client.update_destination, stored.name, **changes)
        on_saved()

    with open_dialog(f"Edit {stored.name}" if stored else "Add a destination") as dialog:
        form = _ConnectionForm(DESTINATION_LABELS, stored)
        scenarios_select = add_select(
            "Only these scenarios, if any", scenario_names, [*initial.scenarios], multiple=True
        )
        groups_select = add_select("Only these groups, if any", group_names, [*initial.groups], multiple=True)
        groups_select.set_visibility(bool(group_names))
        entities_input = add_text_input(
            "Only these entities, if any", initial_entities, "Acme Inc.; Globex Corp."
        )
        entities_input.set_visibility(bool(entities or initial.entities))
        hour_select = add_select(
            "Send", _HOUR_LABELS, _NO_DIGEST if initial.digest_hour is None else initial.digest_hour
        )
        add_form_buttons(dialog, "Save the changes" if stored else "Add the destination", save_destination)
