"""The two root fields that make the schema an Apollo Federation 2 subgraph.

`strawberry.federation` is not used. It resolves representations one at a time, and fails them all
for one of an unknown type.
"""

import asyncio
from dataclasses import replace
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any

import strawberry
from graphql import (
    DocumentNode,
    parse,
    print_ast,
)

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.errors import BadInput, LakegraphError
from resolvers.catalog import Catalog, Schema, Table
from resolvers.context import Info
from resolvers.datasets import Column, ExternalDataset
from resolvers.entities import Tag
from resolvers.fields import Guard, argument, described, root_field
from resolvers.jobs import ASSETS, DataFlow, DataJob
from resolvers.representations import KEYS, Reference, read_representation
from resolvers.scalars import Representation
from resolvers.vocabulary import Domain, GlossaryTerm, Owner, PropertyDefinition

ENTITY_UNION = "_Entity"
_KEYED_TYPES: list[Any] = [
    *(Catalog, Schema, Table, Column, ExternalDataset, DataJob, DataFlow, *ASSETS),
    *(GlossaryTerm, Domain, PropertyDefinition, Tag, Owner),
]
_AnyKeyed: Any = Annotated[
    reduce(or_, _KEYED_TYPES),
    strawberry.union(ENTITY_UNION, description="Any type that has a federation key."),
]
# The earliest version with keys on interfaces, so that every router since then takes it.
_LINK = (
    'extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", '
    'import: ["@key", "@shareable"])'
)
# Every subgraph with connections has this type.
_SHARED_TYPES = ("PageInfo",)


@strawberry.type(name="_Service", description="This subgraph, for composing a supergraph.")
class Service:
    sdl: str = described("The schema with its federation directives.")


@strawberry.type
class FederationQuery:
    @root_field(Service, needs=Guard.VISIBLE, name="_service")
    def service(self, info: Info) -> Service:
        """For Apollo Federation: the subgraph's schema."""
        return Service(sdl=_subgraph_sdl(info.schema))

    @root_field(list[_AnyKeyed | None], needs=Guard.VISIBLE, name="_entities")
    async def federated_entities(
        self,
        info: Info,
        representations: Annotated[
            list[Representation], argument("Each has a `__typename` and one of that type's keys.")
        ],
    ) -> list[object]:
        """For Apollo Federation: what each representation stands for, in order.

        One that is hidden, missing or of another type is null. A malformed one fails alone.
        """
        count = len(representations)
        info.context.limits.check("representations", count, "The number of representations")
        read = [_read(index, each) for index, each in enumerate(representations)]
        keys: dict[Any, list[Any]] = grouped_pairs(
            each[:2] for each in read if isinstance(each, Reference)
        )
        loaded = await asyncio.gather(*(info.context.loaders[it].load_all(keys[it]) for it in keys))
        found = dict(zip(keys, map(iter, loaded), strict=True))

        def outcome(reference: Reference) -> object:
            value = next(found[reference.loader])
            return value if isinstance(value, reference.expected | LakegraphError) else None

        return [outcome(each) if isinstance(each, Reference) else each for each in read]


def _read(index: int, given: object) -> Reference | BadInput:
    try:
        return read_representation(given)
    except BadInput as error:
        return BadInput(error.message, ["representations", index, *error.at], error.candidates)


@cache
def _subgraph_sdl(schema: strawberry.Schema) -> str:
    """Print the schema with its keys, and without what a router adds back itself."""
    definitions = []
    for node in parse(str(schema), no_location=True).definitions:
        name = getattr(getattr(node, "name", None), "value", "")
        if not name.startswith("_"):
            definitions.append(_for_subgraph(name, node))
    return f"{_LINK}\n\n{print_ast(DocumentNode(definitions=tuple(definitions)))}\n"


def _for_subgraph(name: str, node: Any) -> Any:
    if name == "Query":
        return replace(node, fields=tuple(f for f in node.fields if f.name.value[0] != "_"))
    added = [f'@key(fields: "{key}")' for key in KEYS.get(name, ())]
    added += ["@shareable"] * (name in _SHARED_TYPES)
    if not added:
        return node
    holder: Any = parse(f"scalar Holder {' '.join(added)}").definitions[0]
    return replace(node, directives=(*(node.directives or ()), *holder.directives))
