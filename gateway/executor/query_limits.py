"""Refuses an operation that is too large, before it is validated or run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson
from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLSyntaxError,
    InlineFragmentNode,
    ListValueNode,
    Node,
    ObjectValueNode,
    OperationDefinitionNode,
    SelectionSetNode,
    Token,
    ValueNode,
    VariableNode,
    parse,
)

from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.text import is_storable


@dataclass(slots=True)
class Size:
    """The size of a selection, with each fragment expanded wherever it is spread."""

    depth: int = 0
    aliases: int = 0
    fields: int = 0
    argument_characters: int = 0
    variable_uses: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Size") -> None:
        self.depth = max(self.depth, other.depth)
        self.aliases += other.aliases
        self.fields += other.fields
        self.argument_characters += other.argument_characters
        if other.variable_uses:
            self.variable_uses.update(other.variable_uses)


def parse_within(
    query: str, limits: Limits
) -> tuple[DocumentNode, list[tuple[OperationDefinitionNode, Size]]]:
    # Lines are limited too, because each error counts the lines before it to say where it is.
    lines = max(query.count("\n"), query.count("\r"))
    limits.check("query_tokens", lines, "The query's length in lines")
    try:
        document = parse(query, max_tokens=limits.query_tokens)
        operations = _Measure(document).operations()
    except RecursionError:
        raise limits.exceeded("depth", "The query's nesting") from None
    except GraphQLSyntaxError as error:
        if f"more than {limits.query_tokens} tokens" in error.message:
            raise limits.exceeded("query_tokens", "The query's length in tokens") from None
        if "nested too deeply" in error.message:
            raise limits.exceeded("depth", "The query's nesting") from None
        raise
    for _, size in operations:
        limits.check("depth", size.depth, "The query's depth")
        limits.check("aliases", size.aliases, "The number of aliases")
        limits.check("fields", size.fields, "The number of fields, with fragments spread,")
    if not all(is_storable(token.value or "") for token in _tokens(document)):
        raise BadInput("A string in the query holds a NUL character.")
    return document, operations


def check_arguments(
    operation: OperationDefinitionNode, size: Size, variables: Mapping[str, Any], limits: Limits
) -> None:
    """Check the total size of the arguments, counting each use of a variable or fragment.

    Reuse must not let a request carry more than could have been sent without it.
    """
    total = size.argument_characters
    for definition in operation.variable_definitions or ():
        name = definition.variable.name.value
        is_given = name in variables
        each = len(orjson.dumps(variables[name])) if is_given else _length(definition.default_value)
        total += size.variable_uses[name] * each
    limits.check("body_bytes", total, "The size of the arguments, wherever they are used,")


class _Measure:
    """Measures operations. A fragment counts wherever it is spread, but is measured only once."""

    def __init__(self, document: DocumentNode) -> None:
        self._document = document
        self._fragments: Mapping[str, FragmentDefinitionNode] = {
            node.name.value: node
            for node in document.definitions
            if isinstance(node, FragmentDefinitionNode)
        }
        self._sizes: dict[str, Size] = {}

    def operations(self) -> list[tuple[OperationDefinitionNode, Size]]:
        return [
            (each, self._size(each.selection_set))
            for each in self._document.definitions
            if isinstance(each, OperationDefinitionNode)
        ]

    def _size(self, selections: SelectionSetNode | None) -> Size:
        size = Size()
        for node in selections.selections if selections else ():
            if isinstance(node, FieldNode):
                size.add(self._field(node))
            elif isinstance(node, InlineFragmentNode):
                size.add(self._size(node.selection_set))
            elif isinstance(node, FragmentSpreadNode):
                size.add(self._fragment(node.name.value))
        return size

    def _field(self, node: FieldNode) -> Size:
        size = self._size(node.selection_set)
        size.depth += 1
        size.aliases += bool(node.alias)
        size.fields += 1
        for argument in node.arguments or ():
            size.argument_characters += _length(argument.value)
            size.variable_uses.update(_variables(argument.value))
        return size

    def _fragment(self, name: str) -> Size:
        if name not in self._sizes:
            # An unknown or circular fragment counts for nothing here: validation refuses it.
            self._sizes[name] = Size()
            if name in self._fragments:
                self._sizes[name] = self._size(self._fragments[name].selection_set)
        return self._sizes[name]


def _length(node: Node | None) -> int:
    return node.loc.end - node.loc.start if node and node.loc else 0


def _variables(value: ValueNode) -> Iterator[str]:
    if isinstance(value, VariableNode):
        yield value.name.value
    elif isinstance(value, ListValueNode):
        for item in value.values:
            yield from _variables(item)
    elif isinstance(value, ObjectValueNode):
        for member in value.fields:
            yield from _variables(member.value)


def _tokens(document: DocumentNode) -> Iterator[Token]:
    token = document.loc.start_token if document.loc else None
    while token:
        yield token
        token = token.next
