"""Applies an edit: first in the workspace's write-back source, if any, and then in the store."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.annotations.targets import EditTargets
from lakegraph.annotations.writer import AnnotationWriter, WriteBackReceipt
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.entities import (
    Catalog,
    Column,
    Dataset,
    Entity,
    Field,
    Schema,
    Table,
    catalog_of,
    dataset_or_self,
)
from lakegraph.model.errors import BrokenTable, DependencyUnavailable, LakegraphError, unwrap
from lakegraph.model.health import SyncKey, SyncSubject
from lakegraph.model.paths import qualified_name
from lakegraph.runtime.concurrency import GuardedPool
from lakegraph.sources.records import ReportedName
from lakegraph.sources.write_back import Subject, WriteBackClient
from lakegraph.store.names import Fact, Name, NameKind
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_checkpoint
from lakegraph.store.tables import entities, entity_names, name_facts, names
from lakegraph.store.transaction import Transaction


class WriteBack(NamedTuple):
    """The source that a workspace's edits are written back to, such as DataHub."""

    source: str
    authority: WriteBackClient
    threads: GuardedPool


class Edit(Protocol):
    """A change of one attribute of an entity."""

    @property
    def attribute(self) -> Attribute: ...

    def check(self, writer: AnnotationWriter) -> None:
        """Raise if the stored annotations conflict with the edit. This writes nothing."""

    def save(self, writer: AnnotationWriter) -> None:
        """Make the edit in the store. `writer.receipt` tells whether a source accepted it."""


class SharedEdit(ABC):
    """An edit of an attribute that a write-back source keeps too."""

    @abstractmethod
    def send(self, authority: WriteBackClient, subject: Subject) -> str | None:
        """Make the edit in the source. Returns the part that holds it, or None if none does."""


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

    async def apply(self, caller: Caller, entity: Entity, edit: Edit) -> None:
        """Check the edit, send it to the workspace's write-back source if any, and save it."""
        write_back = self._write_backs.get(caller.workspace)
        if write_back and isinstance(edit, SharedEdit):
            # A caller who hangs up must not leave the source changed and the log silent.
            await asyncio.shield(self._send_and_save(caller, entity, edit, write_back))
        else:
            await self._store.write(self._save, caller, entity, edit, None)

    async def apply_all(
        self, caller: Caller, edits: Mapping[Entity, Sequence[Edit]]
    ) -> dict[Entity, LakegraphError]:
        """Edit many entities in one transaction, and return the errors of those that failed.

        An entity has at most one edit of each attribute. With a write-back source, which takes one
        edit at a time, each has its own transaction.
        """
        if caller.workspace not in self._write_backs:
            return await self._store.write(self._save_all, caller, edits)
        failed: dict[Entity, LakegraphError] = {}
        for entity, its_edits in edits.items():
            try:
                for edit in its_edits:
                    await self.apply(caller, entity, edit)
            except DependencyUnavailable:
                raise
            except LakegraphError as error:
                failed[entity] = error
        return failed

    def _save_all(
        self, tx: Transaction, caller: Caller, edits: Mapping[Entity, Sequence[Edit]]
    ) -> dict[Entity, LakegraphError]:
        resolver, failed = self._entity_resolver, dict[Entity, LakegraphError]()
        targets = EditTargets(tx, resolver, caller.workspace, edits)
        # Making a name reads what it has just written, so that cannot be held back.
        assert targets.name_ids
        with tx.together():
            for entity, its_edits in edits.items():
                writers = [
                    AnnotationWriter(tx, resolver, caller, entity, edit.attribute, targets=targets)
                    for edit in its_edits
                ]
                try:
                    for edit, writer in zip(its_edits, writers, strict=True):
                        edit.check(writer)
                except LakegraphError as error:
                    failed[entity] = error
                    continue
                for edit, writer in zip(its_edits, writers, strict=True):
                    edit.save(writer)
        return failed

    async def _send_and_save(
        self, caller: Caller, entity: Entity, edit: Edit, write_back: WriteBack
    ) -> None:
        assert isinstance(edit, SharedEdit)
        name_resolver, source = self._entity_resolver.name_resolver, write_back.source
        subject = await subject_of(self._store, self._access, name_resolver, caller, entity, source)
        # One at a time, so that edits are saved in the order in which the source accepted them.
        async with self._locks.setdefault(subject.urn, asyncio.Lock()):
            await self._store.write(self._check_before_sending, caller, entity, edit)
            part = await write_back.threads.run(edit.send, write_back.authority, subject)
            receipt = WriteBackReceipt(source, part) if part else None
            await self._store.write(self._save, caller, entity, edit, receipt)

    def _check_before_sending(
        self, tx: Transaction, caller: Caller, entity: Entity, edit: Edit
    ) -> None:
        """What the store would refuse must not reach the source."""
        tx.require_writable()
        edit.check(self.writer(tx, caller, entity, edit.attribute))

    def _save(
        self,
        tx: Transaction,
        caller: Caller,
        entity: Entity,
        edit: Edit,
        receipt: WriteBackReceipt | None,
    ) -> None:
        writer = AnnotationWriter(
            tx, self._entity_resolver, caller, entity, edit.attribute, receipt
        )
        # Once the source has accepted it, it is too late to refuse.
        if receipt is None:
            edit.check(writer)
        edit.save(writer)


