"""The retry rule for outbound HTTP: which failures are tried again, and after how long."""

import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Protocol, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, retry_if_result

ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.2
_TRANSIENT_STATUSES = (408, 502, 503, 504)


class Response(Protocol):
    @property
    def status_code(self) -> int: ...

    @property
    def headers(self) -> Mapping[str, str]: ...


R = TypeVar("R", bound=Response)


def send_with_retries(
    send: Callable[[], R],
    is_connection_error: Callable[[BaseException], bool],
    may_wait: Callable[[float], bool],
    sleep: Callable[[float], object] = time.sleep,
) -> R:
    """Send a request again after a connection error, a transient status or a 429 with Retry-After.

    Stops when `may_wait` refuses the next pause. Returns the last response, or raises the last
    error.
    """
    return Retrying(
        retry=retry_if_exception(is_connection_error) | retry_if_result(_is_transient),
        wait=_pause,
        stop=lambda state: state.attempt_number >= ATTEMPTS or not may_wait(state.upcoming_sleep),
        sleep=sleep,  # type: ignore[arg-type]  # It ignores what `sleep` returns.
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(send)


def _is_transient(response: Response) -> bool:
    return response.status_code in _TRANSIENT_STATUSES or _retry_after(response) is not None


def _pause(state: RetryCallState) -> float:
    assert state.outcome
    retry_after = None if state.outcome.failed else _retry_after(state.outcome.result())
    if retry_after is not None:
        return retry_after + random.uniform(0, FIRST_PAUSE_SECONDS)
    return FIRST_PAUSE_SECONDS * 2.0 ** (state.attempt_number - 1) * random.uniform(0.5, 1.5)


def _retry_after(response: Response) -> float | None:
    """Return the seconds that a 429 asks for, as a number or as a date."""
    if response.status_code == 429:
        retry_after = response.headers.get("Retry-After", "").strip()
        if retry_after.isdecimal():
            return float(retry_after)
        with suppress(ValueError, TypeError, OverflowError):
            return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    return None
