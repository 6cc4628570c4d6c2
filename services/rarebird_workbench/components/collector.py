"""The card that fills a project's empty corpus from a live source."""

from collections.abc import Callable

from rarebird.schemas.connections import Source
from rarebird_workbench.calls import run_in_thread
from rarebird_workbench.components.connection_details import render_source_details
from rarebird_workbench.components.connection_forms import open_collection_dialog, open_source_dialog
from rarebird_workbench.components.controls import add_button, add_link_button
from rarebird_workbench.components.layout import add_box, add_card, add_text
from rarebird_workbench.components.panel import Panel
from rarebird_workbench.page_context import PageContext

_POLL_SECONDS = 1


class PostCollector:
    """Renders the card. `on_collected` is called once the project has posts and no source is collecting."""

    def __init__(self, context: PageContext, on_collected: Callable[[], object]) -> None:
        self._context, self._client, self._on_collected = context, context.client, on_collected
        with add_card("This project has no posts yet"):
            add_text("Rarebird learns from ordinary, unlabelled posts. Some thousands are enough.", "quiet")
            with add_box("line"):
                add_button("Collect from a source", self._open_dialog, "primary", "input", context.is_admin)
                add_link_button("Import a file", context.build_url("start"), icon="upload_file")
            if not context.is_admin:
                add_text("Only an admin can collect from a source.", "quiet small")
            self._panel = Panel(self._load_sources, self._render_sources, poll_interval=_POLL_SECONDS)

    def _load_sources(self) -> tuple[list[Source], int]:
        return self._client.list_sources(), self._client.get_project().posts

    def _render_sources(self, sources_and_post_count: tuple[list[Source], int]) -> None:
        sources, post_count = sources_and_post_count
        for source in sources:
            with add_box("stack tight connection", "article"):
                render_source_details(source)
        if post_count and not any(
            source.collection and source.collection.remaining_count for source in sources
        ):
            self._on_collected()

    async def _open_dialog(self) -> None:
        def choose_count(*source_names: str) -> None:
            open_collection_dialog(self._context, self._panel.reload, list(source_names))

        sources = await run_in_thread(self._client.list_sources)
        if source_names := [source.spec.name for source in sources if not source.paused]:
            choose_count(*source_names)
        else:
            open_source_dialog(self._context, choose_count)
