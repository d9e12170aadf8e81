"""Lets an admin delete a job, flow, asset or dataset that was reported wrongly, and undo that."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.identity.absences import last_reports
from lakegraph.identity.edges import names_of
from lakegraph.identity.entity_resolver import ChangedNames, EntityResolver
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Entity, Reported
from lakegraph.model.errors import Conflict, NotFound, unwrap
from lakegraph.model.intervals import EPOCH
from lakegraph.model.lineage import Absence
from lakegraph.model.urn import Ref
from lakegraph.model.workspace import AuditAction
from lakegraph.store.audit import audit
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.store import Store
from lakegraph.store.tables import deletions, entities
from lakegraph.store.transaction import Transaction


@dataclass(eq=False)
class DeletionService:
    """A deletion hides an entity and its edges. All that was reported of it stays stored."""

    _store: Store
    _access: Access
    _entity_resolver: EntityResolver

    async def delete(self, caller: Caller, ref: Ref) -> str:
        """Delete an entity, and a flow's jobs with it. Returns its URN."""
        require_role(caller, Role.PLATFORM_ADMIN)
        entity = await self._access.lookup.require(caller, ref)
        if not isinstance(entity, Reported):
            raise Conflict(
                "Only a job, flow, asset or dataset that no engine lists can be deleted."
            )
        await self._store.write(self._delete, caller, entity)
        return entity.urn

    async def restore(self, caller: Caller, urn: str) -> Entity:
        require_role(caller, Role.PLATFORM_ADMIN)
        vertex = (await self._store.read(vertices_by_any_urn, caller.workspace, [urn])).get(urn)
        found = await self._access.graph.visible_entities(caller, [vertex] if vertex else [])
        entity = unwrap(found[vertex.id]) if vertex else None
        if not isinstance(entity, Reported) or not await self._store.write(
            self._restore, caller, entity
        ):
            message = "Nothing that you can see was deleted under that URN."
            raise NotFound(message, inputPath=["input", "urn"])
        return entity

    def _delete(self, tx: Transaction, caller: Caller, entity: Reported) -> None:
        name_ids = _names_with_jobs(tx, entity, None)
        # An event can be dated in the future, and its replay must change nothing either.
        at = max([tx.now, *last_reports(tx.db, name_ids).values()])
        tx.delete_where(deletions, among(deletions.c.name_id, name_ids))
        tx.insert(deletions, [{"name_id": id_, "deleted_at": at} for id_ in name_ids])
        self._entity_resolver.update(tx, caller.workspace, ChangedNames(ended=set(name_ids)))
        audit(tx, caller, AuditAction.ENTITY_DELETED, _logged(entity), None)

    def _restore(self, tx: Transaction, caller: Caller, entity: Reported) -> bool:
        d, name_ids = deletions.c, _names_with_jobs(tx, entity, Absence.DELETED)
        at = tx.db.scalar(select(d.deleted_at).where(d.name_id == entity.name_id))
        # What `removeSource` took has nothing left to restore.
        if at is None or at == EPOCH:
            return False
        # A flow's job that was deleted by itself stays so.
        tx.delete_where(deletions, among(d.name_id, name_ids) & (d.deleted_at == at))
        self._entity_resolver.update(tx, caller.workspace, ChangedNames(ended=set(name_ids)))
        audit(tx, caller, AuditAction.ENTITY_RESTORED, None, _logged(entity))
        return True


def _names_with_jobs(tx: Transaction, entity: Reported, absence: Absence | None) -> Collection[int]:
    e = entities.c
    jobs = select(e.id).where(e.flow_id == entity.row_id, e.absence.is_not_distinct_from(absence))
    return names_of(tx.db, [entity.row_id, *tx.db.scalars(jobs)])


def _logged(entity: Reported) -> dict[str, str]:
    return {"kind": entity.kind, "urn": entity.urn}
