"""Redis or Valkey, for what replicas share. Nothing depends on it: every failure is a miss."""

import asyncio
import hmac
import logging
import struct
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from lakegraph.cache.settings import CacheSettings
from lakegraph.model.errors import BadConfig, DependencyUnavailable, for_operator
from lakegraph.model.health import ProbeResult
from lakegraph.runtime.concurrency import CircuitBreaker
from lakegraph.runtime.telemetry import upstream_call

T = TypeVar("T")

REST_SECONDS = 2
CONNECTIONS = 32
SIGNATURE_BYTES = 16
# More than the turns of the event loop that it takes to connect, log in and send a command.
TIMEOUT_TICKS = 40
_TIMESTAMP = struct.Struct("!d")

log = logging.getLogger(__name__)


class CacheReply(NamedTuple):
    # Each value with the time of its origin, by this process's monotonic clock.
    values: dict[str, tuple[bytes, float]]
    # The server's clock, which dates the values that are stored next. None if it did not answer.
    server_time: float | None


class SharedCache:
    """A Redis client that hashes keys and signs values, so that forged entries are ignored.

    Ages go by the server's clock, so replicas' clocks need not agree.
    """

    def __init__(self, settings: CacheSettings, secret: bytes) -> None:
        try:
            from redis import asyncio as redis
        except ImportError:
            raise BadConfig("cache.url needs its driver: install the `redis` extra.") from None
        assert settings.url
        self._settings = settings
        self._secret = hmac.digest(secret, b"shared cache", "sha256")
        self._breaker = CircuitBreaker(0, REST_SECONDS)
        self._is_down = False
        try:
            # A pool made this way retries nothing.
            pool = redis.BlockingConnectionPool.from_url(
                settings.url.get_secret_value(), max_connections=CONNECTIONS
            )
        except (ValueError, TypeError):
            raise BadConfig("cache.url: it has a port or an option that is not valid.") from None
        self._client: Any = redis.Redis.from_pool(pool)

    async def get_many(self, keys: Sequence[str]) -> CacheReply:
        now, names = time.monotonic(), list(map(self._hashed_key, keys))

        async def fetch() -> CacheReply:
            clock, stored = await self._client.pipeline(False).time().mget(names).execute()
            server_time = clock[0] + clock[1] / 1e6
            values: dict[str, tuple[bytes, float]] = {}
            for key, name, each in zip(keys, names, stored, strict=True):
                signed = self._verified(name, each or b"")
                if signed and (age := server_time - _TIMESTAMP.unpack_from(signed)[0]) >= 0:
                    values[key] = signed[_TIMESTAMP.size :], now - age
            return CacheReply(values, server_time)

        return await self._or_none(fetch) or CacheReply({}, None)

    async def set_many(
        self, values: Mapping[str, bytes], server_time: float, seconds: float
    ) -> None:
        pipeline = self._client.pipeline(False)
        for key, value in values.items():
            name, signed = self._hashed_key(key), _TIMESTAMP.pack(server_time) + value
            pipeline.set(name, self._signature(name, signed) + signed, px=int(seconds * 1000) + 1)
        await self._or_none(pipeline.execute)

    async def run_script(self, script: str, key: str, *arguments: float) -> float | None:
        """Run a Lua script on one key, and return its number."""

        async def run() -> float:
            return float(await self._client.eval(script, 1, self._hashed_key(key), *arguments))

        return await self._or_none(run)

    async def probe(self) -> ProbeResult:
        async def read_version() -> ProbeResult:
            info = await self._client.info("server")
            return ProbeResult(str(info.get("valkey_version") or info["redis_version"]))

        return await self._call(read_version)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _or_none(self, call: Callable[[], Awaitable[T]]) -> T | None:
        with suppress(DependencyUnavailable):
            return await self._call(call)
        return None

    async def _call(self, call: Callable[[], Awaitable[T]]) -> T:
        with self._breaker.guarding(), upstream_call("cache"):
            try:
                async with _timeout_in_ticks(self._settings.timeout_seconds):
                    result = await call()
            except Exception as error:
                # The driver raises whatever a reply that is not Redis's leads its parsers to.
                message = "The shared cache did not answer."
                failure = DependencyUnavailable("cache", message, cause=type(error).__name__)
                if not self._is_down:
                    log.warning("%s Each replica goes on by itself.", for_operator(failure))
                self._is_down = True
                await self._client.connection_pool.disconnect(inuse_connections=False)
                raise failure from None
        if self._is_down:
            log.info("The shared cache answers again.")
        self._is_down = False
        return result

    def _hashed_key(self, key: str) -> bytes:
        digest = hmac.digest(self._secret, key.encode(errors="surrogatepass"), "sha256")
        return b"lakegraph:" + digest[:20].hex().encode()

    def _verified(self, name: bytes, stored: bytes) -> bytes | None:
        signature, signed = stored[:SIGNATURE_BYTES], stored[SIGNATURE_BYTES:]
        return signed if hmac.compare_digest(signature, self._signature(name, signed)) else None

    def _signature(self, name: bytes, value: bytes) -> bytes:
        return hmac.digest(self._secret, name + value, "sha256")[:SIGNATURE_BYTES]


@asynccontextmanager
async def _timeout_in_ticks(seconds: float) -> AsyncIterator[None]:
    """Time out without counting the time that this process was busy.

    One turn of the event loop is at most one tick, however long it takes.
    """
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def tick(left: int) -> None:
        nonlocal timer
        if left:
            timer = loop.call_later(seconds / TIMEOUT_TICKS, tick, left - 1)
        else:
            timeout.reschedule(loop.time())

    async with asyncio.timeout(None) as timeout:
        timer = loop.call_later(seconds / TIMEOUT_TICKS, tick, TIMEOUT_TICKS - 1)
        try:
            yield
        finally:
            timer.cancel()
