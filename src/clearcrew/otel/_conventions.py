"""A run's spans in OpenTelemetry's GenAI conventions. Those still change, so every string is here."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.context import Context

from clearcrew import __version__
from clearcrew._analysis.conversations import is_from_earlier_turn
from clearcrew._display.usage import UsageSum
from clearcrew._findings import Finding
from clearcrew._json import Json, dumps
from clearcrew._runtime.events import SpanContent
from clearcrew._types import Message
from clearcrew.journal import AttemptRow, SpanRow

_LONGEST_TEXT = 16_000
_MOST_MESSAGES = 64
_WORKFLOW = "invoke_workflow", "gen_ai.workflow.name"
_AGENT = "invoke_agent", "gen_ai.agent.name"
_OPERATIONS = {
    "run": _WORKFLOW,
    "crew": _WORKFLOW,
    "task": _AGENT,
    "delegation": _AGENT,
    "call": ("chat", "gen_ai.request.model"),
    "tool": ("execute_tool", "gen_ai.tool.name"),
}
_PROVIDERS = {"azure": "azure.ai.openai", "gemini": "gcp.gemini", "mistral": "mistral_ai", "xai": "x_ai"}
_HOSTS = {"api.openai.com": "openai", "api.anthropic.com": "anthropic"}


def get_tracer(provider: trace.TracerProvider | None) -> trace.Tracer:
    return trace.get_tracer("clearcrew", __version__, provider)


def end_time(row: SpanRow | AttemptRow) -> float:
    return row.started + (row.ms or 0) / 1000


class TracedSpan:
    """One span on its way to a tracer. Times are in seconds since the epoch, and None means now."""

    def __init__(
        self,
        tracer: trace.Tracer,
        parent: Context,
        run_id: str,
        span: SpanRow,
        *,
        with_content: bool,
        at: float | None = None,
    ) -> None:
        self._with_content = with_content
        self._attempts: list[AttemptRow] = []
        self._error_type: str | None = None
        name, attributes = _name_and_attributes(span, with_content)
        kind = trace.SpanKind.CLIENT if span.kind == "call" else trace.SpanKind.INTERNAL
        attributes = _sendable(attributes | {"clearcrew.run_id": run_id})
        self._span = tracer.start_span(name, parent, kind, attributes, start_time=_nanoseconds(at))
        # Only the ids, so that the context does not keep an ended span's content alive.
        self.context = trace.set_span_in_context(
            trace.NonRecordingSpan(self._span.get_span_context()), parent
        )

    def add_attempt(self, attempt: AttemptRow) -> None:
        """The attempt is read when the span ends, by when its row is complete."""
        self._attempts.append(attempt)

    def _add_failure_event(self, attempt: AttemptRow) -> None:
        self._error_type = attempt.status
        attributes = {
            "clearcrew.attempt": attempt.attempt,
            "error.type": attempt.status,
            "gen_ai.request.model": attempt.model,
            "http.response.status_code": attempt.http_status,
            "clearcrew.message": attempt.error if self._with_content else None,
        }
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

    def end(self, span: SpanRow, content: SpanContent | None, at: float | None = None) -> None:
        for attempt in self._attempts:
            if attempt.status not in ("ok", "running"):
                self._add_failure_event(attempt)
        name, attributes = _name_and_attributes(span, self._with_content, self._error_type)
        attributes |= {"clearcrew.status": span.status, "clearcrew.layer": span.layer}
        if span.kind == "call":
            attributes |= _usage_attributes(self._attempts)
        reason = _fit_text(span.reason) if self._with_content and span.reason else None
        if self._with_content and content and self._span.is_recording():
            attributes |= _content_attributes(span, content) | {"clearcrew.reason": reason}
        if span.status in ("failed", "crashed"):
            attributes["error.type"] = self._error_type or "_OTHER"
            self._span.set_status(trace.Status(trace.StatusCode.ERROR, reason))
        self._span.update_name(name)
        self._span.set_attributes(_sendable(attributes))
        self._span.end(_nanoseconds(at))


def _name_and_attributes(
    span: SpanRow, with_content: bool, error_type: str | None = None
) -> tuple[str, dict[str, Json]]:
    attributes: dict[str, Json] = {
        "clearcrew.span_id": span.span_id,
        "clearcrew.kind": span.kind,
        "clearcrew.task": span.task,
        "clearcrew.purpose": span.purpose,
        "gen_ai.agent.name": span.agent,
    }
    subject = span.agent if span.kind == "task" else span.name
    is_real_tool = span.digest or span.status == "skipped" or error_type == "tool-arguments"
    if span.kind == "tool" and not (with_content or is_real_tool):
        subject = None  # the model may have made the name up, from anything that it was told
    if subject and span.kind in _OPERATIONS:
        operation, key = _OPERATIONS[span.kind]
        attributes |= {"gen_ai.operation.name": operation, key: subject}
        return _fit_text(f"{operation} {subject}"), attributes
    # The names of these spans can quote the run's data.
    if span.kind in ("approval", "tool") or span.path.endswith("/output_file"):
        return span.kind, attributes | {"clearcrew.name": span.name if with_content else None}
    return _fit_text(f"{span.kind} {span.name}"), attributes


def _usage_attributes(attempts: Sequence[AttemptRow]) -> dict[str, Json]:
    """Failed attempts can be billed too. What no attempt reported stays unknown."""
    if not attempts:
        return {}
    last = attempts[-1]
    host = urlsplit(last.url or "").hostname
    prefix, slash, _ = (last.model or "").partition("/")
    usage = UsageSum()
    for attempt in attempts:
        usage.add(attempt)
    return {
        "gen_ai.provider.name": _PROVIDERS.get(prefix, prefix) if slash else _HOSTS.get(host or ""),
        "gen_ai.response.model": last.model if last.status == "ok" else None,
        "server.address": host,
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "clearcrew.usd": usage.usd,
    }


def _content_attributes(span: SpanRow, content: SpanContent) -> dict[str, Json]:
    request, output = _fit_text(content.request) or None, _fit_text(content.output) or None
    if span.kind == "tool":
        return {"gen_ai.tool.call.arguments": request, "gen_ai.tool.call.result": output}
    if span.kind != "call":
        return {"clearcrew.input": request, "clearcrew.output": output}
    return {
        "gen_ai.input.messages": _messages_json(_fit_messages(content.messages)),
        "gen_ai.output.messages": _messages_json([Message("assistant", content.output)] if output else []),
    }


def _fit_messages(messages: Sequence[Message]) -> list[Message]:
    """The persona, the task and the latest messages. In a session, earlier turns stand between the first two."""
    own = (position for position, message in enumerate(messages) if not is_from_earlier_turn(message))
    kept = set(itertools.islice(own, 2))
    others = [position for position in range(len(messages)) if position not in kept]
    kept.update(others[len(kept) - _MOST_MESSAGES :])
    return [messages[position] for position in sorted(kept)]


class _JsonText(str):
    """JSON whose strings are already cut to length."""


def _messages_json(messages: Sequence[Message]) -> _JsonText | None:
    shaped = [
        {"role": m.role, "parts": [{"type": "text", "content": _fit_text(m.transcript)}]} for m in messages
    ]
    return _JsonText(dumps(shaped)) if shaped else None


def _sendable(attributes: Mapping[str, Json]) -> dict[str, Json]:
    return {key: _sendable_value(value) for key, value in attributes.items() if value is not None}


def _sendable_value(value: Json) -> Json:
    if isinstance(value, _JsonText):
        return str(value)
    return _fit_text(value) if isinstance(value, str) else value


def _fit_text(text: str) -> str:
    """Protobuf refuses a lone surrogate, and the whole batch with it."""
    cut = text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
    return cut.encode(errors="replace").decode()


def _nanoseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1e9)
