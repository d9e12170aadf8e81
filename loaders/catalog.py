"""DataLoaders for the catalog tree, and for a caller's capabilities on its entities."""

from collections.abc import Sequence

from lakegraph.access.paths import Found, NamePath
from lakegraph.catalog.directory import Count, EntityPage
from lakegraph.model.capability import Capability, CapabilityCheck
from lakegraph.model.entities import Catalog, Column, DataJob, Dataset, Entity, Schema, Table
from lakegraph.model.errors import Outcome, attempt, outcome_of
from lakegraph.model.paging import Page, PageRequest
from lakegraph.model.urn import Ref
from loaders.base import CallerLoader

SchemasKey = tuple[Catalog, tuple[PageRequest, bool]]
TablesKey = tuple[Schema, PageRequest]
ColumnsKey = tuple[Dataset, PageRequest]
CheckKey = tuple[Entity, Capability]


class EntityByRefLoader(CallerLoader[Ref, Entity | None]):
    async def fetch(self, keys: list[Ref]) -> Sequence[Found]:
        return await self.services.catalog.tree.by_ref(self.caller, keys)


class EntityByPathLoader(CallerLoader[NamePath, Entity | None]):
    async def fetch(self, keys: list[NamePath]) -> Sequence[Found]:
        return await self.services.catalog.tree.by_path(self.caller, keys)


class SchemasByCatalogLoader(CallerLoader[SchemasKey, Page[Schema]]):
    async def fetch(self, keys: list[SchemasKey]) -> Sequence[Outcome[Page[Schema]]]:
        return await self.services.catalog.tree.schemas(self.caller, keys)


class TablesBySchemaLoader(CallerLoader[TablesKey, Page[Table]]):
    async def fetch(self, keys: list[TablesKey]) -> Sequence[Outcome[Page[Table]]]:
        return await self.services.catalog.tree.tables(self.caller, keys)


class ColumnsByDatasetLoader(CallerLoader[ColumnsKey, Page[Column]]):
    async def fetch(self, keys: list[ColumnsKey]) -> Sequence[Outcome[Page[Column]]]:
        return await self.services.catalog.tree.columns(self.caller, keys)


class ColumnByPathLoader(CallerLoader[tuple[Dataset, str], Column | None]):
    async def fetch(self, keys: list[tuple[Dataset, str]]) -> Sequence[Outcome[Column | None]]:
        return await self.services.catalog.tree.column(self.caller, keys)


class RealTableByTableLoader(CallerLoader[Table, Entity | None]):
    async def fetch(self, keys: list[Table]) -> Sequence[Found]:
        return await self.services.catalog.tree.readable_as(self.caller, keys)


class TotalByPageLoader(CallerLoader[EntityPage, int]):
    async def fetch(self, keys: list[EntityPage]) -> Sequence[Outcome[int]]:
        return [attempt(lambda count: count.total, await outcome_of(key.count())) for key in keys]


class ExactnessByPageLoader(CallerLoader[EntityPage, bool]):
    async def fetch(self, keys: list[EntityPage]) -> Sequence[bool]:
        counts = [await outcome_of(key.count()) for key in keys]
        return [isinstance(count, Count) and not count.warnings for count in counts]


class CapabilitiesByEntityLoader(CallerLoader[Entity, list[Capability]]):
    async def fetch(self, keys: list[Entity]) -> Sequence[list[Capability]]:
        return await self.services.catalog.capabilities.offered(self.caller, keys)


class CheckByCapabilityLoader(CallerLoader[CheckKey, CapabilityCheck]):
    async def fetch(self, keys: list[CheckKey]) -> Sequence[Outcome[CapabilityCheck]]:
        return await self.services.catalog.capabilities.can(self.caller, keys)


class SqlByEntityLoader(CallerLoader[Table | DataJob, str | None]):
    async def fetch(self, keys: list[Table | DataJob]) -> Sequence[Outcome[str | None]]:
        return await self.services.catalog.capabilities.sql(self.caller, keys)
