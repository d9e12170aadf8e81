"""Asks each engine what it lists for a caller, in bulk, and remembers that for a short while."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeVar, cast

from lakegraph.access.absence import may_exist
from lakegraph.access.slow_failures import SlowFailures
from lakegraph.access.visibility_cache import SharedVisibilityCache, Visibility, VisibilityKey
from lakegraph.cache.expiring import ExpiringCache
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Field, Schema, Table
from lakegraph.model.errors import (
    LakegraphError,
    Outcome,
    StoreFull,
    attempt,
    outcome_of,
    split_errors,
    unwrap,
)
from lakegraph.model.idset import IdSet
from lakegraph.model.limits import Limits
from lakegraph.model.omissions import WarningCode
from lakegraph.model.paths import TablePath, folded_path
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.runtime.telemetry.metrics import DISCOVERY_FAILURES
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Rebound, Router

Parent = TypeVar("Parent", bound=Hashable)
Combined = TypeVar("Combined", bound=Visibility)
# How long a listing stands whose new names the store had no room for.
FULL_DISK_SECONDS = 2


class Discovery(Protocol):
    """Turns the names that an engine listed into ids, first adding those the snapshot lacks."""

    async def catalogs(
        self, caller: Caller, engine: ConfiguredEngine, names: Collection[str]
    ) -> Visibility: ...

    async def schemas(
        self, caller: Caller, catalog: Catalog, names: Collection[str]
    ) -> Visibility: ...

    async def tables(
        self, caller: Caller, listed: Mapping[Schema, Collection[str]]
    ) -> Mapping[Schema, Outcome[Visibility]]: ...

    async def columns(
        self, caller: Caller, listed: Mapping[Table, Sequence[Field]]
    ) -> Mapping[Table, Outcome[Visibility]]: ...


class _Topic(NamedTuple):
    """An object whose children are asked about. Those with one `batch` share a statement."""

    name: str
    revision: int
    engine: str
    batch: int = 0


class VisibilityResolver:
    def __init__(
        self,
        store: Store,
        router: Router,
        discovery: Discovery,
        cache: ExpiringCache[VisibilityKey, Visibility],
        shared: SharedVisibilityCache,
        limits: Limits,
    ) -> None:
        self._store = store
        self._router = router
        self._discovery = discovery
        self._cache = cache
        self._shared = shared
        self._deadline_seconds = limits.engine_seconds
        self._limiter = ConcurrencyLimiter(limits.caller_queries)
        self._slow_failures = SlowFailures()

    async def catalogs(
        self, caller: Caller, revisions: Mapping[str, int], max_age: float = math.inf
    ) -> dict[str, Outcome[Visibility]]:
        """`revisions` names the engines, each with the last change to its catalogs."""

        async def ask(engine: ConfiguredEngine, _: list[str]) -> Mapping[str, Outcome[Visibility]]:
            names = engine.served(await engine.client.list_catalogs(caller))
            return {engine.name: await self._discovery.catalogs(caller, engine, names)}

        topics = {
            name: _Topic(f"engine {name}", revision, name) for name, revision in revisions.items()
        }
        return await self._answers(caller, topics, ask, max_age)

    async def schemas(
        self, caller: Caller, catalogs: Collection[Catalog], max_age: float = math.inf
    ) -> dict[Catalog, Outcome[Visibility]]:
        async def ask(
            engine: ConfiguredEngine, one: list[Catalog]
        ) -> Mapping[Catalog, Outcome[Visibility]]:
            route = self._router.route(caller.workspace, one[0])
            names = await engine.client.list_schemas(caller, route.catalog)
            return {one[0]: await self._discovery.schemas(caller, one[0], names)}

        topics = {catalog: _topic(caller, catalog, catalog) for catalog in catalogs}
        return await self._answers(caller, topics, ask, max_age)

    async def tables(
        self, caller: Caller, schemas: Collection[Schema], max_age: float = math.inf
    ) -> dict[Schema, Outcome[Visibility]]:
        async def ask(
            engine: ConfiguredEngine, some: list[Schema]
        ) -> Mapping[Schema, Outcome[Visibility]]:
            route = self._router.route(caller.workspace, some[0].catalog)
            names = {schema: route.spelt(schema.name) for schema in some}
            answer = await engine.client.list_tables(caller, route.catalog, list(names.values()))
            listed, failed = split_errors({schema: answer[name] for schema, name in names.items()})
            return {**failed, **await self._discovery.tables(caller, listed)} if listed else failed

        topics = {schema: _topic(caller, schema, schema.catalog) for schema in schemas}
        return await self._answers(caller, topics, ask, max_age)

    async def columns(
        self, caller: Caller, tables: Collection[Table], max_age: float = math.inf
    ) -> dict[Table, Outcome[Visibility]]:
        async def ask(
            engine: ConfiguredEngine, some: list[Table]
        ) -> Mapping[Table, Outcome[Visibility]]:
            route = self._router.route(caller.workspace, some[0].schema.catalog)
            answer = await engine.client.list_columns(caller, list(map(route.path, some)))
            listed, failed = split_errors({table: answer[route.path(table)] for table in some})
            return {**failed, **await self._discovery.columns(caller, listed)} if listed else failed

        topics = {table: _topic(caller, table, table.schema.catalog) for table in tables}
        return await self._answers(caller, topics, ask, max_age)

    async def combined(
        self, caller: Caller, about: str, combine: Callable[[], Awaitable[Combined]]
    ) -> Combined:
        """Cache what was made of many answers, until the oldest of those is due to be renewed.

        One with a fault is made again each time.
        """
        cache_key = VisibilityKey(*self._who(caller), f"everything {about}")

        async def load(_: list[VisibilityKey]) -> dict[VisibilityKey, Visibility]:
            return {cache_key: await combine()}

        def is_usable(_: VisibilityKey, cached: Visibility, __: float) -> bool:
            is_young = time.monotonic() - cached.asked_at < self._cache.fresh_seconds
            is_current = cached.revision == self._store.revision(Revision.SNAPSHOT)
            return is_young and is_current and not cached.fault

        found = await self._cache.get_many([cache_key], load, is_usable)
        return cast("Combined", unwrap(found[cache_key]))

    async def known_absent(self, workspace: str, paths: Collection[TablePath]) -> set[TablePath]:
        """Those that no engine lists for its service identity. Where one fails, none is known."""
        nobody = (workspace, "", "", (), (), (0, self._router.topology.revision))
        cache_keys = {VisibilityKey(*nobody, f"table {path}"): path for path in paths}

        async def load(missing: list[VisibilityKey]) -> dict[VisibilityKey, Visibility]:
            wanted = [cache_keys[cache_key] for cache_key in missing]
            listed = await may_exist(
                self._store, self._router, workspace, wanted, self._deadline_seconds
            )
            return {
                cache_key: Visibility(IdSet.of([1] if folded_path(path) in listed else []), 0)
                for cache_key, path in zip(missing, wanted, strict=True)
            }

        answers, _ = split_errors(await self._cache.get_many(cache_keys, load, lambda *_: True))
        return {cache_keys[cache_key] for cache_key, found in answers.items() if not found.ids}

    async def _answers(
        self,
        caller: Caller,
        topics: Mapping[Parent, _Topic],
        ask: Callable[
            [ConfiguredEngine, list[Parent]], Awaitable[Mapping[Parent, Outcome[Visibility]]]
        ],
        max_age: float,
    ) -> dict[Parent, Outcome[Visibility]]:
        who = self._who(caller)
        cache_keys = {parent: VisibilityKey(*who, topic.name) for parent, topic in topics.items()}
        parents = {
            cache_keys[parent]: parent
            for parent in sorted(topics, key=lambda p: topics[p].revision)
        }

        async def ask_batch(batch: list[Parent]) -> Mapping[Parent, Outcome[Visibility]]:
            if (engine := self._router.engines.get(topics[batch[0]].engine)) is None:
                return dict.fromkeys(batch, Rebound())
            async with self._limiter.take(caller):
                began = time.monotonic()
                answer = await outcome_of(engine.within(self._deadline_seconds, ask(engine, batch)))
            if isinstance(answer, LakegraphError):
                answer = dict.fromkeys(batch, answer)
            outcomes = {cache_keys[parent]: each for parent, each in answer.items()}
            self._slow_failures.note(outcomes, time.monotonic() - began)
            DISCOVERY_FAILURES.inc(len(split_errors(answer)[1]))
            return answer

        async def ask_all(missing: list[VisibilityKey]) -> dict[VisibilityKey, Outcome[Visibility]]:
            batches = grouped(map(parents.__getitem__, missing), lambda parent: topics[parent][2:])
            dated = partial(_dated, time.monotonic())
            answers = await asyncio.gather(*map(ask_batch, batches.values()))
            return {
                cache_keys[parent]: attempt(dated, each)
                for answer in answers
                for parent, each in answer.items()
            }

        def is_usable(cache_key: VisibilityKey, cached: Visibility, age: float) -> bool:
            if cached.fault and isinstance(cached.fault, StoreFull) and age > FULL_DISK_SECONDS:
                return False
            return age <= max_age and topics[parents[cache_key]].revision <= cached.revision

        load = partial(self._shared.or_asked, self._store, ask=ask_all, is_usable=is_usable)
        cached = partial(self._cache.get_many, load=load, is_usable=is_usable)
        found = await self._slow_failures.answers(parents, cached)
        answers = [each for each in found.values() if isinstance(each, Visibility)]
        if caller.work and any(isinstance(each.fault, StoreFull) for each in answers if each.fault):
            caller.work.omissions.add(WarningCode.STORE_FULL)
        # Its ids may be of what another process has added since this request began.
        revision = max((each.revision for each in answers), default=-1)
        if revision > self._store.revision(Revision.SNAPSHOT):
            await self._store.catch_up()
        return {parent: found[cache_key] for parent, cache_key in cache_keys.items()}

    def _who(
        self, caller: Caller
    ) -> tuple[str, str, str, tuple[str, ...], tuple[str, ...], tuple[int, int]]:
        grants = self._store.revision(Revision.GRANTS), self._router.topology.revision
        return caller.workspace, caller.issuer, caller.username, caller.roles, caller.groups, grants


def _dated(asked_at: float, answer: Visibility) -> Visibility:
    return Visibility(answer.ids, answer.revision, answer.fault, asked_at)


def _topic(caller: Caller, parent: Catalog | Schema | Table, catalog: Catalog) -> _Topic:
    """One engine's answer never stands for another's."""
    engine = binding.engine if (binding := catalog.binding_for(caller.workspace)) else ""
    return _Topic(f"{parent.kind}{parent.row_id} {engine}", parent.revision, engine, catalog.row_id)
