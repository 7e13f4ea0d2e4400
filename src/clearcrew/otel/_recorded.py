"""Sending a recorded run, with the times and ids that the journal has for it."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Tracer

from clearcrew._runtime.events import SpanContent
from clearcrew._runtime.input_mask import InputMask
from clearcrew._text import trace_id
from clearcrew._types import Message, StopReason, ToolCall
from clearcrew.errors import SetupError
from clearcrew.journal import AttemptRow, ReceivedReply, RunReader, SpanRow
from clearcrew.otel._collector import CollectorClient, service_resource
from clearcrew.otel._conventions import RunTrace, TracedSpan, end_time, get_tracer, is_agent
from clearcrew.otel._models import cache_written_tokens

_BATCH_SPANS = 512
_BATCH_CHARACTERS = 500_000  # collectors commonly refuse a request of more than a few megabytes
# A call that failed for the way its reply ended has only its fault on record.
_STOP_OF_FAULT: dict[str, StopReason] = {
    "truncated": "truncated",
    "budget": "truncated",
    "refused": "refused",
    "empty-output": "end",
}


class _RecordedIds(IdGenerator):
    def __init__(self, run_id: str) -> None:
        self.trace_id = trace_id(run_id)
        self.next_span_id = ""

    def generate_trace_id(self) -> int:
        return int(self.trace_id, 16)

    def generate_span_id(self) -> int:
        return int(self.next_span_id, 16)


class _BatchSender(SpanProcessor):
    """Unlike the SDK's batch processor, it drops nothing and lets an error through."""

    def __init__(self, collector: CollectorClient) -> None:
        self._collector = collector
        self._spans: list[ReadableSpan] = []
        self._characters = 0

    def on_end(self, span: ReadableSpan) -> None:
        self._spans.append(span)
        self._characters += sum(len(str(value)) for value in (span.attributes or {}).values())
        if len(self._spans) >= _BATCH_SPANS or self._characters >= _BATCH_CHARACTERS:
            self.send()

    def send(self) -> None:
        spans, self._spans, self._characters = self._spans, [], 0
        if spans:
            self._collector.send(spans)


def send_run(record: RunReader, endpoint: str | None, with_content: bool) -> str:
    """Returns the trace's id."""
    if not record.spans:
        raise SetupError(f"Run {record.run_id} has nothing on record to export.")
    collector, ids = CollectorClient(endpoint), _RecordedIds(record.run_id)
    provider = TracerProvider(ALWAYS_ON, service_resource(), shutdown_on_exit=False, id_generator=ids)
    sender = _BatchSender(collector)
    provider.add_span_processor(sender)
    try:
        _emit_spans(record, get_tracer(provider), ids, with_content)
        sender.send()
    finally:
        collector.shutdown()
    collector.raise_if_rejected()
    return ids.trace_id


def _emit_spans(record: RunReader, tracer: Tracer, ids: _RecordedIds, with_content: bool) -> None:
    findings = defaultdict(list)
    for finding in record.findings:
        findings[finding.span_id].append(finding)
    last_seen = max(map(end_time, record.spans))
    # "crashed" is no status of a stored span, so its type is left open.
    unfinished: Any = "crashed" if record.status == "crashed" else "running"
    run = RunTrace(tracer, record.run_id, Context(), with_content=with_content)
    read_models: set[tuple[str | None, str | None]] = set()

    def end(traced: TracedSpan, span: SpanRow) -> None:
        ended = last_seen if span.ms is None else end_time(span)
        for attempt in record.attempts_of[span.n]:
            traced.add_attempt(_completed(record, attempt, read_models) if span.kind == "call" else attempt)
        for finding in findings[span.span_id]:
            traced.add_finding(finding, ended)
        final = dataclasses.replace(span, status=unfinished) if span.status == "running" else span
        reply = _reply(record, span) if span.kind == "call" else None
        traced.end(final, _content(record, span) if with_content else None, reply, ended)

    agents = []  # they end last, when their calls have shown who their provider is
    # A parent's row comes before its children's.
    for span in record.spans if with_content else _without_inputs(record):
        ids.next_span_id = span.span_id
        traced = TracedSpan(run, span, span.started)
        if is_agent(span):
            agents.append((traced, span))
        else:
            end(traced, span)
    for traced, span in agents:
        end(traced, span)


def _completed(
    record: RunReader, attempt: AttemptRow, read_models: set[tuple[str | None, str | None]]
) -> AttemptRow:
    """The attempt with what a listener would have had. Putting a request together is slow, and one a model will do."""
    attempt = dataclasses.replace(attempt)
    if (attempt.model, attempt.url) not in read_models:
        read_models.add((attempt.model, attempt.url))
        attempt.sent = record.request(attempt)
    if attempt.cache_written_tokens is None and attempt.input_tokens is not None:
        attempt.cache_written_tokens = cache_written_tokens(record.document(attempt.reply))
    return attempt


def _reply(record: RunReader, call: SpanRow) -> ReceivedReply | None:
    data, attempts = record.data(call) or {}, record.attempts_of[call.n]
    is_answered = bool(attempts) and attempts[-1].status == "ok"
    body = record.document(attempts[-1].reply) if is_answered else ""
    if "fault" in data:
        stop = _STOP_OF_FAULT.get(data["fault"][0], "unknown")
        return (
            ReceivedReply(Message("assistant", data.get("partial", "")), stop, body) if is_answered else None
        )
    if call.output is None:
        return None
    calls = [ToolCall(*made) for made in data.get("calls", ())]
    message = Message("assistant", record.text(call.output), calls=calls)
    return ReceivedReply(message, data.get("stop", "tools" if calls else "end"), body)


def _without_inputs(record: RunReader) -> Iterator[SpanRow]:
    kickoffs = [span.request for span in record.spans if span.kind in ("run", "crew")]
    mask, is_redacted = InputMask(), False
    for number in record.row.attributes.inputs, *kickoffs:
        mask.add(record.text(number))
        is_redacted = is_redacted or record.is_redacted(
            dataclasses.replace(record.spans[0], output=number, data=None)
        )
    definition = " ".join(record.text(record.row.attributes.fingerprint).split())
    for span in map(mask.span, record.spans):
        # A hook may have changed an input and left it in a role, where it can no longer be found.
        if is_redacted and span.agent and span.agent not in definition:
            name = "agent" if span.kind == "delegation" else span.name
            span = dataclasses.replace(span, agent="agent", name=name)
        yield span


def _content(record: RunReader, span: SpanRow) -> SpanContent:
    messages = record.messages(span) if span.kind == "call" else ()
    return SpanContent(record.text(span.request), messages, record.text(span.output))
