"""Decides which incidents a caller sees, and how much of each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, select

from lakegraph.access.graph import GraphVisibility
from lakegraph.access.posters import PosterConfinement
from lakegraph.model.caller import Caller
from lakegraph.model.errors import Forbidden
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

    async def require(self, caller: Caller) -> None:
        """Refuse a poster, who could hang a dataset below a guessed name and watch its incident."""
        if await self._posters.applies_to(caller):
            raise Forbidden(
                "You post lineage and have hidden tables, so you are shown no incidents."
            )

    async def upstream_edges(
        self, vertices: Sequence[Vertex], limit: int
    ) -> dict[int, list[int]] | None:
        """Read the edges along which trouble is told, through hidden entities too.

        Returns None if there are too many.
        """
        edges: dict[int, list[int]] = {}
        level = {vertex.id for vertex in vertices}
        while level:
            found = await self._graph.neighbours(level, LineageDirection.UPSTREAM)
            edges |= {id_: [far.id for far in found.get(id_, ())] for id_ in level}
            level = {far.id for group in found.values() for far in group} - edges.keys()
            if len(edges) > limit:
                return None
        return edges


def involves(name_ids: Collection[int]) -> ColumnElement[bool]:
    """Build the condition for the incidents that one of these names causes or is affected by."""
    affecting = select(_D.incident_id).where(among(_D.name_id, name_ids))
    return among(_I.name_id, name_ids) | _I.id.in_(affecting)
