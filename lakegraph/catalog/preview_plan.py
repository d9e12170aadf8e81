"""Validates a request for a preview, and builds its SQL."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import orjson

from lakegraph.connectors.reading import Query
from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput, Forbidden, input_at
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.model.table_data import PartitionFilter, PreviewRequest
from lakegraph.sql.literals import HAS_LITERALS, ORDERED, named_column, require_type, typed_value
from lakegraph.sql.syntax import Sampling, Syntax

ALIAS = "t"
MASK = "'***'"
MAX_FILTER_VALUES = 1_000
# Room for the keys and the small fields of a column, beside its path and type.
COLUMN_BYTES = 200


@dataclass(frozen=True)
class PreviewPlan:
    """The columns, filters and row limit of one preview."""

    columns: Sequence[Column]
    omitted_count: int
    filters: Sequence[tuple[Column, PartitionFilter]]
    rows: int
    # The columns whose values are replaced, and never read.
    masked: Sequence[Column]
    # The wanted columns that the engine does not let the caller read.
    denied: Sequence[Column] = ()

    @classmethod
    def of(
        cls,
        request: PreviewRequest,
        visible: Sequence[Column],
        limits: Limits,
        is_masked: Callable[[Column], bool],
    ) -> "PreviewPlan":
        if request.limit < 1:
            raise BadInput("`limit` must be at least 1.", ["limit"])
        limits.check("preview_rows", request.limit, "`limit`")
        wanted = visible
        if request.columns is not None:
            if not request.columns:
                raise BadInput("Name at least one column, or leave `columns` out.", ["columns"])
            paths = enumerate(request.columns)
            wanted = [named_column(visible, path, ["columns", index]) for index, path in paths]
        filters = []
        for index, each in enumerate(request.partitions):
            with input_at("partitions", index):
                filters.append((_filtered_column(each, visible), each))
            if is_masked(filters[-1][0]):
                raise Forbidden("A masked column cannot be filtered by.")
        sizes = accumulate(map(_described_bytes, wanted[: limits.preview_columns]))
        # A row type can be long enough to leave no room for rows.
        shown = wanted[: max(1, sum(size <= limits.preview_bytes // 2 for size in sizes))]
        masked = list(filter(is_masked, shown))
        return cls(shown, len(wanted) - len(shown), filters, request.limit, masked)

    @property
    def column_bytes(self) -> int:
        """The bytes that the columns' descriptions take in a reply."""
        return sum(map(_described_bytes, (*self.columns, *self.denied)))

    @property
    def read_names(self) -> list[str]:
        """The top-level columns that its statement names."""
        named = (*self.columns, *dict(self.filters))
        return list(dict.fromkeys(c.parts[0] for c in named if c not in self.masked))

    def narrowed(self, readable: Collection[str]) -> "PreviewPlan":
        """Return the same plan, reading only these top-level columns."""
        if any(column.parts[0] not in readable for column, _ in self.filters):
            raise Forbidden("A column that you may not read cannot be filtered by.")
        kept = [c for c in self.columns if c in self.masked or c.parts[0] in readable]
        return replace(self, columns=kept, denied=[c for c in self.columns if c not in kept])

    def require_partitions(self, partitioned_by: Sequence[Column]) -> None:
        paths = [column.path for column in partitioned_by]
        for index, (column, _) in enumerate(self.filters):
            if column.path not in paths:
                message = f"The table is not partitioned by {column.path}."
                raise BadInput(message, ["partitions", index, "column"], paths)

    def query(self, syntax: Syntax, table: TablePath, percent: int | None, length: int) -> Query:
        """Build the query, with each value cut to `length` characters."""
        uncut = self._values(syntax)
        shown = (
            name if name is MASK else syntax.shown(name, column.data_type or "", length)
            for name, column in zip(uncut, self.columns, strict=True)
        )
        cut = syntax.before_limit({at: text for at, text in enumerate(shown) if text != uncut[at]})
        values = [cut.values.get(at, name) for at, name in enumerate(uncut)]
        sql = self._select(syntax, table, percent, values, cut.join)
        return Query(sql, {table: self.read_names}, length)

    def uncut_sql(self, syntax: Syntax, table: TablePath, percent: int | None) -> str:
        return self._select(syntax, table, percent, self._values(syntax))

    def _values(self, syntax: Syntax) -> list[str]:
        return [MASK if c in self.masked else syntax.column(ALIAS, c.parts) for c in self.columns]

    def _select(
        self,
        syntax: Syntax,
        table: TablePath,
        percent: int | None,
        values: Sequence[str],
        join: str = "",
    ) -> str:
        sampling = syntax.sampling(percent) if percent and percent < 100 else Sampling()
        conditions = [_condition(syntax, *each) for each in self.filters]
        conditions += filter(None, [sampling.condition])
        # Some engines refuse two result columns of one name.
        names = [column.path if column.parts[1:] else column.name for column in self.columns]
        names = [f"{n} ({at + 1})" if n in names[:at] else n for at, n in enumerate(names)]
        items = [f"{v} AS {syntax.identifier(n)}" for v, n in zip(values, names, strict=True)]
        clauses = [
            f"FROM {syntax.aliased(syntax.table(table), ALIAS, sampling.after_table)}",
            *filter(None, [join]),
            *(["WHERE " + " AND ".join(conditions)] if conditions else []),
        ]
        return syntax.limited(",\n  ".join(items), clauses, self.rows)


def _described_bytes(column: Column) -> int:
    return len(orjson.dumps([column.path, column.data_type])) + COLUMN_BYTES


def _filtered_column(wanted: PartitionFilter, visible: Sequence[Column]) -> Column:
    column = named_column(visible, wanted.column, ["column"])
    bounds = {key: text for key in ("min", "max") if (text := getattr(wanted, key)) is not None}
    if (wanted.values is None) == (not bounds):
        raise BadInput("Give either `values`, or `min`, `max` or both.")
    if wanted.values is not None and not 0 < len(wanted.values) <= MAX_FILTER_VALUES:
        raise BadInput(f"Give 1 to {MAX_FILTER_VALUES:,} values.", ["values"])
    if bounds:
        require_type(column, ORDERED, "a number, text, date or time")
    require_type(column, HAS_LITERALS, "a plain value")
    for index, text in enumerate(wanted.values or ()):
        if text is not None:
            typed_value(text, column, ["values", index])
    read = [typed_value(text, column, [key]) for key, text in bounds.items()]
    if read != sorted(read):
        raise BadInput("`min` is above `max`, so no row could match.", ["min"])
    return column


def _condition(syntax: Syntax, column: Column, wanted: PartitionFilter) -> str:
    data_type = column.data_type or ""
    name = syntax.compared(syntax.column(ALIAS, column.parts), data_type)
    if wanted.values is None:
        signs = {">=": wanted.min, "<=": wanted.max}
        bounds = {s: syntax.value(text, data_type) for s, text in signs.items() if text is not None}
        return " AND ".join(f"{name} {sign} {value}" for sign, value in bounds.items())
    values = [syntax.value(text, data_type) for text in wanted.values if text is not None]
    choices = [f"{name} IN ({', '.join(values)})"] if values else []
    choices += [f"{name} IS NULL"] if None in wanted.values else []
    return f"({' OR '.join(choices)})"
