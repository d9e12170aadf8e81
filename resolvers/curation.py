"""The mutations of an entity's business metadata."""

from datetime import datetime

import strawberry
from strawberry import Maybe

from lakegraph.model.annotations import Attribute
from lakegraph.model.capability import Capability
from lakegraph.model.errors import BadInput
from resolvers.annotations import (
    OR_CONFLICT,
    EntityPayload,
    OwnersInput,
    last_seen,
)
from resolvers.context import Info
from resolvers.fields import Input, described, mutation, optional
from resolvers.refs import RefInput

EDIT = Capability.EDIT_METADATA
EXPECTED_AT = f"The `at` of the one that you last saw, or null for none. {OR_CONFLICT}"


@strawberry.input(description="Names the entity to act on.")
class EntityInput:
    ref: RefInput = described("The entity's id, URN, path or name.")


@strawberry.input(description="Some glossary terms of an entity.")
class TermsInput(EntityInput):
    terms: list[str] = described("Their names. Each must be in the glossary.")


@strawberry.input(description="A domain for an entity.")
class SetDomainInput(EntityInput):
    domain: Maybe[str | None] = described(
        "Its name. Null removes the entity's own. Leaving it out is BAD_INPUT."
    )
    expected_domain: Maybe[str | None] = described(
        f"The name of the `domain` that you last saw. {OR_CONFLICT}"
    )


@strawberry.input(description="Whether an entity is certified.")
class SetCertificationInput(EntityInput):
    certified: bool = described("False withdraws it.")
    note: str | None = optional("What it is fit for.")
    expected_at: Maybe[datetime | None] = described(EXPECTED_AT)


@strawberry.input(description="Whether an entity is deprecated. It replaces any earlier one.")
class SetDeprecationInput(EntityInput):
    deprecated: bool = described("False withdraws it.")
    note: str | None = optional("Why, and what to do about it.")
    replacement: RefInput | None = optional("What to use in its place.")
    removal_at: datetime | None = optional("When it will be removed.")
    expected_at: Maybe[datetime | None] = described(EXPECTED_AT)


@strawberry.input(description="The values of one property.")
class PropertyInput:
    name: str = described("The name of its definition.")
    values: list[str] = described("As text, whatever its type. Empty clears it.")
    expected_values: list[str] | None = optional(f"Those that you last saw. {OR_CONFLICT}")


@strawberry.input(description="Some properties of an entity.")
class SetPropertiesInput(EntityInput):
    properties: list[PropertyInput] = described("Those that are not named stay as they are.")


@strawberry.type
class CurationMutation:
    @mutation(needs=EDIT)
    async def add_terms(self, info: Info, input: Input[TermsInput]) -> EntityPayload:
        """Adds glossary terms to an entity."""
        return await _change_terms(info, input, add=True)

    @mutation(needs=EDIT)
    async def remove_terms(self, info: Info, input: Input[TermsInput]) -> EntityPayload:
        """Removes an entity's glossary terms."""
        return await _change_terms(info, input, add=False)

    @mutation(needs=EDIT)
    async def set_domain(self, info: Info, input: Input[SetDomainInput]) -> EntityPayload:
        """Puts it and its children in a domain."""
        if input.domain is None:
            raise BadInput("Give `domain`, or null to remove it.", ["input", "domain"])
        edits, ref = info.services.annotations.curation_edits, input.ref.to_model()
        expected = last_seen(input.expected_domain, "expectedDomain")
        entity = await edits.set_domain(info.caller, ref, input.domain.value, expected)
        return EntityPayload(entity=entity)

    @mutation(needs=EDIT)
    async def set_properties(self, info: Info, input: Input[SetPropertiesInput]) -> EntityPayload:
        """Sets or clears properties."""
        edits, ref = info.services.annotations.curation_edits, input.ref.to_model()
        given = [(each.name, each.values) for each in input.properties]
        expected = [
            last_seen(each.expected_values, "properties", index, "expectedValues")
            for index, each in enumerate(input.properties)
        ]
        return EntityPayload(entity=await edits.set_properties(info.caller, ref, given, expected))

    @mutation(needs=Capability.CERTIFY)
    async def set_certification(
        self, info: Info, input: Input[SetCertificationInput]
    ) -> EntityPayload:
        """Certifies it, or withdraws that."""
        edits, ref = info.services.annotations.curation_edits, input.ref.to_model()
        fields = {"note": input.note} if input.certified else None
        caller, expected = info.caller, last_seen(input.expected_at, "expectedAt")
        entity = await edits.set_record(caller, ref, Attribute.CERTIFICATION, fields, expected)
        return EntityPayload(entity=entity)

    @mutation(needs=EDIT)
    async def set_deprecation(self, info: Info, input: Input[SetDeprecationInput]) -> EntityPayload:
        """Deprecates it, or withdraws that."""
        edits, caller = info.services.annotations.curation_edits, info.caller
        ref, expected = input.ref.to_model(), last_seen(input.expected_at, "expectedAt")
        if not input.deprecated:
            return EntityPayload(entity=await edits.undeprecate(caller, ref, expected))
        replacement = input.replacement.to_model() if input.replacement else None
        write = edits.deprecate(caller, ref, input.note, replacement, input.removal_at, expected)
        return EntityPayload(entity=await write)

    @mutation(needs=EDIT)
    async def confirm_ownership(self, info: Info, input: Input[EntityInput]) -> EntityPayload:
        """Confirms that its owners and metadata are right. With no owner: CONFLICT."""
        edits = info.services.annotations.curation_edits
        return EntityPayload(entity=await edits.confirm(info.caller, input.ref.to_model()))

    @mutation(needs=Capability.EDIT_OWNERS)
    async def reject_suggested_owners(self, info: Info, input: Input[OwnersInput]) -> EntityPayload:
        """Stops these owners being suggested for it. To accept one, use `addOwners`."""
        return await _reject_owners(info, input, undo=False)

    @mutation(needs=Capability.EDIT_OWNERS)
    async def undo_owner_rejections(self, info: Info, input: Input[OwnersInput]) -> EntityPayload:
        """Lets owners who were rejected be suggested for it again."""
        return await _reject_owners(info, input, undo=True)


async def _reject_owners(info: Info, given: OwnersInput, *, undo: bool) -> EntityPayload:
    service, ref = info.services.annotations.service, given.ref.to_model()
    owners = [owner.to_model() for owner in given.owners]
    return EntityPayload(entity=await service.reject_owners(info.caller, ref, owners, undo=undo))


async def _change_terms(info: Info, given: TermsInput, *, add: bool) -> EntityPayload:
    edits, ref = info.services.annotations.curation_edits, given.ref.to_model()
    return EntityPayload(entity=await edits.change_terms(info.caller, ref, given.terms, add=add))
