"""Calls a provider's blocking client on threads, and keeps its secrets out of what comes back."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

from lakegraph.connections.opening import Opened, redact
from lakegraph.connections.providers.contract import Call, Client
from lakegraph.model.connections import ConnectionTest
from lakegraph.model.errors import DependencyUnavailable, LakegraphError, Outcome, for_operator
from lakegraph.runtime.blocking import run_in_pool, start_thread
from lakegraph.runtime.deadline import deadline, seconds_left
from lakegraph.runtime.telemetry.upstream import upstream_call

T = TypeVar("T")

LISTING_THREADS = 8

log = logging.getLogger(__name__)


class Link:
    def __init__(self, name: str, opened: Outcome[Opened]) -> None:
        self.name = name
        self._opened = opened
        self._client: Client | None = None
        self._connecting = threading.Lock()
        self._listing = ThreadPoolExecutor(LISTING_THREADS, f"{name}-list")
        # Apart, so that long scans cannot keep anyone from listing a schema.
        self._reading = ThreadPoolExecutor(64, f"{name}-read")

    @property
    def opened(self) -> Opened:
        if isinstance(self._opened, LakegraphError):
            message = f"The connection {self.name} cannot be used as it is configured."
            cause = for_operator(self._opened)
            raise DependencyUnavailable(self.name, message, cause=cause, retryable=False)
        return self._opened

    @property
    def client(self) -> Any:
        with self._connecting:
            if self._client is None:
                opened = self.opened
                self._client = opened.provider.connect(opened.settings, opened.connector_context)
            return self._client

    async def call(
        self, work: Callable[[Any, Call], T], user: str | None = None, *, reads_rows: bool = False
    ) -> T:
        """`work` is given the client. Cancelling this ends its statement."""
        with upstream_call(self.opened.provider.kind):
            return await self._call(work, user, self._reading if reads_rows else self._listing)

    async def _call(
        self, work: Callable[[Any, Call], T], user: str | None, threads: ThreadPoolExecutor
    ) -> T:
        call = Call(seconds_left(self.opened.connector_context.limits.engine_seconds), user)
        try:
            return await run_in_pool(
                threads,
                lambda: work(self.client, call),
                on_cancel=lambda _: start_thread("cancel", lambda: self._cancel(call)),
            )
        except LakegraphError as error:
            error.message = self.redact(error.message)
            error.args = (error.message,)
            if isinstance(error, DependencyUnavailable):
                error.cause = self.redact(error.cause)
            raise error from None
        except Exception as error:
            cause = self.redact(f"{type(error).__name__}: {getattr(error, 'orig', error)}")
            message = f"The connection {self.name} did not answer."
            raise DependencyUnavailable(self.name, message, cause=cause) from None

    def redact(self, text: str) -> str:
        return redact(text, self.opened.settings)

    def close(self) -> None:
        """Calls that are under way end first."""
        threading.Thread(target=self._close, daemon=True).start()

    def _close(self) -> None:
        self._listing.shutdown()
        self._reading.shutdown()
        if self._client:
            self._client.close()

    def _cancel(self, call: Call) -> None:
        try:
            call.cancel()
        except Exception as error:
            log.warning("%s: a statement was not ended: %s", self.name, self.redact(str(error)))


async def tested_link(link: Link) -> ConnectionTest:
    with closing(link):
        try:
            async with deadline(seconds := link.opened.connector_context.limits.engine_seconds):
                return ConnectionTest(True, link.redact(await link.call(_tested)))
        except TimeoutError:
            return ConnectionTest(False, f"It did not answer within {seconds:g} s.")
        except LakegraphError as error:
            return ConnectionTest(False, for_operator(error))


def _tested(client: Client, call: Call) -> str:
    return str(client.test(call))
