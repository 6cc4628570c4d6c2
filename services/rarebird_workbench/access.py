"""Authentication: sign-in, sign-out and middleware. The API key is stored in an HttpOnly cookie."""

import asyncio
import secrets
from html import escape
from pathlib import Path
from string import Template
from typing import Annotated
from urllib.parse import quote, urlencode

import nicegui
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import Field
from starlette.background import BackgroundTask
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rarebird.errors import RarebirdError, Unauthorized
from rarebird.schemas.access import Key
from rarebird_workbench.calls import create_client, run_in_thread
from rarebird_workbench.error_messages import format_message

router = APIRouter()

SIGN_IN_PATH = "/sign-in"
_PUBLIC_PATHS = ("/healthz", SIGN_IN_PATH, "/sign-out", "/favicon.ico")
_PUBLIC_PATH_PREFIXES = ("/static/", f"/_nicegui/{nicegui.__version__}/")
_COOKIE_MAX_AGE_SECONDS = 30 * 24 * 3600
_MAX_FORM_BYTES = 4096
_SIGN_OUT_DELAY_SECONDS = 0.5
_SECURITY_HEADERS = {
    # Vue compiles templates in the browser, which needs both unsafe sources. Other origins are blocked.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATIC_PAGE_TEMPLATE = Template((Path(__file__).parent / "plain_page.html").read_text())
_SIGN_IN_FORM_HTML = """<form method="post" action="/sign-in?$query">
<label for="key">API key</label>
<input id="key" name="key" type="password" autocomplete="current-password" required autofocus>
<button>Sign in</button></form>
<p class="quiet">Open the link that <code>rarebird up</code> printed, or ask an admin for a key.</p>"""


def _get_cookie_name(connection: HTTPConnection) -> str:
    """Include the port: browsers share cookies across ports, and one host may run several stacks."""
    return f"rarebird_{connection.url.port or 0}"


def _get_session_cookie(connection: HTTPConnection) -> str:
    """Return the cookie's value, `<random session id>.<API key>`, or "" if it is absent."""
    return connection.cookies.get(_get_cookie_name(connection), "")


def get_api_key(connection: HTTPConnection) -> str:
    """Return the API key from the session cookie, or "" if there is none."""
    return _get_session_cookie(connection).partition(".")[2]


def _authenticate(api_key: str) -> Key:
    with create_client(api_key) as client:
        return client.get_current_key()


def render_static_page(
    title: str, error_message: str, status_code: int, body: str = '<a href="">Try again</a>'
) -> Response:
    """Return a script-free HTML page, which needs no authentication.

    `title` and `error_message` are escaped; `body` is inserted as HTML.
    """
    alert = f'<p role="alert" class="note bad">{escape(error_message)}</p>' if error_message else ""
    page = _STATIC_PAGE_TEMPLATE.substitute(title=escape(title), body=alert + body)
    return HTMLResponse(page, status_code, {"Cache-Control": "no-store"})


def _render_sign_in_form(redirect_path: str, error_message: str = "") -> Response:
    body = Template(_SIGN_IN_FORM_HTML).substitute(query=urlencode({"then": redirect_path}))
    return render_static_page("Sign in", error_message, 401 if error_message else 200, body)


async def _start_session(connection: HTTPConnection, api_key: str, redirect_path: str) -> Response:
    """Validate `api_key`, set the session cookie and redirect to `redirect_path` on this origin."""
    try:
        await run_in_thread(_authenticate, api_key)
    except Unauthorized:
        return _render_sign_in_form(redirect_path, "This key is unknown, or has been revoked.")
    except RarebirdError as error:
        return _render_sign_in_form(redirect_path, format_message(error))
    response = RedirectResponse("/" + quote(redirect_path.lstrip("/"), safe="/?=&%+"), 303)
    response.set_cookie(
        _get_cookie_name(connection),
        f"{secrets.token_hex(8)}.{api_key.strip()}",
        _COOKIE_MAX_AGE_SECONDS,
        httponly=True,
        secure="https" in (connection.url.scheme, connection.headers.get("x-forwarded-proto")),
    )
    return response


@router.get(SIGN_IN_PATH)
async def show_sign_in_form(then: str = "/") -> Response:
    """Return the sign-in form. `then` is the path to redirect to after sign-in."""
    return _render_sign_in_form(then)


@router.post(SIGN_IN_PATH)
async def sign_in(request: Request, then: Annotated[str, Field(max_length=500)] = "/") -> Response:
    """Sign in with the form's `key` field and redirect to `then`, or return the form with status 401."""
    if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_FORM_BYTES:
        return _render_sign_in_form(
            then, "The submitted key is missing or too long. Paste the API key again."
        )
    return await _start_session(request, str((await request.form()).get("key", "")), then)


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    """Delete the session cookie, and redirect every tab of the session to the sign-in form."""
    response = RedirectResponse(
        SIGN_IN_PATH, 303, background=BackgroundTask(_sign_out_tabs, _get_session_cookie(request))
    )
    response.delete_cookie(_get_cookie_name(request))
    return response


async def _sign_out_tabs(cookie: str) -> None:
    """Redirect and clear the session's tabs, which would otherwise stay signed in while connected."""

    def list_session_tabs() -> list[nicegui.Client]:
        return [
            tab for tab in nicegui.Client.instances.values() if _get_session_cookie(tab.request) == cookie
        ]

    # An immediate redirect could abort the sign-out request before its response deletes the cookie.
    await asyncio.sleep(_SIGN_OUT_DELAY_SECONDS)
    for tab in list_session_tabs():
        tab.open(SIGN_IN_PATH)
    await asyncio.sleep(_SIGN_OUT_DELAY_SECONDS)
    for tab in list_session_tabs():
        tab.layout.clear()


class ApiKeyMiddleware:
    """Requires a valid API key for pages, WebSockets, uploads and downloads; stores it in `state.key`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        early_response = (
            None if scope["type"] == "lifespan" else await self._intercept_request(HTTPConnection(scope))
        )
        if early_response and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (early_response or self._app)(scope, receive, send_with_headers)

    async def _intercept_request(self, connection: HTTPConnection) -> Response | None:
        """Return the response to send instead of calling the app, or None to let the request through."""
        path, is_get = connection.scope["path"], connection.scope.get("method") == "GET"
        if path in _PUBLIC_PATHS or path.startswith(_PUBLIC_PATH_PREFIXES):
            return None
        if is_get and "key" in connection.query_params:
            return await _start_session(connection, connection.query_params["key"], path)
        try:
            connection.state.key = await run_in_thread(_authenticate, get_api_key(connection))
        except Unauthorized:
            if is_get and not path.startswith("/_nicegui"):
                target = f"{quote(path)}?{connection.url.query}".removesuffix("?")
                return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode({'then': target})}", 303)
            return _render_sign_in_form("/", "Sign in first.")
        except RarebirdError as error:
            return render_static_page("Rarebird is unavailable", format_message(error), 503)
        return None
