"""DataLoaders for the catalog tree, and for a caller's capabilities on its entities."""

from collections.abc import Sequence
from typing import Any

from lakegraph.model.errors import Outcome, attempt, outcome_of
from lakegraph.model.paging import Count, CountedPage
from loaders.base import CallerLoader, batch_loader

EntityByRefLoader = batch_loader(lambda services: services.catalog.tree.by_ref)
EntityByPathLoader = batch_loader(lambda services: services.catalog.tree.by_path)
TableByQualifiedNameLoader = batch_loader(lambda services: services.catalog.tree.by_qualified_name)
RecordByTokenLoader = batch_loader(lambda services: services.records.find)
SchemasByCatalogLoader = batch_loader(lambda services: services.catalog.tree.schemas)
TablesBySchemaLoader = batch_loader(lambda services: services.catalog.tree.tables)
ColumnsByDatasetLoader = batch_loader(lambda services: services.catalog.tree.columns)
ColumnByPathLoader = batch_loader(lambda services: services.catalog.tree.column)
PrimaryKeyByDatasetLoader = batch_loader(lambda services: services.catalog.keys.primary)
ForeignKeysByDatasetLoader = batch_loader(lambda services: services.catalog.keys.foreign)
MetaByEntityLoader = batch_loader(lambda services: services.lineage.entities.meta)
RealTableByTableLoader = batch_loader(lambda services: services.catalog.tree.readable_as)
CapabilitiesByEntityLoader = batch_loader(lambda services: services.catalog.capabilities.offered)
CheckByCapabilityLoader = batch_loader(lambda services: services.catalog.capabilities.can)
SqlByEntityLoader = batch_loader(lambda services: services.catalog.capabilities.sql)


class TotalByPageLoader(CallerLoader[CountedPage[Any], int]):
    async def fetch(self, keys: list[CountedPage[Any]]) -> Sequence[Outcome[int]]:
        return [attempt(lambda count: count.total, await outcome_of(key.count())) for key in keys]


class ExactnessByPageLoader(CallerLoader[CountedPage[Any], bool]):
    async def fetch(self, keys: list[CountedPage[Any]]) -> Sequence[bool]:
        counts = [await outcome_of(key.count()) for key in keys]
        return [isinstance(count, Count) and not count.warnings for count in counts]
