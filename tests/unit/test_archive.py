import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from rarebird import archive
from rarebird.arrays import Floats
from rarebird.errors import CorruptArtifact


@dataclass
class Model:
    name: str
    weights: Floats


def test_arrays_round_trip_exactly_and_serialisation_is_deterministic():
    model = Model("m", np.array([[0.1, 2], [3, 4]], dtype=np.float16).T)
    loaded = archive.loads(archive.dumps(model), Model)
    assert (loaded.name, loaded.weights.dtype) == ("m", np.float16)
    np.testing.assert_array_equal(loaded.weights, model.weights)
    assert archive.dumps(loaded) == archive.dumps(model)


def test_a_corrupt_or_truncated_archive_never_unpacks_to_different_data():
    packed = archive.pack({"a": b"some data"})
    bit_flipped = [
        packed[:index] + bytes([packed[index] ^ 0x55]) + packed[index + 1 :] for index in range(len(packed))
    ]
    rejected_count = 0
    for corrupted in (*bit_flipped, *(packed[:index] for index in range(len(packed)))):
        try:
            assert archive.unpack(corrupted) == {"a": b"some data"}
        except CorruptArtifact:
            rejected_count += 1
    assert rejected_count > len(packed)


def test_every_single_byte_change_is_detected_and_never_unpacks_to_other_content():
    rng = np.random.default_rng(0)
    files = {"a": rng.bytes(40), "b": b""}
    packed = archive.pack(files)
    assert archive.is_intact(packed)
    for index, original in enumerate(packed):
        # 8, 12, 14 and 93 select the deflate, bzip2, LZMA and Zstandard decompressors.
        values = {8, 12, 14, 93, *(original ^ 1 << bit for bit in range(8)), *rng.bytes(8)}
        for value in values - {original}:
            corrupted = packed[:index] + bytes([value]) + packed[index + 1 :]
            assert not archive.is_intact(corrupted)
            with suppress(CorruptArtifact):
                assert archive.unpack(corrupted) == files


def test_archives_written_by_released_versions_are_intact():
    """`is_intact` depends on `zipfile` writing the same bytes in every Python version."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "home-0.1.0.zip") as home:
        names = [name for name in home.namelist() if "/work/" in name and not name.endswith("/")]
        assert names
        assert all(archive.is_intact(home.read(name)) for name in names)


def test_a_newer_format_version_is_rejected(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", archive.FORMAT_VERSION + 1)
        packed = archive.pack({})
    with pytest.raises(CorruptArtifact, match="newer Rarebird"):
        archive.unpack(packed)
