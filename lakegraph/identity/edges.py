"""Derives the edges between entities from the edges between names, now or at a past time."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, case, func, select, union_all

from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.entities import EntityKind
from lakegraph.model.intervals import EPOCH, covers
from lakegraph.model.lineage import Absence, LineageEdgeKind, StoredEdge, strongest
from lakegraph.store.column_types import Id, Instant, among
from lakegraph.store.given_rows import given_rows
from lakegraph.store.tables import (
    drops,
    edge_facts,
    edges,
    entities,
    entity_names,
    kept_inputs,
    relations,
    suppressions,
    writes,
)
from lakegraph.store.transaction import Transaction

# An output is retired once other jobs have written the dataset for this long without this one.
TAKEOVER = timedelta(days=30)
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)

_TO, _FROM = entity_names.alias("to_name"), entity_names.alias("from_name")
_TARGET, _ORIGIN = entities.alias("target"), entities.alias("origin")
_F, _K, _N = edge_facts.c, kept_inputs.c, entity_names.c
_PAIR = given_rows("pairs", origin=Id, target=Id).c
_AT = bindparam("at", type_=Instant)

Pair = tuple[int, int]


class _Fact(NamedTuple):
    """An edge between two names, with the entities at its ends."""

    origin: int
    target: int
    from_id: int
    to_id: int
    kind: str
    source: str
    part: str
    confidence: str
    intervals: list[Any]
    last_seen_at: datetime
    last_completed_at: datetime | None
    first_overwritten_at: datetime | None
    # If the target was named by a former name: since when it has had its present one.
    renamed_at: datetime | None
    # Whether the entity at either end is deleted.
    is_deleted: bool | None
    # Not null if an edge into the target was ever suppressed.
    suppression: int | None
    # For an output: when the target was last dropped, when its engine stopped listing it, and
    # whether some input was ever kept for it.
    dropped_at: datetime | None
    removed_at: datetime | None
    kept_input: int | None


def _select_facts(*where: Any) -> Select[Any]:
    of_target = _N.entity_id == _TARGET.c.id
    suppression = select(suppressions.c.id).where(of_target, suppressions.c.to_id == _N.name_id)
    drop = select(func.max(drops.c.dropped_at)).where(drops.c.name_id == _N.name_id)
    # What was written under a former name goes with a drop under the name that it had at the time.
    renamed_at, at = _TO.c.renamed_at, drops.c.dropped_at
    applies = _N.renamed_at.is_(None) & (renamed_at.is_(None) | (at > renamed_at))
    applies |= (_N.renamed_at == renamed_at) & (at < renamed_at)
    drop = drop.where(at <= _AT, applies).correlate_except(drops)
    drop = select(func.max(drop.scalar_subquery()))
    # An engine's table is dropped once no catalog lists it.
    removed_at = func.max(relations.c.removed_at)
    is_removed = (func.count() == func.count(relations.c.removed_at)) & (removed_at <= _AT)
    of_outputs = (
        drop.select_from(entity_names).where(of_target),
        select(case((is_removed, removed_at))).where(relations.c.urn == _TARGET.c.urn),
        select(_K.id).where(_K.output_id == _F.to_id).limit(1),
    )
    is_output = _F.kind == LineageEdgeKind.OUTPUT
    return select(
        _FROM.c.entity_id,
        _TO.c.entity_id,
        *edge_facts.c[_Fact._fields[2:-6]],
        _TO.c.renamed_at,
        (_TARGET.c.absence == Absence.DELETED) | (_ORIGIN.c.absence == Absence.DELETED),
        suppression.limit(1).scalar_subquery(),
        *(case((is_output, query.scalar_subquery())) for query in of_outputs),
    ).where(
        *where,
        _F.to_id == _TO.c.name_id,
        _F.from_id == _FROM.c.name_id,
        _TARGET.c.id == _TO.c.entity_id,
        _ORIGIN.c.id == _FROM.c.entity_id,
        # One name can be a job and a flow, and a flow is never a step on a path.
        _TARGET.c.kind != EntityKind.DATA_FLOW,
        _ORIGIN.c.kind != EntityKind.DATA_FLOW,
    )


_FACTS = union_all(
    _select_facts(among(_TO.c.entity_id)),
    _select_facts(_FROM.c.entity_id == _PAIR.origin, _TO.c.entity_id == _PAIR.target),
)
_EDGES = union_all(
    select(edges).where(among(edges.c.to_id)),
    select(edges).where(edges.c.from_id == _PAIR.origin, edges.c.to_id == _PAIR.target),
)
_ENTITIES = select(_N.name_id, _N.entity_id).where(among(_N.name_id))
_READERS = select(_F.to_id).where(among(_F.from_id))
_KEPT_FOR = select(_K.input_id, _K.job_id).where(among(_K.output_id))
_KEPT = select(kept_inputs).where(_K.input_id == _PAIR.origin, _K.job_id == _PAIR.target)


def entities_of(db: Connection, name_ids: Iterable[int]) -> set[int]:
    return {entity for _, entity in db.execute(_ENTITIES, {"keys": name_ids})}


def names_of(db: Connection, entity_ids: Iterable[int]) -> set[int]:
    query = select(entity_names.c.name_id).where(among(entity_names.c.entity_id, entity_ids))
    return set(db.scalars(query))


def with_readers(db: Connection, name_ids: Collection[int]) -> set[int]:
    """Return these names, and the names that their edges point to."""
    return {*name_ids, *db.scalars(_READERS, {"keys": name_ids})} if name_ids else set()


def derive_edges(
    tx: Transaction, into_names: set[int], inputs: Collection[Pair], into: Collection[int] = ()
) -> None:
    """Derive the edges into some names and entities, and the `inputs` from a name to a job's.

    All the edges into a dataset are derived together, since one writer can retire another. A job's
    inputs do not affect each other.
    """
    if not into_names and not inputs and not into:
        return
    named = tx.db.execute(_ENTITIES, {"keys": into_names.union(*inputs)}).all()
    entities_by_name = grouped_pairs(named)
    targets = {entity for name, entity in named if name in into_names}.union(into)
    pairs = {
        (origin, job)
        for from_id, to_id in inputs
        for origin in entities_by_name.get(from_id, ())
        for job in entities_by_name.get(to_id, ())
        if job not in targets
    }
    facts = _read_facts(tx.db, targets, pairs, None)
    stored = tx.db.execute(_EDGES, {"keys": targets, "pairs": pairs}).all()
    wanted = [link._asdict() for link in _edges(tx.db, facts, None)]
    with tx.together():
        tx.reconcile(edges, ["from_id", "to_id", "kind"], stored, wanted)
    # When an output is retired or returns, so do the inputs that were kept only for it.
    if outputs := {fact.to_id for fact in facts if fact.kept_input}:
        keeping = {(i, job) for i, job in tx.db.execute(_KEPT_FOR, {"keys": outputs})}
        derive_edges(tx, set(), keeping.difference(inputs))


def edges_into(
    db: Connection, targets: Collection[int], at: datetime | None = None
) -> list[StoredEdge]:
    """Return every edge that ever led to these entities, marked as current or not."""
    return _edges(db, _read_facts(db, targets, (), at), at)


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
    ended = [f for f in facts if f.kind == LineageEdgeKind.INPUT and id(f) not in current]
    current |= _kept_inputs(db, [fact for fact in ended if not fact.part], at)
    suppressible = {fact.target for fact in facts if fact.suppression}
    suppressed = suppressed_into(db, suppressible, at) if suppressible else set()
    outputs = [fact for fact in facts if fact.kind == LineageEdgeKind.OUTPUT]
    writers = {target: _Writers(its, at) for target, its in grouped(outputs, itemgetter(1)).items()}

    links = []
    for (origin, target, kind), alike in grouped(facts, lambda f: (*f[:2], f.kind)).items():
        valid = [fact for fact in alike if id(fact) in current]
        asserting = valid or alike
        seen_at = max(fact.last_seen_at for fact in asserting)
        # An edge from a definition stays until it is withdrawn, whatever else writes there.
        is_of_runs = kind == LineageEdgeKind.OUTPUT and not any(fact.part for fact in valid)
        is_retired = is_of_runs and writers[target].have_retired(asserting)
        is_wrong = (origin, target) in suppressed or bool(alike[0].is_deleted)
        holds = bool(valid) and not is_retired and not is_wrong
        sources = sorted({fact.source for fact in asserting})
        confidence = strongest(fact.confidence for fact in asserting)
        links.append(StoredEdge(origin, target, kind, holds, sources, confidence, seen_at))
    return links


class _Writers:
    """All the outputs into one dataset, of which the later can retire the earlier."""

    def __init__(self, outputs: Sequence[_Fact], at: datetime | None) -> None:
        others = [fact for fact in outputs if not fact.is_deleted]
        self._last_write = max(filter(None, (f.last_completed_at for f in others)), default=EPOCH)
        overwrites = [
            (fact.first_overwritten_at, fact.origin)
            for fact in others
            if fact.first_overwritten_at and fact.first_overwritten_at <= (at or _END_OF_TIME)
        ]
        # Only a job's first overwrite counts, so jobs that take turns all stay.
        firsts = {job: when for when, job in sorted(overwrites, reverse=True)}
        self._taken_over_at = max(firsts.values(), default=EPOCH)

    def have_retired(self, of_one_job: Sequence[_Fact]) -> bool:
        seen_at = max(fact.last_seen_at for fact in of_one_job)
        is_dropped = all(
            any(when and fact.last_seen_at <= when for when in (fact.dropped_at, fact.removed_at))
            for fact in of_one_job
        )
        # A job that renames a dataset counts as writing it, and takes nothing over by that.
        since = max(filter(None, [seen_at, *(fact.renamed_at for fact in of_one_job)]))
        return is_dropped or since < self._taken_over_at or self._last_write - since >= TAKEOVER


def _kept_inputs(db: Connection, inputs: Sequence[_Fact], at: datetime | None) -> set[int]:
    """Find the inputs that later runs skipped, and that still feed a current output."""
    if not inputs:
        return set()
    by_key = {(fact.from_id, fact.to_id, fact.source): fact for fact in inputs}
    reasons = [
        (fact, row.output_id)
        for row in db.execute(_KEPT, {"pairs": {key[:2] for key in by_key}}).all()
        if (fact := by_key.get((row.input_id, row.job_id, row.source)))
        and covers(row.intervals, at)
    ]
    # One reason is enough, and an input can have thousands, so the latest is tried alone first.
    latest = {id(fact): (fact, output) for fact, output in sorted(reasons, key=itemgetter(1))}
    kept = _still_feeding(db, latest.values(), at)
    others = [r for r in reasons if id(r[0]) not in kept and r[1] != latest[id(r[0])][1]]
    return kept | _still_feeding(db, others, at)


def _still_feeding(
    db: Connection, reasons: Collection[tuple[_Fact, int]], at: datetime | None
) -> set[int]:
    if not reasons:
        return set()
    named = db.execute(_ENTITIES, {"keys": {output for _, output in reasons}})
    entity_of = dict(named.all())
    written = _read_facts(db, set(entity_of.values()), (), at)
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


def _read_facts(
    db: Connection, targets: Collection[int], pairs: Collection[Pair], at: datetime | None
) -> list[_Fact]:
    """Read the facts into these entities, and those between these pairs of entities."""
    given = {"keys": targets, "pairs": pairs, "at": at or _END_OF_TIME}
    facts = list(map(_Fact._make, db.execute(_FACTS, given).all()))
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
