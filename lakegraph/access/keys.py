"""Shows a key only to a caller who sees every table and column in it.

Part of a key would be a wrong key, and would reveal that something is hidden.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.paths import Found
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Dataset, Table
from lakegraph.model.errors import Forbidden, Outcome, attempt, outcome_of, unwrap
from lakegraph.model.keys import (
    ColumnParts,
    DeclaredForeignKey,
    DeclaredKeys,
    ForeignKey,
    KeyOrigin,
    PrimaryKey,
)
from lakegraph.model.naming import pick_column
from lakegraph.model.urn import Ref
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact, read_facts_by_urn
from lakegraph.store.store import Store
from lakegraph.store.tables import relations

# A dataset's keys by who declares them, its engine first.
_Declared = Mapping[KeyOrigin, DeclaredKeys]


class _Reference(NamedTuple):
    dataset: Dataset
    origin: KeyOrigin
    key: DeclaredForeignKey


@dataclass(eq=False)
class KeyVisibility:
    _store: Store
    _access: Access

    async def primary(
        self, caller: Caller, datasets: Sequence[Dataset]
    ) -> list[Outcome[PrimaryKey | None]]:
        declared = await self._store.read(_read_declared, caller.workspace, datasets)
        listed = await self._access.listable_columns(caller, datasets)

        def key_of(dataset: Dataset) -> PrimaryKey | None:
            visible = unwrap(listed[dataset])
            keys = (
                PrimaryKey(columns, origin)
                for origin, each in declared[dataset].items()
                if (columns := _all_of(visible, each.primary, origin))
            )
            return next(keys, None)

        return [attempt(key_of, dataset) for dataset in datasets]

    async def foreign(
        self, caller: Caller, datasets: Sequence[Dataset]
    ) -> list[Outcome[list[ForeignKey]]]:
        declared = await self._store.read(_read_declared, caller.workspace, datasets)
        listed = await self._access.listable_columns(caller, datasets)
        # The target of a key on hidden columns is not looked for, since that could fail.
        own = {
            _Reference(dataset, origin, key): columns
            for dataset, visible in listed.items()
            if isinstance(visible, list)
            for origin, keys in declared[dataset].items()
            for key in keys.foreign
            if (columns := _all_of(visible, [(name,) for name in key.columns], origin))
        }
        found = await self._targets(caller, own)
        targets = {each for each in found.values() if isinstance(each, Dataset)}
        theirs = await self._access.columns(caller, targets)
        bare = {t for r, t in found.items() if not r.key.referenced_columns and t in targets}
        wanted = [target for target in targets if target in bare]
        primary = dict(zip(wanted, await self.primary(caller, wanted), strict=True)) if bare else {}

        def shown(reference: _Reference) -> ForeignKey | None:
            target, names = unwrap(found[reference]), reference.key.referenced_columns
            if not isinstance(target, Dataset) or isinstance(theirs[target], Forbidden):
                return None
            if names:
                paths = [(name,) for name in names]
                columns = _all_of(unwrap(theirs[target]), paths, reference.origin)
            else:
                columns = key.columns if (key := unwrap(primary[target])) else ()
            is_whole = len(columns) == len(own[reference])
            return (
                ForeignKey(own[reference], target, columns, reference.origin) if is_whole else None
            )

        def keys_of(dataset: Dataset) -> list[ForeignKey]:
            unwrap(listed[dataset])
            distinct: dict[tuple[str, ...], ForeignKey] = {}
            for key in filter(None, map(shown, by_dataset.get(dataset, ()))):
                columns = (*key.columns, *key.referenced_columns)
                distinct.setdefault(tuple(column.urn for column in columns), key)
            return [distinct[urns] for urns in sorted(distinct)]

        by_dataset = grouped(own, lambda reference: reference.dataset)
        return [attempt(keys_of, dataset) for dataset in datasets]

    async def _targets(
        self, caller: Caller, references: Collection[_Reference]
    ) -> dict[_Reference, Found]:
        paths = {
            each: (each.dataset.schema.catalog, each.key.table)
            for each in references
            if each.origin is KeyOrigin.ENGINE and isinstance(each.dataset, Table)
        }
        in_catalogs = await self._access.paths.find(caller, list(paths.values()), recheck=False)
        found: dict[_Reference, Found] = {
            # A lookup ignores case, and so may find a visible namesake of a hidden table.
            each: None if isinstance(it, Table) and it.path[1:] != each.key.table else it
            for each, it in zip(paths, in_catalogs, strict=True)
        }
        if reported := [each for each in references if each not in paths]:
            refs = [Ref(reported=each.key.table) for each in reported]
            named = await outcome_of(self._access.lookup.find(caller, refs, recheck=False))
            outcomes = named if isinstance(named, list) else [named] * len(refs)
            found.update(zip(reported, outcomes, strict=True))
        return found


def _all_of(
    visible: Sequence[Column], paths: Sequence[ColumnParts], origin: KeyOrigin
) -> Sequence[Column]:
    """Return the columns at these paths, or none unless all are visible.

    An engine spells them exactly, and a source in any case.
    """
    found = [
        column
        for path in paths
        if (column := pick_column(visible, path))
        if origin is KeyOrigin.SOURCE or column.parts == path
    ]
    return found if len(found) == len(paths) else ()


def _read_declared(
    db: Connection, workspace: str, datasets: Collection[Dataset]
) -> dict[Dataset, _Declared]:
    ids = {each.row_id for each in datasets if isinstance(each, Table)}
    query = select(relations.c.id, relations.c.declared_keys).where(among(relations.c.id, ids))
    described = dict(db.execute(query).all()) if ids else {}
    reported = read_facts_by_urn(db, workspace, {each.urn for each in datasets}, Fact.KEYS)
    return {
        each: {
            KeyOrigin.ENGINE: DeclaredKeys.from_json(
                described.get(each.row_id) if isinstance(each, Table) else None
            ),
            KeyOrigin.SOURCE: DeclaredKeys.from_json(reported.get(each.urn)),
        }
        for each in datasets
    }
