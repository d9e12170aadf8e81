"""Finds the true format and the home catalog of each table that Trino lists.

Catalogs on one metastore each list every name, so a listing proves nothing. A format is verified
when the connector of that format opens the table, and was not redirected to another catalog.
"""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from lakegraph.connectors.engine import Metastore, SchemaPath, TableInfo
from lakegraph.connectors.trino.client import Denied
from lakegraph.connectors.trino.information_schema import CatalogMetadata
from lakegraph.model.entities import SYSTEM_SCHEMAS, Readability, RelationType, TableFormat
from lakegraph.model.errors import LakegraphError, StatementFailed
from lakegraph.model.paths import TablePath, split_name
from lakegraph.sql.syntax import identifier
from lakegraph.sql.types import members_of

LAKE_FORMATS = {
    "delta_lake": TableFormat.DELTA,
    "iceberg": TableFormat.ICEBERG,
    "hive": TableFormat.HIVE,
    "hudi": TableFormat.HUDI,
}
DATABASES = (
    *("postgresql", "mysql", "mariadb", "sqlserver", "oracle", "clickhouse", "redshift"),
    *("snowflake", "bigquery", "singlestore", "vertica", "exasol", "duckdb", "memory"),
)
FORMATS = LAKE_FORMATS | dict.fromkeys(DATABASES, TableFormat.NATIVE)
NAMES_THAT_PROVE_SHARING = 20


class TableHome(NamedTuple):
    """The catalog that really holds a listed table, and whether its format is verified."""

    readability: Readability
    home: str | None
    is_verified: bool = False


class SharedMetastores:
    """Knows which catalogs can list the same tables as another."""

    def __init__(
        self, metastores: Sequence[Metastore], connectors: Mapping[str, str | None]
    ) -> None:
        self._declared = {name: store.catalogs for store in metastores for name in store.catalogs}
        self._connectors = connectors

    def siblings(self, catalog: str) -> list[str]:
        """Return the catalogs declared to share its metastore, itself included, in that order."""
        return [name for name in self._declared.get(catalog, [catalog]) if name in self._connectors]

    def first_declared(self, catalog: str) -> str:
        return self._declared.get(catalog, [catalog])[0]

    def relatives(self, catalog: str) -> list[str]:
        """Return its siblings, and every catalog that it might share with or redirect to."""
        connector = self._connectors.get(catalog)
        # Hive redirects to other catalogs whether or not they were declared to be its siblings.
        if connector not in LAKE_FORMATS or (catalog in self._declared and connector != "hive"):
            return self.siblings(catalog)
        others = [
            name
            for name, other_connector in self._connectors.items()
            if other_connector in LAKE_FORMATS and other_connector != connector
        ]
        return list(dict.fromkeys([catalog, *self.siblings(catalog), *others]))


