"""Lets a user say what a table or column that is gone was renamed to, or that it was not."""

from dataclasses import dataclass

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.access.dropped import read_all_columns
from lakegraph.access.partial import PartialList
from lakegraph.annotations.left_behind import Gone, LeftBehindService
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import AnnotationWriter, log_change
from lakegraph.identity.column_renames import ColumnRename, write_column_renames
from lakegraph.identity.edges import entities_of
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.identity.known_columns import engine_columns
from lakegraph.identity.renames import Rename
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller, Role
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import (
    Column,
    Dataset,
    Entity,
    EntityKind,
    ExternalDataset,
    Table,
    dataset_or_self,
    has_column,
)
from lakegraph.model.errors import BadInput, Conflict, Forbidden, NotFound, attempt, input_at
from lakegraph.model.lineage import MANUAL_SOURCE
from lakegraph.model.paths import folded_path, overlap, split_name
from lakegraph.model.urn import Ref, split_column, urn_of
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.annotations import ENTITY_ANNOTATIONS, members, read_annotations
from lakegraph.store.column_renames import Path
from lakegraph.store.graph import former_urns, vertices_by_any_urn
from lakegraph.store.likely_renames import read_likely_renames
from lakegraph.store.snapshot import read_listings
from lakegraph.store.store import Store
from lakegraph.store.tables import relations
from lakegraph.store.transaction import Revision, Transaction

_FROM, _TO = ("input", "from"), ("input", "to")


@dataclass(eq=False)
class MoveService:
    _store: Store
    _access: Access
    _entity_resolver: EntityResolver
    _left_behind: LeftBehindService

    async def move(self, caller: Caller, origin: Ref, ref: Ref) -> Entity:
        """Record a rename by hand, which then carries all that any other rename does."""
        target = await self._access.lookup.require(caller, ref, _TO)
        await self._access.capabilities.require(caller, target, Capability.EDIT_METADATA)
        present = await self._access.lookup.one(caller, origin, _FROM)
        if isinstance(present, ExternalDataset) and isinstance(target, Dataset):
            await self._access.capabilities.require(caller, present, Capability.EDIT_METADATA)
            await self._store.write(self._move_dataset, caller, present, target)
        elif present:
            raise Conflict("It is still there. Only what is gone can be moved.", inputPath=[*_FROM])
        elif (gone := await self._gone(caller, origin)).path:
            if not isinstance(target, Column) or target.dataset.urn != gone.table_urn:
                raise BadInput("A column's metadata moves to a column of the same table.", _TO)
            await self._require_may_redirect(caller, gone, target)
            await self._store.write(self._move_column, caller, gone, target)
        else:
            if not isinstance(target, Table):
                raise BadInput("A table's metadata moves to a table or view of an engine.", _TO)
            await self._require_may_take(caller, gone, target)
            await self._require_may_redirect(caller, gone, target)
            await self._store.write(self._move_dataset, caller, gone, target)
        return target

    async def reject(self, caller: Caller, ref: Ref) -> Entity:
        """Reject all that is suggested for a table or column, which takes any masks off it."""
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        origins = await self._store.read(_suggested_origins, caller.workspace, entity)
        if await self._store.read(self._have_governed_tags, caller.workspace, origins):
            await self._access.capabilities.require(caller, entity, Capability.CLASSIFY)

        def write(tx: Transaction) -> None:
            attribute, resolver = Attribute.REJECTED_RENAMES, self._entity_resolver
            AnnotationWriter(tx, resolver, caller, entity, attribute).write(
                {"actor": caller.username}
            )
            name_id = stored_name(tx, resolver, caller.workspace, dataset_or_self(entity))
            log_change(tx, caller, entity, name_id, ChangeAction.RENAME_REJECTED, None, None)
            tx.advance(Revision.GOVERNED_TAGS)

        await self._store.write(write)
        return entity

    async def _require_may_redirect(self, caller: Caller, gone: Gone, target: Entity) -> None:
        """Let only a steward move governed tags against the suggestion, which lifts its mask."""
        origin = AnnotationTarget(gone.table_urn, folded_path(gone.path))
        if origin in await self._store.read(_suggested_origins, caller.workspace, target):
            return
        if await self._store.read(self._have_governed_tags, caller.workspace, {origin}):
            await self._access.capabilities.require(caller, target, Capability.CLASSIFY)

    def _have_governed_tags(
        self, db: Connection, workspace: str, origins: set[AnnotationTarget]
    ) -> bool:
        tags = read_annotations(db, workspace, Attribute.TAGS, {old for old, _ in origins})
        return any(
            self._access.governed_tags.among(members(stored))
            for tagged, stored in tags.items()
            for old_urn, old_path in origins
            if tagged.urn == old_urn and (not old_path or overlap(tagged.column_path, old_path))
        )

    async def _gone(self, caller: Caller, ref: Ref) -> Gone:
        with input_at(*_FROM):
            candidates = await self._store.read(_read_gone, caller.workspace, ref)
        known = await self._left_behind.known(caller, candidates, PartialList(self._access, caller))
        if not known:
            raise NotFound("Nothing that you could see has had that ref.", inputPath=[*_FROM])
        return known[0]

    async def _require_may_take(self, caller: Caller, gone: Gone, target: Table) -> None:
        """Check that the caller answered for the gone table, and saw all that would be moved."""
        urn, workspace = gone.table_urn, caller.workspace
        stored = (await self._store.cached(ENTITY_ANNOTATIONS, [urn]))[urn]
        owners = members(stored.get((workspace, Attribute.OWNERS), {}).get("", ()))
        likely = await self._store.read(read_likely_renames, workspace, [target.urn])
        is_owner = not {*map(str, caller.as_owners)}.isdisjoint(owners)
        is_suggested = not owners and any(each.urn == urn for each in likely)
        texts = {
            text for (its, _), by_path in stored.items() if its == workspace for text in by_path
        }
        paths = [path for text in texts if isinstance(path := attempt(split_name, text), tuple)]
        known = await self._access.former_names.known_paths(caller, urn, paths)
        if not (is_owner or is_suggested or caller.has(Role.STEWARD)) or len(known) < len(paths):
            raise Forbidden(
                "Moving a table's metadata needs one of its owners or a steward, "
                "who has seen all its columns."
            )

    def _move_dataset(
        self, tx: Transaction, caller: Caller, origin: Gone | ExternalDataset, target: Dataset
    ) -> None:
        resolver, workspace = self._entity_resolver, caller.workspace
        new_id = stored_name(tx, resolver, workspace, target)
        if isinstance(origin, Gone):
            old_id = resolver.name_of(tx, workspace, EntityKind.DATASET, origin.urn)
        else:
            old_id = origin.name_id
        if origin.urn == target.urn:
            raise BadInput("`from` and `to` are the same dataset.", _TO)
        resolver.rename(tx, workspace, Rename(old_id, new_id, MANUAL_SOURCE, tx.now))
        if entities_of(tx.db, [old_id]) != entities_of(tx.db, [new_id]):
            raise Conflict("That name is still in use, or was separated with `removeAlias`.")
        log_change(tx, caller, target, new_id, ChangeAction.METADATA_MOVED, None, None)

    def _move_column(self, tx: Transaction, caller: Caller, gone: Gone, target: Column) -> None:
        name_id = stored_name(tx, self._entity_resolver, caller.workspace, target.dataset)
        rename = ColumnRename(name_id, gone.path, target.parts, tx.now)
        write_column_renames(tx, MANUAL_SOURCE, [rename], is_confirmed=True)
        log_change(tx, caller, target, name_id, ChangeAction.METADATA_MOVED, None, None)


