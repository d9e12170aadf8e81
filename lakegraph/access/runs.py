"""Decides who is shown a run's counts and its error message, which both tell of data."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqlalchemy import Connection, select

from lakegraph.access.capabilities import Capabilities
from lakegraph.access.graph import GraphVisibility
from lakegraph.access.posters import PosterConfinement
from lakegraph.access.sql_text import SqlText
from lakegraph.access.tree import Tree
from lakegraph.access.values import ColumnsRead, ValueVisibility
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import DataJob, Entity, Table
from lakegraph.model.errors import Forbidden, Outcome, unwrap
from lakegraph.model.lineage import LineageDirection, Run, RunDataset
from lakegraph.model.paths import folded_path
from lakegraph.store.column_types import among
from lakegraph.store.graph import Vertex, read_neighbours, read_vertices, vertices_by_name_id
from lakegraph.store.snapshot import IS_DATASET
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, relations

WITHHELD = "The error is shown only to those who can read all of the data that its job touches."
_QUOTES = re.compile(r"[\"`\[\]\\]")
_DOTTED_NAME = re.compile(r"[\w$-]+(?:\.[\w$-]+)+")


@dataclass(eq=False)
class RunVisibility:
    _store: Store
    _tree: Tree
    _graph: GraphVisibility
    _posters: PosterConfinement
    _sql: SqlText
    _capabilities: Capabilities
    _values: ValueVisibility

    async def shows_counts(
        self, caller: Caller, counted: Sequence[RunDataset]
    ) -> list[Outcome[bool]]:
        """Apply the rule for quality counts: an owner or steward, whose rows are not filtered.

        No engine guards an external dataset's count, so all the datasets of its run decide.
        """
        checks = [(each.dataset, Capability.EDIT_METADATA) for each in counted]
        refusals = await self._capabilities.refusals(caller, checks)
        readings: dict[RunDataset, ColumnsRead] = {}
        for each, refused in zip(counted, refusals, strict=True):
            deciding = [each.dataset] if isinstance(each.dataset, Table) else each.beside
            if not refused and all(deciding):
                readings[each] = [(table, None) for table in deciding if isinstance(table, Table)]
        answers = await self._values.are_unmasked(caller, list(readings.values()))
        allowed = dict(zip(readings, answers, strict=True))
        return [allowed.get(each, False) for each in counted]

    async def require_error_visible(
        self, caller: Caller, run: Run, dataset_names: Collection[int], text: str
    ) -> None:
        """Apply the rule for SQL text, and more, since a message can quote any value.

        The caller must read, unmasked, every column of each table that the job or the text names.
        """
        # A poster could find out which names are hidden tables, by posting them.
        if await self._posters.applies_to(caller):
            raise Forbidden(WITHHELD)
        vertices = await self._store.read(_jobs_and_datasets, run.job_id, dataset_names)
        touched = list(map(unwrap, (await self._graph.visible_entities(caller, vertices)).values()))
        urns = await self._store.read(_tables_named_in, text)
        named = await self._tree.tables_by_urn(caller, urns)
        if not all(touched := [*touched, *map(named.get, urns)]):
            raise Forbidden(WITHHELD)
        for job in touched:
            if isinstance(job, DataJob):
                await self._sql.read(caller, job)
        if not await self._reads_all_of(caller, touched):
            raise Forbidden(WITHHELD)

    async def _reads_all_of(self, caller: Caller, touched: Collection[Entity | None]) -> bool:
        tables = {each for each in touched if isinstance(each, Table)}
        if not all(map(unwrap, (await self._tree.shows_all_columns(caller, tables)).values())):
            return False
        listed = await self._tree.columns(caller, tables)
        reading: ColumnsRead = [(t, column.name) for t in tables for column in unwrap(listed[t])]
        return unwrap((await self._values.are_unmasked(caller, [reading]))[0])


def _jobs_and_datasets(
    db: Connection, job_name: int, dataset_names: Collection[int]
) -> set[Vertex]:
    """Read a run's job, or its flow's jobs, with the datasets of those and of the run."""
    found = set(vertices_by_name_id(db, [job_name, *dataset_names]).values())
    found.update(read_vertices(db, among(entities.c.flow_id, [each.id for each in found])))
    jobs = [each.id for each in found if each.is_job]
    sides = (LineageDirection.UPSTREAM, LineageDirection.DOWNSTREAM)
    return found.union(vertex for side in sides for _, vertex in read_neighbours(db, jobs, side))


def _tables_named_in(db: Connection, text: str) -> set[str]:
    """Read the URNs of the tables that a text names with their schemas, hidden or not."""
    dotted = _DOTTED_NAME.findall(_QUOTES.sub("", text))
    keys = {folded_path(pair) for name in dotted for pair in pairwise(name.split("."))}
    return set(
        db.scalars(select(relations.c.urn).where(among(relations.c.table_key, keys), IS_DATASET))
    )
