"""Which columns a caller is known to see, in a table whose columns cannot be listed now."""

from lakegraph.access.dropped import DroppedVisibility
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Column, Table
from lakegraph.store.snapshot import read_columns
from lakegraph.store.store import Store


async def columns_known_to(
    store: Store, dropped_objects: DroppedVisibility, caller: Caller, table: Table
) -> list[Column] | None:
    """Find the stored columns that the engine's rules show, or that it listed for them before.

    They are for deciding whom to warn, and never to be shown. None where nothing tells.
    """
    stored = (await store.read(read_columns, [table.row_id]))[table.row_id]
    names = {
        id_: field.name
        for id_, field in stored
        if not dropped_objects.hides_field(caller, table, field.data_type)
    }
    known = await dropped_objects.columns(caller, table, names)
    if not known and dropped_objects.needs_history(caller, table):
        return None
    return [Column.of(table, field, None) for id_, field in stored if id_ in known]
