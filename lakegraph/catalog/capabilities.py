"""Reports a caller's capabilities on entities, and reads the SQL of views and jobs."""

import asyncio
from collections.abc import Sequence

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.catalog.readable_columns import readable_columns
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability, CapabilityCheck
from lakegraph.model.entities import DataJob, Entity, Table
from lakegraph.model.errors import Outcome, outcome_of, unwrap

READS_ROWS = (Capability.PREVIEW, Capability.HISTORY)
NEEDS_COLUMNS = (Capability.COLUMNS, *READS_ROWS)


class CapabilityService:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def offered(self, caller: Caller, entities: Sequence[Entity]) -> list[list[Capability]]:
        return await self._access.capabilities.offered(caller, entities)

    async def can(
        self, caller: Caller, checks: Sequence[tuple[Entity, Capability]]
    ) -> list[Outcome[CapabilityCheck]]:
        """Check capabilities. Those that read data are also tried on the engine."""
        refusals = await self._access.capabilities.refusals(caller, checks)
        allowed = [check for check, refused in zip(checks, refusals, strict=True) if not refused]
        on_tables = [(entity, wanted) for entity, wanted in allowed if isinstance(entity, Table)]
        needs_columns = {table for table, wanted in on_tables if wanted in NEEDS_COLUMNS}
        columns = await self._access.tree.columns(caller, needs_columns)

        async def try_capability(entity: Entity, capability: Capability) -> None:
            if isinstance(entity, Table) and capability in NEEDS_COLUMNS:
                names = [column.name for column in unwrap(columns[entity])]
                if capability in READS_ROWS:
                    await self._ask_engine(caller, entity, capability, names)
            if isinstance(entity, Table | DataJob) and capability is Capability.READ_SQL:
                await self._access.sql.read(caller, entity)

        # One at a time, so that one request cannot fill the engine's queue.
        tried = {check: await outcome_of(try_capability(*check)) for check in allowed}
        return [
            CapabilityCheck.of(refused or tried[check])
            for check, refused in zip(checks, refusals, strict=True)
        ]

    async def _ask_engine(
        self, caller: Caller, table: Table, capability: Capability, columns: Sequence[str]
    ) -> None:
        """Try a read, since being listed does not prove SELECT. This is never cached."""
        if capability is Capability.HISTORY:
            await self._access.reads.read_table(
                caller, table, lambda reader, stored: reader.commits(caller, stored, None, 0)
            )
        else:
            await readable_columns(self._access, caller, table, columns)

    async def sql(
        self, caller: Caller, entities: Sequence[Table | DataJob]
    ) -> list[Outcome[str | None]]:
        async def read(entity: Table | DataJob) -> Outcome[str | None]:
            refused = refusal(caller, entity, Capability.READ_SQL)
            return refused or await outcome_of(self._access.sql.read(caller, entity))

        return await asyncio.gather(*map(read, entities))
