"""Tracks what table names mean at one point of a script, and which columns the tables have."""

import re
from collections.abc import Callable, Sequence

from lakegraph.model.entities import Field
from lakegraph.sql.lineage.results import TableName, folded


class LookupFailed(Exception):
    """Wraps an error from the caller's column lookup, so that handlers for bad SQL let it pass."""

    def __init__(self, error: Exception) -> None:
        self.error = error


# dbt builds a model under such a name, or moves the old one there. A microbatch adds its date.
DBT_RELATION = re.compile(r"(.+)__dbt_(?:tmp|backup)\w*", re.DOTALL | re.IGNORECASE)


def is_temporary_name(name: TableName) -> bool:
    """Check whether the name is a T-SQL temporary table (`#t`) or table variable (`@t`)."""
    return name[-1].startswith(("#", "@"))


class Namespace:
    """The default catalog and schema, temporary tables and known columns of a running script."""

    def __init__(
        self, defaults: TableName, columns_of: Callable[[TableName], Sequence[Field] | None]
    ) -> None:
        self.defaults = defaults
        # A temporary table keeps its name when the defaults change.
        self.temporary_names: dict[str, TableName] = {}
        # The variables that the script declared, in lower case.
        self.variables: set[str] = set()
        self._columns_of = columns_of
        self._looked_up: dict[TableName, Sequence[Field] | None] = {}
        self._defined_in_script: dict[TableName, Sequence[Field] | None] = {}

    def complete(self, parts: TableName) -> TableName:
        """Qualify a table name with the defaults, unless it names a temporary table."""
        if is_temporary_name(parts):
            return parts[-1:]
        if len(parts) == 1 and parts[0].lower() in self.temporary_names:
            return self.temporary_names[parts[0].lower()]
        missing = self.defaults[: max(0, len(self.defaults) + 1 - len(parts))]
        return (*missing, *parts) if all(missing) else parts

    def columns(self, table: TableName) -> Sequence[Field] | None:
        if folded(table) in self._defined_in_script:
            return self._defined_in_script[folded(table)]
        if table not in self._looked_up:
            try:
                self._looked_up[table] = self._columns_of(table) or None
            except Exception as error:
                raise LookupFailed(error) from error
        return self._looked_up[table]

    def learn(self, table: TableName, columns: Sequence[str] | None) -> None:
        """Record the columns that the script gave a table. They take precedence over the lookup."""
        self._defined_in_script[folded(table)] = [Field(c, None) for c in columns or ()] or None

    def outdate(self, table: TableName) -> None:
        """Mark the columns of a table that the script defined as unknown."""
        if folded(table) in self._defined_in_script:
            self.learn(table, None)

    def forget(self, table: TableName) -> None:
        self._defined_in_script.pop(folded(table), None)
        if folded(self.temporary_names.get(table[-1].lower(), ())) == folded(table):
            del self.temporary_names[table[-1].lower()]

    def rename(self, old: TableName, new: TableName) -> None:
        if folded(old) in self._defined_in_script:
            self._defined_in_script[folded(new)] = self._defined_in_script[folded(old)]
        else:
            self._defined_in_script.pop(folded(new), None)
        self.forget(old)
