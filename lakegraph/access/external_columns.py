"""Decides which columns of an external dataset a caller sees.

Those that a source reported are visible to the whole workspace. One that the gateway inferred may
have its name from a table's hidden column, so only callers who see its origins see it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from lakegraph.access.granted_columns import GrantedColumns
from lakegraph.access.graph import GraphVisibility
from lakegraph.access.parsed_jobs import ParsedJobs
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, ExternalDataset, Field, Table
from lakegraph.model.errors import LakegraphError, Outcome, attempt, unwrap
from lakegraph.platforms import column_fold
from lakegraph.store.column_mentions import (
    INFERRED_ORIGINS,
    KNOWN_COLUMNS,
    InferredColumn,
    KnownColumns,
    read_known_columns,
)
from lakegraph.store.graph_cache import EXTERNAL_DATASET_IDS, cached_vertices
from lakegraph.store.store import Store

# By a table's entity id: its columns that the caller sees, in lower case.
_VisibleNames = dict[int, Outcome[set[str]]]
_Feeds = Mapping[InferredColumn, Collection[InferredColumn]]


class VisibleFields(NamedTuple):
    reported: Sequence[Field]
    # Those that only lineage names.
    named: Sequence[Field]


@dataclass(eq=False)
class ExternalColumns:
    """Lists external datasets' columns, tracing each inferred one to its origins."""

    _store: Store
    _granted_columns: GrantedColumns
    _graph: GraphVisibility
    _parsed_jobs: ParsedJobs

    def __post_init__(self) -> None:
        self._store.preloaded[KNOWN_COLUMNS] = EXTERNAL_DATASET_IDS

    async def columns(
        self, caller: Caller, datasets: Collection[ExternalDataset]
    ) -> dict[ExternalDataset, Outcome[list[Column]]]:
        """List each dataset's latest full schema or, with none, the columns that are named.

        Documented columns come first, then those that only lineage names.
        """
        found = await self.fields(caller, datasets)
        return {d: attempt(partial(_columns, d), fields) for d, fields in found.items()}

    async def fields(
        self, caller: Caller, datasets: Collection[ExternalDataset]
    ) -> dict[ExternalDataset, Outcome[VisibleFields]]:
        """List what `columns` would, as plain fields."""
        known = await self._store.cached(KNOWN_COLUMNS, [dataset.row_id for dataset in datasets])
        shown = await self._visible_mentions(caller, datasets, known)
        build = {d: partial(_fields, d, known[d.row_id].reported) for d in shown}
        return {dataset: attempt(build[dataset], names) for dataset, names in shown.items()}

    async def withheld(
        self, caller: Caller, datasets: Collection[ExternalDataset]
    ) -> dict[ExternalDataset, Outcome[set[str]]]:
        """Find the folded names that lineage has ever given each, and the caller must not see."""
        ids = {dataset.row_id for dataset in datasets}
        known = await self._store.read(read_known_columns, ids, with_past=True)

        def others(dataset: ExternalDataset, shown: Collection[str]) -> set[str]:
            fold = column_fold(dataset.platform)
            return {fold(m.name) for m in known[dataset.row_id].mentions} - set(map(fold, shown))

        shown = await self._visible_mentions(caller, datasets, known)
        return {dataset: attempt(partial(others, dataset), shown[dataset]) for dataset in shown}

    async def _visible_mentions(
        self,
        caller: Caller,
        datasets: Collection[ExternalDataset],
        known: Mapping[int, KnownColumns],
    ) -> dict[ExternalDataset, Outcome[set[str]]]:
        """Judge each mention alone, so that adding one reveals nothing about the others."""
        all_mentions = [each for columns in known.values() for each in columns.mentions]
        jobs = {each.parsed_job for each in all_mentions if each.parsed_job}
        withheld_jobs = await self._parsed_jobs.withheld(caller, jobs)
        usable = (each for each in all_mentions if each.parsed_job not in withheld_jobs)
        leads = {lead for each in usable for lead in each.origins}
        hidden = await self._hidden_columns(caller, leads, {dataset.row_id for dataset in datasets})

        def names(dataset: ExternalDataset) -> set[str]:
            return {
                each.name
                for each in known[dataset.row_id].mentions
                if each.parsed_job not in withheld_jobs
                and not any(unwrap(hidden.get(lead, False)) for lead in each.origins)
            }

        return {dataset: attempt(names, dataset) for dataset in datasets}

    async def _hidden_columns(
        self, caller: Caller, columns: Collection[InferredColumn], external: Collection[int]
    ) -> dict[InferredColumn, Outcome[bool]]:
        """Find those that are a table's hidden column, or come from one through any chain."""
        feeds, table_columns, listed = await self._trace(caller, columns, external)
        hidden: dict[InferredColumn, Outcome[bool]] = {}
        for column in table_columns:
            if isinstance(names := listed[column.entity_id], LakegraphError):
                hidden[column] = names
            elif column.name not in names:
                hidden[column] = True
        downstream = defaultdict[InferredColumn, list[InferredColumn]](list)
        for column, origins in feeds.items():
            # The name is no secret where a table's visible column gives it too.
            namesakes = (origin for origin in origins if origin.name == column.name)
            if not any(each in table_columns and each not in hidden for each in namesakes):
                for origin in origins:
                    downstream[origin].append(column)
        # Hidden columns spread first, so that a failure matters only where nothing settles it.
        waiting = sorted(hidden, key=lambda column: hidden[column] is True)
        while waiting:
            origin = waiting.pop()
            for column in downstream.pop(origin, ()):
                if column not in hidden:
                    hidden[column] = hidden[origin]
                    waiting.append(column)
        return hidden

    async def _trace(
        self, caller: Caller, columns: Collection[InferredColumn], external: Collection[int]
    ) -> tuple[_Feeds, set[InferredColumn], _VisibleNames]:
        """Follow columns upstream. Returns the links, the columns of tables, and those tables."""
        feeds: dict[InferredColumn, Collection[InferredColumn]] = {}
        table_columns, tables, visited = set[InferredColumn](), _VisibleNames(), set(external)
        while columns:
            if new := {column.entity_id for column in columns} - visited:
                tables |= await self._visible_names(caller, new)
                visited |= new
            table_columns.update(column for column in columns if column.entity_id in tables)
            others = [column for column in columns if column.entity_id not in tables]
            into = await self._store.cached(INFERRED_ORIGINS, {c.entity_id for c in others})
            feeds |= {column: into[column.entity_id].get(column, ()) for column in others}
            columns = {o for column in others for o in feeds[column] if o not in feeds}
        return feeds, table_columns, tables

    async def _visible_names(self, caller: Caller, ids: Collection[int]) -> _VisibleNames:
        """List each table's visible columns. A dataset that is shown as external is left out."""
        vertices = [v for v in (await cached_vertices(self._store, ids)).values() if v.is_governed]
        found = await self._graph.visible_entities(caller, vertices)
        tables = [each for each in found.values() if isinstance(each, Table)]
        columns = await self._granted_columns.columns(caller, tables)
        names = _VisibleNames()
        for id_, each in found.items():
            if isinstance(each, Table):
                names[id_] = attempt(_lowered, columns[each])
            elif not isinstance(each, ExternalDataset):
                names[id_] = each if isinstance(each, LakegraphError) else set()
        return names


def _lowered(columns: Iterable[Column]) -> set[str]:
    return {column.name.lower() for column in columns}


def _fields(
    dataset: ExternalDataset, reported: Sequence[Field], named: Iterable[str]
) -> VisibleFields:
    fold = column_fold(dataset.platform)
    others = {fold(name): name for name in sorted(named)}
    return VisibleFields(reported, [Field(others[key], None) for key in sorted(others)])


def _columns(dataset: ExternalDataset, fields: VisibleFields) -> list[Column]:
    reported = [Column.of(dataset, field, at) for at, field in enumerate(fields.reported, 1)]
    return reported + [Column.of(dataset, field, None) for field in fields.named]
