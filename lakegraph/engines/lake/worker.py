"""Runs one query on Delta tables: a request on standard input, and a line of JSON for each row.

It is a process of its own, since nothing else can stop a query in the native library, or keep the
memory of a large one out of the server.
"""

import json
import math
import sys
from datetime import date
from decimal import Decimal
from typing import Any


def main() -> None:
    from deltalake import DeltaTable, QueryBuilder

    request = json.load(sys.stdin)
    try:
        queries = QueryBuilder()
        for name, location in request["tables"].items():
            queries.register(name, DeltaTable(location))
        for batch in queries.execute(request["sql"]):
            for at in range(batch.num_rows):
                values = (column[at].as_py() for column in batch.columns)
                _send([_text(value, request["characters"]) for value in values])
    except Exception as error:
        # Only its kind: its text can quote a value.
        _send({"error": type(error).__name__})
    else:
        _send({})


def _send(message: object) -> None:
    print(json.dumps(message), flush=True)


def _text(value: Any, characters: int) -> str | None:
    if value is None:
        return None
    return (_plain(value) if isinstance(value, str | bytes | date) else _json(value))[:characters]


def _plain(value: str | bytes | date) -> str:
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    return value if isinstance(value, str) else value.isoformat().replace("+00:00", "Z")


def _json(value: Any) -> str:
    """Written out, since the standard encoder cannot keep a decimal exact."""
    match value:
        case str() | bytes() | date():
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
