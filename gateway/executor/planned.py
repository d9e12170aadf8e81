"""Runs an operation's cached plan a level at a time, over all the parents of each field together.

It assumes that a value's GraphQL type follows from its Python class.
"""

import asyncio
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Sized
from inspect import isawaitable
from itertools import accumulate, chain, islice, pairwise, repeat
from operator import setitem
from types import NoneType
from typing import Any

from graphql import (
    ExecutionResult,
    GraphQLEnumType,
    GraphQLError,
    GraphQLList,
    GraphQLNonNull,
    GraphQLOutputType,
    GraphQLResolveInfo,
    GraphQLScalarType,
    OperationType,
    get_argument_values,
    is_abstract_type,
)
from graphql.execution.collect_fields import collect_fields
from graphql.execution.executor import invalid_return_type_error
from graphql.pyutils import Path, is_iterable
from strawberry.types.arguments import convert_arguments

from gateway.executor.cost import ITEM_BYTES, CountingExecutor, leaf_bytes
from gateway.executor.faults import Completed, FieldError, under
from gateway.executor.leaves import each_or_error, serialized, serialized_at_once, text_bytes
from gateway.executor.plan import FieldPlan, Plan, Selection

# After this many values, the executor yields to other requests, for as many rounds of the event
# loop as a small request takes.
VALUES_PER_TURN = 5_000
ROUNDS_GIVEN = 10
_LEAVES = (GraphQLScalarType, GraphQLEnumType)


