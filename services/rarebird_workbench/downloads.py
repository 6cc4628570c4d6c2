"""The download route for exports and file templates."""

from collections.abc import Callable
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from rarebird.client import Client
from rarebird.client.resources.alerts import FILTER_NAMES
from rarebird.errors import Forbidden, NotFound, RarebirdError, Unavailable
from rarebird.sample import sample_file
from rarebird_workbench.access import get_api_key, render_static_page
from rarebird_workbench.calls import create_client, run_in_thread
from rarebird_workbench.error_messages import format_message

router = APIRouter()

_POSTS_TEMPLATE = b"""id,text,author,created_at,link
1,Only the text is needed. The other columns may be left out.,someone,2025-04-01T09:30:00Z,https://example.com/1
"""


@router.get("/projects/{project}/files/{name}")
async def download_file(
    request: Request,
    project: str,
    name: str,
) -> Response:
    """Return the file `name` as an attachment. The query parameters filter an export of alerts."""
    stem, _, format = name.partition(".")
    exporters: dict[str, Callable[[Client], bytes]] = {
        "rules": lambda client: client.export_sheet(format=format),
        "reviews": lambda client: client.export_reviews(format),
        "alerts": lambda client: client.export_alerts(
            format, **{key: request.query_params.getlist(key) for key in FILTER_NAMES}
        ),
        "posts-template": lambda _: _POSTS_TEMPLATE,
        "entities-template": lambda _: sample_file("entities.csv").read_bytes(),
        "sample-stream": lambda _: sample_file("stream.jsonl.gz").read_bytes(),
        "rules-template": lambda _: sample_file("rules.xlsx").read_bytes(),
    }
    try:
        if stem not in exporters:
            raise NotFound("There is no such file.")
        with create_client(get_api_key(request), project) as client:
            data = await run_in_thread(exporters[stem], client)
    except RarebirdError as error:
        status_code = 503 if isinstance(error, Unavailable) else 403 if isinstance(error, Forbidden) else 404
        return render_static_page("The file could not be created", format_message(error), status_code)
    headers = {"Content-Disposition": f'attachment; filename="{quote(name)}"', "Cache-Control": "no-store"}
    return Response(data, headers=headers, media_type="application/octet-stream")
