"""The public face of a journal."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from clearcrew._json import dumps
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.journal import _resolve
from clearcrew.journal._record import RunRecord, select
from clearcrew.journal._redact import Redact, Redactor
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store, locate, open_store

_OF_THE_RUN = "run_id", "name", "status", "started_at", "ms", "error"
_SUMMED_UP = *_OF_THE_RUN, "calls", "input_tokens", "output_tokens", "usd", "findings"
_SUMMARY = f"""SELECT {", ".join(_SUMMED_UP)} FROM runs,
    (SELECT count(*) AS calls, sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
        sum(usd) AS usd FROM model_calls WHERE run_id = ?1) c,
    (SELECT count(*) AS findings FROM findings WHERE run_id = ?1) f
    WHERE run_id = ?1"""


class Journal:
    """A journal, by its path, a PostgreSQL URL or 'memory'. The default is CLEARCREW_JOURNAL, or a local file.

    `redact` takes each text before it is stored, and returns what to store.
    """

    def __init__(
        self, location: str | os.PathLike[str] | None = None, *, redact: Redact | None = None
    ) -> None:
        if redact is not None and not callable(redact):
            raise SetupError(f"redact is a function from text to text, not a {type(redact).__name__}.")
        self.redact = redact
        self.location = locate(location)

    def __repr__(self) -> str:
        return f"Journal({self.location!r})"

    def sql(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[dict[str, Any]]:
        """The rows of a read-only query over the public views."""
        columns, rows = self._table(query, parameters)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def runs(self, limit: int = 20, status: str | None = None) -> list[dict[str, Any]]:
        """The latest runs, newest first, each with its calls, tokens and dollars."""
        if not self._store.exists():
            return []
        limit = sys.maxsize if limit < 0 else limit
        stored = "running" if status == "crashed" else status
        where = "WHERE status = coalesce(?, status) ORDER BY run DESC LIMIT ?"
        records = [RunRecord(self._store, row) for row in select(self._store, RunRow, where, stored, limit)]
        return [self._summary(record) for record in records if status in (None, record.status)]

    def waiting(self, run: str) -> list[dict[str, Any]]:
        """What a run needs a person to decide before it can go on."""
        return _resolve.waiting(self._find(run))

    def resolve(self, run: str, decision: str, value: Any = None, *, span_id: str | None = None) -> None:
        """Answer one thing that a run waits for. Then resume it, unless it was submitted."""
        if self.redact and value is not None:
            text = value if isinstance(value, str) else dumps(value)
            if Redactor(self.redact).text(text) != text:
                raise SetupError(
                    "The redact hook changes this value, so the run could not use it. Reword it."
                )
        _resolve.resolve(self._find(run), decision, value, span_id)

    def save(self, run: str, path: str | os.PathLike[str]) -> None:
        """Write one run to a file of its own, which `clearcrew.testing.replay` reads."""
        from clearcrew.journal._saved import save

        save(self._find(run), path)

    def prune(
        self,
        *,
        older_than: timedelta | None = None,
        keep: int | None = None,
        paused: bool = False,
        dry_run: bool = False,
    ) -> list[str]:
        """Remove the runs that are older than `older_than` and not among the latest `keep`, and give their ids.

        A running or queued run is never removed, and a paused one only with `paused`.
        """
        from clearcrew.journal._prune import prune

        return prune(self._store, older_than, keep, paused=paused, dry_run=dry_run)

    @property
    def _store(self) -> Store:
        return open_store(self.location)

    def _existing(self) -> Store:
        store = self._store
        if not store.exists():
            raise SetupError(
                f"There is no journal at {self.location}. Run a crew from this folder first, "
                "or name its journal with --journal or CLEARCREW_JOURNAL."
            )
        return store

    def _table(self, query: str, parameters: Any = ()) -> tuple[list[str], list[Any]]:
        return self._existing().table(query, parameters)

    def _has(self, run_id: str) -> bool:
        return self._store.exists() and bool(
            self._store.query("SELECT 1 FROM _runs WHERE run_id = ?", [run_id])
        )

    def _summary(self, record: RunRecord) -> dict[str, Any]:
        rows = record.store.query(_SUMMARY, [record.run_id])
        return dict(zip(_SUMMED_UP, rows[0], strict=True)) | {"status": record.status}

    def _find(self, run: str) -> RunRecord:
        """A run by its id, a unique prefix, or 'last'."""
        store = self._existing()
        rows = select(store, RunRow, "WHERE run_id = ?", run)
        if not rows and run == "last":
            rows = select(store, RunRow, "ORDER BY run DESC LIMIT 1")
        elif not rows and run:
            rows = select(store, RunRow, "WHERE run_id > ? AND run_id < ? LIMIT 4", run, run + "\U0010ffff")
        if not rows:
            raise SetupError(f"There is no run {run!r} in {self.location}. `clearcrew runs` lists them.")
        if len(rows) > 1:
            raise SetupError(
                f"{run!r} could be {format_list(row.run_id for row in rows)}. Give more of the id."
            )
        return RunRecord(store, rows[0])
