"""Spares an engine from reading a table again, while it is at the version that the snapshot has."""

from collections.abc import Collection, Mapping, Sequence

from lakegraph.connectors.engine import KnownColumns, ListsKnownColumns
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Field, Table
from lakegraph.model.errors import Outcome
from lakegraph.model.paths import TablePath
from lakegraph.store.store import Store
from lakegraph.store.tree_queries import COLUMNS
from lakegraph.topology.router import Route, Router

# Raise this when a connector would describe the same table differently.
FORMAT = 2


def stored_version(router: Router, version: str | None) -> str | None:
    """Add to an engine's version all else that the stored description depends on."""
    return version and f"{FORMAT}.{router.topology.revision} {version}"


def engine_version(router: Router, stored: str | None) -> str | None:
    """Return the engine's part of a stored version, if the rest of it still holds."""
    version = (stored or "").partition(" ")[2]
    return version if version and stored == stored_version(router, version) else None


async def list_columns(
    store: Store, router: Router, route: Route, caller: Caller, tables: Collection[Table]
) -> Mapping[TablePath, Outcome[Sequence[Field]]]:
    """Ask an engine for the columns that a caller sees. It is offered those of the snapshot."""
    client = route.engine.client
    if not (route.is_source and isinstance(client, ListsKnownColumns)):
        return await client.list_columns(caller, list(map(route.path, tables)))
    stored = await store.cached(COLUMNS, [table.row_id for table in tables])
    known = {
        route.path(table): KnownColumns(
            engine_version(router, stored[table.row_id].version),
            [column.field for column in stored[table.row_id].stored],
        )
        for table in tables
    }
    return await client.list_known_columns(caller, known)
