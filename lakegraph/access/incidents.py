"""Decides which incidents a caller sees, and how much of each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select

from lakegraph.access.graph import GraphVisibility
from lakegraph.access.posters import PosterConfinement
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity
from lakegraph.model.errors import unwrap
from lakegraph.model.lineage import LineageDirection
from lakegraph.store.column_types import among
from lakegraph.store.graph import Vertex
from lakegraph.store.tables import incident_datasets, incidents

_D, _I = incident_datasets.c, incidents.c


@dataclass(eq=False)
class IncidentVisibility:
    """An incident is visible with its cause, or with any dataset that it affects."""

    _graph: GraphVisibility
    _posters: PosterConfinement

    async def condition(self, caller: Caller, seen: Mapping[int, Entity]) -> ColumnElement[bool]:
        """Build the condition for the incidents that are visible through these names."""
        if await self._posters.applies_to(caller):
            # A poster could hang a dataset below a guessed name, and see whose incident it joins.
            return among(_I.name_id, seen)
        return involves(seen)

    async def upstream_edges(
        self, caller: Caller, vertices: Sequence[Vertex], limit: int
    ) -> dict[int, list[int]] | None:
        """Read the edges along which the caller is told of trouble. None if there are too many.

        They pass through hidden entities, as lineage does, except for a poster.
        """
        is_confined = await self._posters.applies_to(caller)
        edges: dict[int, list[int]] = {}
        level = {vertex.id for vertex in vertices}
        while level:
            found = await self._graph.neighbours(level, LineageDirection.UPSTREAM)
            shown: Mapping[int, Any] = {far.id: far for group in found.values() for far in group}
            if is_confined:
                entities = await self._graph.visible_entities(caller, list(shown.values()))
                shown = {id_: entity for id_, entity in entities.items() if unwrap(entity)}
            edges |= {id_: [v.id for v in found.get(id_, ()) if v.id in shown] for id_ in level}
            level = {id_ for id_ in shown if id_ not in edges}
            if len(edges) > limit:
                return None
        return edges


def involves(name_ids: Collection[int]) -> ColumnElement[bool]:
    """Build the condition for the incidents that one of these names causes or is affected by."""
    affecting = select(_D.incident_id).where(among(_D.name_id, name_ids))
    return among(_I.name_id, name_ids) | _I.id.in_(affecting)
