"""Runs one query on Delta tables: a request on standard input, and a line of JSON for each row.

It is a process of its own, since nothing else can stop a query in the native library, or keep the
memory of a large one out of the server.
"""

import ctypes
import json
import math
import os
import re
import signal
import sys
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from lakegraph.connectors.lake.variant import decode_variant

PR_SET_PDEATHSIG = 1
UNSUPPORTED = "UNSUPPORTED"
# The library has one class for most errors, so only the text tells these apart.
_LACKING = re.compile(r"(?:error|failed): Unsupported\b")


def main() -> None:
    from deltalake import DeltaTable, QueryBuilder

    _end_with(parent=int(sys.argv[1]))
    request = json.load(sys.stdin)
    try:
        queries, has_variants = QueryBuilder(), False
        for name, location in request["tables"].items():
            queries.register(name, table := DeltaTable(location))
            has_variants |= '"variant"' in table.schema().to_json()
        for batch in queries.execute(request["sql"]):
            columns = list(map(_fit_for_python, batch.columns))
            for at in range(batch.num_rows):
                values: Iterable[Any] = (column[at].as_py() for column in columns)
                values = map(_with_variants, values) if has_variants else values
                _send([_text(value, request["characters"]) for value in values])
    except Exception as error:
        # Only its kind: its text can quote a value.
        _send({"error": UNSUPPORTED if is_unsupported(error) else type(error).__name__})
    else:
        _send({})


def is_unsupported(error: Exception) -> bool:
    """Check whether `deltalake` raised this for a feature, version or type that it lacks."""
    from deltalake.exceptions import DeltaError, DeltaProtocolError

    is_lacking = isinstance(error, DeltaError) and bool(_LACKING.search(str(error)))
    return is_lacking or isinstance(error, DeltaProtocolError)


def _end_with(parent: int) -> None:
    """Have the kernel end this process with its parent, since a query blocks all Python threads."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        sys.exit(1)


def _fit_for_python(column: Any) -> Any:
    """Convert nested floats and dates through text. Python widens floats, and ends at year 9999."""
    from deltalake import Field

    if not column.type.num_fields:
        return column
    field = json.loads(Field.from_arrow(column.field).to_json())
    as_text = dict.fromkeys(["float", "date", "timestamp", "timestamp_ntz"], "string")
    for changes in (as_text, as_text | {"float": "double"}):
        column = column.cast(Field.from_json(json.dumps(_retyped(field, changes))).to_arrow())
    return column


def _retyped(delta_type: Any, changes: dict[str, str]) -> Any:
    if isinstance(delta_type, str):
        return changes.get(delta_type, delta_type)
    if isinstance(delta_type, list):
        return [_retyped(field, changes) for field in delta_type]
    inner = delta_type.keys() & {"type", "fields", "elementType", "keyType", "valueType"}
    return delta_type | {key: _retyped(delta_type[key], changes) for key in inner}


class _Json(str):
    """Text that is JSON already."""


def _with_variants(value: Any) -> Any:
    """Decode the variants in a value. Each arrives as a struct of two binary values."""
    match value:
        case {"metadata": bytes(metadata), "value": bytes(encoded), **others} if not others:
            return _Json(_json(decode_variant(metadata, encoded)))
        case dict():
            return {key: _with_variants(each) for key, each in value.items()}
        case list() | tuple():
            return type(value)(map(_with_variants, value))
    return value


def _send(message: object) -> None:
    print(json.dumps(message), flush=True)


def _text(value: Any, characters: int) -> str | None:
    if value is None:
        return None
    return (_plain(value) if isinstance(value, str | bytes) else _json(value))[:characters]


def _plain(value: str | bytes) -> str:
    return f"0x{value.hex()}" if isinstance(value, bytes) else value


def _json(value: Any) -> str:
    """Write a value as JSON. The standard encoder cannot keep a decimal exact."""
    match value:
        case _Json():
            return value
        case str() | bytes():
            return json.dumps(_plain(value), ensure_ascii=False)
        case Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return f'"{json.dumps(value)}"'
        case dict():
            return _object(list(value.items()))
        case [tuple(), *_]:
            return _object(value)
        case list():
            return f"[{','.join(map(_json, value))}]"
    return json.dumps(value)


def _object(pairs: list[tuple[Any, Any]]) -> str:
    members = (f"{_json(_text(key, sys.maxsize))}:{_json(value)}" for key, value in pairs)
    return f"{{{','.join(members)}}}"


if __name__ == "__main__":
    main()
