"""Combines lineage flows: merges two, renames a table, or looks through a temporary table."""

from collections import defaultdict
from dataclasses import replace

from lakegraph.sql.lineage.results import Flow, Mapping, TableName, folded


def merged(first: Flow, second: Flow) -> Flow:
    return replace(
        first,
        reads=first.reads | second.reads,
        mappings=first.mappings | second.mappings,
        unresolved=first.unresolved | second.unresolved,
    )


def renamed(flow: Flow, old: TableName, new: TableName) -> Flow:
    def name(table: TableName) -> TableName:
        return new if folded(table) == folded(old) else table

    return Flow(
        flow.target and name(flow.target),
        frozenset(map(name, flow.reads)),
        frozenset(mapping._replace(table=name(mapping.table)) for mapping in flow.mappings),
        frozenset(map(name, flow.unresolved)),
        flow.columns,
    )


def passed_through(flow: Flow, contents: dict[TableName, Flow]) -> Flow:
    """Replace each table that the flow reads with that table's own sources.

    `contents` holds the flow into each such table, keyed by its lower-cased name.
    """
    passed = {table: contents[folded(table)] for table in flow.reads if folded(table) in contents}
    reads, unresolved = set(flow.reads - passed.keys()), set(flow.unresolved - passed.keys())
    mappings = {mapping for mapping in flow.mappings if mapping.table not in passed}
    for table, filling in passed.items():
        reads |= filling.reads
        unresolved |= filling.reads if table in flow.unresolved else filling.unresolved
        mappings |= _composed(filling, [each for each in flow.mappings if each.table == table])
    return Flow(
        flow.target, frozenset(reads), frozenset(mappings), frozenset(unresolved), flow.columns
    )


def _composed(filling: Flow, uses: list[Mapping]) -> set[Mapping]:
    uses_by_column = defaultdict(list)
    for use in uses:
        uses_by_column[use.column[0].lower()].append(use)
    composed = {
        origin._replace(to=use.to, is_indirect=origin.is_indirect or use.is_indirect)
        for origin in filling.mappings
        if origin.to
        for use in uses_by_column[origin.to[0].lower()]
        if folded(use.column)[: len(origin.to)] == folded(origin.to)[: len(use.column)]
    }
    carried = {(mapping.table, mapping.column) for mapping in composed}
    # A column that reaches no target column is still recorded, because renaming it breaks the
    # script.
    return composed | {
        Mapping(origin.table, origin.column, None, True)
        for origin in filling.mappings
        if origin.to is None or (origin.table, origin.column) not in carried
    }
