"""Turns stored copies into flows between the columns that a caller sees."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lakegraph.access.columns import VisibleColumns
from lakegraph.governance.copies import Copy
from lakegraph.governance.leaks.flow_graph import Flow, FlowGraph, Place
from lakegraph.governance.leaks.weak_flows import Definition, Link, weak_links
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Column, DataJob, Dataset, Entity, Field, Table
from lakegraph.model.leaks import LeakStep, ValueFlow
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import Hop
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name
from lakegraph.sql.lineage.results import TableName, folded


@dataclass(eq=False)
class FlowBuilder:
    """Works only on what it is given, so it can run on a thread."""

    # The datasets and jobs, by id.
    _seen: Mapping[int, Entity]
    _columns: Mapping[Dataset, Sequence[Column]]
    _spellers: Mapping[Entity, VisibleColumns]
    _definitions: Mapping[DataJob | Table, Definition]
    _sources: Mapping[Hop, Sequence[str]]
    _limits: Limits

    def __post_init__(self) -> None:
        self._located: dict[tuple[int, tuple[str, ...]], tuple[Place, Column] | None] = {}

    def build(self, copies: Collection[Copy]) -> FlowGraph:
        by_step = grouped(copies, lambda copy: (copy.hop.job, copy.hop.target))
        return FlowGraph(flow for step, its in by_step.items() for flow in self._flows(*step, its))

    def _flows(self, job: int | None, target: int, copies: Sequence[Copy]) -> Iterator[Flow]:
        """Yield the flows that one job, or no job, makes into one dataset."""
        ids = list(dict.fromkeys([target, *sorted(copy.hop.origin for copy in copies)]))
        weak = self._weak_links(self._seen[job or target], [self._seen[id_] for id_ in ids])
        for hop, column, to in copies:
            origin, end = self._locate(hop.origin, column), self._locate(target, to)
            if origin and end:
                link = ids.index(hop.origin), origin[0].parts[0].lower(), end[0].parts[0].lower()
                flow = weak.get(link, ValueFlow.COPIED)
                step = LeakStep(end[1], self._seen.get(job or 0), self._sources[hop], flow)
                yield Flow(origin[0], end[0], step)

    def _weak_links(self, maker: Entity, datasets: Sequence[Entity]) -> Mapping[Link, ValueFlow]:
        if not isinstance(maker, DataJob | Table) or maker not in self._definitions:
            return {}
        known = tuple((_name_in_sql(each), self._fields(each)) for each in datasets)
        return weak_links(self._definitions[maker], known, self._limits.parse_seconds)

    def _fields(self, dataset: Entity) -> tuple[Field, ...]:
        columns = self._columns.get(dataset, ()) if isinstance(dataset, Table) else ()
        return tuple(Field(each.name, each.data_type, members=each.members) for each in columns)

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


def _name_in_sql(dataset: Entity) -> TableName:
    """Return a dataset's schema and name. Its catalog has another name in each tool."""
    return folded(dataset.path[1:] if isinstance(dataset, Table) else [dataset.name])
