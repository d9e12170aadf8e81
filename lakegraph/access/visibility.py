"""Resolves which children of an engine, catalog, schema or table a caller sees.

A listing comes from this process's cache, else from Redis, else from the engine (`EngineLister`).
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from lakegraph.access.absence import may_exist
from lakegraph.access.capabilities import login_refusal
from lakegraph.access.engine_listing import EngineLister
from lakegraph.access.visibility_cache import (
    Listings,
    SharedVisibilityCache,
    SlowFailures,
    Visibility,
    VisibilityKey,
)
from lakegraph.cache.expiring import ExpiringCache
from lakegraph.cache.shared import SharedCache
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Schema, Table
from lakegraph.model.errors import (
    Outcome,
    StoreFull,
    attempt,
    outcome_of,
    split_errors,
    unwrap,
)
from lakegraph.model.idset import IdSet
from lakegraph.model.limits import Limits
from lakegraph.model.paging import WarningCode
from lakegraph.model.paths import TablePath, folded_path
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.runtime.telemetry import DISCOVERY_FAILURES, VISIBILITY_MISSES
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Rebound, Router

Parent = TypeVar("Parent", bound=Hashable)
Combined = TypeVar("Combined", bound=Visibility)
# A method of `EngineLister`.
ListChildren: TypeAlias = Callable[
    [Caller, ConfiguredEngine, list[Parent]], Awaitable[Mapping[Parent, Outcome[Visibility]]]
]
# How long a listing is kept whose new names the store had no room for.
FULL_DISK_SECONDS = 2


class _Subject(NamedTuple):
    """A parent whose children are wanted. Those of one engine and catalog are listed together."""

    parent: Any
    key: str
    # The snapshot revision at which its children last changed.
    revision: int
    engine: str
    catalog_id: int = 0


class _Request(NamedTuple):
    """One caller's request for the children of several parents."""

    caller: Caller
    subjects: Mapping[VisibilityKey, _Subject]
    list_children: ListChildren[Any]
    max_age: float

    def accepts(self, key: VisibilityKey, cached: Visibility, age: float) -> bool:
        """Tell whether a cached listing is recent enough for this request."""
        if cached.fault and isinstance(cached.fault, StoreFull) and age > FULL_DISK_SECONDS:
            return False
        return age <= self.max_age and self.subjects[key].revision <= cached.revision


