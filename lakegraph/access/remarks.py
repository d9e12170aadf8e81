"""Filters what a sync reported about its input, so that an admin reads no hidden name."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from lakegraph.access.graph import GraphVisibility
from lakegraph.model.caller import Caller
from lakegraph.model.errors import split_errors
from lakegraph.model.health import Remark, SyncStatus
from lakegraph.store.graph import Vertex, vertices_by_name_id
from lakegraph.store.names import Name, find_names
from lakegraph.store.store import Store

_WITHHELD = Remark("The cause names something that you do not see. The server's log has it.")


async def with_visible_remarks(
    store: Store, graph: GraphVisibility, caller: Caller, statuses: Sequence[SyncStatus]
) -> list[SyncStatus]:
    named = {Name(*name) for each in statuses for remark in each.remarks for name in remark.about}
    vertices = await store.read(_vertices_named, caller.workspace, named) if named else {}
    found = await graph.visible_entities(caller, set(vertices.values()))
    # Health must answer while an engine is down.
    decided, _ = split_errors(found)
    seen = {name for name, vertex in vertices.items() if decided.get(vertex.id)}

    def filtered(status: SyncStatus) -> SyncStatus:
        shown = [r for r in status.remarks if all(Name(*name) in seen for name in r.about)]
        is_unexplained = status.problems and all(remark.is_minor for remark in shown)
        return replace(status, remarks=(*shown, *([_WITHHELD] if is_unexplained else ())))

    return list(map(filtered, statuses))


def _vertices_named(db: Connection, workspace: str, wanted: Collection[Name]) -> dict[Name, Vertex]:
    ids = find_names(db, workspace, wanted)
    by_id = vertices_by_name_id(db, ids.values())
    return {name: by_id[id_] for name, id_ in ids.items() if id_ in by_id}
