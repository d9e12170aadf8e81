"""Keeps this process's engines equal to what the store says, whichever process changed that."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.connections.direct import DirectEngine, Served
from lakegraph.connections.granted import GrantedEngine
from lakegraph.connections.link import Link
from lakegraph.connections.opening import Opened, Opener
from lakegraph.engines.contract import Engine, EngineKind, EngineSettings
from lakegraph.engines.grants import Grant
from lakegraph.engines.registry import ENGINE_KINDS, ConfiguredEngine
from lakegraph.engines.routes import Added, Engines
from lakegraph.model.connections import Origin, ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import LakegraphError, Outcome, attempt
from lakegraph.model.register import Register
from lakegraph.store.register import read_register
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs, connections, engines
from lakegraph.store.transaction import Revision, current_revision


class _DirectSettings(EngineSettings):
    acts_as_caller: bool = False

    @property
    def can_mask(self) -> bool:
        return self.acts_as_caller


class _Stored(NamedTuple):
    revision: int
    connections: Sequence[Any]
    catalogs: Sequence[Any]
    register: Register


@dataclass
class _Held:
    """What is kept for one version of a connection."""

    opened: Outcome[Opened]
    link: Link
    federated: ConfiguredEngine | None = None

    def close(self) -> None:
        self.link.close()
        if self.federated:
            self.federated.client.close()


class LiveEngines:
    def __init__(self, store: Store, engines: Engines, opener: Opener) -> None:
        self._store = store
        self._engines = engines
        self._opener = opener
        self._held: dict[tuple[object, ...], _Held] = {}
        self._following = asyncio.Lock()

    async def follow(self) -> None:
        if self._store.revision(Revision.CONNECTIONS) != self._engines.added.revision:
            async with self._following:
                stored = await self._store.read(_read)
                if stored.revision != self._engines.added.revision:
                    await asyncio.to_thread(self._rebuild, stored)

    def forget(self) -> None:
        """Have the next `follow` read the connections again, whatever their revision."""
        self._engines.added = self._engines.added._replace(revision=-1)

    def close(self) -> None:
        for held in self._held.values():
            held.close()

    def _rebuild(self, stored: _Stored) -> None:
        earlier, self._held = self._held, {}
        served, readers = dict[str, ConfiguredEngine](), dict[str, ConfiguredEngine]()
        for row in stored.connections:
            # After a restore, the same id and version can stand for other settings.
            key = (row.id, row.name, row.version, str(row.settings), row.sealed, row.engine)
            held = self._held[key] = earlier.pop(key) if key in earlier else self._hold(row)
            its = {c.name: _served(c) for c in stored.catalogs if c.connection_id == row.id}
            has_grants = isinstance(held.opened, Opened) and not held.opened.settings.acts_as_caller
            direct = (GrantedEngine if has_grants else DirectEngine)(held.link, its)
            if _reads_metadata(held.opened):
                readers[row.name] = _configured(row.name, row, held.opened, direct)
            if row.engine:
                served[row.engine] = held.federated or _configured(
                    row.engine, row, held.opened, direct
                )
        intervals = {
            held.link.name: held.opened.settings.sync_interval_seconds
            for held in self._held.values()
            if isinstance(held.opened, Opened)
        }
        self._engines.added = Added(stored.revision, served, readers, stored.register, intervals)
        for held in earlier.values():
            held.close()

    def _hold(self, row: Any) -> _Held:
        opened = attempt(self._opener.stored, row)
        held = _Held(opened, Link(row.name, opened))
        if row.engine and isinstance(opened, Opened) and opened.provider.engine_settings:
            settings = opened.provider.engine_settings(opened.settings)
            kind = ENGINE_KINDS.load(settings.kind)
            client = kind.connect(row.engine, settings)
            held.federated = ConfiguredEngine(row.engine, kind, settings, client, row.name)
        return held


def _read(db: Connection) -> _Stored:
    added = select(connections, engines.c.name.label("engine")).outerjoin(engines)
    registered = select(catalogs).where(catalogs.c.connection_id.is_not(None))
    return _Stored(
        current_revision(db, Revision.CONNECTIONS),
        db.execute(added.where(connections.c.origin == Origin.API)).all(),
        db.execute(registered.order_by(catalogs.c.id)).all(),
        read_register(db),
    )


def _served(row: Any) -> Served:
    grants: Sequence[Mapping[str, Any]] = row.grants or ()
    table_format = TableFormat(row.table_format) if row.table_format else None
    return Served(table_format, [Grant(**each) for each in grants])


def _reads_metadata(opened: Outcome[Opened]) -> bool:
    """One that cannot be opened fails as a source, since no binding may stand in for it."""
    roles = (ProviderRole.METADATA, ProviderRole.QUERY)
    return isinstance(opened, LakegraphError) or opened.provider.role in roles


def _configured(name: str, row: Any, opened: Outcome[Opened], client: Engine) -> ConfiguredEngine:
    settings, dialect = _DirectSettings(kind=row.kind), None
    if isinstance(opened, Opened):
        settings = _DirectSettings(kind=row.kind, acts_as_caller=opened.settings.acts_as_caller)
        dialect = opened.provider.dialect
    kind = EngineKind(row.kind, row.kind, dialect, _DirectSettings, lambda *_: client)
    return ConfiguredEngine(name, kind, settings, client, row.name)
