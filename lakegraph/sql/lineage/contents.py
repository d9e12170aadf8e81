"""Operations on flows, with which lineage passes through temporary tables and variables."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lakegraph.model.batches import grouped
from lakegraph.sql.lineage.computations import OMITTED, joined_steps, named_last
from lakegraph.sql.lineage.namespace import WHOLE_VALUE
from lakegraph.sql.lineage.results import Computation, Flow, Mapping, TableName, folded, key_of

# The target of a column that is selected, and has so far reached no column that is read.
_ELSEWHERE = ("elsewhere in the row",)


def merged(flows: Sequence[Flow]) -> Flow:
    """Merge several flows into one target."""
    columns = {flow.columns and folded(flow.columns) for flow in flows if flow.reads}
    mappings = frozenset[Mapping]().union(*(flow.mappings for flow in flows))
    return Flow(
        flows[0].target,
        frozenset().union(*(flow.reads for flow in flows)),
        frozenset(map(_as_one, grouped(mappings, lambda each: each[:4]).values())),
        frozenset().union(*(flow.doubtful for flow in flows)),
        next(flow.columns for flow in flows if flow.reads) if len(columns) == 1 else None,
        frozenset().union(*(flow.starred for flow in flows)),
        frozenset().union(*(flow.assigned for flow in flows)),
    )


def _as_one(alike: Sequence[Mapping]) -> Mapping:
    if len(alike) == 1:
        return alike[0]
    paths = _paths(alike, ".".join(alike[0].to or ()))
    return alike[0]._replace(steps=joined_steps(paths, (), OMITTED))


def _paths(alike: Sequence[Mapping], name: str) -> list[tuple[Computation, ...]]:
    """Return each way in which one column becomes the value called `name`."""
    column, paths = alike[0].column[-1], {named_last(each.steps, name) for each in alike}
    if paths != {()}:
        return sorted(path or (Computation(column, name),) for path in paths)
    return [] if column.lower() == name.lower() else [(Computation(column, name, is_copy=True),)]


def finished(flow: Flow) -> Flow:
    """Link each column that reached no target column to the whole target, which needs its name."""
    if not (unused := {each for each in flow.mappings if each.to == _ELSEWHERE}):
        return flow
    mappings = flow.mappings - unused
    uncarried = {each[:2] for each in unused} - {each[:2] for each in mappings}
    return replace(flow, mappings=mappings | {Mapping(*each, None, True) for each in uncarried})


def with_table_renamed(flow: Flow, old: TableName, new: TableName) -> Flow:
    def name(table: TableName) -> TableName:
        return new if key_of(table) == key_of(old) else table

    return replace(
        flow,
        target=flow.target and name(flow.target),
        reads=frozenset(map(name, flow.reads)),
        mappings=frozenset(each._replace(table=name(each.table)) for each in flow.mappings),
        doubtful=frozenset(map(name, flow.doubtful)),
        starred=frozenset(map(name, flow.starred)),
    )


def with_columns_named(flow: Flow, names: Sequence[str | None]) -> Flow:
    """Rename a result's columns by position. A column whose new name is None goes nowhere."""
    if flow.columns is None:
        return without_destinations(flow)
    new = dict(zip(folded(flow.columns), names, strict=False))
    mappings = (
        each._replace(
            to=(name, *each.to[1:]) if (name := new.get(each.to[0].lower())) else _ELSEWHERE
        )
        if each.to
        else each
        for each in flow.mappings
    )
    columns = tuple(filter(None, names))
    return replace(
        flow, mappings=frozenset(mappings), columns=columns, assigned=frozenset(folded(columns))
    )


def with_one_column(flow: Flow, position: int | None, name: str) -> Flow:
    """Give the column at a position, or else every column, this name. The others go nowhere."""
    if position is not None:
        return replace(with_columns_named(flow, [*[None] * position, name]), columns=None)
    mappings = (m._replace(to=(name,)) if m.to and m.to != _ELSEWHERE else m for m in flow.mappings)
    return Flow(None, flow.reads, frozenset(mappings), flow.unresolved, assigned=frozenset([name]))


