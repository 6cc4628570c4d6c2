"""The cache of what is derived from a shard or a corpus: columns, indexes, embeddings and votes."""

from collections.abc import Callable
from typing import Any


class IndexStore:
    """Keeps values in memory. The services subclass it, to keep them in memory-mapped artifacts.

    Callers request a value each time they need it and retain no reference, so that the store controls how
    much is resident.
    """

    def __init__(self) -> None:
        self._entries: dict[str, tuple[str, Any]] = {}

    def get[T](self, name: str, value_type: type[T], build: Callable[[], T], version: str = "") -> T:
        """Return the value `name`. Call `build` if it is absent, or was stored with another `version`.

        `value_type` is a dataclass whose fields are arrays, or are annotated as `Sequence[item type]`. The
        value must not be modified.
        """
        if (entry := self._entries.get(name)) is None or entry[0] != version:
            entry = self._entries[name] = version, build()
        value: T = entry[1]
        return value
