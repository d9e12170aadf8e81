"""Trino's spelling of a value that can be read."""

from lakegraph.sql.quoting import identifier
from lakegraph.sql.row_types import Container, container_of
from lakegraph.sql.syntax import Syntax
from lakegraph.sql.type_families import Family, base_name, family_of

_FIT_FOR_JSON = (Family.INTEGER, Family.DECIMAL, Family.FLOAT, Family.BOOLEAN, Family.DATE)


class TrinoSyntax(Syntax):
    def shown(self, expression: str, data_type: str, characters: int) -> str:
        """Rows, arrays and maps become JSON, and binary values hex."""
        if base_name(data_type) == "varbinary":
            return _hex(expression, characters)
        if base_name(data_type) == "json" or container_of(data_type):
            as_json = _as_json(expression, data_type, characters, depth=0)
            return f"substr(json_format({as_json}), 1, {characters})"
        return super().shown(expression, data_type, characters)


def _hex(expression: str, characters: int) -> str:
    return f"'0x' || lower(to_hex(substr({expression}, 1, {characters // 2})))"


def _as_json(expression: str, data_type: str, characters: int, depth: int) -> str:
    """Trino casts only some types to JSON, so the others become text first."""
    if base_name(data_type) == "json":
        return expression
    if container := container_of(data_type):
        expression = _of_json(expression, container, characters, depth)
    elif base_name(data_type) == "varbinary":
        expression = _hex(expression, characters)
    elif base_name(data_type) == "varchar":
        expression = f"substr({expression}, 1, {characters})"
    elif family_of(data_type) not in _FIT_FOR_JSON:
        expression = f"CAST({expression} AS varchar)"
    return f"CAST({expression} AS json)"


def _of_json(expression: str, container: Container, characters: int, depth: int) -> str:
    def inner(name: str, data_type: str) -> str:
        return _as_json(name, data_type, characters, depth + 1)

    key, value = f"k{depth}", f"v{depth}"
    types = [part.data_type or "" for part in container.parts]
    if container.kind == "array":
        return f"transform(slice({expression}, 1, {characters}), {value} -> {inner(value, *types)})"
    if container.kind == "map":
        values = f"transform_values({expression}, ({key}, {value}) -> {inner(value, types[1])})"
        if base_name(types[0]) == "varchar":
            return values
        text = f"trim(BOTH '\"' FROM json_format({_as_json(key, types[0], 2**30, depth + 1)}))"
        return f"transform_keys({values}, ({key}, {value}) -> {text})"
    members = (inner(f"{expression}[{at}]", type_) for at, type_ in enumerate(types, 1))
    names = ", ".join(f"{identifier(part.name)} json" for part in container.parts)
    return f"IF({expression} IS NOT NULL, CAST(ROW({', '.join(members)}) AS ROW({names})))"
