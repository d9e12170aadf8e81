"""Derives which entities are absent: dropped or deleted, with nothing reported of them since."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select

from lakegraph.model.batches import grouped
from lakegraph.model.intervals import EPOCH
from lakegraph.model.lineage import EDGES_OF_JOBS, Absence
from lakegraph.store.annotation_rows import EDITED
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_LISTED
from lakegraph.store.tables import (
    alias_claims,
    annotations,
    deletions,
    drops,
    edge_facts,
    entities,
    entity_names,
    name_facts,
    reads,
    relations,
    runs,
)
from lakegraph.store.transaction import Transaction

_E, _N, _FLOW = entities.c, entity_names.c, entities.alias("flow")
# The names under which a new report can change more than their own facts.
_WATCHED = (
    select(_N.name_id, _N.renamed_at)
    .select_from(entity_names.join(entities).outerjoin(_FLOW, _FLOW.c.id == _E.flow_id))
    .where(among(_N.name_id))
    .where(_N.renamed_at.is_not(None) | _E.absence.is_not(None) | _FLOW.c.absence.is_not(None))
)
_NAMES = select(
    *_E["id", "absence", "flow_id"],
    *_N["name_id", "renamed_at"],
    select(deletions.c.deleted_at).filter_by(name_id=_N.name_id).scalar_subquery().label("deleted"),
    select(func.max(drops.c.dropped_at))
    .where(drops.c.name_id == _N.name_id, drops.c.is_final, _N.renamed_at.is_(None))
    .scalar_subquery()
    .label("dropped"),
    select(relations.c.id).where(relations.c.urn == _E.urn, IS_LISTED).exists().label("is_listed"),
).where(_N.entity_id == _E.id, among(_E.id))
# Each is a name, the time of a report under it, and which rows count.
_REPORTS: list[tuple[Any, ...]] = [
    (runs.c.job_id, runs.c.last_event_at),
    (reads.c.name_id, reads.c.at),
    (name_facts.c.name_id, name_facts.c.observed_at),
    (alias_claims.c.name_id, alias_claims.c.last_seen_at),
    (alias_claims.c.alias_id, alias_claims.c.last_seen_at),
    (annotations.c.name_id, annotations.c.observed_at, annotations.c.source != EDITED),
    (drops.c.name_id, drops.c.dropped_at),
]


def watched_names(db: Connection, name_ids: Collection[int]) -> dict[int, bool]:
    """Find the names that are absent or former, each with whether it is a former name."""
    rows = db.execute(_WATCHED, {"keys": name_ids}).all() if name_ids else ()
    return {name_id: renamed_at is not None for name_id, renamed_at in rows}


def derive_absences(tx: Transaction, entity_ids: Collection[int]) -> set[int]:
    """Derive again. Returns the entities that were deleted, or came back from that."""
    rows = tx.db.execute(_NAMES, {"keys": entity_ids}).all()
    flows = {row.flow_id for row in rows if row.flow_id}
    changed = _derive(tx, [row for row in rows if row.id not in flows])
    # Flows come last, since each is there while one of its jobs is.
    return changed | _derive(tx, tx.db.execute(_NAMES, {"keys": flows}).all() if flows else ())


def _derive(tx: Transaction, rows: Collection[Any]) -> set[int]:
    ended = {row.id for row in rows if row.deleted or row.dropped or row.absence}
    by_entity = grouped((row for row in rows if row.id in ended), lambda row: row.id)
    if not by_entity:
        return set()
    reported = last_reports(tx.db, [row.name_id for row in rows if row.id in ended])
    with_jobs = select(_E.flow_id).where(among(_E.flow_id, ended), _E.absence.is_(None))
    in_use = set(tx.db.scalars(with_jobs))
    wanted: dict[int, Absence | None] = {}
    for id_, names in by_entity.items():
        last = max(filter(None, (t for n in names for t in (reported[n.name_id], n.renamed_at))))
        if names[0].is_listed or id_ in in_use:
            wanted[id_] = None
        elif any(name.deleted and name.deleted >= last for name in names):
            wanted[id_] = Absence.DELETED
        else:
            is_dropped = any(name.dropped and name.dropped >= last for name in names)
            wanted[id_] = Absence.DROPPED if is_dropped else None
    back = [r.name_id for r in rows if r.deleted and wanted[r.id] is not Absence.DELETED]
    if back:
        tx.delete_where(deletions, among(deletions.c.name_id, back))
    before = {id_: names[0].absence for id_, names in by_entity.items()}
    changed = {id_: absence for id_, absence in wanted.items() if absence != before[id_]}
    tx.update(entities, {id_: {"absence": absence} for id_, absence in changed.items()})
    return {id_ for id_, absence in changed.items() if Absence.DELETED in (absence, before[id_])}


def last_reports(db: Connection, name_ids: Collection[int]) -> dict[int, datetime]:
    """Read the time of the latest thing that any source has reported under each name."""
    latest = dict.fromkeys(name_ids, EPOCH)
    for name_id, at in _reports(db, name_ids):
        latest[name_id] = max(latest[name_id], at)
    return latest


def _reports(db: Connection, name_ids: Collection[int]) -> Iterator[Any]:
    for name, at, *where in _REPORTS:
        yield from db.execute(
            select(name, func.max(at)).where(among(name, name_ids), *where).group_by(name)
        )
    e = edge_facts.c
    for end in (e.from_id, e.to_id):
        query = select(end, e.kind, e.part, e.intervals, e.last_seen_at).where(among(end, name_ids))
        for name_id, kind, part, intervals, seen_at in db.execute(query):
            if kind in EDGES_OF_JOBS and not part:
                yield name_id, seen_at
            elif intervals:
                # A declared edge is seen again at every sync, which is no news.
                yield name_id, EPOCH + timedelta(microseconds=intervals[-1][0])
