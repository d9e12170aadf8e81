"""Finds the entities that bulk edits name, and suggests a name for one that is not found."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial

from lakegraph.access.access import Access
from lakegraph.access.paths import Found
from lakegraph.model.bulk_edits import EditTarget
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Dataset, Entity, Schema
from lakegraph.model.errors import (
    LakegraphError,
    NotFound,
    Outcome,
    attempt,
    split_errors,
    unwrap,
)
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name
from lakegraph.model.urn import DEFAULT_ENV, DatasetUrn, Ref

# Comparing a name with all its siblings is slow, and nobody reads more suggestions than this.
MOST_SUGGESTIONS = 100
TABLE_DEPTH = 3


def nearest_name(name: str, candidates: Collection[str]) -> str | None:
    by_fold = {each.casefold(): each for each in candidates}
    return next((by_fold[it] for it in get_close_matches(name[:200].casefold(), by_fold, 1)), None)


class Locator:
    """Looks up targets for one caller, in batches. A hidden one is reported as a missing one is."""

    def __init__(self, access: Access, caller: Caller) -> None:
        self._access = access
        self._caller = caller
        self._suggestions_left = MOST_SUGGESTIONS
        # What the slower lookups have found.
        self._by_other_name: dict[Ref, Found] = {}

    async def find(self, targets: Sequence[EditTarget]) -> list[Outcome[Entity]]:
        holders = await self._entities({target.ref for target in targets})
        datasets = (holders[target.ref] for target in targets if target.column)
        columns = await self._access.columns(
            self._caller, {each for each in datasets if isinstance(each, Dataset)}
        )
        found: list[Outcome[Entity]] = []
        for target in targets:
            entity = holder = holders[target.ref]
            if target.column and not isinstance(holder, LakegraphError):
                listed = columns[holder] if isinstance(holder, Dataset) else []
                entity = attempt(partial(pick_column, parts=target.column), listed)
            found.append(entity or await self._missing(target, holder))
        return found

    async def _entities(self, refs: Collection[Ref]) -> dict[Ref, Found]:
        """Follow names down the tree, which is quick, and try the rest as any ref is tried."""
        find, caller = self._access.lookup.find, self._caller
        as_paths = {ref: _as_path(ref) for ref in refs}
        found = dict(zip(as_paths, await find(caller, [*as_paths.values()]), strict=True))
        others = {ref: other for ref in refs if not found[ref] and (other := _other_name(ref))}
        # A column that a table of the tree lacks is nothing else.
        paths = {ref: path for ref in others if (path := as_paths[ref].path or ())[TABLE_DEPTH:]}
        tables = await find(caller, [Ref(path=path[:TABLE_DEPTH]) for path in paths.values()])
        for ref, table in zip(paths, tables, strict=True):
            if table:
                del others[ref]
        if new := list(set(others.values()).difference(self._by_other_name)):
            self._by_other_name.update(zip(new, await find(caller, new), strict=True))
        return found | {ref: self._by_other_name[other] for ref, other in others.items()}

    async def _missing(self, target: EditTarget, holder: Found) -> LakegraphError:
        message = f"Nothing that you can see is called {str(target)[:500]!r}."
        if self._suggestions_left:
            self._suggestions_left -= 1
            start = holder if not isinstance(holder, LakegraphError) else None
            path = target.column if start else (*(_as_path(target.ref).path or ()), *target.column)
            with suppress(LakegraphError):
                if nearest := await self._nearest(start, path):
                    message += f" Did you mean {nearest.qualified_name!r}?"
        return NotFound(message)

    async def _nearest(self, start: Entity | None, path: Sequence[str]) -> Entity | None:
        """Follow a path, and at each level take the child whose name is most like its part."""
        reached = start
        for part in path:
            children = {child.name: child for child in await self._children(reached)}
            if not (name := part if part in children else nearest_name(part, children)):
                return None
            reached = children[name]
        return reached if path else None

    async def _children(self, parent: Entity | None) -> Sequence[Entity]:
        access, caller = self._access, self._caller
        if parent is None:
            listed, _ = split_errors(await access.tree.catalogs_by_engine(caller))
            return [catalog for catalogs in listed.values() for catalog in catalogs]
        if isinstance(parent, Catalog):
            return unwrap((await access.tree.schemas(caller, [parent]))[parent])
        if isinstance(parent, Schema):
            listing = await access.documents.listed(caller, parent)
            return await access.documents.tables(listing, listing.tables)
        if isinstance(parent, Dataset):
            return unwrap((await access.columns(caller, [parent]))[parent])
        return parent.fields if isinstance(parent, Column) else []


def _as_path(ref: Ref) -> Ref:
    path = attempt(split_name, ref.name) if ref.name else None
    return Ref(path=path) if isinstance(path, tuple) else ref


def _other_name(ref: Ref) -> Ref | None:
    """Return what else to try: a name as an alias, and a DataHub's URN as the name in it."""
    if (urn := DatasetUrn.parse(ref.urn or "")) and urn.env == DEFAULT_ENV:
        return Ref(reported=(urn.platform, ".".join(urn.parts)))
    return ref if ref.name else None
