"""Times, counts and traces a call to another system."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lakegraph.model.errors import CredentialsRefused, LakegraphError
from lakegraph.runtime.telemetry.metrics import UPSTREAM_CALLS, UPSTREAM_FAILURES
from lakegraph.runtime.telemetry.spans import call_span


@contextmanager
def upstream_call(system: str) -> Iterator[None]:
    """Measure a call. `system` is a kind, such as `trino`, and never a configured name."""
    began = time.perf_counter()
    try:
        with call_span(system):
            yield
    except (LakegraphError, asyncio.CancelledError) as error:
        # A denial or a conflict is not a failure of the other system.
        if getattr(error, "retryable", True) or isinstance(error, CredentialsRefused):
            UPSTREAM_FAILURES.labels(system).inc()
        raise
    finally:
        UPSTREAM_CALLS.labels(system).observe(time.perf_counter() - began)
