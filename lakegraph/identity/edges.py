"""Derives the edges between entities from the edges between names, now or at a past time."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, case, func, select

from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.intervals import covers
from lakegraph.model.lineage import LineageEdgeKind, StoredEdge, strongest
from lakegraph.store.column_types import among
from lakegraph.store.tables import (
    drops,
    edge_facts,
    edges,
    entities,
    entity_names,
    relations,
    suppressions,
    writes,
)
from lakegraph.store.transaction import Transaction

# An output is retired once other jobs have written the dataset for this long without this one.
TAKEOVER = timedelta(days=30)
_TO, _FROM = entity_names.alias("to_name"), entity_names.alias("from_name")


def entities_of(db: Connection, name_ids: Iterable[int]) -> set[int]:
    query = select(entity_names.c.entity_id).where(among(entity_names.c.name_id, name_ids))
    return set(db.scalars(query))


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
        n, f = entity_names.c, edge_facts.c
        query = select(n.entity_id).join(edge_facts, f.to_id == n.name_id)
        keeping = among(n.entity_id, writers) & f.kept_for.is_not(None)
        if jobs := set(tx.db.scalars(query.where(keeping))):
            _save_edges_into(tx, jobs)


def _save_edges_into(tx: Transaction, targets: Collection[int]) -> list[StoredEdge]:
    links = edges_into(tx.db, targets)
    stored = tx.db.execute(select(edges).where(among(edges.c.to_id, targets)))
    wanted = [link._asdict() for link in links]
    tx.reconcile(edges, ["from_id", "to_id", "kind"], stored, wanted)
    return links


class _Fact(NamedTuple):
    origin: int
    target: int
    from_id: int
    to_id: int
    kind: str
    source: str
    part: str
    confidence: str
    intervals: list[Any]
    kept_for: list[Any] | None
    last_seen_at: datetime
    last_completed_at: datetime | None


def edges_into(
    db: Connection, targets: Collection[int], at: datetime | None = None
) -> list[StoredEdge]:
    """Return every edge that ever led to these entities, marked as current or not."""
    facts = _facts_into(db, targets, at)
    return _edges(db, facts, at) if facts else []


def suppressed_into(
    db: Connection, targets: Collection[int], at: datetime | None = None
) -> set[tuple[int, int]]:
    query = (
        select(_FROM.c.entity_id, _TO.c.entity_id, suppressions.c.intervals)
        .select_from(_TO)
        .join(suppressions, suppressions.c.to_id == _TO.c.name_id)
        .join(_FROM, _FROM.c.name_id == suppressions.c.from_id)
        .where(among(_TO.c.entity_id, targets))
    )
    return {(origin, target) for origin, target, spans in db.execute(query) if covers(spans, at)}


def _edges(db: Connection, facts: Sequence[_Fact], at: datetime | None) -> list[StoredEdge]:
    current = {id(fact) for fact in facts if covers(fact.intervals, at)}
    current |= _kept_inputs(db, [f for f in facts if f.kept_for and id(f) not in current], at)
    suppressed = suppressed_into(db, {fact.target for fact in facts}, at)
    outputs = [fact for fact in facts if fact.kind == LineageEdgeKind.OUTPUT]
    last_drops = _last_drops(db, {fact.target for fact in outputs}, at) if outputs else {}
    completed = sorted((f.last_completed_at, f.target) for f in outputs if f.last_completed_at)
    last_writes = {target: completed_at for completed_at, target in completed}

    links = []
    for (origin, target, kind), alike in grouped(facts, lambda f: (*f[:2], f.kind)).items():
        valid = [fact for fact in alike if id(fact) in current]
        asserting = valid or alike
        seen_at = max(fact.last_seen_at for fact in asserting)
        # An edge from a definition stays until it is withdrawn, whatever else writes there.
        is_of_runs = kind == LineageEdgeKind.OUTPUT and not any(fact.part for fact in valid)
        is_retired = is_of_runs and (
            (target in last_drops and seen_at <= last_drops[target])
            or last_writes.get(target, seen_at) - seen_at >= TAKEOVER
        )
        holds = bool(valid) and not is_retired and (origin, target) not in suppressed
        sources = sorted({fact.source for fact in asserting})
        confidence = strongest(fact.confidence for fact in asserting)
        links.append(StoredEdge(origin, target, kind, holds, sources, confidence, seen_at))
    return links


def _kept_inputs(db: Connection, inputs: Sequence[_Fact], at: datetime | None) -> set[int]:
    """Find the inputs that later runs skipped, and that still feed a current output."""
    reasons = [
        (f, output) for f in inputs for output, spans in f.kept_for or () if covers(spans, at)
    ]
    if not reasons:
        return set()
    query = select(entity_names.c.name_id, entity_names.c.entity_id)
    named = among(entity_names.c.name_id, {output for _, output in reasons})
    entity_of = dict(db.execute(query.where(named)).all())
    written = _facts_into(db, set(entity_of.values()), at)
    current = {link[:2] for link in _edges(db, written, at) if link.is_current}
    by_writer = grouped(written, lambda fact: (fact.from_id, fact.source, fact.target))
    return {
        id(fact)
        for fact, output in reasons
        if (fact.target, entity_of.get(output)) in current
        and not _is_rewritten(fact, output, by_writer[fact.to_id, fact.source, entity_of[output]])
    }


def _is_rewritten(input_: _Fact, output: int, spellings: Sequence[_Fact]) -> bool:
    """Whether the job has since written that output under another of its names."""
    seen_at = min(input_.last_seen_at, *(f.last_seen_at for f in spellings if f.to_id == output))
    return any(
        fact.to_id != output and fact.last_completed_at and fact.last_completed_at > seen_at
        for fact in spellings
    )


def _facts_into(db: Connection, targets: Collection[int], at: datetime | None) -> list[_Fact]:
    to_entity, from_entity = entities.alias("to_entity"), entities.alias("from_entity")
    query = (
        select(_FROM.c.entity_id, _TO.c.entity_id, *(edge_facts.c[f] for f in _Fact._fields[2:]))
        .select_from(_TO)
        .join(edge_facts, edge_facts.c.to_id == _TO.c.name_id)
        .join(_FROM, _FROM.c.name_id == edge_facts.c.from_id)
        .join(to_entity, to_entity.c.id == _TO.c.entity_id)
        .join(from_entity, from_entity.c.id == _FROM.c.entity_id)
        .where(among(_TO.c.entity_id, targets))
        # One name can be a job and a flow, and a flow is never a step on a path.
        .where(to_entity.c.kind != EntityKind.DATA_FLOW, from_entity.c.kind != EntityKind.DATA_FLOW)
    )
    facts = list(map(_Fact._make, db.execute(query)))
    if at is None:
        return facts
    written = _writes_until(db, {f.to_id for f in facts if f.kind == LineageEdgeKind.OUTPUT}, at)
    rewound = []
    for fact in facts:
        writer = (fact.from_id, fact.to_id, fact.source)
        seen_at, completed_at = written.get(writer, (fact.last_seen_at, None))
        rewound.append(fact._replace(last_seen_at=min(seen_at, at), last_completed_at=completed_at))
    return rewound


def _writes_until(
    db: Connection, name_ids: Collection[int], at: datetime
) -> Mapping[tuple[int, int, str], tuple[datetime, datetime | None]]:
    """Find when each job was last seen to write each name, and when it last completed that."""
    w = writes.c
    completed = func.max(case((w.completed_at <= at, w.completed_at)))
    query = select(w.job_id, w.name_id, w.source, func.max(w.last_event_at), completed)
    query = query.where(among(w.name_id, name_ids), w.first_event_at <= at)
    rows = db.execute(query.group_by(w.job_id, w.name_id, w.source))
    return {(job, name, source): (seen, done) for job, name, source, seen, done in rows}


def _last_drops(
    db: Connection, targets: Collection[int], at: datetime | None
) -> dict[int, datetime]:
    query = (
        select(entity_names.c.entity_id, func.max(drops.c.dropped_at))
        .join(drops, drops.c.name_id == entity_names.c.name_id)
        .where(among(entity_names.c.entity_id, targets))
        .group_by(entity_names.c.entity_id)
    )
    found = db.execute(query.where(drops.c.dropped_at <= at) if at else query).all()
    # An engine's table is dropped once no catalog lists it.
    removed_at = func.max(relations.c.removed_at)
    query = (
        select(entities.c.id, removed_at)
        .join(relations, relations.c.urn == entities.c.urn)
        .where(among(entities.c.id, targets))
        .group_by(entities.c.id)
        .having(func.count() == func.count(relations.c.removed_at))
    )
    removed = db.execute(query.having(removed_at <= at) if at else query).all()
    return dict(sorted((*found, *removed), key=lambda row: row[1]))
