"""Makes an edit: first in the source that is the authority for edits, if any, and then here."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

from lakegraph.access.access import Access
from lakegraph.annotations.edits import Edit, WriteBackReceipt
from lakegraph.annotations.subjects import subject_of
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity
from lakegraph.runtime.blocking import Threads
from lakegraph.sources.write_back import Authority, Subject
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction


class WriteBack(NamedTuple):
    source: str
    authority: Authority
    threads: Threads


class _Rehearsed(Exception):
    """Rolls a write back."""


class Editor:
    def __init__(
        self,
        store: Store,
        access: Access,
        entity_resolver: EntityResolver,
        by_workspace: Mapping[str, WriteBack],
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._by_workspace = by_workspace
        self._limiter: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def authority_of(self, workspace: str) -> str | None:
        """The name of the source that its edits are written to."""
        write_back = self._by_workspace.get(workspace)
        return write_back.source if write_back else None

    async def apply_here(
        self, caller: Caller, entity: Entity, attribute: Attribute, here: Callable[[Edit], None]
    ) -> None:
        """Makes an edit that no source keeps. The caller has been authorized."""
        await self._store.write(
            lambda tx: here(Edit(tx, self._entity_resolver, caller, entity, attribute))
        )

    async def apply(
        self,
        caller: Caller,
        entity: Entity,
        attribute: Attribute,
        there: Callable[[Authority, Subject], str | None],
        here: Callable[[Edit], None],
    ) -> None:
        """The caller has been authorized."""

        def write(tx: Transaction, held: WriteBackReceipt | None = None) -> None:
            here(Edit(tx, self._entity_resolver, caller, entity, attribute, held))

        def rehearse(tx: Transaction) -> None:
            write(tx)
            raise _Rehearsed

        if (write_back := self._by_workspace.get(caller.workspace)) is None:
            return await self._store.write(write)
        subject = await subject_of(
            self._store,
            self._access,
            self._entity_resolver.naming,
            caller,
            entity,
            write_back.source,
        )

        async def write_both() -> None:
            # In turn, so that edits are mirrored in the order in which the source took them.
            async with self._limiter.setdefault(subject.urn, asyncio.Lock()):
                # What would be refused here must not reach the source.
                with suppress(_Rehearsed):
                    await self._store.write(rehearse)
                part = await write_back.threads.run(there, write_back.authority, subject)
                await self._store.write(
                    write, WriteBackReceipt(write_back.source, part) if part else None
                )

        # A caller who hangs up must not leave the source changed and the log silent.
        return await asyncio.shield(write_both())
