"""Which of several equal requests on a run's record a resumed request is.

Equal requests are numbered as they come, and threads may come in another order. They can still differ in their
definition, or in what no record holds, such as a closure's variables. So each goes to the job that made it.
"""

from __future__ import annotations

import itertools
import threading
import time
from collections import defaultdict, deque

from clearcrew._runtime.changes import run_changed
from clearcrew.journal import RunReader, SpanRow

_PATIENCE_SECONDS = 5


class Slots:
    """The numbers of a record's requests. A request's `path` is that of its span, without the number."""

    def __init__(self, record: RunReader) -> None:
        self._record = record
        self._requests: dict[str, _EqualRequests] = {}
        self._lock = threading.Lock()
        self._waiting_since: dict[tuple[str, str], float] = {}
        self._has_given_up = False

    def belongs_to_others(self, path: str, job: str) -> bool:
        """Whether a job should wait, as all that is on record was asked for by other jobs, which may yet come.

        If they once do not, the jobs are workers that share out their work afresh, and none waits again.
        """
        with self._lock:
            if self._has_given_up or not self._at(path).are_all_of_others(job):
                return False
            since = self._waiting_since.setdefault((path, job), time.monotonic())
            self._has_given_up = time.monotonic() - since >= _PATIENCE_SECONDS
            return not self._has_given_up

    def take(self, path: str, definition: str | None, job: str | None) -> int:
        with self._lock:
            self._waiting_since.pop((path, job or ""), None)
            return self._at(path).take(definition, job)

    def _at(self, path: str) -> _EqualRequests:
        if path not in self._requests:
            self._requests[path] = _EqualRequests(self._record, path)
        return self._requests[path]


class _EqualRequests:
    def __init__(self, record: RunReader, path: str) -> None:
        self._record = record
        self._free: dict[int, SpanRow] = {}
        self._by_definition: defaultdict[str | None, deque[int]] = defaultdict(deque)
        self._by_job: defaultdict[str | None, deque[int]] = defaultdict(deque)
        self._definitions: dict[int, str | None] = {}
        self._numbers = itertools.count(1)
        while old := record.span_at(f"{path}.{len(self._free) + 1}"):
            number, identity = next(self._numbers), record.identity_of(old) or {}
            self._free[number], self._definitions[number] = old, identity.get("crew")
            self._by_definition[identity.get("crew")].append(number)
            self._by_job[identity.get("job")].append(number)

    def are_all_of_others(self, job: str) -> bool:
        return bool(self._free) and not (self._first(self._by_job[job]) or self._first(self._by_job[None]))

    def take(self, definition: str | None, job: str | None) -> int:
        own = self._first(self._by_job[job])
        if not own or self._definitions[own] != definition:
            own = self._first(self._by_definition[definition]) or self._first(self._by_definition[None])
        if not self._free:
            return next(self._numbers)
        number = own or self._replaced()
        del self._free[number]
        return number

    def _first(self, numbers: deque[int]) -> int | None:
        while numbers and numbers[0] not in self._free:
            numbers.popleft()
        return numbers[0] if numbers else None

    def _replaced(self) -> int:
        """No definition matches: this is that crew after an edit, or another crew that has come first."""
        number, old = next(iter(self._free.items()))
        if any(span.once for span in self._record.descendants(old)):
            raise run_changed(
                self._record,
                f"the crew {old.name!r} has had a side effect, and another is kicked off in its place.",
            )
        return number
