"""Lists, reads and acknowledges the incidents that a caller sees."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, tuple_, union

from lakegraph.access.access import Access
from lakegraph.access.incidents import involves
from lakegraph.access.partial import PartialList
from lakegraph.lineage.run_pages import time_in_cursor
from lakegraph.model.annotations import Expected, Owner
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Catalog, DataFlow, DataJob, Dataset, Entity, Schema, Table
from lakegraph.model.errors import NotFound, unwrap
from lakegraph.model.intervals import microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.monitors import (
    AffectedDataset,
    Incident,
    IncidentAcknowledgement,
    IncidentFilter,
    IncidentKind,
    IncidentPage,
    IncidentResolution,
    IncidentState,
    IncidentTotals,
    MonitoredWrite,
)
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.monitors import incident_writer
from lakegraph.monitors.rows import verdict_of
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import incident_datasets, incidents

INCIDENTS: Order[Incident] = Order(
    "incidents", lambda incident: (microseconds(incident.opened_at), incident.id), (int, str)
)
AFFECTED: Order[AffectedDataset] = Order(
    "affected datasets", lambda it: (it.dataset.qualified_name, it.dataset.urn), (str, str)
)
_D, _I = incident_datasets.c, incidents.c

Conditions = list[ColumnElement[bool]]


class IncidentService:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def page(
        self, caller: Caller, wanted: IncidentFilter, request: PageRequest
    ) -> IncidentPage | None:
        """Page the incidents, newest first. Returns None if `within` finds nothing."""
        await self._access.incidents.require(caller)
        after = INCIDENTS.start(request, self._limits)
        within = wanted.within and await self._access.lookup.one(caller, wanted.within, ["within"])
        if wanted.within and within is None:
            return None
        where: Conditions = [_I.workspace == caller.workspace]
        where += [_I.opened_at >= wanted.since] if wanted.since else []
        where += [_I.opened_at < wanted.until] if wanted.until else []
        partial_list = PartialList(self._access, caller)
        # The warnings must not depend on whether there are incidents in what cannot be listed.
        await partial_list.whole_tree()
        name_ids = await self._store.read(_read_names, where)
        found = await self._access.graph.by_name_ids(caller, name_ids)
        seen = {id_: it for id_, it in partial_list.drop_failures(found).items() if it}
        where.append(involves(seen))
        if wanted.kinds is not None:
            where += [_I.kind.in_(sorted(wanted.kinds)), among(_I.name_id, seen)]
        if within:
            where.append(involves([id_ for id_, it in seen.items() if _is_within(it, within)]))
        if wanted.owner:
            levels = await self._access.capabilities.owners_by_level(caller, set(seen.values()))
            owned = {e for e, chain in levels.items() if any(str(wanted.owner) in n for n in chain)}
            where.append(involves([id_ for id_, it in seen.items() if it in owned]))
        states = sorted(IncidentState if wanted.states is None else wanted.states)
        on_page = [*where, _I.state.in_(states)]
        if after:
            at = time_in_cursor(after)
            is_older = (_I.opened_at < at) | (tuple_(_I.token) < tuple_(after[1]))
            on_page += [_I.opened_at <= at, is_older]
        counts = await self._store.read(_count_by_state, where)
        following = _shown(*await self._store.read(_read_newest, on_page, request.first + 1), seen)
        partial_list.raise_if_unavailable(following)
        page = INCIDENTS.page(following, request, sum(counts[state] for state in states))
        totals = IncidentTotals(*(counts[state] for state in IncidentState))
        return IncidentPage(**vars(page), warnings=partial_list.warnings, totals=totals)

    async def one(self, caller: Caller, id_: str) -> Incident | None:
        return next(iter(await self.matching(caller, _I.token == id_)), None)

    async def matching(self, caller: Caller, condition: ColumnElement[bool]) -> list[Incident]:
        """Read the visible ones of a few incidents, newest first."""
        await self._access.incidents.require(caller)
        where = [_I.workspace == caller.workspace, condition]
        name_ids = await self._store.read(_read_names, where)
        found = await self._access.graph.by_name_ids(caller, name_ids)
        seen = {id_: entity for id_, it in found.items() if (entity := unwrap(it))}
        where.append(involves(seen))
        return _shown(*await self._store.read(_read_newest, where, None), seen)

    async def affected(
        self, _: Caller, keys: Sequence[tuple[Incident, PageRequest]]
    ) -> list[Page[AffectedDataset]]:
        return [AFFECTED.slice(it.affected, request, self._limits) for it, request in keys]

    async def owners(self, caller: Caller, wanted: Sequence[Incident]) -> list[list[Owner]]:
        """List the owners of each incident's cause, and then those of what it affects."""
        entities = {entity for incident in wanted for entity in incident.entities}
        nearest = await self._access.capabilities.nearest_owners(caller, entities)
        return [list(dict.fromkeys(o for e in it.entities for o in nearest[e])) for it in wanted]

    async def acknowledge(
        self, caller: Caller, id_: str, note: str | None, expected: Expected | None
    ) -> Incident | None:
        """Acknowledge an incident, as someone who may edit its cause or a dataset it affects."""
        self._limits.check("description_characters", len(note or ""), "The note's length")
        if (incident := await self.one(caller, id_)) is None:
            raise NotFound("There is no such incident.", inputPath=["input", "id"])
        checks = [(entity, Capability.EDIT_METADATA) for entity in incident.entities]
        refusals = await self._access.capabilities.refusals(caller, checks)
        if all(refusals):
            unwrap(refusals[0])
        text = (note or "").strip() or None
        await self._store.write(
            incident_writer.acknowledge, incident.row_id, caller.username, text, expected
        )
        return await self.one(caller, id_)


