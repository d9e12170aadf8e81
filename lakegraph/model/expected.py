"""What a client last saw of a value that it is about to replace."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lakegraph.model.errors import Conflict, InputPath


@dataclass(frozen=True, slots=True)
class Expected:
    value: Any
    # Where the request has it.
    at: InputPath


def require_as_expected(
    expected: Expected | None, current: Any, *wanted: Any, key: Callable[[Any], Any] = lambda x: x
) -> None:
    """Raises Conflict if the value has changed since, unless to the one that is `wanted` anyway.

    Call it inside the write. Values are compared by their `key`.
    """
    if expected and key(current) not in map(key, (expected.value, *wanted)):
        message = "It has changed since you last saw it. Look at it again."
        raise Conflict(message, inputPath=list(expected.at))
