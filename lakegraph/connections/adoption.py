"""Adoption: binding a catalog that an engine already has. The engine is never changed."""

from collections.abc import Iterable

from sqlalchemy import select

from lakegraph.access.access import Access
from lakegraph.connections.hosted_catalog import HostedCatalog
from lakegraph.connections.repository import Change
from lakegraph.connections.rows import grant_if_first, retire_catalog, save_target
from lakegraph.model.caller import Caller
from lakegraph.model.entities import BindingMode, Catalog
from lakegraph.model.errors import Conflict, Forbidden, NotFound, unwrap
from lakegraph.model.workspace import AuditAction
from lakegraph.store.column_types import among
from lakegraph.store.names import NameKind
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.tables import annotations, names, schemas
from lakegraph.store.transaction import Transaction
from lakegraph.store.tree_queries import CONTAINERS, TABLE_IDS


async def adopt(access: Access, caller: Caller, hosted: HostedCatalog) -> None:
    connector = await _checked_connector(access, caller, hosted)

    def write(change: Change) -> None:
        state = {"mode": BindingMode.ADOPTED, "is_ready": True, "connector": connector}
        binding_id = hosted.insert_binding(change, state)
        grant_if_first(change, hosted.catalog.row_id, binding_id)
        _take_over(change, hosted, binding_id)
        place = {"catalog": hosted.catalog.name, "engine": hosted.engine.name}
        after = {**place, "nameInEngine": hosted.name, "mode": BindingMode.ADOPTED}
        change.log(AuditAction.BINDING_CHANGED, None, after)

    await hosted.repository.change(caller, write)


async def _checked_connector(access: Access, caller: Caller, hosted: HostedCatalog) -> str | None:
    """Check that the caller may adopt the catalog, and that the connection leads to it."""
    engine, name = hosted.engine, hosted.name
    listed = await hosted.in_time(engine.client.list_catalogs(caller))
    if name not in listed or not engine.is_granted_to(caller.workspace):
        message = "The engine lists no catalog of that name for you."
        raise NotFound(message, inputPath=["input", "nameInEngine"])
    tree_name = engine.catalog_name(name)
    is_declared = tree_name in hosted.repository.entity_resolver.name_resolver.declared.siblings
    is_storage = any(at.catalog == name for at in engine.client.addresses.storage_schemas)
    if engine.has_own_catalogs and (is_declared or is_storage):
        raise Conflict("The config file builds on that catalog, so it must stay the engine's own.")
    connector, expected = (await hosted.connectors()).get(name), hosted.connector
    if connector and expected and connector != expected:
        raise Conflict(f"That catalog has the connector {connector}, and not {expected}.")
    await hosted.verify()
    known = (await hosted.repository.store.cached(CONTAINERS, [None]))[None].catalogs
    if old := _discovered(known, hosted):
        await _require_full_visibility(access, caller, hosted, old)
    return connector


def _take_over(change: Change, hosted: HostedCatalog, binding_id: int) -> None:
    """Retire the engine's own catalog, and move its annotations and targets to the adopting one."""
    if old := _discovered(read_catalogs(change.tx.db, with_removed=True), hosted):
        _copy_annotations(change.tx, hosted, old)
        retire_catalog(change.tx, old.row_id)
        for workspace, target in old.targets.items():
            if not any(workspace in each.workspaces for each in hosted.catalog.bindings):
                place = (workspace, hosted.catalog.row_id, binding_id, target.schema)
                save_target(change.tx, *place, is_default=target.is_default)


def _copy_annotations(tx: Transaction, hosted: HostedCatalog, old: Catalog) -> None:
    """Copy the annotations of a catalog and its schemas, except where the new one has its own."""
    resolver = hosted.repository.entity_resolver
    new = next(each for each in read_catalogs(tx.db) if each.row_id == hosted.catalog.row_id)
    old_schemas = tx.db.execute(select(schemas).filter_by(catalog_id=old.row_id))
    urns = {old.urn: new.urn} | {s.urn: new.scheme.container(new.name, s.name) for s in old_schemas}
    query = select(annotations, names.c.workspace, names.c.namespace, names.c.name).join(names)
    query = query.where(names.c.kind == NameKind.URN, among(names.c.name, [*urns, *urns.values()]))
    rows = tx.db.execute(query).all()
    taken = {(row.workspace, row.name, row.attribute, row.source) for row in rows}
    kept = ("column_path", "attribute", "source", "value", "observed_at")
    copies = []
    for row in rows:
        urn = urns.get(row.name)
        if urn and (row.workspace, urn, row.attribute, row.source) not in taken:
            name_id = resolver.name_of(tx, row.workspace, row.namespace, urn)
            copies.append({key: row._mapping[key] for key in kept} | {"name_id": name_id})
    tx.insert(annotations, copies)


def _discovered(catalogs: Iterable[Catalog], hosted: HostedCatalog) -> Catalog | None:
    discovered = (catalog for catalog in catalogs if not catalog.connection)
    return next((c for c in discovered if c.name_in(hosted.engine.name) == hosted.name), None)


async def _require_full_visibility(
    access: Access, caller: Caller, hosted: HostedCatalog, old: Catalog
) -> None:
    """Refuse an adopter who has tables hidden, which their own grants could then show them."""
    store = hosted.repository.store
    stored = (await store.cached(CONTAINERS, [None]))[None].by_catalog.get(old.row_id, [])
    stored = [each for each in stored if not access.reserved.is_reserved(old.name, each.name)]
    ids = await store.cached(TABLE_IDS, [each.row_id for each in stored])
    seen = await access.tree.table_ids(caller, stored)
    if any(id_ not in unwrap(seen[each]) for each in stored for id_ in ids[each.row_id].ids):
        raise Forbidden("Only someone who sees all of a catalog's tables may adopt it.")
