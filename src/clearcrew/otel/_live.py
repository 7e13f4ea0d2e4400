"""Tracing a run as it happens."""

from __future__ import annotations

import logging

from opentelemetry import context, trace

from clearcrew._runtime.events import RunEvent
from clearcrew.journal import SpanRow
from clearcrew.otel._conventions import TracedSpan

_logger = logging.getLogger(__name__)


class TraceListener:
    """Turns one run's events into OpenTelemetry spans.

    Parents come from the run's own tree, never from the current span, which parallel tasks would mix up.
    """

    def __init__(self, tracer: trace.Tracer, *, with_content: bool) -> None:
        self._tracer = tracer
        self._with_content = with_content
        self._root_context = context.get_current()  # the application's, until the run's own span starts
        self._contexts: dict[str | None, context.Context] = {}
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
        elif event.type == "end" and traced:
            del self._open_spans[event.span.span_id]
            traced.end(self._span_of(event), event.content)

    def _span_of(self, event: RunEvent) -> SpanRow:
        return event.span if self._with_content else event.span_without_inputs()

    def _start_span(self, event: RunEvent) -> None:
        span = self._span_of(event)
        parent = self._contexts.get(span.parent_id, self._root_context)
        traced = TracedSpan(self._tracer, parent, event.run_id, span, with_content=self._with_content)
        self._open_spans[span.span_id] = traced
        self._contexts[span.span_id] = traced.context
        if span.parent_id is None:
            self._root_context = traced.context

    def _add_finding(self, event: RunEvent) -> None:
        """A finding may come after its span has ended. It then goes on the parent, or else on the root."""
        root = next(iter(self._open_spans.values()), None)
        traced = (
            self._open_spans.get(event.span.span_id) or self._open_spans.get(event.span.parent_id) or root
        )
        if traced and event.finding:
            traced.add_finding(event.finding)
