"""The connector for Trino, an engine that lists tables as the caller.

A caller's listings use only SHOW CATALOGS and `information_schema`, since access rules often deny
people the `system` catalog.
"""

from collections.abc import Collection, Mapping, Sequence

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.engine import (
    Addresses,
    CatalogInfo,
    Metastore,
    RunAs,
    SchemaPath,
    Service,
    TableInfo,
    TableSelection,
)
from lakegraph.connectors.trino.binder import TrinoBinder
from lakegraph.connectors.trino.client import Denied, TrinoClient
from lakegraph.connectors.trino.diagnosis import diagnose
from lakegraph.connectors.trino.formats import FormatResolver, SharedMetastores
from lakegraph.connectors.trino.information_schema import CatalogMetadata, InformationSchema
from lakegraph.connectors.trino.quality_storage import TrinoQualityStorage
from lakegraph.connectors.trino.reader import TrinoReader
from lakegraph.connectors.trino.settings import TrinoSettings
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field
from lakegraph.model.errors import LakegraphError, Outcome, outcome_of
from lakegraph.model.findings import Finding, ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.sql.quoting import identifier

SYSTEM_CATALOG = "system"


class TrinoEngine(TrinoBinder):
    def __init__(self, settings: TrinoSettings, context: ConnectorContext) -> None:
        self._settings = settings
        self.client = TrinoClient(settings, context)
        self.reader = TrinoReader(self.client)
        storage = settings.quality_storage
        self.quality_storage = TrinoQualityStorage(settings, storage, context) if storage else None
        self._redirects: dict[int, str] = {}

    @property
    def addresses(self) -> Addresses:
        storage = self._settings.quality_storage
        return Addresses(
            namespaces=[self._settings.lineage_address.namespace, *self._settings.namespaces],
            is_host_uncertain=not self._settings.namespaces,
            metastores=self._settings.metastores,
            storage_schemas=[SchemaPath(storage.catalog, storage.schema_name)] if storage else (),
        )

    async def list_catalogs(self, who: RunAs) -> list[str]:
        try:
            rows = await self.client.run(who, "SHOW CATALOGS")
        except Denied as denial:
            # Ranger lets a user with no policy run nothing at all. That user has no catalogs.
            if denial.is_about_identity or not isinstance(who, Caller):
                raise
            return []
        return [row[0] for row in rows if row[0] != SYSTEM_CATALOG]

    async def list_schemas(self, who: RunAs, catalog: str) -> list[str]:
        return await InformationSchema(self.client, who, catalog).schemas()

    async def list_tables(
        self, who: RunAs, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, Outcome[Collection[str]]]:
        return await InformationSchema(self.client, who, catalog).tables(schemas)

    async def list_columns(
        self, who: RunAs, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        return await InformationSchema(self.client, who, next(iter(tables)).catalog).columns(tables)

    async def check_read(self, who: Caller, table: TablePath, columns: Sequence[str]) -> None:
        projection = ", ".join(map(identifier, columns)) or "1"
        statement = f"SELECT {projection} FROM {identifier(*table)}"
        await self.client.run(who, f"EXPLAIN (TYPE VALIDATE) {statement}")

    async def describe_catalogs(self, who: RunAs) -> list[CatalogInfo]:
        sql = "SELECT catalog_name, connector_name FROM system.metadata.catalogs"
        try:
            rows = await self.client.run(who, sql)
        except Denied:
            return [CatalogInfo(name, None) for name in await self.list_catalogs(who)]
        return [CatalogInfo(*row) for row in rows if row[0] != SYSTEM_CATALOG]

    async def describe_tables(
        self, who: RunAs, selection: TableSelection, shared: Sequence[Metastore] = ()
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo]]]:
        connectors = dict(await self.describe_catalogs(who))
        metastores = SharedMetastores([*self._settings.metastores, *shared], connectors)
        metadata = CatalogMetadata(self.client, who, connectors)
        in_relatives = {
            path._replace(catalog=relative): names
            for path, names in selection.items()
            for relative in metastores.relatives(path.catalog)
        }
        await metadata.read_tables({**in_relatives, **selection})
        await metadata.read_details(
            [t for t in metadata.columns if t[:2] in selection and metadata.readable_columns(t)]
        )
        formats = FormatResolver(metadata, metastores, self._redirects)
        described: dict[SchemaPath, Outcome[list[TableInfo]]] = {}
        for path in selection:
            listed = formats.sibling_failure(path) or metadata.names[path]
            if isinstance(listed, LakegraphError):
                described[path] = listed
            else:
                described[path] = [await formats.describe(table) for table in listed]
        return described

    async def probe(self) -> ProbeResult:
        rows = await self.client.run(Service.IDENTITY, "SELECT version()")
        return ProbeResult(str(rows[0][0]) if rows else None)

    async def diagnose(self, excluded: Collection[str] = ()) -> list[Finding]:
        catalogs = await outcome_of(self.describe_catalogs(Service.IDENTITY))
        return await diagnose(self.client, self._settings, catalogs, excluded)

    def close(self) -> None:
        self.client.close()
        if self.quality_storage:
            self.quality_storage.close()


def _table_behind(path: TablePath) -> TablePath | None:
    table = path.table.partition("$")[0] or path.table
    return None if path.catalog == SYSTEM_CATALOG else path._replace(table=table)


TRINO = Connector(
    kind="trino",
    title="Trino",
    platform="trino",
    settings=TrinoSettings,
    role=ProviderRole.FEDERATED,
    connect=TrinoEngine,
    is_engine=True,
    dialect="trino",
    fold=str.lower,
    table_behind=_table_behind,
    tested_against=TestedAgainst.REAL,
)
