"""A reviewer's label for a candidate."""

from dataclasses import dataclass
from enum import StrEnum

from rarebird.posts.post import Post


class Label(StrEnum):
    """The value of a review."""

    YES = "yes"
    NO = "no"
    SKIP = "skip"
    """Training ignores a skip. An audit counts it as no."""


@dataclass(frozen=True)
class Review:
    """A label for one (post, entity, scenario). `id` is the post id.

    A review counts towards an audit only if it has the `draw` id that its item was served with. `text`,
    `author`, `created_at` and `link` describe the post, and add it to the corpus if it is missing.
    """

    id: str
    scenario: str
    label: Label
    entity: str | None = None
    draw: str | None = None
    reviewer: str | None = None
    reviewed_at: str | None = None
    text: str | None = None
    author: str | None = None
    created_at: str | None = None
    link: str | None = None

    def to_post(self) -> Post:
        """Return the reviewed post. The review must have its `text`."""
        return Post(self.id, self.text or "", self.author, self.created_at, self.link)
