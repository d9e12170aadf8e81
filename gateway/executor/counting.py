"""Counts the objects that a request yields as it runs, since nested pages multiply."""

from typing import Any

from graphql import ExecutionResult, GraphQLError
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext

from lakegraph.model.errors import LimitExceeded


class CountingExecutor(StrawberryGraphQLCoreExecutionContext):
    objects = 0

    def complete_object_value(self, *arguments: Any, **options: Any) -> Any:
        self.objects += 1
        if self.is_over_the_limit():
            # The reply is discarded, so the rest is left undone rather than failed piece by piece.
            return {}
        return super().complete_object_value(*arguments, **options)

    def build_response(self, data: dict[str, Any] | None) -> Any:
        if not self.is_over_the_limit():
            return super().build_response(data)
        error: LimitExceeded = self.context_value.limits.exceeded(
            "objects", "The number of objects"
        )
        return ExecutionResult(None, [GraphQLError(error.message, original_error=error)])

    def is_over_the_limit(self, more: int = 0) -> bool:
        return bool(self.objects + more > self.context_value.limits.objects)
