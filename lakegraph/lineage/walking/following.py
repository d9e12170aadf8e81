"""What a walk carries across a step: a whole dataset, or some of its columns."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from typing import TypeAlias

from lakegraph.identity.spelling import KEEPS_COLUMN_CASE
from lakegraph.lineage.walking.graph import Graph, Pairing
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.mappings import Crossing, StoredLink
from lakegraph.store.column_facts import KnownColumns, read_known_columns
from lakegraph.store.graph import Vertex


class Reach(Enum):
    WHOLE = "The whole dataset, as when a column that filters it changes."
    UNKNOWN = "Any of its columns or none: a step on the way has no column lineage."


# How a dataset is reached. A tuple is a column's path.
Mark: TypeAlias = Reach | tuple[str, ...]
Marks: TypeAlias = frozenset[Mark]
WHOLE: Marks = frozenset({Reach.WHOLE})
UNKNOWN: Marks = frozenset({Reach.UNKNOWN})
NOTHING: Marks = frozenset()


class EveryEdge:
    """Takes each input of a job to each output, as a drawing of the graph does."""

    takes_every_job = True

    def prepare(
        self,
        graph: Graph,
        jobs: Collection[int],
        origins: Collection[int],
        targets: Collection[int],
    ) -> None:
        """Reads what the steps of one level need."""

    def follow(
        self, marks: Marks, near: Vertex, crossing: Crossing, side: LineageDirection
    ) -> Marks:
        return marks

    def may_add(self, reached: Marks) -> bool:
        """Whether another step to a dataset that was reached so is worth taking."""
        return not reached


class RealPairs(EveryEdge):
    """Leaves out an output that column lineage shows the input does not feed."""

    takes_every_job = False

    def __init__(self) -> None:
        self._pairing = Pairing(())

    def prepare(
        self,
        graph: Graph,
        jobs: Collection[int],
        origins: Collection[int],
        targets: Collection[int],
    ) -> None:
        self._pairing = graph.pairing(jobs)

    def follow(
        self, marks: Marks, near: Vertex, crossing: Crossing, side: LineageDirection
    ) -> Marks:
        return marks if self._pairing.feeds(crossing) else NOTHING


class Columns(RealPairs):
    def __init__(self) -> None:
        super().__init__()
        self._known: Mapping[Crossing, KnownColumns] = {}
        # Each step that carried something, with the mappings that did.
        self.taken: dict[Crossing, set[StoredLink]] = {}

    def prepare(
        self,
        graph: Graph,
        jobs: Collection[int],
        origins: Collection[int],
        targets: Collection[int],
    ) -> None:
        super().prepare(graph, jobs, origins, targets)
        self._known = read_known_columns(graph.db, origins, targets, graph.at)

    def follow(
        self, marks: Marks, near: Vertex, crossing: Crossing, side: LineageDirection
    ) -> Marks:
        if not super().follow(marks, near, crossing, side):
            return NOTHING
        carried: set[Mark] = {mark for mark in marks if isinstance(mark, Reach)}
        links: list[StoredLink] = []
        if paths := [mark for mark in marks if isinstance(mark, tuple)]:
            known = self._known.get(crossing)
            if known is None or not known.is_complete:
                carried.add(Reach.UNKNOWN)
            wanted = _Paths(paths, keeps_case=near.platform in KEEPS_COLUMN_CASE)
            if known and side is LineageDirection.DOWNSTREAM:
                links = [link for link in known.links if wanted.overlap(link.column)]
                carried.update(link.to or Reach.WHOLE for link in links)
            elif known:
                links = [link for link in known.links if not link.to or wanted.overlap(link.to)]
                carried.update(link.column for link in links)
        if carried:
            self.taken.setdefault(crossing, set()).update(links)
        return frozenset(carried)

    def may_add(self, reached: Marks) -> bool:
        return True


class _Paths:
    """Compared as dotted text, since producers do not say whether a dot is part of a name."""

    def __init__(self, paths: Collection[Sequence[str]], *, keeps_case: bool) -> None:
        self._keeps_case = keeps_case
        self._exact = set(map(self._text, paths))
        self._holders = {holder for text in self._exact for holder in _holders(text)}

    def overlap(self, path: Sequence[str]) -> bool:
        """A struct is hit when a member is, and each member when the struct is."""
        text = self._text(path)
        if text in self._exact or text in self._holders:
            return True
        return "." in text and not self._exact.isdisjoint(_holders(text))

    def _text(self, path: Sequence[str]) -> str:
        text = ".".join(path)
        return text if self._keeps_case else text.lower()


def _holders(text: str) -> list[str]:
    return [text[:at] for at, character in enumerate(text) if character == "."]
