"""The format of memory-mapped artifacts, and a limit on how much of them is resident.

A file is a safetensors file, followed by its XXH3 checksum. Its value is a dataclass. An array field is one
tensor, and a `Sequence` field is two: its MessagePack items, and their offsets.
"""

import mmap
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
import safetensors.numpy
import xxhash

from rarebird.arrays import Ints
from rarebird.errors import CorruptArtifact
from rarebird.posts.sequences import LazySequence

MAX_RESIDENT_BYTES = 192 * 2**20
_CHECKSUM_SIZE, _HEADER_LENGTH_SIZE = 16, 8
_ITEMS_PER_BATCH = 5000
_MSGPACK_ARRAY_32 = b"\xdd"
_OFFSETS_SUFFIX = ".offsets"


class _ResidentFiles:
    """Releases the pages of the least recently used mappings. They stay valid, and in the OS's page cache."""

    def __init__(self) -> None:
        self._lock, self._total_size = threading.Lock(), 0
        self._sizes = OrderedDict[weakref.ref[mmap.mmap], int]()

    def record_use(self, mapping: mmap.mmap) -> None:
        with self._lock:
            if (reference := weakref.ref(mapping)) in self._sizes:
                self._sizes.move_to_end(reference)
                return
            self._sizes[reference] = len(mapping)
            self._total_size += len(mapping)
            while self._total_size > MAX_RESIDENT_BYTES and len(self._sizes) > 1:
                oldest_reference, size = self._sizes.popitem(last=False)
                self._total_size -= size
                if (oldest := oldest_reference()) is not None:
                    oldest.madvise(mmap.MADV_DONTNEED)


record_use = _ResidentFiles().record_use
"""Call this before reading a mapping. A process then has about `MAX_RESIDENT_BYTES` of them resident."""


class _PackedSequence[T](LazySequence[T]):
    """Decodes item i from `data[offsets[i] : offsets[i + 1]]`. Both arrays are views of `mapping`."""

    def __init__(self, mapping: mmap.mmap, data: Ints, offsets: Ints, item_type: type[T]) -> None:
        self._mapping, self._data, self._offsets = mapping, data.data, offsets.data
        self._decode_item = msgspec.msgpack.Decoder(item_type).decode
        self._decode_list = msgspec.msgpack.Decoder(list[item_type]).decode  # type: ignore[valid-type]

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def get_item(self, index: int) -> T:
        record_use(self._mapping)
        return self._decode_item(self._data[self._offsets[index] : self._offsets[index + 1]])

    def __iter__(self) -> Iterator[T]:
        for start in range(0, len(self), _ITEMS_PER_BATCH):
            record_use(self._mapping)
            stop = min(start + _ITEMS_PER_BATCH, len(self))
            items = self._data[self._offsets[start] : self._offsets[stop]]
            yield from self._decode_list(_MSGPACK_ARRAY_32 + (stop - start).to_bytes(4) + items)


def _get_item_types(value_type: type) -> dict[str, Any]:
    """Return, by field name, the item type of a `Sequence` field, or None for an array."""
    return {
        name: get_args(hint)[0] if get_origin(hint) is Sequence else None
        for name, hint in get_type_hints(value_type).items()
    }


def encode_value(value: object, version: str) -> bytes:
    """Return the file of the dataclass `value`. `decode_value` accepts it only for the same `version`."""
    tensors = {}
    for name, item_type in _get_item_types(type(value)).items():
        if item_type is None:
            tensors[name] = np.ascontiguousarray(getattr(value, name))
        else:
            items = list(map(msgspec.msgpack.encode, getattr(value, name)))
            tensors[name] = np.frombuffer(b"".join(items), dtype=np.uint8)
            tensors[name + _OFFSETS_SUFFIX] = np.cumsum([0, *map(len, items)])
    dtypes = {name: tensor.dtype.name for name, tensor in tensors.items()}
    data = safetensors.numpy.save(
        tensors, {"version": version, "dtypes": msgspec.json.encode(dtypes).decode()}
    )
    return data + xxhash.xxh3_128_digest(data)


def decode_value[T](mapping: mmap.mmap, value_type: type[T], version: str) -> T | None:
    """Return the value as views of `mapping`, or None if it has another `version`.

    Raise `CorruptArtifact` if the file fails its checksum.
    """
    record_use(mapping)
    view = memoryview(mapping)
    if xxhash.xxh3_128_digest(view[:-_CHECKSUM_SIZE]) != view[-_CHECKSUM_SIZE:]:
        raise CorruptArtifact("Stored data fails its checksum.")
    header_end = _HEADER_LENGTH_SIZE + int.from_bytes(view[:_HEADER_LENGTH_SIZE], "little")
    header = msgspec.json.decode(view[_HEADER_LENGTH_SIZE:header_end])
    if (metadata := header["__metadata__"])["version"] != version:
        return None
    tensors = {
        name: np.frombuffer(view[header_end:][slice(*header[name]["data_offsets"])], dtype).reshape(
            header[name]["shape"]
        )
        for name, dtype in msgspec.json.decode(metadata["dtypes"]).items()
    }
    return value_type(
        **{
            name: tensors[name]
            if item_type is None
            else _PackedSequence(mapping, tensors[name], tensors[name + _OFFSETS_SUFFIX], item_type)
            for name, item_type in _get_item_types(value_type).items()
        }
    )
