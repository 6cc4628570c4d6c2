"""The state of one open page, and page URLs."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from rarebird.client import Client
from rarebird.schemas.access import Key, KeyRole
from rarebird.schemas.projects import Project


def build_page_url(project: str, page: str, **query: object) -> str:
    """Return the path of `page` in `project`. Falsy `query` values are omitted."""
    query_string = urlencode({name: value for name, value in query.items() if value})
    return f"/projects/{quote(project, safe='')}/{page}{'?' if query_string else ''}{query_string}"


@dataclass(frozen=True)
class PageContext:
    """`client` authenticates with the user's API key. `project` is a snapshot taken at page load."""

    client: Client
    key: Key
    project: Project
    query: Mapping[str, str]

    @property
    def is_editor(self) -> bool:
        """Whether the key has at least the editor role."""
        return self.key.has_role(KeyRole.EDITOR)

    @property
    def is_admin(self) -> bool:
        """Whether the key has the admin role."""
        return self.key.has_role(KeyRole.ADMIN)

    def build_url(self, page: str, **query: object) -> str:
        """Return the path of `page` in the current project."""
        return build_page_url(self.project.name, page, **query)

    def get_query_choice(self, name: str, choices: list[str]) -> str:
        """Return the query parameter `name` if it is in `choices`, else the first choice, or "" if none."""
        return self.query[name] if self.query.get(name) in choices else next(iter(choices), "")
