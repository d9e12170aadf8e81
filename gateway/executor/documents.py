"""Queries that have been parsed, checked and planned before."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from cachetools import FIFOCache
from graphql import (
    DirectiveNode,
    DocumentNode,
    OperationDefinitionNode,
    VariableNode,
    Visitor,
    get_operation_ast,
    visit,
)
from strawberry.extensions import SchemaExtension

from gateway.executor.plan import Plan
from gateway.executor.query_limits import Size, check_arguments, parse_within
from gateway.routes.observing import note_operation
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits

MOST_DOCUMENTS = 500
# A syntax tree takes up to two hundred times the memory of its text.
MOST_CHARACTERS = 250_000
# For one document: its operations, times the values of its `@skip` and `@include` variables.
MOST_PLANS = 16
MOST_PLANNED_FIELDS = 50_000


class Document(Visitor):
    def __init__(
        self,
        node: DocumentNode,
        operations: list[tuple[OperationDefinitionNode, Size]],
        *,
        may_plan: bool,
    ) -> None:
        super().__init__()
        self.node = node
        self.operations = operations
        self.is_valid = False
        self.has_plans = may_plan
        self.plans: FIFOCache[Hashable, Plan] = FIFOCache(MOST_PLANS)
        self._conditions: set[str] = set()
        visit(node, self)

    def enter_directive(self, node: DirectiveNode, *_: object) -> None:
        values = (argument.value for argument in node.arguments or ())
        self._conditions.update(v.name.value for v in values if isinstance(v, VariableNode))

    def size_of(self, operation: OperationDefinitionNode) -> Size:
        return next(size for each, size in self.operations if each is operation)

    def plan_for(
        self,
        operation: OperationDefinitionNode,
        variables: Mapping[str, Any],
        make: Callable[[], Plan],
    ) -> Plan:
        key = (id(operation), *(repr(variables.get(name)) for name in self._conditions))
        if key not in self.plans:
            self.plans[key] = make()
        return self.plans[key]


class Documents:
    """An LRU cache of parsed queries.

    It is not cachetools', which has one size limit and weighs an entry only when it is stored.
    This has three limits, and a document grows as it is planned.
    """

    def __init__(self, limits: Limits, *, may_plan: bool) -> None:
        self._limits = limits
        self._may_plan = may_plan
        self._held: OrderedDict[str, Document] = OrderedDict()

    def of(self, query: str) -> Document:
        if query in self._held:
            self._held.move_to_end(query)
            return self._held[query]
        document = Document(*parse_within(query, self._limits), may_plan=self._may_plan)
        if len(query) <= MOST_CHARACTERS // 10:
            self._held[query] = document
        return document

    def trim(self) -> None:
        """Due whenever one was added, or a plan grew."""
        characters, fields = sum(map(len, self._held)), sum(map(_size, self._held.values()))
        while (
            len(self._held) > MOST_DOCUMENTS
            or characters > MOST_CHARACTERS
            or fields > MOST_PLANNED_FIELDS
        ):
            query, document = self._held.popitem(last=False)
            characters, fields = characters - len(query), fields - _size(document)


def _size(document: Document) -> int:
    return sum(plan.size for plan in document.plans.values())


class CachedDocuments(SchemaExtension):
    """The context has the `documents`, and is given its own `document`."""

    def on_operation(self) -> Iterator[None]:
        self._known_size: int | None = None
        try:
            yield
        finally:
            context = self.execution_context.context
            if context.document and _size(context.document) != self._known_size:
                context.documents.trim()

    def on_parse(self) -> Iterator[None]:
        running = self.execution_context
        document = running.context.document = running.context.documents.of(running.query or "")
        if len(document.operations) > 1 and not running.operation_name:
            # Strawberry would run the first.
            raise BadInput("The document has several operations. Name one in `operationName`.")
        running.graphql_document = document.node
        if chosen := get_operation_ast(document.node, running.operation_name):
            note_operation(chosen.operation.value, chosen.name.value if chosen.name else None)
            size, limits = document.size_of(chosen), running.context.limits
            check_arguments(chosen, size, running.variables or {}, limits)
        yield

    def on_validate(self) -> Iterator[None]:
        running = self.execution_context
        document: Document = running.context.document
        if document.is_valid:
            running.pre_execution_errors, self._known_size = [], _size(document)
        yield
        document.is_valid = not running.pre_execution_errors
