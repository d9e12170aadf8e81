"""Decodes Parquet's binary encoding of a variant, which `deltalake` hands over as it is stored."""

import struct
from array import array
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any
from uuid import UUID

_PRIMITIVE, _SHORT_STRING, _OBJECT = range(3)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def decode_variant(metadata: bytes, value: bytes) -> Any:
    """Decode a value into dicts, lists, numbers, bytes and text. Dates and times become text."""
    size = (metadata[0] >> 6) + 1
    (count,) = _unsigned(metadata, 1, size, 1)
    names = metadata[1 + size * (count + 2) :]
    bounds = pairwise(_unsigned(metadata, 1 + size, size, count + 1))
    return _value(value, 0, [names[start:end].decode() for start, end in bounds])


def _value(data: bytes, at: int, keys: list[str]) -> Any:
    kind, header, at = data[at] & 3, data[at] >> 2, at + 1
    if kind == _PRIMITIVE:
        return _primitive(header, data, at)
    if kind == _SHORT_STRING:
        return data[at : at + header].decode()
    is_object = kind == _OBJECT
    offset_size, id_size = (header & 3) + 1, (header >> 2 & 3) + 1 if is_object else 0
    count_size = 4 if header & (16 if is_object else 4) else 1
    (count,) = _unsigned(data, at, count_size, 1)
    offsets_at = at + count_size + count * id_size
    values_at = offsets_at + (count + 1) * offset_size
    offsets = _unsigned(data, offsets_at, offset_size, count)
    values = [_value(data, values_at + offset, keys) for offset in offsets]
    if not is_object:
        return values
    names = (keys[id_] for id_ in _unsigned(data, at + count_size, id_size, count))
    return dict(zip(names, values, strict=True))


def _primitive(type_: int, data: bytes, at: int) -> Any:
    def integer(size: int, skipped: int = 0) -> int:
        return int.from_bytes(data[at + skipped : at + skipped + size], "little", signed=True)

    def after_epoch(microseconds: int) -> datetime:
        return _EPOCH + timedelta(microseconds=microseconds)

    def timestamp(digits: int, zone: str) -> str:
        seconds, fraction = divmod(integer(8), 10**digits)
        whole = after_epoch(seconds * 10**6).replace(tzinfo=None)
        return f"{whole.isoformat()}.{fraction:0{digits}}{zone}"

    def sized() -> bytes:
        return data[at + 4 : at + 4 + integer(4)]

    # In the order of their type ids.
    readers: list[Callable[[], Any]] = [
        lambda: None,
        lambda: True,
        lambda: False,
        lambda: integer(1),
        lambda: integer(2),
        lambda: integer(4),
        lambda: integer(8),
        lambda: struct.unpack_from("<d", data, at)[0],
        lambda: Decimal(f"{integer(4, 1)}e-{data[at]}"),
        lambda: Decimal(f"{integer(8, 1)}e-{data[at]}"),
        lambda: Decimal(f"{integer(16, 1)}e-{data[at]}"),
        lambda: (_EPOCH + timedelta(days=integer(4))).date().isoformat(),
        lambda: timestamp(6, "Z"),
        lambda: timestamp(6, ""),
        lambda: _shortest(data[at : at + 4]),
        sized,
        lambda: sized().decode(),
        lambda: after_epoch(integer(8)).time().isoformat(),
        lambda: timestamp(9, "Z"),
        lambda: timestamp(9, ""),
        lambda: str(UUID(bytes=data[at : at + 16])),
    ]
    return readers[type_]()


def _shortest(single: bytes) -> float:
    """Read a 32-bit float with no more digits than it needs, where Python would widen it."""
    value: float = struct.unpack("<f", single)[0]
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next((each for each in rounded if array("f", [each])[0] == value), value)


def _unsigned(data: bytes, at: int, size: int, count: int) -> list[int]:
    if (end := at + size * count) > len(data):
        raise ValueError("The variant is cut short.")
    return [int.from_bytes(data[start : start + size], "little") for start in range(at, end, size)]
