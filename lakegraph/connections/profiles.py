"""The service through which admins save, change, test and delete connections."""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from functools import cache
from typing import Any

import orjson

from lakegraph.connections.addresses import follow_move, require_unique_address
from lakegraph.connections.repository import Change, ConnectionRepository, added_connection
from lakegraph.connectors.config import ConnectionConfig
from lakegraph.connectors.contract import CONNECTORS, ConnectorSettings
from lakegraph.model.caller import Caller
from lakegraph.model.connections import (
    ConnectionProfile,
    ConnectionProvider,
    ConnectionTest,
    Origin,
)
from lakegraph.model.errors import BadInput, Conflict, input_at
from lakegraph.model.workspace import AuditAction
from lakegraph.store.audit import audit
from lakegraph.store.tables import connections
from lakegraph.store.transaction import Values
from lakegraph.topology.engines import OpenConnection
from lakegraph.topology.loader import checked_name

# The settings that only the gateway reads, and that cannot send a secret anywhere.
_GATEWAY_KEYS = ConnectorSettings.model_fields


class ConnectionService:
    def __init__(self, repository: ConnectionRepository) -> None:
        self._repository = repository
        self._loader = repository.loader

    async def providers(self, caller: Caller) -> list[ConnectionProvider]:
        self._repository.authorize(caller)
        return await asyncio.to_thread(_providers)

    async def listed(self, caller: Caller) -> list[ConnectionProfile]:
        return list((await self._repository.topology(caller)).connections.values())

    async def create(self, caller: Caller, name: str, kind: str, given: Any) -> ConnectionProfile:
        self._repository.authorize(caller)
        values = _patched({}, given)
        config = await self._load(checked_name(name), kind, values)

        def write(change: Change) -> None:
            if name in change.topology.names_taken:
                raise Conflict(f"{name} is, or was, the name of a connection or engine.")
            count = len(change.topology.connections) + 1
            self._loader.limits.check("connections", count, "The number of connections")
            row = {"name": name, "kind": kind, "origin": Origin.API, "version": 1}
            row |= self._columns(change, name, config, values)
            change.tx.insert(connections, [row])
            change.log(AuditAction.CONNECTION_CHANGED, None, _logged(row))

        return (await self._repository.change(caller, write)).connections[name]

    async def update(
        self, caller: Caller, name: str, given: Any, expected_version: int | None
    ) -> ConnectionProfile:
        before = added_connection(await self._repository.topology(caller), name, "name")
        values, config = await self._changed(before, given)

        def write(change: Change) -> None:
            now = added_connection(change.topology, name, "name")
            if now.version != before.version or expected_version not in (None, now.version):
                raise Conflict(f"The connection is at version {now.version}. Read it again.")
            stored = {**self._columns(change, name, config, values), "version": now.version + 1}
            if _may_lead_elsewhere(now, values, config):
                follow_move(self._repository, change.tx, now, config)
            change.tx.update(connections, {now.row_id: stored})
            if config.connector.is_engine:
                # Its quality storage is a reserved schema, which cached lineage leaves out.
                change.tx.invalidate_entities()
            after = _logged(vars(now) | stored)
            after["secretsSet"] = sorted(config.secret_keys.intersection(given))
            change.log(AuditAction.CONNECTION_CHANGED, _logged(vars(now)), after)

        return (await self._repository.change(caller, write)).connections[name]

    async def delete(self, caller: Caller, name: str) -> None:
        def write(change: Change) -> None:
            found = added_connection(change.topology, name, "name")
            users = [f"the catalog {catalog.name}" for catalog in found.catalogs]
            users += [f"the engine {found.engine.name}"] if found.engine else []
            if users:
                raise Conflict(f"It is in use by {', '.join(users)}.")
            change.tx.delete(connections, [found.row_id])
            change.log(AuditAction.CONNECTION_CHANGED, _logged(vars(found)), None)

        await self._repository.change(caller, write)

    async def test(
        self, caller: Caller, name: str | None, kind: str | None, given: Any
    ) -> ConnectionTest:
        """Log in with what `create` or `update` would save, without saving it."""
        topology = await self._repository.topology(caller)
        if (name is None) == (kind is None):
            raise BadInput("Give either `name` or `kind`.", ["input"])
        given = {} if given is None else given
        declared = self._repository.router.declared.get(name or "")
        if declared and not given:
            config = declared.config
        else:
            if name is None:
                config = await self._load("under test", kind or "", _patched({}, given))
            else:
                _, config = await self._changed(added_connection(topology, name, "name"), given)
            reached = sorted(map(str, config.settings.endpoints()))
            tested = {"name": name, "kind": config.connector.kind, "endpoints": reached}
            store = self._repository.store
            await store.write(audit, caller, AuditAction.CONNECTION_TESTED, None, tested)
        with closing(OpenConnection(config.context.name, config)) as connection:
            # The config file's details are the operator's, who has `lakegraph doctor` for them.
            return await connection.test(tells_cause=not declared)

    async def _load(self, name: str, kind: str, values: Mapping[str, Any]) -> ConnectionConfig:
        with input_at("input"):
            return await asyncio.to_thread(self._loader.from_api, name, kind, values)

    async def _changed(
        self, connection: ConnectionProfile, given: Any
    ) -> tuple[dict[str, Any], ConnectionConfig]:
        """Apply an update. A stored secret goes only where it went before, or it could be read."""
        _patched({}, given)
        kept_keys = [key for key in connection.secret_keys if key not in given]
        encrypted = connection.encrypted_secrets if kept_keys else None
        secrets = self._loader.cipher.decrypt(connection.name, encrypted)
        values = _patched({**connection.settings, **secrets}, given)
        config = await self._load(connection.name, connection.kind, values)
        if kept_keys and _may_lead_elsewhere(connection, values, config):
            message = f"{kept_keys[0]}: give it again, since the other settings change."
            raise BadInput(message, ["input", "settings", kept_keys[0]])
        return values, config

    def _columns(
        self, change: Change, name: str, config: ConnectionConfig, values: Mapping[str, Any]
    ) -> dict[str, Any]:
        require_unique_address(self._repository, change.topology, name, config)
        secrets = {key: values[key] for key in config.secret_keys if key in values}
        return {
            "settings": {key: value for key, value in values.items() if key not in secrets},
            "secret_keys": sorted(secrets),
            "sealed": self._loader.cipher.encrypt(name, secrets),
            "places": list(map(list, config.addresses)),
        }


def _providers() -> list[ConnectionProvider]:
    """Describe the installed connectors that the API can add."""
    providers = []
    for each in map(CONNECTORS.load, CONNECTORS.names()):
        schema = _settings_schema(each.settings)
        about = (each.kind, each.title, each.role, schema, each.missing_extra, each.table_formats)
        if not each.is_file_only:
            hosts = ["trino"] if each.trino else []
            providers.append(ConnectionProvider(*about, each.is_read_only, hosts))
    return providers


@cache
def _settings_schema(settings: type[ConnectorSettings]) -> dict[str, Any]:
    schema = settings.model_json_schema()
    for key in settings.file_only_keys:
        del schema["properties"][key]
    return schema


def _may_lead_elsewhere(
    connection: ConnectionProfile, values: Mapping[str, Any], config: ConnectionConfig
) -> bool:
    harmless = {*config.secret_keys, *connection.secret_keys, *_GATEWAY_KEYS}
    keys = {*values, *connection.settings} - harmless
    return any(values.get(key) != connection.settings.get(key) for key in keys)


def _patched(values: Mapping[str, Any], given: Any) -> dict[str, Any]:
    """Overlay an admin's settings on the stored ones. A null removes its key."""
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
