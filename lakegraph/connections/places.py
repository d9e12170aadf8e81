"""Where connections lead: no two to one database, and none to another under the same catalog."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from lakegraph.connections.opening import Opened, is_same_file
from lakegraph.connections.repository import Change, ConnectionRepository
from lakegraph.connections.rows import empty_snapshot
from lakegraph.identity.spelling import read_address
from lakegraph.model.bindings import BindingMode
from lakegraph.model.connections import ConnectionProfile
from lakegraph.model.errors import Conflict, attempt
from lakegraph.model.register import Place
from lakegraph.model.sync import SyncKey, SyncSubject
from lakegraph.store.column_types import among
from lakegraph.store.syncs import forget_sync
from lakegraph.store.tables import schemas


def require_own_places(
    repository: ConnectionRepository, change: Change, name: str, opened: Opened
) -> None:
    """Two ways to one database would give each of its tables two identities."""
    own = {key for place in opened.places for key in _keys(place)}
    for row in change.inventory.rows.values():
        its = (key for each in row.places for key in _keys(Place(*each)))
        if row.name != name and (own.intersection(its) or _shares_a_file(repository, opened, row)):
            raise Conflict(f"The connection {row.name} leads to the same place already.")
    for namespace, _ in opened.places:
        if repository.entity_resolver.naming.holds(namespace):
            raise Conflict(f"An engine in the config file serves {namespace} already.")


def follow_move(repository: ConnectionRepository, change: Change, row: Any, opened: Opened) -> None:
    """For a change of settings that may lead elsewhere. `row` is the connection as it was.

    Otherwise the snapshot, the bindings and lineage would each speak of a different database.
    """
    connection = change.inventory.connections[row.name]
    if row.places:
        earlier = Place(*row.places[0])
        is_kept = any({*_keys(earlier)}.intersection(_keys(place)) for place in opened.places)
        if not is_kept and (user := _built_on(change, connection)):
            where = ", database ".join(filter(None, earlier))
            raise Conflict(
                f"The catalog {user} depends on {where}. If that has only moved, keep its old "
                "address in `namespaces`. To serve another, unbind and delete the catalog first."
            )
        if opened.settings.place:
            return
    # Nothing tells whether it is the same one, so it is read anew.
    for catalog in connection.catalogs:
        repository.entity_resolver.follow_snapshot(
            change.tx, empty_snapshot(change.tx, catalog.row_id)
        )
        forget_sync(change.tx, SyncKey(SyncSubject.CATALOG, catalog.name))


def _keys(place: Place) -> Iterator[object]:
    database = (place.database or "").lower()
    yield (address := read_address(place.namespace)), database
    yield from ((server, database) for server in address.servers)


def _shares_a_file(repository: ConnectionRepository, opened: Opened, row: Any) -> bool:
    if not (files := opened.settings.data_files) or row.kind != opened.provider.kind:
        return False
    other = attempt(repository.opener.stored, row)
    its = other.settings.data_files if isinstance(other, Opened) else ()
    return any(is_same_file(one, another) for one in files for another in its)


def _built_on(change: Change, connection: ConnectionProfile) -> str | None:
    """One that was never read nor bound may still have its address put right."""
    bound = [binding for catalog in connection.catalogs for binding in catalog.bindings]
    bound += connection.engine.bindings if connection.engine else []
    used = [each.registration for each in bound if each.mode is not BindingMode.NATIVE]
    by_id = {catalog.row_id: catalog for catalog in connection.catalogs}
    read = select(schemas.c.catalog_id).where(
        among(schemas.c.catalog_id, by_id), schemas.c.removed_at.is_(None)
    )
    used += [by_id[id_] for id_ in change.tx.db.scalars(read.limit(1))]
    return used[0].name if used else None
