"""Traces columns through the steps of an ETL tool's pipeline, from tables to tables.

Rows go from step to step, and values from port to port. A step with outputs that take different
rows, such as a router, is given as one step for each. The calls may come in any order.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias, TypeVar

from lakegraph.model.lineage import Confidence
from lakegraph.sources.embedded_sql import Selection
from lakegraph.sources.flows import without_bad_names
from lakegraph.sources.records import ColumnLineage, ColumnLink, ColumnPath, ReportedName, Transfer

StepId: TypeAlias = Hashable
_Node = TypeVar("_Node", bound=Hashable)


class Port(NamedTuple):
    """A value in a step. A port that nothing feeds is a constant."""

    step: StepId
    name: Hashable


class Traced(NamedTuple):
    """A traced pipeline's input and output tables, and the lineage between them."""

    inputs: set[ReportedName]
    outputs: set[ReportedName]
    transfers: list[Transfer]

    @property
    def unfed(self) -> set[ReportedName]:
        """The outputs that no known table feeds."""
        return self.outputs - {each.target for each in self.transfers}


class _Column(NamedTuple):
    step: StepId
    table: ReportedName
    path: ColumnPath


class _Read(NamedTuple):
    table: ReportedName
    is_complete: bool
    confidence: Confidence


class _Write(NamedTuple):
    step: StepId
    columns: Mapping[str, Port]


_Value: TypeAlias = Port | _Column


