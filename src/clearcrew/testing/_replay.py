"""A recorded run as a regression test."""

from __future__ import annotations

import os
from typing import Any

from clearcrew._runtime.config import journal_of, override_run
from clearcrew._runtime.opening import recorded_inputs
from clearcrew.journal._saved import open_saved


def replay(crew: Any, run: str | os.PathLike[str]) -> Any:
    """Go over a run again, with no network and no tool executed, and give its result.

    `run` is a file from `clearcrew save`, or a run in the journal. `crew` may also be a flow, or a function that uses
    `record()`. The first request that differs from the recorded one raises `RunChanged`.
    """
    is_file = isinstance(run, os.PathLike) or os.path.isfile(run)
    record = open_saved(run) if is_file else journal_of(getattr(crew, "journal", None))._find(str(run))
    with override_run(replays=record):
        return crew() if callable(crew) else crew.kickoff(recorded_inputs(record))
