"""Name resolution: what one flow has read so far, and the names visible at each place in it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.sql.lineage.computations import OMITTED, joined_steps
from lakegraph.sql.lineage.lexer import T_SQL
from lakegraph.sql.lineage.namespace import WHOLE_VALUE, Namespace, variable_table
from lakegraph.sql.lineage.parsing import Deadline, parts_of
from lakegraph.sql.lineage.relations import (
    CONSTANT,
    Formula,
    Item,
    Origin,
    OutputColumn,
    Relation,
    UnknownColumns,
    Value,
    member,
    tables_of,
)
from lakegraph.sql.lineage.results import ColumnPath, Computation, TableName, folded

_WITHOUT_STRUCTS = T_SQL | {"mysql", "postgres", "sqlite", "teradata"}
_WITH_ROW_VALUES = {"bigquery", "duckdb", "postgres"}
_PSEUDO_COLUMNS = {
    "bigquery": {"_table_suffix", "_partitiontime", "_partitiondate", "_file_name"},
    "databricks": {"_metadata"},
    "hive": {"input__file__name", "grouping__id"},
    "oracle": {
        "rownum",
        "rowid",
        "level",
        "user",
        "ora_rowscn",
        "connect_by_isleaf",
        "sqlerrm",
        "sqlcode",
    },
    "postgres": {
        "ctid",
        "xmin",
        "xmax",
        "tableoid",
        "user",
        "sqlerrm",
        "sqlstate",
        "found",
        "tg_op",
    },
    "redshift": {"sysdate", "user"},
    "spark": {"_metadata", "grouping__id"},
    "snowflake": {"sqlerrm", "sqlcode", "sqlstate", "sqlrowcount"},
    "sqlite": {"rowid"},
    "teradata": {"date", "time", "user", "activity_count"},
    "tsql": {"$action", "system_user", "user"},
    "trino": {"$path", "$partition", "$file_size", "$file_modified_time"},
}


_GAP = Formula(lambda: OMITTED)


def _paths(alike: Sequence[Origin]) -> list[tuple[Formula, ...]]:
    """Return the steps of each way that one column takes. Beside others, a plain copy is a step."""
    computed = [each.steps for each in alike if each.steps]
    if not computed or len(computed) == len(alike):
        return computed
    column, beside = ".".join(alike[0].column), computed[0][-1]
    return [*computed, (Formula(lambda: Computation(column, beside.computation.name)),)]


def _computation(node: exp.Expr, dialect: str | None, name: str, is_copy: bool) -> Computation:
    try:
        return Computation(node.sql(dialect=dialect, comments=False), name, is_copy)
    except Exception:
        # sqlglot cannot write back all that it can parse.
        return OMITTED


class Resolution:
    """Collects the tables and columns that one flow reads, while its names are resolved."""

    def __init__(
        self,
        dialect: str | None,
        namespace: Namespace,
        deadline: Deadline,
        is_by_position: bool = False,
    ) -> None:
        self.dialect = dialect
        self.namespace = namespace
        self.deadline = deadline
        # Whether the statement's result goes into variables.
        self.is_by_position = is_by_position
        self.reads: Counter[TableName] = Counter()
        self.unresolved: set[TableName] = set()
        # See `Flow.starred`.
        self.starred: set[TableName] = set()
        self.filters: set[Origin] = set()
        self.named_columns: set[tuple[TableName, ColumnPath]] = set()
        # The values of the variables that a MySQL statement sets as it goes, by `@name := value`.
        self.running_variables: dict[str, Value] = {}
        # Why a table that it reads could not be named, if one could not.
        self.problem: str | None = None
        # The `id` of each column and table node that is accounted for.
        self.seen: set[int] = set()
        self._spellings: dict[tuple[TableName, ColumnPath], str] = {}
        self._fields: dict[tuple[TableName, ColumnPath], dict[str, Field]] = {}
        self._relations: dict[TableName, Relation] = {}
        self._formulas: dict[int, Formula] = {}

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
            items = [OutputColumn(f.name, frozenset({Origin(table, (f.name,))})) for f in fields]
            whole_row = UnknownColumns(frozenset({Origin(table, ())}))
            self._relations[table] = Relation(tuple(items) or (whole_row,), frozenset({table}))
        return self._relations[table]

    def read(self, table: TableName) -> Relation:
        self.reads[table] += 1
        return self.relation_of(table)

    def variable(self, name: str, members: Sequence[str] = ()) -> Value:
        """Read a variable, or one of its fields. One that the script does not set is a constant."""
        if name.lower() not in self.namespace.variables:
            return CONSTANT
        table = variable_table(name.lower())
        self.reads[table] += 1
        return frozenset({Origin(table, tuple(members) or (WHOLE_VALUE,))})

    def named(self, value: Value, node: exp.Expr, name: str | None) -> Value:
        """Record that a value is the result of an expression, and has this name from here on."""
        node = node.unalias()
        is_copy = isinstance(node, exp.Column | exp.Parameter | exp.Placeholder)
        if not value or (is_copy and (not name or name.lower() == node.name.lower())):
            return value
        if id(node) not in self._formulas:
            write = partial(_computation, node, self.dialect, name or "", is_copy)
            self._formulas[id(node)] = Formula(write)
        last = [self._formulas[id(node)]]
        return frozenset(
            Origin(*key, joined_steps(_paths(alike), last, _GAP))
            for key, alike in grouped(value, lambda origin: origin[:-1]).items()
        )

    def members_of(self, value: Value) -> tuple[Item, ...]:
        """Return the columns that a struct expands into."""
        if len(value) == 1:
            [origin] = value
            names = [each.name for each in self.fields_at(origin.table, origin.column).values()]
            if names and origin.is_unchanged and not origin.within:
                return tuple(OutputColumn(name, member(value, name)) for name in names)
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
            if (table, column) not in self.named_columns:
                self.named_columns.add((table, column))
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


class AliasRule(Enum):
    """How a select list's aliases compete with the columns of its tables."""

    HIDDEN = auto()
    # A column comes first, so an alias is in doubt where the columns are unknown.
    AFTER_COLUMNS = auto()
    AFTER_KNOWN_COLUMNS = auto()
    FIRST = auto()


