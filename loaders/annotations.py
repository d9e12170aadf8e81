"""DataLoaders for annotations: descriptions, tags, owners and business metadata."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.entities import Entity
from lakegraph.model.errors import Outcome
from lakegraph.model.vocabulary import (
    Confirmation,
    Contact,
    Deprecation,
    Domain,
    EffectiveOwner,
    GlossaryTerm,
    OwnerSuggestion,
    Property,
)
from loaders.base import CallerLoader


@cache
def annotation_loader(attribute: Attribute) -> type[CallerLoader[Entity, Any]]:
    """Return the loader for a kind of annotation that declares its shape."""

    class AnnotationByEntityLoader(CallerLoader[Entity, Any]):
        async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[Any]]:
            return await self.services.annotations.service.values(self.caller, keys, attribute)

    return AnnotationByEntityLoader


class DescriptionByEntityLoader(CallerLoader[Entity, str | None]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[str | None]]:
        return await self.services.annotations.service.descriptions(self.caller, keys)


class EffectiveOwnersByEntityLoader(CallerLoader[Entity, list[EffectiveOwner]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[EffectiveOwner]]]:
        return await self.services.annotations.curation.effective_owners(self.caller, keys)


class TermsByEntityLoader(CallerLoader[Entity, list[GlossaryTerm]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[GlossaryTerm]]]:
        return await self.services.annotations.curation.terms(self.caller, keys)


class DomainByEntityLoader(CallerLoader[Entity, Domain | None]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[Domain | None]]:
        return await self.services.annotations.curation.domains(self.caller, keys)


class PropertiesByEntityLoader(CallerLoader[Entity, list[Property]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[Property]]]:
        return await self.services.annotations.curation.properties(self.caller, keys)


class DeprecationByEntityLoader(CallerLoader[Entity, Deprecation | None]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[Deprecation | None]]:
        return await self.services.annotations.curation.deprecations(self.caller, keys)


class ConfirmationByEntityLoader(CallerLoader[Entity, Confirmation | None]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[Confirmation | None]]:
        return await self.services.annotations.curation.confirmations(self.caller, keys)


class SuggestedOwnersByEntityLoader(CallerLoader[Entity, list[OwnerSuggestion]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[OwnerSuggestion]]]:
        return await self.services.annotations.suggestions.owners(self.caller, keys)


class RejectedOwnersByEntityLoader(CallerLoader[Entity, list[Owner]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[Owner]]]:
        return await self.services.annotations.service.rejected_owners(self.caller, keys)


class ContactsByOwnerLoader(CallerLoader[Owner, Sequence[Contact]]):
    async def fetch(self, keys: list[Owner]) -> Sequence[Sequence[Contact]]:
        return await self.services.annotations.contacts.of(self.caller, keys)
