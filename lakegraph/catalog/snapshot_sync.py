"""Refreshes the snapshot of some catalogs from their source, as the service identity."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from lakegraph.catalog.containers import save_schemas
from lakegraph.catalog.removals import CatalogListing, remove_unlisted
from lakegraph.catalog.syncs import Progress
from lakegraph.connectors.engine import Service, UnreadableName
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.batches import batched, grouped
from lakegraph.model.entities import Catalog, Readability, Schema
from lakegraph.model.errors import LakegraphError, for_operator
from lakegraph.model.sync import SyncReport
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.store.snapshot import read_schemas
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, current_revision
from lakegraph.store.tree_queries import TABLES_IN
from lakegraph.topology.router import Router

SCHEMA_NAMES_PER_STEP = 25
STEP_DEADLINE_SECONDS = 900


@dataclass(eq=False)
class SnapshotSync:
    store: Store
    router: Router
    entity_resolver: EntityResolver
    writer: SnapshotWriter
    afterwards: Callable[[SyncReport], Awaitable[None]]

    async def run(
        self,
        find: Callable[[], Awaitable[Mapping[Catalog, bool]]],
        report: SyncReport,
        progress: Progress,
        *,
        accept_removals: bool,
    ) -> None:
        """`find` answers catalogs of one source, each with whether it is still there."""
        await self.store.catch_up()
        listings = await self._list_containers(find, report)
        schemas = await self.store.read(read_schemas, listings)
        listed = [schema for schema in schemas if schema.name in listings[schema.catalog].schemas]
        done = 0
        # Catalogs on one metastore have the same schema names, and are best described together.
        for step in batched(
            grouped(listed, lambda schema: schema.name).values(), SCHEMA_NAMES_PER_STEP
        ):
            progress(done, len(listed))
            together = [schema for namesakes in step for schema in namesakes]
            await self._describe(together, listings, report)
            done += len(together)
        progress(done, len(listed))
        for catalog, listing in listings.items():
            lost, is_held = await self.store.write(
                remove_unlisted, self.entity_resolver, catalog, listing, accept=accept_removals
            )
            if is_held:
                report.held[catalog.name] = lost
            elif lost:
                report.count("removed", lost)
        await self.afterwards(report)

    async def _list_containers(
        self, find: Callable[[], Awaitable[Mapping[Catalog, bool]]], report: SyncReport
    ) -> dict[Catalog, CatalogListing]:
        began_at = datetime.now(UTC)
        revision = await self.store.read(current_revision, Revision.SNAPSHOT)
        listings = {}
        for catalog, is_listed in (await find()).items():
            if not is_listed:
                listings[catalog] = CatalogListing(revision, began_at, is_listed=False)
                continue
            report.count("catalogs", 1)
            try:
                engine, its_name, _ = self.router.source(catalog)
                question = engine.client.list_schemas(Service.IDENTITY, its_name)
                names = set(await engine.within(STEP_DEADLINE_SECONDS, question))
            except LakegraphError as error:
                report.failures.append(f"{catalog.qualified_name}: {for_operator(error)}")
                continue
            names -= await self._never_read(catalog, names)
            await self.store.write(save_schemas, catalog, names, by_service=True)
            listings[catalog] = CatalogListing(revision, began_at, schemas=names)
        return listings

    async def _never_read(self, catalog: Catalog, names: set[str]) -> set[str]:
        """The unreadable folders that never held a table. Any other one is a failure."""
        unreadable: set[str] = {name for name in names if isinstance(name, UnreadableName)}
        stored = await self.store.read(read_schemas, [catalog]) if unreadable else []
        tables = await self.store.cached(TABLES_IN, [s for s in stored if s.name in unreadable])
        return unreadable - {schema.name for schema, held in tables.items() if held}

    async def _describe(
        self, schemas: Sequence[Schema], listings: dict[Catalog, CatalogListing], report: SyncReport
    ) -> None:
        engine = self.router.source(schemas[0].catalog).engine
        step = self.writer.refresh_tables(Service.IDENTITY, dict.fromkeys(schemas))
        for schema, described in (await engine.within(STEP_DEADLINE_SECONDS, step)).items():
            if isinstance(described, LakegraphError):
                report.failures.append(f"{schema.qualified_name}: {for_operator(described)}")
                continue
            listings[schema.catalog].tables[schema.name] = {table.name for table in described}
            # The engine has warned of these.
            tables = [table for table in described if not isinstance(table.name, UnreadableName)]
            if not schema.is_system:
                report.count("schemas", 1)
                report.count(
                    "tables", sum(t.readability is not Readability.FOREIGN for t in tables)
                )
            report.warnings += [
                f"{schema.qualified_name}.{table.name} is listed and cannot be opened."
                for table in tables
                if table.readability is Readability.BROKEN
            ]
