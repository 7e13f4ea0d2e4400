"""Tracing a run as it happens."""

from __future__ import annotations

import logging
from collections.abc import Callable

from opentelemetry import context, trace

from clearcrew._findings import Finding
from clearcrew._runtime.events import Listener, RunEvent
from clearcrew.journal import SpanRow
from clearcrew.otel._conventions import Traced, tracer_of

_logger = logging.getLogger(__name__)


def watcher(provider: trace.TracerProvider | None, content: bool) -> Callable[[], Listener]:
    tracer = tracer_of(provider)
    return lambda: _LiveRun(tracer, content)


class _LiveRun:
    """Parents come from the run's own tree, never from the current span, which parallel tasks would mix up."""

    def __init__(self, tracer: trace.Tracer, content: bool) -> None:
        self._tracer, self._content = tracer, content
        self._top = context.get_current()  # the application's, and then the run's own
        self._contexts: dict[str | None, context.Context] = {}
        self._open: dict[str | None, Traced] = {}
        self._has_warned = False

    def __call__(self, signal: RunEvent) -> None:
        try:
            self._hear(signal)
        except Exception:  # the application's samplers and span processors run in here
            if not self._has_warned:
                _logger.warning("The trace of run %s is incomplete.", signal.run_id, exc_info=True)
            self._has_warned = True

    def _hear(self, signal: RunEvent) -> None:
        what, run_id, span = signal.type, signal.run_id, signal.span
        if what == "start":
            self._start(run_id, span)
        elif signal.finding:
            self._found(span, signal.finding)
        elif signal.attempt and (traced := self._open.get(span.span_id)):
            traced.attempted(signal.attempt)
        elif what == "end" and (traced := self._open.pop(span.span_id, None)):
            traced.end(span, signal.content)

    def _start(self, run_id: str, span: SpanRow) -> None:
        above = self._contexts.get(span.parent_id, self._top)
        traced = self._open[span.span_id] = Traced(self._tracer, above, run_id, span, content=self._content)
        self._contexts[span.span_id] = traced.context
        if span.parent_id is None:
            self._top = traced.context

    def _found(self, span: SpanRow, finding: Finding) -> None:
        """A finding may come after its span has ended, when it can only go on a span above."""
        root = next(iter(self._open.values()), None)
        if traced := self._open.get(span.span_id) or self._open.get(span.parent_id) or root:
            traced.found(finding)
