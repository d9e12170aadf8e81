"""Turns what the SQL extractor found into the terms of records."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence
from lakegraph.sources.records import ColumnLineage, ColumnLink
from lakegraph.sql.lineage.results import Flow, TableName

N = TypeVar("N")


def lineage_by_origin(
    flow: Flow, name_of: Callable[[TableName], N | None]
) -> Mapping[N, ColumnLineage]:
    """Leaves out a table that has no name."""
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


def query_job_name(target: str | None, fingerprint: str) -> str:
    """One name for every query that differs from this one only by its literals."""
    return f"{target or 'query'}#{fingerprint}"


def is_query_job(name: str) -> bool:
    return re.search(r"#[0-9a-f]{12}$", name) is not None
