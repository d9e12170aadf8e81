"""Derives the edges between entities from the edges between names."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.store.column_types import among
from lakegraph.store.tables import drops, edge_facts, edges, entities, entity_names
from lakegraph.store.transaction import Revision, Transaction, Values

# An output is retired once other jobs have written the dataset for this long without this one.
TAKEOVER = timedelta(days=30)


def entities_of(db: Connection, name_ids: Iterable[int]) -> set[int]:
    return set(
        db.scalars(select(entity_names.c.entity_id).where(among(entity_names.c.name_id, name_ids)))
    )


def with_readers(db: Connection, name_ids: Collection[int]) -> set[int]:
    """These names, and those that their edges point to."""
    query = select(edge_facts.c.to_id).where(among(edge_facts.c.from_id, name_ids))
    return {*name_ids, *db.scalars(query)}


def derive_edges_into(tx: Transaction, targets: Collection[int]) -> None:
    """The edges into an entity are decided together, since one writer can retire another."""
    if not targets:
        return
    last_drops = _last_drops(tx.db, targets)
    wanted = []
    for target, incoming in grouped(_facts_into(tx.db, targets), lambda fact: fact.target).items():
        by_edge = grouped(incoming, lambda fact: (fact.origin, fact.kind))
        last_write = max(filter(None, (fact.last_completed_at for fact in incoming)), default=None)
        wanted += [_edge(facts, last_drops.get(target), last_write) for facts in by_edge.values()]
    stored = tx.db.execute(select(edges).where(among(edges.c.to_id, targets)))
    difference = tx.reconcile(edges, ["from_id", "to_id", "kind"], stored, wanted)
    is_reshaped = any(old.is_current != new["is_current"] for old, new in difference.changed)
    if is_reshaped or difference.added or difference.removed:
        tx.advance(Revision.GRAPH)


def _facts_into(db: Connection, targets: Collection[int]) -> Sequence[Any]:
    to, from_ = entity_names.alias("to_name"), entity_names.alias("from_name")
    to_entity, from_entity = entities.alias("to_entity"), entities.alias("from_entity")
    query = (
        select(edge_facts, from_.c.entity_id.label("origin"), to.c.entity_id.label("target"))
        .select_from(to)
        .join(edge_facts, edge_facts.c.to_id == to.c.name_id)
        .join(from_, from_.c.name_id == edge_facts.c.from_id)
        .join(to_entity, to_entity.c.id == to.c.entity_id)
        .join(from_entity, from_entity.c.id == from_.c.entity_id)
        .where(among(to.c.entity_id, targets))
        # One name can be a job and a flow, and a flow is never a step on a path.
        .where(to_entity.c.kind != EntityKind.DATA_FLOW, from_entity.c.kind != EntityKind.DATA_FLOW)
    )
    return db.execute(query).all()


def _last_drops(db: Connection, targets: Collection[int]) -> dict[int, datetime]:
    query = (
        select(entity_names.c.entity_id, drops.c.dropped_at)
        .join(drops, drops.c.name_id == entity_names.c.name_id)
        .where(among(entity_names.c.entity_id, targets))
    )
    return dict(db.execute(query.order_by(drops.c.dropped_at)).all())


def _edge(facts: Sequence[Any], last_drop: datetime | None, last_write: datetime | None) -> Values:
    holding = [fact for fact in facts if fact.intervals and fact.intervals[-1][1] is None]
    asserting = holding or facts
    last_seen_at = max(fact.last_seen_at for fact in asserting)
    is_retired = facts[0].kind == LineageEdgeKind.OUTPUT and (
        (last_drop is not None and last_seen_at <= last_drop)
        or (last_write is not None and last_write - last_seen_at >= TAKEOVER)
    )
    return {
        "from_id": facts[0].origin,
        "to_id": facts[0].target,
        "kind": facts[0].kind,
        "is_current": bool(holding) and not is_retired,
        "sources": sorted({fact.source for fact in asserting}),
        "confidence": min((fact.confidence for fact in asserting), key=list(Confidence).index),
        "last_seen_at": last_seen_at,
    }
