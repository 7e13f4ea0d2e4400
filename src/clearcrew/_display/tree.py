"""A run as a tree, with usage summed up each branch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from clearcrew._display.usage import sum_usage
from clearcrew._findings import Finding
from clearcrew.journal import RunReader, RunStatus, SpanKind, SpanRow


@dataclass(frozen=True, slots=True)
class AttemptSummary:
    attempt: int
    model: str | None
    status: str
    error: str | None
    repairs: str | None
    ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    usd: float | None


@dataclass(slots=True)
class SpanNode:
    """A span with everything under it. Calls, tokens and dollars include those of its descendants."""

    span_id: str
    path: str
    kind: SpanKind
    name: str
    agent: str | None
    task: str | None
    depth: int
    reason: str | None
    call: int | None
    purpose: str | None
    ms: float | None
    status: str  # the span's status, or "unfinished" if the run stopped while the span was running
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    usd: float | None
    arguments: str | None  # of a tool call, or the words of a question to the user
    attempts: list[AttemptSummary]
    findings: list[Finding]
    children: list[SpanNode]


def build_tree(record: RunReader) -> SpanNode:
    """The root, which has the status and the duration of the run."""
    findings = defaultdict(list)
    for finding in record.findings:
        findings[finding.span_id].append(finding)
    [root_span] = record.snapshot().children[None]
    status = record.status
    root = _build_node(record, root_span, findings, status)
    root.status, root.ms = status, record.row.ms
    return root


def _build_node(
    record: RunReader, span: SpanRow, findings: Mapping[str, list[Finding]], run_status: RunStatus
) -> SpanNode:
    usage = sum_usage(record, [span, *record.descendants(span)])
    is_abandoned = span.status == "running" and run_status != "running"
    attempts = [
        AttemptSummary(
            a.attempt, a.model, a.status, a.error, a.repairs, a.ms, a.input_tokens, a.output_tokens, a.usd
        )
        for a in record.attempts_of[span.n]
    ]
    return SpanNode(
        span_id=span.span_id,
        path=span.path,
        kind=span.kind,
        name=span.name,
        agent=span.agent,
        task=span.task,
        depth=span.depth,
        reason=span.reason,
        call=span.call,
        purpose=span.purpose,
        ms=span.ms,
        status="unfinished" if is_abandoned else span.status,
        calls=usage.calls,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        usd=usage.usd,
        arguments=record.text(span.request) if span.kind == "tool" or span.purpose == "question" else None,
        attempts=attempts,
        findings=findings.get(span.span_id, []),
        children=[
            _build_node(record, child, findings, run_status) for child in record.children[span.span_id]
        ],
    )
