"""A run's spans in OpenTelemetry's GenAI conventions. Those still change, so every attribute's name is here."""

from __future__ import annotations

from collections.abc import Mapping

from opentelemetry import trace
from opentelemetry.context import Context

from clearcrew import __version__
from clearcrew._display.usage import UsageSum, add_known
from clearcrew._findings import Finding
from clearcrew._json import Json
from clearcrew._runtime.events import SpanContent
from clearcrew.journal import AttemptRow, ReceivedReply, SpanRow
from clearcrew.otel._messages import JsonText, fit_text, input_messages, output_messages
from clearcrew.otel._models import ModelAddress, locate_model, response_model_and_id

_WORKFLOW = "invoke_workflow", "gen_ai.workflow.name"
_AGENT = "invoke_agent", "gen_ai.agent.name"
_EMBEDDINGS = "embeddings", "gen_ai.request.model"
_OPERATIONS = {
    "run": _WORKFLOW,
    "crew": _WORKFLOW,
    "task": _AGENT,
    "delegation": _AGENT,
    "call": ("chat", "gen_ai.request.model"),
    "tool": ("execute_tool", "gen_ai.tool.name"),
}
_FINISH_REASONS = {
    "end": "stop",
    "tools": "tool_call",
    "truncated": "length",
    "refused": "content_filter",
    "filtered": "content_filter",
}


def get_tracer(provider: trace.TracerProvider | None) -> trace.Tracer:
    return trace.get_tracer("clearcrew", __version__, provider)


def end_time(row: SpanRow | AttemptRow) -> float:
    return row.started + (row.ms or 0) / 1000


class RunTrace:
    """What the spans of one run share."""

    def __init__(self, tracer: trace.Tracer, run_id: str, root: Context, *, with_content: bool) -> None:
        self.tracer, self.run_id, self.with_content = tracer, run_id, with_content
        self.root = root  # the application's, until the run's own span starts
        self.contexts: dict[str | None, Context] = {}  # by span id
        self.agents: dict[
            str | None, str | None
        ] = {}  # the id of the agent's span that each span is or lies in
        self.providers: dict[str | None, str] = {}  # of the last model call in each agent's span
        self.tool_call_ids: dict[str, str] = {}  # by the path of the tool's span
        self._addresses: dict[tuple[str | None, str | None], ModelAddress] = {}

    def address_of(self, attempt: AttemptRow) -> ModelAddress:
        """Only the first request to each model is read."""
        key = attempt.model, attempt.url
        if key not in self._addresses:
            self._addresses[key] = locate_model(attempt.model or "", attempt.url, attempt.sent)
        return self._addresses[key]


class TracedSpan:
    """One span on its way to a tracer. Times are in seconds since the epoch, and None means now.

    Its parent comes from the run's own tree, never from the current span, which parallel tasks would mix up.
    """

    def __init__(self, run: RunTrace, span: SpanRow, at: float | None = None) -> None:
        self._run, self._with_content = run, run.with_content
        self._attempts: list[AttemptRow] = []
        self._error_type: str | None = None
        address = locate_model(span.name) if span.kind == "call" else None
        name, attributes = _name_and_attributes(span, run.with_content, address)
        kind = trace.SpanKind.CLIENT if span.kind == "call" else trace.SpanKind.INTERNAL
        attributes = _sendable(attributes | {"clearcrew.run_id": run.run_id})
        parent = run.contexts.get(span.parent_id, run.root)
        self._span = run.tracer.start_span(name, parent, kind, attributes, start_time=_nanoseconds(at))
        # Only the ids, so that the context does not keep an ended span's content alive.
        ids = trace.NonRecordingSpan(self._span.get_span_context())
        run.contexts[span.span_id] = trace.set_span_in_context(ids, parent)
        if span.parent_id is None:
            run.root = run.contexts[span.span_id]
        run.agents[span.span_id] = span.span_id if is_agent(span) else run.agents.get(span.parent_id)

    def add_attempt(self, attempt: AttemptRow) -> None:
        """The attempt is read when the span ends, by when its row is complete."""
        self._attempts.append(attempt)

    def _add_failure_event(self, attempt: AttemptRow) -> None:
        self._error_type = attempt.status
        attributes: dict[str, Json] = {
            "clearcrew.attempt": attempt.attempt,
            "error.type": attempt.status,
            "http.response.status_code": attempt.http_status,
            "clearcrew.message": attempt.error if self._with_content else None,
        }
        if attempt.model:
            attributes |= _address_attributes(self._run.address_of(attempt))
        self._span.add_event(
            "clearcrew.failed_attempt", _sendable(attributes), _nanoseconds(end_time(attempt))
        )

    def add_finding(self, finding: Finding, at: float | None = None) -> None:
        self._error_type = self._error_type or finding.code
        attributes = {
            "clearcrew.code": finding.code,
            "clearcrew.layer": finding.layer,
            "clearcrew.certain": finding.certain,
            "clearcrew.span_id": finding.span_id,
        }
        if self._with_content:
            attributes |= {"clearcrew.message": finding.message, "clearcrew.fix": finding.fix}
        self._span.add_event("clearcrew.finding", _sendable(attributes), _nanoseconds(at))

    def end(
        self, span: SpanRow, content: SpanContent | None, reply: ReceivedReply | None, at: float | None = None
    ) -> None:
        """`reply` is that of a model call that got one."""
        for attempt in self._attempts:
            if attempt.status not in ("ok", "running"):
                self._add_failure_event(attempt)
        address = self._final_address(span) if span.kind == "call" else None
        name, attributes = _name_and_attributes(span, self._with_content, address, self._error_type)
        attributes |= {"clearcrew.status": span.status, "clearcrew.layer": span.layer}
        if span.purpose == "embedding":  # it has no messages, and its provider is not its agent's
            attributes |= _usage_attributes(self._attempts)
            reply = None
        elif address:
            self._note_call(span, address, reply)
            attributes |= _usage_attributes(self._attempts) | _reply_attributes(span, address, reply)
        elif span.kind == "tool":
            attributes["gen_ai.tool.call.id"] = self._run.tool_call_ids.pop(span.path, None)
        elif is_agent(span):
            attributes["gen_ai.provider.name"] = self._run.providers.pop(span.span_id, None)
        reason = fit_text(span.reason) if self._with_content and span.reason else None
        if self._with_content and content and self._span.is_recording():
            attributes |= _content_attributes(span, content, reply) | {"clearcrew.reason": reason}
        if span.status in ("failed", "crashed"):
            attributes["error.type"] = self._error_type or "_OTHER"
            self._span.set_status(trace.Status(trace.StatusCode.ERROR, reason))
        self._span.update_name(name)
        self._span.set_attributes(_sendable(attributes))
        self._span.end(_nanoseconds(at))

    def _final_address(self, call: SpanRow) -> ModelAddress:
        """After a fallback, the span is of the model that was asked last."""
        return self._run.address_of(self._attempts[-1]) if self._attempts else locate_model(call.name)

    def _note_call(self, call: SpanRow, address: ModelAddress, reply: ReceivedReply | None) -> None:
        self._run.providers[self._run.agents[call.span_id]] = address.provider
        for position, made in enumerate(reply.message.calls if reply else ()):
            self._run.tool_call_ids[f"{call.path}/tool:{position}"] = made.id


