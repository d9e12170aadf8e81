"""The entry points that find the lineage of one SQL statement, or of a script."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeAlias

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.platforms import dialect_of
from lakegraph.sql.lineage.housekeeping import analyse_housekeeping
from lakegraph.sql.lineage.lexer import code_of
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.namespace import DBT_RELATION, LookupFailed, Namespace, is_temporary_name
from lakegraph.sql.lineage.results import Analysis, Flow, Mapping, TableName, Unreadable, folded
from lakegraph.sql.lineage.skimming import salvage_lineage

# A table's complete columns, or None if they are unknown.
ColumnsOf: TypeAlias = Callable[[TableName], Sequence[Field] | None]


def no_columns(table: TableName) -> None:
    return None


def analyse(
    sql: str,
    *,
    dialect: str | None,
    defaults: TableName = (),
    columns_of: ColumnsOf = no_columns,
    seconds: float = 5,
) -> Analysis:
    """Analyse a statement. Bad SQL gives a `problem`, and only errors of `columns_of` are raised.

    `defaults` are the parts before a bare table name, such as `(catalog, schema)`; an empty string
    stands for one that is unknown. `columns_of` is called once for each table, and its time does
    not count against `seconds`.
    """
    return analyse_in(Namespace(defaults, columns_of), sql, dialect, seconds)


def analyse_script(
    statements: Iterable[str],
    *,
    dialect: str | None,
    defaults: TableName = (),
    columns_of: ColumnsOf = no_columns,
    seconds: float = 5,
) -> Iterator[Analysis]:
    """Return one analysis for each statement, in order. `seconds` is the time limit for each.

    A flow that reads a temporary table reads that table's origins instead. The flows that built a
    table which is then renamed move to the renaming statement, with the new name as target. A flow
    into a temporary table whose rows go no further is a dead end.
    """
    script = _Script(Namespace(defaults, columns_of))
    for sql in statements:
        script.add(analyse_in(script.namespace, sql, dialect, seconds))
    return script.finished()


def analyse_in(namespace: Namespace, sql: str, dialect: str | None, seconds: float) -> Analysis:
    # sqlglot is slow to import, and most requests never need it.
    from lakegraph.sql.lineage.statements import analyse_by_parsing

    dialect = dialect and (dialect_of(dialect) or dialect)
    salvage = partial(salvage_lineage, sql, dialect, namespace)
    try:
        if housekeeping := analyse_housekeeping(sql, dialect, namespace):
            return housekeeping
        analysis = analyse_by_parsing(sql, dialect, namespace, seconds)
    except LookupFailed as failure:
        raise failure.error from None
    except Unreadable as error:
        analysis = salvage(str(error))
    except RecursionError:
        analysis = salvage("The statement is nested too deeply.")
    except Exception:
        # On odd text sqlglot raises more than its own errors, and builds odd trees.
        analysis = salvage("The statement could not be understood.")
    # A function or a trigger moves no data when it is made, and still depends on its tables.
    has_no_effect = analysis == Analysis((), mentions=analysis.mentions)
    if analysis.problem or (has_no_effect and _defines(sql, dialect)):
        return replace(analysis, mentions=mentioned_tables(sql, dialect, namespace.defaults))
    return analysis


def _defines(sql: str, dialect: str | None) -> bool:
    return any(t.keyword in ("CREATE", "DECLARE", "SET") for t in islice(code_of(sql, dialect), 1))


class _Script:
    """The state of a script so far: its temporary tables, and the analyses of its statements."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._pending: list[Analysis] = []
        self._created_at: dict[TableName, int] = {}
        self._temporary: dict[TableName, Flow] = {}
        # The positions of the statements whose rows each temporary table holds.
        self._filled_at: dict[TableName, set[int]] = {}
        # By position, the flows into temporary tables whose rows have reached no other flow yet.
        self._dead_ends: dict[int, list[Flow]] = {}

    def add(self, analysis: Analysis) -> None:
        flows = [_inline_tables(flow, self._temporary) for flow in analysis.flows]
        inputs = [self._inputs(flow) for flow in analysis.flows]
        if analysis.uses is not None:
            self.namespace.defaults = analysis.uses
        for table in analysis.drops:
            self._forget(table)
        if analysis.creates:
            is_passing = analysis.is_temporary or bool(DBT_RELATION.fullmatch(analysis.creates[-1]))
            self._create(analysis.creates, analysis.created_columns, is_passing)
        lasting = []
        for flow, (own, fillers) in zip(flows, inputs, strict=True):
            if self._keep_if_temporary(flow):
                position, key = len(self._pending), folded(flow.target or ())
                self._dead_ends.setdefault(position, []).append(own)
                self._filled_at.setdefault(key, set()).update(fillers, [position])
            else:
                lasting.append(flow)
                for position in fillers:
                    self._dead_ends.pop(position, None)
        if analysis.renames:
            lasting += self._rename(*analysis.renames)
        self._pending.append(replace(analysis, flows=tuple(lasting)))

    def finished(self) -> Iterator[Analysis]:
        for position, analysis in enumerate(self._pending):
            dead_ends = tuple(flow for flow in self._dead_ends.get(position, ()) if flow.reads)
            yield replace(analysis, dead_ends=dead_ends) if dead_ends else analysis

    def _inputs(self, flow: Flow) -> tuple[Flow, set[int]]:
        """Return the flow without the temporary tables that it reads, and their fillers."""
        passing = {table for table in flow.reads if folded(table) in self._temporary}
        fillers = {at for table in passing for at in self._filled_at.get(folded(table), ())}
        return replace(flow, reads=flow.reads - passing), fillers

    def _forget(self, table: TableName) -> None:
        self.namespace.forget(table)
        self._temporary.pop(folded(table), None)
        self._filled_at.pop(folded(table), None)
        self._created_at.pop(folded(table), None)

    def _create(self, table: TableName, columns: tuple[str, ...] | None, temporary: bool) -> None:
        self._forget(table)
        if columns or temporary:
            self.namespace.learn(table, columns)
        if temporary:
            self.namespace.temporary_names[table[-1].lower()] = table
            empty = Flow(table, frozenset(), frozenset(), frozenset(), None)
            self._temporary[folded(table)] = empty
        else:
            self._created_at[folded(table)] = len(self._pending)

    def _keep_if_temporary(self, flow: Flow) -> bool:
        """Keep a flow into a temporary table for later readers of it. Returns whether it did."""
        if flow.target is None:
            return False
        key = folded(flow.target)
        if key not in self._temporary and not is_temporary_name(key):
            return False
        self._temporary[key] = _merge_flows(self._temporary.get(key, flow), flow)
        return True

    def _rename(self, old: TableName, new: TableName) -> list[Flow]:
        self.namespace.rename(old, new)
        if contents := self._temporary.pop(folded(old), None):
            if DBT_RELATION.fullmatch(old[-1]):
                for position in self._filled_at.pop(folded(old), ()):
                    self._dead_ends.pop(position, None)
                return [replace(contents, target=new)]
            self._temporary[folded(new)] = contents
            self._filled_at[folded(new)] = self._filled_at.pop(folded(old), set())
            self.namespace.temporary_names[new[-1].lower()] = new
        created_at = self._created_at.pop(folded(old), None)
        if created_at is None:
            return []
        self._created_at[folded(new)] = len(self._pending)
        moved: list[Flow] = []
        for position in range(created_at, len(self._pending)):
            staying: list[Flow] = []
            for flow in self._pending[position].flows:
                builds_it = folded(flow.target or ()) == folded(old)
                (moved if builds_it else staying).append(_rename_table(flow, old, new))
            self._pending[position] = replace(self._pending[position], flows=tuple(staying))
        return moved


