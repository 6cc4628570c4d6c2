"""The application factory: routes, static files and the API key middleware."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from nicegui import app as nicegui_app
from nicegui import background_tasks, ui
from starlette.middleware.gzip import GZipMiddleware

from rarebird.client import Client
from rarebird.errors import RarebirdError
from rarebird.schemas.projects import Project
from rarebird_workbench import access, downloads
from rarebird_workbench.calls import create_client, drain_calls, run_in_thread
from rarebird_workbench.components.controls import add_link_button
from rarebird_workbench.components.layout import add_card, add_empty_state
from rarebird_workbench.error_messages import format_message
from rarebird_workbench.frame import PAGES, render_frame
from rarebird_workbench.page_context import PageContext, build_page_url
from rarebird_workbench.pages import start

_STATIC_DIRECTORY = Path(__file__).parent / "static"
# Seconds. It exceeds the gateway's timeout for the registry, so that the gateway's error is the one shown.
_RESPONSE_TIMEOUT = 90
# Seconds for which a disconnected page keeps its state, as when a laptop changes network.
_RECONNECT_TIMEOUT = 30
# Pages never close their client, so that an import continues after its tab is closed.
_get_cached_client = lru_cache(maxsize=64)(create_client)


async def _list_projects(request: Request) -> list[Project]:
    with create_client(access.get_api_key(request)) as client:
        return await run_in_thread(client.list_projects)


def _select_default_project(projects: Sequence[Project]) -> Project:
    return max(projects, key=lambda project: (project.live_release is not None, project.posts, project.rules))


async def _redirect_to_default_project(request: Request) -> Response:
    projects = await _list_projects(request)
    return RedirectResponse(
        build_page_url(_select_default_project(projects).name, "start") if projects else "/new", 303
    )


async def _warm_caches(client: Client) -> None:
    """Prefetch the project's caches. Errors are ignored, because the page's own calls report them."""
    with suppress(RarebirdError):
        await run_in_thread(client.warm_caches)


def _render_unavailable_page(error: Exception) -> Response:
    return access.render_static_page("Rarebird is unavailable", format_message(error), 503)


@ui.page("/new", response_timeout=_RESPONSE_TIMEOUT)
async def _render_new_project_page(request: Request) -> Response | None:
    try:
        projects = await _list_projects(request)
    except RarebirdError as error:
        return _render_unavailable_page(error)
    with render_frame(
        request, projects, "", "", "New project", "One team's posts, entities, rules and alerts."
    ):
        start.render_new_project_form(access.get_api_key(request), request.state.key, projects)
    return None


@ui.page("/projects/{name}/{page}", response_timeout=_RESPONSE_TIMEOUT)
async def _render_project_page(request: Request, name: str, page: str) -> Response | None:
    try:
        projects = await _list_projects(request)
    except RarebirdError as error:
        return _render_unavailable_page(error)
    project = next((project for project in projects if project.name == name), None)
    if project is None or page not in PAGES:
        ui.status_code(404)
        detail = "The address is wrong, or your key does not open this project."
        with (
            render_frame(request, projects, "", "", "Not found", ""),
            add_card(),
            add_empty_state("search_off", "No such page", detail),
        ):
            add_link_button("Go to the start", "/", "primary")
        return None
    client = _get_cached_client(access.get_api_key(request), name)
    if build_page_url(name, "") not in request.headers.get("referer", ""):
        background_tasks.create(_warm_caches(client), name="warm")
    with render_frame(request, projects, name, page, PAGES[page].title, PAGES[page].description):
        PAGES[page].render(PageContext(client, request.state.key, project, request.query_params))
    return None


async def _check_liveness() -> str:
    return "ok"


def create_app() -> FastAPI:
    """Build the FastAPI application and mount NiceGUI on it."""
    app = FastAPI(openapi_url=None)
    app.get("/healthz")(_check_liveness)
    app.get("/")(_redirect_to_default_project)
    app.include_router(access.router)
    app.include_router(downloads.router)
    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY))
    app.add_exception_handler(RarebirdError, lambda _, error: _render_unavailable_page(error))
    app.add_middleware(access.ApiKeyMiddleware)
    nicegui_app.on_shutdown(drain_calls)
    ui.add_head_html('<link rel="stylesheet" href="/static/workbench.css">', shared=True)
    ui.run_with(
        app,
        title="Rarebird",
        favicon=_STATIC_DIRECTORY / "bird.svg",
        dark=None,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_TIMEOUT,
        gzip_middleware_factory=lambda inner: GZipMiddleware(inner, compresslevel=1),
        show_welcome_message=False,
    )
    return app