def _suggested_origins(db: Connection, workspace: str, entity: Entity) -> set[AnnotationTarget]:
    """Read what a table or column may have been renamed from."""
    urn, path = AnnotationTarget.of(entity)
    return {
        AnnotationTarget(each.urn, folded_path(each.old_path))
        for each in read_likely_renames(db, workspace, [urn])
        if folded_path(each.new_path) == path
    }


def _read_gone(db: Connection, workspace: str, ref: Ref) -> list[Gone]:
    """Find the tables, or the columns that are gone, which a ref can name. They may be hidden."""
    if urn := ref.urn or (ref.id and urn_of(ref.id)):
        named = [Gone(*split_column(urn))]
    else:
        parts = ref.path or split_name(ref.name or "")
        listings = read_listings(db, relations.c.table_key == folded_path(parts[1:3]))
        alike = (each for each in listings if folded_path(each.path) == folded_path(parts[:3]))
        named = [Gone(each.urn, parts[3:]) for each in alike if not each.is_foreign]
    # A table that has been renamed already is not gone, though its columns may be.
    now = vertices_by_any_urn(db, workspace, {each.table_urn for each in named})
    present = [Gone(now[urn].urn if urn in now else urn, path) for urn, path in named]
    columns = engine_columns(db, {each.table_urn for each in present})

    def is_gone_column(urn: str, path: Path) -> bool:
        ever = read_all_columns(db, former_urns(db, workspace, [urn])[urn])
        was_there = any(name.lower() == path[0].lower() for _, name in ever)
        return was_there and urn in columns and not has_column(columns[urn], path)

    return [each for each in present if (is_gone_column(*each) if each.path else each in named)]
