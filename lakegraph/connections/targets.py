"""Targets: which catalogs a workspace has, through which binding, and where its people start."""

from sqlalchemy import select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.connections.repository import Change, ConnectionRepository
from lakegraph.connections.rows import save_target
from lakegraph.model.caller import Caller
from lakegraph.model.connections import WorkspaceTarget
from lakegraph.model.entities import Catalog, Schema
from lakegraph.model.errors import BadInput, Conflict, NotFound, ReservedSchema, unwrap
from lakegraph.model.text import label
from lakegraph.model.workspace import AuditAction
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.tables import bindings, engines, targets

_NO_CATALOG = "No catalog that is registered, or that you see, has that name."


class TargetService:
    def __init__(self, repository: ConnectionRepository, access: Access) -> None:
        self._repository = repository
        self._access = access

    async def own(self, caller: Caller) -> list[WorkspaceTarget]:
        """List the workspace's targets, for the catalogs that the caller sees."""
        partial_list = PartialList(self._access, caller)
        catalogs = await partial_list.catalogs()
        set_for = {c: target for c in catalogs if (target := c.targets.get(caller.workspace))}
        routes = {c: (c, (target.schema,)) for c, target in set_for.items() if target.schema}
        found = await self._access.paths.find(caller, list(routes.values()), recheck=False)
        decided = await partial_list.drop_undecided(dict(zip(routes, found, strict=True)))
        schemas = {catalog: each for catalog, each in decided.items() if isinstance(each, Schema)}
        # With no schema, a target whose catalog is down would look like one that has none.
        catalogs = [catalog for catalog in catalogs if catalog in decided or catalog not in routes]
        partial_list.raise_if_unavailable(catalogs)
        defaults = {catalog for catalog, target in set_for.items() if target.is_default}
        return [
            WorkspaceTarget(c, bound.engine, bound.name_in_engine, schemas.get(c), c in defaults)
            for c in catalogs
            if (bound := c.binding_for(caller.workspace))
        ]

    async def set(
        self,
        caller: Caller,
        name: str,
        workspace: str,
        engine: str | None,
        schema: str | None,
        *,
        is_default: bool,
    ) -> None:
        await self._require_known(caller, name)
        if label(workspace, ["input", "workspace"]) != workspace:
            raise BadInput("It must have no blanks around it.", ["input", "workspace"])
        schema = None if schema is None else label(schema, ["input", "schema"])
        if schema and self._access.reserved.is_reserved(name, schema):
            raise ReservedSchema("A reserved schema cannot be a target.")

        def write(change: Change) -> None:
            tx, catalog = change.tx, _catalog(change, name)
            chosen = self._engine_for(catalog, workspace, engine)
            query = select(bindings.c.id).filter_by(catalog_id=catalog.row_id).join(engines)
            binding_id = tx.db.execute(query.where(engines.c.name == chosen)).scalar_one()
            save_target(tx, workspace, catalog.row_id, binding_id, schema, is_default=is_default)
            after = _logged(_catalog(change, name), workspace)
            change.log(AuditAction.TARGET_CHANGED, _logged(catalog, workspace), after)

        await self._repository.change(caller, write)

    async def remove(self, caller: Caller, name: str, workspace: str) -> None:
        await self._require_known(caller, name)

        def write(change: Change) -> None:
            catalog = _catalog(change, name)
            if workspace not in catalog.targets:
                message = "That workspace has no such target."
                raise NotFound(message, inputPath=["input", "workspace"])
            in_workspace = targets.c.workspace == workspace
            change.tx.delete_where(targets, in_workspace & (targets.c.catalog_id == catalog.row_id))
            change.log(AuditAction.TARGET_CHANGED, _logged(catalog, workspace), None)

        await self._repository.change(caller, write)

    async def _require_known(self, caller: Caller, name: str) -> None:
        """Require a registered catalog, or an engine's own catalog that this admin sees."""
        if name not in (await self._repository.topology(caller)).catalogs:
            (found,) = await self._access.paths.find(caller, [(None, (name,))], recheck=True)
            if not isinstance(catalog := unwrap(found), Catalog) or catalog.name != name:
                raise NotFound(_NO_CATALOG, inputPath=["input", "catalog"])

    def _engine_for(self, catalog: Catalog, workspace: str, wanted: str | None) -> str:
        """Choose a target's engine. It defaults to the workspace's current one, or the only one."""
        choices = [binding.engine for binding in catalog.bindings]
        if not choices:
            raise Conflict("The catalog is bound to no engine yet.")
        if wanted is None and (current := catalog.binding_for(workspace)):
            wanted = current.engine
        if wanted is None and not choices[1:]:
            wanted = choices[0]
        if wanted is None or wanted not in choices:
            raise BadInput("Name an engine that it is bound to.", ["input", "engine"], choices)
        live = self._repository.router.engines.get(wanted)
        if not (live and live.is_granted_to(workspace)):
            raise Conflict(f"The config file does not give the engine {wanted} to that workspace.")
        if self._repository.router.is_withheld(catalog, workspace):
            raise Conflict("The config file does not give this catalog to that workspace.")
        return wanted


def _catalog(change: Change, name: str) -> Catalog:
    for catalog in read_catalogs(change.tx.db):
        if catalog.name == name:
            return catalog
    raise NotFound(_NO_CATALOG, inputPath=["input", "catalog"])


def _logged(catalog: Catalog, workspace: str) -> dict[str, object] | None:
    if not (target := catalog.targets.get(workspace)):
        return None
    place = {"workspace": workspace, "catalog": catalog.name, "engine": target.binding.engine}
    return {**place, "schema": target.schema, "isDefault": target.is_default}
