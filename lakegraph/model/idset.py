"""Compact sets of row ids."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from weakref import WeakValueDictionary

from pyroaring import AbstractBitMap, FrozenBitMap


class IdSet:
    """An immutable bitmap of row ids. Equal sets are one object, so callers share its memory."""

    __slots__ = ("__weakref__", "bitmap", "size_bytes")

    def __init__(self, bitmap: FrozenBitMap, size_bytes: int) -> None:
        self.bitmap = bitmap
        self.size_bytes = size_bytes

    @classmethod
    def of(cls, ids: Iterable[int]) -> "IdSet":
        bitmap = FrozenBitMap(ids if isinstance(ids, AbstractBitMap) else sorted(ids))
        serialized = bitmap.serialize()
        return _SHARED.setdefault(blake2b(serialized).digest(), cls(bitmap, len(serialized)))

    @classmethod
    def from_bytes(cls, serialized: bytes) -> "IdSet":
        return cls.of(FrozenBitMap.deserialize(serialized))

    def __bytes__(self) -> bytes:
        return self.bitmap.serialize()

    def __contains__(self, id_: int) -> bool:
        return id_ in self.bitmap

    def __iter__(self) -> Iterator[int]:
        return iter(self.bitmap)

    def __len__(self) -> int:
        return len(self.bitmap)


_SHARED: WeakValueDictionary[bytes, IdSet] = WeakValueDictionary()
