"""A recorded run as a regression test."""

from __future__ import annotations

import os
from typing import Any

from clearcrew._runtime.config import replay_of, resolve_journal
from clearcrew.journal import JournalReader, open_saved_run


def replay(crew: Any, run: str | os.PathLike[str]) -> Any:
    """Go over a run again, with no network and no tool executed, and give its result.

    `run` is a file from `clearcrew save`, or a run in the journal. `crew` may also be a flow, or a function that uses
    `record()`. The first request that differs from the recorded one raises `RunChanged`.
    """
    is_file = isinstance(run, os.PathLike) or os.path.isfile(run)
    record = (
        open_saved_run(run)
        if is_file
        else JournalReader(resolve_journal(getattr(crew, "journal", None))).find(str(run))
    )
    with replay_of(record):
        return crew() if callable(crew) else crew.kickoff(record.given_inputs())
