"""Reads a few of a table's rows, as the caller. A preview is never cached."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import TypeAlias
from urllib.parse import quote, urlencode

import orjson

from lakegraph.access.access import Access
from lakegraph.access.readable import readable_among
from lakegraph.catalog.facts import visible_partitions
from lakegraph.catalog.preview_plan import PreviewPlan
from lakegraph.connectors.reading import Reader, Row, StoredTable
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Table
from lakegraph.model.errors import Forbidden, LakegraphError, StatementFailed
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paths import overlap
from lakegraph.model.table_data import CellPosition, Preview, PreviewMode, PreviewRequest
from lakegraph.runtime.telemetry import PREVIEW_ROWS, PREVIEWS

# A small table's few segments can all be missed, and that must not look like an empty table.
SAMPLE_PERCENTS = (10, 50, 100)
CUT_CELL_BYTES = len('{"row":1000,"column":50},')

# Returns the dotted paths, in lower case, of the columns to mask.
MaskedPaths: TypeAlias = Callable[[Caller, Table], Awaitable[Collection[str]]]


def is_masked(masked: Collection[str], column: Column) -> bool:
    """Tell whether a column is masked. A struct is with any member, and each member with it."""
    return any(overlap(dotted(column.parts, False), path) for path in masked)


class PreviewService:
    def __init__(self, access: Access, limits: Limits, *, masks: MaskedPaths | None = None) -> None:
        self._access = access
        self._masks = masks
        self._limits = limits

    async def preview(self, caller: Caller, table: Table, request: PreviewRequest) -> Preview:
        listed, masked = await self._columns(caller, table), await self._masked(caller, table)
        planned = self._plan(request, listed, masked)
        engine = self._access.reads.route(caller, table).engine.client

        async def read(reader: Reader, stored: StoredTable) -> Preview:
            async def run(plan: PreviewPlan, visible: Sequence[Column]) -> Preview:
                if plan.filters:
                    partitions = await visible_partitions(reader, stored, visible)
                    if partitions is not None:
                        plan.require_partitions(partitions)
                for percent in _percents(request):
                    preview = await self._read(caller, reader, stored, plan, percent)
                    if preview.rows or preview.truncated:
                        break
                return preview

            plan, visible = planned, listed
            try:
                return await run(plan, visible)
            except (Forbidden, StatementFailed) as error:
                if changed := await self._changed_columns(caller, table, listed):
                    plan, visible = self._plan(request, changed, masked), changed
                elif not isinstance(error, Forbidden):
                    raise
            readable = await readable_among(engine, caller, stored.path, plan.read_names)
            return await run(plan.narrowed(readable), visible)

        preview = await self._access.reads.read_table(caller, table, read)
        PREVIEWS.inc()
        PREVIEW_ROWS.inc(len(preview.rows))
        return preview

    async def editor_url(self, caller: Caller, table: Table, request: PreviewRequest) -> str | None:
        """Build a link to SQL Lab. It runs nothing, so it works beside a slow or failed preview."""
        visible = await self._columns(caller, table)
        plan = self._plan(request, visible, await self._masked(caller, table))
        route = self._access.reads.route(caller, table)
        engine, path = route.engine, route.path(table)
        if (superset := engine.config.options.superset) is None:
            return None
        given = {
            "dbid": superset.database_id,
            "catalog": path.catalog,
            "schema": path.schema,
            "name": path.table,
            "sql": plan.uncut_sql(engine.client.reader.syntax, path, _percents(request)[0]),
        }
        return f"{superset.url.rstrip('/')}/sqllab/?{urlencode(given, quote_via=quote)}"

    async def _columns(self, caller: Caller, table: Table) -> list[Column]:
        await self._access.capabilities.require(caller, table, Capability.PREVIEW)
        return await self._access.tree.columns_of(caller, table)

    async def _changed_columns(
        self, caller: Caller, table: Table, listed: Sequence[Column]
    ) -> list[Column] | None:
        """Return the table's columns, if the engine now lists others than the cached ones."""
        current = (await self._access.tree.columns(caller, [table], max_age=0))[table]
        if isinstance(current, LakegraphError):
            return None
        before, now = ([(c.name, c.data_type) for c in each] for each in (listed, current))
        return current if now != before else None

    async def _masked(self, caller: Caller, table: Table) -> Collection[str]:
        return await self._masks(caller, table) if self._masks else ()

    def _plan(
        self, request: PreviewRequest, visible: Sequence[Column], masked: Collection[str]
    ) -> PreviewPlan:
        return PreviewPlan.of(request, visible, self._limits, partial(is_masked, masked))

    async def _read(
        self,
        caller: Caller,
        reader: Reader,
        table: StoredTable,
        plan: PreviewPlan,
        percent: int | None,
    ) -> Preview:
        cell_bytes = self._limits.preview_cell_bytes
        # One character more than fits shows that a value goes on.
        query = plan.query(reader.syntax, table.path, percent, cell_bytes + 1)
        overhead = len(orjson.dumps(query.sql)) + plan.column_bytes
        kept = _KeptRows(cell_bytes, self._limits.preview_bytes - overhead)
        query_id = await reader.query(caller, query, kept.take)
        return Preview(
            plan.columns,
            kept.rows,
            kept.cut_cells,
            plan.omitted_count,
            kept.is_full,
            query.sql,
            query_id,
            percent,
            plan.masked,
            plan.denied,
        )


class _KeptRows:
    """Collects rows up to the byte limit, counting bytes as the reply will have them."""

    def __init__(self, cell_bytes: int, room: int) -> None:
        self._cell_bytes = cell_bytes
        self._room = room
        self.rows: list[Row] = []
        self.cut_cells: list[CellPosition] = []
        self.is_full = False

    def take(self, row: Row) -> bool:
        cells = [cell and self._cut(cell) for cell in row]
        cut = [at for at, cell in enumerate(row) if len(cell or "") != len(cells[at] or "")]
        self._room -= len(orjson.dumps(cells)) + 1 + CUT_CELL_BYTES * len(cut)
        self.is_full = self._room < 0
        if not self.is_full:
            self.cut_cells += [CellPosition(len(self.rows), at) for at in cut]
            self.rows.append(cells)
        return not self.is_full

    def _cut(self, cell: str) -> str:
        start = cell[: self._cell_bytes].encode(errors="replace")
        return start[: self._cell_bytes].decode(errors="ignore")


def _percents(request: PreviewRequest) -> Sequence[int | None]:
    return SAMPLE_PERCENTS if request.mode is PreviewMode.APPROXIMATE_SAMPLE else [None]
