"""Each user's inbox: the recent log entries about what they own or follow, with read marks.

Nothing is copied to it. It is chosen from the log when it is read, so it follows the ownership and
the visibility of that moment.
"""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.changes.follows import read_follows
from lakegraph.changes.log import SCAN_BATCH, is_for, read_batch
from lakegraph.changes.staleness import SYNC_ACTIONS
from lakegraph.changes.subjects import Subject, SubjectReader, subject_urn
from lakegraph.changes.visibility import ChangeVisibility
from lakegraph.changes.wording import line_of
from lakegraph.model.annotations import Attribute, Owner, OwnerKind
from lakegraph.model.caller import Caller
from lakegraph.model.changes import (
    REQUEST_ACTIONS,
    ROLES_NEEDED,
    Change,
    ChangeAction,
    InboxItem,
    InboxReason,
)
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Count, CountedPage, Order, PageRequest
from lakegraph.store.change_log import read_last_id
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import changes, read_marks
from lakegraph.store.transaction import Transaction

_C = changes.c
_NEWEST_FIRST: Order[InboxItem] = Order("inbox items", lambda item: (item.change.id,), (str,))
# These go to everyone who has the role that they need, whatever they own.
_FOR_ROLES = (ChangeAction.TAG_SUGGESTED, *SYNC_ACTIONS)


class InboxFilter(NamedTuple):
    is_unread_only: bool
    actions: Collection[ChangeAction] | None


class _ReadMarks(NamedTuple):
    through_id: int = 0
    exceptions: frozenset[int] = frozenset()

    def is_read(self, id_: int) -> bool:
        return (id_ <= self.through_id) != (id_ in self.exceptions)

    @property
    def unread(self) -> ColumnElement[bool]:
        is_exception = among(_C.id, self.exceptions)
        is_later = _C.id > self.through_id
        return (is_later & ~is_exception) | (~is_later & is_exception)


@dataclass
class _Interests:
    """What one user owns and follows."""

    caller: Caller
    # By URN: the last entry before they began to follow it.
    followed: Mapping[str, int]

    def __post_init__(self) -> None:
        self._names = set(map(str, self.caller.as_owners))

    def owns(self, subject: Subject) -> bool:
        return not self._names.isdisjoint(subject.members(Attribute.OWNERS))

    def follows(self, subject: Subject, at_id: float = float("inf")) -> bool:
        urns = subject.urns & self.followed.keys() if self.followed else ()
        return any(self.followed[urn] < at_id for urn in urns)

    def reason(self, id_: int, change: Change, subject: Subject) -> InboxReason | None:
        """Say why an entry that the user sees belongs in their inbox, if it does."""
        is_request = change.action in REQUEST_ACTIONS
        if is_request and change.after["requester"] == self.caller.username:
            return InboxReason.REQUESTER
        if self.owns(subject):
            return InboxReason.OWNER
        if self.follows(subject, id_):
            return InboxReason.FOLLOWER
        if is_request:
            # Admins may decide every request, and are told of those that no owner could.
            requester = str(Owner(OwnerKind.USER, change.after["requester"]))
            return None if subject.members(Attribute.OWNERS) - {requester} else InboxReason.ROLE
        return InboxReason.ROLE if change.action in _FOR_ROLES else None


