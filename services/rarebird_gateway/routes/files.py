"""Files in requests and responses."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Request, Response

ExportFormat = Literal["csv", "xlsx", "jsonl", "parquet"]
FileName = Annotated[str, Query(max_length=300, description="The file's name, for messages.")]

UPLOAD_OPENAPI: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


async def _read_body(request: Request) -> bytes:
    return await request.body()


UploadedBytes = Annotated[bytes, Depends(_read_body)]


class Download(Response):
    """A binary file response."""

    media_type = "application/octet-stream"


def build_download(data: bytes, name: str) -> Download:
    """Return `data` as an attachment with the file name `name`."""
    return Download(data, headers={"Content-Disposition": f'attachment; filename="{name}"'})
