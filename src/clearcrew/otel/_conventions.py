"""How a run's spans are said in OpenTelemetry's GenAI conventions. Those still change, so every string is here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.context import Context

from clearcrew import __version__
from clearcrew._findings import Finding
from clearcrew._json import Json, dumps
from clearcrew._runtime.events import SpanContent
from clearcrew._types import Message
from clearcrew.journal import AttemptRow, SpanRow

_LONGEST_TEXT = 16_000
_MOST_MESSAGES = 64
_USAGE = {
    "gen_ai.usage.input_tokens": "input_tokens",
    "gen_ai.usage.output_tokens": "output_tokens",
    "gen_ai.usage.cache_read.input_tokens": "cached_tokens",
    "clearcrew.usd": "usd",
}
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


def tracer_of(provider: trace.TracerProvider | None) -> trace.Tracer:
    return trace.get_tracer("clearcrew", __version__, provider)


def end_of(row: SpanRow | AttemptRow) -> float:
    return row.started + (row.ms or 0) / 1000


class Traced:
    """One span on its way to a tracer. Times are in seconds since the epoch, and None means now."""

    def __init__(
        self,
        tracer: trace.Tracer,
        above: Context,
        run_id: str,
        span: SpanRow,
        *,
        content: bool,
        at: float | None = None,
    ) -> None:
        self._content = content
        self._attempts: list[AttemptRow] = []
        self._cause: str | None = None
        name, attributes = _identity(span, content)
        kind = trace.SpanKind.CLIENT if span.kind == "call" else trace.SpanKind.INTERNAL
        attributes = _clean(attributes | {"clearcrew.run_id": run_id})
        self._span = tracer.start_span(name, above, kind, attributes, start_time=_nanoseconds(at))
        # Only the ids, so that the context does not keep an ended span's content alive.
        self.context = trace.set_span_in_context(trace.NonRecordingSpan(self._span.get_span_context()), above)

    def attempted(self, attempt: AttemptRow) -> None:
        """It is read when the span ends, by when its row is complete."""
        self._attempts.append(attempt)

    def _failed(self, attempt: AttemptRow) -> None:
        self._cause = attempt.status
        attributes = {
            "clearcrew.attempt": attempt.attempt,
            "error.type": attempt.status,
            "gen_ai.request.model": attempt.model,
            "http.response.status_code": attempt.http_status,
            "clearcrew.message": attempt.error if self._content else None,
        }
        self._span.add_event("clearcrew.failed_attempt", _clean(attributes), _nanoseconds(end_of(attempt)))

    def found(self, finding: Finding, at: float | None = None) -> None:
        self._cause = self._cause or finding.code
        attributes = {
            "clearcrew.code": finding.code,
            "clearcrew.layer": finding.layer,
            "clearcrew.certain": finding.certain,
            "clearcrew.span_id": finding.span_id,
        }
        if self._content:
            attributes |= {"clearcrew.message": finding.message, "clearcrew.fix": finding.fix}
        self._span.add_event("clearcrew.finding", _clean(attributes), _nanoseconds(at))

    def end(self, span: SpanRow, said: SpanContent | None, at: float | None = None) -> None:
        for attempt in self._attempts:
            if attempt.status not in ("ok", "running"):
                self._failed(attempt)
        name, attributes = _identity(span, self._content)
        attributes |= {"clearcrew.status": span.status, "clearcrew.layer": span.layer}
        if span.kind == "call":
            attributes |= _usage(self._attempts)
        reason = _text(span.reason) if self._content and span.reason else None
        if self._content and said and self._span.is_recording():
            attributes |= _said(span, said) | {"clearcrew.reason": reason}
        if span.status in ("failed", "crashed"):
            attributes["error.type"] = self._cause or "_OTHER"
            self._span.set_status(trace.Status(trace.StatusCode.ERROR, reason))
        self._span.update_name(name)
        self._span.set_attributes(_clean(attributes))
        self._span.end(_nanoseconds(at))


def _identity(span: SpanRow, content: bool) -> tuple[str, dict[str, Json]]:
    attributes: dict[str, Json] = {
        "clearcrew.span_id": span.span_id,
        "clearcrew.kind": span.kind,
        "clearcrew.task": span.task,
        "clearcrew.purpose": span.purpose,
        "gen_ai.agent.name": span.agent,
    }
    subject = span.agent if span.kind == "task" else span.name
    if subject and span.kind in _OPERATIONS:
        operation, key = _OPERATIONS[span.kind]
        return _text(f"{operation} {subject}"), attributes | {
            "gen_ai.operation.name": operation,
            key: subject,
        }
    if span.kind == "approval" or span.path.endswith("/output_file"):  # these names can quote the run's data
        return span.kind, attributes | {"clearcrew.name": span.name if content else None}
    return _text(f"{span.kind} {span.name}"), attributes


def _usage(attempts: Sequence[AttemptRow]) -> dict[str, Json]:
    """Failed attempts can be billed too. What no attempt reported stays unknown."""
    if not attempts:
        return {}
    last = attempts[-1]
    host = urlsplit(last.url or "").hostname
    prefix, slash, _ = (last.model or "").partition("/")
    attributes: dict[str, Json] = {
        "gen_ai.provider.name": _PROVIDERS.get(prefix, prefix) if slash else _HOSTS.get(host or ""),
        "gen_ai.response.model": last.model if last.status == "ok" else None,
        "server.address": host,
    }
    for key, field in _USAGE.items():
        if known := [value for attempt in attempts if (value := getattr(attempt, field)) is not None]:
            attributes[key] = sum(known)
    return attributes


def _said(span: SpanRow, said: SpanContent) -> dict[str, Json]:
    request, output = _text(said.request) or None, _text(said.output) or None
    if span.kind == "tool":
        return {"gen_ai.tool.call.arguments": request, "gen_ai.tool.call.result": output}
    if span.kind != "call":
        return {"clearcrew.input": request, "clearcrew.output": output}
    kept = [*said.messages[:2], *said.messages[2:][2 - _MOST_MESSAGES :]]  # the role, the task and the latest
    return {
        "gen_ai.input.messages": _messages(kept),
        "gen_ai.output.messages": _messages([Message("assistant", said.output)] if output else []),
    }


class _Document(str):
    """JSON whose strings are already cut to length."""


def _messages(messages: Sequence[Message]) -> _Document | None:
    shaped = [{"role": m.role, "parts": [{"type": "text", "content": _text(m.transcript)}]} for m in messages]
    return _Document(dumps(shaped)) if shaped else None


def _clean(attributes: Mapping[str, Json]) -> dict[str, Json]:
    return {key: _value(value) for key, value in attributes.items() if value is not None}


def _value(value: Json) -> Json:
    if isinstance(value, _Document):
        return str(value)
    return _text(value) if isinstance(value, str) else value


def _text(text: str) -> str:
    """Protobuf refuses a lone surrogate, and the whole batch with it."""
    cut = text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
    return cut.encode(errors="replace").decode()


def _nanoseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1e9)
