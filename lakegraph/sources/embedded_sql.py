"""Finds what the SQL inside another tool's job reads and writes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.flows import column_lineage, origins
from lakegraph.sources.records import ColumnLineage, Mentions, ReportedName, Transfer
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.results import TableName
from lakegraph.sql.lineage.sequences import analyse_script
from lakegraph.sql.scripts import split_script


class Selection(NamedTuple):
    """The lineage of a query's result. Each link leads to one of its columns, or to all of it."""

    # The value is None for a table that is read but whose columns are unknown.
    tables: dict[ReportedName, ColumnLineage | None]
    # The result's column names in order, or None if not all are known.
    columns: tuple[str, ...] | None


class Effects(NamedTuple):
    """The tables that some SQL reads and writes, with its column lineage and query results."""

    inputs: set[ReportedName]
    outputs: set[ReportedName]
    transfers: list[Transfer]
    selections: list[Selection]
    # Why each statement that was not understood failed. These never quote the SQL.
    problems: list[str]
    # The tables that statements which were understood name, and that are not among `inputs` for it.
    untraced: frozenset[TableName] = frozenset()


def mentions_in(sql: str, database: Database, unknown: str = "") -> Mentions:
    """Find the names that could be tables, in SQL that was not understood or is incomplete.

    `unknown` is the placeholder word that marks a missing value in it.
    """
    naming, template = database.naming, sql.replace(unknown, "${unknown}") if unknown else sql
    tables = mentioned_tables(template, naming.dialect, database.defaults)
    return Mentions(naming.reported_namespace, tables)


def effects_of(
    sql: str,
    database: Database,
    context: ReadContext,
    declared: Callable[[ReportedName], Sequence[Field] | None] = lambda _: None,
) -> Effects:
    """Analyse a SQL script. `declared` returns all of a table's columns, if the tool has them."""
    naming, effects = database.naming, Effects(set(), set(), [], [], [])

    def columns_of(table: TableName) -> Sequence[Field] | None:
        if not (name := naming.name_of(table)):
            return None
        own = declared(name)
        return context.widened(name, own) if own else context.columns_of(name)

    statements = [each.sql for each in split_script(sql, naming.dialect)]
    analyses = list(
        analyse_script(
            statements,
            dialect=naming.dialect,
            defaults=database.defaults,
            columns_of=columns_of,
            seconds=context.limits.parse_seconds,
        )
    )
    for statement, analysis in zip(statements, analyses, strict=True):
        effects.problems.extend(filter(None, [analysis.problem]))
        for flow in analysis.flows:
            lineage = column_lineage(flow, naming.name_of)
            read = {name: lineage.get(name) for name in origins(flow, statement, naming)}
            effects.inputs.update(read)
            if flow.target is None:
                effects.selections.append(Selection(read, flow.columns))
            elif target := naming.name_of(flow.target):
                effects.outputs.add(target)
                effects.transfers.extend(Transfer(name, target, read[name]) for name in read)
    untraced = (each.untraced for each in analyses if not each.problem)
    return effects._replace(untraced=frozenset().union(*untraced))
