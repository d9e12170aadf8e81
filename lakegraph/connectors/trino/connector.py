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
from lakegraph.connectors.trino.batching import BatchingClient
from lakegraph.connectors.trino.binder import TrinoBinder
from lakegraph.connectors.trino.client import Denied, TrinoClient
from lakegraph.connectors.trino.formats import LAKE_FORMATS, FormatResolver, SharedMetastores
from lakegraph.connectors.trino.information_schema import CatalogMetadata, InformationSchema
from lakegraph.connectors.trino.quality_storage import TrinoQualityStorage
from lakegraph.connectors.trino.reader import TrinoReader
from lakegraph.connectors.trino.settings import TrinoSettings
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field
from lakegraph.model.errors import (
    CredentialsRefused,
    LakegraphError,
    Outcome,
    StatementFailed,
    for_operator,
    outcome_of,
    split_errors,
)
from lakegraph.model.health import Finding, Health, ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.sql.syntax import identifier

SYSTEM_CATALOG = "system"


class TrinoEngine(TrinoBinder):
    def __init__(self, settings: TrinoSettings, context: ConnectorContext) -> None:
        self._settings = settings
        self.client = TrinoClient(settings, context)
        self._listings = BatchingClient(self.client)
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
        return await InformationSchema(self._listings, who, catalog).schemas()

    async def list_tables(
        self, who: RunAs, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, Outcome[Collection[str]]]:
        return await InformationSchema(self._listings, who, catalog).tables(schemas)

    async def list_columns(
        self, who: RunAs, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        catalog = next(iter(tables)).catalog
        return await InformationSchema(self._listings, who, catalog).columns(tables)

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
        """Find the usual mistakes in a Trino's set-up, and say how to fix each."""
        client, settings, user = self.client, self._settings, self._settings.service_user
        catalogs = await outcome_of(self.describe_catalogs(Service.IDENTITY))
        if isinstance(catalogs, LakegraphError):
            return [Finding(Health.FAILED, for_operator(catalogs), _remedy(catalogs, settings))]
        connectors = {name: connector for name, connector in catalogs if name not in excluded}
        if not connectors:
            remedy = f"Grant {user} access in Trino."
            return [Finding(Health.FAILED, f"{user} sees no catalogs.", remedy)]
        shown = ", ".join(sorted(connectors))
        findings = [Finding(Health.OK, f"{settings.url} shows {user} {shown}")]
        if None in connectors.values():
            remedy = f"Let {user} select from system.metadata."
            detail = "Formats and table comments cannot be read."
            findings.append(Finding(Health.WARNING, detail, remedy))

        schemas = {c: await outcome_of(self.list_schemas(Service.IDENTITY, c)) for c in connectors}
        listed, failed = split_errors(schemas)
        for name, error in failed.items():
            remedy = "Mend the catalog in Trino, or add it to exclude_catalogs."
            findings.append(Finding(Health.FAILED, f"{name}: {for_operator(error)}", remedy))

        lakes = [name for name in listed if connectors[name] in LAKE_FORMATS]
        if denied := [name for name in lakes if await _denies_definitions(client, name)]:
            detail = f"{user} may not SHOW CREATE TABLE in {', '.join(denied)}."
            remedy = "Partition columns are unknown until it may. In Ranger, allow it `show`."
            findings.append(Finding(Health.WARNING, detail, remedy))

        declared = {name for metastore in settings.metastores for name in metastore.catalogs}
        for name in sorted(declared - {info.name for info in catalogs}):
            detail = f"metastores names the catalog {name}, which {user} does not see."
            remedy = "Correct the name, or grant access to it."
            findings.append(Finding(Health.FAILED, detail, remedy))
        undeclared = sorted(set(lakes) - declared)
        for group in grouped(undeclared, lambda name: frozenset(listed[name])).values():
            if len(group) > 1:
                detail = f"{', '.join(group)} have the same schemas, and may share a metastore."
                remedy = f"If they do, add a `metastores` entry with catalogs = {group}."
                findings.append(Finding(Health.WARNING, detail, remedy))
        return findings

    def close(self) -> None:
        self.client.close()
        if self.quality_storage:
            self.quality_storage.close()


async def _denies_definitions(client: TrinoClient, catalog: str) -> bool:
    for table in await InformationSchema(client, Service.IDENTITY, catalog).sample_tables():
        shown = await outcome_of(client.run(Service.IDENTITY, f"SHOW CREATE TABLE {table}"))
        if not isinstance(shown, StatementFailed):
            return isinstance(shown, Denied)
    return False


def _remedy(error: LakegraphError, settings: TrinoSettings) -> str:
    if isinstance(error, CredentialsRefused):
        return "Set a service_token, service_password or service_client that Trino accepts."
    if isinstance(error, Denied):
        return f"Check that the credentials belong to {settings.service_user}, who may run queries."
    if error.details.get("dependency") == "issuer":
        return "Check the token_url, client_id and client_secret of service_client."
    if "CERTIFICATE_VERIFY_FAILED" in for_operator(error):
        return "Set ca_file to the authority that signed Trino's certificate."
    return f"Check that Trino is running at {settings.url}, and is reachable from here."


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
