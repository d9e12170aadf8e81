"""A database that is served directly, under the gateway's own grants."""

from lakegraph.connections.direct import DirectEngine
from lakegraph.engines.grants import shows
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Field
from lakegraph.model.paths import TablePath


class GrantedEngine(DirectEngine):
    """A direct engine that does not act as the caller.

    Its grants go by names, so it can say who may know of a table or column that is gone.
    """

    def would_list_catalog(self, who: Caller, catalog: str) -> bool:
        return bool(self._grants(who, catalog))

    def would_list(self, who: Caller, table: TablePath, column: str | None) -> bool:
        field = None if column is None else Field(column, None)
        return shows(self._grants(who, table.catalog), table.schema, table.table, field)
