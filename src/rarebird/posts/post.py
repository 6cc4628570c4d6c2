"""Posts, and batches of parsed input."""

from dataclasses import dataclass, field
from typing import Annotated

import msgspec

MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_BYTES = 4 * 2**20
ACCOUNT_PREFIX = "account://"
"""Prefix of an account's id: `account://DID` on Bluesky, and `account://x/USER_ID` on X."""


class Post(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A tweet or similar text. A retweet starts with `RT @original:`. `created_at` is ISO 8601, in UTC."""

    id: Annotated[str, msgspec.Meta(min_length=1, max_length=512)]
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT_CHARACTERS)]
    author: str | None = None
    created_at: str | None = None
    link: str | None = None


class RejectedLine(msgspec.Struct, frozen=True):
    """A line, row or item of the input that failed validation. `line` is numbered from 1."""

    line: int
    error: str


@dataclass
class Batch:
    """The parsed contents of a chunk of input. A deletion overrides its post, regardless of their order."""

    posts: list[Post] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    """Ids of posts that were deleted or replaced by an edit with a new id, and of deleted accounts."""
    edits: list[Post] = field(default_factory=list)
    """The members of `posts` that the source marks as new text for an old id."""
    rejected: list[RejectedLine] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list, compare=False)
    """The input line, row or item of each post, numbered from 1."""
    post_accounts: dict[str, str] = field(default_factory=dict, compare=False)
    """The account id of each X post, by post id. `encode_lines` writes it as the last line."""

    def number_new_posts(self, line_number: int) -> None:
        """Assign `line_number` to the posts that were appended since the last call."""
        self.line_numbers += [line_number] * (len(self.posts) - len(self.line_numbers))

    def map_encoded_lines(self) -> list[int]:
        """Return the input line of each line that `encode_lines` writes, or 0 where it is unknown."""
        line_count = len(self.posts) + len(self.deleted) + bool(self.post_accounts)
        return self.line_numbers + [0] * (line_count - len(self.line_numbers))
