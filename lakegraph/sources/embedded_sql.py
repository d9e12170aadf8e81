"""Finds what the SQL inside another tool's job reads and writes."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from lakegraph.model.entities import Field
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.flows import column_lineage, origins, without_values
from lakegraph.sources.records import ColumnLineage, Mentions, ReportedName, Transfer
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.results import TableName
from lakegraph.sql.lineage.scripts import analyse_script


class Selection(NamedTuple):
    """The lineage of a query's result. Each link leads to one of its columns, or to all of it."""

    # The value is None for a table that is read but whose columns are unknown.
    tables: dict[ReportedName, ColumnLineage | None]
    # The result's column names in order, or None if not all are known.
    columns: tuple[str, ...] | None


@dataclass
class Effects:
    """The tables that some SQL reads and writes, with its column lineage and query results."""

    inputs: set[ReportedName] = field(default_factory=set)
    outputs: set[ReportedName] = field(default_factory=set)
    transfers: list[Transfer] = field(default_factory=list)
    selections: list[Selection] = field(default_factory=list)
    # Why each statement that was not understood failed. These never quote the SQL.
    problems: list[str] = field(default_factory=list)
    # The tables that understood statements name in a way that gives no lineage.
    untraced: set[TableName] = field(default_factory=set)

    def without(self, tables: Set[ReportedName]) -> "Effects":
        """Return the effects as if these tables were not read."""
        return replace(
            self,
            inputs=self.inputs - tables,
            transfers=[each for each in self.transfers if each.origin not in tables],
            selections=[
                each._replace(tables={k: v for k, v in each.tables.items() if k not in tables})
                for each in self.selections
            ],
        )


def mentions_in(sql: str, database: Database, unknown: str = "") -> Mentions:
    """Find the possible tables in SQL that was not understood. `unknown` marks a missing value."""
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
    naming, effects = database.naming, Effects()

    def columns_of(table: TableName) -> Sequence[Field] | None:
        if not (name := naming.name_of(table)):
            return None
        given = declared(name)
        return context.all_columns(name, given) if given else context.columns_of(name)

    statements = analyse_script(
        sql,
        dialect=naming.dialect,
        defaults=database.defaults,
        columns_of=columns_of,
        seconds=context.limits.parse_seconds,
    )
    for statement in statements:
        analysis = statement.analysis
        if analysis.problem:
            effects.problems.append(analysis.problem)
        else:
            effects.untraced.update(analysis.untraced)
        for flow in analysis.flows:
            lineage = column_lineage(without_values(flow, naming.dialect), naming.name_of)
            read = {
                name: lineage.get(name) for name in origins(flow, statement.sql, naming.name_of)
            }
            effects.inputs.update(read)
            if flow.target is None:
                effects.selections.append(Selection(read, flow.columns))
            elif target := naming.name_of(flow.target):
                effects.outputs.add(target)
                effects.transfers.extend(Transfer(name, target, read[name]) for name in read)
    return effects
