"""Tracks one client's position in the change log, and the entries that are pending for it."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from lakegraph.changes.cursors import CursorCodec, PendingEntry, Position
from lakegraph.changes.visibility import VisibleEntry
from lakegraph.model.changes import Change


class LogReader:
    """The state of one page or one subscription. Each cursor that it gives out restores it."""

    def __init__(self, cursors: CursorCodec, position: Position, after: str | None) -> None:
        self._cursors = cursors
        self._after = after or ""
        # The latest entry that the client was sent.
        self._position = position
        self._pending = {each.id: each for each in cursors.pending(position, self._after)}
        # What the pending entries are about. None until they have been read.
        self._urns: set[str] | None = None if self._pending else set()

    @property
    def pending_ids(self) -> list[int]:
        return list(self._pending)

    def must_retry_before(self, rows: Sequence[Any]) -> bool:
        """Check whether these new entries could overtake a pending one about the same entity."""
        return self._urns is None or not self._urns.isdisjoint(row.urn for row in rows)

    def keep_only(self, rows: Sequence[Any]) -> None:
        """Forget the pending entries that are not among these, since they were pruned."""
        self._pending = {row.id: self._pending[row.id] for row in rows}
        self._urns = {row.urn for row in rows}

    def take(self, entries: Iterable[VisibleEntry], outage: bytes) -> Iterator[tuple[int, Change]]:
        """Yield each change that is due to the client, with its entry's id.

        `outage` describes what the caller cannot list now, and is empty if there is nothing.
        """
        salt = outage and hashlib.blake2b(self._after.encode() + outage, digest_size=16).digest()
        for row, change, is_final in entries:
            earlier = self._pending.pop(row.id, None)
            was_summarized = bool(earlier and earlier.was_summarized)
            if not is_final:
                self._pending[row.id] = PendingEntry(row.id, was_summarized or change is not None)
                self._urns = self._urns or set()
                self._urns.add(row.urn)
            if change and not (was_summarized and change.entity is None):
                self._position = max(self._position, Position(row.id, row.token))
                cursor = self._cursors.cursor(self._position, self._pending.values(), salt)
                yield row.id, replace(change, cursor=cursor)
