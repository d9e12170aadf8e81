"""Decides whether a caller may see where a statement is. A file is often named after a table."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func

from lakegraph.access.external_columns import ExternalColumns
from lakegraph.access.graph import GraphVisibility
from lakegraph.access.names_in_text import letters_of, spells_out, word_runs
from lakegraph.access.paths import PathFinder
from lakegraph.access.tree import Tree
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, ExternalDataset, Field, Table, with_members
from lakegraph.model.errors import split_errors, unwrap
from lakegraph.store.column_types import among
from lakegraph.store.graph import keyed_vertices, named_vertices
from lakegraph.store.snapshot import read_columns, read_listings
from lakegraph.store.store import Store
from lakegraph.store.tables import entity_names, relations

_SEPARATORS = "_- .$#"


class StatementLocation(NamedTuple):
    """Where a statement is, such as a file and line."""

    text: str
    # The name id of the job or model that has the statement, if one does.
    within_id: int | None


@dataclass(eq=False)
class LocationVisibility:
    """Checks locations. An engine's failure counts as hidden, or it would reveal a real name."""

    _store: Store
    _tree: Tree
    _paths: PathFinder
    _graph: GraphVisibility
    _external_columns: ExternalColumns

    async def visible(
        self, caller: Caller, locations: Collection[StatementLocation], about: Dataset
    ) -> set[StatementLocation]:
        """Keep the places that are in nothing hidden, and whose words spell no hidden name.

        The names are those of catalogs, schemas and tables, and of the columns of `about`.
        """
        if not locations:
            return set()
        words = set[str]().union(*(word_runs(location.text) for location in locations))
        hidden = await self._hidden_names(caller, words) | await self._hidden_columns(caller, about)
        within_ids = {each.within_id for each in locations if each.within_id}
        seen = await self._visible_name_ids(caller, within_ids)
        harmless = (location for location in locations if not spells_out(location.text, hidden))
        return {each for each in harmless if not each.within_id or each.within_id in seen}

    async def _hidden_names(self, caller: Caller, words: Collection[str]) -> set[str]:
        """Find the words that name a hidden catalog, schema or table, and no visible one."""
        known = await self._tree.containers()
        catalogs = [each for each in known.catalogs if letters_of(each.name) in words]
        schemas = [each for each in known.by_id.values() if letters_of(each.name) in words]
        listings = await self._store.read(read_listings, among(_table_letters(), words))
        paths = {listing.path for listing in listings if not listing.is_removed}
        tables = await self._paths.find_tables(caller, paths)
        seen = [path.table for path, table in tables.items() if isinstance(table, Table)]
        if catalogs or schemas:
            by_engine, _ = split_errors(await self._tree.catalogs_by_engine(caller))
            listed = [catalog for group in by_engine.values() for catalog in group]
            catalog_ids = {schema.catalog.row_id for schema in schemas}
            parents = [catalog for catalog in listed if catalog.row_id in catalog_ids]
            by_catalog, _ = split_errors(await self._tree.schemas(caller, parents))
            seen += [catalog.name for catalog in listed]
            seen += [schema.name for group in by_catalog.values() for schema in group]
        names = [*(c.name for c in catalogs), *(s.name for s in schemas)]
        return _folded([*names, *(path.table for path in tables)]) - _folded(seen)

    async def _hidden_columns(self, caller: Caller, dataset: Dataset) -> set[str]:
        if isinstance(dataset, ExternalDataset):
            return unwrap((await self._external_columns.withheld(caller, [dataset]))[dataset])
        listed, _ = split_errors(await self._tree.columns(caller, [dataset]))
        stored = (await self._store.read(read_columns, [dataset.row_id]))[dataset.row_id]
        seen = (column.name for column in with_members(listed.get(dataset, ())))
        return _folded(_field_names(column.field for column in stored)) - _folded(seen)

    async def _visible_name_ids(self, caller: Caller, name_ids: Collection[int]) -> set[int]:
        key = entity_names.c.name_id
        query = named_vertices(key).where(among(key, name_ids))
        vertices = dict(await self._store.read(keyed_vertices, query))
        found = await self._graph.visible_entities(caller, vertices.values())
        return {name_id for name_id, vertex in vertices.items() if unwrap(found[vertex.id])}


def _table_letters() -> ColumnElement[Any]:
    """Compute `letters_of` a table's name in SQL."""
    letters: ColumnElement[Any] = relations.c.folded_name
    for separator in _SEPARATORS:
        letters = func.replace(letters, separator, "")
    return letters


def _folded(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}


def _field_names(fields: Iterable[Field]) -> Iterator[str]:
    for field in fields:
        yield field.name
        yield from _field_names(field.members)
