"""Analyses the lineage of a script, whose statements run one after another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lakegraph.sql.lineage.composition import merged, passed_through, renamed
from lakegraph.sql.lineage.extractor import ColumnsOf, analyse_in, no_columns
from lakegraph.sql.lineage.namespace import Namespace, is_temporary_name
from lakegraph.sql.lineage.results import Analysis, Flow, TableName, folded


def analyse_script(
    statements: Iterable[str],
    *,
    dialect: str | None,
    defaults: TableName = (),
    columns_of: ColumnsOf = no_columns,
    seconds: float = 5,
) -> Iterator[Analysis]:
    """Yield one analysis for each statement, in order. `seconds` is the time limit for each.

    A flow that reads a temporary table reads that table's origins instead. The flows that built a
    table which is then renamed move to the renaming statement, with the new name as target.
    """
    texts = list(statements)
    last_rename = max((at for at, sql in enumerate(texts) if "rename" in sql.lower()), default=0)
    script = _Script(Namespace(defaults, columns_of))
    for position, sql in enumerate(texts):
        script.add(analyse_in(script.namespace, sql, dialect, seconds))
        # A rename changes earlier analyses, so they are held back until the last one.
        if position >= last_rename:
            yield from script.release()


class _Script:
    """The state of a script so far: its temporary tables, and the analyses not yet yielded."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._pending: list[Analysis] = []
        self._created_at: dict[TableName, int] = {}
        self._temporary: dict[TableName, Flow] = {}

    def add(self, analysis: Analysis) -> None:
        flows = [passed_through(flow, self._temporary) for flow in analysis.flows]
        if analysis.uses is not None:
            self.namespace.defaults = analysis.uses
        for table in analysis.drops:
            self._forget(table)
        if analysis.creates:
            self._create(analysis.creates, analysis.created_columns, analysis.is_temporary)
        lasting = [flow for flow in flows if not self._keep_if_temporary(flow)]
        if analysis.renames:
            lasting += self._rename(*analysis.renames)
        self._pending.append(replace(analysis, flows=tuple(lasting)))

    def release(self) -> list[Analysis]:
        released, self._pending, self._created_at = self._pending, [], {}
        return released

    def _forget(self, table: TableName) -> None:
        self.namespace.forget(table)
        self._temporary.pop(folded(table), None)
        self._created_at.pop(folded(table), None)

    def _create(self, table: TableName, columns: tuple[str, ...] | None, temporary: bool) -> None:
        self._forget(table)
        if columns or temporary:
            self.namespace.learn(table, columns)
        if temporary:
            self.namespace.temporary_names[table[-1].lower()] = table
            self._temporary[folded(table)] = Flow(
                table, frozenset(), frozenset(), frozenset(), None
            )
        else:
            self._created_at[folded(table)] = len(self._pending)

    def _keep_if_temporary(self, flow: Flow) -> bool:
        """Keep a flow into a temporary table for later readers of it. Returns whether it did."""
        if flow.target is None:
            return False
        key = folded(flow.target)
        if key not in self._temporary and not is_temporary_name(key):
            return False
        self._temporary[key] = merged(self._temporary.get(key, flow), flow)
        return True

    def _rename(self, old: TableName, new: TableName) -> list[Flow]:
        self.namespace.rename(old, new)
        if contents := self._temporary.pop(folded(old), None):
            self._temporary[folded(new)] = contents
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
                (moved if builds_it else staying).append(renamed(flow, old, new))
            self._pending[position] = replace(self._pending[position], flows=tuple(staying))
        return moved
