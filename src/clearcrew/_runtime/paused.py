"""What the caller is told when a run pauses."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from clearcrew._runtime.activity import LinkedPause
from clearcrew._runtime.approvals import Pause
from clearcrew._runtime.questions import question_for_user
from clearcrew._runtime.scope import Scope
from clearcrew.errors import RunPaused

_ANSWERS = {
    "approval": "--approve or --deny",
    "doubt": "--happened RESULT or --retry",
    "answer": "--answer TEXT",
}


@contextlib.contextmanager
def raise_run_paused(root: Scope) -> Iterator[None]:
    run = root.run
    try:
        yield
    except Pause as pause:
        answers = _ANSWERS[pause.waits_for]
        then = "" if run.control else ", then resume the run"
        message = f"{pause}\n  Answer with `clearcrew resolve {run.id}` and {answers}{then}."
        if isinstance(pause, LinkedPause):
            message = f"{pause}\n  See why, and answer, with `clearcrew resolve {run.id}`{then}."
        elif pause.waits_for == "answer" and run.writer.row.attributes.turn is not None:
            message = f"{pause}\n  The session's next message is the answer."
        paused = RunPaused(message, run.id, root.findings, run.outputs)
        paused.question = question_for_user(run)
        raise paused from None
