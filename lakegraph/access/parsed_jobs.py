"""Stops people who post lineage from using posted SQL to guess hidden columns.

A job's SQL is parsed against the snapshot, so every result can depend on what is hidden: which
table a bare name belongs to, whether a mapping exists, and whether it is complete. So a poster is
shown what was parsed from a job only if they see all the columns of all its tables.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from lakegraph.access.posters import PosterConfinement
from lakegraph.access.tree import Tree
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.model.lineage import Confidence
from lakegraph.store.column_types import among
from lakegraph.store.names import Name, read_names
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.tables import alias_claims, column_facts, edge_facts, entity_names
from lakegraph.store.transaction import Revision


class ParsedJobs:
    """Finds the jobs whose parsed column lineage is withheld from a caller."""

    def __init__(
        self, store: Store, name_resolver: NameResolver, tree: Tree, posters: PosterConfinement
    ) -> None:
        self._store = store
        self._tree = tree
        self._posters = posters
        self._governed_urns = CachedQuery(
            Revision.SNAPSHOT,
            lambda db, names: _governed_urns(db, name_resolver, names),
            lambda _: 600,
        )

    async def withheld(self, caller: Caller, jobs: Collection[int]) -> set[int]:
        """Find the jobs whose parsed column lineage this caller must not be shown."""
        if not jobs or not await self._posters.may_have_posted(caller):
            return set()
        names = await self._store.cached(_DATASET_NAMES, jobs)
        urns = await self._store.cached(self._governed_urns, set[Name]().union(*names.values()))
        if not (governed := set(filter(None, urns.values()))):
            return set()
        # For a caller with hidden tables, a name that is no table must count as a hidden one.
        is_confined = await self._posters.applies_to(caller)
        hidden = await self.partly_hidden(caller, governed, counts_unknown=is_confined)
        return {job for job in names if any(urns[name] in hidden for name in names[job])}

    async def partly_hidden(
        self, caller: Caller, urns: Collection[str], *, counts_unknown: bool = True
    ) -> set[str]:
        """Find the tables that are hidden from a caller, or that have a column which is."""
        tables = await self._tree.tables_by_urn(caller, urns)
        shows_all = await self._tree.shows_all_columns(caller, set(filter(None, tables.values())))
        hidden = set(urns) - tables.keys() if counts_unknown else set()
        for urn, table in tables.items():
            if not table or isinstance(shows := shows_all[table], BrokenTable) or not unwrap(shows):
                hidden.add(urn)
        return hidden


def _governed_urns(
    db: Connection, name_resolver: NameResolver, names: Collection[Name]
) -> Mapping[Name, str | None]:
    listed = list(names)
    resolved = name_resolver.resolve(db, dict(enumerate(listed)))
    return {listed[at]: each.urn if each.is_governed else None for at, each in resolved.items()}


def _dataset_names(db: Connection, jobs: Collection[int]) -> Mapping[int, Collection[Name]]:
    """Read every name that a job's datasets ever had, if any of its column lineage was parsed.

    A later event can take an alias away, but not what was learnt through it.
    """
    n, c, e = entity_names.c, column_facts.c, edge_facts.c
    query = select(n.name_id, n.entity_id)
    query = query.join_from(entity_names, column_facts, c.job_id == n.name_id)
    query = query.where(among(n.entity_id, jobs), c.confidence == Confidence.PARSED)
    job_of = dict(db.execute(query.distinct()).all())
    used = {
        (job_of[job], dataset)
        for near, far in ((e.from_id, e.to_id), (e.to_id, e.from_id))
        for job, dataset in db.execute(select(near, far).where(among(near, job_of)))
    }
    claims = select(alias_claims.c.name_id, alias_claims.c.alias_id)
    claims = claims.where(among(alias_claims.c.name_id, {dataset for _, dataset in used}))
    aliases = grouped(db.execute(claims), lambda row: row.name_id)
    used |= {(job, row.alias_id) for job, dataset in used for row in aliases.get(dataset, ())}
    names, by_job = read_names(db, {id_ for _, id_ in used}), grouped(used, lambda pair: pair[0])
    return {job: {names[id_] for _, id_ in by_job.get(job, ())} for job in jobs}


_DATASET_NAMES = CachedQuery(
    Revision.ENTITIES, _dataset_names, lambda names: 300 + 300 * len(names)
)
