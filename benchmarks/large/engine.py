"""An engine that lists the generated lakehouse, with access rules, and counts its statements.

Users called `all-…` see everything, and those called `few-…` one table in a hundred. Any other is
denied a tenth of the tables, which depends on the user. Only the first see `ssn` columns.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import compress, cycle
from pathlib import Path

from benchmarks.large import lakehouse
from lakegraph.connectors.contract import Connector, ConnectorContext, ConnectorSettings
from lakegraph.connectors.engine import (
    Addresses,
    CatalogInfo,
    Metastore,
    RunAs,
    SchemaPath,
    TableInfo,
    TableSelection,
)
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat
from lakegraph.model.health import ProbeResult
from lakegraph.model.paths import TablePath

# As on Trino.
SCHEMAS_PER_STATEMENT = 100


class GeneratedSettings(ConnectorSettings):
    tables: int
    # Gains a byte for each statement that Trino would have been sent.
    tally: Path | None = None


class GeneratedEngine:
    quality_storage = None
    addresses = Addresses(namespaces=[lakehouse.NAMESPACE])

    def __init__(self, settings: GeneratedSettings, context: ConnectorContext) -> None:
        self._settings = settings

    async def list_catalogs(self, who: RunAs) -> list[str]:
        self._count(1)
        return [lakehouse.CATALOG]

    async def list_schemas(self, who: RunAs, catalog: str) -> list[str]:
        self._count(1)
        return lakehouse.schemas(self._settings.tables)

    async def list_tables(
        self, who: RunAs, catalog: str, schemas: Collection[str]
    ) -> Mapping[str, list[str]]:
        self._count(len(list(batched(schemas, SCHEMAS_PER_STATEMENT))))
        user = who.username if isinstance(who, Caller) else "all-service"
        shown = [lakehouse.is_shown(digits, user) for digits in range(100)]
        return {schema: list(compress(_names_in(schema), cycle(shown))) for schema in schemas}

    async def list_columns(
        self, who: RunAs, tables: Collection[TablePath]
    ) -> Mapping[TablePath, Sequence[Field]]:
        self._count(len(list(batched({table.schema for table in tables}, SCHEMAS_PER_STATEMENT))))
        return {
            table: [
                field
                for field in lakehouse.fields_of(lakehouse.number_of(table.table))
                if not (_is_restricted(who) and field.name.endswith("ssn"))
            ]
            for table in tables
        }

    async def describe_catalogs(self, who: RunAs) -> list[CatalogInfo]:
        return [CatalogInfo(lakehouse.CATALOG, "delta_lake")]

    async def describe_tables(
        self, who: RunAs, selection: TableSelection, shared: Sequence[Metastore] = ()
    ) -> Mapping[SchemaPath, list[TableInfo]]:
        kind = (Readability.READABLE, lakehouse.CATALOG, RelationType.TABLE, TableFormat.DELTA)
        return {
            path: [
                TableInfo(
                    lakehouse.name_of(t), *kind, f"Table {t}.", columns=lakehouse.fields_of(t)
                )
                for t in lakehouse.tables_in(path.schema)
            ]
            for path in selection
        }

    async def probe(self) -> ProbeResult:
        return ProbeResult()

    def close(self) -> None:
        pass

    def _count(self, statements: int) -> None:
        if self._settings.tally:
            with self._settings.tally.open("ab") as tally:
                tally.write(b"." * statements)


@cache
def _names_in(schema: str) -> list[str]:
    """The first one's number ends in 00."""
    return list(map(lakehouse.name_of, lakehouse.tables_in(schema)))


def _is_restricted(who: RunAs) -> bool:
    return isinstance(who, Caller) and lakehouse.is_restricted(who.username)


GENERATED = Connector(
    "generated",
    "A generated lakehouse",
    "bench",
    GeneratedSettings,
    ProviderRole.QUERY,
    GeneratedEngine,
    is_engine=True,
)
