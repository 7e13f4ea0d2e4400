"""What broke first in a run, and how that reached the answer."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Literal

from clearcrew._analysis.rules import RULES, RunIndex
from clearcrew._findings import Finding
from clearcrew._text import clip, format_list
from clearcrew.journal import JournalReader, RunReader, RunStatus, SpanKind, SpanRow, SpanStatus

FailureOutcome = Literal["passed up", "absorbed", "recovered"]

_OMISSIONS = "dropped-answer", "unused-output"  # they end a chain of causes, and begin none
_STATEMENTS: dict[RunStatus, str] = {
    "ok": "The run finished.",
    "degraded": "The run gave an answer, but something broke on the way.",
    "failed": "The run failed.",
    "queued": "The run waits for a server or worker{at}.",
    "cancelled": "The run was cancelled{at}.",
    "running": "The run is still going.",
    "paused": "The run waits for a person{at}. Answer with `clearcrew resolve {id}`, then resume it.",
    "interrupted": "The run was interrupted{at}. Go on with `clearcrew resume {id}`.",
    "crashed": "The run's process died{at}. Go on with `clearcrew resume {id}`.",
}


@dataclass(frozen=True, slots=True)
class ChainLink:
    """A span on the way from the origin to the answer."""

    span_id: str
    kind: SpanKind
    name: str
    agent: str | None
    task: str | None
    status: SpanStatus


@dataclass(frozen=True, slots=True)
class Diagnosis:
    run_id: str
    status: RunStatus
    statement: str  # how the run stands, in a sentence
    origin: Finding | None  # the first thing that broke and was not put right
    evidence: str | None  # what the origin's span asked and gave
    chain: list[ChainLink]
    outcome: FailureOutcome | None
    facts: list[Finding]  # those that still stand
    suspicions: list[Finding]
    recovered: list[Finding]  # the facts that a later try put right


def diagnose(record: RunReader) -> Diagnosis:
    run, status = RunIndex(record), record.status
    recorded = list(dict.fromkeys(record.findings))
    certain = [finding for finding in recorded if finding.certain]
    resolved = {f for f, row in zip(record.findings, record.finding_rows, strict=True) if row.resolved_by}
    recovered = [finding for finding in certain if finding in resolved]
    facts = [_with_tool_owner(run, finding) for finding in certain if finding not in resolved]
    suspicions = _suspicions(run, recorded)
    origin = _origin(facts, suspicions)
    evidence, chain = None, []
    outcome: FailureOutcome | None = "recovered" if recovered else None
    if origin and origin.span_id in record.by_id:
        span = record.by_id[origin.span_id]
        evidence = _evidence(record, span)
        chain = [ChainLink(s.span_id, s.kind, s.name, s.agent, s.task, s.status) for s in _chain(run, span)]
        outcome = _outcome(record, origin, span)
    statement = _statement(record, status, has_facts=bool(facts))
    return Diagnosis(
        record.run_id, status, statement, origin, evidence, chain, outcome, facts, suspicions, recovered
    )


def _suspicions(run: RunIndex, recorded: list[Finding]) -> list[Finding]:
    known = {(finding.code, finding.span_id) for finding in recorded}
    from_rules = [f for rule in RULES for f in rule(run) if (f.code, f.span_id) not in known]
    return [finding for finding in recorded if not finding.certain] + from_rules


def _origin(facts: list[Finding], suspicions: list[Finding]) -> Finding | None:
    """Facts are in the order in which they happened. Waste is the origin only if nothing broke."""
    causes = [fact for fact in facts if fact.code != "absorbed-failure"] or facts
    if causes:
        return min(causes, key=lambda fact: fact.code in _OMISSIONS)
    return suspicions[0] if suspicions else None


# Explaining the origin


def _with_tool_owner(run: RunIndex, finding: Finding) -> Finding:
    """If an agent called a tool that only a coworker has, the fix names that coworker."""
    span = run.record.by_id.get(finding.span_id)
    if finding.code != "tool-unavailable" or span is None:
        return finding
    owners = _tool_owners(run, span.name)
    if not owners or span.agent in owners:
        return finding
    fix = (
        f"{span.name} is a tool of {format_list(owners)}, not of {span.agent!r}. "
        "Send this work there, or give this agent the tool too."
    )
    return dataclasses.replace(finding, fix=fix)


def _tool_owners(run: RunIndex, tool: str) -> list[str]:
    spans = [span for span in run.record.spans if span.kind in ("task", "delegation", "decision")]
    working = {span.agent for span in spans if span.agent and tool in run.tools(span)}
    offered = {coworker.role for span in spans for coworker in run.coworkers(span) if tool in coworker.tools}
    return sorted(working | offered)


def _outcome(record: RunReader, origin: Finding, span: SpanRow) -> FailureOutcome | None:
    if not origin.certain or origin.code in _OMISSIONS:
        return None
    if any(above.status in ("ok", "degraded") for above in record.ancestors(span)):
        return "absorbed"
    return "passed up" if record.row.status == "failed" else None


def _chain(run: RunIndex, origin: SpanRow) -> list[SpanRow]:
    """Up to each task that holds the origin, and on through the tasks that read that task's output."""
    chain: list[SpanRow] = []
    for span in [origin, *run.record.ancestors(origin)]:
        chain.append(span)
        hand_off = run.graph.by_id.get(span.span_id)
        while hand_off:
            readers = [later for later in hand_off.receivers if later.span.parent_id == span.parent_id]
            if not readers:
                break
            hand_off = readers[-1]
            chain.append(hand_off.span)
    return chain


