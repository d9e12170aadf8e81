"""Traces SQL recipes, and datasets that are a query, by matching their tables to datasets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.model.paths import split_name
from lakegraph.platforms import dialect_of
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.dataiku.documents import UNKNOWN, Recipe, filled, has_unknown
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.embedded_sql import Effects, Selection, effects_of, mentions_in
from lakegraph.sources.flows import merge_transfers
from lakegraph.sources.records import ColumnLink, Mentions, NodeName, Query, ReportedName, Transfer
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.lexer import code_of
from lakegraph.sql.lineage.results import TableName, folded, mention_of

SCRIPT = "sql_script"
# These run outside of any connection. Each is given with the platform of its dialect.
_ON_DATASETS = {"spark_sql_query": "spark", "hive": "hive", "impala": "impala"}
SQL_TYPES = frozenset({"sql_query", SCRIPT, *_ON_DATASETS})
_END_OF_STATEMENT = re.compile(r"^[ \t]*--[ \t]*DKU_END_STATEMENT\b", re.MULTILINE)

# A placeholder schema for unqualified names, so that they can be recognised after parsing.
_BARE = "dku_no_schema"


class RecipeLineage(NamedTuple):
    """What was traced of one recipe or query."""

    transfers: Sequence[Transfer] = ()
    query: Query | None = None
    warnings: Sequence[str] = ()
    untraced: Sequence[Mentions] = ()


def recipe_lineage(
    recipe: Recipe, variables: Json, inputs: list[Node], outputs: list[Node], context: ReadContext
) -> RecipeLineage:
    if not recipe.payload:
        return RecipeLineage(warnings=["Its SQL is missing or empty, so its columns are unknown."])
    type_ = recipe.document.type
    # A query's output can be anywhere, and is not named in it.
    named = inputs if type_ == "sql_query" else inputs + outputs
    tables = {f"tbl:{node.id}": node.table or node.id for node in named}
    sql = _END_OF_STATEMENT.sub(";", filled(recipe.payload, variables | tables))
    target = outputs[0] if type_ != SCRIPT and len(outputs) == 1 else None
    if platform := _ON_DATASETS.get(type_):
        return _SqlTracer(platform, None, named, context).trace(sql, target)
    if not (databases := [node.database for node in named or outputs if node.database]):
        return RecipeLineage(
            warnings=["None of its datasets is a known table, so its SQL was not read."]
        )
    platform, is_certain = databases[0].naming.platform, len(set(databases)) == 1
    return _SqlTracer(platform, databases[0], named, context, is_certain).trace(sql, target)


def query_lineage(node: Node, context: ReadContext) -> RecipeLineage:
    if not node.query or not (database := node.database):
        return RecipeLineage()
    return _SqlTracer(database.naming.platform, database, [], context).trace(node.query, node)


def _written(result: Selection, target: Node) -> Iterator[Transfer]:
    """Send each column of a result to the one of its name, or else to the one in its position."""
    schema = [column.name for column in target.columns]
    results = [name.lower() for name in result.columns or ()]
    names = {name.lower(): name for name in schema}
    if len(schema) == len(results):
        unmatched = (pair for pair in zip(results, schema, strict=True) if pair[0] not in names)
        names |= {name: column for name, column in unmatched if column.lower() not in results}

    def moved(link: ColumnLink) -> ColumnLink:
        if not link.to:
            return link
        return link._replace(to=(names.get(link.to[0].lower(), link.to[0]), *link.to[1:]))

    for table, lineage in result.tables.items():
        lineage = lineage and lineage._replace(links=frozenset(map(moved, lineage.links)))
        yield Transfer(table, target.name, lineage)


def _end_alike(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(a == b for a, b in zip(folded(one)[::-1], folded(other)[::-1], strict=False))


def _unused_tables(effects: Effects, *, has_target: bool) -> frozenset[TableName]:
    """Return the tables that feed nothing, with those of results that are written nowhere."""
    unwritten = effects.selections[:-1] if has_target else effects.selections
    read = (mention_of(split_name(table.name)) for each in unwritten for table in each.tables)
    return frozenset(tuple(p for p in table if p != _BARE) for table in (*effects.untraced, *read))


@dataclass
class _SqlTracer:
    """Traces one recipe's SQL, and resolves the table names in it."""

    platform: str
    # With no database, the SQL refers to datasets by their names in the project, as Spark SQL does.
    database: Database | None
    datasets: list[Node]
    context: ReadContext
    # False if the SQL may run on another database, so that only `datasets` can be matched.
    is_certain: bool = True

    def __post_init__(self) -> None:
        nodes = (node for node in self.datasets if node.table or not self.database)
        self._nodes = {node.name: node for node in nodes if isinstance(node.name, ReportedName)}

    def trace(self, sql: str, target: Node | None) -> RecipeLineage:
        # Table names are left as they were written, for `_resolve`.
        as_written = Database(TableNamer(self.platform), schema=_BARE)
        effects = effects_of(sql, as_written, replace(self.context, columns_of=self._columns_of))
        warnings, dialect = list(effects.problems), dialect_of(self.platform)
        tokens = code_of(sql, dialect) if has_unknown(sql) else ()
        if any(each.is_name and has_unknown(each.text) for each in tokens):
            warnings.append("Its SQL has a variable with no known value. Add it to variables.")
        elif not all(map(self._resolve, effects.inputs | effects.outputs)):
            warnings.append("Its SQL names a table that cannot be told from its datasets.")
        found = [Transfer(a, to, c) for a, b, c in effects.transfers if (to := self._resolve(b))]
        # DSS writes the result of the last SELECT, which may be the one that was not understood.
        if target and effects.selections and not effects.problems:
            found += _written(effects.selections[-1], target)
        found = [Transfer(origin, b, c) for a, b, c in found if (origin := self._resolve(a))]
        transfers = merge_transfers(found, UNKNOWN, is_sure=not warnings)
        untraced = []
        # With no database, the SQL can name only the recipe's own datasets.
        if self.database and warnings:
            untraced.append(mentions_in(sql, self.database, UNKNOWN))
        elif self.database and (tables := _unused_tables(effects, has_target=bool(target))):
            untraced.append(Mentions(self.database.naming.reported_namespace, tables))
        return RecipeLineage(
            transfers, Query(sql, dialect), list(dict.fromkeys(warnings)), untraced
        )

    def _resolve(self, written: NodeName) -> ReportedName | None:
        assert isinstance(written, ReportedName)
        parts = tuple(part for part in split_name(written.name) if part != _BARE)
        if not parts or has_unknown(*parts):
            return None
        if not self.database:
            ids = ((name, node.id.lower()) for name, node in self._nodes.items())
            return coerce.only(name for name, id_ in ids if (id_,) == folded(parts))
        name = self.database.table(*parts)
        if not name or name in self._nodes:
            return name
        # An unqualified name is resolved on a search path that only the database knows.
        alike = [each for each in self._nodes if _end_alike(split_name(each.name), parts)]
        same = (each for each in alike if each.name.lower() == name.name.lower())
        return coerce.only(same) or coerce.only(alike or ([name] if self.is_certain else []))

    def _columns_of(self, written: ReportedName) -> Sequence[Field] | None:
        if not (name := self._resolve(written)):
            return None
        if (node := self._nodes.get(name)) and node.columns:
            return self.context.all_columns(name, node.columns)
        return self.context.columns_of(name)
