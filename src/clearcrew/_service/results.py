"""How a run stands and what it gave, from the journal alone."""

from __future__ import annotations

import asyncio
import dataclasses
import time
from typing import Any, cast

from clearcrew._crew.outputs import CrewOutput, TaskOutput, output_to_json, to_json_value
from clearcrew._json import Json
from clearcrew._runtime.budget import Budget, UsageTracker
from clearcrew._threads import in_thread
from clearcrew.errors import BudgetExceeded, RunFailed, RunPaused
from clearcrew.flow._codec import decode, encode, is_lost
from clearcrew.journal import ACTIVE, FINISHED, RunReader, cancel_run, pending_questions, queue_entry

_LIMITS = "budget", "loop", "depth-limit"
_STOPPING_SECONDS = 10


def encode_result(value: Any, ran: Any) -> Json:
    """A result twice over: as plain JSON, and with its types for a program that has the same classes."""
    report = output_to_json(ran._to_output(value))
    kept = {name: report[name] for name in ("raw", "value", "tasks", "skipped", "token_usage")}
    if not isinstance(value, CrewOutput):
        return {
            "report": kept | {"value": None if isinstance(value, str) else to_json_value(value)},
            "typed": encode(value),
        }
    outputs = [dataclasses.replace(output, messages=[]) for output in value.tasks_output]
    typed = encode(dataclasses.replace(value, tasks_output=outputs))
    return {"report": kept, "typed": typed, "values": encode([output._value for output in outputs])}


def status_of(record: RunReader) -> str:
    """To whoever submitted a run, one that is between two workers is queued again."""
    is_between = record.status in ("interrupted", "crashed") and queue_entry(record)
    return "queued" if is_between else record.row.status


def state_of(record: RunReader) -> dict[str, Any]:
    status = status_of(record)
    state: dict[str, Any] = {"run_id": record.run_id, "status": status, "raw": None, "value": None}
    state |= {"tasks": {output.name: output.raw for output in _outputs(record)}, "skipped": []}
    if status in FINISHED:
        state |= _kept(record).get("report") or output_to_json(_from_spans(record))
    return (
        {"token_usage": None}
        | state
        | {
            "error": None if status == "paused" else record.row.error,
            "waiting": [question.to_dict() for question in pending_questions(record)]
            if status == "paused"
            else [],
            "findings": [dataclasses.asdict(finding) for finding in record.findings],
        }
    )


def result_of(record: RunReader) -> Any:
    """What `kickoff` would have returned or raised."""
    if record.row.status not in FINISHED:
        raise stop_of(record)
    kept = _kept(record)
    if not kept or is_lost(kept["typed"]):
        return _from_spans(record)
    result = decode(kept["typed"])
    if "values" in kept and not is_lost(kept["values"]):
        for output, value in zip(result.tasks_output, decode(kept["values"]), strict=True):
            output._value = value
    return result


def stop_of(record: RunReader) -> RunFailed | RunPaused:
    status, findings = record.status, record.findings
    is_limit = status == "failed" and any(f.certain and f.code in _LIMITS for f in findings[-1:])
    kind = RunPaused if status == "paused" else BudgetExceeded if is_limit else RunFailed
    message = record.row.error if status in ("paused", "failed") else None
    return kind(
        message or f"Run {record.run_id} has no answer: it is {status}.",
        record.run_id,
        findings,
        _outputs(record),
    )


def _kept(record: RunReader) -> dict[str, Json]:
    return (record.data(record.spans[0]) if record.spans else None) or {}


def _from_spans(record: RunReader) -> CrewOutput:
    """Without its types, for a run that no server or worker finished."""
    meter, status = UsageTracker(Budget(), "the run"), cast(Any, record.row.status)
    meter.charge([attempt for call in record.calls for attempt in record.attempts_of[call.n]])
    return CrewOutput(
        raw=record.output,
        tasks_output=_outputs(record),
        token_usage=meter.usage,
        run_id=record.run_id,
        status=status,
        findings=record.findings,
        skipped=[span.name for span in record.spans if span.kind == "task" and span.status == "skipped"],
    )


def _outputs(record: RunReader) -> list[TaskOutput]:
    top = record.children[record.spans[0].span_id] if record.spans else []
    done = (span for span in top if span.kind == "task" and span.status == "ok")
    return [TaskOutput(name=span.name, raw=record.text(span.output), agent=span.agent or "") for span in done]


def reread(record: RunReader) -> RunReader:
    return record.reload()


def is_in_hand(record: RunReader) -> bool:
    """Whether the run will go further with nobody's help."""
    if record.row.status not in (*ACTIVE, "paused"):
        return False
    entry = queue_entry(record)
    if (entry and (entry.cancelled or record.row.status != "paused")) or record.status == "running":
        return True
    return reread(record).row != record.row  # it changed while we looked, so look again


async def settled(record: RunReader, seconds: float | None = None) -> RunReader:
    """The run once it has ended or paused, or as it stands after `seconds`."""
    began = time.monotonic()
    while await in_thread(is_in_hand, record):
        waited = time.monotonic() - began
        if seconds is not None and waited >= seconds:
            break
        await asyncio.sleep(min(0.02 + waited / 10, 0.5))
        record = await in_thread(reread, record)
    return record


async def cancel(record: RunReader) -> RunReader:
    """The run once it has stopped. If its worker does not answer, it is cancelled when another takes it over."""
    await in_thread(cancel_run, record)
    return await settled(await in_thread(reread, record), _STOPPING_SECONDS)
