"""Trino's SQL for showing any value as text."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, takewhile

from lakegraph.model.entities import Field
from lakegraph.sql.syntax import Projection, Syntax, identifier
from lakegraph.sql.types import (
    Container,
    Family,
    anonymous_name,
    base_name,
    container_of,
    family_of,
)

_PLAIN = (Family.INTEGER, Family.DECIMAL, Family.FLOAT, Family.BOOLEAN)
_NESTED = (Family.ROW, Family.COLLECTION)
_UNCUT = 2**30


class TrinoSyntax(Syntax):
    can_profile = True

    def digest(self, expression: str) -> str:
        return f"to_hex(md5(to_utf8({expression})))"

    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Show rows, arrays and maps as JSON, and binary values as hex."""
        if base_name(data_type) == "varbinary":
            return _as_hex(expression, characters)
        if base_name(data_type) == "json" or family_of(data_type) in _NESTED:
            value = _as_json(expression, data_type, characters)
            return f"substr(json_format({value}), 1, {characters})"
        return super().shown(expression, data_type, characters)

    def before_limit(self, texts: Mapping[int, str]) -> Projection:
        """Pass the values through an UNNEST, below which Trino cannot move a LIMIT.

        It would move one below a plain projection, and whole values then overflow its pages.
        """
        if not texts:
            return Projection(texts)
        arrays = ",\n  ".join(f"ARRAY[{text}]" for text in texts.values())
        names = ", ".join(f"c{at}" for at in texts)
        join = f"CROSS JOIN UNNEST({arrays}) AS cut ({names})"
        return Projection({at: f"cut.c{at}" for at in texts}, join)


def _as_hex(expression: str, characters: int) -> str:
    return f"'0x' || lower(to_hex(substr({expression}, 1, {characters // 2})))"


def _as_json(expression: str, data_type: str, characters: int, depth: int = 0) -> str:
    """Convert any value to JSON that is right for its first `characters`.

    Trino casts only some types to JSON, and compiles an expression to one JVM method, which a few
    hundred fields overflow. So a value is taken apart only where it must be, and only as far as it
    can be shown.
    """
    if not _casts_to_json(data_type):
        if container := container_of(data_type):
            expression = _with_json_parts(expression, container, characters, depth)
        else:
            expression = _as_text(expression, data_type, characters)
    return f"CAST({expression} AS json)"


def _casts_to_json(data_type: str) -> bool:
    family = family_of(data_type)
    if family not in _NESTED:
        return family in _PLAIN or base_name(data_type) in ("varchar", "date", "json")
    if (container := container_of(data_type)) is None:
        # Its text cannot be read, so a cast is all that can be tried.
        return True
    kind, parts = container
    if kind == "map" and not _is_key(parts[0].data_type or ""):
        return False
    # A cast gives every anonymous field the same empty name.
    return all(
        part.name != anonymous_name(at) and _casts_to_json(part.data_type or "")
        for at, part in enumerate(parts)
    )


def _is_key(data_type: str) -> bool:
    return family_of(data_type) in _PLAIN or base_name(data_type) == "varchar"


def _as_text(expression: str, data_type: str, characters: int) -> str:
    if base_name(data_type) == "varbinary":
        return _as_hex(expression, characters)
    if base_name(data_type) == "json" or family_of(data_type) in _NESTED:
        return f"json_format({_as_json(expression, data_type, characters)})"
    return f"CAST({expression} AS varchar)"


def _with_json_parts(expression: str, container: Container, characters: int, depth: int) -> str:
    def inner(name: str, part: Field) -> str:
        return _as_json(name, part.data_type or "", characters, depth + 1)

    (kind, parts), key, value = container, f"k{depth}", f"v{depth}"
    if kind == "array":
        return f"transform(slice({expression}, 1, {characters}), {value} -> {inner(value, *parts)})"
    if kind == "map":
        values = f"transform_values({expression}, ({key}, {value}) -> {inner(value, parts[1])})"
        if _is_key(key_type := parts[0].data_type or ""):
            return values
        return f"transform_keys({values}, ({key}, {value}) -> {_as_text(key, key_type, _UNCUT)})"
    shown = _leading_members(parts, characters)
    members = ", ".join(inner(f"{value}[{at}]", part) for at, part in enumerate(shown, 1))
    names = ", ".join(f"{identifier(part.name)} json" for part in shown)
    row = f"IF({value} IS NOT NULL, CAST(ROW({members}) AS ROW({names})))"
    # A lambda is a method of its own, so rows within rows do not add up.
    return f"transform(ARRAY[{expression}], {value} -> {row})[1]"


def _leading_members(members: Sequence[Field], characters: int) -> Sequence[Field]:
    """Return the members that can start within so many characters of JSON."""
    ends = accumulate(len(f'"{member.name}":0,') for member in members)
    return members[: 1 + sum(1 for _ in takewhile(lambda end: end < characters, ends))]
