"""Tracing a run as it happens."""

from __future__ import annotations

import logging

from opentelemetry import context, trace

from clearcrew._runtime.events import RunEvent
from clearcrew._types import Message
from clearcrew.journal import ReceivedReply, SpanRow
from clearcrew.otel._conventions import RunTrace, TracedSpan

_logger = logging.getLogger(__name__)


class TraceListener:
    """Turns one run's events into OpenTelemetry spans."""

    def __init__(self, tracer: trace.Tracer, *, with_content: bool) -> None:
        self._tracer = tracer
        self._with_content = with_content
        self._application = context.get_current()
        self._run: RunTrace | None = None
        self._replies: dict[str, ReceivedReply | None] = {}  # by the id of an open span
        self._open_spans: dict[str | None, TracedSpan] = {}
        self._has_warned = False

    def __call__(self, event: RunEvent) -> None:
        try:
            self._handle(event)
        except Exception:  # the application's samplers and span processors run in here
            if not self._has_warned:
                _logger.warning("The trace of run %s is incomplete.", event.run_id, exc_info=True)
            self._has_warned = True

    def _handle(self, event: RunEvent) -> None:
        traced = self._open_spans.get(event.span.span_id)
        if event.type == "start":
            self._start_span(event)
        elif event.type == "finding":
            self._add_finding(event)
        elif event.type == "attempt" and traced and event.attempt:
            traced.add_attempt(event.attempt)
            self._replies[event.span.span_id] = event.attempt.received
        elif event.type == "end" and traced:
            del self._open_spans[event.span.span_id]
            traced.end(self._span_of(event), event.content, self._reply_of(event))

    def _reply_of(self, end: RunEvent) -> ReceivedReply | None:
        """A call that a rerun has copied made no attempt, so only its text is known."""
        reply = self._replies.pop(end.span.span_id, None)
        if not reply and end.span.kind == "call" and end.content.output:
            return ReceivedReply(Message("assistant", end.content.output), "unknown", "")
        return reply

    def _span_of(self, event: RunEvent) -> SpanRow:
        return event.span if self._with_content else event.span_without_inputs()

    def _start_span(self, event: RunEvent) -> None:
        if not self._run:
            self._run = RunTrace(
                self._tracer, event.run_id, self._application, with_content=self._with_content
            )
        self._open_spans[event.span.span_id] = TracedSpan(self._run, self._span_of(event))

    def _add_finding(self, event: RunEvent) -> None:
        """A finding may come after its span has ended. It then goes on the parent, or else on the root."""
        root = next(iter(self._open_spans.values()), None)
        traced = (
            self._open_spans.get(event.span.span_id) or self._open_spans.get(event.span.parent_id) or root
        )
        if traced and event.finding:
            traced.add_finding(event.finding)
