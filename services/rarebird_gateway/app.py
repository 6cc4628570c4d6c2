"""The FastAPI app."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from rarebird.errors import InvalidInput, Problem, RarebirdError
from rarebird_gateway.middleware import RequestMiddleware, build_error_response
from rarebird_gateway.routes import (
    alerts,
    backup,
    connections,
    data,
    jobs,
    releases,
    reviews,
    rules,
    scoring,
    search,
    system,
)
from rarebird_gateway.validation import validate_request


def create_app() -> FastAPI:
    """Build the app with its routes, middleware, error handlers and OpenAPI schema."""
    app = FastAPI(
        title="Rarebird",
        version=version("rarebird"),
        description="Send an API key as `Authorization: Bearer KEY`. Errors are `{error, kind}`.",
        redoc_url=None,
    )
    app.include_router(system.probe_router)
    error_responses = {code: {"model": Problem} for code in ("4XX", 422, 503)}
    options: dict[str, Any] = {"responses": error_responses, "dependencies": [Depends(validate_request)]}
    for router in (system.router, backup.router):
        app.include_router(router, prefix="/v1", **options)
    for module in (scoring, data, search, rules, reviews, jobs, releases, alerts, connections):
        tag = module.__name__.rpartition(".")[2]
        app.include_router(module.router, prefix="/v1/projects/{project}", tags=[tag], **options)
    app.add_middleware(RequestMiddleware)

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return build_error_response(
                InvalidInput("Send the body as JSON, with `Content-Type: application/json`.")
            )
        messages = [
            f"{'.'.join(map(str, detail['loc'][1:])) or 'body'}: {detail['msg']}"
            for detail in error.errors()[:10]
        ]
        return build_error_response(InvalidInput("; ".join(messages)))

    @app.exception_handler(HTTPException)
    async def handle_http_error(_: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 413:
            raise error  # For the body limit middleware.
        if isinstance(error.__cause__, RarebirdError):
            return build_error_response(error.__cause__)
        error_name = "NotFound" if error.status_code == 404 else "InvalidInput"
        return JSONResponse(
            {"error": f"{error.detail}. See /docs.", "kind": error_name}, error.status_code, error.headers
        )

    build_default_openapi = app.openapi

    def build_openapi() -> dict[str, Any]:
        schema = build_default_openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}]
        # `validate_request` rejects unknown keys.
        for operation in (operation for path in schema["paths"].values() for operation in path.values()):
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            if reference := body.get("schema", {}).get("$ref"):
                schema["components"]["schemas"][reference.rpartition("/")[2]]["additionalProperties"] = False
        return schema

    app.openapi = build_openapi  # type: ignore[method-assign]
    return app
