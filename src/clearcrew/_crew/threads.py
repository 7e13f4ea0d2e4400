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


class Thread(NamedTuple):
    ref: ThreadRef
    messages: list[ThreadMessage]
    has_summary: bool


async def load_thread(
    step: Scope, history: History, read: Callable[[], tuple[list[ThreadMessage], int, Sequence[str]]]
) -> Thread:
    """`read` gives the messages, the last turn that their summary covers, and the stand-ins for redacted text."""
    saved: list[ThreadMessage] = []

    def save() -> StepResult:
        messages, covers, stand_ins = read()
        ref = history.save(messages, covers)
        saved.extend(step.run.writer.read().thread(ref))
        step.span.reason = format_count(ref.length, "message")
        return StepResult(
            "", {"thread": ref, "covers": covers} | ({"stand_ins": stand_ins} if stand_ins else {})
        )

    _, data = await run_step(step, StepRequest(""), lambda: in_thread(save))
    ref = ThreadRef(*data["thread"])
    step.run.writer.use_thread(ref.thread)
    note_stand_ins(step.run, data.get("stand_ins", ()))
    return Thread(ref, saved or step.run.writer.read().thread(ref), bool(data["covers"]))
