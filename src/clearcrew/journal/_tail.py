"""Following a run as it is written, at a cost that does not grow with the run."""

from __future__ import annotations

from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FindingRow, SpanRow, SpanStatus

_SWEPT_PER_READ = 200
_NUMBERS_PER_QUERY = 5000


class RunTail:
    """Gives the spans and findings that are new, or have a new status, since the last read.

    Each read looks at the newest spans and the running ones. A span can also be committed after others that
    were numbered later, so each read sweeps a few of the older spans as well, in turn.
    """

    def __init__(self, record: RunReader) -> None:
        self._store, self._run = record._store, record.row.run
        self._statuses: dict[int, SpanStatus] = {}  # by span number
        self._running: set[int] = set()
        self._last_span = self._last_swept = self._last_finding = 0

    def read_spans(self, *, checks_all: bool = False) -> list[tuple[SpanRow, SpanStatus | None]]:
        """Each changed span, with the status that it had before. With `checks_all`, none is left for later."""
        if checks_all:
            found = self._read_statuses("true")
        else:
            found = [*self._sweep(), *self._read_statuses(f"n > {self._last_span:d}")]
            for condition in _among(sorted(self._running)):
                found += self._read_statuses(condition)
        changed = sorted({n for n, status in found if self._statuses.get(n) != status})
        changes = []
        for condition in _among(changed):
            for span in self._store.select(SpanRow, f"WHERE run = ? AND {condition} ORDER BY n", self._run):
                if self._statuses.get(span.n) != span.status:
                    changes.append((span, self._statuses.get(span.n)))
                    self._remember(span)
        return changes

    def read_findings(self) -> list[FindingRow]:
        """A resumed run makes its findings again, so one may come twice."""
        rows = self._store.select(
            FindingRow, "WHERE run = ? AND n > ? ORDER BY n", self._run, self._last_finding
        )
        if rows:
            self._last_finding = rows[-1].n
        return rows

    def rewind_findings(self) -> None:
        """Call this when the run is resumed: it may reuse the numbers of the findings that it deletes."""
        self._last_finding = 0

    def _sweep(self) -> list[tuple[int, SpanStatus]]:
        found = self._read_statuses(f"n > {self._last_swept:d} ORDER BY n LIMIT {_SWEPT_PER_READ}")
        self._last_swept = found[-1][0] if len(found) == _SWEPT_PER_READ else 0
        return found

    def _read_statuses(self, condition: str) -> list[tuple[int, SpanStatus]]:
        return self._store.query(f"SELECT n, status FROM _spans WHERE run = ? AND {condition}", [self._run])

    def _remember(self, span: SpanRow) -> None:
        self._statuses[span.n] = span.status
        self._last_span = max(self._last_span, span.n)
        if span.status == "running":
            self._running.add(span.n)
        else:
            self._running.discard(span.n)


def _among(numbers: list[int]) -> list[str]:
    """Conditions that between them select the rows with these numbers."""
    starts = range(0, len(numbers), _NUMBERS_PER_QUERY)
    return [f"n IN ({', '.join(map(str, numbers[at : at + _NUMBERS_PER_QUERY]))})" for at in starts]
