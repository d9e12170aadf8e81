"""Any value as JSON, though Trino casts only some types to it.

Trino compiles an expression to one JVM method, which a few hundred fields overflow. So a value is
taken apart only where it must be, and only as far as it can be shown.
"""

from collections.abc import Sequence
from itertools import accumulate, takewhile

from lakegraph.model.entities import Field
from lakegraph.sql.quoting import identifier
from lakegraph.sql.row_types import Container, anonymous_name, container_of
from lakegraph.sql.type_families import Family, base_name, family_of

_PLAIN = (Family.INTEGER, Family.DECIMAL, Family.FLOAT, Family.BOOLEAN)
_UNCUT = 2**30


def hex_of(expression: str, characters: int) -> str:
    return f"'0x' || lower(to_hex(substr({expression}, 1, {characters // 2})))"


def as_json(expression: str, data_type: str, characters: int, depth: int = 0) -> str:
    """Only its first `characters` are right."""
    if not _casts(data_type):
        if container := container_of(data_type):
            expression = _of_json(expression, container, characters, depth)
        else:
            expression = _text(expression, data_type, characters)
    return f"CAST({expression} AS json)"


def _casts(data_type: str) -> bool:
    family = family_of(data_type)
    if family not in (Family.ROW, Family.COLLECTION):
        return family in _PLAIN or base_name(data_type) in ("varchar", "date", "json")
    if (container := container_of(data_type)) is None:
        # Its text cannot be read, so a cast is all that can be tried.
        return True
    kind, parts = container
    if kind == "map" and not _is_key(parts[0].data_type or ""):
        return False
    # A cast gives every anonymous field the same empty name.
    return all(
        part.name != anonymous_name(at) and _casts(part.data_type or "")
        for at, part in enumerate(parts)
    )


def _is_key(data_type: str) -> bool:
    return family_of(data_type) in _PLAIN or base_name(data_type) == "varchar"


def _text(expression: str, data_type: str, characters: int) -> str:
    if base_name(data_type) == "varbinary":
        return hex_of(expression, characters)
    if base_name(data_type) == "json" or family_of(data_type) in (Family.ROW, Family.COLLECTION):
        return f"json_format({as_json(expression, data_type, characters)})"
    return f"CAST({expression} AS varchar)"


def _of_json(expression: str, container: Container, characters: int, depth: int) -> str:
    def inner(name: str, part: Field) -> str:
        return as_json(name, part.data_type or "", characters, depth + 1)

    (kind, parts), key, value = container, f"k{depth}", f"v{depth}"
    if kind == "array":
        return f"transform(slice({expression}, 1, {characters}), {value} -> {inner(value, *parts)})"
    if kind == "map":
        values = f"transform_values({expression}, ({key}, {value}) -> {inner(value, parts[1])})"
        if _is_key(key_type := parts[0].data_type or ""):
            return values
        return f"transform_keys({values}, ({key}, {value}) -> {_text(key, key_type, _UNCUT)})"
    shown = _leading(parts, characters)
    members = ", ".join(inner(f"{value}[{at}]", part) for at, part in enumerate(shown, 1))
    names = ", ".join(f"{identifier(part.name)} json" for part in shown)
    row = f"IF({value} IS NOT NULL, CAST(ROW({members}) AS ROW({names})))"
    # A lambda is a method of its own, so rows within rows do not add up.
    return f"transform(ARRAY[{expression}], {value} -> {row})[1]"


def _leading(members: Sequence[Field], characters: int) -> Sequence[Field]:
    """Those that can start within so many characters."""
    ends = accumulate(len(f'"{member.name}":0,') for member in members)
    return members[: 1 + sum(1 for _ in takewhile(lambda end: end < characters, ends))]
