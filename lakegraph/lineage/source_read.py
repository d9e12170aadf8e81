"""Sorts what one read of a source yields, and works out which stored facts it replaces."""

import os
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime

from lakegraph.lineage.writing.direct_edges import ReadScope
from lakegraph.lineage.writing.stored_forms import node_name
from lakegraph.model.health import Remark
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem
from lakegraph.sources.records import (
    Changes,
    Checkpoint,
    JobRecord,
    QueryRecord,
    Record,
    Snapshot,
    UntracedStatement,
)
from lakegraph.sources.uploads import as_on_client


class SourceRead:
    def __init__(self, is_whole_source: bool) -> None:
        self._is_whole_source = is_whole_source
        self.count = 0
        self._began_at = datetime.now(UTC)
        # The records that are written at the end.
        self.at_end: list[Record] = []
        self.checkpoint: Checkpoint | None = None
        self._problems: list[Problem] = []
        self._snapshots: list[Snapshot] = []
        self._changes: list[Changes] = []

    def take_events(self, items: Iterable[Record | Problem]) -> list[Record]:
        """Return the events among the items, and keep the rest for the end."""
        events: list[Record] = []
        for item in items:
            match item:
                case Problem():
                    self._problems.append(item)
                case Snapshot():
                    self._snapshots.append(item)
                case Changes():
                    self._changes.append(item)
                case Checkpoint():
                    self.checkpoint = item
                case UntracedStatement():
                    self.at_end.append(item)
                case _:
                    is_event = isinstance(item, JobRecord | QueryRecord)
                    (events if is_event else self.at_end).append(item)
                    self.count += 1
        return events

    @property
    def remarks(self) -> list[Remark]:
        return [
            Remark(
                as_on_client(str(p)),
                p.is_minor,
                [list(map(made_storable, node_name(n))) for n in p.about],
            )
            for p in self._problems
        ]

    @property
    def is_error_free(self) -> bool:
        return all(problem.is_minor for problem in self._problems)

    @property
    def covers(self) -> list[str]:
        """The parts, and folders of parts, that its snapshots cover. An empty one is all."""
        return sorted({"" if self._is_whole_source else each.covers for each in self._snapshots})

    def scope(self) -> ReadScope | None:
        """Return what the read replaces, or None. A part that could not be read is kept."""
        if not self._snapshots and not self._changes:
            return None
        unread = {
            problem.part for problem in self._problems if problem.part or not problem.is_minor
        }
        is_covered = covered_by(self.covers)
        changed = {part for changes in self._changes for part in changes.parts}

        def has_part(part: str) -> bool:
            return unread.isdisjoint((None, part)) and (part in changed or is_covered(part))

        at = max((snapshot.at for snapshot in self._snapshots if snapshot.at), default=None)
        return ReadScope(has_part, at, self.is_error_free, "" in self.covers, self._began_at)


def covered_by(covers: Collection[str]) -> Callable[[str], bool]:
    """Return a test of whether a part is one of these, or is in a folder that is."""
    folders = tuple(each and each.rstrip(os.sep) + os.sep for each in covers)
    return lambda part: part in covers or part.startswith(folders)
