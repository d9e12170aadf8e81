"""Adding edges by hand, and suppressing wrong ones."""

import strawberry

from lakegraph.lineage.edits import UpstreamsEdit
from lakegraph.model.capability import Capability
from resolvers.annotations import EntityPayload
from resolvers.context import Info
from resolvers.datasets import Dataset
from resolvers.fields import Input, described, root_field
from resolvers.refs import RefInput


@strawberry.input(description="Some upstreams of a dataset.")
class UpstreamsInput:
    ref: RefInput = described("The dataset.")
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


@strawberry.type
class LineageMutation:
    @root_field(
        UpstreamsPayload | None,
        needs=Capability.EDIT_LINEAGE,
        description="Adds DERIVES edges that stay until they are removed, and lifts their "
        "suppression.",
    )
    async def add_upstreams(self, info: Info, input: Input[UpstreamsInput]) -> UpstreamsEdit:
        return await _change_upstreams(info, input, add=True)

    @root_field(
        UpstreamsPayload | None,
        needs=Capability.EDIT_LINEAGE,
        description="Removes edges that were added by hand. One that a source asserts stays: "
        "see `suppressEdge`.",
    )
    async def remove_upstreams(self, info: Info, input: Input[UpstreamsInput]) -> UpstreamsEdit:
        return await _change_upstreams(info, input, add=False)

    @root_field(
        EntityPayload | None,
        needs=Capability.EDIT_LINEAGE,
        description="Takes a wrong edge out of the graph, whichever sources go on asserting it.",
    )
    async def suppress_edge(self, info: Info, input: Input[EdgeInput]) -> EntityPayload:
        return await _suppress(info, input, is_wanted=True)

    @root_field(
        EntityPayload | None, needs=Capability.EDIT_LINEAGE, description="Lifts a suppression."
    )
    async def restore_edge(self, info: Info, input: Input[EdgeInput]) -> EntityPayload:
        return await _suppress(info, input, is_wanted=False)


async def _change_upstreams(info: Info, input: UpstreamsInput, *, add: bool) -> UpstreamsEdit:
    service, caller = info.services.lineage.edges, info.caller
    upstreams = [ref.to_model() for ref in input.upstreams]
    return await info.mutate(
        service.change_upstreams(caller, input.ref.to_model(), upstreams, add=add)
    )


async def _suppress(info: Info, input: EdgeInput, *, is_wanted: bool) -> EntityPayload:
    service, ends = (info.services.lineage.edges, (input.from_.to_model(), input.to.to_model()))
    change = service.suppress(info.caller, *ends, is_wanted=is_wanted)
    return EntityPayload(entity=await info.mutate(change))
