"""Decides which columns of an external dataset a caller sees.

Those that a source reported are visible to the whole workspace. One that the gateway inferred may
have its name from a table's hidden column, so only callers who see its origins see it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from lakegraph.access.graph import GraphVisibility
from lakegraph.access.parsed_jobs import ParsedJobs
from lakegraph.access.tree import Tree
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, ExternalDataset, Field, Table
from lakegraph.model.errors import LakegraphError, Outcome, attempt, unwrap
from lakegraph.platforms import column_fold
from lakegraph.store.column_mentions import INFERRED_ORIGINS, InferredColumn, Mention, read_mentions
from lakegraph.store.column_types import among
from lakegraph.store.graph import read_vertices
from lakegraph.store.names import Fact, read_reported_columns
from lakegraph.store.store import Store
from lakegraph.store.tables import entities

_Fields = Mapping[int, Sequence[Field]]
_Mentions = Mapping[int, Collection[Mention]]
# By a table's entity id: its columns that the caller sees, in lower case.
_VisibleNames = dict[int, Outcome[set[str]]]
_Feeds = Mapping[InferredColumn, Collection[InferredColumn]]


@dataclass(eq=False)
class ExternalColumns:
    """Lists external datasets' columns, tracing each inferred one to its origins."""

    _store: Store
    _tree: Tree
    _graph: GraphVisibility
    _parsed_jobs: ParsedJobs

    async def columns(
        self, caller: Caller, datasets: Collection[ExternalDataset]
    ) -> dict[ExternalDataset, Outcome[list[Column]]]:
        """List each dataset's latest full schema or, with none, the columns that are named.

        Documented columns come first, then those that only lineage names.
        """
        fields, mentions = await self._store.read(_read_columns, datasets, with_past=False)
        shown = await self._visible_mentions(caller, datasets, mentions)
        build = {d: partial(_build_columns, d, fields.get(d.row_id, ())) for d in shown}
        return {dataset: attempt(build[dataset], names) for dataset, names in shown.items()}

    async def withheld(
        self, caller: Caller, datasets: Collection[ExternalDataset]
    ) -> dict[ExternalDataset, Outcome[set[str]]]:
        """Find the folded names that lineage has ever given each, and the caller must not see."""
        _, mentions = await self._store.read(_read_columns, datasets, with_past=True)

        def others(dataset: ExternalDataset, shown: Collection[str]) -> set[str]:
            fold = column_fold(dataset.platform)
            return {fold(each.name) for each in mentions[dataset.row_id]} - set(map(fold, shown))

        shown = await self._visible_mentions(caller, datasets, mentions)
        return {dataset: attempt(partial(others, dataset), shown[dataset]) for dataset in shown}

    async def _visible_mentions(
        self, caller: Caller, datasets: Collection[ExternalDataset], mentions: _Mentions
    ) -> dict[ExternalDataset, Outcome[set[str]]]:
        """Judge each mention alone, so that adding one reveals nothing about the others."""
        all_mentions = [each for group in mentions.values() for each in group]
        jobs = {each.parsed_job for each in all_mentions if each.parsed_job}
        withheld_jobs = await self._parsed_jobs.withheld(caller, jobs)
        usable = (each for each in all_mentions if each.parsed_job not in withheld_jobs)
        leads = {lead for each in usable for lead in each.origins}
        hidden = await self._hidden_columns(caller, leads, {dataset.row_id for dataset in datasets})

        def names(dataset: ExternalDataset) -> set[str]:
            return {
                each.name
                for each in mentions.get(dataset.row_id, ())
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
        where = among(entities.c.id, ids) & entities.c.is_governed
        vertices = await self._store.read(read_vertices, where)
        found = await self._graph.visible_entities(caller, vertices)
        tables = [each for each in found.values() if isinstance(each, Table)]
        columns = await self._tree.columns(caller, tables)
        names = _VisibleNames()
        for id_, each in found.items():
            if isinstance(each, Table):
                names[id_] = attempt(_lowered, columns[each])
            elif not isinstance(each, ExternalDataset):
                names[id_] = each if isinstance(each, LakegraphError) else set()
        return names


def _lowered(columns: Iterable[Column]) -> set[str]:
    return {column.name.lower() for column in columns}


def _read_columns(
    db: Connection, datasets: Collection[ExternalDataset], *, with_past: bool
) -> tuple[_Fields, _Mentions]:
    """Read the reported columns, and the mentions of other columns.

    A dataset with a full schema has no other columns now, so it has mentions only `with_past`.
    """
    ids = {dataset.row_id for dataset in datasets}
    fields = read_reported_columns(db, ids)
    if unknown := ids - fields.keys():
        fields |= read_reported_columns(db, unknown, Fact.SOME_COLUMNS)
    wanted = ids if with_past else unknown
    mentions = read_mentions(db, wanted, with_past=with_past) if wanted else {}
    folds: dict[int, Callable[[str], str]] = {d.row_id: column_fold(d.platform) for d in datasets}
    for id_, found in mentions.items():
        reported = {folds[id_](field.name) for field in fields.get(id_, ())}
        mentions[id_] = {each for each in found if folds[id_](each.name) not in reported}
    return fields, mentions


def _build_columns(
    dataset: ExternalDataset, fields: Iterable[Field], named: Iterable[str]
) -> list[Column]:
    fold = column_fold(dataset.platform)
    others = {fold(name): name for name in sorted(named)}
    reported = [Column.of(dataset, field, position) for position, field in enumerate(fields, 1)]
    return reported + [Column.of(dataset, Field(others[key], None), None) for key in sorted(others)]
