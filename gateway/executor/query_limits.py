"""Refuses an operation that is too large, before it is validated or run."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLSyntaxError,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    Token,
    parse,
)

from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.text import is_storable


class Size(NamedTuple):
    depth: int = 0
    aliases: int = 0


def parse_within(query: str, limits: Limits) -> DocumentNode:
    try:
        document = parse(query, max_tokens=limits.query_tokens)
        sizes = _Measure(document).operations()
    except RecursionError:
        raise limits.exceeded("depth", "The query's nesting") from None
    except GraphQLSyntaxError as error:
        if f"more than {limits.query_tokens} tokens" in error.message:
            raise limits.exceeded("query_tokens", "The query's length in tokens") from None
        if "nested too deeply" in error.message:
            raise limits.exceeded("depth", "The query's nesting") from None
        raise
    for size in sizes:
        limits.check("depth", size.depth, "The query's depth")
        limits.check("aliases", size.aliases, "The number of aliases")
    if not all(is_storable(token.value or "") for token in _tokens(document)):
        raise BadInput("A string in the query holds a NUL character.")
    return document


class _Measure:
    """Counts a fragment wherever it is spread, and measures it only once."""

    def __init__(self, document: DocumentNode) -> None:
        self._document = document
        self._fragments: Mapping[str, FragmentDefinitionNode] = {
            node.name.value: node
            for node in document.definitions
            if isinstance(node, FragmentDefinitionNode)
        }
        self._sizes: dict[str, Size] = {}

    def operations(self) -> list[Size]:
        definitions = self._document.definitions
        return [
            self._size(d.selection_set)
            for d in definitions
            if isinstance(d, OperationDefinitionNode)
        ]

    def _size(self, selections: SelectionSetNode | None) -> Size:
        sizes = []
        for node in selections.selections if selections else ():
            if isinstance(node, FieldNode):
                below = self._size(node.selection_set)
                sizes.append(Size(below.depth + 1, below.aliases + bool(node.alias)))
            elif isinstance(node, InlineFragmentNode):
                sizes.append(self._size(node.selection_set))
            elif isinstance(node, FragmentSpreadNode):
                sizes.append(self._fragment(node.name.value))
        return Size(
            max((size.depth for size in sizes), default=0), sum(size.aliases for size in sizes)
        )

    def _fragment(self, name: str) -> Size:
        if name not in self._sizes:
            # An unknown or circular fragment counts for nothing here: validation refuses it.
            self._sizes[name] = Size()
            if name in self._fragments:
                self._sizes[name] = self._size(self._fragments[name].selection_set)
        return self._sizes[name]


def _tokens(document: DocumentNode) -> Iterator[Token]:
    token = document.loc.start_token if document.loc else None
    while token:
        yield token
        token = token.next
