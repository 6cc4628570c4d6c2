"""The artifact serialisation format: a zip of data files, with a format version and SHA-256 checksums."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from rarebird.errors import CorruptArtifact

FORMAT_VERSION = 1
_MANIFEST_NAME = "manifest.json"


class _Manifest(msgspec.Struct):
    format: int
    sha256: dict[str, str]


def compute_digest(*values: object) -> str:
    """Return the first 32 hex digits of the SHA-256 of `values`, which are bytes or JSON-serialisable."""
    hasher = hashlib.sha256()
    for value in values:
        hasher.update(
            value if isinstance(value, bytes) else msgspec.json.encode(value, order="deterministic")
        )
    return hasher.hexdigest()[:32]


def pack(files: Mapping[str, bytes]) -> bytes:
    """Zip `files` with a manifest of their checksums. The output is deterministic."""
    manifest = _Manifest(
        FORMAT_VERSION, {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {_MANIFEST_NAME: msgspec.json.encode(manifest), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


def unpack(packed: bytes) -> dict[str, bytes]:
    """Return the files of an archive, by name.

    Raises `CorruptArtifact` if it is unreadable, fails a checksum or has another `FORMAT_VERSION`.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            manifest = msgspec.json.decode(archive.read(_MANIFEST_NAME), type=_Manifest)
            files = {name: archive.read(name) for name in manifest.sha256}
    except MemoryError:
        raise
    except Exception as error:  # A corrupt header can select any decompressor, and each has its own errors.
        raise CorruptArtifact(f"Stored data fails its checksum ({error}).") from None
    if manifest.format != FORMAT_VERSION:
        raise CorruptArtifact(f"Stored data has format {manifest.format}, from a newer Rarebird. Upgrade.")
    for name, data in files.items():
        if hashlib.sha256(data).hexdigest() != manifest.sha256[name]:
            raise CorruptArtifact(f"Stored data fails its checksum ({name}).")
    return files


def is_intact(packed: bytes) -> bool:
    """Return whether every byte is as `pack` wrote it, including the zip fields that `unpack` ignores."""
    try:
        return pack(unpack(packed)) == packed
    except CorruptArtifact:
        return False


def dumps(value: object) -> bytes:
    """Serialise `value` to an archive: structs and dataclasses as JSON, their arrays as safetensors."""
    arrays: dict[str, np.ndarray] = {}

    def encode_numpy_value(item: object) -> object:
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray):
            raise NotImplementedError(f"{type(item)} cannot be stored")
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(item)
        return name

    value_json = msgspec.json.encode(value, enc_hook=encode_numpy_value, order="deterministic")
    return pack({"value.json": value_json, "arrays.safetensors": safetensors.numpy.save(arrays)})


def loads[T](packed: bytes, value_type: type[T]) -> T:
    """Deserialise the output of `dumps` as `value_type`. Raises `CorruptArtifact` as `unpack` does."""
    files = unpack(packed)
    arrays = safetensors.numpy.load(files["arrays.safetensors"])

    def decode_array(_: Any, name: str) -> np.ndarray:
        return arrays[name]

    return msgspec.json.decode(files["value.json"], type=value_type, dec_hook=decode_array)
