"""What broke first in a run, and how that reached the answer."""

from __future__ import annotations

import dataclasses
from typing import Any

from clearcrew._analysis.case import Case
from clearcrew._analysis.rules import RULES
from clearcrew._findings import Finding
from clearcrew._text import clip, format_list
from clearcrew.journal import RunReader, SpanRow

_NEVER_DEGRADE = "unused-output", "tool-result"
_STATEMENTS = {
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


def doctor(record: RunReader) -> dict[str, Any]:
    """`facts` and `suspicions` still stand. What a later try put right is in `recovered`."""
    case, status = Case(record), record.status
    recorded = list(dict.fromkeys(record.findings))
    recovered = [f for f in recorded if f.certain and _was_put_right(case, f, status)]
    if status == "degraded" and len(recovered) == sum(f.certain for f in recorded):
        recovered = []  # the run knows better: one of them did lasting harm
    facts = [_with_holder(case, f) for f in recorded if f.certain and f not in recovered]
    suspicions = _suspicions(case, recorded)
    origin = _origin(facts, suspicions)
    span = record.by_id.get(origin.span_id) if origin else None
    return {
        "run_id": record.run_id,
        "status": status,
        "statement": _statement(case, status, explained=bool(facts)),
        "origin": dataclasses.asdict(origin) if origin else None,
        "evidence": _evidence(case, span) if span else None,
        "chain": [_link(link) for link in _chain(case, span)] if span else [],
        "outcome": _outcome(case, origin, span) if origin and span else "recovered" if recovered else None,
        "facts": list(map(dataclasses.asdict, facts)),
        "suspicions": list(map(dataclasses.asdict, suspicions)),
        "recovered": list(map(dataclasses.asdict, recovered)),
    }


def _suspicions(case: Case, recorded: list[Finding]) -> list[Finding]:
    known = {(finding.code, finding.span_id) for finding in recorded}
    found = [f for rule in RULES for f in rule(case) if (f.code, f.span_id) not in known]
    return [finding for finding in recorded if not finding.certain] + found


def _origin(facts: list[Finding], suspicions: list[Finding]) -> Finding | None:
    """Facts are in the order in which they happened. Waste is the origin only if nothing broke."""
    causes = [fact for fact in facts if fact.code != "absorbed-failure"]
    return (
        min(causes, key=lambda fact: fact.code == "unused-output") if causes else next(iter(suspicions), None)
    )


def _was_put_right(case: Case, finding: Finding, status: str) -> bool:
    span = case.record.by_id.get(finding.span_id)
    if span is None or finding.code in _NEVER_DEGRADE:
        return False
    if status == "ok":  # any other fact that still stood would have degraded it
        return True
    if any(_was_asked_again(case, above) for above in case.upwards(span)):
        return True
    later = [s for s in case.record.children[span.parent_id] if s.n > span.n]
    if finding.code == "context-overflow":
        return any(s.kind == "compaction" for s in later)
    next_turn = next((n for n, s in enumerate(later) if s.kind == "call"), len(later))
    return span.kind == "tool" and any(_mends(case, s, span, finding.code) for s in later[next_turn:])


def _was_asked_again(case: Case, span: SpanRow) -> bool:
    """A failed delegation was made good if its delegator finished and was not found to have absorbed it."""
    if span.kind != "delegation" or span.status != "failed" or not span.parent_id:
        return False
    return case.record.by_id[span.parent_id].status == "ok" and not any(
        f.code == "absorbed-failure" and f.span_id == span.parent_id and repr(span.name) in f.message
        for f in case.record.findings
    )


def _mends(case: Case, later: SpanRow, failed: SpanRow, code: str) -> bool:
    if later.kind not in ("tool", "delegation") or later.status != "ok":
        return False
    record = case.record
    if code == "tool-unavailable":  # any tool makes up for a wrong name, but not for one that is used up
        return not any(s.name == failed.name and s.digest for s in record.children[failed.parent_id])
    if code == "tool-arguments":
        return later.name == failed.name or (later.kind, failed.name) == ("delegation", "delegate")
    if code not in ("tool-error", "tool-timeout") or later.name != failed.name:
        return False
    return bool((record.data(failed) or {}).get("of_input")) or later.digest == failed.digest


def _with_holder(case: Case, finding: Finding) -> Finding:
    """If an agent reached for a tool that a coworker has, the fix can say who."""
    span = case.record.by_id.get(finding.span_id)
    if finding.code != "tool-unavailable" or span is None:
        return finding
    holders = _holders(case, span.name)
    if not holders or span.agent in holders:
        return finding
    fix = (
        f"{span.name} is a tool of {format_list(holders)}, not of {span.agent!r}. "
        "Send this work there, or give this agent the tool too."
    )
    return dataclasses.replace(finding, fix=fix)


def _holders(case: Case, tool: str) -> list[str]:
    agents = [span for span in case.record.spans if span.kind in ("task", "delegation", "decision")]
    at_work = {span.agent for span in agents if span.agent and tool in case.tools(span)}
    on_call = {coworker.role for span in agents for coworker in case.roster(span) if tool in coworker.tools}
    return sorted(at_work | on_call)


def _outcome(case: Case, origin: Finding, span: SpanRow) -> str | None:
    if not origin.certain or origin.code == "unused-output":
        return None
    if any(above.status in ("ok", "degraded") for above in list(case.upwards(span))[1:]):
        return "absorbed"
    return "passed up" if case.record.row.status == "failed" else None


def _chain(case: Case, origin: SpanRow) -> list[SpanRow]:
    """Up to each task that holds the origin, and on through the tasks that read its output."""
    works = {work.span.span_id: work for work in case.graph.hand_offs}
    chain: list[SpanRow] = []
    for span in case.upwards(origin):
        chain.append(span)
        work = works.get(span.span_id)
        while work and (readers := [r for r in work.receivers if r.span.parent_id == span.parent_id]):
            work = readers[-1]
            chain.append(work.span)
    return chain


def _link(span: SpanRow) -> dict[str, Any]:
    return {name: getattr(span, name) for name in ("span_id", "kind", "name", "agent", "task", "status")}


def _evidence(case: Case, span: SpanRow) -> str:
    record = case.record
    asked = {
        "tool": record.text(span.request),
        "delegation": record.text(span.request),
    }
    errors = [attempt.error for attempt in record.attempts_of[span.n] if attempt.error]
    lines = {
        "asked": asked.get(span.kind),
        "gave": case.output(span),
        "error": errors[-1] if errors and span.kind != "tool" else None,
        "note": span.reason if span.kind not in asked else None,
    }
    shown = {clip(text, 300): label for label, text in reversed(lines.items()) if text and text.strip()}
    return "\n".join(f"{label}: {text}" for text, label in reversed(shown.items()))


def _statement(case: Case, status: str, *, explained: bool) -> str:
    record = case.record
    stopped = [span for span in record.spans[1:] if span.status in ("running", "paused", "interrupted")]
    at = "".join(
        f" at the {s.kind} {s.name!r}" + (f" of task {s.task!r}" if s.task not in (None, s.name) else "")
        for s in stopped[-1:]
    )
    if status == "failed" and not explained:
        return f"The run failed: {clip(record.row.error or 'no reason is on record', 400)}"
    why = f" {clip(record.row.error, 400)}" if status == "queued" and record.row.error else ""
    return _STATEMENTS.get(status, "").format(at=at, id=record.run_id) + why
