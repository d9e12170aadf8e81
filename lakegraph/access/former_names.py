"""Follows the former names of tables and columns, for a caller who may know them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, select

from lakegraph.access.dropped import DroppedVisibility
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, Table
from lakegraph.model.intervals import EPOCH
from lakegraph.store.column_renames import Path, read_column_histories_by_urn
from lakegraph.store.column_types import among
from lakegraph.store.graph import former_urns
from lakegraph.store.store import Store
from lakegraph.store.tables import dropped_columns, entities, entity_names, known_urns

_N, _ALIKE = entity_names.c, entity_names.alias().c
_RENAMED_TABLES = select(known_urns.c.urn, _N.own_urn).where(
    among(known_urns.c.urn),
    _N.name_id == known_urns.c.name_id,
    _N.renamed_at.is_not(None),
    entities.c.id == _N.entity_id,
    entities.c.is_governed,
    # Only a governed former name is no alias that everyone is shown.
    ~exists().where(
        _ALIKE.entity_id == _N.entity_id, _ALIKE.own_urn == _N.own_urn, _ALIKE.reason.is_not(None)
    ),
)


@dataclass(eq=False)
class FormerNames:
    _store: Store
    _dropped: DroppedVisibility

    async def hidden_among(self, caller: Caller, urns: Collection[str]) -> set[str]:
        """Find the URNs that an engine's table had before a rename, and hid from the caller."""
        renamed = await self._store.read(_read_renamed_tables, urns)
        known = await self._dropped.tables(caller, set(renamed.values()))
        return {urn for urn, table in renamed.items() if table not in known}

    async def known_paths(
        self, caller: Caller, table_urn: str, paths: Collection[Sequence[str]]
    ) -> list[Sequence[str]]:
        """Keep the paths of the gone columns that the caller may know of, in an engine's table."""
        urns = (await self._store.read(former_urns, caller.workspace, [table_urn]))[table_urn]
        return await self._dropped.former_columns(caller, urns, paths)

    async def dropped_among(self, caller: Caller, table: Table, names: Collection[str]) -> set[str]:
        """Keep the lower-cased names of the columns that were dropped, and known to the caller."""
        dropped = await self._store.read(_read_dropped_names, table.urn)
        paths = [(name,) for name in dropped.intersection(names)]
        return (
            {path[0] for path in await self.known_paths(caller, table.urn, paths)}
            if paths
            else set()
        )

    async def present_path(self, caller: Caller, dataset: Dataset, path: Path) -> Path | None:
        """Return the path that a column was renamed to, or None if it was not or is hidden."""
        histories = await self._store.read(read_column_histories_by_urn, [dataset.urn])
        history = histories.get((caller.workspace, dataset.urn))
        if history is None or (present := history.follow(path, EPOCH)) == path:
            return None
        if isinstance(dataset, Table) and not await self.known_paths(caller, dataset.urn, [path]):
            return None
        return present


def _read_renamed_tables(db: Connection, urns: Collection[str]) -> dict[str, str]:
    return dict(db.execute(_RENAMED_TABLES, {"keys": urns}).all())


def _read_dropped_names(db: Connection, urn: str) -> set[str]:
    return set(map(str.lower, db.scalars(select(dropped_columns.c.name).filter_by(urn=urn))))
