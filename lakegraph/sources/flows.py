"""What flows from one table into another, in the terms of records."""

import re
from collections.abc import Callable

from lakegraph.model.text import is_storable
from lakegraph.sources.parsed import lineage_by_origin
from lakegraph.sources.records import ColumnLineage, ColumnLink, ReportedName
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS, Naming, folded
from lakegraph.sql.lineage.results import Flow, TableName

# After a closing parenthesis too, since a WITH clause may come first.
_CHANGES_IN_PLACE = re.compile(r"(?:^|\))\s*(?:update|merge|delete)\s", re.IGNORECASE)


def origins(flow: Flow, statement: str, naming: Naming) -> list[ReportedName]:
    """A table that is changed in place is its own origin only if one column feeds another."""
    changed = folded(flow.target or ()) if _CHANGES_IN_PLACE.search(statement) else None
    if any(
        folded(each.table) == changed and each.to and folded(each.to) != folded(each.column)
        for each in flow.mappings
    ):
        changed = None
    tables = (table for table in flow.reads if folded(table) != changed)
    return sorted({name for table in tables if (name := naming.name_of(table))})


def is_column_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_CHARACTERS and is_storable(name)


def column_lineage(
    flow: Flow,
    name_of: Callable[[TableName], ReportedName | None],
    may_name: Callable[[str], bool] = is_column_name,
) -> dict[ReportedName, ColumnLineage]:
    """By origin. A link with a name that may not be kept is left out, and the rest incomplete."""

    def is_kept(link: ColumnLink) -> bool:
        return all(map(may_name, (*link.column, *(link.to or ()))))

    found = {}
    for origin, lineage in lineage_by_origin(flow, name_of).items():
        links = frozenset(filter(is_kept, lineage.links))
        if links == lineage.links:
            found[origin] = lineage
        elif links:
            found[origin] = lineage._replace(links=links, is_complete=False)
    return found