def without_destinations(flow: Flow) -> Flow:
    """Return a flow that reads the same columns, and does not know where they go."""
    mappings = frozenset(Mapping(each.table, each.column, None, True) for each in flow.mappings)
    return Flow(flow.target, flow.reads, mappings, doubtful=flow.reads)


def without_column(flow: Flow, name: str) -> Flow:
    """Return a record's contents before one of its fields is given a new value."""
    mappings = (
        each._replace(to=_ELSEWHERE) if each.to and each.to[0].lower() == name else each
        for each in flow.mappings
    )
    return replace(flow, mappings=frozenset(mappings))


def inlined(flow: Flow, fillings: abc.Mapping[TableName, Flow]) -> Flow:
    """Replace some tables that a flow reads with the flows that filled them.

    The result must be `finished` before it is reported.
    """
    if not fillings:
        return flow
    reads, doubtful = set(flow.reads.difference(fillings)), set(flow.doubtful.difference(fillings))
    starred = set(flow.starred.difference(fillings))
    uses = grouped(flow.mappings, lambda mapping: mapping.table)
    mappings = [each for each in flow.mappings if each.table not in fillings]
    for table, filling in fillings.items():
        reads |= filling.reads
        doubtful |= filling.reads if table in flow.doubtful else filling.doubtful
        by_target = grouped((m for m in filling.mappings if m.to), lambda m: folded(m.to or ())[0])
        for use in uses.get(table, ()):
            origins = _origins_of(use, filling, by_target)
            mappings += _through(origins or (), use, table)
            if origins is None:
                doubtful |= filling.reads
        if table in flow.starred:
            mappings += [each for each in filling.mappings if each.to and each.to != _ELSEWHERE]
            starred |= filling.starred
        mappings += [
            each if each.to is None else Mapping(each.table, each.column, _ELSEWHERE, True)
            for each in filling.mappings
        ]
    return replace(
        flow,
        reads=frozenset(reads),
        mappings=frozenset(mappings),
        doubtful=frozenset(doubtful),
        starred=frozenset(starred),
        assigned=flow.assigned.union(
            *(fillings[t].assigned for t in flow.starred if t in fillings)
        ),
    )


def _origins_of(
    use: Mapping, filling: Flow, by_target: abc.Mapping[str, Sequence[Mapping]]
) -> list[Mapping] | None:
    """Find the mappings that fill the column which `use` reads. None if that is unknown."""
    name = use.column[0].lower()
    if name == WHOLE_VALUE:
        whole = [each for each in filling.mappings if each.to and each.to != _ELSEWHERE]
        return None if filling.starred else whole
    if name in by_target:
        path = folded(use.column)
        return [
            m for m in by_target[name] if m.to and path[: len(m.to)] == folded(m.to)[: len(path)]
        ]
    if WHOLE_VALUE in by_target:
        return list(by_target[WHOLE_VALUE])
    if name in filling.assigned:
        return []
    if len(filling.starred) == 1:
        return [Mapping(table, use.column, use.column, False) for table in filling.starred]
    # A record's fields may have other names than the columns that were fetched into it.
    return None if filling.starred or use.table[-1].startswith("@:") else []


def _through(origins: Iterable[Mapping], use: Mapping, table: TableName) -> Iterator[Mapping]:
    name = use.column[0] if use.column[0] != WHOLE_VALUE else table[-1].removeprefix("@:")
    for key, alike in grouped(origins, lambda m: (m.table, m.column, m.is_indirect)).items():
        steps = joined_steps(_paths(alike, name), use.steps, OMITTED) if use.to else ()
        yield Mapping(key[0], key[1], use.to, key[2] or use.is_indirect, steps)