class FormatResolver:
    """Describes tables from the metadata of all the catalogs that could hold them."""

    def __init__(
        self, metadata: CatalogMetadata, metastores: SharedMetastores, redirects: dict[int, str]
    ) -> None:
        self._metadata = metadata
        self._metastores = metastores
        # Kept between syncs: with redirection on, this costs a statement for every table.
        self._redirects = redirects
        self._probed: dict[TablePath, bool] = {}
        self._run = partial(metadata.client.run, metadata.who)

    async def describe(self, table: TablePath) -> TableInfo:
        metadata = self._metadata
        readability, home, is_verified = await self._find_home(table)
        real = table._replace(catalog=home or table.catalog)
        relation_type = self._relation_type(real)
        table_format = None
        if is_verified and relation_type is RelationType.TABLE:
            table_format = FORMATS.get(metadata.connectors.get(real.catalog) or "")
        if readability is not Readability.READABLE:
            return TableInfo(table.table, readability, home, relation_type, table_format)
        return TableInfo(
            table.table,
            readability,
            home,
            RelationType.VIEW if table in metadata.views else relation_type,
            table_format,
            metadata.comments.get(table),
            metadata.definitions.get(table),
            [
                column._replace(members=members_of(column.data_type or ""))
                for column in metadata.readable_columns(table)
            ],
        )

    async def _find_home(self, table: TablePath) -> TableHome:
        if table.schema in SYSTEM_SCHEMAS:
            return TableHome(Readability.READABLE, table.catalog)
        siblings = self._metastores.siblings(table.catalog)
        readers = [
            catalog
            for catalog in self._metastores.relatives(table.catalog)
            if self._metadata.readable_columns(table._replace(catalog=catalog))
        ]
        if not readers:
            return await self._home_of_unreadable(table, siblings)
        if table.catalog not in readers:
            if holders := [catalog for catalog in readers if catalog in siblings]:
                real = await self._find_home(table._replace(catalog=holders[0]))
                return real._replace(readability=Readability.FOREIGN)
            if any(self._has_same_names(table, reader) for reader in readers):
                return TableHome(Readability.FOREIGN, None)
            return await self._home_of_unreadable(table, siblings)
        if table in self._metadata.views:
            return TableHome(Readability.READABLE, self._metastores.first_declared(table.catalog))
        return await self._home_of_readable(table, readers, siblings)

    async def _home_of_readable(
        self, table: TablePath, readers: list[str], siblings: list[str]
    ) -> TableHome:
        metadata = self._metadata
        names = [column.name for column in metadata.readable_columns(table)]
        same_columns = [
            catalog
            for catalog in readers
            if [c.name for c in metadata.readable_columns(table._replace(catalog=catalog))] == names
        ]
        if len(same_columns) == 1:
            return TableHome(Readability.READABLE, table.catalog, is_verified=True)
        target = await self._redirect_target(table, hash((table, *same_columns, *names)))
        shared = [catalog for catalog in same_columns if catalog in siblings]
        if target is None:
            # Trino would not say. It is still one table, and it is usually Hive that redirects.
            home = min(shared, key=lambda catalog: metadata.connectors[catalog] == "hive")
            return TableHome(Readability.READABLE, home)
        # Two catalogs with one connector on one metastore both open it: the first one names it.
        same = [c for c in shared if metadata.connectors[c] == metadata.connectors.get(target)]
        return TableHome(Readability.READABLE, same[0] if same else target, is_verified=True)

    async def _home_of_unreadable(self, table: TablePath, siblings: list[str]) -> TableHome:
        if table in self._metadata.views:
            return TableHome(Readability.BROKEN, self._metastores.first_declared(table.catalog))
        namesakes = [table._replace(catalog=catalog) for catalog in siblings]
        suspects = [
            namesake.catalog
            for namesake in namesakes
            if namesake in self._metadata.columns and not await self._is_foreign(namesake)
        ]
        readability = Readability.BROKEN if table.catalog in suspects else Readability.FOREIGN
        # Where several connectors fail on it, the fault is in the metastore and says nothing.
        return TableHome(readability, suspects[0] if len(suspects) == 1 else None)

    def _has_same_names(self, table: TablePath, other: str) -> bool:
        """Check whether two catalogs list the same many names in the table's schema.

        On a large metastore that nobody declared, this spares a probe for each foreign name.
        """
        names, other_names = (
            self._metadata.all_names[SchemaPath(c, table.schema)] for c in (table.catalog, other)
        )
        has_no_columns = self._metadata.columns[table] == []
        return has_no_columns and len(names) >= NAMES_THAT_PROVE_SHARING and names == other_names

    async def _is_foreign(self, table: TablePath) -> bool:
        if table not in self._probed:
            self._probed[table] = False
            try:
                await self._run(f"DESCRIBE {identifier(*table)}")
            except StatementFailed as error:
                self._probed[table] = error.error_name == "UNSUPPORTED_TABLE_TYPE"
            except Denied:
                pass
        return self._probed[table]

    async def _redirect_target(self, table: TablePath, cache_key: int) -> str | None:
        """Ask Trino which catalog opens the table, after any redirection."""
        if cache_key not in self._redirects:
            try:
                target = await self._catalog_in_definition(table)
            except Denied:
                target = await self._catalog_in_plan(table)
            if target is None:
                return None
            self._redirects[cache_key] = target
        return self._redirects[cache_key]

    async def _catalog_in_definition(self, table: TablePath) -> str | None:
        kind = "MATERIALIZED VIEW" if table in self._metadata.materialized_views else "TABLE"
        try:
            ((text,),) = await self._run(f"SHOW CREATE {kind} {identifier(*table)}")
        except StatementFailed:
            return None
        return split_name(text.removeprefix(f"CREATE {kind} ").partition(".")[0])[0]

    async def _catalog_in_plan(self, table: TablePath) -> str | None:
        """Find the catalog in a query's plan, which needs only the right to select."""
        sql = f"EXPLAIN (TYPE IO, FORMAT JSON) SELECT 1 FROM {identifier(*table)}"
        try:
            ((plan,),) = await self._run(sql)
        except (Denied, StatementFailed):
            return None
        scanned = (each["table"] for each in json.loads(plan)["inputTableColumnInfos"])
        named = {"schema": table.schema, "table": table.table}
        return next((each["catalog"] for each in scanned if each["schemaTable"] == named), None)

    def _relation_type(self, table: TablePath) -> RelationType | None:
        if table in self._metadata.materialized_views:
            return RelationType.MATERIALIZED_VIEW
        if table in self._metadata.views:
            return RelationType.VIEW
        is_untyped = SchemaPath(table.catalog, table.schema) in self._metadata.untyped
        return None if is_untyped else RelationType.TABLE

    def sibling_failure(self, path: SchemaPath) -> LakegraphError | None:
        """Return the error of a sibling that may hold the schema's tables, and did not list it."""
        for catalog in self._metastores.siblings(path.catalog):
            listed = self._metadata.names.get(path._replace(catalog=catalog))
            if isinstance(listed, StatementFailed):
                return listed
        return None
