"""The root fields that find or list entities of any kind."""

from collections.abc import Awaitable
from typing import Annotated

import strawberry

from lakegraph.catalog.directory import EntityFilter
from lakegraph.model import entities as model
from lakegraph.model.caller import Caller
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import input_at
from lakegraph.model.paging import CountedPage
from lakegraph.model.urn import Ref, split_quality_run, table_of_quality_config, urn_of
from lakegraph.model.vocabulary import is_definition_urn
from lakegraph.workspaces.records import is_token
from loaders.catalog import EntityByRefLoader, RecordByTokenLoader
from loaders.tables import QualityConfigByTableLoader
from loaders.vocabulary import DefinitionByUrnLoader
from resolvers.context import Info
from resolvers.datasets import Dataset
from resolvers.entities import Entity
from resolvers.fields import Guard, argument, described, root_field
from resolvers.nodes import Node
from resolvers.paging import (
    DEFAULT_PAGE,
    After,
    CountedConnection,
    First,
    page_request,
)
from resolvers.refs import RefInput


@strawberry.type(description="Who the token says you are.")
class Viewer:
    username: str = described("The name that engines know you by.")
    workspace: str = described("The workspace whose lineage and annotations you use.")
    roles: list[str] = described("Your roles in this gateway, in name order.")
    groups: list[str] = described("The groups that your token names, in name order.")


@strawberry.type
class LookupQuery:
    @root_field(Viewer, needs=Guard.VISIBLE)
    def viewer(self, info: Info) -> Caller:
        """Who you are signed in as, with your workspace, roles and groups."""
        return info.caller

    @root_field(Node | None, needs=Guard.VISIBLE)
    async def node(
        self, info: Info, id: Annotated[strawberry.ID, argument("The `id` of any `Node`.")]
    ) -> object:
        """Fetches anything by its id."""
        return await _node(info, id, "id")

    @root_field(list[Node | None], needs=Guard.VISIBLE)
    def nodes(
        self,
        info: Info,
        ids: Annotated[list[strawberry.ID], argument("The `id` of each `Node` to fetch.")],
    ) -> list[Awaitable[object]]:
        """Like `node`, in the order asked."""
        info.context.limits.check("page_size", len(ids), "The number of ids")
        return [_node(info, id_, "ids", index) for index, id_ in enumerate(ids)]

    @root_field(Entity | None, needs=Guard.VISIBLE)
    async def entity(
        self, info: Info, ref: Annotated[RefInput, argument("The entity's id, URN, path or name.")]
    ) -> model.Entity | None:
        """Finds an entity by any of its names."""
        with input_at("ref"):
            return await info.context.loaders[EntityByRefLoader].load(ref.to_model())

    @root_field(CountedConnection[Entity] | None, needs=Guard.VISIBLE)
    async def entities(
        self,
        info: Info,
        kinds: Annotated[
            list[EntityKind] | None, argument("Left out: every kind but COLUMN.")
        ] = None,
        platforms: Annotated[
            list[str] | None, argument("Keeps these platforms. Left out: all.")
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> CountedPage[model.Entity]:
        """All that you may see, kind by kind.

        Reserved schemas are left out, and a table that several catalogs list appears once.
        """
        wanted = EntityFilter(
            None if kinds is None else frozenset(kinds),
            None if platforms is None else frozenset(platforms),
        )
        request = page_request(first, after)
        return await info.services.catalog.directory.page(info.caller, wanted, request)

    @root_field(Dataset | None, needs=Guard.VISIBLE)
    async def open_lineage_dataset(
        self,
        info: Info,
        namespace: Annotated[str, argument("The dataset's namespace, as an event has it.")],
        name: Annotated[str, argument("The dataset's name, as an event has it.")],
    ) -> model.Entity | None:
        """The dataset that an OpenLineage namespace and name resolve to."""
        return await info.services.lineage.entities.dataset_named(info.caller, namespace, name)


async def _node(info: Info, id_: str, *at: str | int) -> object:
    if is_token(id_):
        return await info.context.loaders[RecordByTokenLoader].load(id_)
    with input_at(*at):
        urn = urn_of(id_)
        token, table_urn = split_quality_run(urn) or (None, table_of_quality_config(urn))
    if is_definition_urn(urn):
        return await info.context.loaders[DefinitionByUrnLoader].load(urn)
    entity = await info.context.loaders[EntityByRefLoader].load(Ref(urn=table_urn or urn))
    if table_urn is None:
        return entity
    if not isinstance(entity, model.Table):
        return None
    if token is None:
        return await info.context.loaders[QualityConfigByTableLoader].load(entity)
    return await info.services.quality.results.one(info.caller, entity, token)
