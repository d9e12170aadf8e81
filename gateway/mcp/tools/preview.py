"""The `preview_table` tool, which `mcp.previews` turns on."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from gateway.mcp.replies import Reply, clipped, fitting_length
from gateway.mcp.session import Session
from gateway.mcp.tool import NAMED, Arguments, Name, Named, Tool, found, named
from lakegraph.client.values import ref_of
from lakegraph.model.errors import BadInput

QUERY = f"""
query($ref: Ref!, $columns: [String!], $limit: Int!) {{ entity(ref: $ref) {{
  {NAMED}
  ... on Table {{ preview(columns: $columns, limit: $limit) {{
    columns {{ path }} rows truncated omittedColumnCount truncatedCells {{ row column }}
    maskedColumns {{ path }} deniedColumns {{ path }}
  }} }}
}} }}"""
CELL_BYTES = 200
# What a cut adds to a value.
MARK_BYTES = 32


class PreviewTable(Arguments):
    name: Name
    columns: list[str] = Field([], description="Default: all, up to a limit.")
    limit: int = Field(5, ge=1, le=100, description="How many rows.")


class Rows(Named, Reply):
    columns: list[str]
    masked_columns: list[str] = Field([], description="Their values are replaced by ***.")
    rows: list[list[Any]] = Field([], description="Each value is text, or null.")

    PAGED = ("rows",)

    def continuation(self, items: Sequence[Any], end: int) -> tuple[str, str | None] | None:
        """Give no cursor, since the engine may return other rows the next time."""
        if end < len(items):
            return f"{len(items) - end:,} more `rows` do not fit. Ask for fewer `columns`", None
        return None


async def run(session: Session, given: PreviewTable) -> Rows:
    variables = {"ref": ref_of(given.name), "columns": given.columns or None, "limit": given.limit}
    entity = found((await session.ask(QUERY, variables))["entity"], given.name)
    if "preview" not in entity:
        raise BadInput("Only a table or a view that an engine lists can be previewed.")
    preview = entity["preview"]
    if preview["truncated"]:
        session.warn(["Some rows are left out, to stay within the limit on bytes."])
    if omitted := preview["omittedColumnCount"]:
        session.warn([f"{omitted:,} more columns are left out. Name those you need in `columns`."])
    if denied := ", ".join(column["path"] for column in preview["deniedColumns"]):
        session.warn([f"You may not read these columns: {denied}."])
    # A row may take a quarter of the reply.
    share = session.reply_bytes // 4 // max(1, len(preview["columns"])) - MARK_BYTES
    limit = max(8, min(CELL_BYTES, share))
    rows = [[value and clipped(value, limit) for value in row] for row in preview["rows"]]
    for cell in preview["truncatedCells"]:
        value = preview["rows"][cell["row"]][cell["column"]]
        rows[cell["row"]][cell["column"]] = f"{value[: fitting_length(value, limit)]}… [cut]"
    return Rows(
        **named(entity),
        columns=[column["path"] for column in preview["columns"]],
        masked_columns=[column["path"] for column in preview["maskedColumns"]],
        rows=rows,
    )


TOOL = Tool(
    "preview_table",
    "Read a few rows",
    "Read a table's first few rows as the user, with their masks and row filters. It runs a query "
    "in the engine. The rows are not a random sample.",
    PreviewTable,
    Rows,
    run,
)