def _is_within(entity: Entity, scope: Entity) -> bool:
    match entity, scope:
        case Table(), Catalog():
            return entity.schema.catalog.urn == scope.urn
        case Table(), Schema():
            return entity.schema.urn == scope.urn
        case DataJob(), DataFlow():
            return entity.flow_id == scope.row_id
    return entity.urn == scope.urn


def _read_names(db: Connection, where: Conditions) -> list[int]:
    affected = select(_D.name_id).join(incidents).where(*where)
    return list(db.scalars(union(select(_I.name_id).where(*where), affected)))


def _count_by_state(db: Connection, where: Conditions) -> dict[str, int]:
    query = select(_I.state, func.count()).where(*where).group_by(_I.state)
    return dict.fromkeys(map(str, IncidentState), 0) | dict(db.execute(query).all())


def _read_newest(
    db: Connection, where: Conditions, count: int | None
) -> tuple[Sequence[Any], Sequence[Any]]:
    """Read incidents, and the rows of their datasets."""
    query = select(incidents).where(*where).order_by(_I.opened_at.desc(), _I.token.desc())
    rows = db.execute(query.limit(count)).all()
    datasets = select(incident_datasets).where(among(_D.incident_id, [row.id for row in rows]))
    return rows, db.execute(datasets.order_by(_D.since)).all()


def _shown(
    rows: Sequence[Any], datasets: Collection[Any], seen: Mapping[int, Entity]
) -> list[Incident]:
    by_incident = grouped(datasets, lambda row: row.incident_id)
    return [_incident(row, by_incident.get(row.id, ()), seen) for row in rows]


def _incident(row: Any, datasets: Sequence[Any], seen: Mapping[int, Entity]) -> Incident:
    affected = {
        dataset.urn: AffectedDataset(dataset, it.since, it.ended_at, _resolution(it))
        for it in datasets
        if isinstance(dataset := seen.get(it.name_id), Dataset)
    }
    times = row.opened_at, row.closed_at
    state, by_name = IncidentState(row.state), sorted(affected.values(), key=AFFECTED.key)
    incident = Incident(row.id, row.token, state, *times, _resolution(row), by_name)
    if cause := seen.get(row.name_id):
        incident.cause, incident.kind = cause, IncidentKind(row.kind)
        incident.run_row_id = row.run_row_id
        if isinstance(cause, Dataset) and (verdict := verdict_of(row.verdict)):
            incident.judged = MonitoredWrite(cause, verdict.write, verdict)
        if row.acknowledged_by:
            given = row.acknowledged_by, row.acknowledged_at, row.note
            incident.acknowledgement = IncidentAcknowledgement(*given)
    return incident


def _resolution(row: Any) -> IncidentResolution | None:
    return IncidentResolution(row.resolution) if row.resolution else None
