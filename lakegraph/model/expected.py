"""Optimistic concurrency: checks that a value is still what the client last saw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lakegraph.model.errors import Conflict, InputPath


@dataclass(frozen=True, slots=True)
class Expected:
    """The value that a client last saw, and expects to replace."""

    value: Any
    # Where the request gives that value.
    at: InputPath


def require_as_expected(
    expected: Expected | None, current: Any, *wanted: Any, key: Callable[[Any], Any] = lambda x: x
) -> None:
    """Raise `Conflict` if the value has changed since, unless it changed to a `wanted` one.

    Call it inside the write transaction. Values are compared by their `key`.
    """
    if expected and key(current) not in map(key, (expected.value, *wanted)):
        message = "It has changed since you last saw it. Look at it again."
        raise Conflict(message, inputPath=list(expected.at))
