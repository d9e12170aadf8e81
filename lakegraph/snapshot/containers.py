"""Writes catalogs and schemas into the snapshot."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import select

from lakegraph.connectors.engine import CatalogInfo, UnreadableName
from lakegraph.model.entities import BindingMode, Catalog
from lakegraph.model.urn import UrnScheme
from lakegraph.store.snapshot import listed_values, mark_changed
from lakegraph.store.tables import bindings, catalogs, engines, schemas
from lakegraph.store.transaction import Transaction
from lakegraph.topology.engines import ConfiguredEngine


def is_newly_listed(row: Any, *, by_service: bool) -> bool:
    """Check whether a stored row has come back, or the service sees it for the first time."""
    return row.removed_at is not None or (by_service and not row.seen_by_service)


def save_catalogs(
    tx: Transaction,
    engine: ConfiguredEngine,
    listed: Iterable[CatalogInfo],
    configured: Collection[str],
    *,
    by_service: bool,
) -> Mapping[str, str]:
    """Register catalogs under the engine. Returns the taken names, each with what took it."""
    engine_id = tx.db.scalar(select(engines.c.id).where(engines.c.name == engine.name))
    query = select(catalogs, bindings.c.id.label("binding_id"), bindings.c.connector)
    query = query.add_columns(bindings.c.name_in_engine, engines.c.name.label("engine"))
    joined = catalogs.outerjoin(bindings).outerjoin(engines, engines.c.id == bindings.c.engine_id)
    rows = tx.db.execute(query.select_from(joined)).all()
    bound = {row.name_in_engine for row in rows if row.connection_id and row.engine == engine.name}
    stored = {row.name: row for row in rows}
    taken = {}
    for info in (each for each in listed if each.name not in bound):
        name = engine.catalog_name(info.name)
        row = stored.get(name)
        connector = info.connector or (row.connector if row else None)
        binding = {"engine_id": engine_id, "name_in_engine": info.name, "connector": connector}
        binding |= {"mode": BindingMode.ADOPTED, "is_ready": True, "reads_rows": True}
        if row is None:
            catalog_id = add_catalog(tx, engine.config.scheme, name, by_service=by_service)
            tx.insert(bindings, [{"catalog_id": catalog_id, **binding}])
        elif row.connection_id:
            taken[name] = "a connection's catalog"
        elif row.engine != engine.name and row.engine in configured and row.removed_at is None:
            taken[name] = f"the engine {row.engine}"
        elif is_newly_listed(row, by_service=by_service) or (
            (row.engine, row.name_in_engine, row.connector) != (engine.name, info.name, connector)
        ):
            tx.update(catalogs, {row.id: listed_values(tx, row, by_service=by_service)})
            tx.upsert(bindings, {"catalog_id": row.id}, binding)
    return taken


def save_schemas(
    tx: Transaction, catalog: Catalog, names: Collection[str], *, by_service: bool
) -> None:
    rows = tx.db.execute(select(schemas).where(schemas.c.catalog_id == catalog.row_id))
    stored = {row.name: row for row in rows}
    names = [name for name in names if not isinstance(name, UnreadableName)]
    new = [
        {"catalog_id": catalog.row_id, "name": n, "urn": catalog.scheme.container(catalog.name, n)}
        | dict(listed_values(tx, None, by_service=by_service))
        for n in sorted(set(names) - stored.keys())
    ]
    changed = {
        row.id: listed_values(tx, row, by_service=by_service)
        for name in names
        if (row := stored.get(name)) and is_newly_listed(row, by_service=by_service)
    }
    tx.insert(schemas, new)
    tx.update(schemas, changed)
    if new or changed:
        mark_changed(tx, catalogs, catalogs.c.id == catalog.row_id)


def add_catalog(tx: Transaction, scheme: UrnScheme, name: str, *, by_service: bool) -> int:
    row = {
        "name": name,
        "urn": scheme.container(name),
        "platform": scheme.platform,
        "env": scheme.env,
        "platform_instance": scheme.instance,
        **listed_values(tx, None, by_service=by_service),
    }
    return tx.insert_for_ids(catalogs, [row])[0]
