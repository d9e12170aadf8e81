"""What every answer about the graph starts with: a walk from an entity that the caller sees."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.lineage.sources import Sources
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.walking.following import WHOLE, Columns, EveryEdge, Marks
from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.walk import Bounds, Walk
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, Entity, ExternalDataset, Table, Traceable
from lakegraph.model.errors import BadInput, NotFound, unwrap
from lakegraph.model.lineage import SourceWarning
from lakegraph.model.naming import pick, pick_column
from lakegraph.model.paths import split_name
from lakegraph.store.graph import Vertex, vertices_by_any_urn, vertices_by_urn
from lakegraph.store.reported_columns import read_reported_columns
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, current_revision

T = TypeVar("T")
RETRIES = 2


class Start(NamedTuple):
    root: Traceable
    # None follows the whole of it.
    column: tuple[str, ...] | None = None
    # Nothing tells whether the dataset has that column.
    is_unverified: bool = False

    def walk(self, graph: Graph, caller: Caller, bounds: Bounds, tables: EveryEdge) -> Walk | None:
        """None for a table that no source has mentioned."""
        vertex = find_vertices(graph.db, caller.workspace, [self.root]).get(self.root)
        if vertex is None:
            return None
        marks: Marks = frozenset({self.column}) if self.column else WHOLE
        walk = Walk(vertex, bounds, Columns() if self.column else tables, marks)
        walk.run(graph)
        return walk


class Walker:
    def __init__(self, store: Store, access: Access, views: ViewLineage, sources: Sources) -> None:
        self._store = store
        self._access = access
        self._views = views
        self._sources = sources

    async def start(
        self, caller: Caller, root: Traceable, column: str | None, at: datetime | None = None
    ) -> Start:
        """A column that is not there is an error: a slip of the hand must not look harmless."""
        if column is None:
            return Start(root)
        if not isinstance(root, Dataset):
            raise BadInput("Only a dataset has a `column` to start from.", ["column"])
        try:
            parts = split_name(column)
        except BadInput as error:
            raise error.under("column") from None
        columns = unwrap((await self._access.tree.columns(caller, [root]))[root])
        if found := pick_column(columns, parts) or pick(columns, column):
            return Start(root, found.parts)
        if isinstance(root, ExternalDataset) and (
            at or not await self._store.read(read_reported_columns, [root.row_id])
        ):
            return Start(root, parts, is_unverified=True)
        raise NotFound("The dataset has no such column that you can see.", inputPath=["column"])

    async def read(self, caller: Caller, at: datetime | None, query: Callable[[Graph], T]) -> T:
        await self._views.catch_up(caller.workspace)
        is_absent = self._access.reserved.holds
        return await self._store.read(lambda db: query(Graph(db, is_absent, at)))

    async def settled(self, answer: Callable[[], Awaitable[T]]) -> T:
        """Asking the engine can bring in a new table, which can merge nodes: then answer again."""
        before = await self._store.read(current_revision, Revision.SNAPSHOT)
        for _ in range(RETRIES):
            answered = await answer()
            after = await self._store.read(current_revision, Revision.SNAPSHOT)
            if after == before:
                return answered
            before = after
        return await answer()

    async def warnings(self, caller: Caller) -> list[SourceWarning]:
        def read(db: Connection, workspace: str) -> list[SourceWarning]:
            return [*self._views.warnings(db, workspace), *self._sources.warnings(db, workspace)]

        return await self._store.read(read, caller.workspace)

    async def require_source(self, caller: Caller, name: str) -> None:
        """A slip in its name must not look like a project with no lineage."""
        if not await self._store.read(self._sources.is_known, caller.workspace, name):
            raise NotFound("This workspace has no source of that name.", inputPath=["source"])

    async def reveal(
        self, caller: Caller, vertices: Collection[Vertex], root: tuple[int, Entity] | None = None
    ) -> dict[int, Entity | None]:
        """An outage is an error: a node that cannot be judged must not look restricted."""
        known = dict([root] if root else [])
        found = await self._access.graph.reveal(caller, [v for v in vertices if v.id not in known])
        return {v.id: known.get(v.id) or unwrap(found[v.id]) for v in vertices}


def find_vertices(
    db: Connection, workspace: str, entities: Sequence[Entity]
) -> dict[Entity, Vertex]:
    """An entity may have merged since it was looked up. A table's URN is never another's."""
    tables = {entity.urn for entity in entities if isinstance(entity, Table)}
    others = {entity.urn for entity in entities} - tables
    found = vertices_by_urn(db, workspace, tables) if tables else {}
    found |= vertices_by_any_urn(db, workspace, others) if others else {}
    return {entity: found[entity.urn] for entity in entities if entity.urn in found}
