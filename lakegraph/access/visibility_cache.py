"""Remembers what engines listed for callers: in Redis, as slow failures, and as a history."""

import asyncio
import struct
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pyroaring import AbstractBitMap, BitMap

from lakegraph.cache.shared import SharedCache
from lakegraph.model.caller import Caller
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.model.idset import IdSet
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.store.visibility_history import Level, ListedIds, read_seen, save_visibility_history

# Replicas of two releases may share a cache, so raise this when the stored bytes change.
FORMAT = 2
# The snapshot revision, and the token of the store's last commit.
_HEADER = struct.Struct("!qq")

SLOW_SECONDS = 2.0
RETRY_WAIT_SECONDS = 1.0
REMEMBERED_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Visibility:
    """The children of one object that a caller sees. What is not named here is hidden."""

    ids: IdSet
    # The snapshot revision that the ids were read at.
    revision: int
    # Why a table's columns cannot be read, where retrying at once would not help. For other
    # children it is a full disk: `ids` then lacks the new ones that could not be stored.
    fault: LakegraphError | None = None
    # When the engine was asked, by the monotonic clock. For a combined result, the oldest time.
    asked_at: float = 0

    @property
    def size_bytes(self) -> int:
        return self.ids.size_bytes


class VisibilityKey(NamedTuple):
    """Identifies one listing: who asked, under which configuration, and about what."""

    workspace: str
    issuer: str
    username: str
    roles: tuple[str, ...]
    groups: tuple[str, ...]
    # The revisions of the policy engines' grants and of the topology.
    revisions: tuple[int, int]
    subject: str


Listings: TypeAlias = Mapping[VisibilityKey, Outcome[Visibility]]


class SharedVisibilityCache:
    """Passes listings between replicas through Redis. With no Redis, it is always empty."""

    def __init__(self, store: Store, shared: SharedCache | None, fresh_seconds: float) -> None:
        self._store = store
        self._shared = shared
        self._fresh_seconds = fresh_seconds

    async def read(
        self, keys: Sequence[VisibilityKey]
    ) -> tuple[dict[VisibilityKey, Visibility], float | None]:
        """Return the listings that Redis has, and its clock, which `write` needs.

        An entry near expiry counts as missing, so that it gets refreshed.
        """
        if self._shared is None:
            return {}, None
        by_name = {_redis_key(key): key for key in keys}
        values, server_time = await self._shared.get_many(list(by_name))
        headers = {name: _HEADER.unpack_from(stored) for name, (stored, _) in values.items()}
        # After a restore, the ids in a listing from a lost commit stand for other objects.
        valid = await self._store.commits_among({commit for _, commit in headers.values()})
        found = {}
        for name, (stored, asked_at) in values.items():
            revision, commit = headers[name]
            if commit in valid and time.monotonic() - asked_at < self._fresh_seconds:
                ids = IdSet.from_bytes(stored[_HEADER.size :])
                found[by_name[name]] = Visibility(ids, revision, asked_at=asked_at)
        return found, server_time

    async def write(self, listings: Listings, server_time: float | None) -> None:
        """Share the complete listings, dated by the `read` that came before they were asked for."""
        if self._shared and server_time and listings:
            # The commit vouches only for ids that had been given out by then.
            commit, revision = self._store.last_commit, self._store.revision(Revision.SNAPSHOT)
            complete = {
                _redis_key(key): _HEADER.pack(each.revision, commit) + bytes(each.ids)
                for key, each in listings.items()
                if isinstance(each, Visibility) and not each.fault and each.revision <= revision
            }
            await self._shared.set_many(complete, server_time, self._fresh_seconds)


def _redis_key(key: VisibilityKey) -> str:
    return f"visibility {FORMAT} {tuple(key)!a}"


@dataclass
class _Failure:
    error: LakegraphError
    at: float
    retried_at: float | None = None


class SlowFailures:
    """The listings that recently took long to fail, so that a hung catalog slows no later request.

    Such a listing is retried whenever it is needed, but is waited for only briefly. Until the retry
    ends, the earlier error is its result.
    """

    def __init__(self) -> None:
        # Oldest first.
        self._failures: dict[VisibilityKey, _Failure] = {}

    def record(self, listings: Listings, seconds: float) -> None:
        """Record the results of one attempt, which took this long."""
        now = time.monotonic()
        for key, result in listings.items():
            self._failures.pop(key, None)
            if seconds >= SLOW_SECONDS and isinstance(result, LakegraphError):
                self._failures[key] = _Failure(result, now)
        while self._failures:
            oldest, failure = next(iter(self._failures.items()))
            if now - failure.at <= REMEMBERED_SECONDS:
                break
            del self._failures[oldest]

    def start_retry(self, keys: Iterable[VisibilityKey]) -> tuple[Listings, float]:
        """Return the earlier errors of these keys, and until when to wait for their retry."""
        known, now = self._failures, time.monotonic()
        failed = {key: known[key] for key in keys if key in known} if known else {}
        latest = 0.0
        for failure in failed.values():
            failure.retried_at = failure.retried_at or now
            latest = max(latest, failure.retried_at)
        return {key: failure.error for key, failure in failed.items()}, latest + RETRY_WAIT_SECONDS


class VisibilityHistory:
    """Records what engines have listed for each caller. A background task saves it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pending = defaultdict[tuple[str, Level], ListedIds](ListedIds)
        # Taken from `_pending` by a write that is under way, or that failed.
        self._unsaved = defaultdict[tuple[str, Level], ListedIds](ListedIds)
        self._saving = asyncio.Lock()
        store.on_restore += [self._pending.clear, self._unsaved.clear]

    def record(
        self, caller: Caller, level: Level, seen: AbstractBitMap, missed: Iterable[int] = ()
    ) -> None:
        """Record the ids that a listing had, and the stored ids that it lacked."""
        self._pending[caller.permissions_key, level].add(ListedIds(BitMap(seen), BitMap(missed)))

    async def save(self) -> None:
        """Store what was recorded. It is kept for the next attempt if the write fails."""
        async with self._saving:
            if self._pending:
                # A restore must be noticed first, since the ids would stand for other tables.
                await self._store.catch_up()
            for key, later in self._pending.items():
                self._unsaved[key].add(later)
            self._pending.clear()
            if self._unsaved:
                await self._store.write(save_visibility_history, dict(self._unsaved))
                self._unsaved.clear()

    async def seen(self, caller: Caller, level: Level) -> BitMap:
        """Read the ids that an engine has listed for the caller. This writes nothing."""
        key = (caller.permissions_key, level)
        recent = [each[key].seen for each in (self._pending, self._unsaved) if key in each]
        return BitMap.union(await self._store.read(read_seen, *key), *recent)
