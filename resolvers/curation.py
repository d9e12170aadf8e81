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
    entity_payload,
    last_seen,
)
from resolvers.context import Info
from resolvers.fields import Input, described, optional, root_field
from resolvers.refs import RefInput

EDIT = Capability.EDIT_METADATA
EXPECTED_AT = f"The `at` of the one that you last saw, or null for none. {OR_CONFLICT}"


@strawberry.input(description="Names the entity to act on.")
class EntityInput:
    ref: RefInput = described("The entity.")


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
    @root_field(EntityPayload | None, needs=EDIT, description="Adds glossary terms to an entity.")
    async def add_terms(self, info: Info, input: Input[TermsInput]) -> EntityPayload:
        return await _change_terms(info, input, add=True)

    @root_field(EntityPayload | None, needs=EDIT, description="Removes an entity's glossary terms.")
    async def remove_terms(self, info: Info, input: Input[TermsInput]) -> EntityPayload:
        return await _change_terms(info, input, add=False)

    @root_field(
        EntityPayload | None, needs=EDIT, description="Puts it and its children in a domain."
    )
    async def set_domain(self, info: Info, input: Input[SetDomainInput]) -> EntityPayload:
        if input.domain is None:
            raise BadInput("Give `domain`, or null to remove it.", ["input", "domain"])
        edits, ref = info.services.annotations.curation_edits, input.ref.to_model()
        expected = last_seen(input.expected_domain, "expectedDomain")
        write = edits.set_domain(info.caller, ref, input.domain.value, expected)
        return await entity_payload(info, write)

    @root_field(EntityPayload | None, needs=EDIT, description="Sets or clears properties.")
    async def set_properties(self, info: Info, input: Input[SetPropertiesInput]) -> EntityPayload:
        edits, ref = info.services.annotations.curation_edits, input.ref.to_model()
        given = [(each.name, each.values) for each in input.properties]
        expected = [
            last_seen(each.expected_values, "properties", index, "expectedValues")
            for index, each in enumerate(input.properties)
        ]
        write = edits.set_properties(info.caller, ref, given, expected)
        return await entity_payload(info, write)

    @root_field(
        EntityPayload | None,
        needs=Capability.CERTIFY,
        description="Certifies it, or withdraws that.",
    )
    async def set_certification(
        self, info: Info, input: Input[SetCertificationInput]
    ) -> EntityPayload:
        edits, ref = info.services.annotations.curation_edits, input.ref.to_model()
        fields = {"note": input.note} if input.certified else None
        caller, expected = info.caller, last_seen(input.expected_at, "expectedAt")
        write = edits.set_record(caller, ref, Attribute.CERTIFICATION, fields, expected)
        return await entity_payload(info, write)

    @root_field(EntityPayload | None, needs=EDIT, description="Deprecates it, or withdraws that.")
    async def set_deprecation(self, info: Info, input: Input[SetDeprecationInput]) -> EntityPayload:
        edits, caller = info.services.annotations.curation_edits, info.caller
        ref, expected = input.ref.to_model(), last_seen(input.expected_at, "expectedAt")
        if not input.deprecated:
            return await entity_payload(info, edits.undeprecate(caller, ref, expected))
        replacement = input.replacement.to_model() if input.replacement else None
        write = edits.deprecate(caller, ref, input.note, replacement, input.removal_at, expected)
        return await entity_payload(info, write)

    @root_field(
        EntityPayload | None,
        needs=EDIT,
        description="Confirms that its owners and metadata are right. With no owner: CONFLICT.",
    )
    async def confirm_ownership(self, info: Info, input: Input[EntityInput]) -> EntityPayload:
        edits = info.services.annotations.curation_edits
        return await entity_payload(info, edits.confirm(info.caller, input.ref.to_model()))

    @root_field(
        EntityPayload | None,
        needs=Capability.EDIT_OWNERS,
        description="Stops these owners being suggested for it. To accept one, use `addOwners`.",
    )
    async def reject_suggested_owners(self, info: Info, input: Input[OwnersInput]) -> EntityPayload:
        return await _reject_owners(info, input, undo=False)

    @root_field(
        EntityPayload | None,
        needs=Capability.EDIT_OWNERS,
        description="Lets owners who were rejected be suggested for it again.",
    )
    async def undo_owner_rejections(self, info: Info, input: Input[OwnersInput]) -> EntityPayload:
        return await _reject_owners(info, input, undo=True)


async def _reject_owners(info: Info, given: OwnersInput, *, undo: bool) -> EntityPayload:
    service, ref = info.services.annotations.service, given.ref.to_model()
    owners = [owner.to_model() for owner in given.owners]
    write = service.reject_owners(info.caller, ref, owners, undo=undo)
    return await entity_payload(info, write)


async def _change_terms(info: Info, given: TermsInput, *, add: bool) -> EntityPayload:
    edits, ref = info.services.annotations.curation_edits, given.ref.to_model()
    write = edits.change_terms(info.caller, ref, given.terms, add=add)
    return await entity_payload(info, write)
