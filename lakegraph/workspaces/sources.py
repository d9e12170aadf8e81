"""Applies an admin's changes to a workspace's sources, validating all before saving any."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import orjson
from pydantic import SecretStr, TypeAdapter, ValidationError
from sqlalchemy import select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.posters import record_poster
from lakegraph.access.remarks import with_visible_remarks
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.lineage.source_lease import end_loading
from lakegraph.lineage.sources import Sources
from lakegraph.lineage.writing.source_removal import remove_source
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import BadInput, Conflict, NotFound, input_at
from lakegraph.model.health import SyncKey, SyncSubject
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import BUILT_IN_SOURCES, SNAPSHOT_SOURCE
from lakegraph.model.settings import Name
from lakegraph.model.workspace import AuditAction, Source, SourceDefinition, SourceOrigin
from lakegraph.sources.contract import SourceSettings
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.annotation_rows import EDITED
from lakegraph.store.audit import audit
from lakegraph.store.store import Store
from lakegraph.store.syncs import forget_sync
from lakegraph.store.tables import sources
from lakegraph.store.transaction import Transaction
from lakegraph.topology.router import Router

_NAME: TypeAdapter[str] = TypeAdapter(Name)


class SourceService:
    def __init__(
        self,
        store: Store,
        access: Access,
        entity_resolver: EntityResolver,
        all_sources: Sources,
        router: Router,
        limits: Limits,
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._sources = all_sources
        self._router = router
        self._limits = limits

    async def listed(self, caller: Caller) -> list[Source]:
        require_role(caller, Role.PLATFORM_ADMIN)
        found = await self._store.read(self._sources.with_health, caller.workspace)
        statuses = [status for _, status in found]
        statuses = await with_visible_remarks(self._store, self._access.graph, caller, statuses)
        return [
            Source(
                **asdict(sync.definition),
                origin=sync.origin,
                health=status,
                staleness=status.staleness(sync.interval_seconds),
            )
            for (sync, _), status in zip(found, statuses, strict=True)
        ]

    async def save(self, caller: Caller, definitions: Sequence[SourceDefinition]) -> list[Source]:
        """Save these sources, replacing all that were saved over the API before."""
        require_role(caller, Role.PLATFORM_ADMIN)
        self._limits.check("sources", len(definitions), "The number of sources")
        reads_a_server = False
        for index, definition in enumerate(definitions):
            with input_at("input", "sources", index):
                self._check_name(caller, definition.name, definitions[:index])
                reads_a_server |= any(self._checked_settings(caller, definition).endpoints())
        if reads_a_server:
            # The server may be the admin's own, and so report whatever names they like.
            await self._store.write(record_poster, caller)
        await self._store.write(self._save, caller, definitions)
        return await self.listed(caller)

    async def remove(self, caller: Caller, name: str) -> list[Source]:
        require_role(caller, Role.PLATFORM_ADMIN)
        if name in self._in_file(caller):
            raise Conflict(f"The source {name} is in the config file. Take it out there first.")
        await self._store.write(self._remove, caller, name)
        return await self.listed(caller)

    def _in_file(self, caller: Caller) -> set[str]:
        return {each.key.name for each in self._sources.in_file if each.serves(caller.workspace)}

    def _check_name(self, caller: Caller, name: str, earlier: Sequence[SourceDefinition]) -> None:
        try:
            _NAME.validate_python(name)
        except ValidationError:
            message = "A source's name is 1 to 100 letters, digits, `_`, `.` or `-`."
            raise BadInput(message, ["name"]) from None
        taken_by = {
            "another source in this list": [each.name for each in earlier],
            "a source in the config file": self._in_file(caller),
            "a built-in source": BUILT_IN_SOURCES,
            "an engine": self._router.engines,
        }
        for what, taken in taken_by.items():
            if name.lower() in map(str.lower, taken):
                raise BadInput(f"{name} is the name of {what}.", ["name"])

    def _checked_settings(self, caller: Caller, definition: SourceDefinition) -> SourceSettings:
        with input_at("kind"):
            kind = SOURCE_KINDS.load(definition.kind)
        given: object = definition.settings
        if not isinstance(given, dict) or not given.keys().isdisjoint({"kind", "workspace"}):
            raise BadInput("`settings` is an object, with no `kind` or `workspace`.", ["settings"])
        try:
            orjson.dumps(given)
            settings = self._sources.settings_of(caller.workspace, definition)
        except orjson.JSONEncodeError as error:
            raise BadInput(f"`settings` cannot be stored: {error}.", ["settings"]) from None
        except BadInput as error:
            raise error.under("settings") from None
        if secret := next((key for key, value in settings if isinstance(value, SecretStr)), None):
            message = f"`{secret}` is a secret, and the store keeps none. Use the config file."
            raise BadInput(message, ["settings", secret])
        if kind.authority(settings, self._limits):
            message = "Only a source in the config file can have edits written back to it."
            raise BadInput(message, ["settings", "write_back"])
        return settings

    def _save(self, tx: Transaction, caller: Caller, wanted: Sequence[SourceDefinition]) -> None:
        saved = {definition.name for definition in wanted}
        rows = [
            r for r in _read_rows(tx, caller) if r.origin == SourceOrigin.API or r.name in saved
        ]
        row_key = {"workspace": caller.workspace, "origin": SourceOrigin.API}
        difference = tx.reconcile(sources, ["name"], rows, [asdict(d) | row_key for d in wanted])
        for row in difference.removed:
            self._withdraw_all(tx, caller, row.name)
        for row, _ in difference.changed:
            forget_sync(tx, SyncKey(SyncSubject.SOURCE, row.name, caller.workspace))
        audit(tx, caller, AuditAction.SOURCES_CHANGED, _logged(rows), _logged(wanted))

    def _remove(self, tx: Transaction, caller: Caller, name: str) -> None:
        rows = [row for row in _read_rows(tx, caller) if row.name == name]
        tx.delete(sources, (row.id for row in rows))
        # Posted events, and a source that was taken out of the config file, have no row.
        if name in (*BUILT_IN_SOURCES, SNAPSHOT_SOURCE, EDITED) or not (
            self._withdraw_all(tx, caller, name) or rows
        ):
            message = "This workspace has no source of that name."
            raise NotFound(message, inputPath=["input", "name"])
        audit(tx, caller, AuditAction.SOURCES_CHANGED, _logged(rows) or [{"name": name}], [])

    def _withdraw_all(self, tx: Transaction, caller: Caller, name: str) -> bool:
        key = SyncKey(SyncSubject.SOURCE, name, caller.workspace)
        end_loading(tx, key)
        had_facts = remove_source(tx, self._entity_resolver, caller.workspace, name)
        return forget_sync(tx, key) or had_facts


def _read_rows(tx: Transaction, caller: Caller) -> Sequence[Any]:
    return tx.db.execute(select(sources).where(sources.c.workspace == caller.workspace)).all()


def _logged(definitions: Sequence[Any]) -> list[dict[str, Any]]:
    return [
        {"name": each.name, "kind": each.kind, "settings": each.settings}
        for each in sorted(definitions, key=lambda each: each.name)
    ]
