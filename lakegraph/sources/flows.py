"""Converts the SQL extractor's flows to the names and column lineage that records use."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence
from lakegraph.sources.column_links import without_bad_names
from lakegraph.sources.records import ColumnLineage, ColumnLink, ReportedName
from lakegraph.sources.table_names import Naming, is_column_name
from lakegraph.sql.lineage.results import Flow, TableName, folded

N = TypeVar("N")

# After a closing parenthesis too, since a WITH clause may come first.
_CHANGES_IN_PLACE = re.compile(r"(?:^|\))\s*(?:update|merge|delete)\s", re.IGNORECASE)


def origins(flow: Flow, statement: str, naming: Naming) -> list[ReportedName]:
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
    return sorted({name for table in tables if (name := naming.name_of(table))})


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
            found[name] = ColumnLineage(
                links, flow.unresolved.isdisjoint(tables), Confidence.PARSED
            )
    return found


def column_lineage(
    flow: Flow,
    name_of: Callable[[TableName], ReportedName | None],
    may_name: Callable[[str], bool] = is_column_name,
) -> dict[ReportedName, ColumnLineage]:
    """Return a flow's column lineage by origin, without links whose names may not be stored.

    An origin that loses all its links that way is left out.
    """
    found = {}
    for origin, whole in lineage_by_origin(flow, name_of).items():
        lineage = without_bad_names(whole, may_name)
        if lineage.links or not whole.links:
            found[origin] = lineage
    return found
