"""Decides what a listed name really is.

Catalogs on one metastore each list every name, so a listing proves nothing. A format is verified
when the connector of that format opens the table, and was not redirected to another catalog.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lakegraph.connectors.engine import Metastore, SchemaPath, TableInfo
from lakegraph.connectors.trino.client import Denied
from lakegraph.connectors.trino.survey import Survey
from lakegraph.model.entities import SYSTEM_SCHEMAS, Readability, RelationType, TableFormat
from lakegraph.model.errors import LakegraphError, StatementFailed
from lakegraph.model.paths import TablePath, split_name
from lakegraph.sql.quoting import identifier
from lakegraph.sql.row_types import members_of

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


class Verdict(NamedTuple):
    readability: Readability
    home: str | None
    is_verified: bool = False


class Kinship:
    """Which catalogs can hold the same table as another."""

    def __init__(
        self, metastores: Sequence[Metastore], connectors: Mapping[str, str | None]
    ) -> None:
        self._declared = {name: store.catalogs for store in metastores for name in store.catalogs}
        self._connectors = connectors

    def siblings(self, catalog: str) -> list[str]:
        """Declared to share its metastore, itself included, in the declared order."""
        return [name for name in self._declared.get(catalog, [catalog]) if name in self._connectors]

    def first_declared(self, catalog: str) -> str:
        return self._declared.get(catalog, [catalog])[0]

    def relatives(self, catalog: str) -> list[str]:
        """Its siblings, and every catalog that it might share with or redirect to undeclared."""
        own = self._connectors.get(catalog)
        # Hive redirects to other catalogs whether or not they were declared to be its siblings.
        if own not in LAKE_FORMATS or (catalog in self._declared and own != "hive"):
            return self.siblings(catalog)
        others = [
            name for name, its in self._connectors.items() if its in LAKE_FORMATS and its != own
        ]
        return list(dict.fromkeys([catalog, *self.siblings(catalog), *others]))


class Verifier:
    def __init__(self, survey: Survey, kinship: Kinship, redirects: dict[int, str]) -> None:
        self._survey = survey
        self._kinship = kinship
        # Kept between surveys: with redirection on, this costs a statement for every table.
        self._redirects = redirects
        self._probed: dict[TablePath, bool] = {}

    async def describe(self, table: TablePath) -> TableInfo:
        survey = self._survey
        verdict = await self._judge(table)
        real = table._replace(catalog=verdict.home or table.catalog)
        relation_type = self._relation_type(real)
        table_format = None
        if verdict.is_verified and relation_type is RelationType.TABLE:
            table_format = FORMATS.get(survey.connectors.get(real.catalog) or "")
        if verdict.readability is not Readability.READABLE:
            return TableInfo(
                table.table, verdict.readability, verdict.home, relation_type, table_format
            )
        return TableInfo(
            table.table,
            verdict.readability,
            verdict.home,
            RelationType.VIEW if table in survey.views else relation_type,
            table_format,
            survey.comments.get(table),
            survey.definitions.get(table),
            [
                column._replace(members=members_of(column.data_type or ""))
                for column in survey.readable_columns(table)
            ],
        )

    async def _judge(self, table: TablePath) -> Verdict:
        if table.schema in SYSTEM_SCHEMAS:
            return Verdict(Readability.READABLE, table.catalog)
        siblings = self._kinship.siblings(table.catalog)
        readers = [
            catalog
            for catalog in self._kinship.relatives(table.catalog)
            if self._survey.readable_columns(table._replace(catalog=catalog))
        ]
        if not readers:
            return await self._judge_unreadable(table, siblings)
        if table.catalog not in readers:
            if holders := [catalog for catalog in readers if catalog in siblings]:
                real = await self._judge(table._replace(catalog=holders[0]))
                return real._replace(readability=Readability.FOREIGN)
            if any(self._is_plainly_shared(table, reader) for reader in readers):
                return Verdict(Readability.FOREIGN, None)
            return await self._judge_unreadable(table, siblings)
        if table in self._survey.views:
            return Verdict(Readability.READABLE, self._kinship.first_declared(table.catalog))
        return await self._judge_readable(table, readers, siblings)

    async def _judge_readable(
        self, table: TablePath, readers: list[str], siblings: list[str]
    ) -> Verdict:
        survey = self._survey
        names = [column.name for column in survey.readable_columns(table)]
        alike = [
            catalog
            for catalog in readers
            if [c.name for c in survey.readable_columns(table._replace(catalog=catalog))] == names
        ]
        if len(alike) == 1:
            return Verdict(Readability.READABLE, table.catalog, is_verified=True)
        opener = await self._opened_by(table, hash((table, *alike, *names)))
        shared = [catalog for catalog in alike if catalog in siblings]
        if opener is None:
            # Trino would not say. It is still one table, and it is usually Hive that redirects.
            home = min(shared, key=lambda catalog: survey.connectors[catalog] == "hive")
            return Verdict(Readability.READABLE, home)
        # Two catalogs with one connector on one metastore both open it: the first one names it.
        same = [c for c in shared if survey.connectors[c] == survey.connectors.get(opener)]
        return Verdict(Readability.READABLE, same[0] if same else opener, is_verified=True)

    async def _judge_unreadable(self, table: TablePath, siblings: list[str]) -> Verdict:
        if table in self._survey.views:
            return Verdict(Readability.BROKEN, self._kinship.first_declared(table.catalog))
        namesakes = [table._replace(catalog=catalog) for catalog in siblings]
        suspects = [
            namesake.catalog
            for namesake in namesakes
            if namesake in self._survey.columns and not await self._is_foreign(namesake)
        ]
        readability = Readability.BROKEN if table.catalog in suspects else Readability.FOREIGN
        # Where several connectors fail on it, the fault is in the metastore and says nothing.
        return Verdict(readability, suspects[0] if len(suspects) == 1 else None)

    def _is_plainly_shared(self, table: TablePath, other: str) -> bool:
        """Spares a probe for each foreign name on a large metastore that nobody declared."""
        own, its = (
            self._survey.all_names[SchemaPath(c, table.schema)] for c in (table.catalog, other)
        )
        was_answered = self._survey.columns[table] == []
        return was_answered and len(own) >= NAMES_THAT_PROVE_SHARING and own == its

    async def _is_foreign(self, table: TablePath) -> bool:
        if table not in self._probed:
            self._probed[table] = False
            try:
                await self._survey.client.run(self._survey.who, f"DESCRIBE {identifier(*table)}")
            except StatementFailed as error:
                self._probed[table] = error.error_name == "UNSUPPORTED_TABLE_TYPE"
            except Denied:
                pass
        return self._probed[table]

    async def _opened_by(self, table: TablePath, evidence: int) -> str | None:
        if evidence not in self._redirects:
            try:
                opener = await self._defined_in(table)
            except Denied:
                opener = await self._scanned_in(table)
            if opener is None:
                return None
            self._redirects[evidence] = opener
        return self._redirects[evidence]

    async def _defined_in(self, table: TablePath) -> str | None:
        kind = "MATERIALIZED VIEW" if table in self._survey.materialized_views else "TABLE"
        try:
            ((text,),) = await self._survey.client.run(
                self._survey.who, f"SHOW CREATE {kind} {identifier(*table)}"
            )
        except StatementFailed:
            return None
        return split_name(text.removeprefix(f"CREATE {kind} ").partition(".")[0])[0]

    async def _scanned_in(self, table: TablePath) -> str | None:
        """The catalog that a query's plan reads it from. That takes only the right to select."""
        sql = f"EXPLAIN (TYPE IO, FORMAT JSON) SELECT 1 FROM {identifier(*table)}"
        try:
            ((plan,),) = await self._survey.client.run(self._survey.who, sql)
        except (Denied, StatementFailed):
            return None
        scanned = (each["table"] for each in json.loads(plan)["inputTableColumnInfos"])
        named = {"schema": table.schema, "table": table.table}
        return next((each["catalog"] for each in scanned if each["schemaTable"] == named), None)

    def _relation_type(self, table: TablePath) -> RelationType | None:
        if table in self._survey.materialized_views:
            return RelationType.MATERIALIZED_VIEW
        if table in self._survey.views:
            return RelationType.VIEW
        is_untyped = SchemaPath(table.catalog, table.schema) in self._survey.untyped
        return None if is_untyped else RelationType.TABLE

    def blocker(self, path: SchemaPath) -> LakegraphError | None:
        """Why a schema cannot be judged now: a sibling that may hold its tables did not answer."""
        for catalog in self._kinship.siblings(path.catalog):
            listed = self._survey.names.get(path._replace(catalog=catalog))
            if isinstance(listed, StatementFailed):
                return listed
        return None
