"""DataLoaders for a caller's capabilities on entities, and for entities' SQL."""

from collections.abc import Sequence

from lakegraph.model.capability import Capability, CapabilityCheck
from lakegraph.model.entities import DataJob, Entity, Table
from lakegraph.model.errors import Outcome
from loaders.base import CallerLoader

CheckKey = tuple[Entity, Capability]


class CapabilitiesByEntityLoader(CallerLoader[Entity, list[Capability]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[list[Capability]]:
        return await self.services.catalog.capabilities.capabilities(self.caller, keys)


class CheckByCapabilityLoader(CallerLoader[CheckKey, CapabilityCheck]):
    async def fetch(self, keys: list[CheckKey]) -> Sequence[Outcome[CapabilityCheck]]:
        return await self.services.catalog.capabilities.can(self.caller, keys)


class SqlByEntityLoader(CallerLoader[Table | DataJob, str | None]):
    async def fetch(self, keys: list[Table | DataJob]) -> Sequence[Outcome[str | None]]:
        return await self.services.catalog.capabilities.sql(self.caller, keys)
