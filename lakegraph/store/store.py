"""The entry point to the database. Nothing that can block runs on the event loop."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Select, event, exc

from lakegraph.model.errors import DependencyUnavailable, StoreFull
from lakegraph.model.health import ProbeResult
from lakegraph.model.limits import MIB
from lakegraph.runtime.concurrency import CircuitBreaker
from lakegraph.runtime.telemetry import upstream_call
from lakegraph.store.connect import (
    SQLITE_GAP_SECONDS,
    SQLITE_LONG_WRITE_SECONDS,
    Mode,
    RevisionReader,
    StoreSettings,
    is_disk_full,
    open_database,
    require_room,
)
from lakegraph.store.invalidation import LATEST_COMMIT, logged_commits
from lakegraph.store.migrations.runner import is_current, require_current, upgrade
from lakegraph.store.query_cache import CachedQuery, QueryCache
from lakegraph.store.transaction import Revision, Transaction
from lakegraph.store.write_rules import WRITE_RULES, refuse_raw_write

P = ParamSpec("P")
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

log = logging.getLogger(__name__)

# Keys of `Connection.info`: the cache's revisions when it was taken, and its statements since.
_BEGAN, _STATEMENTS = "began", "statements"


class Store:
    """Runs reads and writes on threads, and keeps the cache of records in step with them."""

    def __init__(self, settings: StoreSettings, record_bytes: int = 64 * MIB) -> None:
        self._breaker = CircuitBreaker()
        self.database = open_database(settings, self._breaker)
        event.listen(self.database, "before_execute", refuse_raw_write)
        event.listen(self.database, "before_execute", _count_statement)
        self.cache = QueryCache(record_bytes)
        self._revision_reader = RevisionReader(self.database)
        self._readers = ThreadPoolExecutor(settings.readers, "store-read")
        self._writer = ThreadPoolExecutor(1, "store-write")
        self._gap_ends_at = 0.0
        # Callbacks that update what is built from the store. `catch_up` runs them, so each must be
        # quick while nothing has changed.
        self.on_catch_up: list[Callable[[], Awaitable[None]]] = []
        # Callbacks that empty a cache when the store was restored, or a lagging standby took over.
        self.on_restore: list[Callable[[], None]] = []
        self._restores = 0
        # The queries that a server keeps whole in memory, each with the statement of its keys.
        self.preloaded: dict[CachedQuery[Any, Any], Select[Any]] = {}
        # The loads under way, each with its keys.
        self._loads: defaultdict[CachedQuery[Any, Any], dict[asyncio.Event, set[Any]]]
        self._loads = defaultdict(dict)

    @property
    def address(self) -> str:
        """The store's URL, with no password."""
        return self.database.url.set(query={}).render_as_string()

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `query` on a thread. All of its statements see the same committed state."""
        return await self.on_thread(partial(self.read_blocking, query, *args, **kwargs))

    async def read_row(self, query: Select[Any], parameters: Mapping[str, Any]) -> Any:
        """Read one row, or None. With no transaction, that takes a single round trip."""

        def read() -> Any:
            with self.connection(Mode.STATEMENTS) as db:
                return db.execute(query, parameters).first()

        return await self.on_thread(read)

    async def on_thread(self, work: Callable[[], T]) -> T:
        return await self._run(self._readers, work)

    async def catch_up(self) -> None:
        """Bring the cached records up to date with every write. A request starts with this."""
        try:
            if self._revision_reader.revisions() != self.cache.revisions:
                await self.on_thread(self.read_revisions)
            if self._restores != self.cache.restores:
                self._restores = self.cache.restores
                log.warning("The store has lost writes that this process saw, as in a restore.")
                for clear_cache in self.on_restore:
                    clear_cache()
            for update in self.on_catch_up:
                await update()
        except DependencyUnavailable:
            # Whatever needs the store will then report the outage itself.
            self.cache.clear()

    def revision(self, revision: Revision) -> int:
        """Return the value of a revision that the cached records are at."""
        return self.cache.revisions.get(revision, -1)

    @property
    def last_commit(self) -> int:
        """The token of the latest write that the cached records show."""
        return self.cache.last_commit or 0

    async def commits_among(self, tokens: Collection[int]) -> set[int]:
        """Return the tokens that are in the store's history, so were not undone by a restore."""
        recent = {self.last_commit}.intersection(tokens)
        others = set(tokens) - recent
        return recent | await self.read(logged_commits, others) if others else recent

    def identity_version(self) -> tuple[int, int]:
        """Return a value that changes whenever a name may have come to mean another entity."""
        return self.revision(Revision.SNAPSHOT), self.cache.full_invalidations

    async def cached(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> dict[K, V]:
        """Return a record for each key, from memory or else from the store."""
        found, missing = self.cache.lookup(cached_query, keys)
        if not missing:
            return found
        # The fields of one request often miss the same record at once.
        loads = self._loads[cached_query]
        if others := [ended for ended, its in loads.items() if not its.isdisjoint(missing)]:
            for ended in others:
                await ended.wait()
            more, missing = self.cache.lookup(cached_query, missing)
            found |= more
        if missing:
            loads[ended := asyncio.Event()] = set(missing)
            try:
                found |= await self.on_thread(partial(self._load, cached_query, missing))
            finally:
                del loads[ended]
                ended.set()
        return found

    def cached_blocking(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> dict[K, V]:
        found, missing = self.cache.lookup(cached_query, keys)
        if missing:
            found.update(self._load(cached_query, missing))
        return found

    def cached_in(
        self, db: Connection, cached_query: CachedQuery[K, V], keys: Collection[K]
    ) -> dict[K, V]:
        """Read one cached query from inside another."""
        found, missing = self.cache.lookup(cached_query, keys)
        found.update(self._load_in(db, cached_query, missing) if missing else ())
        return found

    def read_blocking(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `query` on the calling thread, for code that is off the event loop already."""
        with self.connection(Mode.READ) as db:
            return query(db, *args, **kwargs)

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `change` in a write transaction.

        Only one writer runs at a time, across processes too, so ids follow commit order.
        """

        def run() -> T:
            if (gap := self._gap_ends_at - time.monotonic()) > 0:
                time.sleep(gap)
            with self.connection(Mode.WRITE) as db:
                began = time.monotonic()
                if change is not upgrade:
                    require_current(db)
                result = change(tx := Transaction(db, WRITE_RULES), *args, **kwargs)
                has_advanced = tx.finish()
            if db.dialect.name == "sqlite" and time.monotonic() - began > SQLITE_LONG_WRITE_SECONDS:
                self._gap_ends_at = time.monotonic() + SQLITE_GAP_SECONDS
            if has_advanced and self.cache.revisions:
                try:
                    self.read_revisions()
                except DependencyUnavailable:
                    self.cache.clear()
            return result

        return await self._run(self._writer, run)

    async def probe(self) -> ProbeResult:
        """Check that the store answers, is in this version's format, and has room to write."""

        def version(db: Connection) -> str:
            require_current(db)
            require_room(db)
            return ".".join(map(str, db.dialect.server_version_info or ()))

        return ProbeResult(await self.read(version))

    async def migrate(self) -> None:
        if not await self.read(is_current):
            await self.write(upgrade)

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._writer.shutdown(cancel_futures=True)
        self._revision_reader.close()
        self.database.dispose()

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        with upstream_call("store"):
            return await asyncio.get_running_loop().run_in_executor(threads, work)

    def read_revisions(self) -> None:
        with self.connection(Mode.STATEMENTS) as db:
            self.cache.catch_up(db)

    def _load(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]:
        """Read records with no transaction, and again in one if a write came between statements."""
        if not self.cache.revisions:
            self.read_revisions()
        with_dropped = self.cache.take_dropped(cached_query).union(keys)
        with self.connection(Mode.STATEMENTS) as db:
            began: Mapping[str, int] = db.info[_BEGAN]

            def was_consistent() -> bool:
                if db.info[_STATEMENTS] <= 1:
                    return True
                return self.cache.catch_up(db)[LATEST_COMMIT] == began.get(LATEST_COMMIT)

            try:
                loaded = cached_query.read(db, with_dropped)
            except LookupError:
                # A row of one statement may refer to a row that another did not have.
                if was_consistent():
                    raise
            else:
                if was_consistent():
                    self.cache.keep(cached_query, loaded, began)
                    return {key: loaded[key] for key in keys}
        return self.read_blocking(self._load_in, cached_query, keys)

    def _load_in(
        self, db: Connection, cached_query: CachedQuery[K, V], keys: Collection[K]
    ) -> Mapping[K, V]:
        loaded = cached_query.read(db, set(keys))
        self.cache.keep(cached_query, loaded, db.info[_BEGAN])
        return loaded

    @contextmanager
    def connection(self, mode: Mode) -> Iterator[Connection]:
        with self._breaker.guarding(), _as_outage():
            db = self.database.connect()
        with _as_outage(), db:
            db.info[_BEGAN] = self.cache.revisions
            with db.execution_options(mode=mode).begin():
                db.info[_STATEMENTS] = 0
                yield db


def _count_statement(db: Connection, *_: object) -> None:
    db.info[_STATEMENTS] = db.info.get(_STATEMENTS, 0) + 1


@contextmanager
def _as_outage() -> Iterator[None]:
    try:
        yield
    except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
        raise
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        if is_disk_full(cause):
            raise StoreFull(cause) from error
        raise DependencyUnavailable("store", "The store did not answer.", cause=cause) from error
