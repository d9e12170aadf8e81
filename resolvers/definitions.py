"""Listing and editing glossary terms, domains, property definitions and owners' contacts."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

import strawberry
from strawberry import Maybe, Some
from strawberry.utils.str_converters import to_camel_case

from lakegraph.model import annotations
from lakegraph.model import vocabulary as model
from lakegraph.model.paging import Page
from lakegraph.model.vocabulary import ContactKind, PropertyType
from loaders.vocabulary import DefinitionByNameLoader
from resolvers.annotations import OR_CONFLICT, last_seen
from resolvers.context import Info
from resolvers.fields import Guard, Input, argument, described, mutation, optional, root_field
from resolvers.paging import DEFAULT_PAGE, After, Connection, First, NameContains, page_request
from resolvers.vocabulary import Domain, GlossaryTerm, Owner, OwnerInput, PropertyDefinition

D = TypeVar("D", bound=model.Definition)

LAST_SEEN = f"As you last saw it. {OR_CONFLICT}"
AS_SAVED = "As it is now or, if it was removed, as it last was."


@strawberry.input(description="Names a glossary term, domain or property definition.")
class DefinitionInput:
    name: str = described("The name of the term, domain or property, in any case.")


@strawberry.input
class _SaveInput(DefinitionInput):
    rename_to: str | None = optional("Its new name. Entities keep referring to it.")
    description: Maybe[str | None] = described("Its new description. Null removes it.")
    expected_description: Maybe[str | None] = described(LAST_SEEN)


@strawberry.input(
    description="A domain to create or change. Fields that are left out stay as they are."
)
class SaveDomainInput(_SaveInput):
    stewards: list[OwnerInput] | None = optional("Replaces the users and groups who may change it.")
    expected_stewards: list[OwnerInput] | None = optional(LAST_SEEN)
    parent: Maybe[str | None] = described(
        "The name of the one to put it under, of which you must be a steward too. "
        "Null moves it to the top."
    )
    expected_parent: Maybe[str | None] = described(LAST_SEEN)


@strawberry.input(
    description="A glossary term to create or change. Fields that are left out stay as they are."
)
class SaveGlossaryTermInput(SaveDomainInput):
    synonyms: list[str] | None = optional("Replaces the other names that search finds it by.")
    expected_synonyms: list[str] | None = optional(LAST_SEEN)
    related_terms: list[str] | None = optional("The names of all the terms that it points to.")
    expected_related_terms: list[str] | None = optional(LAST_SEEN)


@strawberry.input(description="A property definition. Values that are already set are kept.")
class SavePropertyDefinitionInput(_SaveInput):
    type: PropertyType | None = optional("TEXT at first, if left out. It cannot change.")
    multiple: bool | None = optional("Whether an entity can have several values.")
    allowed_values: list[str] | None = optional(
        "Replaces the values that it takes. An empty list allows any."
    )
    expected_allowed_values: list[str] | None = optional(LAST_SEEN)


@strawberry.input(description="A way to reach an owner.")
class ContactInput:
    kind: ContactKind = described(
        "Whether it is an email address, a chat channel, a rota or a page."
    )
    value: str = described("The address, channel, rota or link.")

    def to_model(self) -> model.Contact:
        return model.Contact(self.kind, self.value)


@strawberry.input(description="How to reach one owner.")
class SetOwnerContactsInput:
    owner: OwnerInput = described("The user or group whose contacts are set.")
    contacts: list[ContactInput] = described(
        "Replaces all of their contacts. An empty list removes them."
    )
    expected_contacts: list[ContactInput] | None = optional(LAST_SEEN)


@strawberry.type(description="The result of an edit to a glossary term.")
class GlossaryTermPayload:
    term: model.GlossaryTerm = described(AS_SAVED, graphql_type=GlossaryTerm)


@strawberry.type(description="The result of an edit to a domain.")
class DomainPayload:
    domain: model.Domain = described(AS_SAVED, graphql_type=Domain)


@strawberry.type(description="The result of an edit to a property definition.")
class PropertyDefinitionPayload:
    definition: model.PropertyDefinition = described(AS_SAVED, graphql_type=PropertyDefinition)


@strawberry.type(description="The result of an edit to an owner's contacts.")
class OwnerPayload:
    owner: annotations.Owner = described(
        "The user or group, whose `contacts` are the new ones.", graphql_type=Owner
    )


def _nested_list_field(type_: type[D], graphql_type: Any) -> Any:
    async def resolve(
        info: Info,
        name_contains: NameContains = None,
        top_level: Annotated[bool | None, argument("Keeps those that have no parent.")] = False,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[Any]:
        """Those of your workspace, in name order."""
        request = page_request(first, after, name_contains)
        service = info.services.annotations.definitions
        return await service.page(info.caller, type_, request, bool(top_level))

    return root_field(graphql_type, needs=Guard.VISIBLE)(resolve)


def _lookup_field(type_: type[D], graphql_type: Any) -> Any:
    async def resolve(info: Info, name: Annotated[str, argument("Its name, in any case.")]) -> Any:
        return await info.context.loaders[DefinitionByNameLoader].load((type_, name))

    resolve.__doc__ = f"The {type_.noun} of your workspace that has this name, or null."
    return root_field(graphql_type | None, needs=Guard.VISIBLE)(resolve)


@strawberry.type
class DefinitionQuery:
    glossary_term = _lookup_field(model.GlossaryTerm, GlossaryTerm)
    domain = _lookup_field(model.Domain, Domain)
    property_definition = _lookup_field(model.PropertyDefinition, PropertyDefinition)
    glossary_terms = _nested_list_field(model.GlossaryTerm, Connection[GlossaryTerm] | None)
    domains = _nested_list_field(model.Domain, Connection[Domain] | None)

    @root_field(Connection[PropertyDefinition] | None, needs=Guard.VISIBLE)
    async def property_definitions(
        self,
        info: Info,
        name_contains: NameContains = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[model.PropertyDefinition]:
        """Those of your workspace, in name order."""
        request = page_request(first, after, name_contains)
        service = info.services.annotations.definitions
        return await service.page(info.caller, model.PropertyDefinition, request)


Named = Input[DefinitionInput]


@strawberry.type
class DefinitionMutation:
    @mutation(needs=Guard.STEWARD)
    async def save_glossary_term(
        self, info: Info, input: Input[SaveGlossaryTermInput]
    ) -> GlossaryTermPayload:
        """Creates it, or changes the fields that are given. Its own stewards need no role."""
        details = {
            "related": (input.related_terms, input.expected_related_terms),
            "parent": (input.parent, input.expected_parent),
            "synonyms": (input.synonyms, input.expected_synonyms),
            "stewards": (_models(input.stewards), _models(input.expected_stewards)),
        }
        return GlossaryTermPayload(term=await _save(info, model.GlossaryTerm, input, details))

    @mutation(needs=Guard.STEWARD)
    async def remove_glossary_term(self, info: Info, input: Named) -> GlossaryTermPayload:
        """Entities stop showing it, until one with its name is saved again.

        Its own stewards need no role.
        """
        return GlossaryTermPayload(term=await _remove(info, model.GlossaryTerm, input))

    @mutation(needs=Guard.STEWARD)
    async def save_domain(self, info: Info, input: Input[SaveDomainInput]) -> DomainPayload:
        """Creates it, or changes the fields that are given. Its own stewards need no role."""
        details = {
            "parent": (input.parent, input.expected_parent),
            "stewards": (_models(input.stewards), _models(input.expected_stewards)),
        }
        return DomainPayload(domain=await _save(info, model.Domain, input, details))

    @mutation(needs=Guard.STEWARD)
    async def remove_domain(self, info: Info, input: Named) -> DomainPayload:
        """Entities stop showing it, until one with its name is saved again.

        Its own stewards need no role.
        """
        return DomainPayload(domain=await _remove(info, model.Domain, input))

    @mutation(needs=Guard.STEWARD)
    async def save_property_definition(
        self, info: Info, input: Input[SavePropertyDefinitionInput]
    ) -> PropertyDefinitionPayload:
        """Creates it, or changes the fields that are given."""
        details = {
            "type": (input.type, None),
            "is_multiple": (input.multiple, None),
            "allowed_values": (input.allowed_values, input.expected_allowed_values),
        }
        saved = await _save(info, model.PropertyDefinition, input, details)
        return PropertyDefinitionPayload(definition=saved)

    @mutation(needs=Guard.STEWARD)
    async def remove_property_definition(
        self, info: Info, input: Named
    ) -> PropertyDefinitionPayload:
        """Entities stop showing it, until one with its name is saved again."""
        removed = await _remove(info, model.PropertyDefinition, input)
        return PropertyDefinitionPayload(definition=removed)

    @mutation(needs=Guard.STEWARD)
    async def set_owner_contacts(
        self, info: Info, input: Input[SetOwnerContactsInput]
    ) -> OwnerPayload:
        """Says how to reach an owner. That user, or that group's members, need no role."""
        contacts = [each.to_model() for each in input.contacts]
        expected = last_seen(_models(input.expected_contacts), "expectedContacts")
        service, owner = info.services.annotations.contacts, input.owner.to_model()
        return OwnerPayload(owner=await service.save(info.caller, owner, contacts, expected))


def _models(given: Sequence[OwnerInput | ContactInput] | None) -> list[Any] | None:
    return None if given is None else [each.to_model() for each in given]


async def _save(
    info: Info, type_: type[D], given: _SaveInput, details: Mapping[str, tuple[Any, Any]]
) -> D:
    """Save a definition. Each detail is a new value and an expected one, and either may be None."""
    details = {**details, "description": (given.description, given.expected_description)}
    changed = {
        name: value.value if isinstance(value, Some) else value
        for name, (value, _) in details.items()
        if value is not None
    }
    expected = {
        name: last_seen(seen, to_camel_case(f"expected_{name}".replace("related", "related_terms")))
        for name, (_, seen) in details.items()
        if seen is not None
    }
    service = info.services.annotations.definitions
    return await service.save(info.caller, type_, given.name, given.rename_to, changed, expected)


async def _remove(info: Info, type_: type[D], given: DefinitionInput) -> D:
    return await info.services.annotations.definitions.remove(info.caller, type_, given.name)
