"""Decides which columns a caller sees where the gateway's own grants decide, with no engine call.

Grants go by names, so they apply to the snapshot as they do to the engine's listing. The answer
differs only for a table that has changed since it was last described, and never has a name that
the grants hide. It is for work that spans many tables, such as a search.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias, cast

from pyroaring import FrozenBitMap
from sqlalchemy import Connection

from lakegraph.access.tree import Tree
from lakegraph.connectors.engine import AppliesGrants
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Field, Readability, Table
from lakegraph.model.errors import Outcome
from lakegraph.model.grants import Grant, is_hidden, shown_tables
from lakegraph.model.idset import IdSet
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.search_index import NO_DOCUMENTS, ColumnPostings, Documents, union, weigh
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.store.tree_queries import COLUMNS, CONTAINERS, TABLE_IDS
from lakegraph.topology.router import Router

# The `hide_columns` of a grant.
Patterns: TypeAlias = tuple[str, ...]
# The ids of tables, by the patterns of a grant that covers them.
_Covered: TypeAlias = Mapping[Patterns, Documents]
_CatalogGrants: TypeAlias = tuple[int, tuple[Grant, ...]]


class GrantedTables:
    """The tables in which grants decide one caller's columns."""

    def __init__(self, covered: _Covered) -> None:
        self._covered = covered
        self.ids = union(covered.values())
        # Those that a grant shows with all their columns.
        self.whole = covered.get((), NO_DOCUMENTS)

    def showing(self, postings: ColumnPostings) -> Documents:
        """Find the tables in which the caller sees one of the columns that the postings name."""
        for patterns in self._covered.keys() - postings.shown.keys():
            named = postings.by_name.items()
            shown = (ids for name, ids in named if not is_hidden(patterns, Field(name, None)))
            postings.shown[patterns] = union(shown) if patterns else postings.named
        return union(postings.shown[patterns] & ids for patterns, ids in self._covered.items())

    def shows(self, table_id: int, name: str) -> bool:
        """Tell whether the caller sees a column that has no members."""
        return _is_shown(self.patterns_of(table_id), Field(name, None))

    def patterns_of(self, table_id: int) -> frozenset[Patterns]:
        return frozenset(patterns for patterns, ids in self._covered.items() if table_id in ids)


@dataclass(eq=False)
class GrantedColumns:
    """Applies a caller's grants to the snapshot, in tables that were listed for the caller."""

    _store: Store
    _router: Router
    _tree: Tree

    def __post_init__(self) -> None:
        self._covered = CachedQuery(
            Revision.SNAPSHOT, self._read_covered, lambda each: 300 + sum(map(weigh, each.values()))
        )

    async def tables(self, caller: Caller, catalogs: Iterable[Catalog]) -> GrantedTables:
        keys = [(c.row_id, grants) for c in catalogs if (grants := self._grants(caller, c))]
        found = (await self._store.cached(self._covered, keys)).values()
        by_patterns = defaultdict[Patterns, list[Documents]](list)
        for covered in found:
            for patterns, ids in covered.items():
                by_patterns[patterns].append(ids)
        return GrantedTables({patterns: union(sets) for patterns, sets in by_patterns.items()})

    async def columns(
        self, caller: Caller, tables: Collection[Table]
    ) -> dict[Table, Outcome[list[Column]]]:
        """List each table's columns. The engine is asked only where grants do not decide."""
        granted = await self.tables(caller, {table.schema.catalog for table in tables})
        decided = {
            t for t in tables if t.row_id in granted.ids and t.readability is Readability.READABLE
        }
        found = await self._tree.columns(caller, [each for each in tables if each not in decided])
        stored = await self._store.cached(COLUMNS, [table.row_id for table in decided])
        for table in decided:
            columns, by_grant = stored[table.row_id], granted.patterns_of(table.row_id)
            shown = (id_ for id_, field in columns.stored if _is_shown(by_grant, field))
            found[table] = columns.shown(table, columns.ids if () in by_grant else IdSet.of(shown))
        return found

    async def hidden_names(self, user: Caller, tables: Collection[Table]) -> dict[Table, set[str]]:
        """Name the columns that grants hide in some listed tables. Never show them to that user."""
        granted = await self.tables(user, {table.schema.catalog for table in tables})
        partly = [table for table in tables if table.row_id not in granted.whole]
        stored = await self._store.cached(COLUMNS, [table.row_id for table in partly])
        is_shown, hidden = cache(_is_shown), {}
        for table in partly:
            by_grant, columns = granted.patterns_of(table.row_id), stored[table.row_id].stored
            hidden[table] = {field.name for _, field in columns if not is_shown(by_grant, field)}
        return hidden

    def are_decided_in(self, workspace: str, catalog: Catalog) -> bool:
        """Tell whether grants and the snapshot are enough to decide a catalog's columns."""
        if not self._router.serving(workspace, catalog):
            return False
        route = self._router.route(workspace, catalog)
        # Another engine's description may lack the nested fields that a grant hides a column for.
        return route.is_source and isinstance(route.engine.client, AppliesGrants)

    def _grants(self, caller: Caller, catalog: Catalog) -> tuple[Grant, ...]:
        if not self.are_decided_in(caller.workspace, catalog):
            return ()
        engine, name, _ = self._router.route(caller.workspace, catalog)
        return tuple(cast("AppliesGrants", engine.client).grants_of(caller, name))

    def _read_covered(
        self, db: Connection, keys: Collection[_CatalogGrants]
    ) -> Mapping[_CatalogGrants, _Covered]:
        return {key: self._covered_by(db, *key) for key in keys}

    def _covered_by(self, db: Connection, catalog_id: int, grants: Sequence[Grant]) -> _Covered:
        schemas = self._store.cached_in(db, CONTAINERS, [None])[None].by_catalog.get(catalog_id, ())
        tables = self._store.cached_in(db, TABLE_IDS, [schema.row_id for schema in schemas])
        if len({grant.hide_columns for grant in grants}) == 1:
            # Whichever of them a table was listed by, it hides the same.
            return {grants[0].hide_columns: union(each.ids.bitmap for each in tables.values())}
        covered = defaultdict[Patterns, list[int]](list)
        for schema in schemas:
            ids = tables[schema.row_id].by_name
            for grant in grants:
                names = shown_tables([grant], schema.name, list(ids))
                covered[grant.hide_columns] += map(ids.__getitem__, names)
        return {patterns: FrozenBitMap(ids) for patterns, ids in covered.items()}


def _is_shown(by_grant: Iterable[Patterns], column: Field) -> bool:
    return any(not patterns or not is_hidden(patterns, column) for patterns in by_grant)
