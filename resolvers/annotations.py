"""The mutations of descriptions, tags and owners."""

from typing import Any

import strawberry
from strawberry import Maybe, Some

from lakegraph.model import entities
from lakegraph.model.annotations import Expected
from lakegraph.model.capability import Capability
from lakegraph.model.errors import BadInput
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Input, described, mutation
from resolvers.refs import RefInput
from resolvers.vocabulary import OwnerInput

OR_CONFLICT = "If that has changed since, the answer is CONFLICT. Left out, nothing is checked."


def last_seen(given: Any, *at: str | int) -> Expected | None:
    """Return the value of the input's `expected…` field at this path, unless it was left out."""
    if given is None:
        return None
    return Expected(given.value if isinstance(given, Some) else given, ["input", *at])


@strawberry.input(description="A new description for an entity.")
class SetDescriptionInput:
    ref: RefInput = described("The entity's id, URN, path or name.")
    description: Maybe[str | None] = described(
        "Null removes the edit, and the source's text shows again. Leaving it out is BAD_INPUT."
    )
    expected_description: Maybe[str | None] = described(
        f"The `description` that you last saw. {OR_CONFLICT}"
    )


@strawberry.input(description="Some tags of an entity.")
class TagsInput:
    ref: RefInput = described("The entity's id, URN, path or name.")
    tags: list[str] = described("The tags' names, in any case.")


@strawberry.input(description="Some owners of an entity.")
class OwnersInput:
    ref: RefInput = described("The entity's id, URN, path or name.")
    owners: list[OwnerInput] = described("The users and groups to add or remove.")


@strawberry.type(description="The result of an edit.")
class EntityPayload:
    entity: entities.Entity = described("The entity, as it is now.", graphql_type=Entity)


@strawberry.type
class AnnotationMutation:
    @mutation(needs=Capability.EDIT_DESCRIPTION)
    async def set_description(self, info: Info, input: Input[SetDescriptionInput]) -> EntityPayload:
        """Sets the description that shows in place of the engine's or a source's."""
        if input.description is None:
            raise BadInput(
                "Give `description`, or null to remove the edit.", ["input", "description"]
            )
        service, ref = info.services.annotations.service, input.ref.to_model()
        expected = last_seen(input.expected_description, "expectedDescription")
        entity = await service.set_description(info.caller, ref, input.description.value, expected)
        return EntityPayload(entity=entity)

    @mutation(needs=Capability.EDIT_TAGS)
    async def add_tags(self, info: Info, input: Input[TagsInput]) -> EntityPayload:
        """Adds tags to an entity. A governed one also needs `CLASSIFY`."""
        return await _change_tags(info, input, add=True)

    @mutation(needs=Capability.EDIT_TAGS)
    async def remove_tags(self, info: Info, input: Input[TagsInput]) -> EntityPayload:
        """Removes tags from an entity.

        A governed one also needs `CLASSIFY`, and is not suggested again.
        """
        return await _change_tags(info, input, add=False)

    @mutation(needs=Capability.EDIT_OWNERS)
    async def add_owners(self, info: Info, input: Input[OwnersInput]) -> EntityPayload:
        """Adds owners to an entity."""
        return await _change_owners(info, input, add=True)

    @mutation(needs=Capability.EDIT_OWNERS)
    async def remove_owners(self, info: Info, input: Input[OwnersInput]) -> EntityPayload:
        """Removes owners from an entity."""
        return await _change_owners(info, input, add=False)


async def _change_tags(info: Info, given: TagsInput, *, add: bool) -> EntityPayload:
    service, ref = info.services.annotations.tag_edits, given.ref.to_model()
    return EntityPayload(entity=await service.change(info.caller, ref, given.tags, add=add))


async def _change_owners(info: Info, given: OwnersInput, *, add: bool) -> EntityPayload:
    service, ref = info.services.annotations.service, given.ref.to_model()
    owners = [owner.to_model() for owner in given.owners]
    return EntityPayload(entity=await service.change_owners(info.caller, ref, owners, add=add))
