"""Turns each kind of rule into SQL aggregates, so that one scan of a table serves them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from lakegraph.connectors.reading import Query, Row
from lakegraph.model.entities import Column
from lakegraph.model.paths import TablePath
from lakegraph.model.quality import (
    AcceptedValuesRule,
    ColumnRule,
    FreshnessRule,
    PatternRule,
    QualityRule,
    QualityStatus,
    RangeRule,
    ReferencesRule,
    RowCountRule,
    Tolerance,
    UniqueRule,
    Verdict,
    columns_of,
)
from lakegraph.sql.literals import is_zoned, named_column
from lakegraph.sql.syntax import Syntax
from lakegraph.sql.types import Family, base_name, family_of

ALIAS = "t"


@dataclass(frozen=True, eq=False)
class Check:
    """One rule as SQL aggregates, with the function that judges their values."""

    rule: QualityRule
    measures: Sequence[str]
    # Is given the values of the measures.
    judge: Callable[[Row], Verdict]
    reads: Sequence[tuple[TablePath, str]]
    join: str = ""


@dataclass(frozen=True)
class Scan:
    """Builds the checks of one table, from the columns that one person sees."""

    syntax: Syntax
    table: TablePath
    columns: Sequence[Column]
    now: datetime
    # Rules that need the same join share it.
    _aliases: dict[tuple[str, ...], str] = field(default_factory=dict)

    def check(self, rule: QualityRule) -> Check:
        columns = [named_column(self.columns, path, ()) for path in columns_of(rule)]
        reads = [(self.table, column.parts[0]) for column in columns]
        match rule:
            case RowCountRule():
                return Check(rule, [self.syntax.count("*")], partial(_judge_size, rule), reads)
            case UniqueRule():
                surplus, join = self._surplus(columns)
                return self._counting(rule, surplus, reads, join)
            case FreshnessRule():
                return Check(rule, self._recency(rule, *columns), _judge_recency, reads)
        assert isinstance(rule, ColumnRule)
        return self._counting(rule, self._counted(self._failing(rule, *columns)), reads)

    def reference(self, rule: ReferencesRule, table: TablePath, target: Column) -> Check:
        """Build a reference check. The other side is distinct, so the join adds no rows."""
        column = named_column(self.columns, rule.column, ())
        name, key = self._name(column), self._name(target, "r")
        # Keys that are distinct in their own type could be equal in the type of the comparison.
        if Family.FLOAT in (family_of(column.data_type), family_of(target.data_type)):
            name, key = map(self.syntax.as_double, (name, key))
        elif _is_padded(column) or _is_padded(target):
            name, key = map(self.syntax.unpadded, (name, key))
        keys = f"(SELECT DISTINCT {key} AS k FROM {self._source(table, 'r')})"
        alias = self._alias(keys, name)
        return self._counting(
            rule,
            self._counted(f"{name} IS NOT NULL AND {alias}.k IS NULL"),
            [(self.table, column.parts[0]), (table, target.parts[0])],
            f"LEFT JOIN {self.syntax.aliased(keys, alias)} ON {name} = {alias}.k",
        )

    def query(self, checks: Sequence[Check]) -> Query:
        measures = (measure for check in checks for measure in check.measures)
        selected = ",\n  ".join(f"{measure} AS m{at}" for at, measure in enumerate(measures))
        joins = dict.fromkeys(check.join for check in checks if check.join)
        reads: dict[TablePath, set[str]] = {self.table: set()}
        for table, column in (read for check in checks for read in check.reads):
            reads.setdefault(table, set()).add(column)
        source = f"FROM {self._source(self.table, ALIAS)}"
        return Query("\n".join([f"SELECT {selected}", source, *joins]), reads)

    def _counting(
        self,
        rule: QualityRule,
        failing: str,
        reads: Sequence[tuple[TablePath, str]],
        join: str = "",
    ) -> Check:
        """Build the check of a rule that rows fail one by one. `failing` counts those."""
        if rule.tolerance is None:
            return Check(rule, [failing], _judge_count, reads, join)
        judge = partial(_judge_within, rule.tolerance)
        return Check(rule, [failing, self.syntax.count("*")], judge, reads, join)

    def _source(self, table: TablePath, alias: str) -> str:
        return self.syntax.aliased(self.syntax.table(table), alias)

    def _alias(self, *join: str) -> str:
        return self._aliases.setdefault(join, f"r{len(self._aliases)}")

    def _counted(self, condition: str) -> str:
        return self.syntax.count(f"CASE WHEN {condition} THEN 1 END")

    def _name(self, column: Column, alias: str = ALIAS) -> str:
        return self.syntax.compared(self.syntax.column(alias, column.parts), column.data_type or "")

    def _failing(self, rule: ColumnRule, column: Column) -> str:
        """Return the condition for a failing row. A null fails only the not-null rule."""
        name = self._name(column)
        value = partial(self.syntax.value, data_type=column.data_type or "")
        match rule:
            case RangeRule():
                bounds = (("<", rule.min), (">", rule.max))
                beyond = [f"{name} {sign} {value(at)}" for sign, at in bounds if at is not None]
                if self.syntax.holds_nan(column.data_type or ""):
                    beyond.append(self.syntax.is_nan(name))
                return " OR ".join(beyond)
            case PatternRule():
                text = self.syntax.unpadded(name) if _is_padded(column) else name
                return f"NOT {self.syntax.matches(text, rule.regex)}"
            case AcceptedValuesRule():
                return f"{name} NOT IN ({', '.join(map(value, rule.values))})"
        return f"{self.syntax.column(ALIAS, column.parts)} IS NULL"

    def _surplus(self, columns: Sequence[Column]) -> tuple[str, str]:
        """Return the aggregate that counts duplicate rows, and the join that it needs."""
        names, count = list(map(self._name, columns)), self.syntax.count
        if len(names) == 1:
            return f"{count(names[0])} - {count(f'DISTINCT {names[0]}')}", ""
        is_whole = " AND ".join(f"{name} IS NOT NULL" for name in names)
        if together := self.syntax.together(names):
            distinct = count(f"DISTINCT CASE WHEN {is_whole} THEN {together} END")
            return f"{self._counted(is_whole)} - {distinct}", ""
        items = ", ".join(f"{name} AS k{at}" for at, name in enumerate(names))
        keys = f"(SELECT DISTINCT {items} FROM {self._source(self.table, ALIAS)} WHERE {is_whole})"
        size = f"(SELECT {count('*')} AS n FROM {self.syntax.aliased(keys, 'd')})"
        alias = self._alias(size)
        join = f"CROSS JOIN {self.syntax.aliased(size, alias)}"
        return f"{self._counted(is_whole)} - coalesce(max({alias}.n), 0)", join

    def _recency(self, rule: FreshnessRule, column: Column) -> list[str]:
        name, data_type = self._name(column), column.data_type or ""
        oldest = self.now - timedelta(seconds=rule.max_age_seconds)
        if family_of(data_type) is Family.DATE:
            bound = self.syntax.value(oldest.date().isoformat(), data_type)
        else:
            bound = self.syntax.timestamp(oldest, is_zoned=is_zoned(data_type))
        return [self._counted(f"{name} >= {bound}"), self.syntax.count(name)]


def verdicts_of(checks: Sequence[Check], row: Row) -> Mapping[Check, Verdict]:
    values = iter(row)
    return {check: check.judge([next(values) for _ in check.measures]) for check in checks}


def _is_padded(column: Column) -> bool:
    return base_name(column.data_type) == "char"


def _judge_count(values: Row) -> Verdict:
    count = int(values[0] or 0)
    return Verdict(QualityStatus.FAILED if count else QualityStatus.PASSED, count)


def _judge_within(tolerance: Tolerance, values: Row) -> Verdict:
    failed, total = (int(value or 0) for value in values)
    is_within = tolerance.allows(failed, total)
    side = "within" if is_within else "over"
    detail = f"{failed:,} of {total:,} rows failed, which is {side} the tolerance."
    status = QualityStatus.PASSED if is_within else QualityStatus.FAILED
    return Verdict(status, failed, None, detail if failed else None)


def _judge_size(rule: RowCountRule, values: Row) -> Verdict:
    rows = int(values[0] or 0)
    detail = f"It has {rows:,} row{'s' * (rows != 1)}."
    if rule.min_rows is not None and rows < rule.min_rows:
        return Verdict(QualityStatus.FAILED, None, "It has too few rows.", detail)
    if rule.max_rows is not None and rows > rule.max_rows:
        return Verdict(QualityStatus.FAILED, None, "It has too many rows.", detail)
    return Verdict(QualityStatus.PASSED, None, None, detail)


def _judge_recency(values: Row) -> Verdict:
    """Judge freshness without telling the newest value, which may be masked for an editor."""
    recent, present = (int(value or 0) for value in values)
    if recent:
        return Verdict(QualityStatus.PASSED)
    message = "Its newest value is too old." if present else "It has no value at all."
    return Verdict(QualityStatus.FAILED, None, message)
