"""Finds which of a table's listed columns a caller can read, within the limits on reads."""

from collections.abc import Sequence

from lakegraph.access.access import Access
from lakegraph.access.readable import readable_among
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table


async def readable_columns(
    access: Access, caller: Caller, table: Table, names: Sequence[str]
) -> list[str]:
    """Run `readable_among` as one read of the table. It is never cached."""
    engine = access.reads.route(caller, table).engine.client
    return await access.reads.read_table(
        caller, table, lambda _, stored: readable_among(engine, caller, stored.path, names)
    )
