"""An operation's execution plan: each type's selected fields, and the cheapest way to get each."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, TypeAlias

from graphql import FieldNode, GraphQLField, GraphQLObjectType, GraphQLSchema
from graphql.execution.collect_fields import FieldDetailsList, GroupedFieldSet
from strawberry.types.field import StrawberryField

from gateway.executor.cost import object_bytes
from resolvers.batching import FOR_ALL_PARENTS

ForAllParents: TypeAlias = Callable[..., Awaitable[Sequence[Any]]]


@dataclass(eq=False)
class FieldPlan:
    """How to resolve one selected field: as an attribute, in a batch, or parent by parent."""

    key: str
    parent_type: GraphQLObjectType
    definition: GraphQLField
    details: FieldDetailsList
    declared: StrawberryField | None
    # Set if the field is a plain attribute, which needs no resolver and no info.
    read: Callable[[Any], Any] | None
    for_all_parents: ForAllParents | None
    # Sub-selections by the value's Python class, each built on first use: an interface can be any
    # of many types at each level, and few of those paths are ever taken.
    selections: "dict[type, Selection]" = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.parent_type}.{self.details[0].node.name.value}"

    @property
    def nodes(self) -> list[FieldNode]:
        return [each.node for each in self.details]

    @property
    def is_leaf_attribute(self) -> bool:
        return self.read is not None and self.details[0].node.selection_set is None


class Selection:
    """The fields that are selected on one object type, at one place in the operation."""

    def __init__(
        self, schema: GraphQLSchema, type_: GraphQLObjectType, collected: GroupedFieldSet
    ) -> None:
        self.fields = [_plan(schema, type_, key, details) for key, details in collected.items()]
        self.leaves = [each for each in self.fields if each.is_leaf_attribute]
        self.branches = [each for each in self.fields if not each.is_leaf_attribute]
        self.blank: dict[str, Any] = dict.fromkeys(collected)
        self.bytes = object_bytes(collected)


@dataclass(eq=False)
class Plan:
    """The plan of one operation, which grows as new types are met."""

    root: Selection
    # The number of fields planned so far.
    size: int


def _plan(
    schema: GraphQLSchema, type_: GraphQLObjectType, key: str, details: FieldDetailsList
) -> FieldPlan:
    name = details[0].node.name.value
    definition = schema.get_field(type_, name)
    assert definition
    declared: StrawberryField | None = definition.extensions.get("strawberry-definition")
    read: Callable[[Any], Any] | None = None
    if name == "__typename":
        read = lambda _: type_.name  # noqa: E731
    elif declared and declared.is_basic_field:
        read = attrgetter(declared.python_name)
    for_all_parents = declared.metadata.get(FOR_ALL_PARENTS) if declared else None
    return FieldPlan(key, type_, definition, details, declared, read, for_all_parents)
