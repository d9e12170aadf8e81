"""DataLoaders for descriptions, tags and owners."""

from collections.abc import Sequence

from lakegraph.model.annotations import Owner, Tag
from lakegraph.model.entities import Entity
from lakegraph.model.errors import Outcome
from lakegraph.model.ownership import EffectiveOwner
from loaders.base import CallerLoader


class DescriptionByEntityLoader(CallerLoader[Entity, str | None]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[str | None]]:
        return await self.services.annotations.service.descriptions(self.caller, keys)


class TagsByEntityLoader(CallerLoader[Entity, list[Tag]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[Tag]]]:
        return await self.services.annotations.service.tags(self.caller, keys)


class OwnersByEntityLoader(CallerLoader[Entity, list[Owner]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[Owner]]]:
        return await self.services.annotations.service.owners(self.caller, keys)


class EffectiveOwnersByEntityLoader(CallerLoader[Entity, list[EffectiveOwner]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[Outcome[list[EffectiveOwner]]]:
        return await self.services.annotations.curation.effective_owners(self.caller, keys)
