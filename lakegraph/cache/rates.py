"""Limits each caller's requests, across replicas while the shared cache answers."""

import math
import time

from lakegraph.cache.shared import SharedCache
from lakegraph.model.errors import RateLimited

# A minute's requests may come at once, and then they are let in evenly.
WINDOW_SECONDS = 60
# For rounding.
SLACK_SECONDS = 0.001
# The key holds the time at which the caller's allowance is full again. Returns the seconds to wait.
_TAKE = """
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1000000
local full_at = math.max(tonumber(redis.call('GET', KEYS[1])) or 0, now) + ARGV[1]
local wait = full_at - now - ARGV[2]
if wait <= tonumber(ARGV[3]) then
    redis.call('SET', KEYS[1], string.format('%.6f', full_at), 'EX', ARGV[2] + 1)
end
return tostring(wait)
"""


class RateLimiter:
    def __init__(self, per_minute: int | None, shared: SharedCache | None) -> None:
        self._per_minute = per_minute
        self._shared = shared
        # When each user's allowance is full again, in the order of their last requests.
        self._full_at: dict[str, float] = {}

    async def take(self, user_key: str) -> None:
        """Count one request, or raise `RateLimited`."""
        if self._per_minute is None:
            return
        cost, wait = WINDOW_SECONDS / self._per_minute, None
        if self._shared:
            arguments = (cost, WINDOW_SECONDS, SLACK_SECONDS)
            wait = await self._shared.run_script(_TAKE, f"rate {user_key}", *arguments)
        if wait is None or not wait <= WINDOW_SECONDS:
            wait = self._take_locally(user_key, cost)
        if wait > SLACK_SECONDS:
            message = f"You are over {self._per_minute:,} requests a minute (requests_per_minute)."
            raise RateLimited(message, retry_after=math.ceil(wait))

    def _take_locally(self, user_key: str, cost: float) -> float:
        now = time.monotonic()
        while self._full_at and self._full_at[oldest := next(iter(self._full_at))] < now:
            del self._full_at[oldest]
        earlier = max(self._full_at.pop(user_key, now), now)
        wait = earlier - now + cost - WINDOW_SECONDS
        self._full_at[user_key] = earlier if wait > SLACK_SECONDS else earlier + cost
        return wait
