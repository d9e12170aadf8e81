"""Repairs by hand: moving what a rename left behind, and deleting what was reported by mistake."""

from typing import Annotated

import strawberry

from lakegraph.annotations import left_behind as model
from lakegraph.model.capability import Capability
from lakegraph.model.entities import EntityKind
from lakegraph.model.paging import Page
from resolvers.annotations import EntityPayload
from resolvers.context import Info
from resolvers.curation import EntityInput
from resolvers.entities import Entity
from resolvers.fields import Guard, Input, argument, described, mutation, root_field
from resolvers.paging import (
    DEFAULT_PAGE,
    After,
    CountedConnection,
    First,
    page_request,
)
from resolvers.refs import RefInput


@strawberry.type(description="A table or column that is gone, and that has metadata.")
class LeftBehind:
    urn: str = described("The URN that it had. Pass it to `moveMetadata` as `from`.")
    kind: EntityKind = described("DATASET or COLUMN.")
    qualified_name: str = described("The name that it had.")
    suggestions: list[Entity] = described(
        "What it was probably renamed to. Until someone decides, previews mask that as they "
        "would have masked this."
    )


@strawberry.type(description="A page of what was left behind.")
class LeftBehindConnection(CountedConnection[LeftBehind]):
    pass


@strawberry.input(description="A rename that nothing reported.")
class MoveMetadataInput:
    from_: RefInput = described(
        "A table or column that is gone, or a dataset that no engine lists.", name="from"
    )
    to: RefInput = described("What it is called now. The capability is needed on this.")


@strawberry.type(description="The result of a deletion.")
class DeleteEntityPayload:
    urn: str = described("The entity's URN, which `restoreEntity` takes.")


@strawberry.input(description="A deleted entity.")
class RestoreEntityInput:
    urn: str = described("As `deleteEntity` returned it. The audit log has it too.")


@strawberry.type
class RepairQuery:
    @root_field(LeftBehindConnection | None, needs=Guard.VISIBLE)
    async def left_behind(
        self,
        info: Info,
        ref: Annotated[
            RefInput | None,
            argument("A table: keeps its own columns, and what it may have been renamed from."),
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[model.LeftBehind] | None:
        """The gone tables and columns that users edited or that seem to be renamed, as far as you
        could see them, in URN order. Null if `ref` finds nothing.
        """
        service, request = info.services.annotations.left_behind, page_request(first, after)
        return await service.page(info.caller, ref.to_model() if ref else None, request)


@strawberry.type
class RepairMutation:
    @mutation(needs=Capability.EDIT_METADATA)
    async def move_metadata(self, info: Info, input: Input[MoveMetadataInput]) -> EntityPayload:
        """Records a rename, which carries annotations, rules, lineage, usage and history. What `to`
        has already is kept.
        """
        ends = input.from_.to_model(), input.to.to_model()
        return EntityPayload(entity=await info.services.annotations.moves.move(info.caller, *ends))

    @mutation(needs=Capability.EDIT_METADATA)
    async def reject_rename(self, info: Info, input: Input[EntityInput]) -> EntityPayload:
        """Takes a table or column out of all `suggestions`. Where that lifts a mask, it needs the
        `steward` role.
        """
        entity = await info.services.annotations.moves.reject(info.caller, input.ref.to_model())
        return EntityPayload(entity=entity)

    @mutation(needs=Guard.ADMIN)
    async def delete_entity(self, info: Info, input: Input[EntityInput]) -> DeleteEntityPayload:
        """Deletes a job, a flow with its jobs, an asset, or a dataset that no engine lists. A
        replay of old events does not bring it back, and anything newer does.
        """
        urn = await info.services.lineage.deletions.delete(info.caller, input.ref.to_model())
        return DeleteEntityPayload(urn=urn)

    @mutation(needs=Guard.ADMIN)
    async def restore_entity(self, info: Info, input: Input[RestoreEntityInput]) -> EntityPayload:
        """Undoes `deleteEntity`."""
        entity = await info.services.lineage.deletions.restore(info.caller, input.urn)
        return EntityPayload(entity=entity)
