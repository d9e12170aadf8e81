"""Finds objects in the tree by name. What is hidden is None, exactly like what is missing."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.tree import Tree
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Entity, ExternalDataset, Schema, Table
from lakegraph.model.errors import Forbidden, LakegraphError, Outcome, split_errors
from lakegraph.model.naming import pick
from lakegraph.store.store import Store

# A lookup that finds nothing asks the engine again, so that what was created a moment ago is
# served. This bounds how often.
RECHECK_AFTER_SECONDS = 2

# An object and the name of a child. The root of the tree is None.
Step: TypeAlias = tuple[Entity | None, str]
# Where to start, and the names to follow from there.
Route: TypeAlias = tuple[Entity | None, tuple[str, ...]]
Found: TypeAlias = Outcome[Entity | None]


class PathFinder:
    def __init__(self, store: Store, tree: Tree, reserved: ReservedSchemas) -> None:
        self._store = store
        self._tree = tree
        self._reserved = reserved

    async def find(self, caller: Caller, routes: Sequence[Route], *, recheck: bool) -> list[Found]:
        """Takes all the routes a level at a time, so that each level is asked about in bulk."""
        reached: list[Found] = [start for start, _ in routes]
        for depth in range(max((len(names) for _, names in routes), default=0)):
            steps: dict[int, Step] = {
                index: (at, names[depth])
                for index, (at, (_, names)) in enumerate(zip(reached, routes, strict=True))
                if depth < len(names) and not isinstance(at, LakegraphError) and (at or not depth)
            }
            found = await self._children(caller, set(steps.values()), math.inf)
            if recheck and (missed := {step for step, child in found.items() if child is None}):
                # The first answer has not expired, so it stands if the engine fails now.
                found.update(
                    split_errors(await self._children(caller, missed, RECHECK_AFTER_SECONDS))[0]
                )
            for index, step in steps.items():
                reached[index] = found[step]
        return reached

    async def _children(
        self, caller: Caller, steps: Collection[Step], max_age: float
    ) -> dict[Step, Found]:
        candidates: dict[Step, Outcome[Sequence[Entity]]] = {}
        if names := [name for parent, name in steps if parent is None]:
            candidates.update(await self._catalogs(caller, names, max_age))
        if in_catalogs := [(at, name) for at, name in steps if isinstance(at, Catalog)]:
            candidates.update(await self._schemas(caller, in_catalogs, max_age))
        if in_schemas := [(at, name) for at, name in steps if isinstance(at, Schema)]:
            candidates.update((await self._tree.tables_named(caller, in_schemas, max_age)).items())
        if in_datasets := [
            (at, name) for at, name in steps if isinstance(at, Table | ExternalDataset)
        ]:
            columns = await self._tree.columns(
                caller, {dataset for dataset, _ in in_datasets}, max_age
            )
            candidates.update((step, columns[step[0]]) for step in in_datasets)
        candidates.update(((at, name), at.fields) for at, name in steps if isinstance(at, Column))
        return {step: _pick(candidates.get(step, ()), *step) for step in steps}

    async def _catalogs(
        self, caller: Caller, names: Sequence[str], max_age: float
    ) -> Mapping[Step, Outcome[Sequence[Entity]]]:
        # The engines that hold these catalogs are asked first. For a name that they do not list,
        # all are, so that a hidden catalog and a missing one fail alike in an outage.
        for named in (names, ()):
            listed, failed = split_errors(
                await self._tree.catalogs_by_engine(caller, named, max_age)
            )
            catalogs = [catalog for of_engine in listed.values() for catalog in of_engine]
            if failed or all(pick(catalogs, name) for name in names):
                break
        # It may be in an engine that did not answer, so "not found" would be a guess.
        unknown = next(iter(failed.values()), None)
        return {(None, name): catalogs if pick(catalogs, name) else unknown or () for name in names}

    async def _schemas(
        self, caller: Caller, steps: Sequence[tuple[Catalog, str]], max_age: float
    ) -> Mapping[Step, Outcome[Sequence[Entity]]]:
        steps = [(at, name) for at, name in steps if not self._reserved.is_internal(at.name, name)]
        return dict((await self._tree.schemas_named(caller, steps, max_age)).items())


def _pick(candidates: Outcome[Sequence[Entity]], parent: Entity | None, name: str) -> Found:
    # What a caller may not list is hidden. At the root, a denial is about who the caller is.
    if isinstance(candidates, Forbidden) and parent is not None:
        return None
    return candidates if isinstance(candidates, LakegraphError) else pick(candidates, name)
