"""Running a statement on a database: its time limit, its errors, and its values as text."""

import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from typing import TypeAlias

from lakegraph.model.errors import (
    Cancelled,
    Forbidden,
    LakegraphError,
    StatementFailed,
    Timeout,
    Unsupported,
)
from lakegraph.runtime.deadline import Call

# How long ending a statement may take. A server's time limit is this much past the deadline too.
GRACE_SECONDS = 2
_LONGEST_MILLISECONDS = 2**31 - 1

# The gateway's error for each of a database's error codes.
ErrorCodes: TypeAlias = Mapping[object, Callable[[], LakegraphError]]
DENIED = partial(Forbidden, "The database denied this read.")
KILLED = partial(Cancelled, "The query was cancelled on the database.")
TIMED_OUT = partial(Timeout, "No result came within the database's own time limit.")


def server_milliseconds(call: Call) -> int:
    """Return the time limit to give a server, which keeps it in 32 bits."""
    return min(math.ceil((call.seconds + GRACE_SECONDS) * 1000), _LONGEST_MILLISECONDS)


def error_for_code(connection: str, codes: ErrorCodes, code: object, name: str) -> LakegraphError:
    """Translate a database's error. Its text is never passed on, since that can quote a row."""
    if code in codes:
        return codes[code]()
    return StatementFailed(connection, name, f"the database's code is {code}")


def require_select(sql: str) -> None:
    """Refuse anything but a SELECT, where a session cannot be made fully read-only."""
    if not sql.startswith("SELECT "):
        raise Unsupported("The gateway sends this database nothing but a SELECT.")


def text_of(value: object, characters: int) -> str | None:
    """Format a driver's value as a preview shows it."""
    match value:
        case None:
            return None
        case bool() | float():
            return json.dumps(value)
        case Decimal():
            return f"{value:f}"[:characters]
        case bytes() | memoryview():
            return f"0x{value[:characters].hex()}"[:characters]
    return str(value)[:characters]
