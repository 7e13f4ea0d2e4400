"""A submitted run's state and result, read from the journal alone, and waiting for the run to end."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import time
from typing import Any, Literal, cast

from pydantic import BaseModel, ConfigDict, Field

from clearcrew._crew.outputs import CrewOutput, TaskOutput, output_to_json, to_json_value
from clearcrew._findings import Finding
from clearcrew._json import Json
from clearcrew._runtime.budget import Budget, UsageTracker
from clearcrew._runtime.config import Runnable
from clearcrew._threads import in_thread
from clearcrew._types import UsageMetrics
from clearcrew._values import TAG, Unrecordable, decode, round_trip
from clearcrew.errors import BudgetExceeded, RunFailed, RunPaused, SetupError
from clearcrew.journal import (
    ACTIVE,
    FINISHED,
    PendingQuestion,
    RunReader,
    SpanRow,
    cancel_with_linked_runs,
    pending_questions,
    queue_entry,
)

DecisionName = Literal["approve", "edit", "deny", "happened", "retry", "answer"]
Status = Literal["queued", "running", "paused", "ok", "degraded", "failed", "cancelled", "interrupted"]

_REPORT_FIELDS = "raw", "value", "tasks", "skipped", "token_usage"
_LIMIT_CODES = "budget", "loop", "depth-limit"
_CANCEL_SECONDS = 10
_UNRECORDED = "unrecorded"  # the tag of a result that the codec refused


class QuestionState(BaseModel):
    """An approval or a question to the user that has no answer yet, or a side effect that is in doubt."""

    model_config = ConfigDict(title="Question")

    run_id: str = Field(description="The ID of the run that waits.")
    span_id: str = Field(description="The question's ID.")
    waits_for: Literal["approval", "doubt", "answer"] = Field(
        alias="for",
        description="Whether the run needs an approval, to know if a side effect happened, or the user's answer.",
    )
    name: str = Field(description="The name of the tool, step or task in question.")
    agent: str | None = Field(description="The role of the agent that was working, if any.")
    task: str | None = Field(description="The name of the task that was running, if any.")
    request: str = Field(description="The question's text, or what to decide on, such as a tool's arguments.")
    decisions: list[DecisionName] = Field(description="The decisions that this question accepts.")
    asked_at: str = Field(description="When the question was asked, in ISO 8601.")
    expires_at: str | None = Field(description="When the question expires, if it does.")
    session: str | None = Field(description="The run's session.")
    metadata: dict[str, Any] = Field(description="The run's metadata.")


class RunState(BaseModel):
    """A submitted run's status, and its result so far."""

    model_config = ConfigDict(title="Run")

    run_id: str = Field(description="The run's ID.")
    status: Status = Field(description="The run has an answer if its status is ok or degraded.")
    session: str | None = Field(description="The session that the run was started with.")
    metadata: dict[str, Any] = Field(description="The metadata that the run was started with.")
    raw: str | None = Field(description="The answer as text, once the status is ok or degraded.")
    value: Any = Field(description="The typed result, if there is one.")
    tasks: dict[str, str] = Field(description="The output of each finished task, by the task's name.")
    skipped: list[str] = Field(description="The names of the tasks that were not run.")
    token_usage: UsageMetrics | None = Field(description="The usage, once the status is ok or degraded.")
    error: str | None = Field(description="Why the run failed, or why it was put back in the queue.")
    waiting: list[QuestionState] = Field(description="What a paused run needs a person to decide.")
    findings: list[Finding] = Field(description="What went wrong in the run.")

    @property
    def question(self) -> str:
        """What a paused run asks the user, whose next message answers all of it."""
        return "\n\n".join(each.request for each in self.waiting if each.waits_for == "answer")

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True)


# State


def read_status(record: RunReader) -> Status:
    """The status that a submitter sees, to whom a run that is between two workers is queued."""
    if record.status in ("interrupted", "crashed") and queue_entry(record):
        return "queued"
    return cast(Status, record.row.status)


def read_state(record: RunReader) -> RunState:
    status = read_status(record)
    if status in FINISHED:
        report = _stored_result(record).get("report") or output_to_json(_output_from_spans(record))
    else:
        tasks = {output.name: output.raw for output in _task_outputs(record)}
        report = {"raw": None, "value": None, "tasks": tasks, "skipped": [], "token_usage": None}
    is_paused = status == "paused"
    questions = pending_questions(record) if is_paused else []
    metadata = json.loads(record.row.metadata or "{}")
    whose: dict[str, Any] = {"run_id": record.run_id, "session": record.row.session, "metadata": metadata}
    return RunState(
        **whose,
        status=status,
        **{name: report[name] for name in _REPORT_FIELDS},
        error=None if is_paused else record.row.error,
        waiting=[QuestionState(**question.to_dict(), **whose) for question in questions],
        findings=record.findings,
    )


