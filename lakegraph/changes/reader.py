"""One client's way through the change log, with the entries that it has had to pass for now."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from lakegraph.changes.cursors import Cursors, Mark, Waiting
from lakegraph.changes.showing import Verdict
from lakegraph.model.changes import Change


class Reader:
    """The state of one page or one subscription. Each cursor that it gives out restores it."""

    def __init__(self, cursors: Cursors, mark: Mark, after: str | None) -> None:
        self._cursors = cursors
        self._after = after or ""
        # The latest entry that the client was sent.
        self._mark = mark
        self._waiting = {each.id: each for each in cursors.waiting(mark, self._after)}
        # What the waiting entries are about. None until they have been read.
        self._urns: set[str] | None = None if self._waiting else set()

    @property
    def waiting_ids(self) -> list[int]:
        return list(self._waiting)

    def must_retry_before(self, rows: Sequence[Any]) -> bool:
        """Tell whether these new entries could overtake a waiting one about the same entity."""
        return self._urns is None or not self._urns.isdisjoint(row.urn for row in rows)

    def keep_only(self, rows: Sequence[Any]) -> None:
        """Forget the waiting entries that are not among these, since they were pruned."""
        self._waiting = {row.id: self._waiting[row.id] for row in rows}
        self._urns = {row.urn for row in rows}

    def take(self, verdicts: Iterable[Verdict], outage: bytes) -> Iterator[tuple[int, Change]]:
        """Yield each change that is due to the client, with its entry's id.

        `outage` describes what the caller cannot list now, and is empty if there is nothing.
        """
        salt = outage and hashlib.blake2b(self._after.encode() + outage, digest_size=16).digest()
        for row, change, is_final in verdicts:
            earlier = self._waiting.pop(row.id, None)
            was_outlined = bool(earlier and earlier.was_outlined)
            if not is_final:
                self._waiting[row.id] = Waiting(row.id, was_outlined or change is not None)
                self._urns = self._urns or set()
                self._urns.add(row.urn)
            if change and not (was_outlined and change.entity is None):
                self._mark = max(self._mark, Mark(row.id, row.token))
                cursor = self._cursors.cursor(self._mark, self._waiting.values(), salt)
                yield row.id, replace(change, cursor=cursor)
