"""The writes that several kinds of change share."""

from sqlalchemy import ColumnElement, Table, delete, select, update

from lakegraph.catalog.containers import add_catalog, listed_now
from lakegraph.connections.repository import Change
from lakegraph.lineage.views import read_views_anew
from lakegraph.model.bindings import BindingMode
from lakegraph.model.connections import ConnectionProfile, ProviderRole
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import Conflict
from lakegraph.model.urn import UrnScheme
from lakegraph.model.workspace import AuditAction
from lakegraph.store.column_types import among
from lakegraph.store.tables import bindings, catalogs, relations, schemas, targets
from lakegraph.store.transaction import Revision, Transaction


def register_catalog(
    change: Change,
    name: str,
    connection: ConnectionProfile,
    platform: str,
    table_format: TableFormat | None,
) -> int:
    """One that was deleted comes back with its URNs, and so with its annotations."""
    tx = change.tx
    row = tx.db.execute(select(catalogs).filter_by(name=name)).first()
    if row and (row.removed_at is None or row.platform != platform or _is_bound(tx, row.id)):
        raise Conflict(f"{name} is, or was, the name of another catalog.")
    if row:
        tx.update(catalogs, {row.id: listed_now(tx, row, by_service=True)})
        tx.reindex([row.urn])
    id_: int = row.id if row else add_catalog(tx, UrnScheme(platform), name, by_service=True)
    tx.update(catalogs, {id_: {"connection_id": connection.row_id, "table_format": table_format}})
    logged = {"name": name, "connection": connection.name, "tableFormat": table_format}
    change.log(AuditAction.CATALOG_CHANGED, None, logged)
    return id_


def retire_catalog(tx: Transaction, catalog_id: int) -> set[str]:
    """Answers the keys of its tables."""
    for table in (targets, bindings):
        tx.db.execute(delete(table).filter_by(catalog_id=catalog_id))
    _remove(tx, catalogs, catalogs.c.id == catalog_id)
    tx.update(catalogs, {catalog_id: dict.fromkeys(["connection_id", "table_format", "grants"])})
    return empty_snapshot(tx, catalog_id)


def empty_snapshot(tx: Transaction, catalog_id: int) -> set[str]:
    """Its tables are not said to be dropped, since they are not. Answers their keys."""
    schema_ids = list(tx.db.scalars(select(schemas.c.id).filter_by(catalog_id=catalog_id)))
    its_tables = among(relations.c.schema_id, schema_ids)
    _remove(tx, schemas, schemas.c.catalog_id == catalog_id)
    _remove(tx, relations, its_tables)
    tx.update(catalogs, {catalog_id: {"synced_at": None}})
    return set(tx.db.scalars(select(relations.c.table_key).where(its_tables)))


def bind_natively(
    change: Change, catalog: tuple[int, str], engine_id: int, kind: str, role: ProviderRole
) -> None:
    catalog_id, name = catalog
    row = {"catalog_id": catalog_id, "engine_id": engine_id, "name_in_engine": name}
    state = {"mode": BindingMode.NATIVE, "is_ready": True, "reads_rows": role is ProviderRole.QUERY}
    (binding_id,) = change.tx.insert_for_ids(bindings, [{**row, **state, "connector": kind}])
    grant_if_first(change, catalog_id, binding_id)


def grant_if_first(change: Change, catalog_id: int, binding_id: int) -> None:
    """A catalog's first binding is the target of the workspace that made it."""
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
        tx.db.execute(update(targets).filter_by(workspace=workspace).values(is_default=False))
    place = {"workspace": workspace, "catalog_id": catalog_id}
    row = {**place, "binding_id": binding_id, "schema_name": schema, "is_default": is_default}
    stored = tx.db.execute(select(targets).filter_by(**place))
    if tx.reconcile(targets, ["workspace"], stored, [row]).added:
        read_views_anew(tx, workspace)


def _remove(tx: Transaction, table: Table, rows: ColumnElement[bool]) -> None:
    removed = {"removed_at": tx.now, "revision": tx.advance(Revision.SNAPSHOT)}
    changed = update(table).where(rows, table.c.removed_at.is_(None)).values(removed)
    tx.reindex(tx.db.scalars(changed.returning(table.c.urn)))


def _is_bound(tx: Transaction, catalog_id: int) -> bool:
    return bool(tx.db.scalar(select(bindings.c.id).filter_by(catalog_id=catalog_id).limit(1)))
