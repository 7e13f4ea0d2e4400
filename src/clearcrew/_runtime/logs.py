"""A run as JSON log records, through the `clearcrew` logger. They hold no prompt, reply or result."""

from __future__ import annotations

import logging

from clearcrew._json import Json, dumps
from clearcrew._runtime.config import Listener, Signal
from clearcrew._text import trace_id

logger = logging.getLogger("clearcrew")
_SPAN_FIELDS = "span_id", "parent_id", "layer", "kind", "agent", "task", "depth", "status", "ms"
_ATTEMPT_FIELDS = "attempt", "status", "model", "http_status", "input_tokens", "output_tokens", "usd", "ms"
_LAYERS = {
    "call": "provider",
    "tool": "tool",
    "code": "tool",
    "callback": "tool",
    "task": "agent",
    "batch": "agent",
}


def log_watcher() -> Listener | None:
    return _log if logger.isEnabledFor(logging.INFO) else None


def _log(signal: Signal) -> None:
    what, run_id, span, detail, _ = signal
    if what not in ("start", "end", "attempt", "finding"):
        return
    fields: dict[str, Json] = {"event": what, "trace_id": trace_id(run_id), "run_id": run_id}
    fields |= {name: getattr(span, name) for name in _SPAN_FIELDS}
    fields["layer"] = span.layer or _LAYERS.get(span.kind, "orchestration")
    if span.kind == "tool":
        fields["tool"] = span.name
    if what == "attempt":
        fields |= {name: getattr(detail, name) for name in _ATTEMPT_FIELDS}
    elif what == "finding":
        fields |= {"layer": detail.layer, "code": detail.code, "certain": detail.certain}
    is_trouble = what == "finding" or fields["status"] not in ("running", "ok", "skipped")
    logger.log(
        logging.WARNING if is_trouble else logging.INFO, "%s", dumps(fields), extra={"clearcrew": fields}
    )
