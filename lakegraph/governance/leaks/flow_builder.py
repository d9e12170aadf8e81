"""Turns stored copies into flows between the columns that a caller sees."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lakegraph.access.columns import VisibleColumns
from lakegraph.governance.copies import Copy
from lakegraph.governance.leaks.flow_graph import Flow, FlowGraph, Place
from lakegraph.governance.leaks.weak_flows import flow_in, strongest
from lakegraph.model.entities import Column, Dataset, Entity, Field
from lakegraph.model.leaks import LeakStep
from lakegraph.model.mappings import Hop
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name


@dataclass(eq=False)
class FlowBuilder:
    """Works only on what it is given, so it can run on a thread."""

    # The datasets and jobs, by id.
    _seen: Mapping[int, Entity]
    _columns: Mapping[Dataset, Sequence[Column]]
    _spellers: Mapping[Entity, VisibleColumns]
    # The expressions of each hop's links, by the paths at their ends.
    _expressions: Mapping[tuple[Hop, tuple[str, ...], tuple[str, ...]], Sequence[str]]
    _sources: Mapping[Hop, Sequence[str]]

    def __post_init__(self) -> None:
        self._located: dict[tuple[int, tuple[str, ...]], tuple[Place, Column] | None] = {}

    def build(self, copies: Collection[Copy]) -> FlowGraph:
        return FlowGraph(filter(None, map(self._flow, copies)))

    def _flow(self, copy: Copy) -> Flow | None:
        hop = copy.hop
        origin, end = self._locate(hop.origin, copy.column), self._locate(hop.target, copy.to)
        if not origin or not end:
            return None
        column, to = origin[0].parts, end[0].parts
        texts = self._expressions.get((hop, column, to), ())
        flow = strongest(flow_in(text, column[0], to[0]) for text in texts)
        step = LeakStep(end[1], self._seen.get(hop.job or 0), self._sources[hop], flow)
        return Flow(origin[0], end[0], step)

    def _locate(self, id_: int, path: tuple[str, ...]) -> tuple[Place, Column] | None:
        """Find a column that lineage names, and the nearest entity that is or contains it."""
        if (id_, path) not in self._located:
            dataset, found = self._seen[id_], None
            spelt = self._spellers[dataset].spell(path) if dataset in self._spellers else None
            if spelt and isinstance(dataset, Dataset):
                parts, columns = split_name(spelt), self._columns.get(dataset, ())
                nearest = (pick_column(columns, parts[:end]) for end in range(len(parts), 0, -1))
                column = next(filter(None, nearest), None)
                found = (
                    Place(dataset, parts),
                    column or Column.of(dataset, Field(parts[0], None), None),
                )
            self._located[id_, path] = found
        return self._located[id_, path]