@dataclass(eq=False)
class InboxService:
    _store: Store
    _access: Access
    _visibility: ChangeVisibility
    _subjects: SubjectReader
    _limits: Limits

    async def page(
        self, caller: Caller, wanted: InboxFilter, request: PageRequest
    ) -> CountedPage[InboxItem]:
        before_id = None
        if key := _NEWEST_FIRST.start(request, self._limits):
            if not (found := await self._store.read(_read_ids, caller, [str(key[0])])):
                raise BadInput("`after` is not a cursor from your inbox.", ["after"])
            (before_id,) = found
        partial_list = PartialList(self._access, caller)
        await self._visibility.prefetch_listings(caller)
        await self._visibility.outage(caller, partial_list, None)
        marks = await self._store.read(_read_marks, caller)
        interests, where = await self._candidates(caller, wanted, marks)

        async def batches(last_id: int | None, size: int) -> AsyncIterator[list[InboxItem]]:
            while rows := await self._store.read(read_batch, caller, where, last_id, True, size):
                yield await self._items(interests, marks, partial_list, rows)
                if len(rows) < size:
                    return
                last_id, size = rows[-1].id, min(4 * size, SCAN_BATCH)

        async def count() -> Count:
            total = sum([len(items) async for items in batches(None, SCAN_BATCH)])
            return Count(total, partial_list.warnings)

        following: list[InboxItem] = []
        async for items in batches(before_id, min(request.first + 1, SCAN_BATCH)):
            if len(following := following + items) > request.first:
                break
        partial_list.raise_if_unavailable(following)
        page = _NEWEST_FIRST.page(following, request, None)
        return CountedPage.counting(page, partial_list.warnings, count)

    async def mark(self, caller: Caller, tokens: Collection[str], *, is_read: bool) -> None:
        """Mark entries as read or unread. One that is unknown is ignored, as it may be pruned."""
        self._limits.check("page_size", len(tokens), "The number of ids")

        def write(tx: Transaction) -> None:
            marks = _read_marks(tx.db, caller)
            ids = _read_ids(tx.db, caller, tokens)
            flipped = {id_ for id_ in ids if marks.is_read(id_) != is_read}
            self._save(tx, caller, marks._replace(exceptions=marks.exceptions ^ flipped))

        await self._store.write(write)

    async def mark_all_read(self, caller: Caller, through: str | None) -> None:
        """Mark as read the entry `through` and all the earlier ones or, with None, everything."""

        def write(tx: Transaction) -> None:
            ids = [read_last_id(tx.db)] if through is None else _read_ids(tx.db, caller, [through])
            if not ids:
                raise BadInput("`through` is not the id of a change.", ["input", "through"])
            marks = _read_marks(tx.db, caller)
            later = frozenset(id_ for id_ in marks.exceptions if id_ > ids[0])
            self._save(tx, caller, _ReadMarks(max(ids[0], marks.through_id), later))

        await self._store.write(write)

    async def _candidates(
        self, caller: Caller, wanted: InboxFilter, marks: _ReadMarks
    ) -> tuple[_Interests, ColumnElement[bool]]:
        """Build a condition for the entries that may be in the inbox, so that few are checked."""
        where = _C.id > await self._store.read(self._last_expired_id)
        where &= _C.actor.is_distinct_from(caller.username)
        if wanted.actions is not None:
            where &= among(_C.action, wanted.actions)
        if wanted.is_unread_only:
            where &= marks.unread
        follows = await self._store.read(read_follows, caller)
        interests = _Interests(caller, {row.urn: row.since_id for row in follows})
        of_entities = ~among(_C.action, (*REQUEST_ACTIONS, *_FOR_ROLES))
        query = select(_C.urn).distinct().where(is_for(caller), where, of_entities)
        urns = await self._store.read(lambda db: db.scalars(query).all())
        subjects = await self._subjects.read(caller.workspace, urns)
        theirs = [u for u, it in subjects.items() if interests.owns(it) or interests.follows(it)]
        actions = [*REQUEST_ACTIONS, *(it for it in _FOR_ROLES if caller.has(ROLES_NEEDED[it]))]
        return interests, where & (among(_C.urn, theirs) | among(_C.action, actions))

    async def _items(
        self,
        interests: _Interests,
        marks: _ReadMarks,
        partial_list: PartialList,
        rows: Sequence[Any],
    ) -> list[InboxItem]:
        caller = interests.caller
        entries = await self._visibility.narrow(caller, partial_list, rows)
        shown = {row.id: change for row, change, _ in entries if change}
        subjects = await self._subjects.read(
            caller.workspace, set(map(subject_urn, shown.values()))
        )
        return [
            InboxItem(change, reason, marks.is_read(id_), line_of(change).text)
            for id_, change in shown.items()
            if (reason := interests.reason(id_, change, subjects[subject_urn(change)]))
        ]

    def _last_expired_id(self, db: Connection) -> int:
        cutoff = datetime.now(UTC) - timedelta(days=self._limits.inbox_days)
        return db.scalar(select(_C.id).where(_C.at < cutoff).order_by(_C.id.desc()).limit(1)) or 0

    def _save(self, tx: Transaction, caller: Caller, marks: _ReadMarks) -> None:
        expired_id = self._last_expired_id(tx.db) if marks.exceptions else 0
        exceptions = sorted(id_ for id_ in marks.exceptions if id_ > expired_id)
        values = {"through_id": marks.through_id, "exceptions": exceptions}
        tx.upsert(read_marks, {"person": caller.person}, values)


def _read_ids(db: Connection, caller: Caller, tokens: Collection[str]) -> Sequence[int]:
    return db.scalars(select(_C.id).where(among(_C.token, tokens), is_for(caller))).all()


def _read_marks(db: Connection, caller: Caller) -> _ReadMarks:
    row = db.execute(select(read_marks).filter_by(person=caller.person)).first()
    return _ReadMarks(row.through_id, frozenset(row.exceptions)) if row else _ReadMarks()