async def subject_of(
    store: Store,
    access: Access,
    name_resolver: NameResolver,
    caller: Caller,
    entity: Entity,
    source: str,
) -> Subject:
    whole = dataset_or_self(entity)
    catalog, path = catalog_of(whole), _path(whole)
    parts, reported = await store.read(_read_parts_and_names, caller.workspace, source, whole.urn)
    if isinstance(whole, Table):
        listed_in = whole.schema.catalog
        # A source may name the catalog as its engine does, with no prefix.
        bindings = listed_in.bindings if listed_in.name == path[0] else ()
        catalogs = [path[0], *(binding.name_in_engine for binding in bindings)]
        spellings = dict.fromkeys(qualified_name([each, *path[1:]]) for each in catalogs)
        reported = [ReportedName(whole.platform, name) for name in spellings]

    def is_named(name: ReportedName) -> bool:
        if catalog is None:
            return name in reported
        resolved = store.read_blocking(name_resolver.resolve, {0: Name(NameKind.DATASET, *name)})
        return resolved[0].urn == whole.urn

    key = SyncKey(SyncSubject.SOURCE, source, caller.workspace)
    # The checkpoint is saved under a digest of the settings that it was read with.
    saved = await store.read(read_checkpoint, key) or {}
    return Subject(
        urn=whole.urn,
        kind=whole.kind,
        name=whole.name,
        qualified_name=whole.qualified_name,
        platform=whole.platform,
        scheme=catalog.scheme if catalog else None,
        path=path,
        parts=parts,
        names=reported,
        is_named=is_named,
        columns=await _visible_fields(access, caller, whole) if isinstance(whole, Dataset) else (),
        column=entity.parts if isinstance(entity, Column) else (),
        actor=caller.username,
        engine_schemes=name_resolver.schemes,
        checkpoint=next(iter(saved.values()), None),
    )


def _path(entity: Entity) -> tuple[str, ...]:
    match entity:
        case Table():
            return entity.named_path
        case Schema():
            return entity.catalog.name, entity.name
    return (entity.name,) if isinstance(entity, Catalog) else ()


async def _visible_fields(access: Access, caller: Caller, dataset: Dataset) -> list[Field]:
    listed = (await access.columns(caller, [dataset]))[dataset]
    columns = [] if isinstance(listed, BrokenTable) else unwrap(listed)
    return [Field(c.name, c.data_type, c.is_nullable, c.comment, c.members) for c in columns]


def _read_parts_and_names(
    db: Connection, workspace: str, source: str, urn: str
) -> tuple[list[str], list[ReportedName]]:
    """Return the parts of the source that report the entity, and all its reported names."""
    n, f = names.c, name_facts.c
    is_part = (f.name_id == n.id) & (f.source == source) & (f.attribute == Fact.PART)
    joined = entities.join(entity_names).join(names, n.id == entity_names.c.name_id)
    query = select(entities.c.workspace, n.kind, n.namespace, n.name, f.value)
    query = query.select_from(joined.outerjoin(name_facts, is_part)).where(entities.c.urn == urn)
    rows = [row for row in db.execute(query) if row.workspace == workspace]
    return (
        sorted({row.value for row in rows if row.value}),
        sorted(ReportedName(r.namespace, r.name) for r in rows if r.kind == NameKind.DATASET),
    )
