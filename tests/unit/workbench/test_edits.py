import pytest

from rarebird.errors import Conflict
from rarebird_workbench.edits import save_row


class FakeVersionedStore:
    def __init__(self, version, rows):
        self.version, self.rows = version, list(rows)

    def load(self):
        return self.version, self.rows

    def save(self, rows, version):
        if version != self.version:
            raise Conflict("stale")
        self.version, self.rows = version + 1, rows


@pytest.mark.parametrize(
    ("old_row", "new_row", "expected_rows"), [(None, "x", "abx"), ("a", "x", "xb"), ("a", None, "b")]
)
def test_a_row_is_added_replaced_in_place_or_removed(old_row, new_row, expected_rows):
    store = FakeVersionedStore(1, "ab")
    assert not save_row(old_row, new_row, (1, ["a", "b"]), store.load, store.save)
    assert store.load() == (2, list(expected_rows))


def test_a_concurrent_change_to_another_row_is_kept_and_reported():
    store = FakeVersionedStore(2, "aBc")
    assert save_row("a", "x", (1, ["a", "b"]), store.load, store.save)
    assert store.load() == (3, list("xBc"))


@pytest.mark.parametrize("new_row", ["x", None])
def test_a_concurrent_change_to_the_same_row_raises_conflict(new_row):
    store = FakeVersionedStore(2, "Ab")
    with pytest.raises(Conflict, match="changed or removed this row first"):
        save_row("a", new_row, (1, ["a", "b"]), store.load, store.save)
    assert store.load() == (2, list("Ab"))
