"""Works out which lineage outlasts a script's renames, swaps, redefinitions and drops."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lakegraph.sql.lineage.contents import finished, inlined, merged, with_table_renamed
from lakegraph.sql.lineage.results import AnalysedStatement, Analysis, Flow, TableName, key_of

_IN_A_SWAP = ("in a swap",)


def settled(statements: Sequence[AnalysedStatement]) -> list[AnalysedStatement]:
    """Rewrite each statement's flows in terms of the tables that exist after the last one.

    - A table that is built and then renamed or swapped is built under its final name.
    - A table that is created and then dropped is passed through, as a temporary table is.
    - A view has only its last definition.
    """
    history = _History([each.analysis for each in statements])
    for position, statement in enumerate(statements):
        history.follow(position, statement.is_conditional)
    pairs = zip(statements, history.analyses, strict=True)
    return [
        replace(statement, analysis=replace(analysis, empties=history.lasting(analysis.empties)))
        for statement, analysis in pairs
    ]


class _History:
    def __init__(self, analyses: list[Analysis]) -> None:
        self.analyses = analyses
        # By table, the positions of the statements that create, write and read it.
        self._created_at: dict[TableName, int] = {}
        self._writers: dict[TableName, set[int]] = {}
        self._readers: dict[TableName, set[int]] = {}
        # The earlier name of each table that was renamed, and that no statement had written.
        self._former: dict[TableName, TableName] = {}
        # The names that some statement drops or renames.
        self._gone: set[TableName] = set()
        # The last position at which a table gets each name.
        self._named_at = {
            key_of(table): position
            for position, each in enumerate(analyses)
            for table in (each.creates, each.renames and each.renames[1], *(each.swaps or ()))
            if table
        }

    def follow(self, position: int, is_conditional: bool) -> None:
        analysis = self.analyses[position]
        for table in () if is_conditional else analysis.drops:
            self._drop(table)
        if table := analysis.creates or ():
            if analysis.is_view and not is_conditional and not analysis.is_temporary:
                self._remove_flows_into(table)
            if not analysis.is_temporary:
                self._created_at[key_of(table)] = position
        if analysis.renames:
            self._rename(*analysis.renames, position)
        if analysis.swaps and any(key_of(each) in self._writers for each in analysis.swaps):
            one, other = analysis.swaps
            for old, new in ((one, _IN_A_SWAP), (other, one), (_IN_A_SWAP, other)):
                self._rename(old, new, position)
            self.analyses[position] = replace(analysis, flows=())
        self._index(position)

    def lasting(self, tables: Iterable[TableName]) -> tuple[TableName, ...]:
        return tuple(table for table in tables if key_of(table) not in self._gone)

    def _index(self, position: int) -> None:
        for flow in self.analyses[position].flows:
            if flow.target:
                self._writers.setdefault(key_of(flow.target), set()).add(position)
            for table in flow.reads:
                self._readers.setdefault(key_of(table), set()).add(position)

    def _set_flows(self, position: int, flows: Iterable[Flow]) -> None:
        self.analyses[position] = replace(self.analyses[position], flows=tuple(flows))
        self._index(position)

    def _remove_flows_into(self, table: TableName) -> None:
        key = key_of(table)
        for position in self._writers.pop(key, ()):
            flows = self.analyses[position].flows
            self._set_flows(position, (each for each in flows if key_of(each.target or ()) != key))
        if (position := self._created_at.pop(key, -1)) >= 0:
            self.analyses[position] = replace(self.analyses[position], creates=None)

    def _rename(self, old: TableName, new: TableName, now: int) -> None:
        self._gone.add(key := key_of(old))
        writers, readers = self._writers.pop(key, set()), self._readers.get(key, set())
        created_at = self._created_at.pop(key, None)
        if created_at is not None:
            self._created_at[key_of(new)] = created_at
            self.analyses[created_at] = replace(self.analyses[created_at], creates=new)
        elif not writers:
            self._former[key_of(new)] = self._former.pop(key, old)
        built_from = min(writers if created_at is None else [created_at], default=now)
        # A view follows its table to the new name, unless another table takes the old one.
        is_gone = self._named_at.get(key, -1) < now
        moving = {
            at for at in readers if (is_gone if self.analyses[at].is_view else at >= built_from)
        }
        self._readers[key] = readers - moving
        for position in writers | moving:
            flows = self.analyses[position].flows
            renamed = [with_table_renamed(flow, old, new) for flow in flows]
            if position not in moving:
                renamed = [replace(a, target=b.target) for a, b in zip(flows, renamed, strict=True)]
            self._set_flows(position, renamed)

    def _drop(self, table: TableName) -> None:
        self._gone.add(key := key_of(table))
        readers = {at for at in self._readers.get(key, ()) if not self.analyses[at].is_view}
        if former := self._former.pop(key, None):
            for at in readers:
                self._set_flows(
                    at, (with_table_renamed(f, table, former) for f in self.analyses[at].flows)
                )
        elif (created_at := self._created_at.get(key)) is not None:
            self._pass_through(table, {at for at in readers if at >= created_at})
            self._remove_flows_into(table)
        else:
            return
        self._readers[key] = self._readers.get(key, set()) - readers

    def _pass_through(self, table: TableName, readers: set[int]) -> None:
        """Make each reader of a table read what filled it before. What none reads is a dead end."""
        key = key_of(table)
        filling: Flow | None = None
        unread: dict[int, list[Flow]] = {}
        for position in sorted(readers | self._writers.get(key, set())):
            flows = []
            for flow in self.analyses[position].flows:
                spellings = [each for each in flow.reads if key_of(each) == key]
                is_filling = key_of(flow.target or ()) == key
                if spellings and filling and filling.reads:
                    flow = inlined(flow, dict.fromkeys(spellings, filling))
                    unread = unread if is_filling else {}
                if is_filling:
                    flow = replace(flow, reads=flow.reads.difference(spellings))
                    filling = merged([filling, flow]) if filling else flow
                    unread.setdefault(position, []).append(flow)
                flows.append(finished(flow))
            self._set_flows(position, flows)
        for position, flows in unread.items():
            if not (analysis := self.analyses[position]).is_view:
                dead_ends = (*analysis.dead_ends, *(finished(each) for each in flows if each.reads))
                self.analyses[position] = replace(analysis, dead_ends=dead_ends)
