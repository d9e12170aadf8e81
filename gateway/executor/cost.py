"""Counts an operation's cost while it runs, since nested pages multiply."""

from collections.abc import Iterable
from typing import Any

import orjson
from graphql import ExecutionResult, GraphQLError, GraphQLLeafType, is_non_null_type
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from gateway.executor.query_limits import Size
from lakegraph.model.errors import LimitExceeded
from lakegraph.model.limits import Limits

# Quotes, a colon, a comma, and room for a small number or `null`.
FIELD_BYTES = 6
ITEM_BYTES = 3


class Cost:
    """The objects, bytes and errors of one operation so far, checked against the limits."""

    def __init__(self, size: Size, limits: Limits) -> None:
        self._size = size
        self._limits = limits
        self._objects = self._bytes = self._errors = 0
        # The first limit that was exceeded. Once it is set, the reply is discarded and work stops.
        self.refusal: LimitExceeded | None = None

    def add_objects(self, count: int, bytes_each: int) -> None:
        self._objects += count
        self.expect_objects(0)
        self.add_bytes(count * bytes_each)

    def expect_objects(self, count: int) -> None:
        """Refuse the operation if this many more objects would be too many, before they exist."""
        if self._objects + count > self._limits.objects:
            self._refuse("objects", "The number of objects")

    def add_bytes(self, count: int) -> None:
        self._bytes += count
        if self._bytes > self._limits.result_bytes:
            self._refuse("result_bytes", "The result's size in bytes")

    def add_errors(self, count: int) -> None:
        self._errors += count
        if self._errors > self._limits.field_errors:
            self._refuse("field_errors", "The number of fields that failed")

    def add_error_text(self, error: Exception, path: Iterable[str | int]) -> None:
        """Count an error's size. Its message may quote the input, and its path repeats aliases."""
        self.add_bytes(len(getattr(error, "message", "")) + sum(len(str(step)) for step in path))

    def formatted(self) -> dict[str, int]:
        return {
            "depth": self._size.depth,
            "aliases": self._size.aliases,
            "fields": self._size.fields,
            "objects": self._objects,
            "resultBytes": self._bytes,
        }

    def _refuse(self, limit: str, what: str) -> None:
        self.refusal = self.refusal or self._limits.exceeded(limit, what)


def object_bytes(keys: Iterable[str]) -> int:
    """Estimate the size of a JSON object with these keys, without its values."""
    return sum(len(key) + FIELD_BYTES for key in keys)


def leaf_bytes(value: Any) -> int:
    if isinstance(value, dict | list):
        return len(orjson.dumps(value, default=str))
    return len(value) if isinstance(value, str) else 0


class CountingExecutor(StrawberryGraphQLCoreExecutionContext):
    cost: Cost

    def begin_counting(self) -> None:
        """Start a new cost count. Each event of a subscription gets its own."""
        context = self.context_value
        size = context.document.size_of(self.operation)
        self.cost = context.cost = Cost(size, context.limits)

    def execute_field(self, *arguments: Any) -> Any:
        return None if self.cost.refusal else super().execute_field(*arguments)

    def execute_collected_subfields(self, *arguments: Any) -> Any:
        _type, _value, _path, fields, *_ = arguments
        self.cost.add_objects(1, object_bytes(fields))
        return super().execute_collected_subfields(*arguments)

    def complete_leaf_value(self, type_: GraphQLLeafType, result: Any) -> Any:  # type: ignore[override]
        value = super().complete_leaf_value(type_, result)
        self.cost.add_bytes(leaf_bytes(value))
        return value

    def handle_field_error(self, *arguments: Any) -> None:
        error, type_, details, path = arguments
        if not is_non_null_type(type_):
            self.cost.add_errors(len(details))
            self.cost.add_error_text(error, path.as_list())
        if not self.cost.refusal:
            super().handle_field_error(*arguments)

    def build_response(self, data: dict[str, Any] | None) -> Any:
        if error := self.cost.refusal:
            return ExecutionResult(None, [GraphQLError(error.message, original_error=error)])
        return super().build_response(data)
