"""Matches the tables in a recipe's SQL to the recipe's datasets."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lakegraph.model.entities import Field
from lakegraph.model.paths import split_name
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.dataiku.nodes import Node
from lakegraph.sources.dataiku.variables import UNKNOWN, has_unknown
from lakegraph.sources.embedded_sql import Effects, Selection, effects_of, mentions_in
from lakegraph.sources.records import Mentions, ReportedName
from lakegraph.sources.table_names import Naming
from lakegraph.sql.lineage.results import folded, mention_of

# A placeholder schema for unqualified names, so that they can be recognised after parsing.
_BARE = "dku_no_schema"


class Tables:
    """Resolves the table names in one recipe's SQL.

    With no database, the SQL refers to datasets by their names in the project, as Spark SQL does.
    """

    def __init__(
        self,
        platform: str,
        database: Database | None,
        nodes: Iterable[Node],
        context: ReadContext,
        *,
        is_certain: bool = True,
    ) -> None:
        """Without `is_certain` that the SQL runs on this database, only `nodes` are matched."""
        self._is_certain = is_certain
        self._platform = platform
        self._database = database
        self._context = context
        self._nodes = {
            node.name: node
            for node in nodes
            if isinstance(node.name, ReportedName) and (node.table or not database)
        }

    def effects_of(self, sql: str) -> Effects:
        """Analyse the SQL. Table names are left as written: pass each to `named` to resolve it."""
        as_written = Database(Naming(self._platform, None), schema=_BARE)
        return effects_of(sql, as_written, replace(self._context, columns_of=self._columns_of))

    def mentions_in(self, sql: str) -> list[Mentions]:
        """Return the tables that the SQL mentions, or none if there is no database.

        Without one, the SQL can name only the recipe's own datasets.
        """
        return [mentions_in(sql, self._database, UNKNOWN)] if self._database else []

    def untraced(self, effects: Effects, unwritten: Iterable[Selection]) -> list[Mentions]:
        """Return the tables that feed nothing, with those of results that are written nowhere."""
        read = (split_name(table.name) for each in unwritten for table in each.tables)
        tables = frozenset(
            tuple(part for part in table if part != _BARE)
            for table in (*effects.untraced, *map(mention_of, read))
        )
        if not (self._database and tables):
            return []
        return [Mentions(self._database.naming.reported_namespace, tables)]

    def named(self, written: ReportedName) -> ReportedName | None:
        parts = tuple(part for part in split_name(written.name) if part != _BARE)
        if not parts or has_unknown(*parts):
            return None
        if not self._database:
            return _only(
                n for n, node in self._nodes.items() if (node.id.lower(),) == folded(parts)
            )
        name = self._database.table(*parts)
        if not name or name in self._nodes:
            return name
        # An unqualified name is resolved on a search path that only the database knows.
        alike = [
            each for each in self._nodes if _end_alike(folded(split_name(each.name)), folded(parts))
        ]
        same = (each for each in alike if each.name.lower() == name.name.lower())
        return _only(same) or _only(alike) or (name if self._is_certain and not alike else None)

    def _columns_of(self, written: ReportedName) -> Sequence[Field] | None:
        if not (name := self.named(written)):
            return None
        if (node := self._nodes.get(name)) and node.columns:
            return self._context.widened(name, node.columns)
        return self._context.columns_of(name)


def _end_alike(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))


def _only(names: Iterable[ReportedName]) -> ReportedName | None:
    found = list(names)
    return found[0] if len(found) == 1 else None