class VisibilityResolver:
    """Finds the ids that each caller sees, in bulk, and caches them for a short while.

    A listing that is older than a method's `max_age` is asked for again.
    """

    def __init__(
        self,
        store: Store,
        router: Router,
        lister: EngineLister,
        cache: ExpiringCache[VisibilityKey, Visibility],
        shared: SharedCache | None,
        limits: Limits,
    ) -> None:
        self._store = store
        self._router = router
        self._lister = lister
        self._cache = cache
        self._shared = SharedVisibilityCache(store, shared, cache.fresh_seconds)
        self._deadline_seconds = limits.engine_seconds
        self._limiter = ConcurrencyLimiter(limits.caller_queries)
        self._slow_failures = SlowFailures()

    async def catalogs(
        self, caller: Caller, revisions: Mapping[str, int], max_age: float = math.inf
    ) -> dict[str, Outcome[Visibility]]:
        """`revisions` names the engines, each with the last change to its catalogs."""
        subjects = {e: _Subject(e, f"engine {e}", revision, e) for e, revision in revisions.items()}
        return await self._resolve(caller, subjects, self._lister.list_catalogs, max_age)

    async def schemas(
        self, caller: Caller, catalogs: Collection[Catalog], max_age: float = math.inf
    ) -> dict[Catalog, Outcome[Visibility]]:
        subjects = {catalog: _subject(caller, catalog, catalog) for catalog in catalogs}
        return await self._resolve(caller, subjects, self._lister.list_schemas, max_age)

    async def tables(
        self, caller: Caller, schemas: Collection[Schema], max_age: float = math.inf
    ) -> dict[Schema, Outcome[Visibility]]:
        subjects = {schema: _subject(caller, schema, schema.catalog) for schema in schemas}
        return await self._resolve(caller, subjects, self._lister.list_tables, max_age)

    async def columns(
        self, caller: Caller, tables: Collection[Table], max_age: float = math.inf
    ) -> dict[Table, Outcome[Visibility]]:
        subjects = {table: _subject(caller, table, table.schema.catalog) for table in tables}
        return await self._resolve(caller, subjects, self._lister.list_columns, max_age)

    async def combined(
        self, caller: Caller, subject: str, combine: Callable[[], Awaitable[Combined]]
    ) -> Combined:
        """Cache a result that is made of many listings, until the oldest is due for a refresh.

        A result with a fault is made again each time.
        """
        key = VisibilityKey(*self.key_of(caller), f"everything {subject}")

        async def load(_: list[VisibilityKey]) -> Listings:
            return {key: await combine()}

        def is_usable(_: VisibilityKey, cached: Visibility, __: float) -> bool:
            is_fresh = time.monotonic() - cached.asked_at < self._cache.fresh_seconds
            is_current = cached.revision == self._store.revision(Revision.SNAPSHOT)
            return is_fresh and is_current and not cached.fault

        return cast("Combined", unwrap((await self._cache.get_many([key], load, is_usable))[key]))

    async def known_absent(self, workspace: str, paths: Collection[TablePath]) -> set[TablePath]:
        """Find the tables that no engine lists for its service identity. A failure finds none."""
        nobody = (workspace, "", "", (), (), (0, self._router.topology.revision))
        by_key = {VisibilityKey(*nobody, f"table {path}"): path for path in paths}

        async def load(keys: list[VisibilityKey]) -> Listings:
            wanted, seconds = [by_key[key] for key in keys], self._deadline_seconds
            listed = await may_exist(self._store, self._router, workspace, wanted, seconds)
            ids = {key: [1] if folded_path(by_key[key]) in listed else [] for key in keys}
            return {key: Visibility(IdSet.of(ids[key]), 0) for key in keys}

        found, _ = split_errors(await self._cache.get_many(by_key, load, lambda *_: True))
        return {by_key[key] for key, visibility in found.items() if not visibility.ids}

    def key_of(
        self, caller: Caller
    ) -> tuple[str, str, str, tuple[str, ...], tuple[str, ...], tuple[int, int]]:
        """Return the key under which anything that depends on what a caller sees may be kept."""
        grants = self._store.revision(Revision.GRANTS), self._router.topology.revision
        # An engine that answers for a user's token may refuse their key.
        issuer = f"{caller.issuer} key {caller.has_engine_user}" if caller.is_key else caller.issuer
        # Likewise a token that may not be passed on. Nor may such a request join another's load.
        issuer += "" if caller.may_forward_token else " unforwarded"
        return caller.workspace, issuer, caller.username, caller.roles, caller.groups, grants

    def expiry_for(self, caller: Caller) -> float:
        """Return the monotonic time at which the oldest listing that a request has used expires."""
        oldest = min(caller.work.listed_at, time.monotonic()) if caller.work else -math.inf
        return oldest + self._cache.ttl_seconds

    async def _resolve(
        self,
        caller: Caller,
        subjects: Mapping[Parent, _Subject],
        list_children: ListChildren[Parent],
        max_age: float,
    ) -> dict[Parent, Outcome[Visibility]]:
        if not subjects:
            return {}
        prefix = self.key_of(caller)
        keys = {parent: VisibilityKey(*prefix, each.key) for parent, each in subjects.items()}
        # Where two copies of a parent share a key, the newer one counts.
        oldest_first = sorted(subjects.values(), key=lambda each: each.revision)
        by_key = {keys[each.parent]: each for each in oldest_first}
        found = await self._read_without_hanging(_Request(caller, by_key, list_children, max_age))
        listed = [each for each in found.values() if isinstance(each, Visibility)]
        if work := caller.work:
            work.listed_at = min([work.listed_at, *(each.asked_at for each in listed)])
            if any(isinstance(each.fault, StoreFull) for each in listed if each.fault):
                work.omissions.add(WarningCode.STORE_FULL)
        # The ids may be of objects that another process has added since this request began.
        revision = max((each.revision for each in listed), default=-1)
        if revision > self._store.revision(Revision.SNAPSHOT):
            await self._store.catch_up()
        return {parent: found[key] for parent, key in keys.items()}

    async def _read_without_hanging(self, request: _Request) -> Listings:
        """Read the listings, waiting only briefly for those that recently took long to fail."""
        errors, deadline = self._slow_failures.start_retry(request.subjects)
        if not errors:
            return await self._read(request, request.subjects)
        retry = asyncio.create_task(self._read(request, errors))
        try:
            others = await self._read(request, [k for k in request.subjects if k not in errors])
            await asyncio.wait([retry], timeout=max(0, deadline - time.monotonic()))
            return {**others, **(retry.result() if retry.done() else errors)}
        finally:
            # The cache goes on loading in the background.
            retry.cancel()

    async def _read(self, request: _Request, keys: Collection[VisibilityKey]) -> Listings:
        """Read listings from this process's cache, which calls `_load` for those that it lacks."""
        return await self._cache.get_many(keys, partial(self._load, request), request.accepts)

    async def _load(self, request: _Request, keys: list[VisibilityKey]) -> Listings:
        """Read listings from Redis, ask the engines for the rest, and share those."""
        shared, server_time = await self._shared.read(keys)
        now = time.monotonic()
        usable = {k: v for k, v in shared.items() if request.accepts(k, v, now - v.asked_at)}
        missing = [key for key in keys if key not in usable]
        VISIBILITY_MISSES.labels("cache").inc(len(usable))
        VISIBILITY_MISSES.labels("engine").inc(len(missing))
        subjects = request.subjects
        batches = grouped(missing, lambda key: (subjects[key].engine, subjects[key].catalog_id))
        results = await asyncio.gather(*(self._ask_engine(request, b) for b in batches.values()))
        dated = partial(replace, asked_at=now)
        listed = {key: attempt(dated, each) for result in results for key, each in result.items()}
        await self._shared.write(listed, server_time)
        return {**usable, **listed}

    async def _ask_engine(self, request: _Request, keys: list[VisibilityKey]) -> Listings:
        """List one batch, within the caller's limit on queries and the engine deadline."""
        if (engine := self._router.engines.get(request.subjects[keys[0]].engine)) is None:
            return dict.fromkeys(keys, Rebound())
        if refused := login_refusal(request.caller, engine):
            return dict.fromkeys(keys, refused)
        parents = {key: request.subjects[key].parent for key in keys}
        async with self._limiter.take(request.caller):
            began = time.monotonic()
            listing = request.list_children(request.caller, engine, list(parents.values()))
            reply = await outcome_of(engine.within(self._deadline_seconds, listing))
        results = {key: attempt(itemgetter(parent), reply) for key, parent in parents.items()}
        self._slow_failures.record(results, time.monotonic() - began)
        DISCOVERY_FAILURES.inc(len(split_errors(results)[1]))
        return results


def _subject(caller: Caller, parent: Catalog | Schema | Table, catalog: Catalog) -> _Subject:
    # The key names the engine, since one engine's listing must never stand for another's.
    engine = binding.engine if (binding := catalog.binding_for(caller.workspace)) else ""
    key = f"{parent.kind}{parent.row_id} {engine}"
    return _Subject(parent, key, parent.revision, engine, catalog.row_id)