class PlannedExecutor(CountingExecutor):
    """A breadth-first executor. It falls back to the stock one when it cannot use a plan."""

    _values = 0

    def execute_operation(self, serially: bool | None = None) -> Any:
        document = self.context_value.document
        self.begin_counting()
        self.context_value.may_be_abandoned = self.operation.operation is OperationType.QUERY
        has_field_hooks = self.middleware_manager and self.middleware_manager.middlewares
        if not document.has_plans or has_field_hooks:
            return super().execute_operation(serially)
        self._plan = document.plan_for(self.operation, self.variable_values.coerced, self._compile)
        return self._run()

    def _compile(self) -> Plan:
        root_type = self.schema.get_root_type(self.operation.operation)
        assert root_type
        fields, *_ = collect_fields(
            self.schema, self.fragments, self.variable_values, root_type, self.operation
        )
        return Plan(Selection(self.schema, root_type, fields), len(fields))

    async def _run(self) -> ExecutionResult:
        in_turn = self.operation.operation is OperationType.MUTATION
        root = await self._objects(self._plan.root, [self.root_value], in_turn=in_turn)
        (data,), faults = root.nulled()
        for fault in faults:
            self.cost.add_error_text(fault.error, fault.steps)
        if not self.cost.refusal:
            self.collected_errors.errors.extend(fault.located() for fault in faults)
        result: ExecutionResult = self.build_response(data)
        return result

    async def _objects(
        self, selection: Selection, parents: list[Any], *, in_turn: bool = False
    ) -> Completed:
        columns = {field: await self._field(field, parents) for field in selection.leaves}
        if len(selection.branches) > 1 and not in_turn:
            # The branches run concurrently, so that a slow one holds up no other.
            branches = await asyncio.gather(*(self._field(f, parents) for f in selection.branches))
            columns.update(zip(selection.branches, branches, strict=True))
        else:
            for field in selection.branches:
                columns[field] = await self._field(field, parents)
        if self.cost.refusal:
            return _discarded(parents)
        objects = Completed(list(map(dict.copy, repeat(selection.blank, len(parents)))), [])
        for field in selection.fields:
            values, faults = columns[field]
            deque(map(setitem, objects.values, repeat(field.key), values), maxlen=0)
            if faults:
                objects.faults.extend(under(field.key, faults))
        return objects

    async def _field(self, field: FieldPlan, parents: list[Any]) -> Completed:
        self._values += len(parents)
        if self._values > VALUES_PER_TURN:
            self._values = 0
            for _ in range(ROUNDS_GIVEN):
                await asyncio.sleep(0)
        if self.cost.refusal:
            return _discarded(parents)
        if field.read:
            values = each_or_error(field.read, parents)
        else:
            try:
                values = await self._resolved(field, parents)
            except Exception as error:
                values = [error] * len(parents)
        return await self._complete(field, field.definition.type, values)

    async def _resolved(self, field: FieldPlan, parents: list[Any]) -> list[Any]:
        given = get_argument_values(field.definition, field.details[0].node, self.variable_values)
        if field.for_all_parents and field.declared:
            converter = self.schema._strawberry_schema.schema_converter  # type: ignore[attr-defined]
            arguments = convert_arguments(
                given, field.declared.arguments, converter.scalar_registry, converter.config
            )
            return list(await field.for_all_parents(self.context_value, parents, **arguments))
        resolve, info = field.definition.resolve or self.field_resolver, self._info(field)
        values = await _awaited(each_or_error(lambda each: resolve(each, info, **given), parents))
        return [await _awaited(each) if isinstance(each, list) else each for each in values]

    async def _complete(
        self, field: FieldPlan, type_: GraphQLOutputType, values: list[Any]
    ) -> Completed:
        is_nullable = not isinstance(type_, GraphQLNonNull)
        inner = type_.of_type if isinstance(type_, GraphQLNonNull) else type_
        classes = set(map(type, values))
        if isinstance(inner, _LEAVES):
            is_whole = is_nullable or NoneType not in classes
            if is_whole and (done := serialized_at_once(inner, values, classes)) is not None:
                self.cost.add_bytes(text_bytes(inner, done))
                return Completed(done, [])
            values = [v if _is_absent(v) else serialized(inner, v) for v in values]
            self.cost.add_bytes(sum(map(leaf_bytes, values)))
            classes = set(map(type, values))
        if NoneType not in classes and not any(issubclass(each, Exception) for each in classes):
            completed = await self._present(field, inner, values, classes)
        else:
            faults = self._counted(field, _failures(field, values, is_nullable))
            completed = Completed([None] * len(values), faults)
            if positions := [at for at, value in enumerate(values) if not _is_absent(value)]:
                present = [values[at] for at in positions]
                part = await self._present(field, inner, present, set(map(type, present)))
                part.scatter(positions, completed)
        return completed.nulled() if is_nullable and completed.faults else completed

    def _counted(self, field: FieldPlan, faults: Iterable[FieldError]) -> list[FieldError]:
        taken = list(islice(faults, self.context_value.limits.field_errors + 1))
        # An error names each place in the query that asks for its field.
        self.cost.add_errors(len(taken) * len(field.details))
        return [] if self.cost.refusal else taken

    async def _present(
        self, field: FieldPlan, type_: Any, values: list[Any], classes: set[type]
    ) -> Completed:
        if isinstance(type_, _LEAVES) or not values:
            return Completed(values, [])
        if isinstance(type_, GraphQLList):
            return await self._lists(field, type_.of_type, values, classes)
        if len(classes) == 1:
            return await self._objects_of_one_class(field, type_, values)
        completed = Completed([None] * len(values), [])
        groups = [[at for at, value in enumerate(values) if type(value) is c] for c in classes]
        parts = (
            self._objects_of_one_class(field, type_, [values[at] for at in group])
            for group in groups
        )
        for group, part in zip(groups, await asyncio.gather(*parts), strict=True):
            part.scatter(group, completed)
        return completed

    async def _lists(
        self, field: FieldPlan, item_type: GraphQLOutputType, values: list[Any], classes: set[type]
    ) -> Completed:
        faults = []
        if not classes <= {list, tuple}:
            error = GraphQLError(f"Expected Iterable, but did not find one for field '{field}'.")
            faults = [
                FieldError(at, error, field.nodes)
                for at, v in enumerate(values)
                if not is_iterable(v)
            ]
            # One that knows its length is not listed before the limits have been checked.
            values = [each if is_iterable(each) else [] for each in values]
            values = [each if isinstance(each, Sized) else list(each) for each in values]
        starts = [0, *accumulate(map(len, values))]
        self.cost.add_bytes(starts[-1] * ITEM_BYTES)
        if field.details[0].node.selection_set:
            self.cost.expect_objects(starts[-1])
        if self.cost.refusal:
            return _discarded(values)
        items = await self._complete(field, item_type, list(chain.from_iterable(values)))
        for fault in sorted(items.faults, key=lambda fault: fault.index):
            holder = bisect_right(starts, fault.index) - 1
            fault.steps.append(fault.index - starts[holder])
            fault.index = holder
            faults.append(fault)
        return Completed([items.values[start:end] for start, end in pairwise(starts)], faults)

    async def _objects_of_one_class(
        self, field: FieldPlan, type_: Any, values: list[Any]
    ) -> Completed:
        """Complete objects that all have the same Python class."""
        try:
            first = values[0]
            selection = field.selections.get(type(first)) or self._select(field, type_, first)
        except Exception as error:
            faults = self._counted(field, _failures(field, [error] * len(values), True))
            return Completed([None] * len(values), faults)
        self.cost.add_objects(len(values), selection.bytes)
        return await self._objects(selection, values)

    def _select(self, field: FieldPlan, type_: Any, value: Any) -> Selection:
        info = self._info(field)
        if is_abstract_type(type_):
            name = (type_.resolve_type or self.type_resolver)(value, info, type_)
            type_ = self.ensure_valid_runtime_type(name, type_, field.details, info, value)
        if type_.is_type_of and not type_.is_type_of(value, info):
            raise invalid_return_type_error(type_, value, field.details)
        fields, *_ = self.collect_subfields(type_, field.details)
        self._plan.size += len(fields)
        return field.selections.setdefault(type(value), Selection(self.schema, type_, fields))

    def _info(self, field: FieldPlan) -> "GraphQLResolveInfo[Any]":
        """Build one resolve info for all of a field's parents.

        Its path has only the field's key.
        """
        path = Path(None, field.key, field.parent_type.name)
        return self.build_resolve_info(field.definition, field.nodes, field.parent_type, path)


def _discarded(values: list[Any]) -> Completed:
    return Completed([None] * len(values), [])


def _is_absent(value: object) -> bool:
    return value is None or isinstance(value, Exception)


def _failures(field: FieldPlan, values: list[Any], is_nullable: bool) -> Iterable[FieldError]:
    for index, value in enumerate(values):
        if isinstance(value, Exception):
            yield FieldError(index, value, field.nodes)
        elif value is None and not is_nullable:
            message = f"Cannot return null for non-nullable field {field}."
            yield FieldError(index, TypeError(message), field.nodes)


async def _awaited(values: list[Any]) -> list[Any]:
    waiting = {at: value for at, value in enumerate(values) if isawaitable(value)}
    if not waiting:
        return values
    results = await asyncio.gather(*waiting.values(), return_exceptions=True)
    done = dict(zip(waiting, results, strict=True))
    return [done.get(at, value) for at, value in enumerate(values)]
