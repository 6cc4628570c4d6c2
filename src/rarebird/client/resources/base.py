"""The connection that the methods of `Client` share."""

from typing import Self
from urllib.parse import quote

from rarebird.client.transport import Transport
from rarebird.errors import InvalidInput
from rarebird.posts.inputs import FileInput, open_input
from rarebird.schemas.projects import ImportReport, Project

_CHUNK_BYTES = 2**20


class ProjectConnection:
    """A connection to one project on a gateway."""

    def __init__(self, url: str | None = None, api_key: str | None = None, project: str = "default") -> None:
        if not project or "/" in project or project.startswith("."):
            raise InvalidInput(
                f"{f'`{project}` cannot name a project' if project else 'Give the project a name'}. "
                "Use letters, digits, spaces, dots and dashes."
            )
        self.project = project
        self._transport = Transport(url, api_key)
        self._request = self._transport.send_request
        self._project_path = f"/projects/{quote(project, safe='')}"

    def close(self) -> None:
        """Close the HTTP connections."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_project(self) -> Project:
        """Return the project's counts, scenarios and live release."""
        return self._request("GET", self._project_path, Project)

    def _upload_file(self, path: str, file: FileInput, **query: object) -> ImportReport:
        with open_input(file) as (handle, name):
            chunks = iter(lambda: handle.read(_CHUNK_BYTES), b"")
            return self._request("POST", self._project_path + path, ImportReport, chunks, name=name, **query)

    def _build_connection_path(self, collection: str, name: str) -> str:
        return f"{self._project_path}/{collection}/{quote(name, safe='')}"