# Results


def encode_result(value: Any, ran: Runnable) -> Json:
    """What to store of the value that `ran.kickoff` returned.

    "report" is plain JSON, for any reader. "typed" keeps the types, for a program that has the same classes.
    """
    as_json = output_to_json(ran._to_output(value))
    report = {name: as_json[name] for name in _REPORT_FIELDS}
    if isinstance(value, CrewOutput):
        outputs = [dataclasses.replace(output, messages=[]) for output in value.tasks_output]
        value = dataclasses.replace(value, tasks_output=outputs)
    else:
        report["value"] = None if isinstance(value, str) else to_json_value(value)
    try:
        typed, _ = round_trip(value)
    except Unrecordable:
        typed = {TAG: _UNRECORDED}
    return {"report": report, "typed": typed}


def read_result(record: RunReader) -> Any:
    """Return or raise what `kickoff` would have."""
    if record.row.status not in FINISHED:
        raise kickoff_error(record)
    stored = _stored_result(record)
    if not stored:
        return _output_from_spans(record)
    if isinstance(stored["typed"], dict) and stored["typed"].get(TAG) == _UNRECORDED:
        raise SetupError(
            f"Run {record.run_id} has ended, but its result is an object that the journal cannot hold. "
            "`Cluster.get` gives its text. Return data, such as a dict or a pydantic model."
        )
    return decode(stored["typed"])


def kickoff_error(record: RunReader) -> RunFailed | RunPaused:
    """What `kickoff` would have raised, for a run that has no answer."""
    status, findings = record.status, record.findings
    error_type: type[RunFailed | RunPaused] = RunFailed
    if status == "paused":
        error_type = RunPaused
    elif status == "failed" and findings and findings[-1].certain and findings[-1].code in _LIMIT_CODES:
        error_type = BudgetExceeded
    message = f"Run {record.run_id} has no answer: it is {status}."
    if status in ("paused", "failed") and record.row.error:
        message = record.row.error
    error = error_type(message, record.run_id, findings, _task_outputs(record))
    if isinstance(error, RunPaused):
        error.question = PendingQuestion.text_for_user(pending_questions(record))
    return error


def _stored_result(record: RunReader) -> dict[str, Json]:
    """What `encode_result` gave. It is empty for a run that no server or worker finished."""
    if not record.spans:
        return {}
    return record.data(record.spans[0]) or {}


def _output_from_spans(record: RunReader) -> CrewOutput:
    """A finished run's result, without its typed values."""
    tracker = UsageTracker(Budget(), "the run")
    tracker.charge([attempt for call in record.calls for attempt in record.attempts_of[call.n]])
    return CrewOutput(
        raw=record.output,
        tasks_output=_task_outputs(record),
        token_usage=tracker.usage,
        run_id=record.run_id,
        status="degraded" if record.row.status == "degraded" else "ok",
        findings=record.findings,
        skipped=[span.name for span in record.spans if span.kind == "task" and span.status == "skipped"],
    )


def _task_outputs(record: RunReader) -> list[TaskOutput]:
    if not record.spans:
        return []
    return [
        TaskOutput(name=span.name, raw=record.text(span.output), agent=span.agent or "")
        for span in record.children[record.spans[0].span_id]
        if has_output_to_show(record, span)
    ]


def has_output_to_show(record: RunReader, span: SpanRow) -> bool:
    """A task's output is held while the manager may still send it back."""
    if span.kind != "task" or span.status != "ok":
        return False
    data = None if record.row.status in FINISHED else record.data(span)
    return not (isinstance(data, dict) and data.get("held") is True)


# Waiting


def is_in_progress(record: RunReader) -> bool:
    """Whether the run's status will change without a person's help."""
    if record.row.status not in (*ACTIVE, "paused"):
        return False
    entry = queue_entry(record)
    if entry and (entry.cancelled or record.row.status != "paused"):
        return True
    if record.status == "running":
        return True
    # If the run changed between the reads above, they may not agree, so the caller must look again.
    return record.reload().row != record.row


async def wait_until_settled(record: RunReader, seconds: float | None = None) -> RunReader:
    """Return the run once it has ended or paused, or as it stands after `seconds`."""
    began = time.monotonic()
    while await in_thread(is_in_progress, record):
        waited = time.monotonic() - began
        if seconds is not None and waited >= seconds:
            break
        await asyncio.sleep(min(0.02 + waited / 10, 0.5))
        record = await in_thread(record.reload)
    return record


async def cancel_and_wait(record: RunReader) -> RunReader:
    """Return the run once it has stopped. If its worker is silent, the next worker to get it cancels it."""
    await in_thread(cancel_with_linked_runs, record)
    return await wait_until_settled(await in_thread(record.reload), _CANCEL_SECONDS)
