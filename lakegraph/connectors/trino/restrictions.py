"""Reads the masks and row filters that Trino gives a statement, from the query's own details."""

from collections.abc import Collection, Mapping
from typing import Any

from lakegraph.connectors.restrictions import Restrictions, names_its_reader
from lakegraph.connectors.trino.client import TrinoClient
from lakegraph.model.caller import Caller
from lakegraph.model.paths import TablePath
from lakegraph.sql.quoting import identifier


async def read_restrictions(
    client: TrinoClient, who: Caller, reads: Mapping[TablePath, Collection[str]]
) -> Restrictions:
    """Trino's analyzer applies them, and its optimizer then drops the scans."""
    selects = (
        f"SELECT 1 FROM (SELECT {', '.join(map(identifier, sorted(columns))) or 1} "
        f"FROM {identifier(*table)}) WHERE false"
        for table, columns in reads.items()
    )
    referenced = await client.referenced_tables(who, " UNION ALL ".join(selects))
    named = [each for each in referenced if each["directlyReferenced"]]
    readers = {each["authorization"] for each in named}
    # Behind a view that runs as its owner, those of the owner apply, to everyone alike.
    behind_views = [each for each in referenced if not each["directlyReferenced"]]
    return Restrictions(
        any(each["filters"] for each in named)
        or any(_differs_by_reader(each, readers) for each in behind_views),
        frozenset(column for each in named for column in _masks(each)),
        frozenset(TablePath(each["catalog"], each["schema"], each["table"]) for each in referenced),
    )


def _masks(table: Any) -> dict[str, str]:
    return {each["column"]: each["mask"] for each in table["columns"] if each.get("mask")}


def _differs_by_reader(table: Any, readers: Collection[str]) -> bool:
    expressions = [*table["filters"], *_masks(table).values()]
    if table["authorization"] in readers:
        return bool(expressions)
    return any(map(names_its_reader, expressions))
