"""Hands each finished turn's spans to OpenTelemetry, from a job."""

import os
from collections.abc import Sequence
from datetime import datetime

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from agentconsole.core import jobs
from agentconsole.monitoring.tracing import spans
from sessions import ports
from sessions.log.append import Log
from sessions.log.events import Event, TurnFinished
from sessions.models import Session

_CAPTURE_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def start() -> None:
    """Use the tracer provider that the user's code has set up, or else make one."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        name = os.environ.get("OTEL_SERVICE_NAME") or "agentconsole"
        provider = TracerProvider(resource=Resource.create({"service.name": name}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    jobs.register(TRACE)
    ports.listeners.append(_listen)


def _listen(log: Log, events: Sequence[Event]) -> None:
    session = log.session
    for event in events if session.parent_id is None else ():
        if isinstance(event.payload, TurnFinished) and not event.payload.by:
            key = f"{session.id}:{event.seq}"
            jobs.enqueue(TRACE, jobs.Job(key=key, session_id=session.id, args={"seq": event.seq}))


def _trace_turn(job: jobs.Job) -> None:
    for session in Session.objects.defer("checkpoint").filter(id=str(job.session_id)):
        root = spans.of_turn(session, job.args["seq"])
        _emit(root, Context(), root.end or root.start)


TRACE = jobs.JobKind("trace", _trace_turn, max_attempts=3)


def _emit(span: spans.Span, parent: Context, latest: datetime) -> None:
    has_content = os.environ.get(_CAPTURE_CONTENT, "").strip().lower() == "true"
    emitted = trace.get_tracer("agentconsole").start_span(
        span.name,
        parent,
        trace.SpanKind.CLIENT if span.is_remote else trace.SpanKind.INTERNAL,
        span.attributes | (span.content if has_content else {}),
        start_time=_nanoseconds(span.start),
    )
    if span.error:
        emitted.set_attribute("error.type", span.error)
        emitted.set_status(trace.StatusCode.ERROR)
    for child in span.children:
        _emit(child, trace.set_span_in_context(emitted), latest)
    emitted.end(_nanoseconds(span.end or latest))


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1_000_000) * 1000