class Pipeline:
    """A graph of steps and ports, which a source builds up and then resolves with `traced`."""

    def __init__(self) -> None:
        self._before: dict[StepId, set[StepId]] = defaultdict(set)
        # The values that feed each port, each with whether it is only a condition.
        self._feeds: dict[_Value, set[tuple[_Value, bool]]] = defaultdict(set)
        self._restrictions: dict[StepId, set[_Value]] = defaultdict(set)
        self._needed: dict[StepId, set[_Column]] = defaultdict(set)
        self._reads: dict[StepId, list[_Read]] = defaultdict(list)
        self._writes: dict[ReportedName, list[_Write]] = defaultdict(list)
        self._opaque: set[StepId] = set()
        self._unknown_sources: set[StepId] = set()

    def read(
        self, step: StepId, table: ReportedName, ports: Mapping[Port, str], needs_all: bool = False
    ) -> None:
        """Record that a step reads a table's columns into ports.

        With `needs_all`, the step fails without any one of them, even one that reaches no target.
        """
        self._reads[step].append(_Read(table, True, Confidence.DECLARED))
        for port, name in ports.items():
            self._feeds[port].add((column := _Column(step, table, (name,)), False))
            if needs_all:
                self._needed[step].add(column)

    def select(self, step: StepId, selection: Selection, columns: Mapping[Port, str]) -> None:
        """Record that a step runs a query. `columns` has each port's result column, in any case."""
        ports = defaultdict(list)
        for port, name in columns.items():
            ports[name.casefold()].append(port)
        results = [name.casefold() for name in selection.columns or ()]
        are_matched = ports.keys() <= set(results) and len(set(results)) == len(results)
        for table, lineage in selection.tables.items():
            is_complete = bool(lineage and lineage.is_complete and are_matched)
            self._reads[step].append(_Read(table, is_complete, Confidence.PARSED))
            for link in lineage.links if lineage else ():
                column = _Column(step, table, link.column)
                if link.to is None:
                    self._restrictions[step].add(column)
                    continue
                self._needed[step].add(column)
                for port in ports.get(link.to[0].casefold(), ()):
                    self._feeds[port].add((column, link.is_indirect))

    def read_unknown(self, step: StepId) -> None:
        """Record that a step may read any table, so no target after it has complete lineage."""
        self._unknown_sources.add(step)

    def follow(self, before: StepId, after: StepId) -> None:
        """Record that rows go from one step to another."""
        self._before[after].add(before)

    def link(self, origin: Port, target: Port, *, is_indirect: bool = False) -> None:
        """Record that one port feeds another, and so that their steps follow each other.

        An indirect origin only decides which value the target takes.
        """
        self._feeds[target].add((origin, is_indirect))
        self.follow(origin.step, target.step)

    def restrict(self, step: StepId, port: Port) -> None:
        """Record that a port filters, joins, groups or orders a step's rows and all after it."""
        self._restrictions[step].add(port)
        self.follow(port.step, step)

    def mark_opaque(self, step: StepId) -> None:
        """Record that a step may use any column that it reads or receives, in untraced ways."""
        self._opaque.add(step)

    def write(self, step: StepId, table: ReportedName, columns: Mapping[str, Port]) -> None:
        self._writes[table].append(_Write(step, columns))
        for port in columns.values():
            self.follow(port.step, step)

    def traced(self) -> Traced:
        writes = [write for to_table in self._writes.values() for write in to_table]
        values: list[_Value] = [port for write in writes for port in write.columns.values()]
        for step in self._upstream(write.step for write in writes):
            values += self._restrictions[step]
        used = {column for column, _ in self._columns_behind(values)}
        return Traced(
            {each.table for reads in self._reads.values() for each in reads},
            set(self._writes),
            [each for target in sorted(self._writes) for each in self._transfers(target, used)],
        )

    def _transfers(self, target: ReportedName, used: set[_Column]) -> Iterator[Transfer]:
        steps = self._upstream(each.step for each in self._writes[target])
        links = self._links(target, steps, used)
        untraced = self._upstream(steps & self._opaque)
        reads = [(step, each) for step in steps for each in self._reads.get(step, ())]
        partial = {each.table for step, each in reads if step in untraced or not each.is_complete}
        parsed = {each.table for _, each in reads if each.confidence is Confidence.PARSED}
        are_sources_known = steps.isdisjoint(self._unknown_sources)
        for table in sorted({each.table for _, each in reads}):
            is_complete = are_sources_known and table not in partial
            confidence = Confidence.PARSED if table in parsed else Confidence.DECLARED
            lineage = without_bad_names(
                ColumnLineage(frozenset(links[table]), is_complete, confidence)
            )
            yield Transfer(table, target, lineage if lineage.links or lineage.is_complete else None)

    def _links(
        self, target: ReportedName, steps: set[StepId], used: set[_Column]
    ) -> dict[ReportedName, set[ColumnLink]]:
        links = defaultdict(set)
        for write in self._writes[target]:
            for name, port in write.columns.items():
                for column, is_indirect in self._columns_behind([port]):
                    links[column.table].add(ColumnLink(column.path, (name,), is_indirect))
        restricting = (value for step in steps for value in self._restrictions[step])
        # As in SQL, a named column that reaches no target column is linked to the whole target.
        idle = (column for step in steps for column in self._needed[step] - used)
        for column, _ in self._columns_behind([*restricting, *idle]):
            links[column.table].add(ColumnLink(column.path, None, True))
        return links

    def _upstream(self, steps: Iterable[StepId]) -> set[StepId]:
        return reachable(steps, lambda step: self._before.get(step, ()))

    def _columns_behind(self, values: Iterable[_Value]) -> list[tuple[_Column, bool]]:
        found = reachable(
            ((value, False) for value in values),
            lambda at: ((value, at[1] or also) for value, also in self._feeds.get(at[0], ())),
        )
        return [(value, is_indirect) for value, is_indirect in found if isinstance(value, _Column)]


def reachable(
    starts: Iterable[_Node], neighbours: Callable[[_Node], Iterable[_Node]]
) -> set[_Node]:
    """Return every node reachable from the starts, the starts included, visiting each once."""
    waiting = list(seen := set(starts))
    while waiting:
        for node in neighbours(waiting.pop()):
            if node not in seen:
                seen.add(node)
                waiting.append(node)
    return seen
