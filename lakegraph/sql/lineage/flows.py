"""Builds a statement's `Flow` from its resolved columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from lakegraph.sql.lineage.relations import Origin, Relation, Value, tables_of
from lakegraph.sql.lineage.results import ColumnPath, Flow, Mapping, TableName
from lakegraph.sql.lineage.scopes import Resolution

# Columns and tables named inside these nodes are not read.
_NOT_READ = (exp.Hint, exp.Properties, exp.Lock, exp.Into, exp.QueryOption, exp.WithTableHint)


class Assignment(NamedTuple):
    """A value, and the target column that it is written to."""

    to: ColumnPath
    value: Value


def assignments_of(relation: Relation, resolution: Resolution) -> list[Assignment]:
    """Assign each column of the relation to the target column of the same name.

    A column whose name is unknown has an unknown destination, so its tables become unresolved.
    """
    for rest in relation.unknown_columns:
        if all(each == Origin(each.table, ()) for each in rest.value) and len(rest.value) == 1:
            resolution.starred |= tables_of(rest.value)
        else:
            # Any name may be among these columns, so the other stars tell nothing either.
            resolution.mark_unresolved(each.value for each in relation.unknown_columns)
    resolution.mark_unresolved(output.value for output in relation.outputs if not output.name)
    return [Assignment((name,), value) for name, value in relation.outputs if name]


def flow_of(
    resolution: Resolution,
    roots: Iterable[exp.Expr],
    target: TableName | None,
    assignments: Sequence[Assignment],
    columns: tuple[str, ...] | None = None,
) -> Flow:
    """Build the flow into `target`, or into a query's result if there is no target.

    `roots` are the parts of the statement that the flow has to account for.
    """
    _mark_unvisited_as_unresolved(roots, resolution)
    mappings = {Mapping(each.table, each.column, None, True) for each in resolution.filters}
    for to, value in assignments:
        resolution.deadline.check()
        to = resolution.spell_path(target, to) if target else to
        for each in value:
            steps = tuple(step.computation for step in each.steps)
            mappings.add(Mapping(each.table, each.column, to, each.is_indirect, steps))
    unresolved = resolution.unresolved | {each.table for each in mappings if not each.column}
    mappings = _with_schema_spelling(mappings, resolution)
    # A column that is both a condition and a result is a direct source.
    direct = {each[:3] for each in mappings if not each.is_indirect}
    mappings = {
        each._replace(is_indirect=False) if each[:3] in direct else each for each in mappings
    }
    mappings |= _named_only(resolution.named_columns, mappings, resolution)
    reads = {
        *+resolution.reads,
        *unresolved,
        *resolution.starred,
        *(mapping.table for mapping in mappings),
    }
    if target and target in reads:
        filled = {mapping.to for mapping in mappings}
        unfilled = [
            (target, to) for to, _ in assignments if resolution.spell_path(target, to) not in filled
        ]
        mappings |= _named_only(unfilled, mappings, resolution)
    if target and columns:
        columns = tuple(resolution.spell_path(target, (name,))[0] for name in columns)
    return Flow(
        target,
        frozenset(reads),
        frozenset(mappings),
        frozenset(unresolved),
        columns,
        starred=frozenset(resolution.starred),
        assigned=frozenset(to[0].lower() for to, _ in assignments),
    )


def _with_schema_spelling(mappings: Iterable[Mapping], resolution: Resolution) -> set[Mapping]:
    spelt = set()
    for each in mappings:
        resolution.deadline.check()
        if each.column:
            spelt.add(each._replace(column=resolution.spell_path(each.table, each.column)))
    return spelt


def _named_only(
    named: Iterable[tuple[TableName, ColumnPath]], mappings: set[Mapping], resolution: Resolution
) -> set[Mapping]:
    """Map the columns that are named but reach no target, since renaming one still breaks it."""
    as_filters = (Mapping(table, path, None, True) for table, path in named)
    candidates = _with_schema_spelling(as_filters, resolution)
    covered = {
        (mapping.table, mapping.column[:length])
        for mapping in mappings
        for length in range(1, len(mapping.column) + 1)
    }
    return {each for each in candidates if (each.table, each.column) not in covered}


def _mark_unvisited_as_unresolved(roots: Iterable[exp.Expr], resolution: Resolution) -> None:
    """Mark every table read as unresolved if any column or table node was never visited.

    This keeps a flow from looking complete when the statement uses syntax that has no rule here.
    """
    missed = [
        node
        for root in roots
        for node in root.dfs(prune=lambda node: isinstance(node, _NOT_READ))
        if isinstance(node, exp.Column | exp.Table) and id(node) not in resolution.seen
    ]
    for node in missed:
        if isinstance(node, exp.Table) and (table := resolution.name_of(node)):
            is_common = not node.db and any(
                each.alias.lower() == node.name.lower() for each in node.root().find_all(exp.CTE)
            )
            resolution.deadline.check()
            if not is_common:
                resolution.read(table)
    if missed:
        resolution.unresolved.update(resolution.reads)
