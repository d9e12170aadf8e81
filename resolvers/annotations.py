"""Editing descriptions, tags and owners, and reading who did."""

from collections.abc import Awaitable
from datetime import datetime
from typing import Annotated

import strawberry
from strawberry import Maybe

from lakegraph.model import annotations as model
from lakegraph.model import entities
from lakegraph.model.annotations import ChangeAction, OwnerKind
from lakegraph.model.capability import Capability
from lakegraph.model.errors import BadInput
from lakegraph.model.paging import Page
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Guard, described, root_field
from resolvers.paging import DEFAULT_PAGE, After, First, Paged, page_request
from resolvers.refs import RefInput

WHAT_TO_CHANGE = strawberry.argument(description="What to change.")


@strawberry.input(description="A new description for an entity.")
class SetDescriptionInput:
    ref: RefInput = described("The entity.")
    description: Maybe[str | None] = described(
        "Null removes the edit, and the source's text shows again. Leaving it out is BAD_INPUT."
    )


@strawberry.input(description="Some tags of an entity.")
class TagsInput:
    ref: RefInput = described("The entity.")
    tags: list[str] = described("Their names.")


@strawberry.input(description="A user or a group.")
class OwnerInput:
    kind: OwnerKind = described("Which of the two.")
    name: str = described("As the token spells it.")


@strawberry.input(description="Some owners of an entity.")
class OwnersInput:
    ref: RefInput = described("The entity.")
    owners: list[OwnerInput] = described("The owners.")


@strawberry.type(description="The result of an edit.")
class EntityPayload:
    entity: entities.Entity = described("The entity, as it is now.", graphql_type=Entity)


@strawberry.type(description="One entry of the change log.")
class Change:
    cursor: str = described("Pass it as `after` to go on from here.")
    at: datetime = described("When it was stored.")
    actor: str | None = described("Who made it. Null where a sync saw it.")
    action: ChangeAction = described("What it did.")
    urn: str = described("The entity's URN at the time.")
    entity: Entity | None = described("Null once it is gone.")


@strawberry.type(description="A page of the changes that you may see.")
class ChangeConnection(Paged[Change]):
    pass


@strawberry.type
class ChangeQuery:
    @root_field(ChangeConnection | None, needs=Guard.SIGHT, description="Oldest first.")
    async def changes(
        self,
        info: Info,
        ref: Annotated[
            RefInput | None,
            strawberry.argument(description="Keeps one entity's, and its columns'."),
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[model.Change] | None:
        request, subject = page_request(first, after), ref.to_model() if ref else None
        return await info.context.services.changes.page(info.context.caller, subject, request)


@strawberry.type
class AnnotationMutation:
    @root_field(
        EntityPayload | None, needs=Capability.EDIT_DESCRIPTION, description="Sets a description."
    )
    async def set_description(
        self, info: Info, input: Annotated[SetDescriptionInput, WHAT_TO_CHANGE]
    ) -> EntityPayload:
        if input.description is None:
            raise BadInput(
                "Give `description`, or null to remove the edit.", ["input", "description"]
            )
        service, ref = info.context.services.annotations, input.ref.to_model()
        return await _payload(
            info, service.set_description(info.context.caller, ref, input.description.value)
        )

    @root_field(
        EntityPayload | None, needs=Capability.EDIT_TAGS, description="Adds tags that it lacks."
    )
    async def add_tags(
        self, info: Info, input: Annotated[TagsInput, WHAT_TO_CHANGE]
    ) -> EntityPayload:
        return await _change_tags(info, input, add=True)

    @root_field(
        EntityPayload | None, needs=Capability.EDIT_TAGS, description="Removes tags that it has."
    )
    async def remove_tags(
        self, info: Info, input: Annotated[TagsInput, WHAT_TO_CHANGE]
    ) -> EntityPayload:
        return await _change_tags(info, input, add=False)

    @root_field(
        EntityPayload | None, needs=Capability.EDIT_OWNERS, description="Adds owners that it lacks."
    )
    async def add_owners(
        self, info: Info, input: Annotated[OwnersInput, WHAT_TO_CHANGE]
    ) -> EntityPayload:
        return await _change_owners(info, input, add=True)

    @root_field(
        EntityPayload | None,
        needs=Capability.EDIT_OWNERS,
        description="Removes owners that it has.",
    )
    async def remove_owners(
        self, info: Info, input: Annotated[OwnersInput, WHAT_TO_CHANGE]
    ) -> EntityPayload:
        return await _change_owners(info, input, add=False)


async def _change_tags(info: Info, given: TagsInput, *, add: bool) -> EntityPayload:
    service, ref = info.context.services.annotations, given.ref.to_model()
    return await _payload(info, service.change_tags(info.context.caller, ref, given.tags, add=add))


async def _change_owners(info: Info, given: OwnersInput, *, add: bool) -> EntityPayload:
    service, ref = info.context.services.annotations, given.ref.to_model()
    owners = [model.Owner(owner.kind, owner.name) for owner in given.owners]
    return await _payload(info, service.change_owners(info.context.caller, ref, owners, add=add))


async def _payload(info: Info, write: Awaitable[entities.Entity]) -> EntityPayload:
    return EntityPayload(entity=await info.context.written(write))
