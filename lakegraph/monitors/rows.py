"""Reads the stored monitors and open incidents, by the entities that their names belong to."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import EntityKind
from lakegraph.model.monitors import IncidentState, VolumeVerdict, Write
from lakegraph.store.column_types import among
from lakegraph.store.tables import entities, entity_names, incidents, monitors

IS_UNCLOSED = incidents.c.state.in_([IncidentState.OPEN, IncidentState.ACKNOWLEDGED])
_N = entity_names.c
_MONITORS = (
    select(_N.entity_id, *(column for column in monitors.c if column.name != "history"))
    .join_from(monitors, entity_names, _N.name_id == monitors.c.name_id)
    .where(among(_N.entity_id))
    .order_by(monitors.c.id.desc())
)
_NAMES = select(_N.entity_id, _N.name_id).where(among(_N.entity_id))


def read_monitors(db: Connection, entity_ids: Collection[int]) -> dict[int, Any]:
    """Read the row that is checked for each of these datasets, without its history."""
    return {row.entity_id: row for row in db.execute(_MONITORS, {"keys": entity_ids})}


def read_name_ids(db: Connection, entity_ids: Collection[int]) -> dict[int, list[int]]:
    return grouped_pairs(db.execute(_NAMES, {"keys": entity_ids}).all())


def read_unclosed(db: Connection, workspace: str) -> list[Any]:
    """Read the incidents that are not closed, oldest first, each with its cause's `entity_id`."""
    query = select(incidents, _N.entity_id).join(entity_names, _N.name_id == incidents.c.name_id)
    query = query.join(entities, entities.c.id == _N.entity_id)
    query = query.where(incidents.c.workspace == workspace, IS_UNCLOSED)
    query = query.where(entities.c.kind != EntityKind.DATA_FLOW)
    return list(db.execute(query.order_by(incidents.c.id)))


def verdict_of(stored: Any) -> VolumeVerdict | None:
    return VolumeVerdict(Write(*stored[0]), *stored[1:]) if stored else None


def verdict_json(verdict: VolumeVerdict | None) -> list[Any] | None:
    return [list(verdict.write), *verdict[1:]] if verdict else None
