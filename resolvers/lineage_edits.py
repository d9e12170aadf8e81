"""Corrections to lineage: editing edges, merging names, and listing the unmatched ones."""

from typing import Annotated

import strawberry

from lakegraph.lineage.edits import UpstreamsEdit
from lakegraph.model import entities
from lakegraph.model import lineage as model
from lakegraph.model.capability import Capability
from lakegraph.model.lineage import UnmatchedReason
from lakegraph.model.paging import Page
from resolvers.annotations import EntityPayload
from resolvers.catalog import Table
from resolvers.context import Info
from resolvers.datasets import Dataset, ExternalDataset
from resolvers.fields import Guard, Input, argument, described, mutation, root_field
from resolvers.paging import (
    DEFAULT_PAGE,
    After,
    CountedConnection,
    First,
    page_request,
)
from resolvers.refs import RefInput


@strawberry.input(description="Some upstreams of a dataset.")
class UpstreamsInput:
    ref: RefInput = described("The dataset whose upstreams are edited.")
    upstreams: list[RefInput] = described("Datasets that it is derived from.")


@strawberry.type(description="The result of editing upstreams.")
class UpstreamsPayload:
    dataset: Dataset = described("The dataset, as it is now.")
    skipped: list[int] = described(
        "Positions in `upstreams`, from 0, of those that resolved to nothing. "
        "The rest were applied."
    )


@strawberry.input(description="One edge, by its ends. Either can be a job.")
class EdgeInput:
    from_: RefInput = described("The upstream end.", name="from")
    to: RefInput = described("The downstream end, on which the capability is needed.")


@strawberry.type(description="A name that a source reported, and that is no engine's table.")
class UnmatchedName:
    dataset: ExternalDataset = described("The dataset made for it. Its `aliases` are as reported.")
    reason: UnmatchedReason = described("Why it matches none.")
    candidates: list[Table] = described(
        "The tables that you see with its schema and name. That alone never merges them."
    )


@strawberry.type(description="A page of unmatched names.")
class UnmatchedNameConnection(CountedConnection[UnmatchedName]):
    pass


@strawberry.input(description="Two datasets that are one.")
class MergeDatasetsInput:
    ref: RefInput = described("One of the two datasets to merge.")
    other: RefInput = described("The dataset to merge with `ref`.")


@strawberry.input(description="A name that is not this dataset's.")
class RemoveAliasInput:
    ref: RefInput = described("The dataset that has the alias.")
    alias: str = described("As in `Alias.name`.")


@strawberry.type(description="The result of a change of identity.")
class DatasetPayload:
    dataset: entities.Entity | None = described(
        "The dataset, as it is now. Null if you do not see that.", graphql_type=Dataset | None
    )


@strawberry.type
class IdentityQuery:
    @root_field(UnmatchedNameConnection | None, needs=Guard.ADMIN)
    async def unmatched_names(
        self,
        info: Info,
        reason: Annotated[
            UnmatchedReason | None, argument("Keeps only those with this value.")
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[model.UnmatchedName]:
        """The reported datasets that match no engine's table, in URN order."""
        request = page_request(first, after)
        return await info.services.lineage.identities.unmatched(info.caller, reason, request)


@strawberry.type
class LineageMutation:
    @mutation(needs=Guard.ADMIN)
    async def merge_datasets(self, info: Info, input: Input[MergeDatasetsInput]) -> DatasetPayload:
        """Makes two datasets one. Two tables of an engine are a CONFLICT."""
        ref, other = input.ref.to_model(), input.other.to_model()
        dataset = await info.services.lineage.identities.merge(info.caller, ref, other)
        return DatasetPayload(dataset=dataset)

    @mutation(needs=Guard.ADMIN)
    async def remove_alias(self, info: Info, input: Input[RemoveAliasInput]) -> DatasetPayload:
        """Undoes a merge.

        The alias takes along all that was reported under it, and only `mergeDatasets` merges it
        again.
        """
        service, ref = info.services.lineage.identities, input.ref.to_model()
        return DatasetPayload(dataset=await service.separate(info.caller, ref, input.alias))

    @mutation(UpstreamsPayload, needs=Capability.EDIT_LINEAGE)
    async def add_upstreams(self, info: Info, input: Input[UpstreamsInput]) -> UpstreamsEdit:
        """Adds DERIVES edges that stay until they are removed, and lifts their suppression."""
        return await _change_upstreams(info, input, add=True)

    @mutation(UpstreamsPayload, needs=Capability.EDIT_LINEAGE)
    async def remove_upstreams(self, info: Info, input: Input[UpstreamsInput]) -> UpstreamsEdit:
        """Removes edges that were added by hand.

        One that a source asserts stays: see `suppressEdge`.
        """
        return await _change_upstreams(info, input, add=False)

    @mutation(needs=Capability.EDIT_LINEAGE)
    async def suppress_edge(self, info: Info, input: Input[EdgeInput]) -> EntityPayload:
        """Takes a wrong edge out of the graph, whichever sources go on asserting it."""
        return await _suppress(info, input, is_wanted=True)

    @mutation(needs=Capability.EDIT_LINEAGE)
    async def restore_edge(self, info: Info, input: Input[EdgeInput]) -> EntityPayload:
        """Lifts a suppression."""
        return await _suppress(info, input, is_wanted=False)


async def _change_upstreams(info: Info, input: UpstreamsInput, *, add: bool) -> UpstreamsEdit:
    service, caller = info.services.lineage.edges, info.caller
    upstreams = [ref.to_model() for ref in input.upstreams]
    return await service.change_upstreams(caller, input.ref.to_model(), upstreams, add=add)


async def _suppress(info: Info, input: EdgeInput, *, is_wanted: bool) -> EntityPayload:
    service, ends = info.services.lineage.edges, (input.from_.to_model(), input.to.to_model())
    return EntityPayload(entity=await service.suppress(info.caller, *ends, is_wanted=is_wanted))
