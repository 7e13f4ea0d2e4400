"""A recorded run as a regression test."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from clearcrew._runtime.config import Runnable, replay_of, resolve_journal
from clearcrew.journal import JournalReader, open_saved_run


def replay(crew: Runnable | Callable[[], Any], run: str | os.PathLike[str]) -> Any:
    """Go over a run again, with no network and no tool executed, and return its result.

    The first request that differs from the recorded one raises `RunChanged`.

    Args:
        crew: The crew or flow that made the run, or a function that uses `record()`.
        run: A file from `clearcrew save`, or a run in the journal: its id, a unique prefix, or "last".
    """
    if isinstance(run, os.PathLike) or os.path.isfile(run):
        record = open_saved_run(run)
    else:
        journal = crew.journal if isinstance(crew, Runnable) else None
        record = JournalReader(resolve_journal(journal)).find(run)
    with replay_of(record):
        if isinstance(crew, Runnable):
            return crew.kickoff(record.given_inputs())
        return crew()
