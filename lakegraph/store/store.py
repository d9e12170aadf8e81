"""The way in to the database. Nothing here runs on the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, exc

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.store.connect import open_database
from lakegraph.store.migrations.runner import is_current, upgrade
from lakegraph.store.settings import StoreSettings
from lakegraph.store.transaction import Transaction

P = ParamSpec("P")
T = TypeVar("T")


class Store:
    def __init__(self, settings: StoreSettings) -> None:
        self.database = open_database(settings)
        self._readers = ThreadPoolExecutor(settings.readers, "store-read")
        self._writer = ThreadPoolExecutor(1, "store-write")

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """All of `query`'s statements see the same committed state."""
        run = partial(self.read_here, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    def read_here(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For code that is on a thread already."""
        with self._transaction(writes=False) as db:
            return query(db, *args, **kwargs)

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Writers take turns, across processes too, so ids follow commit order."""

        def run() -> T:
            with self._transaction(writes=True) as db:
                return change(Transaction(db), *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    async def migrate(self) -> None:
        if not await self.read(is_current):
            await self.write(upgrade)

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._writer.shutdown(cancel_futures=True)
        self.database.dispose()

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[Connection]:
        try:
            with self.database.connect() as db, db.execution_options(writes=writes).begin():
                yield db
        except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            raise DependencyUnavailable(
                "store", "The store did not answer.", cause=cause
            ) from error
