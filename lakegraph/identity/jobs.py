"""Derives which reported jobs are jobs and which are flows.

The top of a chain of parents is the flow of all below it, and is a job as well only if it has
datasets of its own.
"""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, exists, or_, select

from lakegraph.identity.entity_rows import (
    Membership,
    save_entities,
    save_memberships,
    ungoverned_entity,
)
from lakegraph.model.entities import EntityKind
from lakegraph.model.urn import flow_urn, job_urn
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, Name, read_facts, read_names
from lakegraph.store.tables import edge_facts, job_parents, names
from lakegraph.store.transaction import Transaction, Values

UNKNOWN_PLATFORM = "openlineage"


def derive_jobs(
    tx: Transaction, workspace: str, changed: Collection[int]
) -> tuple[set[int], set[int]]:
    """Derive again. Returns the names that moved to another entity, and the entities they left."""
    parents, reported = _ancestry(tx.db, _with_descendants(tx.db, changed))
    tops = {id_: _top(id_, parents, reported) for id_ in reported}
    flows = _with_children(tx.db, set(tops.values()))
    with_datasets = _with_datasets(tx.db, flows)
    own_platforms = read_facts(tx.db, reported, Fact.PLATFORM)
    platforms = read_facts(tx.db, flows, Fact.CHILD_PLATFORM) | own_platforms

    def row(kind: EntityKind, id_: int, urn: str) -> Values:
        _, namespace, name = reported[id_]
        platform, qualified = platform_of(id_), f"{namespace}.{name}"
        return ungoverned_entity(kind, urn, id_, platform, name, qualified, is_removed=False)

    def platform_of(id_: int) -> str:
        return (platforms[id_].value if id_ in platforms else None) or UNKNOWN_PLATFORM

    def flow_of(id_: int) -> str:
        top = tops[id_]
        return flow_urn(platform_of(top), reported[top].name, reported[top].namespace)

    flow_rows = [row(EntityKind.DATA_FLOW, id_, flow_of(id_)) for id_ in flows]
    ids = save_entities(tx, workspace, flow_rows)
    job_rows = []
    for id_, name in reported.items():
        # A parent that never sent an event has no platform, and is only a link in the chain.
        is_job = id_ in (with_datasets if id_ in flows else own_platforms)
        if is_job:
            is_foreign = name.namespace != reported[tops[id_]].namespace
            urn = job_urn(flow_of(id_), name.name, name.namespace if is_foreign else None)
            flow_id = ids[flow_of(id_)] if tops[id_] in flows else None
            job_rows.append({**row(EntityKind.DATA_JOB, id_, urn), "flow_id": flow_id})
    ids |= save_entities(tx, workspace, job_rows)
    memberships = [Membership(r["name_id"], r["urn"], r["urn"]) for r in (*flow_rows, *job_rows)]
    return save_memberships(tx, reported, memberships, ids)


def _with_descendants(db: Connection, ids: Collection[int]) -> set[int]:
    found: set[int] = set()
    frontier = set(ids)
    while frontier:
        found |= frontier
        children = select(job_parents.c.name_id).where(among(job_parents.c.parent_id, frontier))
        frontier = set(db.scalars(children)) - found
    return found


def _ancestry(db: Connection, ids: set[int]) -> tuple[dict[int, int], dict[int, Name]]:
    """Return each job's current parent, and the names of the jobs and all their past parents."""
    links: list[Any] = []
    found: set[int] = set()
    while ids:
        found |= ids
        rows = db.execute(select(job_parents).where(among(job_parents.c.name_id, ids))).all()
        links += rows
        ids = {row.parent_id for row in rows} - found
    reported = read_names(db, found)
    links.sort(key=lambda link: (link.last_seen_at, link.is_root, reported[link.parent_id]))
    return {link.name_id: link.parent_id for link in links}, reported


def _top(id_: int, parents: Mapping[int, int], reported: Mapping[int, Name]) -> int:
    chain = [id_]
    while (parent := parents.get(chain[-1])) is not None:
        if parent in chain:
            return min(chain[chain.index(parent) :], key=reported.__getitem__)
        chain.append(parent)
    return chain[-1]


def _with_children(db: Connection, ids: Collection[int]) -> set[int]:
    """Keep the jobs that ever had a child. A flow stays one, to keep its runs and annotations."""
    has_child = exists().where(job_parents.c.parent_id == names.c.id)
    return set(db.scalars(select(names.c.id).where(among(names.c.id, ids), has_child)))


def _with_datasets(db: Connection, ids: Collection[int]) -> set[int]:
    ends = (edge_facts.c.from_id, edge_facts.c.to_id)
    has_edge = or_(*(exists().where(end == names.c.id) for end in ends))
    return set(db.scalars(select(names.c.id).where(among(names.c.id, ids), has_edge)))