def _evidence(record: RunReader, span: SpanRow) -> str:
    has_request = span.kind in ("tool", "delegation")
    errors = [attempt.error for attempt in record.attempts_of[span.n] if attempt.error]
    texts = {}
    if has_request:
        texts["asked"] = record.text(span.request)
    texts["gave"] = record.text(span.output)
    if errors and span.kind != "tool":  # a tool's output already holds its error
        texts["error"] = errors[-1]
    if span.reason and not has_request:
        texts["note"] = span.reason
    labels: dict[str, str] = {}  # by text, so that a text that stands twice is shown once
    for label, text in texts.items():
        if text.strip():
            labels.setdefault(clip(text, 300), label)
    return "\n".join(f"{label}: {text}" for text, label in labels.items())


def _statement(record: RunReader, status: RunStatus, *, has_facts: bool) -> str:
    if status == "failed" and not has_facts:
        return f"The run failed: {clip(record.row.error or 'no reason is on record', 400)}"
    if status == "paused" and (question := _open_question(record)):
        how = f"Give it with `clearcrew resolve {record.run_id} --answer TEXT`, then resume the run."
        if record.row.attributes.turn:
            how = "The session's next message is the answer."
        return f"The run waits for the user's answer to {clip(record.text(question.request))!r}. {how}"
    if status == "queued" and (earlier := JournalReader(record).turn_ahead_of(record)):
        return (
            f"The run waits for an earlier turn of its session, {earlier.run_id}, which is {earlier.status}."
        )
    statement = _STATEMENTS[status].format(at=_stopping_place(record), id=record.run_id)
    if status == "queued" and record.row.error:
        statement += f" {clip(record.row.error, 400)}"
    return statement


def _open_question(record: RunReader) -> SpanRow | None:
    """The question that a run waits for, unless it waits for an approval too."""
    waiting = [span for span in record.spans if span.kind == "approval" and span.output is None]
    return waiting[0] if waiting and all(span.purpose == "question" for span in waiting) else None


def _stopping_place(record: RunReader) -> str:
    unfinished = [span for span in record.spans[1:] if span.status in ("running", "paused", "interrupted")]
    if not unfinished:
        return ""
    span = unfinished[-1]
    place = f" at the {span.kind} {span.name!r}"
    if span.task not in (None, span.name):
        place += f" of task {span.task!r}"
    return place
