"""Extends the stock graphql-core executor to count an operation's cost and stop at a limit."""

from typing import Any

from graphql import ExecutionResult, GraphQLError, GraphQLLeafType, is_non_null_type
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from gateway.executor.cost import Cost, leaf_bytes, object_bytes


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
