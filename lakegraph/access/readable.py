"""Finds which of a table's listed columns the engine lets a caller read.

Being listed does not prove that: Ranger lists a column that is denied only `select`. A denial does
not say which column is at fault, so the columns are asked about in ever smaller groups.
"""

import math
from collections.abc import Sequence

from lakegraph.connectors.engine import Engine
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller
from lakegraph.model.errors import Forbidden
from lakegraph.model.paths import TablePath

GROUPS = 4
# If this many columns are all denied, the table is. Proving it would take a statement for each.
FIRST_COLUMNS = 50


async def readable_among(
    engine: Engine, caller: Caller, table: TablePath, names: Sequence[str]
) -> list[str]:
    """Return the top-level columns that can be read, in order. Raises `Forbidden` if none can."""

    async def bisect(denied: Sequence[str]) -> list[str]:
        found = []
        for group in batched(denied, math.ceil(len(denied) / GROUPS)) if denied else ():
            try:
                await engine.check_read(caller, table, group)
                found += group
            except Forbidden:
                found += await bisect(group) if group[1:] else []
        return found

    try:
        await engine.check_read(caller, table, names)
    except Forbidden:
        if not (first := await bisect(names[:FIRST_COLUMNS])):
            raise
        return first + await bisect(names[FIRST_COLUMNS:])
    return list(names)
