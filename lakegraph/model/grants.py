"""Grants: the access rules for an engine that has none of its own, or cannot act as the caller."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Self

from pydantic import model_validator

from lakegraph.model.caller import Caller
from lakegraph.model.entities import Field
from lakegraph.model.health import Finding, Health
from lakegraph.model.paths import quoted
from lakegraph.model.settings import Settings


class Grant(Settings):
    """A rule that shows some tables, less some columns, to some people."""

    users: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    tables: tuple[str, ...]
    hide_columns: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_meaningful(self) -> Self:
        if not (self.users or self.roles or self.groups):
            raise ValueError("names nobody: give it users, roles or groups")
        for pattern in self.tables:
            if pattern != "*" and "." not in pattern:
                raise ValueError(f"tables: {pattern!r} must be `schema.table`, as in '{pattern}.*'")
        return self

    def applies_to(self, caller: Caller) -> bool:
        return (
            caller.username in self.users
            or not set(self.roles).isdisjoint(caller.roles)
            or not set(self.groups).isdisjoint(caller.groups)
        )

    def covers(self, schema: str, table: str) -> bool:
        return any(_matches(table, each) for each in _table_patterns(self.tables, schema))

    def reaches(self, schema: str) -> bool:
        return bool(_table_patterns(self.tables, schema))

    def names(self, schema: str) -> bool:
        """Whether it shows that this schema exists, whatever tables it holds."""
        spelt = (pattern.partition(".")[0].lower() for pattern in self.tables)
        return self.covers(schema, "*") or schema.lower() in spelt

    def hides(self, column: Field) -> bool:
        """Whether it hides this column. Naming a nested field hides the whole column around it."""
        return bool(self.hide_columns) and is_hidden(self.hide_columns, column)


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name.lower(), pattern.lower())


@lru_cache(maxsize=20_000)
def _table_patterns(patterns: tuple[str, ...], schema: str) -> tuple[str, ...]:
    """Return the tables' part of those `schema.table` patterns that match a schema."""
    parts = (pattern.partition(".") for pattern in patterns)
    return tuple(tables or "*" for schemas, _, tables in parts if _matches(schema, schemas))


def _covers(pattern: str, schema: str, table: str) -> bool:
    return any(_matches(table, each) for each in _table_patterns((pattern,), schema))


@lru_cache(maxsize=20_000)
def is_hidden(patterns: tuple[str, ...], column: Field) -> bool:
    # A path below the column hides it too, since not every engine describes nested fields.
    within = (f"{column.name}.".lower(), f"{quoted(column.name)}.".lower())
    return any(each.lower().startswith(within) or _names_part_of(each, column) for each in patterns)


def _names_part_of(pattern: str, column: Field) -> bool:
    """Whether a pattern matches the end of the path of a column or its fields, ignoring quotes."""
    unquoted = pattern.replace('"', "")
    return any(
        _matches(".".join(path[start:]).replace('"', ""), unquoted)
        for path in _paths(column)
        for start in range(len(path))
    )


def _paths(field: Field, within: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    yield (path := (*within, field.name))
    for member in field.members:
        yield from _paths(member, path)


EVERYTHING = Grant(users=("anyone",), tables=("*",))


def shows(grants: Iterable[Grant], schema: str, table: str, column: Field | None = None) -> bool:
    return any(
        grant.covers(schema, table) and (column is None or not grant.hides(column))
        for grant in grants
    )


def shown_tables(grants: Iterable[Grant], schema: str, tables: Sequence[str]) -> Sequence[str]:
    patterns = {each for grant in grants for each in _table_patterns(grant.tables, schema)}
    if "*" in patterns:
        return tables
    return [table for table in tables if any(_matches(table, each) for each in patterns)]


def shown_columns(
    grants: Iterable[Grant], schema: str, table: str, columns: Sequence[Field]
) -> list[Field]:
    covering = [grant for grant in grants if grant.covers(schema, table)]
    if not all(grant.hide_columns for grant in covering):
        return list(columns)
    return [column for column in columns if not all(grant.hides(column) for grant in covering)]


def may_hide_columns(grants: Iterable[Grant], schema: str, table: str) -> bool:
    return all(grant.hide_columns for grant in grants if grant.covers(schema, table))


def may_hide_fields(grants: Iterable[Grant], schema: str, table: str, names: Sequence[str]) -> bool:
    """Whether fields with unknown paths may be hidden, judged by the last part of each pattern."""

    def hides(grant: Grant) -> bool:
        ends = (pattern.replace('"', "").rpartition(".")[2] for pattern in grant.hide_columns)
        return any(_matches(name.rpartition(".")[2], end) for end in ends for name in names)

    return all(hides(grant) for grant in grants if grant.covers(schema, table))


def field_names(fields: Iterable[Field]) -> list[str]:
    """Return the names of these fields, and of those nested in them."""
    return [path[-1] for field in fields for path in _paths(field)]


def unmatched_patterns(
    grants: Sequence[Grant], tables: Mapping[tuple[str, str], Sequence[Field]]
) -> Iterator[Finding]:
    """A warning for each pattern that matches nothing. `tables` is keyed by schema and name."""
    for number, grant in enumerate(grants, 1):
        columns = {c for table, its in tables.items() if grant.covers(*table) for c in its}
        for pattern in grant.tables:
            if not any(_covers(pattern, *table) for table in tables):
                detail = f"Grant {number}: {pattern!r} in tables matches no table."
                yield Finding(Health.WARNING, detail, "Correct it, or remove it.")
        for pattern in grant.hide_columns:
            if not any(_names_part_of(pattern, column) for column in columns):
                detail = f"Grant {number}: {pattern!r} in hide_columns matches no column or field."
                remedy = "Name a column or nested field of the grant's tables, without its table."
                yield Finding(Health.WARNING, detail, remedy)


def held_by(caller: Caller, grants: Iterable[Grant]) -> Sequence[Grant]:
    return [grant for grant in grants if caller.has_engine_user and grant.applies_to(caller)]
