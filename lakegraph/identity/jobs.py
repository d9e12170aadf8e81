"""Derives which reported jobs are jobs and which are flows.

The top of a chain of parents is the flow of all below it, and is a job as well only if it has
datasets of its own.
"""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, or_, select

from lakegraph.identity.entity_rows import EntityRows, Membership, ungoverned_entity
from lakegraph.model.entities import EntityKind
from lakegraph.model.urn import flow_urn, job_urn
from lakegraph.sources.records import is_query_job, query_job_name
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, Name, NameKind, read_facts, read_names
from lakegraph.store.tables import edge_facts, entities, entity_names, job_parents, names
from lakegraph.store.transaction import Values

UNKNOWN_PLATFORM = "openlineage"

_P = job_parents.c
_CHILDREN = select(_P.name_id).where(among(_P.parent_id))
_PARENTS = select(job_parents).where(among(_P.name_id))
_WITH_DATASETS = select(names.c.id).where(
    among(names.c.id),
    or_(
        *(
            select(end).where(end == names.c.id).limit(1).scalar_subquery().is_not(None)
            for end in edge_facts.c["from_id", "to_id"]
        )
    ),
)
_F = edge_facts.c
_WRITERS = select(names.c.id, names.c.name).where(
    among(_F.to_id), _F.from_id == names.c.id, names.c.kind == NameKind.JOB
)
_RENAMED_OUTPUTS = select(_F.from_id, entities.c.qualified_name).where(
    among(_F.from_id),
    entity_names.c.name_id == _F.to_id,
    entity_names.c.renamed_at.is_not(None),
    entities.c.id == entity_names.c.entity_id,
)


def derive_jobs(saved: EntityRows, changed: Collection[int]) -> tuple[set[int], set[int]]:
    """Derive again. Returns the names that moved to another entity, and the entities they left."""
    db = saved.db
    links, family = _family(db, changed)
    reported = read_names(db, family)
    links.sort(key=lambda link: (link.last_seen_at, link.is_root, reported[link.parent_id]))
    parents = {link.name_id: link.parent_id for link in links}
    tops = {id_: _top(id_, parents, reported) for id_ in reported}
    # A job that ever had a child stays a flow, to keep its runs and annotations.
    flows = {link.parent_id for link in links}.intersection(tops.values())
    with_datasets = set(db.scalars(_WITH_DATASETS, {"keys": flows})) if flows else set()
    own_platforms = read_facts(db, reported, Fact.PLATFORM)
    platforms = read_facts(db, flows, Fact.CHILD_PLATFORM) | own_platforms
    titles = read_facts(
        db, [id_ for id_, it in reported.items() if is_query_job(it.name)], Fact.TITLE
    )

    # A query's job is named after its target, whose former name an engine may have hidden.
    for id_, target in _renamed_targets(db, reported).items():
        old, _, fingerprint = reported[id_].name.rpartition("#")
        reported[id_] = reported[id_]._replace(name=query_job_name(target, fingerprint))
        if title := titles.get(id_):
            titles[id_] = title._replace(value=title.value.replace(old, target))

    def row(kind: EntityKind, id_: int, urn: str) -> Values:
        _, namespace, name = reported[id_]
        platform, qualified = platform_of(id_), f"{namespace}.{name}"
        title = titles[id_].value if id_ in titles else name
        return ungoverned_entity(kind, urn, id_, platform, title, qualified, is_removed=False)

    def platform_of(id_: int) -> str:
        return (platforms[id_].value if id_ in platforms else None) or UNKNOWN_PLATFORM

    def flow_of(id_: int) -> str:
        top = tops[id_]
        return flow_urn(platform_of(top), reported[top].name, reported[top].namespace)

    flow_rows = [row(EntityKind.DATA_FLOW, id_, flow_of(id_)) for id_ in flows]
    ids = saved.save_entities(flow_rows)
    job_rows = []
    for id_, name in reported.items():
        # A parent that never sent an event has no platform, and is only a link in the chain.
        is_job = id_ in (with_datasets if id_ in flows else own_platforms)
        if is_job:
            is_foreign = name.namespace != reported[tops[id_]].namespace
            urn = job_urn(flow_of(id_), name.name, name.namespace if is_foreign else None)
            flow_id = ids[flow_of(id_)] if tops[id_] in flows else None
            job_rows.append({**row(EntityKind.DATA_JOB, id_, urn), "flow_id": flow_id})
    # One query's jobs before and after a rename are the same job.
    ids |= saved.save_entities([*{row["urn"]: row for row in job_rows}.values()])
    memberships = [Membership(r["name_id"], r["urn"], r["urn"]) for r in (*flow_rows, *job_rows)]
    return saved.save_memberships(reported, memberships, ids)


def query_jobs_writing(db: Connection, name_ids: Collection[int]) -> set[int]:
    rows = db.execute(_WRITERS, {"keys": name_ids}) if name_ids else ()
    return {id_ for id_, name in rows if is_query_job(name)}


def _renamed_targets(db: Connection, jobs: Mapping[int, Name]) -> dict[int, str]:
    """Read the present names of the tables that query jobs wrote under a former name."""
    ids = [id_ for id_, name in jobs.items() if is_query_job(name.name)]
    return dict(db.execute(_RENAMED_OUTPUTS, {"keys": ids}).all()) if ids else {}


def _family(db: Connection, changed: Collection[int]) -> tuple[list[Any], set[int]]:
    """Find the jobs, their descendants and all their past parents, with the links between those."""
    ids, frontier = set[int](), set(changed)
    while frontier:
        ids |= frontier
        frontier = set(db.scalars(_CHILDREN, {"keys": frontier})) - ids
    links: list[Any] = []
    found: set[int] = set()
    while ids:
        found |= ids
        rows = db.execute(_PARENTS, {"keys": ids}).all()
        links += rows
        ids = {row.parent_id for row in rows} - found
    return links, found


def _top(id_: int, parents: Mapping[int, int], reported: Mapping[int, Name]) -> int:
    chain = [id_]
    while (parent := parents.get(chain[-1])) is not None:
        if parent in chain:
            return min(chain[chain.index(parent) :], key=reported.__getitem__)
        chain.append(parent)
    return chain[-1]
