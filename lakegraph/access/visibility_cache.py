"""What an engine listed for a caller, and how one replica passes that on to the others."""

import struct
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lakegraph.cache.expiring import REFRESH_AHEAD_FRACTION
from lakegraph.cache.shared import SharedCache
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.model.idset import IdSet
from lakegraph.runtime.telemetry.metrics import VISIBILITY_MISSES
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

# Replicas of two releases may share a cache, so a change to what is stored takes a new number.
FORMAT = 2
# The snapshot revision, and the token of the store's last commit.
_HEADER = struct.Struct("!qq")


@dataclass(frozen=True, slots=True)
class Visibility:
    """The children of one object that a caller sees. What is not named here is hidden."""

    ids: IdSet
    # The snapshot revision that the ids were read at.
    revision: int
    # Why a table's columns cannot be had, where asking again at once would not help. For other
    # children it is a full disk: `ids` then lacks the new ones that could not be stored.
    fault: LakegraphError | None = None
    # By the monotonic clock. For several answers that were combined, that of the oldest.
    asked_at: float = 0

    @property
    def size_bytes(self) -> int:
        return self.ids.size_bytes


class VisibilityKey(NamedTuple):
    workspace: str
    issuer: str
    username: str
    roles: tuple[str, ...]
    groups: tuple[str, ...]
    # Of policy engines, and of connections.
    revisions: tuple[int, int]
    about: str


Answers: TypeAlias = Mapping[VisibilityKey, Outcome[Visibility]]


class SharedVisibilityCache:
    def __init__(self, shared: SharedCache | None, ttl_seconds: float) -> None:
        self._shared = shared
        self._fresh_seconds = ttl_seconds * REFRESH_AHEAD_FRACTION

    async def or_asked(
        self,
        store: Store,
        cache_keys: list[VisibilityKey],
        ask: Callable[[list[VisibilityKey]], Awaitable[Answers]],
        is_usable: Callable[[VisibilityKey, Visibility, float], bool],
    ) -> Answers:
        """One that is due to be renewed is not taken, or it would never be."""
        found, stamp = await self._recall(store, cache_keys)
        now = time.monotonic()
        usable = {
            cache_key: each
            for cache_key, each in found.items()
            if (age := now - each.asked_at) < self._fresh_seconds
            and is_usable(cache_key, each, age)
        }
        missing = [cache_key for cache_key in cache_keys if cache_key not in usable]
        VISIBILITY_MISSES.labels("cache").inc(len(usable))
        VISIBILITY_MISSES.labels("engine").inc(len(missing))
        asked = await ask(missing)
        if self._shared and stamp and asked:
            # The commit vouches only for ids that had been given out by then.
            commit, revision = store.last_commit, store.revision(Revision.SNAPSHOT)
            whole = {
                _key(cache_key): _HEADER.pack(each.revision, commit) + bytes(each.ids)
                for cache_key, each in asked.items()
                if isinstance(each, Visibility) and not each.fault and each.revision <= revision
            }
            await self._shared.keep(whole, stamp, self._fresh_seconds)
        return {**usable, **asked}

    async def _recall(
        self, store: Store, cache_keys: Sequence[VisibilityKey]
    ) -> tuple[dict[VisibilityKey, Visibility], float | None]:
        if self._shared is None:
            return {}, None
        by_key = {_key(cache_key): cache_key for cache_key in cache_keys}
        values, stamp = await self._shared.recall(list(by_key))
        commits = {key: _HEADER.unpack_from(stored)[1] for key, (stored, _) in values.items()}
        # After a restore, the ids in an answer from a lost commit stand for other objects.
        kept = await store.commits_among(set(commits.values()))
        valid = (key for key, commit in commits.items() if commit in kept)
        return {by_key[key]: _visibility(*values[key]) for key in valid}, stamp


def _key(cache_key: VisibilityKey) -> str:
    return f"visibility {FORMAT} {tuple(cache_key)!a}"


def _visibility(stored: bytes, asked_at: float) -> Visibility:
    ids = IdSet.from_bytes(stored[_HEADER.size :])
    return Visibility(ids, _HEADER.unpack_from(stored)[0], asked_at=asked_at)
