"""The service that tells how far confirmed tags have reached the policy engines."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.annotations.editor import Editor
from lakegraph.governance.enforcers import Enforcer, Enforcers, enforcer_of, resource_of
from lakegraph.governance.reconciler import Reconciler
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Column, Entity, Table
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.model.governance import DriftKind, Reconciliation, TagDrift, TagSync, TagSyncState
from lakegraph.model.paths import folded_path, split_name
from lakegraph.runtime.scheduler import run_for_each, run_periodically
from lakegraph.store.annotation_rows import AnnotationTarget
from lakegraph.store.annotations import ENTITY_ANNOTATIONS, EntityAnnotations, confirmed_members
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import tag_syncs


class TagStateService:
    def __init__(self, store: Store, access: Access, editor: Editor, enforcers: Enforcers) -> None:
        self._store = store
        self._access = access
        self._editor = editor
        self._enforcers = enforcers

    async def keep_reconciled(self) -> None:
        async def current() -> Iterable[Enforcer]:
            await self._store.catch_up()
            return self._tagging().values()

        async def loop(enforcer: Enforcer) -> None:
            await run_periodically("Reconciling tags", self._reconciler(enforcer).run_if_due)

        await run_for_each("Reconciling tags", current, loop)

    def _tagging(self) -> dict[str, Enforcer]:
        enforcers = self._enforcers.by_name()
        return {name: each for name, each in enforcers.items() if each.settings.tags != "off"}

    def _reconciler(self, enforcer: Enforcer) -> Reconciler:
        authority = self._editor.write_back_source(enforcer.settings.workspace)
        return Reconciler(self._store, enforcer, self._access.governed_tags, authority)

    async def states(self, caller: Caller, entities: Sequence[Entity]) -> list[list[TagSync]]:
        enforcers = self._tagging()
        places = {
            entity: (enforcer.engine.name, folded_path(resource_of(enforcer.engine, entity)))
            for entity in entities
            if (enforcer := enforcer_of(enforcers, caller, entity))
            and not (isinstance(entity, Table) and entity.is_foreign)
        }
        if not places:
            return [[] for _ in entities]
        rows = await self._store.read(_rows_at, {resource for _, resource in places.values()})
        urns = {entity: AnnotationTarget.of(entity).urn for entity in places}
        stored = await self._store.cached(ENTITY_ANNOTATIONS, set(urns.values()))
        states = {
            entity: self._states(caller, entity, stored[urns[entity]], rows.get(place, ()))
            for entity, place in places.items()
        }
        return [states.get(entity, []) for entity in entities]

    async def reconciliations(self, caller: Caller, *, run_now: bool) -> list[Reconciliation]:
        require_role(caller, Role.STEWARD)
        enforcers = self._tagging().values()
        ours = [self._reconciler(e) for e in enforcers if e.settings.workspace == caller.workspace]
        for reconciler in ours if run_now else ():
            await reconciler.run()
        return [await self._reconciliation(caller, reconciler) for reconciler in ours]

    def _states(
        self, caller: Caller, entity: Entity, annotations: EntityAnnotations, rows: Sequence[Any]
    ) -> list[TagSync]:
        governed = self._access.governed_tags
        authority = self._editor.write_back_source(caller.workspace)
        confirmed = {
            path: governed.among(confirmed_members(values, authority))
            for path, values in annotations.get((caller.workspace, Attribute.TAGS), {}).items()
        }
        column_path = AnnotationTarget.of(entity).column_path
        top = f"{folded_path(entity.parts[:1])}." if isinstance(entity, Column) else "."
        # A column has the tags of its members, and a member only its own.
        there = {tag for path in confirmed if f"{path}.".startswith(top) for tag in confirmed[path]}
        is_member = isinstance(entity, Column) and len(entity.parts) > 1
        by_tag = {row.tag: row for row in rows if row.is_wanted is not None}

        def state(tag: str) -> TagSync:
            row, is_wanted = by_tag.get(tag), tag in there
            if row is None or row.is_wanted != is_wanted:
                return TagSync(tag, TagSyncState.PENDING, not is_wanted)
            return TagSync(tag, TagSyncState(row.state), not is_wanted, row.problem, row.applied_at)

        shown = confirmed.get(column_path, ()) if is_member else {*there, *by_tag}
        return list(map(state, sorted(shown)))

    async def _reconciliation(self, caller: Caller, reconciler: Reconciler) -> Reconciliation:
        engine = reconciler.enforcer.engine
        last = await self._store.read(reconciler.last_run)
        rows = await self._store.read(_drifted, engine.name)
        paths = [split_name(row.resource) for row in rows]
        named = self._access.router.catalog_named
        routes = [(None, (named(engine, catalog) or "", *rest)) for catalog, *rest in paths]
        found = await self._access.paths.find(caller, routes, recheck=False)
        drift = [
            TagDrift(entity, row.tag, DriftKind(row.drift), row.drifted_at, bool(row.applied_at))
            for row, each in zip(rows, found, strict=True)
            if not isinstance(each, BrokenTable) and (entity := unwrap(each))
        ]
        at = last and datetime.fromtimestamp(last.finished_at, UTC)
        return Reconciliation(engine.name, reconciler.is_watching, at, last and last.problem, drift)


def _rows_at(db: Connection, resources: Collection[str]) -> dict[tuple[str, str], list[Any]]:
    rows = db.execute(select(tag_syncs).where(among(tag_syncs.c.resource, resources)))
    return grouped(rows, lambda row: (row.engine, row.resource))


def _drifted(db: Connection, engine: str) -> Sequence[Any]:
    t = tag_syncs.c
    query = select(tag_syncs).where(t.engine == engine, t.drift.is_not(None))
    return db.execute(query.order_by(t.resource, t.tag)).all()
