"""Applies an edit: first in the workspace's write-back source, if any, and then in the store."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from lakegraph.access.access import Access
from lakegraph.annotations.write_back_subject import subject_of
from lakegraph.annotations.writer import AnnotationWriter, WriteBackReceipt
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity
from lakegraph.runtime.blocking import GuardedPool
from lakegraph.sources.write_back import Authority, Subject
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction


class WriteBack(NamedTuple):
    """The source that a workspace's edits are written back to, such as DataHub."""

    source: str
    authority: Authority
    threads: GuardedPool


class SharedEdit(Protocol):
    """An edit of an attribute that a write-back source keeps too."""

    @property
    def attribute(self) -> Attribute: ...

    def check(self, writer: AnnotationWriter) -> None:
        """Raise if the stored annotations conflict with the edit. This writes nothing."""

    def send(self, authority: Authority, subject: Subject) -> str | None:
        """Make the edit in the source. Returns the part that holds it, or None if none does."""

    def save(self, writer: AnnotationWriter) -> None:
        """Make the edit in the store. `writer.receipt` tells whether the source accepted it."""


class Editor:
    """Applies the edits of callers who have been authorized."""

    def __init__(
        self,
        store: Store,
        access: Access,
        entity_resolver: EntityResolver,
        write_backs: Mapping[str, WriteBack],
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._write_backs = write_backs
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def write_back_source(self, workspace: str) -> str | None:
        """Return the name of the source that a workspace's edits are written back to."""
        write_back = self._write_backs.get(workspace)
        return write_back.source if write_back else None

    def writer(
        self, tx: Transaction, caller: Caller, entity: Entity, attribute: Attribute
    ) -> AnnotationWriter:
        """Return the writer for an edit that only the store keeps."""
        return AnnotationWriter(tx, self._entity_resolver, caller, entity, attribute)

    async def apply(self, caller: Caller, entity: Entity, edit: SharedEdit) -> None:
        """Check the edit, send it to the workspace's write-back source if any, and save it."""
        if write_back := self._write_backs.get(caller.workspace):
            # A caller who hangs up must not leave the source changed and the log silent.
            await asyncio.shield(self._send_and_save(caller, entity, edit, write_back))
        else:
            await self._store.write(self._save, caller, entity, edit, None)

    async def _send_and_save(
        self, caller: Caller, entity: Entity, edit: SharedEdit, write_back: WriteBack
    ) -> None:
        name_resolver, source = self._entity_resolver.name_resolver, write_back.source
        subject = await subject_of(self._store, self._access, name_resolver, caller, entity, source)
        # One at a time, so that edits are saved in the order in which the source accepted them.
        async with self._locks.setdefault(subject.urn, asyncio.Lock()):
            await self._store.write(self._check_before_sending, caller, entity, edit)
            part = await write_back.threads.run(edit.send, write_back.authority, subject)
            receipt = WriteBackReceipt(source, part) if part else None
            await self._store.write(self._save, caller, entity, edit, receipt)

    def _check_before_sending(
        self, tx: Transaction, caller: Caller, entity: Entity, edit: SharedEdit
    ) -> None:
        """What the store would refuse must not reach the source."""
        tx.require_writable()
        edit.check(self.writer(tx, caller, entity, edit.attribute))

    def _save(
        self,
        tx: Transaction,
        caller: Caller,
        entity: Entity,
        edit: SharedEdit,
        receipt: WriteBackReceipt | None,
    ) -> None:
        writer = AnnotationWriter(
            tx, self._entity_resolver, caller, entity, edit.attribute, receipt
        )
        # Once the source has accepted it, it is too late to refuse.
        if receipt is None:
            edit.check(writer)
        edit.save(writer)
