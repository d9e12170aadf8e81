"""Sorts what one reading of a source yields, and tells what it speaks for."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime

from lakegraph.lineage.writing.direct_edges import Scope
from lakegraph.lineage.writing.naming import node_name
from lakegraph.model.sync import Remark, SyncReport
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem
from lakegraph.sources.records import (
    Changes,
    Checkpoint,
    JobRecord,
    ReadRecord,
    Record,
    Snapshot,
    UntracedStatement,
)


class Reading:
    def __init__(self) -> None:
        self.count = 0
        self._began_at = datetime.now(UTC)
        # What is written at the end.
        self.held: list[Record] = []
        self.checkpoint: Checkpoint | None = None
        self._problems: list[Problem] = []
        self._snapshots: list[Snapshot] = []
        self._changes: list[Changes] = []

    def events_in(self, items: Iterable[Record | Problem]) -> list[Record]:
        """Keeps the rest."""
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
                    self.held.append(item)
                case _:
                    (events if isinstance(item, JobRecord | ReadRecord) else self.held).append(item)
                    self.count += 1
        return events

    def report_problems(self, report: SyncReport) -> None:
        for problem in self._problems:
            (report.warnings if problem.is_minor else report.failures).append(str(problem))
            about = [list(map(made_storable, node_name(name))) for name in problem.about]
            report.remarks.append(Remark(str(problem), problem.is_minor, about))

    def scope(self, is_all_of_it: bool) -> Scope | None:
        """None where it replaces nothing. What could not be read retires nothing."""
        if not self._snapshots and not self._changes:
            return None
        unread = {
            problem.part for problem in self._problems if problem.part or not problem.is_minor
        }
        covered = {"" if is_all_of_it else snapshot.covers for snapshot in self._snapshots}
        folders = tuple(covers and covers.rstrip(os.sep) + os.sep for covers in covered)
        parts = covered.union(*(changes.parts for changes in self._changes))

        def has_part(part: str) -> bool:
            return unread.isdisjoint((None, part)) and (part in parts or part.startswith(folders))

        times = [snapshot.at for snapshot in self._snapshots if snapshot.at]
        is_sound = all(problem.is_minor for problem in self._problems)
        return Scope(has_part, max(times, default=None), is_sound, "" in covered, self._began_at)
