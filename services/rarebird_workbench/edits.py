"""Single-row edits of a versioned list, with optimistic concurrency control."""

from collections.abc import Callable, Sequence

from rarebird.errors import Conflict


def save_row[Row](
    old_row: Row | None,
    new_row: Row | None,
    base: tuple[int, Sequence[Row]],
    load: Callable[[], tuple[int, Sequence[Row]]],
    save: Callable[[list[Row], int], object],
) -> bool:
    """Add (`old_row` is None), remove (`new_row` is None) or replace one row of a versioned list.

    `base` is the (version, rows) that the user edited. After a version conflict, the edit is applied once
    more to the result of `load`, which keeps concurrent changes to other rows. Returns whether that retry was
    needed. Raises `Conflict`, with nothing saved, if `old_row` itself was changed or removed.
    """

    def apply_and_save(version: int, rows: Sequence[Row]) -> None:
        if old_row is not None and old_row not in rows:
            raise Conflict(
                "Somebody else changed or removed this row first, so your edit was not saved. "
                "The list now shows their change."
            )
        updated_rows = (
            [*rows, new_row] if old_row is None else [new_row if row == old_row else row for row in rows]
        )
        save([row for row in updated_rows if row is not None], version)

    try:
        apply_and_save(*base)
    except Conflict:
        apply_and_save(*load())
        return True
    return False
