"""Reads datasets' health, and changes the settings of their monitors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import AnnotationWriter
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute, Expected, require_as_expected
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Dataset, Entity
from lakegraph.model.errors import Outcome, Unsupported, attempt
from lakegraph.model.limits import Limits
from lakegraph.model.monitors import (
    DatasetHealth,
    Monitor,
    MonitoredWrite,
    MonitorGap,
    MonitorSettings,
    MonitorStatus,
    Write,
)
from lakegraph.model.urn import Ref
from lakegraph.monitors import queue
from lakegraph.monitors.checker import MonitorChecker
from lakegraph.monitors.incidents import IncidentService
from lakegraph.monitors.rows import IS_UNCLOSED, read_monitors, read_unclosed, verdict_of
from lakegraph.monitors.settings import changed, read_settings, settings_of, stored_form
from lakegraph.sources.pipelines import reachable
from lakegraph.store.annotations import current_edit
from lakegraph.store.column_types import among
from lakegraph.store.graph import Vertex, vertices_by_urn
from lakegraph.store.store import Store
from lakegraph.store.tables import entity_names, incident_datasets, incidents
from lakegraph.store.transaction import Transaction


class _Stored(NamedTuple):
    """What the store has for some datasets. The last three are keyed by entity id."""

    vertices: Mapping[str, Vertex]
    settings: Mapping[str, MonitorSettings]
    monitors: Mapping[int, Any]
    # The ids of the open incidents that each entity of the workspace causes, and has a part in.
    causing: Mapping[int, list[int]]
    involved: Mapping[int, list[int]]


@dataclass(eq=False)
class DatasetHealthService:
    _store: Store
    _access: Access
    _entity_resolver: EntityResolver
    _checker: MonitorChecker
    _incidents: IncidentService
    _limits: Limits

    async def of(
        self, caller: Caller, datasets: Sequence[Dataset]
    ) -> list[Outcome[DatasetHealth | None]]:
        await self._access.incidents.require(caller)
        real = await self._access.resolve_foreign(caller, datasets)
        urns = {each.urn for each in real if isinstance(each, Dataset)}
        stored = await self._store.read(_read_stored, caller.workspace, urns)
        above = await self._incidents_upstream(stored)
        own = {v.id: stored.involved.get(v.id, []) for v in stored.vertices.values()}
        ids = {id_ for group in (*own.values(), *above.values()) for id_ in group}
        shown = await self._incidents.matching(caller, among(incidents.c.id, ids)) if ids else []

        def health(dataset: Entity | None) -> DatasetHealth | None:
            if not isinstance(dataset, Dataset):
                return None
            id_ = vertex.id if (vertex := stored.vertices.get(dataset.urn)) else 0
            settings = stored.settings[dataset.urn]
            row = stored.monitors.get(id_)
            if not settings.is_on or (row and row.freshness == MonitorGap.OFF):
                row = None
            return DatasetHealth(
                settings,
                row and row.checked_at,
                *_monitors(dataset, settings, row),
                incidents=[each for each in shown if each.row_id in own.get(id_, ())],
                upstream_incidents=[each for each in shown if each.row_id in above.get(id_, ())],
                has_upstream_trouble=id_ in above,
                is_cause=id_ in stored.causing,
            )

        return [attempt(health, each) for each in real]

    async def set_monitor(
        self, caller: Caller, ref: Ref, given: Mapping[str, Any], expected: Expected | None
    ) -> Entity:
        """Change the given settings, keep the others, and check the dataset at once."""
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        if not isinstance(entity, Dataset):
            raise Unsupported("Only a dataset has monitors.")
        now, resolver = datetime.now(UTC), self._entity_resolver

        def write(tx: Transaction) -> set[int]:
            writer = AnnotationWriter(tx, resolver, caller, entity, Attribute.MONITOR)
            edit = current_edit(writer.stored)
            wanted = changed(current := settings_of(edit and edit.value), given)
            require_as_expected(expected, current, wanted)
            writer.replace(stored_form(wanted))
            return queue.enqueue(tx, [stored_name(tx, resolver, caller.workspace, entity)], now)

        await self._checker.check(now, await self._store.write(write))
        return entity

    async def _incidents_upstream(self, stored: _Stored) -> dict[int, list[int]]:
        """Find the open incidents upstream of each dataset, apart from those that it causes."""
        if not stored.involved:
            return {}
        vertices, limit = list(stored.vertices.values()), self._limits.impact_nodes
        upstreams = await self._access.incidents.upstream_edges(vertices, limit)
        if upstreams is None:
            raise self._limits.exceeded("impact_nodes", "The number of nodes upstream")
        downstreams = grouped_pairs((far, id_) for id_, group in upstreams.items() for far in group)
        starts = grouped_pairs(
            (incident, id_) for id_, group in stored.involved.items() for incident in group
        )
        wanted = {vertex.id for vertex in vertices}

        def below(id_: int) -> Sequence[int]:
            return downstreams.get(id_, ())

        return grouped_pairs(
            (id_, incident)
            for incident, troubled in starts.items()
            for id_ in reachable(chain.from_iterable(map(below, troubled)), below) & wanted
            if incident not in stored.causing.get(id_, ())
        )


def _read_stored(db: Connection, workspace: str, urns: Collection[str]) -> _Stored:
    vertices = vertices_by_urn(db, workspace, urns)
    causes = [(row.entity_id, row.id) for row in read_unclosed(db, workspace)]
    d, n = incident_datasets.c, entity_names.c
    affected = select(n.entity_id, d.incident_id).join_from(incident_datasets, incidents)
    affected = affected.join(entity_names, n.name_id == d.name_id)
    affected = affected.where(incidents.c.workspace == workspace, IS_UNCLOSED, d.ended_at.is_(None))
    return _Stored(
        vertices,
        read_settings(db, workspace, urns),
        read_monitors(db, [vertex.id for vertex in vertices.values()]),
        grouped_pairs(causes),
        grouped_pairs([*causes, *(db.execute(affected).all() if causes else ())]),
    )


def _monitors(dataset: Dataset, settings: MonitorSettings, row: Any) -> tuple[Monitor, Monitor]:
    if row is None:
        unknown = _monitor(MonitorGap.NOT_CHECKED if settings.is_on else MonitorGap.OFF)
        return unknown, unknown
    last = MonitoredWrite(dataset, Write(*row.last_write)) if row.last_write else None
    verdict = verdict_of(row.verdict)
    judged = MonitoredWrite(dataset, verdict.write, verdict) if verdict else None
    return _monitor(row.freshness, row.due_at, last), _monitor(row.volume, None, judged)


def _monitor(
    result: str, due_at: datetime | None = None, judged: MonitoredWrite | None = None
) -> Monitor:
    if result in MonitorGap.__members__:
        return Monitor(MonitorStatus.UNKNOWN, MonitorGap(result), due_at, judged)
    return Monitor(MonitorStatus(result), None, due_at, judged)
