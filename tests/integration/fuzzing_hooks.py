"""Hooks loaded by schemathesis to keep generated requests free of external side effects."""

import os

import schemathesis

schemathesis.serializer.alias("application/x-ndjson", "text/plain")
SCHEMES = {"jetstream": "ws", "redis": "redis", "apprise": "json"}


@schemathesis.hook
def before_call(context, case, kwargs):
    """Rewrite `case` so that it contacts no generated URL, downloads no encoder and keeps its API key."""
    body = case.body if isinstance(case.body, dict) else {}
    kind, address = str(body.get("kind")), os.environ["CLOSED_ADDRESS"]
    if "kind" in body or "url" in body:
        body["url"] = f"{SCHEMES.get(kind, 'http')}://{address}"
    if kind == "jetstream":
        body["resolver_url"] = f"http://{address}"
    if "encoder" in body:
        body["encoder"] = None
    if "/keys/" in case.path and case.path_parameters["name"] == "fuzzer":
        case.path_parameters["name"] = "another"
