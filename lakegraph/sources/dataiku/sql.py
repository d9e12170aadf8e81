"""The lineage of SQL recipes, and of datasets that are a query."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lakegraph.platforms import dialect_of
from lakegraph.sources.column_links import combined
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.dataiku.sql_tables import Tables
from lakegraph.sources.dataiku.variables import filled, has_unknown
from lakegraph.sources.embedded_sql import Selection
from lakegraph.sources.records import (
    ColumnLineage,
    ColumnLink,
    Mentions,
    NodeName,
    Query,
    ReportedName,
    Transfer,
)
from lakegraph.sql.lineage.lexer import code_of

SCRIPT = "sql_script"
# These run outside of any connection. Each is given with the platform of its dialect.
_ON_DATASETS = {"spark_sql_query": "spark", "hive": "hive", "impala": "impala"}
SQL_TYPES = frozenset({"sql_query", SCRIPT, *_ON_DATASETS})
_END_OF_STATEMENT = re.compile(r"^[ \t]*--[ \t]*DKU_END_STATEMENT\b", re.MULTILINE)


class Parsed(NamedTuple):
    transfers: Sequence[Transfer] = ()
    query: Query | None = None
    doubts: Sequence[str] = ()
    untraced: Sequence[Mentions] = ()


def recipe_lineage(
    type_: str,
    sql: str,
    variables: Mapping[str, Any],
    inputs: Sequence[Node],
    outputs: Sequence[Node],
    context: ReadContext,
) -> Parsed:
    # A query's output can be anywhere, and is not named in it.
    named = [*inputs] if type_ == "sql_query" else [*inputs, *outputs]
    tables = {f"tbl:{node.id}": node.table or node.id for node in named}
    sql = _END_OF_STATEMENT.sub(";", filled(sql, {**variables, **tables}))
    target = outputs[0] if type_ != SCRIPT and len(outputs) == 1 else None
    if platform := _ON_DATASETS.get(type_):
        return _parsed(sql, platform, Tables(platform, None, named, context), target)
    databases = [node.database for node in named or outputs if node.database]
    if not databases:
        return Parsed(doubts=["None of its datasets is a known table, so its SQL was not read."])
    platform = databases[0].naming.platform
    known = Tables(platform, databases[0], named, context, is_certain=len(set(databases)) == 1)
    return _parsed(sql, platform, known, target)


def query_lineage(node: Node, context: ReadContext) -> Parsed:
    if not node.query or not node.database:
        return Parsed()
    platform = node.database.naming.platform
    return _parsed(node.query, platform, Tables(platform, node.database, (), context), node)


def _parsed(sql: str, platform: str, tables: Tables, target: Node | None) -> Parsed:
    effects, dialect = tables.effects_of(sql), dialect_of(platform)
    doubts = list(effects.problems)
    if has_unknown(sql) and any(t.is_name and has_unknown(t.text) for t in code_of(sql, dialect)):
        doubts.append("Its SQL has a variable with no known value. Add it to variables.")
    elif not all(map(tables.named, effects.inputs | effects.outputs)):
        doubts.append("Its SQL names a table that cannot be told from its datasets.")
    found: list[tuple[NodeName, NodeName | None, ColumnLineage | None]] = [
        (origin, _named(tables, to), columns) for origin, to, columns in effects.transfers
    ]
    # DSS writes the result of the last SELECT, which may be the statement that was not understood.
    if target and effects.selections and not effects.problems:
        found += ((o, target.name, c) for o, c in _written(effects.selections[-1], target))
    merged: dict[tuple[NodeName, NodeName], list[ColumnLineage | None]] = {}
    for written, to, columns in found:
        if to and (origin := _named(tables, written)):
            merged.setdefault((origin, to), []).append(columns)
    transfers = [Transfer(*ends, _together(all_, not doubts)) for ends, all_ in merged.items()]
    unwritten = effects.selections[:-1] if target else effects.selections
    untraced = tables.mentions_in(sql) if doubts else tables.untraced(effects, unwritten)
    return Parsed(transfers, Query(sql, dialect), list(dict.fromkeys(doubts)), untraced)


def _named(tables: Tables, name: NodeName) -> ReportedName | None:
    return tables.named(name) if isinstance(name, ReportedName) else None


def _written(
    result: Selection, target: Node
) -> Iterator[tuple[ReportedName, ColumnLineage | None]]:
    """A column of the result goes to the one of its name, or else to the one in its position."""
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
        yield table, lineage and lineage._replace(links=frozenset(map(moved, lineage.links)))


def _together(lineages: Sequence[ColumnLineage | None], is_sure: bool) -> ColumnLineage | None:
    if not (lineage := combined(lineages)):
        return None
    links = frozenset(link for link in lineage.links if not has_unknown(*link.names))
    return lineage._replace(links=links, is_complete=is_sure and lineage.is_complete)
