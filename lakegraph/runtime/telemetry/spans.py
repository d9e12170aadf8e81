"""OpenTelemetry spans, which cost nothing until they are turned on."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from lakegraph.model.errors import BadConfig, LakegraphError

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

EXPORT_SECONDS = 3

_tracer: "Tracer | None" = None
_NO_SPAN = nullcontext()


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
