"""Builds, merges and filters column lineage, starting from the SQL extractor's flows."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.lineage import Confidence
from lakegraph.model.text import made_storable
from lakegraph.sources.records import (
    ColumnExpression,
    ColumnLineage,
    ColumnLink,
    Query,
    ReportedName,
    TableRead,
    Transfer,
)
from lakegraph.sources.table_names import is_column_name
from lakegraph.sql.fingerprints import without_literals
from lakegraph.sql.lineage.computations import OMITTED, expression_of
from lakegraph.sql.lineage.results import Computation, Flow, TableName, folded

N = TypeVar("N")

# After a closing parenthesis too, since a WITH clause may come first.
_CHANGES_IN_PLACE = re.compile(r"(?:^|\))\s*(?:update|merge|delete)\s", re.IGNORECASE)


def origins(
    flow: Flow, statement: str, name_of: Callable[[TableName], ReportedName | None]
) -> list[ReportedName]:
    """Return the tables that a flow reads.

    A table that is changed in place is its own origin only if one of its columns feeds another.
    """
    changed = folded(flow.target or ()) if _CHANGES_IN_PLACE.search(statement) else None
    if any(
        folded(each.table) == changed and each.to and folded(each.to) != folded(each.column)
        for each in flow.mappings
    ):
        changed = None
    tables = (table for table in flow.reads if folded(table) != changed)
    return sorted({name for table in tables if (name := name_of(table))})


def lineage_by_origin(
    flow: Flow, name_of: Callable[[TableName], N | None]
) -> Mapping[N, ColumnLineage]:
    """Return a flow's column lineage by origin, without the tables that `name_of` cannot name."""
    mappings = grouped(flow.mappings, lambda mapping: mapping.table)
    found = {}
    for name, tables in grouped(flow.reads, name_of).items():
        links = frozenset(
            ColumnLink(mapping.column, mapping.to, mapping.is_indirect)
            for table in tables
            for mapping in mappings.get(table, ())
        )
        if name:
            made = (each for table in tables for each in mappings.get(table, ()) if each.to)
            pairs = grouped(made, lambda each: (folded(each.column), folded(each.to or ())))
            expressions = frozenset(
                ColumnExpression(*pair, made_storable(expression_of(alike)))
                for pair, alike in pairs.items()
            )
            is_complete = flow.unresolved.isdisjoint(tables)
            found[name] = ColumnLineage(links, is_complete, Confidence.PARSED, expressions)
    return found


def without_values(flow: Flow, dialect: str | None, may_name: Callable[[str], bool] = bool) -> Flow:
    """Take the literals out of a flow's expressions, for SQL that is not stored as it is."""

    @cache
    def bare(step: Computation) -> Computation:
        # PIVOT can make a name of a literal.
        names = (step.name, step.expression if step.is_copy else "")
        text = all(map(may_name, filter(None, names))) and without_literals(
            step.expression, dialect
        )
        return step._replace(expression=text) if text else OMITTED

    mappings = (
        each._replace(steps=tuple(map(bare, each.steps))) if each.steps else each
        for each in flow.mappings
    )
    return replace(flow, mappings=frozenset(mappings))


def column_lineage(
    flow: Flow,
    name_of: Callable[[TableName], ReportedName | None],
    may_name: Callable[[str], bool] = is_column_name,
) -> dict[ReportedName, ColumnLineage]:
    """Return a flow's lineage by origin, less unstorable links, and origins with no others."""
    found = {}
    for origin, whole in lineage_by_origin(flow, name_of).items():
        lineage = without_bad_names(whole, may_name)
        if lineage.links or not whole.links:
            found[origin] = lineage
    return found


def table_reads(
    flows: Iterable[Flow],
    name_of: Callable[[TableName], ReportedName | None],
    may_name: Callable[[str], bool] = is_column_name,
) -> list[TableRead]:
    """Return the tables that some flows read, each with its columns if all of those are known."""
    found = (each for flow in flows for each in lineage_by_origin(flow, name_of).items())
    reads = []
    for name, lineages in sorted(grouped_pairs(found).items()):
        columns = frozenset(link.column[0].lower() for each in lineages for link in each.links)
        is_known = all(each.is_complete for each in lineages) and all(map(may_name, columns))
        reads.append(TableRead(name, columns if is_known else None))
    return reads


def joins_among(
    tables: Collection[ReportedName],
    query: Query,
    defaults: TableName,
    name_of: Callable[[TableName], ReportedName | None],
    seconds: float,
) -> set[tuple[ReportedName, ReportedName]]:
    """Return the pairs of these tables that a query joins."""
    if len(tables) < 2:
        return set()
    # sqlglot is slow to import, and most requests never need it.
    from lakegraph.sql.lineage.joins import joined_tables

    named = (map(name_of, pair) for pair in joined_tables(*query, defaults, seconds))
    return {(a, b) for a, b in named if a and b and a != b and a in tables and b in tables}


def combined(lineages: Sequence[ColumnLineage | None]) -> ColumnLineage | None:
    """Merge the several ways in which one dataset feeds one target. None means unknown."""
    if not (known := [each for each in lineages if each]):
        return None
    is_parsed = any(each.confidence is Confidence.PARSED for each in known)
    return ColumnLineage(
        frozenset(link for each in known for link in each.links),
        all(each and each.is_complete for each in lineages),
        Confidence.PARSED if is_parsed else known[0].confidence,
        frozenset(expression for each in known for expression in each.expressions),
    )


def without_bad_names(
    lineage: ColumnLineage, may_name: Callable[[str], bool] = is_column_name
) -> ColumnLineage:
    """Drop the links whose names may not be stored. If any go, the lineage is incomplete."""
    kept = frozenset(link for link in lineage.links if all(map(may_name, link.names)))
    if kept == lineage.links:
        return lineage
    return lineage._replace(links=kept, is_complete=False, expressions=frozenset())


def merge_transfers(transfers: Iterable[Transfer], unknown: str, is_sure: bool) -> list[Transfer]:
    """Merge the transfers of each pair, less the links that hold the placeholder `unknown`."""
    merged = []
    for pair, alike in grouped(transfers, lambda each: (each.origin, each.target)).items():
        if lineage := combined([each.columns for each in alike]):
            links = frozenset(k for k in lineage.links if unknown not in " ".join(k.names).lower())
            lineage = lineage._replace(links=links, is_complete=is_sure and lineage.is_complete)
        merged.append(Transfer(*pair, lineage))
    return merged
