"""Models a SQL value as the table columns that it is made from, and a query as such values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from lakegraph.model.batches import grouped_pairs
from lakegraph.sql.lineage.results import ColumnPath, Computation, TableName, Unreadable

# Each `select * from x, x` doubles the width, which would exhaust memory before the deadline.
_MAX_COLUMNS = 50_000


@dataclass(eq=False)
class Formula:
    """A named expression. Its text is made only if its value reaches a target."""

    write: Callable[[], Computation]

    @cached_property
    def computation(self) -> Computation:
        return self.write()


class Origin(NamedTuple):
    """One table column that contributes to a value."""

    table: TableName
    # The path is empty for a whole row of a table whose columns are unknown.
    column: ColumnPath
    is_indirect: bool = False
    # True if the value is the column or one of its elements, and so has the column's members.
    is_unchanged: bool = True
    # The lower-cased path at which the column sits in a struct that the statement builds.
    within: tuple[str, ...] = ()
    # The expressions that it has passed through, the innermost first.
    steps: tuple[Formula, ...] = ()


Value: TypeAlias = frozenset[Origin]
CONSTANT: Value = frozenset()


def union(values: Iterable[Value]) -> Value:
    return CONSTANT.union(*values)


def computed(value: Iterable[Origin]) -> Value:
    return frozenset(
        Origin(each.table, each.column, each.is_indirect, False, (), each.steps) for each in value
    )


def indirect(value: Value) -> Value:
    return frozenset(Origin(each.table, each.column, True, False, (), each.steps) for each in value)


def as_member(value: Value, name: str) -> Value:
    return frozenset(each._replace(within=(name.lower(), *each.within)) for each in value)


def member(value: Value, *path: str) -> Value:
    for name in path:
        value = frozenset(
            _member(each, name) for each in value if each.within[:1] in ((), (name.lower(),))
        )
    return value


def tables_of(value: Value) -> frozenset[TableName]:
    return frozenset(origin.table for origin in value)


def _member(origin: Origin, name: str) -> Origin:
    if origin.within:
        return origin._replace(within=origin.within[1:])
    return origin._replace(column=(*origin.column, name)) if origin.is_unchanged else origin


class OutputColumn(NamedTuple):
    """One column of a relation: its name, if it has one, and where its value comes from."""

    name: str | None
    value: Value


class UnknownColumns(NamedTuple):
    """A placeholder for any number of columns with unknown names, each a member of `value`."""

    value: Value
    # The names that it is known not to include, in lower case.
    excluded: frozenset[str] = frozenset()


Item: TypeAlias = OutputColumn | UnknownColumns


@dataclass(frozen=True)
class Relation:
    """The columns of a table or query, in order."""

    items: tuple[Item, ...] = ()
    # Every table beneath the relation. A name that is not found could belong to any of them.
    tables: frozenset[TableName] = frozenset()

    def __post_init__(self) -> None:
        if len(self.items) > _MAX_COLUMNS:
            raise Unreadable("The statement has too many columns.")

    @cached_property
    def outputs(self) -> list[OutputColumn]:
        return [item for item in self.items if isinstance(item, OutputColumn)]

    @cached_property
    def unknown_columns(self) -> list[UnknownColumns]:
        return [item for item in self.items if isinstance(item, UnknownColumns)]

    @cached_property
    def positioned(self) -> list[OutputColumn]:
        """The outputs whose position is known: those before the first `UnknownColumns`."""
        count = len(list(takewhile(lambda item: isinstance(item, OutputColumn), self.items)))
        return self.outputs[:count]

    @property
    def names(self) -> tuple[str, ...] | None:
        names = tuple(output.name for output in self.outputs if output.name)
        return names if len(names) == len(self.items) else None

    @property
    def row(self) -> Value:
        return union(map(_in_row, self.items))

    def known(self, name: str) -> set[Value]:
        """Return the values of the columns with this name. More than one means it is ambiguous."""
        return self._by_name.get(name.lower(), set())

    def possible(self, name: str) -> set[Value]:
        """Return the values that this name would have if it were among the unknown columns."""
        return {
            member(rest.value, name)
            for rest in self.unknown_columns
            if name.lower() not in rest.excluded
        }

    def joined_with(self, other: "Relation") -> "Relation":
        return Relation(self.items + other.items, self.tables | other.tables)

    def without(self, names: set[str]) -> "Relation":
        excluded = {name.lower() for name in names}
        items = (
            item._replace(excluded=item.excluded | excluded)
            if isinstance(item, UnknownColumns)
            else item
            for item in self.items
            if isinstance(item, UnknownColumns) or (item.name or "").lower() not in excluded
        )
        return Relation(tuple(dict.fromkeys(items) if self.unknown_columns else items), self.tables)

    @cached_property
    def _by_name(self) -> dict[str, set[Value]]:
        by_name = grouped_pairs((name.lower(), value) for name, value in self.outputs if name)
        return {name: set(values) for name, values in by_name.items()}


def opaque(tables: frozenset[TableName] = frozenset()) -> Relation:
    """Return a relation whose columns and their origins are all unknown."""
    return Relation((UnknownColumns(CONSTANT),), tables)


def _in_row(item: Item) -> Value:
    if isinstance(item, UnknownColumns):
        return item.value
    return as_member(item.value, item.name) if item.name else computed(item.value)
