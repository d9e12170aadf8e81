"""The state of name resolution for one flow: the tables read, and the columns used."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlglot import exp

from lakegraph.model.entities import Field
from lakegraph.sql.lineage.deadline import Deadline
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.parsing import parts_of
from lakegraph.sql.lineage.relations import Item, OutputColumn, Relation, UnknownColumns
from lakegraph.sql.lineage.results import ColumnPath, TableName, folded
from lakegraph.sql.lineage.values import CONSTANT, Origin, Value, member, tables_of


class Resolution:
    """Collects the tables and columns that one flow reads, while its names are resolved."""

    def __init__(self, dialect: str | None, namespace: Namespace, deadline: Deadline) -> None:
        self.dialect = dialect
        self.namespace = namespace
        self.deadline = deadline
        self.reads: Counter[TableName] = Counter()
        self.unresolved: set[TableName] = set()
        self.filters: set[Origin] = set()
        self.named: set[tuple[TableName, ColumnPath]] = set()
        # The `id` of each column and table node that is accounted for.
        self.seen: set[int] = set()
        self._spellings: dict[tuple[TableName, ColumnPath], str] = {}
        self._fields: dict[tuple[TableName, ColumnPath], dict[str, Field]] = {}
        self._relations: dict[TableName, Relation] = {}

    def name_of(self, table: exp.Expr) -> TableName:
        self.seen.add(id(table))
        parts = parts_of(table, self.dialect, self.namespace.defaults)
        return parts and self.namespace.complete(parts)

    def columns(self, table: TableName) -> Sequence[Field] | None:
        with self.deadline.paused():
            return self.namespace.columns(table)

    def relation_of(self, table: TableName) -> Relation:
        if table not in self._relations:
            fields = self.columns(table) or ()
            items = tuple(
                OutputColumn(f.name, frozenset({Origin(table, (f.name,))})) for f in fields
            )
            whole_row = UnknownColumns(frozenset({Origin(table, ())}))
            self._relations[table] = Relation(items or (whole_row,), frozenset({table}))
        return self._relations[table]

    def read(self, table: TableName) -> Relation:
        self.reads[table] += 1
        return self.relation_of(table)

    def members_of(self, value: Value) -> tuple[Item, ...]:
        """Return the columns that a struct expands into."""
        if len(value) == 1:
            [origin] = value
            fields = self.fields_at(origin.table, origin.column).values()
            if fields and origin.is_unchanged and not origin.within:
                return tuple(
                    OutputColumn(field.name, member(value, field.name)) for field in fields
                )
        return (UnknownColumns(value),)

    def fields_at(self, table: TableName, path: ColumnPath) -> dict[str, Field]:
        """Return a table's columns or a column's members, by name in lower case."""
        key = table, folded(path)
        if key not in self._fields:
            if path:
                parent = self.fields_at(table, path[:-1]).get(path[-1].lower())
                fields: Sequence[Field] = parent.members if parent else ()
            else:
                fields = self.columns(table) or ()
            self._fields[key] = {field.name.lower(): field for field in fields}
        return self._fields[key]

    def spell_path(self, table: TableName, path: ColumnPath) -> ColumnPath:
        """Spell a column's path as the schema does, or else as the statement first does."""
        parts = []
        for depth, part in enumerate(path):
            field = self.fields_at(table, path[:depth]).get(part.lower())
            key = table, folded(path[: depth + 1])
            parts.append(field.name if field else self._spellings.get(key, part))
        return tuple(parts)

    def record_named(self, value: Value) -> Value:
        for table, column, *_ in value:
            if (table, column) not in self.named:
                self.named.add((table, column))
                for depth, part in enumerate(column, 1):
                    self._spellings.setdefault((table, folded(column[:depth])), part)
        return value

    def surely_exists(self, value: Value) -> bool:
        """Check whether the statement has already named this column unambiguously."""
        return bool(value) and all(
            each.is_unchanged and (each.table, folded(each.column)) in self._spellings
            for each in value
        )

    def mark_unresolved(self, values: Iterable[Value]) -> Value:
        for value in values:
            self.unresolved |= tables_of(value)
        return CONSTANT

    def skip_columns(self, node: exp.Expr) -> None:
        self.seen.update(map(id, node.find_all(exp.Column)))

    def with_names(self, relation: Relation, names: Sequence[str], *, is_all: bool) -> Relation:
        """Rename columns by position. `is_all` says that there are no more columns than names."""
        if not names:
            return relation
        values = [output.value for output in relation.positioned[: len(names)]]
        remainder = relation.items[len(values) :]
        if len(values) < len(names) or (is_all and remainder):
            self.mark_unresolved(item.value for item in remainder)
            values += [CONSTANT] * (len(names) - len(values))
            remainder = (UnknownColumns(CONSTANT),) if remainder and not is_all else ()
        return Relation((*map(OutputColumn, names, values), *remainder), relation.tables)
