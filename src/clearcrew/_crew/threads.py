"""The step that fixes which earlier messages a run sees, so that a resumed run sees the same."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.stand_ins import note_stand_ins
from clearcrew._runtime.step import run_step
from clearcrew._text import format_count
from clearcrew._threads import in_thread
from clearcrew._types import StepResult
from clearcrew.journal import History, ThreadMessage, ThreadRef


class Reading(NamedTuple):
    """What the earlier turns amount to."""

    messages: list[ThreadMessage]
    covers: int  # the last turn in their summary, or 0
    stand_ins: Sequence[str] = ()  # for redacted text
    is_too_long: bool = False  # the last turn did not fit the model or the budget


class Thread(NamedTuple):
    ref: ThreadRef
    messages: list[ThreadMessage]
    has_summary: bool
    is_too_long: bool


async def load_thread(step: Scope, history: History, read: Callable[[], Reading]) -> Thread:
    run, saved = step.run, list[ThreadMessage]()

    def save() -> StepResult:
        reading = read()
        ref = history.save(reading.messages, reading.covers)
        saved.extend(run.writer.read().thread(ref))
        step.span.reason = format_count(ref.length, "message")
        facts = {name: value for name, value in reading._asdict().items() if value and name != "messages"}
        return StepResult("", {"thread": ref} | facts)

    _, data = await run_step(step, StepRequest(""), lambda: in_thread(save))
    ref = ThreadRef(*data["thread"])
    run.writer.use_thread(ref.thread)
    note_stand_ins(run, data.get("stand_ins", ()))
    return Thread(ref, saved or run.writer.read().thread(ref), "covers" in data, "is_too_long" in data)
