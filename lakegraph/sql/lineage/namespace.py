"""Tracks what names mean at one point of a script, and which columns the tables have."""

import re
from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
from copy import copy
from typing import TypeAlias

from lakegraph.model.entities import Field
from lakegraph.sql.lineage.results import TableName, is_path, key_of

# A table's complete columns, or None if they are unknown.
ColumnsOf: TypeAlias = Callable[[TableName], Sequence[Field] | None]

# dbt builds a model under such a name, or moves the old one there. A microbatch adds its date.
DBT_RELATION = re.compile(r"(.+)__dbt_(?:tmp|backup)\w*", re.DOTALL | re.IGNORECASE)
_TEMPORARY_SCHEMAS = ("pg_temp", "_session", "session", "global_temp")
# A variable is read as a temporary table. This is its column, unless a field is named.
WHOLE_VALUE = "whole value"


class LookupFailed(Exception):
    """Wraps an error from the caller's column lookup, so that handlers for bad SQL let it pass."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def no_columns(table: TableName) -> None:
    return None


def is_temporary_name(name: TableName) -> bool:
    """Check whether the name is a T-SQL temporary table (`#t`), or a variable's (`@t`)."""
    return name[-1].startswith(("#", "@"))


def variable_table(name: str) -> TableName:
    """Return the name of the temporary table that stands for a variable."""
    return (name if name.startswith("@") else f"@:{name}",)


class Namespace:
    """The default catalog and schema, temporary tables, variables and columns of a script."""

    def __init__(self, defaults: TableName, columns_of: ColumnsOf) -> None:
        self.defaults = defaults
        # A temporary table keeps its name when the defaults change.
        self.temporary_names: ChainMap[str, TableName | None] = ChainMap()
        # The variables in scope, in lower case, each with its fields if those are known.
        self.variables: ChainMap[str, tuple[str, ...]] = ChainMap()
        # Returns the texts that a variable may hold, if it holds constant text.
        self.texts_of: Callable[[str], Collection[str] | None] = lambda _: None
        # Returns the temporary table that stands for a table function's result, if it is defined.
        self.result_of: Callable[[TableName], TableName | None] = lambda _: None
        # Returns the URL of a Snowflake stage, if it is defined.
        self.url_of_stage: Callable[[TableName], str | None] = lambda _: None
        self._columns_of = columns_of
        self._looked_up: dict[tuple[TableName, TableName], Sequence[Field] | None] = {}
        self._defined_in_script: ChainMap[TableName, Sequence[Field] | None] = ChainMap()

    def for_routine(self) -> "Namespace":
        """Return a namespace that starts as this one, and whose changes do not reach this one."""
        inner = copy(self)
        inner.temporary_names = self.temporary_names.new_child()
        inner.variables = self.variables.new_child()
        inner._defined_in_script = self._defined_in_script.new_child()
        return inner

    def complete(self, parts: TableName) -> TableName:
        """Qualify a table name with the defaults, unless it names a temporary table or a path."""
        if is_temporary_name(parts) or is_path(parts):
            return parts[-1:]
        is_bare = len(parts) == 1 or parts[-2].lower() in _TEMPORARY_SCHEMAS
        if is_bare and (temporary := self.temporary_names.get(parts[-1].lower())):
            return temporary
        if len(parts) == 3 and not parts[1]:
            parts = (parts[0], "".join(self.defaults[1:]) or "dbo", parts[2])
        missing = self.defaults[: max(0, len(self.defaults) + 1 - len(parts))]
        return (*missing, *parts) if all(missing) else parts

    def columns(self, table: TableName) -> Sequence[Field] | None:
        if (key := key_of(table)) in self._defined_in_script or is_temporary_name(table):
            return self._defined_in_script.get(key)
        if (table, key) not in self._looked_up:
            try:
                self._looked_up[table, key] = self._columns_of(table) or None
            except Exception as error:
                raise LookupFailed(error) from error
        return self._looked_up[table, key]

    def learn(self, table: TableName, columns: Sequence[str] | None) -> None:
        """Record the columns that the script gave a table. They take precedence over the lookup."""
        self._defined_in_script[key_of(table)] = [Field(c, None) for c in columns or ()] or None

    def alter(self, table: TableName, added: Sequence[str] | None = None) -> None:
        """Record that a table's columns changed: it has these as well, or else they are unknown."""
        if key_of(table) in self._defined_in_script:
            known = [field.name for field in self.columns(table) or ()]
            self.learn(table, [*dict.fromkeys([*known, *added])] if known and added else None)

    def forget(self, table: TableName) -> None:
        self._defined_in_script.pop(key_of(table), None)
        if key_of(self.temporary_names.get(table[-1].lower()) or ()) == key_of(table):
            self.temporary_names[table[-1].lower()] = None

    def rename(self, old: TableName, new: TableName) -> None:
        if key_of(old) in self._defined_in_script:
            self._defined_in_script[key_of(new)] = self._defined_in_script[key_of(old)]
        else:
            self._defined_in_script.pop(key_of(new), None)
        self.forget(old)
