"""Tombstones: records of deleted and edited posts, which prevent a replay from undoing the change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rarebird.posts.deduplication import compute_text_key
from rarebird.posts.post import Batch


@dataclass(frozen=True)
class Tombstone:
    """A deleted post or, with its latest `text`, an edited one.

    Earlier texts are kept only as hashes: `original_key` of the unedited text, if that was ever seen, and
    `edit_keys` of the edits.
    """

    id: str
    text: str | None = None
    original_key: int | None = None
    edit_keys: list[int] = field(default_factory=list)

    def matches_text(self, text: str) -> bool:
        """Return whether `text` can be a version of this post, rather than another post with its id."""
        return self.original_key is None or compute_text_key(text) in (self.original_key, *self.edit_keys)


def merge_tombstone(stored: Tombstone | None, change: Tombstone) -> Tombstone:
    """Apply one deletion or edit. A deletion is final, and an edit that was seen before is a replay."""
    stored = stored or Tombstone(change.id, change.text)
    text, original_key, edit_keys = stored.text, stored.original_key, stored.edit_keys
    if change.text is None:
        text = None
    elif (key := compute_text_key(change.text)) not in edit_keys:
        text, edit_keys = None if text is None else change.text, [*edit_keys, key]
    if original_key is None and change.original_key not in edit_keys:
        original_key = change.original_key
    return Tombstone(change.id, text, original_key, edit_keys)


def extract_tombstones(batch: Batch) -> list[Tombstone]:
    """Return tombstones for the batch's edits in order, then for its deletions.

    `original_key` is set if the batch also contains the unedited post.
    """
    changes = [*((post.id, post.text) for post in batch.edits), *((id, None) for id in batch.deleted)]
    if not changes:
        return []
    edits, ids = set(batch.edits), {id for id, _ in changes}
    original_keys = {
        post.id: compute_text_key(post.text)
        for post in reversed(batch.posts)
        if post.id in ids and post not in edits
    }
    return [Tombstone(id, text, original_keys.get(id)) for id, text in changes]


def is_outdated(id: str, text: str, latest_texts: Mapping[str, str | None]) -> bool:
    """Return whether the post was deleted, or edited to a text other than `text`.

    `latest_texts` maps post ids to `Tombstone.text`.
    """
    return latest_texts.get(id, text) != text


def describe_id_conflict(id: str) -> str:
    """Return the error for a post whose id belongs to a stored, edited or deleted post."""
    return f"the id `{id}` belongs to another text already; give each post its own id"
