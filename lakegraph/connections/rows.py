"""The writes of catalogs, bindings and targets that several changes to the topology share."""

from sqlalchemy import select

from lakegraph.catalog.syncs import reset_sync
from lakegraph.connections.repository import Change
from lakegraph.connectors.contract import Connector
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.lineage.views import reparse_views
from lakegraph.model.connections import CatalogRegistration, ConnectionProfile, ProviderRole
from lakegraph.model.entities import BindingMode, TableFormat
from lakegraph.model.errors import Conflict
from lakegraph.model.health import SyncKey, SyncSubject
from lakegraph.model.urn import UrnScheme
from lakegraph.snapshot.containers import add_catalog
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import listed_values, mark_removed
from lakegraph.store.tables import bindings, catalogs, relations, schemas, targets
from lakegraph.store.transaction import Transaction


def register_catalog(
    tx: Transaction,
    name: str,
    connection: ConnectionProfile,
    scheme: UrnScheme,
    table_format: TableFormat | None,
) -> None:
    """Add a connection's catalog. One that was deleted gets its URNs and annotations back."""
    row = tx.db.execute(select(catalogs).filter_by(name=name)).first()
    if row and (row.removed_at is None or row.platform != scheme.platform or _is_bound(tx, row.id)):
        raise Conflict(f"{name} is, or was, the name of another catalog.")
    if row:
        tx.update(catalogs, {row.id: listed_values(tx, row, by_service=True)})
    id_: int = row.id if row else add_catalog(tx, scheme, name, by_service=True)
    tx.update(catalogs, {id_: {"connection_id": connection.row_id, "table_format": table_format}})


def unregister_catalog(
    tx: Transaction, entity_resolver: EntityResolver, catalog: CatalogRegistration
) -> None:
    """Delete a connection's catalog, unless it is bound to a federated engine or is a target."""
    subject = f"The catalog {catalog.name}"
    for binding in catalog.bindings:
        if binding.mode is not BindingMode.NATIVE:
            raise Conflict(f"{subject} is bound to the engine {binding.engine.name}.")
        if binding.workspaces:
            raise Conflict(f"{subject} is a target of the workspace {binding.workspaces[0]}.")
    entity_resolver.follow_snapshot(tx, retire_catalog(tx, catalog.row_id))
    reset_sync(tx, SyncKey(SyncSubject.CATALOG, catalog.name))


def retire_catalog(tx: Transaction, catalog_id: int) -> set[str]:
    """Remove a catalog with its bindings and targets. Returns the keys of its tables."""
    for table in (targets, bindings):
        tx.delete_where(table, table.c.catalog_id == catalog_id)
    mark_removed(tx, catalogs, catalogs.c.id == catalog_id)
    tx.update(catalogs, {catalog_id: dict.fromkeys(["connection_id", "table_format", "grants"])})
    return empty_snapshot(tx, catalog_id)


def empty_snapshot(tx: Transaction, catalog_id: int) -> set[str]:
    """Forget a catalog's tables, without logging them as dropped. Returns their keys."""
    schema_ids = list(tx.db.scalars(select(schemas.c.id).filter_by(catalog_id=catalog_id)))
    in_catalog = among(relations.c.schema_id, schema_ids)
    mark_removed(tx, schemas, schemas.c.catalog_id == catalog_id)
    mark_removed(tx, relations, in_catalog)
    tx.update(catalogs, {catalog_id: {"synced_at": None}})
    return set(tx.db.scalars(select(relations.c.table_key).where(in_catalog)))


def bind_natively(
    tx: Transaction, connection: ConnectionProfile, connector: Connector
) -> list[tuple[int, int]]:
    """Bind a connection's catalogs to its direct engine. Returns new (catalog, binding) ids."""
    assert connection.engine
    engine_id = connection.engine.row_id
    state = {"mode": BindingMode.NATIVE, "is_ready": True, "connector": connector.kind}
    state |= {"engine_id": engine_id, "reads_rows": connector.role is ProviderRole.QUERY}
    names = {catalog.row_id: catalog.name for catalog in connection.catalogs}
    wanted = [{"catalog_id": id_, "name_in_engine": name, **state} for id_, name in names.items()]
    native = select(bindings).filter_by(engine_id=engine_id, mode=BindingMode.NATIVE)
    added = tx.reconcile(bindings, ["catalog_id"], tx.db.execute(native), wanted).added
    new = native.where(among(bindings.c.catalog_id, [each["catalog_id"] for each in added]))
    return [(row.catalog_id, row.id) for row in tx.db.execute(new)]


def grant_if_first(change: Change, catalog_id: int, binding_id: int) -> None:
    """Make a catalog's first binding the target of the workspace that made it."""
    ready = select(bindings.c.id).filter_by(catalog_id=catalog_id, is_ready=True)
    if list(change.tx.db.scalars(ready)) == [binding_id]:
        save_target(change.tx, change.caller.workspace, catalog_id, binding_id)


def save_target(
    tx: Transaction,
    workspace: str,
    catalog_id: int,
    binding_id: int,
    schema: str | None = None,
    *,
    is_default: bool = False,
) -> None:
    if is_default:
        tx.update_where(targets, targets.c.workspace == workspace, {"is_default": False})
    place = {"workspace": workspace, "catalog_id": catalog_id}
    row = {**place, "binding_id": binding_id, "schema_name": schema, "is_default": is_default}
    stored = tx.db.execute(select(targets).filter_by(**place))
    if tx.reconcile(targets, ["workspace"], stored, [row]).added:
        reparse_views(tx, workspace)


def _is_bound(tx: Transaction, catalog_id: int) -> bool:
    return bool(tx.db.scalar(select(bindings.c.id).filter_by(catalog_id=catalog_id).limit(1)))
