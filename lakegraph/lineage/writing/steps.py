"""Splits a source's snapshot into steps, so that no transaction holds up other writers for long.

Each record has a subject: the name that it describes, or that its edge leads to. A step replaces
all that the source says of some subjects, so each of them is always wholly old or wholly new.

Who may see a thing can depend on its aliases, on what it is made from, and on a flow's jobs. So
those are written first, and no step shows anybody more than the whole snapshot would.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lakegraph.lineage.writing.stored_forms import node_name
from lakegraph.model.batches import batched, grouped
from lakegraph.sources.records import (
    AssetRecord,
    ChecksRecord,
    ContainerRecord,
    DatasetRecord,
    EdgeRecord,
    FlowDefinition,
    JobDefinition,
    Record,
    UntracedStatement,
)
from lakegraph.store.names import Name

# About a fifth of a second's work. A record weighs 1, and more if it has many columns or edges.
STEP_WEIGHT = 500
COLUMNS_PER_WEIGHT = 10


class Step(NamedTuple):
    records: Sequence[Record]
    # The names of which the records are all that the source reports.
    subjects: Collection[Name] = ()
    # False if it was sent by someone who can also read. See `identity/renames.py`.
    is_trusted: bool = True


def steps_of(records: Sequence[Record], stored_subjects: Iterable[Name]) -> Iterator[Step]:
    """Yield the steps in order. The last ones withdraw the subjects that are only stored."""
    aliased = (r for r in records if isinstance(r, DatasetRecord) and r.symlinks)
    aliases = [DatasetRecord(record.name, record.at, record.symlinks) for record in aliased]
    by_subject = grouped(records, _subject_of)
    yield from map(Step, batched([*aliases, *by_subject.pop(None, ())], STEP_WEIGHT))
    taken, subjects, weight = list[Record](), set[Name](), 0
    for group in _dependencies_first(_dependencies(records), by_subject):
        for subject in group:
            if its_records := by_subject.get(subject):
                taken += its_records
                subjects.add(subject)
                weight += sum(map(_weight, its_records))
        if weight >= STEP_WEIGHT:
            yield Step(taken, subjects)
            taken, subjects, weight = [], set(), 0
    if taken:
        yield Step(taken, subjects)
    gone = set(stored_subjects).difference(by_subject)
    for names in batched(sorted(gone), STEP_WEIGHT // 2):
        yield Step((), names)


def _subject_of(record: Record) -> Name | None:
    match record:
        case EdgeRecord():
            return node_name(record.target)
        case UntracedStatement():
            return record.within and node_name(record.within)
        case DatasetRecord() | AssetRecord() | ContainerRecord() | ChecksRecord():
            return node_name(record.name)
        case FlowDefinition() | JobDefinition():
            return node_name(record.name)
    return None


def _weight(record: Record) -> int:
    match record:
        case DatasetRecord():
            return 1 + len(record.columns) // COLUMNS_PER_WEIGHT
        case JobDefinition():
            return 1 + len(record.all_inputs) + len(record.all_outputs) + len(record.transfers)
        case ChecksRecord():
            return 10
    return 1


def _dependencies(records: Iterable[Record]) -> dict[Name, list[Name]]:
    needs: dict[Name, list[Name]] = {}
    for record in records:
        if isinstance(record, EdgeRecord):
            needs.setdefault(node_name(record.target), []).append(node_name(record.origin))
        elif isinstance(record, JobDefinition):
            job, flow = node_name(record.name), node_name(record.name.flow)
            if record.all_inputs or record.all_outputs:
                needs.setdefault(job, []).extend(map(node_name, record.all_inputs))
                for made in (*map(node_name, record.all_outputs), flow):
                    needs.setdefault(made, []).append(job)
            else:
                needs.setdefault(job, []).append(flow)
    return needs


def _dependencies_first(
    needs: Mapping[Name, Sequence[Name]], names: Iterable[Name | None]
) -> Iterator[list[Name]]:
    """Yield each name after all that it needs. The names of a cycle come together.

    This is the path-based search for strongly connected components, with no recursion.
    """
    done: set[Name] = set()
    # The names that were reached and not yet yielded, with their places in that order.
    waiting: dict[Name, int] = {}
    # The places at which a component may begin.
    starts: list[int] = []
    trail: list[tuple[int, Iterator[Name]]] = [(-1, filter(None, names))]
    while trail:
        place, unvisited = trail[-1]
        if (name := next(unvisited, None)) is None:
            trail.pop()
            if starts and starts[-1] == place:
                group = [waiting.popitem()[0] for _ in range(len(waiting) - starts.pop())]
                done.update(group)
                yield group
        elif name in waiting:
            while starts[-1] > waiting[name]:
                starts.pop()
        elif name not in done:
            starts.append(waiting.setdefault(name, len(waiting)))
            trail.append((starts[-1], iter(needs.get(name, ()))))
