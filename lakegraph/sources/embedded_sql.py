"""What the SQL inside another tool's job reads and writes."""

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
    """A query's result. Each link leads to one of its columns, or bears on the whole."""

    # None where the table is read, and its columns are unknown.
    tables: dict[ReportedName, ColumnLineage | None]
    # In order. None if not all are known.
    columns: tuple[str, ...] | None


class Effects(NamedTuple):
    inputs: set[ReportedName]
    outputs: set[ReportedName]
    transfers: list[Transfer]
    selections: list[Selection]
    # Why a statement was not understood. None quotes the SQL.
    problems: list[str]


def mentions_in(sql: str, database: Database, unknown: str = "") -> Mentions:
    """For SQL that was not understood, or has the word `unknown` where a value is missing."""
    naming, template = database.naming, sql.replace(unknown, "${unknown}") if unknown else sql
    tables = mentioned_tables(template, naming.dialect, database.defaults)
    return Mentions(naming.reported_namespace, tables)


def effects_of(
    sql: str,
    database: Database,
    context: ReadContext,
    declared: Callable[[ReportedName], Sequence[Field] | None] = lambda _: None,
) -> Effects:
    """`declared` has all of a table's columns, where the tool itself keeps them."""
    naming, effects = database.naming, Effects(set(), set(), [], [], [])

    def columns_of(table: TableName) -> Sequence[Field] | None:
        if not (name := naming.name_of(table)):
            return None
        own = declared(name)
        return context.widened(name, own) if own else context.columns_of(name)

    statements = [each.sql for each in split_script(sql, naming.dialect)]
    analyses = analyse_script(
        statements,
        dialect=naming.dialect,
        defaults=database.defaults,
        columns_of=columns_of,
        seconds=context.limits.parse_seconds,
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
    return effects
