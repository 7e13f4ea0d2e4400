"""A run as a tree, with usage summed up each branch."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from clearcrew._findings import Finding
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.journal import AttemptRow, RunReader, SpanRow

N = TypeVar("N", int, float)
_USAGE = "input_tokens", "output_tokens", "usd"


def known_sum(values: Iterable[N | None]) -> N | None:
    """None if nothing is known, never 0."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def tree(record: RunReader) -> dict[str, Any]:
    findings = defaultdict(list)
    for finding in record.findings:
        findings[finding.span_id].append(finding)
    [root] = record.snapshot().children[None]
    head = {"run_id": record.run_id, "status": record.status, "ms": record.row.ms, "error": record.row.error}
    return _branch(record, root, findings, record.status) | head | {"output": record.output}


def _branch(
    record: RunReader, span: SpanRow, findings: dict[str, list[Finding]], run_status: str
) -> dict[str, Any]:
    children = [_branch(record, child, findings, run_status) for child in record.children[span.span_id]]
    attempts = [_attempt(attempt) for attempt in record.attempts_of[span.n]]
    is_call = span.kind == "call"
    shown = "span_id", "path", "kind", "name", "agent", "task", "depth", "reason", "call", "purpose", "ms"
    return {
        **{name: getattr(span, name) for name in shown},
        "status": "unfinished" if span.status == "running" != run_status else span.status,
        "calls": len(attempts) * is_call + sum(child["calls"] for child in children),
        **{name: known_sum(part[name] for part in attempts + children) for name in _USAGE},
        "arguments": record.text(span.request) if span.kind == "tool" else None,
        "attempts": attempts,
        "findings": [dataclasses.asdict(finding) for finding in findings[span.span_id]],
        "children": children,
    }


def _attempt(attempt: AttemptRow) -> dict[str, Any]:
    return {
        name: getattr(attempt, name)
        for name in ("attempt", "model", "status", "error", "repairs", "ms", *_USAGE)
    }


def calls_of(record: RunReader, who: str, number: int | None = None) -> list[SpanRow]:
    """The calls of an agent or a task, by its name or a part that fits only one."""
    calls = record.calls
    agents = list(dict.fromkeys(call.agent or "code" for call in calls))
    tasks = list(dict.fromkeys(call.task for call in calls if call.task))
    wanted = who.casefold()
    exact = [name for name in agents + tasks if name.casefold() == wanted]
    fitting = (
        exact[:1]
        or [a for a in agents if wanted in a.casefold()]
        or [t for t in tasks if wanted in t.casefold()]
    )
    if len(fitting) != 1:
        if fitting:
            raise SetupError(f"{who!r} could be {format_list(fitting)}. Give more of the name.")
        raise SetupError(
            f"{who!r} made no call in this run. Those who did: {format_list(agents)}.{suggest(who, agents)}"
        )
    theirs = [
        call
        for call in calls
        if fitting[0] == ((call.agent or "code") if fitting[0] in agents else call.task)
    ]
    chosen = [call for call in theirs if number in (None, call.call)]
    if not chosen:
        raise SetupError(
            f"{fitting[0]!r} has no call {number}: its calls run from {theirs[0].call} to {theirs[-1].call}."
        )
    return chosen