def is_agent(span: SpanRow) -> bool:
    return _OPERATIONS.get(span.kind) == _AGENT


def _name_and_attributes(
    span: SpanRow, with_content: bool, address: ModelAddress | None, error_type: str | None = None
) -> tuple[str, dict[str, Json]]:
    attributes: dict[str, Json] = {
        "clearcrew.span_id": span.span_id,
        "clearcrew.kind": span.kind,
        "clearcrew.task": span.task,
        "clearcrew.purpose": span.purpose,
        "gen_ai.agent.name": span.agent,
    }
    subject = span.agent if span.kind == "task" else span.name
    if address:
        subject = address.model
        attributes |= _address_attributes(address)
    is_real_tool = span.digest or span.status == "skipped" or error_type == "tool-arguments"
    if span.kind == "tool" and not (with_content or is_real_tool):
        subject = None  # the model may have made the name up, from anything that it was told
    if subject and span.kind in _OPERATIONS:
        operation, key = _EMBEDDINGS if span.purpose == "embedding" else _OPERATIONS[span.kind]
        attributes |= {"gen_ai.operation.name": operation, key: subject}
        return fit_text(f"{operation} {subject}"), attributes
    # The names of these spans can quote the run's data.
    if span.kind in ("approval", "tool") or span.path.endswith("/output_file"):
        return span.kind, attributes | {"clearcrew.name": span.name if with_content else None}
    return fit_text(f"{span.kind} {span.name}"), attributes


def _address_attributes(address: ModelAddress) -> dict[str, Json]:
    return {
        "gen_ai.provider.name": address.provider,
        "gen_ai.request.model": address.model,
        "server.address": address.host,
        "server.port": address.port,
    }


def _usage_attributes(attempts: list[AttemptRow]) -> dict[str, Json]:
    """Failed attempts can be billed too. What no attempt reported stays unknown."""
    usage, cache_written = UsageSum(), None
    for attempt in attempts:
        usage.add(attempt)
        cache_written = add_known(cache_written, attempt.cache_written_tokens)
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_creation.input_tokens": cache_written,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        "clearcrew.usd": usage.usd,
    }


def _reply_attributes(call: SpanRow, address: ModelAddress, reply: ReceivedReply | None) -> dict[str, Json]:
    if not reply:
        return {"gen_ai.response.finish_reasons": ["error"] if call.status == "failed" else None}
    model, response_id = response_model_and_id(reply.body)
    return {
        "gen_ai.response.model": model or address.model,
        "gen_ai.response.id": response_id,
        "gen_ai.response.finish_reasons": [_finish_reason(reply)],
    }


def _finish_reason(reply: ReceivedReply) -> str:
    return _FINISH_REASONS.get(reply.stop, "unknown")


def _content_attributes(span: SpanRow, content: SpanContent, reply: ReceivedReply | None) -> dict[str, Json]:
    request, output = content.request or None, content.output or None
    if span.kind == "tool":
        return {"gen_ai.tool.call.arguments": request, "gen_ai.tool.call.result": output}
    if span.kind != "call":
        return {"clearcrew.input": request, "clearcrew.output": output}
    return {
        "gen_ai.input.messages": input_messages(content.messages),
        "gen_ai.output.messages": output_messages(reply.message, _finish_reason(reply)) if reply else None,
    }


def _sendable(attributes: Mapping[str, Json]) -> dict[str, Json]:
    return {key: _sendable_value(value) for key, value in attributes.items() if value is not None}


def _sendable_value(value: Json) -> Json:
    if isinstance(value, JsonText):
        return str(value)
    return fit_text(value) if isinstance(value, str) else value


def _nanoseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1e9)
