"""Removes all that one source gave a workspace. Users' edits stay, and show if a name returns."""

from sqlalchemy import Table, select

from lakegraph.identity.entity_resolver import ChangedNames, EntityResolver
from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.lineage.writing.writer import begin_snapshot, end_snapshot
from lakegraph.model.batches import batched
from lakegraph.model.intervals import EPOCH
from lakegraph.model.lineage import TRINO_EVENTS_SOURCE
from lakegraph.store import tables
from lakegraph.store.names import NameKind, read_names
from lakegraph.store.transaction import Transaction

BATCH = 5_000
# Each table that has a `source`, with its columns that hold the id of a name.
_FACTS: dict[Table, tuple[str, ...]] = {
    tables.name_facts: ("name_id",),
    tables.annotations: ("name_id",),
    tables.alias_claims: ("name_id", "alias_id"),
    tables.renames: ("name_id", "new_id"),
    tables.column_renames: ("name_id",),
    tables.job_parents: ("name_id", "parent_id"),
    tables.parent_runs: ("name_id",),
    tables.runs: ("job_id",),
    tables.run_lanes: ("job_id",),
    tables.run_horizons: ("job_id",),
    tables.writes: ("name_id",),
    tables.drops: ("name_id",),
    tables.edge_facts: ("from_id", "to_id"),
    tables.kept_inputs: ("input_id",),
    tables.column_facts: ("from_id", "to_id"),
    tables.reads: ("name_id",),
    tables.quality_runs: ("name_id",),
}


def remove_source(
    tx: Transaction, entity_resolver: EntityResolver, workspace: str, source: str
) -> bool:
    """Remove it, and return whether it had given anything."""
    everything = ReadScope(lambda _: True, is_error_free=True, is_everything=True)
    begin_snapshot(tx, workspace, source, (), everything)
    end_snapshot(tx, workspace, source, (), everything)
    named = set[int]().union(*(_delete_facts(tx, table, workspace, source) for table in _FACTS))
    days, counted = tables.observed_days, tables.counted_queries
    had_days = tx.delete_where(days, (days.c.workspace == workspace) & (days.c.source == source))
    if source == TRINO_EVENTS_SOURCE:
        tx.delete_where(counted, counted.c.workspace == workspace)
    # Dated at the epoch, a deletion yields to anything that another source has reported.
    deleted = set(tx.db.scalars(select(tables.deletions.c.name_id)))
    reported = {id_: n for id_, n in read_names(tx.db, named).items() if n.kind != NameKind.URN}
    marks = [{"name_id": id_, "deleted_at": EPOCH} for id_ in reported.keys() - deleted]
    tx.insert(tables.deletions, marks)
    for batch in batched(read_names(tx.db, named).items(), BATCH):
        touched = ChangedNames()
        for id_, name in batch:
            touched.add(name.kind, id_)
            touched.add_ended([id_])
        entity_resolver.update(tx, workspace, touched)
    tx.invalidate_entities()
    return bool(named or had_days)


def _delete_facts(tx: Transaction, table: Table, workspace: str, source: str) -> set[int]:
    """Delete the source's rows from one table, and return the names that they were about."""
    columns, names = table.c[_FACTS[table]], tables.names.c
    in_workspace = select(names.id).where(names.workspace == workspace)
    where = (table.c.source == source) & columns[0].in_(in_workspace)
    named = {id_ for row in tx.db.execute(select(*columns).where(where).distinct()) for id_ in row}
    if named:
        tx.delete_where(table, where)
    return named