class FromItem(NamedTuple):
    """A table, subquery or function in a FROM clause."""

    # Its alias or else its table's name, in lower case.
    name: tuple[str, ...]
    relation: Relation
    # Set if it is a real table with its own column names.
    row: Origin | None = None


@dataclass(slots=True)
class NameScope:
    """The names that are visible in one query. It falls back on the queries around it."""

    resolution: Resolution
    # Resolves a subquery. It is passed in, as expressions hold queries and queries hold them.
    relation_of: Callable[[exp.Expr, "NameScope"], Relation]
    parent: "NameScope | None" = None
    # Whether it belongs to the FROM clause that is being read.
    has_tables: bool = False
    sources: list[FromItem] = field(default_factory=list)
    # What `*` stands for.
    joined: Relation = field(default_factory=Relation)
    alias_rule: AliasRule = AliasRule.HIDDEN
    # The keys below are in lower case.
    aliases: dict[str, Value] = field(default_factory=dict)
    common_tables: dict[str, Relation] = field(default_factory=dict)
    parameters: dict[str, Value] = field(default_factory=dict)
    windows: dict[str, exp.Expr] = field(default_factory=dict)
    # The entry of the select list that is being resolved.
    selecting: exp.Expr | None = None

    def child(self) -> "NameScope":
        return NameScope(self.resolution, self.relation_of, self)

    def child_for_tables(self) -> "NameScope":
        return NameScope(self.resolution, self.relation_of, self, has_tables=True)

    def subquery(self, node: exp.Expr) -> Relation:
        """Resolve a query that can see this scope's names."""
        return self.relation_of(node, self)

    def add(self, source: FromItem) -> None:
        self.sources.append(source)
        self.joined = self.joined.joined_with(source.relation)

    def outwards(self) -> Iterator["NameScope"]:
        scope: NameScope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def common_table(self, name: str) -> Relation | None:
        found = (scope.common_tables.get(name.lower()) for scope in self.outwards())
        return next(filter(None, found), None)

    def parameter(self, name: str) -> Value | None:
        found = (scope.parameters.get(name.lower()) for scope in self.outwards())
        return next((value for value in found if value is not None), None)

    def sources_named(self, qualifier: Sequence[str]) -> list[FromItem]:
        wanted = folded(qualifier)
        for scope in self.outwards():
            matches = [each for each in scope.sources if each.name[-len(wanted) :] == wanted]
            # The column may spell out more of a table's name than the FROM clause does.
            matches = matches or [
                each
                for each in scope.sources
                if each.row and each.name == folded(each.row.table) == wanted[-len(each.name) :]
            ]
            if matches:
                return matches
        return []

    def column(self, path: Sequence[str]) -> Value:
        """Resolve a column. `path` is any qualifiers, then the column, then any struct members."""
        return self.resolution.record_named(self._column(path))

    def column_of(self, relation: Relation, name: str) -> Value:
        candidates = relation.known(name) or self._narrowed(relation.possible(name))
        if not candidates:
            self.resolution.unresolved |= relation.tables
        return self._only(candidates)

    def mark_all_unresolved(self) -> Value:
        for scope in self.outwards():
            self.resolution.unresolved |= scope.joined.tables
        return CONSTANT

    def _column(self, path: Sequence[str]) -> Value:
        if (parameter := self.parameter(path[0])) is not None:
            return member(parameter, *path[1:])
        for length in range(min(len(path) - 1, 4), 0, -1):
            if sources := self.sources_named(path[:length]):
                return self._qualified(sources, path, length)
        if self._is_variable(path):
            return self.resolution.variable(path[0], path[1:])
        if len(path) > 1 and path[-1].lower() in ("nextval", "currval"):
            return CONSTANT
        # In PL/SQL this is a package's variable or function, since a member needs a table's alias.
        if len(path) > 1 and self.resolution.dialect == "oracle":
            return self.resolution.variable(path[-1]) if len(path) == 2 else CONSTANT
        if len(path) > 1 and self.resolution.dialect in _WITHOUT_STRUCTS:
            return self.mark_all_unresolved()
        return member(self._unqualified(path[0]), *path[1:])

    def _is_variable(self, path: Sequence[str]) -> bool:
        """Tell whether a name is a variable. It is, unless a column is known to have it."""
        if path[0].lower() not in self.resolution.namespace.variables:
            return False
        relations = [scope.joined for scope in self.outwards()]
        if len(path) == 1 and self.resolution.dialect == "snowflake":
            # Within a query, Snowflake needs a colon before a variable.
            return not any(each.items for each in relations)
        if len(path) > 1 or self.resolution.dialect == "mysql":
            return True
        is_alias = self.alias_rule is AliasRule.FIRST and path[0].lower() in self.aliases
        return not is_alias and not any(each.known(path[0]) for each in relations)

    def _qualified(self, sources: list[FromItem], path: Sequence[str], length: int) -> Value:
        name, members = path[length], path[length + 1 :]
        relation = sources[0].relation
        for other in sources[1:]:
            relation = relation.joined_with(other.relation)
        if not relation.known(name):
            if self._is_pseudo_column(name):
                return CONSTANT
            # An array's element, or a struct column, has the same name as the source.
            if length == 1 and relation.known(path[0]):
                return member(self._only(relation.known(path[0])), *path[1:])
            # The statement is clear about the table, so it is the schema that is behind.
            if len(sources) == 1 and sources[0].row:
                return member(frozenset({sources[0].row}), name, *members)
        return member(self.column_of(relation, name), *members)

    def _unqualified(self, name: str) -> Value:
        candidates: set[Value] = set()
        for scope in self.outwards():
            known, is_certain = scope._candidates_for(name)
            candidates |= known
            if is_certain or (known and scope._prefers_own_tables(name)):
                return self._only(candidates)
        if self._is_pseudo_column(name):
            return CONSTANT
        rows = {source.relation.row for source in self.sources_named([name])}
        if rows and (not candidates or self.resolution.dialect in _WITH_ROW_VALUES):
            return self._only(rows)
        return self._only(candidates) if candidates else self.mark_all_unresolved()

    def _candidates_for(self, name: str) -> tuple[set[Value], bool]:
        """Return what the name may mean here, and whether that rules out the outer scopes."""
        alias = None if self.alias_rule is AliasRule.HIDDEN else self.aliases.get(name.lower())
        if alias is not None and self.alias_rule is AliasRule.FIRST:
            return {alias}, True
        if known := self.joined.known(name):
            return known, True
        possible = self._narrowed(self.joined.possible(name))
        if any(map(self.resolution.surely_exists, possible)):
            return possible, True
        if alias is None:
            return possible, False
        return {alias, *possible} if self.alias_rule is AliasRule.AFTER_COLUMNS else {alias}, True

    def _prefers_own_tables(self, name: str) -> bool:
        """Tell whether a subquery's result is taken to come from its own tables, as is usual."""
        outer = list(self.outwards())[1:]
        if not (entry := self.selecting) or not any(scope.joined.items for scope in outer):
            return False
        if self._is_pseudo_column(name) or self.sources_named([name]):
            return False
        named = {column.name.lower() for column in entry.find_all(exp.Column)}
        is_sole = len(named) == 1 and len(entry.parent.expressions if entry.parent else ()) == 1
        return is_sole or not any(scope._candidates_for(name)[1] for scope in outer)

    def _narrowed(self, possible: set[Value]) -> set[Value]:
        """Prefer a table that surely has the column, since a second would make the SQL invalid."""
        return set(filter(self.resolution.surely_exists, possible)) or possible

    def _only(self, candidates: set[Value]) -> Value:
        if len(candidates) == 1:
            return next(iter(candidates))
        return self.resolution.mark_unresolved(candidates)

    def _is_pseudo_column(self, name: str) -> bool:
        if name.lower().startswith("metadata$"):
            return True
        return name.lower() in _PSEUDO_COLUMNS.get(self.resolution.dialect or "", ())
