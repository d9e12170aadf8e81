"""An admin's connections: saved, changed, tested and deleted."""

import asyncio
from collections.abc import Mapping
from typing import Any

import orjson

from lakegraph.connections.link import Link, tested_link
from lakegraph.connections.opening import Opened
from lakegraph.connections.places import follow_move, require_own_places
from lakegraph.connections.providers.contract import ConnectionSettings
from lakegraph.connections.repository import Change, ConnectionRepository, checked_name
from lakegraph.connections.support import described_providers
from lakegraph.engines.contract import Service
from lakegraph.model.caller import Caller
from lakegraph.model.connections import (
    ConnectionProfile,
    ConnectionProvider,
    ConnectionTest,
    Origin,
)
from lakegraph.model.errors import (
    BadInput,
    Conflict,
    LakegraphError,
)
from lakegraph.model.workspace import AuditAction
from lakegraph.store.tables import connections
from lakegraph.store.transaction import Values
from lakegraph.workspaces.audit import audit

# The settings that only the gateway reads, and that cannot send a secret anywhere.
_OWN_KEYS = ConnectionSettings.model_fields


class ConnectionService:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository
        self._opener = repository.opener

    async def providers(self, caller: Caller) -> list[ConnectionProvider]:
        self._repository.authorize(caller)
        return await asyncio.to_thread(described_providers)

    async def listed(self, caller: Caller) -> list[ConnectionProfile]:
        return list((await self._repository.inventory(caller)).connections.values())

    async def create(self, caller: Caller, name: str, kind: str, given: Any) -> ConnectionProfile:
        self._repository.authorize(caller)
        values = _patched({}, given)
        opened = await self._open(checked_name(name), kind, values)

        def write(change: Change) -> None:
            if name in change.inventory.names_taken:
                raise Conflict(f"{name} is, or was, the name of a connection or engine.")
            self._opener.limits.check(
                "connections", len(change.inventory.connections) + 1, "The number of connections"
            )
            row = {"name": name, "kind": kind, "origin": Origin.API, "version": 1}
            row |= self._stored(change, name, opened, values)
            change.tx.insert(connections, [row])
            change.log(AuditAction.CONNECTION_CHANGED, None, _logged(row))

        return (await self._repository.change(caller, write)).connections[name]

    async def update(
        self, caller: Caller, name: str, given: Any, expected_version: int | None
    ) -> ConnectionProfile:
        inventory = await self._repository.inventory(caller)
        inventory.connection(name, "name")
        row = inventory.rows[name]
        values, opened = await self._changed(row, given)

        def write(change: Change) -> None:
            now = change.inventory.connection(name, "name")
            if now.version != row.version or expected_version not in (None, now.version):
                raise Conflict(f"The connection is at version {now.version}. Read it again.")
            stored = {**self._stored(change, name, opened, values), "version": row.version + 1}
            if _may_lead_elsewhere(row, values, opened):
                follow_move(self._repository, change, row, opened)
            change.tx.update(connections, {row.id: stored})
            after = _logged({**row._mapping, **stored})
            after["secretsSet"] = sorted(opened.secret_keys.intersection(given))
            change.log(AuditAction.CONNECTION_CHANGED, _logged(row._mapping), after)

        return (await self._repository.change(caller, write)).connections[name]

    async def delete(self, caller: Caller, name: str) -> None:
        def write(change: Change) -> None:
            found = change.inventory.connection(name, "name")
            users = [f"the catalog {catalog.name}" for catalog in found.catalogs]
            users += [f"the engine {found.engine.name}"] if found.engine else []
            if users:
                raise Conflict(f"It is in use by {', '.join(users)}.")
            change.tx.delete(connections, [found.row_id])
            before = _logged(change.inventory.rows[name]._mapping)
            change.log(AuditAction.CONNECTION_CHANGED, before, None)

        await self._repository.change(caller, write)

    async def test(
        self, caller: Caller, name: str | None, kind: str | None, given: Any
    ) -> ConnectionTest:
        """Of what `create` or `update` would save, which is not saved."""
        inventory = await self._repository.inventory(caller)
        if (name is None) == (kind is None):
            raise BadInput("Give either `name` or `kind`.", ["input"])
        given = {} if given is None else given
        if name and name in self._repository.engines.in_file and not given:
            return await self._test_in_file(name)
        if name is None:
            opened = await self._open("untitled", kind or "", _patched({}, given))
        else:
            inventory.connection(name, "name")
            _, opened = await self._changed(inventory.rows[name], given)
        reached = sorted(map(str, opened.settings.endpoints()))
        tested = {"name": name, "kind": opened.provider.kind, "endpoints": reached}
        await self._repository.store.write(
            audit, caller, AuditAction.CONNECTION_TESTED, None, tested
        )
        return await tested_link(Link(opened.connector_context.name, opened))

    async def _test_in_file(self, name: str) -> ConnectionTest:
        """Its own findings can name catalogs, so they are for `lakegraph doctor`."""
        engine, seconds = self._repository.engines[name], self._opener.limits.engine_seconds
        try:
            await engine.within(seconds, engine.client.list_catalogs(Service.IDENTITY))
        except LakegraphError as error:
            return ConnectionTest(False, error.message)
        return ConnectionTest(True, "It answers.")

    async def _open(self, name: str, kind: str, values: Mapping[str, Any]) -> Opened:
        try:
            return await asyncio.to_thread(self._opener.open, name, kind, values)
        except BadInput as error:
            raise error.under("input") from None

    async def _changed(self, row: Any, given: Any) -> tuple[dict[str, Any], Opened]:
        """A secret that is kept goes only where it went before: else it could be read back."""
        _patched({}, given)
        kept_keys = [key for key in row.secret_keys if key not in given]
        secrets = self._opener.seal.open(row.name, row.sealed) if kept_keys else {}
        values = _patched(row.settings | secrets, given)
        opened = await self._open(row.name, row.kind, values)
        if kept_keys and _may_lead_elsewhere(row, values, opened):
            message = f"{kept_keys[0]}: give it again, since the other settings change."
            raise BadInput(message, ["input", "settings", kept_keys[0]])
        return values, opened

    def _stored(
        self, change: Change, name: str, opened: Opened, values: Mapping[str, Any]
    ) -> Values:
        require_own_places(self._repository, change, name, opened)
        secrets = {key: values[key] for key in opened.secret_keys if key in values}
        return {
            "settings": {key: value for key, value in values.items() if key not in secrets},
            "secret_keys": sorted(secrets),
            "sealed": self._opener.seal.close(name, secrets),
            "places": list(map(list, opened.places)),
        }


def _may_lead_elsewhere(row: Any, values: Mapping[str, Any], opened: Opened) -> bool:
    keys = {*values, *row.settings} - {*opened.secret_keys, *row.secret_keys, *_OWN_KEYS}
    return any(values.get(key) != row.settings.get(key) for key in keys)


def _patched(values: Mapping[str, Any], given: Any) -> dict[str, Any]:
    """A null takes its key out."""
    try:
        orjson.dumps(given)
    except orjson.JSONEncodeError as error:
        raise BadInput(f"`settings` cannot be stored: {error}.", ["input", "settings"]) from None
    if not isinstance(given, dict):
        raise BadInput("`settings` must be an object.", ["input", "settings"])
    return {key: value for key, value in {**values, **given}.items() if value is not None}


def _logged(row: Values) -> dict[str, Any]:
    shown = {key: row[key] for key in ("name", "kind", "settings")}
    return shown | {"secretKeys": row["secret_keys"]}
