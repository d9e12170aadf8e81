"""The connector for a folder of Delta tables: one catalog, in `<path>/<schema>/<table>`."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import pydantic

from lakegraph.connectors.contract import (
    Connector,
    ConnectorContext,
    ConnectorSettings,
    TestedAgainst,
)
from lakegraph.connectors.engine import (
    Addresses,
    CatalogInfo,
    KnownColumns,
    Metastore,
    RunAs,
    SchemaPath,
    Service,
    TableInfo,
    TableSelection,
    UnreadableName,
)
from lakegraph.connectors.lake.delta import (
    DeltaMetadata,
    field_names_in,
    is_at_version,
    read_metadata,
)
from lakegraph.connectors.lake.folders import Folders, is_table, skipped_in
from lakegraph.connectors.lake.reader import LakeReader
from lakegraph.connectors.reading import Query, TableGone, UnsupportedTable
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.errors import (
    BrokenTable,
    DependencyUnavailable,
    Forbidden,
    LakegraphError,
    Outcome,
    attempt,
    for_operator,
    outcome_of,
    unwrap,
)
from lakegraph.model.grants import (
    EVERYTHING,
    Grant,
    held_by,
    may_hide_fields,
    shown_columns,
    shown_tables,
    shows,
    unmatched_patterns,
)
from lakegraph.model.health import Finding, Health, ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.model.settings import LocalPath
from lakegraph.runtime.telemetry import upstream_call

K = TypeVar("K")
T = TypeVar("T")

KEYS_PER_TURN = 25


class LakeSettings(ConnectorSettings):
    path: LocalPath = pydantic.Field(description="The folder that holds `<schema>/<table>`.")
    locations: tuple[str, ...] = pydantic.Field((), description="Its other addresses in lineage.")
    grants: tuple[Grant, ...] = pydantic.Field((), description="With none, everyone reads all.")

    @property
    def can_mask(self) -> bool:
        return False


class LakeEngine:
    quality_storage = None

    def __init__(self, settings: LakeSettings, context: ConnectorContext) -> None:
        self._name = name = context.name
        self._settings = settings
        self._folders = Folders(settings.path)
        self._threads = ThreadPoolExecutor(4, f"lake-{name}")
        self.reader = LakeReader(name, settings.path, self._require_grants, self._run)

    @property
    def addresses(self) -> Addresses:
        folder = Metastore(
            catalogs=(self._name,),
            namespaces=self._settings.namespaces,
            locations=(f"file://{self._settings.path.as_posix()}", *self._settings.locations),
        )
        return Addresses(metastores=[folder], is_laid_out_by_name=True)

    async def list_catalogs(self, who: RunAs) -> list[str]:
        await self._run(partial(self._schemas, who))
        return [self._name] if self._grants(who) else []

    async def list_schemas(self, who: RunAs, catalog: str) -> list[str]:
        grants = self._grants(who)

        def is_visible(schema: str) -> bool:
            if isinstance(schema, UnreadableName):
                return any(grant.names(schema) for grant in grants)
            if not any(grant.reaches(schema) for grant in grants):
                return False
            return shows(grants, schema, "*") or bool(self._tables(who, schema))

        return await self._run(lambda: list(filter(is_visible, self._schemas(who))))

    async def list_tables(
        self, who: RunAs, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, Outcome[Collection[str]]]:
        return await self._each(schemas, lambda schema: self._tables(who, schema))

    async def list_columns(
        self, who: RunAs, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        return await self.list_known_columns(who, dict.fromkeys(tables, KnownColumns(None, ())))

    async def list_known_columns(
        self, who: RunAs, tables: Mapping[TablePath, KnownColumns]
    ) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
        def columns(table: TablePath) -> Sequence[Field]:
            version, known = tables[table]
            if self._is_at_version(table.schema, table.table, version):
                return shown_columns(self._grants(who), table.schema, table.table, known)
            metadata = self._metadata(table.schema, table.table)
            if isinstance(metadata, UnsupportedTable):
                raise metadata
            if isinstance(metadata, BrokenTable):
                # Raises if it is the whole lake that is gone.
                self._schemas()
            return self._columns(who, table.schema, table.table, metadata)

        return await self._each(tables, columns)

    def grants_of(self, who: Caller, catalog: str) -> Sequence[Grant]:
        return self._grants(who)

    def would_list_catalog(self, who: Caller, catalog: str) -> bool:
        return bool(self._grants(who))

    def would_list(self, who: Caller, table: TablePath, column: str | None) -> bool:
        field = None if column is None else Field(column, None)
        return shows(self._grants(who), table.schema, table.table, field)

    def hides_field(self, who: Caller, table: TablePath, data_type: str) -> bool:
        grants, names = self._grants(who), field_names_in(data_type)
        return may_hide_fields(grants, table.schema, table.table, names)

    async def check_read(self, who: Caller, table: TablePath, columns: Collection[str]) -> None:
        if (await self._require_grants(who, table, columns)).has_reader_features:
            # The library tells which features it lacks only when it plans a query.
            sql = f"SELECT 1 FROM {self.reader.syntax.table(table)} LIMIT 0"
            await self.reader.query(who, Query(sql, {table: ()}), lambda _: False)

    async def describe_catalogs(self, who: RunAs) -> list[CatalogInfo]:
        return [CatalogInfo(name, "delta_lake") for name in await self.list_catalogs(who)]

    async def describe_tables(
        self, who: RunAs, selection: TableSelection, shared: Sequence[Metastore] = ()
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo]]]:
        def describe(path: SchemaPath) -> list[TableInfo]:
            listed, wanted = self._tables(who, path.schema), selection[path]
            names = listed if wanted is None else filter(set(wanted).__contains__, listed)
            return [self._describe(who, path.schema, name) for name in names]

        return await self._each(selection, describe)

    async def describe_changed(
        self, versions: Mapping[SchemaPath, Mapping[str, str]]
    ) -> Mapping[SchemaPath, Outcome[list[TableInfo | str]]]:
        def describe(path: SchemaPath) -> list[TableInfo | str]:
            return [
                name
                if self._is_at_version(path.schema, name, versions[path].get(name))
                else self._describe(Service.IDENTITY, path.schema, name)
                for name in self._tables(Service.IDENTITY, path.schema)
            ]

        return await self._each(versions, describe)

    async def probe(self) -> ProbeResult:
        await self._run(self._schemas)
        return ProbeResult()

    async def skipped(self) -> list[str]:
        return await self._run(lambda: skipped_in(self._settings.path))

    async def diagnose(self, excluded: Collection[str] = ()) -> list[Finding]:
        path, grants = self._settings.path, self._settings.grants

        def examine() -> tuple[int, list[Finding]]:
            tables = [
                (schema, table)
                for schema in _readable(self._schemas())
                for table in _readable(self._tables(Service.IDENTITY, schema))
            ]
            columns = {
                table: self._describe(Service.IDENTITY, *table).columns
                if any(grant.hide_columns and grant.covers(*table) for grant in grants)
                else ()
                for table in tables
            }
            skipped = [Finding(Health.WARNING, line) for line in skipped_in(path)]
            return len(tables), [*skipped, *unmatched_patterns(grants, columns)]

        layout = "Set `path` to the folder that holds <schema>/<table>/_delta_log."
        found = await outcome_of(self._run(examine))
        if isinstance(found, LakegraphError):
            return [Finding(Health.FAILED, for_operator(found), layout)]
        count, warnings = found
        if not count:
            return [Finding(Health.WARNING, f"{path} holds no Delta tables.", layout), *warnings]
        return [Finding(Health.OK, f"{count} Delta tables in {path}"), *warnings]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _grants(self, who: RunAs) -> Sequence[Grant]:
        if isinstance(who, Caller) and self._settings.grants:
            return held_by(who, self._settings.grants)
        return [EVERYTHING]

    async def _require_grants(
        self, who: RunAs, table: TablePath, columns: Collection[str]
    ) -> DeltaMetadata:
        def read() -> DeltaMetadata:
            if not is_table(self._settings.path / table.schema / table.table):
                self._schemas()
                raise TableGone
            return unwrap(self._metadata(table.schema, table.table))

        metadata = await self._run(read)
        readable = {each.name for each in self._columns(who, table.schema, table.table, metadata)}
        if not readable or not readable.issuperset(columns):
            raise Forbidden("The engine does not let you read this table.")
        return metadata

    def _schemas(self, who: RunAs = Service.IDENTITY) -> Sequence[str]:
        return self._folders.schemas(may_reuse=isinstance(who, Caller))

    def _tables(self, who: RunAs, schema: str) -> Sequence[str]:
        try:
            tables = self._folders.tables(schema, may_reuse=isinstance(who, Caller))
        except (FileNotFoundError, NotADirectoryError):
            # Raises if it is the whole lake that is gone.
            self._schemas()
            return []
        return shown_tables(self._grants(who), schema, tables)

    def _is_at_version(self, schema: str, table: str, version: str | None) -> bool:
        return is_at_version(f"{self._settings.path}/{schema}/{table}", version)

    def _metadata(self, schema: str, table: str) -> DeltaMetadata | BrokenTable:
        return read_metadata(self._name, self._settings.path / schema / table)

    def _columns(
        self, who: RunAs, schema: str, table: str, metadata: DeltaMetadata | BrokenTable
    ) -> list[Field]:
        columns = () if isinstance(metadata, BrokenTable) else metadata.columns
        return shown_columns(self._grants(who), schema, table, columns)

    def _describe(self, who: RunAs, schema: str, table: str) -> TableInfo:
        metadata = self._metadata(schema, table)
        if isinstance(metadata, BrokenTable):
            return TableInfo(table, Readability.BROKEN, self._name, RelationType.TABLE)
        return TableInfo(
            table,
            Readability.READABLE,
            self._name,
            RelationType.TABLE,
            TableFormat.DELTA,
            metadata.description,
            columns=self._columns(who, schema, table, metadata),
            version=metadata.version,
            ids=metadata.ids,
        )

    async def _each(self, keys: Iterable[K], read: Callable[[K], T]) -> dict[K, Outcome[T]]:
        def read_some(some: Sequence[K]) -> dict[K, Outcome[T]]:
            return {key: attempt(partial(self._or_outage, read), key) for key in some}

        # A few at a time, so that a long listing takes turns with others and can be cancelled.
        found: dict[K, Outcome[T]] = {}
        for some in batched(keys, KEYS_PER_TURN):
            found |= await self._run(partial(read_some, some))
        return found

    async def _run(self, read: Callable[[], T]) -> T:
        with upstream_call("lake"):
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, self._or_outage, read)

    def _or_outage(self, read: Callable[..., T], *arguments: object) -> T:
        try:
            return read(*arguments)
        except OSError as error:
            message = f"The engine {self._name} cannot read its folder."
            raise DependencyUnavailable(self._name, message, cause=error) from error


def _readable(names: Iterable[str]) -> list[str]:
    return [name for name in names if not isinstance(name, UnreadableName)]


LAKE = Connector(
    kind="lake",
    title="A folder of Delta tables",
    platform="delta-lake",
    settings=LakeSettings,
    role=ProviderRole.QUERY,
    connect=LakeEngine,
    is_engine=True,
    tested_against=TestedAgainst.REAL,
)
