"""Compares an imported contract's promises with its tables, and with its earlier version."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lakegraph.access.access import Access
from lakegraph.exchange.values import WorkspaceView, read_values
from lakegraph.model.bulk_edits import EntityEdit
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Entity, with_members
from lakegraph.model.errors import split_errors
from lakegraph.sql.types import Family, family_of
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.store import Store


def unkept_promises(rows: Sequence[tuple[Entity, EntityEdit]]) -> Iterator[str]:
    """Yield a note for each column that holds another kind of value than is promised."""
    for column, row in rows:
        if row.is_imported and isinstance(column, Column):
            for promised in {each.data_type for each in row.contracts.values() if each}:
                families = {family_of(promised), family_of(column.data_type)}
                if len(families - {Family.OTHER, Family.UNKNOWN}) > 1:
                    name, actual = column.qualified_name, column.data_type
                    yield f"{row.place}: {name} is {actual}, and the contract says {promised}."


async def withdrawals(
    store: Store,
    access: Access,
    caller: Caller,
    workspace: WorkspaceView,
    rows: Sequence[tuple[Entity, EntityEdit]],
) -> Sequence[tuple[Entity, EntityEdit]]:
    """Return the rows, with a contract's promise withdrawn from each column that it now lacks."""
    tables = {e: r for e, r in rows if isinstance(e, Dataset) and r.is_imported and r.contracts}
    if not tables:
        return rows
    listed, _ = split_errors(await access.columns(caller, tables))
    by_subject = {AnnotationTarget.of(entity): (entity, row) for entity, row in rows}
    for table, columns in listed.items():
        whole = tables[table]
        for values in await read_values(store, workspace, [*with_members(columns)]):
            if earlier := values.contracts.keys() & whole.contracts.keys():
                subject, empty = (
                    AnnotationTarget.of(values.entity),
                    EntityEdit(whole.place, whole.target),
                )
                column, row = by_subject.get(subject, (values.entity, empty))
                contracts = dict.fromkeys(earlier) | row.contracts
                by_subject[subject] = column, replace(row, contracts=contracts)
    return list(by_subject.values())
