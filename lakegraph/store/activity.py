"""Who called on which day, and how many searches found nothing. No search's text is stored."""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, distinct, func, select

from lakegraph.model.adoption import ActiveDay, Adoption, today
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import activity
from lakegraph.store.transaction import Transaction

# Bounds the memory that is used while the store cannot be written.
MAX_UNSAVED = 50_000
_A = activity.c


class Kind(StrEnum):
    VISIT = "VISIT"
    SEARCH = "SEARCH"
    EMPTY_SEARCH = "EMPTY_SEARCH"


class Act(NamedTuple):
    """One row. Storing it again changes nothing."""

    workspace: str
    kind: str
    day: datetime
    token: str


class ActivityLog:
    """Counts people's visits and searches. They are stored in the background, so no read waits."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: set[Act] = set()
        # It is never stored, so nobody can test a guess at a search's text or its user.
        self._key = secrets.token_bytes(32)

    def note_visit(self, caller: Caller) -> None:
        self._note(caller, Kind.VISIT, caller.person)

    def note_search(self, caller: Caller, text: str, *, is_empty: bool) -> None:
        """Count a search. One person's repeats on one day count once."""
        kind = Kind.EMPTY_SEARCH if is_empty else Kind.SEARCH
        parts = json.dumps([caller.person, today().isoformat(), kind, text.casefold().split()])
        digest = hashlib.blake2b(parts.encode(), key=self._key, digest_size=12)
        self._note(caller, kind, digest.hexdigest())

    async def since(self, workspace: str, start: datetime) -> Adoption:
        unsaved = [act for act in self._unsaved if act.workspace == workspace]
        return await self._store.read(_read_adoption, workspace, start, unsaved)

    async def save(self) -> None:
        noted = set(self._unsaved)
        if noted and (new := await self._store.read(_new, noted)):
            await self._store.write(add_acts, new)
        self._unsaved -= noted

    def _note(self, caller: Caller, kind: Kind, token: str) -> None:
        if not caller.is_key and len(self._unsaved) < MAX_UNSAVED:
            self._unsaved.add(Act(caller.workspace, kind, today(), token))


def add_acts(tx: Transaction, acts: Collection[Act]) -> None:
    tx.insert(activity, [act._asdict() for act in _new(tx.db, acts)])


def _new(db: Connection, acts: Collection[Act]) -> set[Act]:
    new = set(acts)
    for (workspace, kind, day), alike in grouped(
        acts, lambda act: (act.workspace, act.kind, act.day)
    ).items():
        query = select(_A.token).filter_by(workspace=workspace, kind=kind, day=day)
        stored = db.scalars(query.where(among(_A.token, [act.token for act in alike])))
        new -= {Act(workspace, kind, day, token) for token in stored}
    return new


def _read_adoption(
    db: Connection, workspace: str, start: datetime, unsaved: Collection[Act]
) -> Adoption:
    """Count the stored acts and the unsaved ones, which may be being stored meanwhile."""
    is_visit = (_A.workspace == workspace) & (_A.kind == Kind.VISIT)
    # Before the first record, nobody was counted. Such a day is left out, and not shown as zero.
    start = max(start, db.scalar(select(func.min(_A.day)).where(is_visit)) or today())
    recent = [act for act in unsaved if act.day >= start]
    visits = {(act.day, act.token) for act in recent if act.kind == Kind.VISIT}
    callers = {person for _, person in visits}
    in_period, is_callers = is_visit & (_A.day >= start), among(_A.token, callers)
    visits.update(map(tuple, db.execute(select(_A.day, _A.token).where(in_period, is_callers))))
    by_day = Counter(day for day, _ in visits)
    of_others = select(_A.day, func.count()).where(in_period, ~is_callers).group_by(_A.day)
    for day, user_count in db.execute(of_others):
        by_day[day] += user_count
    others = select(func.count(distinct(_A.token))).where(in_period, ~is_callers)
    days = (start + timedelta(days=number) for number in range((today() - start).days + 1))

    def count(kind: Kind) -> int:
        tokens = [act.token for act in recent if act.kind == kind]
        query = select(func.count()).select_from(activity).filter_by(workspace=workspace, kind=kind)
        query = query.where(_A.day >= start, ~among(_A.token, tokens))
        return db.execute(query).scalar_one() + len(tokens)

    empty = count(Kind.EMPTY_SEARCH)
    return Adoption(
        days=[ActiveDay(day, by_day[day]) for day in days],
        active_user_count=len(callers) + db.execute(others).scalar_one(),
        search_count=count(Kind.SEARCH) + empty,
        empty_search_count=empty,
    )
