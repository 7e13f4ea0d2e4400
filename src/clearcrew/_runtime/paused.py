"""What the caller is told when a run pauses."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from clearcrew._runtime.activity import LinkedPause
from clearcrew._runtime.approvals import Pause
from clearcrew._runtime.scope import Scope
from clearcrew.errors import RunPaused


@contextlib.contextmanager
def raise_run_paused(root: Scope) -> Iterator[None]:
    run = root.run
    try:
        yield
    except Pause as pause:
        answers = "--happened RESULT or --retry" if pause.waits_for == "doubt" else "--approve or --deny"
        then = "" if run.control else ", then resume the run"
        message = f"{pause}\n  Answer with `clearcrew resolve {run.id}` and {answers}{then}."
        if isinstance(pause, LinkedPause):
            message = f"{pause}\n  See why, and answer, with `clearcrew resolve {run.id}`{then}."
        raise RunPaused(message, run.id, root.findings, run.outputs) from None
