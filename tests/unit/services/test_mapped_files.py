import mmap
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from rarebird.arrays import Floats, Ints
from rarebird.errors import CorruptArtifact
from rarebird.posts.post import Post
from rarebird_runtime import mapped_files
from rarebird_runtime.mapped_files import decode_value, encode_value, record_use


@dataclass(frozen=True)
class Value:
    codes: Ints
    weights: Floats
    posts: Sequence[Post]


POSTS = [Post("1", "café 收购\n", "acme"), Post("2", ""), Post("3", "x" * 300)]
VALUE = Value(np.arange(6, dtype=np.int8).reshape(2, 3).T, np.array([0.5], dtype=np.float32), POSTS)


def map_bytes(path, data):
    path.write_bytes(data)
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@pytest.mark.parametrize("value", [VALUE, Value(np.empty((3, 0), dtype=np.int64), np.empty(0), [])])
def test_a_value_round_trips_for_its_version_only(tmp_path, monkeypatch, value):
    monkeypatch.setattr(mapped_files, "_ITEMS_PER_BATCH", 2)
    mapping = map_bytes(tmp_path / "file", encode_value(value, "1"))
    decoded = decode_value(mapping, Value, "1")
    np.testing.assert_array_equal(decoded.codes, value.codes, strict=True)
    np.testing.assert_array_equal(decoded.weights, value.weights, strict=True)
    assert list(decoded.posts) == decoded.posts[:] == value.posts
    assert decode_value(mapping, Value, "2") is None


def test_a_sequence_is_indexed_like_a_list(tmp_path):
    posts = decode_value(map_bytes(tmp_path / "file", encode_value(VALUE, "")), Value, "").posts
    assert (posts[-1], posts[np.int64(1)], posts[::-2]) == (POSTS[-1], POSTS[1], POSTS[::-2])
    with pytest.raises(IndexError):
        posts[3]


def test_any_changed_byte_and_any_truncation_fail_the_checksum(tmp_path):
    data = encode_value(VALUE, "")
    for offset in range(1, len(data), 37):
        for damaged in (data[:offset], data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]):
            (tmp_path / "file").unlink(missing_ok=True)
            with pytest.raises(CorruptArtifact):
                decode_value(map_bytes(tmp_path / "file", damaged), Value, "")


def test_the_least_recently_used_files_are_released_and_stay_readable(tmp_path, monkeypatch):
    def is_resident(name):
        smaps = Path("/proc/self/smaps").read_text().partition(f"{tmp_path / name}\n")[2]
        return int(re.search(r"Rss:\s+(\d+)", smaps)[1]) > 0

    monkeypatch.setattr(mapped_files, "MAX_RESIDENT_BYTES", 250_000)
    data = encode_value(Value(np.ones(100_000, dtype=np.int8), np.empty(0), []), "")
    mappings = {name: map_bytes(tmp_path / name, data) for name in "abc"}
    values = [decode_value(mappings[name], Value, "") for name in "ab"]
    record_use(mappings["a"])
    decode_value(mappings["c"], Value, "")
    assert list(map(is_resident, "abc")) == [True, False, True]
    assert values[1].codes.all()
