"""Runs a connector's blocking client on threads, and keeps its secrets out of its errors."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from lakegraph.connectors.config import ConnectionConfig
from lakegraph.model.errors import DependencyUnavailable, LakegraphError, Outcome, for_operator
from lakegraph.runtime.concurrency import run_in_pool, start_thread
from lakegraph.runtime.deadline import Call, seconds_left
from lakegraph.runtime.telemetry import upstream_call

T = TypeVar("T")

LISTING_THREADS = 8
READING_THREADS = 64


class ClientRunner:
    """One connection's client and threads. If its configuration did not load, each call fails."""

    def __init__(self, name: str, config: Outcome[ConnectionConfig]) -> None:
        self.name = name
        self._config = config
        self._client: Any = None
        self._connecting = threading.Lock()
        self._listing = ThreadPoolExecutor(LISTING_THREADS, f"{name}-list")
        # A separate pool, so that long scans cannot keep anyone from listing a schema.
        self._reading = ThreadPoolExecutor(READING_THREADS, f"{name}-read")

    @property
    def config(self) -> ConnectionConfig:
        if isinstance(self._config, LakegraphError):
            message = f"The connection {self.name} cannot be used as it is configured."
            cause = for_operator(self._config)
            raise DependencyUnavailable(self.name, message, cause=cause, retryable=False)
        return self._config

    @property
    def client(self) -> Any:
        with self._connecting:
            if self._client is None:
                config = self.config
                self._client = config.connector.connect(config.settings, config.context)
            return self._client

    async def call(
        self, work: Callable[[Any, Call], T], user: str | None = None, *, reads_rows: bool = False
    ) -> T:
        """Run `work` with the client on a thread. Cancelling this ends its statement."""
        config = self.config
        call = Call(seconds_left(config.context.limits.engine_seconds), user)
        with upstream_call(config.connector.kind):
            try:
                return await run_in_pool(
                    self._reading if reads_rows else self._listing,
                    lambda: work(self.client, call),
                    on_cancel=lambda _: call.cancel_in_background(),
                )
            except LakegraphError as error:
                error.message = config.redact(error.message)
                error.args = (error.message,)
                if isinstance(error, DependencyUnavailable):
                    error.cause = config.redact(error.cause)
                raise error from None
            except Exception as error:
                cause = config.redact(f"{type(error).__name__}: {getattr(error, 'orig', error)}")
                message = f"The connection {self.name} did not answer."
                raise DependencyUnavailable(self.name, message, cause=cause) from None

    def close(self) -> None:
        """Close the client in the background, once the calls that are under way have ended."""
        start_thread("close", self._close)

    def _close(self) -> None:
        self._listing.shutdown()
        self._reading.shutdown()
        if self._client:
            self._client.close()
