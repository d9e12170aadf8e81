"""Metrics, spans, and the request id that joins them to the log.

No label holds a name that a caller or an admin chose. Spans cost nothing until they are turned on.
"""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

from prometheus_client import Counter, Histogram
from pydantic import Field, SecretStr

from lakegraph.model.errors import BadConfig, CredentialsRefused, LakegraphError
from lakegraph.model.settings import Settings, WebAddress

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

EXPORT_SECONDS = 3

_tracer: "Tracer | None" = None
_NO_SPAN = nullcontext()
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 5, 15, 60)

REQUESTS = Histogram(
    "lakegraph_request_seconds", "Requests, by HTTP status.", ["route", "status"], buckets=_SECONDS
)
ERRORS = Counter("lakegraph_errors", "Requests whose reply had an error of a code.", ["code"])
UPSTREAM_CALLS = Histogram(
    "lakegraph_upstream_seconds", "Calls to other systems.", ["system"], buckets=_SECONDS
)
UPSTREAM_FAILURES = Counter(
    "lakegraph_upstream_failures", "Those that met an outage or were given up.", ["system"]
)
VISIBILITY_MISSES = Counter(
    "lakegraph_visibility_misses",
    "Listings that this process did not hold, by what answered.",
    ["answered_by"],
)
DISCOVERY_FAILURES = Counter(
    "lakegraph_discovery_failures", "Listings that an engine could not give a caller."
)
PREVIEWS = Counter("lakegraph_previews", "Previews that were served.")
PREVIEW_ROWS = Counter("lakegraph_preview_rows", "Their rows.")
REQUEST_ID_HEADER = "X-Request-Id"
# The id of the request that is being served. Tasks that it starts inherit it.
REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)


class TelemetrySettings(Settings):
    # None is text on a terminal, and JSON elsewhere.
    log_format: Literal["json", "text"] | None = None
    log_requests: bool = True
    metrics_token: SecretStr | None = Field(None, min_length=16)
    traces_url: WebAddress | None = None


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


@contextmanager
def exporting_spans(url: str | None) -> Iterator[None]:
    """Export spans during the block. The standard `OTEL_` variables configure the rest."""
    global _tracer
    if url is None:
        yield
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise BadConfig("telemetry.traces_url needs the `opentelemetry` extra.") from None
    resource = Resource.create({"service.name": "lakegraph"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=EXPORT_SECONDS)))
    _tracer = provider.get_tracer("lakegraph")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def request_span(name: str, headers: Mapping[str, str]) -> AbstractContextManager["Span | None"]:
    """Start a request's span, which continues the client's `traceparent`."""
    return _span(_tracer, name, headers) if _tracer else _NO_SPAN


def call_span(name: str) -> AbstractContextManager["Span | None"]:
    """Start an outbound call's span, but only within a request's, so polling makes no traces."""
    if _tracer is None:
        return _NO_SPAN
    from opentelemetry.trace import get_current_span

    return _span(_tracer, name, None) if get_current_span().is_recording() else _NO_SPAN


@contextmanager
def _span(tracer: "Tracer", name: str, headers: Mapping[str, str] | None) -> Iterator["Span"]:
    from opentelemetry.propagate import extract
    from opentelemetry.trace import SpanKind, StatusCode

    with tracer.start_as_current_span(
        name,
        None if headers is None else extract(headers),
        SpanKind.CLIENT if headers is None else SpanKind.SERVER,
        # An exception's text can name what its reader may not see.
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield span
        except BaseException as error:
            kind = error.code if isinstance(error, LakegraphError) else type(error).__name__
            span.set_attribute("error.type", str(kind))
            span.set_status(StatusCode.ERROR)
            raise
