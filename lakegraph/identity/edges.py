"""Derives the edges between entities from the edges between names."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, select

from lakegraph.identity.holding import edges_into
from lakegraph.model.lineage import LineageEdgeKind, StoredEdge
from lakegraph.store.column_types import among
from lakegraph.store.tables import edge_facts, edges, entity_names
from lakegraph.store.transaction import Transaction


def entities_of(db: Connection, name_ids: Iterable[int]) -> set[int]:
    return set(
        db.scalars(select(entity_names.c.entity_id).where(among(entity_names.c.name_id, name_ids)))
    )


def names_of(db: Connection, entity_ids: Iterable[int]) -> set[int]:
    query = select(entity_names.c.name_id).where(among(entity_names.c.entity_id, entity_ids))
    return set(db.scalars(query))


def with_readers(db: Connection, name_ids: Collection[int]) -> set[int]:
    """Return these names, and the names that their edges point to."""
    query = select(edge_facts.c.to_id).where(among(edge_facts.c.from_id, name_ids))
    return {*name_ids, *db.scalars(query)}


def derive_edges_into(tx: Transaction, targets: Collection[int]) -> None:
    """Derive all the edges into these entities together, since one writer can retire another."""
    if not targets:
        return
    links = _save_edges_into(tx, targets)
    # When an output is retired or returns, so do the inputs that were kept only for it.
    writers = {link.from_id for link in links if link.kind == LineageEdgeKind.OUTPUT}
    if writers := writers.difference(targets):
        query = select(entity_names.c.entity_id).join(
            edge_facts, edge_facts.c.to_id == entity_names.c.name_id
        )
        keeping = among(entity_names.c.entity_id, writers) & edge_facts.c.kept_for.is_not(None)
        if jobs := set(tx.db.scalars(query.where(keeping))):
            _save_edges_into(tx, jobs)


def _save_edges_into(tx: Transaction, targets: Collection[int]) -> list[StoredEdge]:
    links = edges_into(tx.db, targets)
    stored = tx.db.execute(select(edges).where(among(edges.c.to_id, targets)))
    wanted = [link._asdict() for link in links]
    tx.reconcile(edges, ["from_id", "to_id", "kind"], stored, wanted)
    return links