def _merge_flows(first: Flow, second: Flow) -> Flow:
    return replace(
        first,
        reads=first.reads | second.reads,
        mappings=first.mappings | second.mappings,
        unresolved=first.unresolved | second.unresolved,
    )


def _rename_table(flow: Flow, old: TableName, new: TableName) -> Flow:
    def name(table: TableName) -> TableName:
        return new if folded(table) == folded(old) else table

    return Flow(
        flow.target and name(flow.target),
        frozenset(map(name, flow.reads)),
        frozenset(mapping._replace(table=name(mapping.table)) for mapping in flow.mappings),
        frozenset(map(name, flow.unresolved)),
        flow.columns,
    )


def _inline_tables(flow: Flow, contents: dict[TableName, Flow]) -> Flow:
    """Replace the tables that a flow reads with their sources. `contents` has folded keys."""
    passed = {table: contents[folded(table)] for table in flow.reads if folded(table) in contents}
    reads, unresolved = flow.reads.difference(passed), flow.unresolved.difference(passed)
    mappings = frozenset(mapping for mapping in flow.mappings if mapping.table not in passed)
    for table, filling in passed.items():
        reads |= filling.reads
        unresolved |= filling.reads if table in flow.unresolved else filling.unresolved
        uses = [each for each in flow.mappings if each.table == table]
        mappings |= _compose_mappings(filling, uses)
    return Flow(flow.target, reads, mappings, unresolved, flow.columns)


def _compose_mappings(filling: Flow, uses: list[Mapping]) -> set[Mapping]:
    uses_by_column = grouped(uses, lambda use: use.column[0].lower())
    composed = {
        origin._replace(to=use.to, is_indirect=origin.is_indirect or use.is_indirect)
        for origin in filling.mappings
        if origin.to
        for use in uses_by_column.get(origin.to[0].lower(), ())
        if folded(use.column)[: len(origin.to)] == folded(origin.to)[: len(use.column)]
    }
    carried = {(mapping.table, mapping.column) for mapping in composed}
    # A column that reaches no target column is still recorded, because renaming it breaks the
    # script.
    return composed | {
        Mapping(origin.table, origin.column, None, True)
        for origin in filling.mappings
        if origin.to is None or (origin.table, origin.column) not in carried
    }
