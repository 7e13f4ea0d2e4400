"""What a journal needs from its database, and group commit: all runs' waiting rows in one transaction."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from clearcrew._console import tell
from clearcrew._forks import cached_property
from clearcrew._text import clip
from clearcrew._threads import in_background
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._rows import COLUMNS, TABLES, R, Row, from_columns, to_columns

T = TypeVar("T")

MEMORY = "memory"
WAIT_SECONDS = 120
_QUIET_SECONDS = 3  # a longer wait is announced


class Busy(Exception):
    """A write would have to wait, and the caller did not want to."""


class Locked(Busy):
    """Another connection holds the database."""


class Unwritable(JournalError):
    """The database works, but refuses a value in one of the rows."""


class StillWaiting(JournalError):
    """The caller's time is up. Its rows are still written, if the database becomes free soon enough."""


class Owner:
    """This process, as the owner of runs.

    A run's row names a claim and not just the process, because a process may be given the same run twice.
    """

    def __init__(self) -> None:
        self.token = os.urandom(8).hex()
        self.claims: set[str] = set()
        self._numbers = itertools.count()

    def new_claim(self) -> str:
        claim = f"{self.token}.{next(self._numbers)}"
        self.claims.add(claim)
        return claim

    def release(self, claim: str) -> None:
        self.claims.discard(claim)


@dataclass(slots=True)
class CommitLog:
    """One claim's series of commits. After one has failed none may follow, as they would refer to its rows."""

    run: int
    claim: str | None
    error: JournalError | None = None


class Batch:
    """Rows as they stood when a run asked to commit them."""

    __slots__ = ("done", "durable", "log", "on_done", "rows")

    def __init__(self, log: CommitLog, rows: Iterable[Row], durable: bool = False) -> None:
        self.log = log
        self.rows = [(type(row), to_columns(row)) for row in rows]
        self.durable = durable
        self.done = False
        self.on_done: Callable[[], object] | None = None  # set when the batch is left to the writing thread


class Store(ABC):
    """A database. Queries are written once, with `?` for parameters, in SQL that both databases take."""

    is_shared = False  # between machines
    is_pooled = False  # a connection has gone through a pooler, so its sessions are not this process's own
    is_open = False  # so a run can begin without waiting for the database
    for_update = ""  # ends a SELECT whose rows must not change before the transaction ends

    def __init__(self, location: str) -> None:
        self.location = location
        self.lock = threading.RLock()
        self.last_key = 0  # of the runs that this process has begun
        self._pending: deque[Batch] = deque()
        self._writing_thread = threading.Lock()  # held for as long as there is one
        self._next_notice = 0.0

    @abstractmethod
    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def transaction(self, *, durable: bool = False, writes: bool = True) -> AbstractContextManager[Any]:
        """Group this thread's queries. Every commit survives kill -9, and a `durable` one a power cut."""

    @abstractmethod
    def write(self, batches: Sequence[Batch], *, wait: bool) -> Sequence[CommitLog]:
        """Commit batches together. Return the logs that were refused because their runs have new owners."""

    @abstractmethod
    def query_read_only(self, query: str, parameters: Any) -> tuple[list[str], list[Any]]:
        """The columns and rows of a user's query."""

    @abstractmethod
    def compact(self) -> None:
        """Give back the space of deleted rows."""

    def erase(self) -> None:
        """Leave no byte of the deleted rows in the database's files, whatever that costs other writers."""
        self.compact()

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _new_owner(self) -> Owner: ...

    @abstractmethod
    def _is_alive(self, token: str) -> bool:
        """Whether the process with this owner's token is still running."""

    def select(self, kind: type[R], clauses: str, *parameters: Any) -> list[R]:
        rows = self.query(f"SELECT {', '.join(COLUMNS[kind])} FROM {TABLES[kind]} {clauses}", parameters)
        return [from_columns(kind, row) for row in rows]

    @cached_property
    def owner(self) -> Owner:
        with self.lock:
            return self.__dict__.get("owner") or self._new_owner()

    def is_held(self, claim: str | None) -> bool:
        """Whether the process that made a claim on a run is alive and has not released it."""
        token = (claim or "").partition(".")[0]
        if "owner" in self.__dict__ and token == self.owner.token:
            return claim in self.owner.claims
        return token.isalnum() and self._is_alive(token)

    async def commit(self, batch: Batch, seconds: float | None = None) -> None:
        await self.wait_for(self.submit(batch), seconds)

    def submit(self, batch: Batch) -> Batch:
        """Give a batch its place in the order of commits. Follow this with `wait_for` or `block_for`."""
        self._pending.append(batch)
        return batch

    async def wait_for(self, batch: Batch, seconds: float | None = None) -> None:
        """Return once the batch is committed, or raise `StillWaiting` after `seconds`.

        A plain commit takes less time than a hop to another thread would, so it is made on the event loop.
        A commit that has to wait, for another writer, an fsync or the network, goes to a thread.
        """
        try:
            await asyncio.sleep(0)  # lets every other run that is ready add its rows too
        except BaseException:  # cancelled, but what it did must still be recorded
            if not self._write_at_once(batch):
                self._hand_over(batch, lambda: None)
            raise
        if not self._write_at_once(batch):
            await self._wait_for_thread(batch, seconds)
        if batch.log.error:
            raise batch.log.error

    async def _wait_for_thread(self, batch: Batch, seconds: float | None) -> None:
        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed, and nobody waits any more
                loop.call_soon_threadsafe(done.set)

        self._hand_over(batch, wake)
        notice = loop.call_later(_QUIET_SECONDS, self._announce_wait)
        try:
            async with asyncio.timeout(seconds):
                await done.wait()
        except TimeoutError:
            raise StillWaiting(self._why_waiting()) from None
        finally:
            notice.cancel()

    def block_for(self, batch: Batch, seconds: float | None = None) -> None:
        """As `wait_for`, for a thread that may block."""
        if not self._write_at_once(batch):
            done = threading.Event()
            self._hand_over(batch, done.set)
            if not done.wait(seconds):
                raise StillWaiting(self._why_waiting())
        if batch.log.error:
            raise batch.log.error

    def _write_at_once(self, batch: Batch) -> bool:
        if not batch.done:
            with contextlib.suppress(Busy):
                self._flush(wait=False)
        return batch.done

    def _hand_over(self, batch: Batch, on_done: Callable[[], object]) -> None:
        """One thread waits for all runs. It is a daemon, so that a locked journal cannot hold up Ctrl-C."""
        batch.on_done = on_done
        if batch.done:
            on_done()
        elif self._writing_thread.acquire(blocking=False):
            try:
                in_background(self._write_handed_over)
            except RuntimeError:  # no thread can be started
                self._write_handed_over()

    def _write_handed_over(self) -> None:
        while True:
            awaited = list(self._pending.copy())
            try:
                self._wait_out_locks(lambda: self._flush(wait=True))
            except JournalError as error:
                with self.lock:
                    for batch in awaited:
                        if not batch.done:
                            batch.log.error = error
                    self._settle([batch for batch in awaited if not batch.done])
            self._writing_thread.release()
            has_more = any(batch.on_done for batch in self._pending.copy())
            if not has_more or not self._writing_thread.acquire(blocking=False):
                return

    def _flush(self, *, wait: bool) -> None:
        if not self.lock.acquire(blocking=wait):
            raise Busy
        try:
            batches = list(self._pending.copy())
            if writable := [batch for batch in batches if not batch.log.error]:
                self._write_group(writable, wait)
            self._settle(batches)
        finally:
            self.lock.release()

    def _settle(self, oldest: list[Batch]) -> None:
        for batch in oldest:
            batch.done, batch.rows = True, []
            if batch.on_done:
                batch.on_done()
            self._pending.popleft()  # last, so that Ctrl-C in this loop strands no other run

    def _write_group(self, batches: list[Batch], wait: bool) -> None:
        try:
            for log in self.write(batches, wait=wait):
                log.error = JournalError(
                    "Another process has taken this run over, so this process has stopped."
                )
        except Busy:
            raise
        except Exception as error:
            if isinstance(error, JournalError) and not isinstance(error, Unwritable):
                for batch in batches:
                    batch.log.error = error
            elif wait:
                self._isolate(batches, error)
            else:
                raise Busy from None

    def _isolate(self, batches: list[Batch], error: Exception) -> None:
        """Find the run whose row was refused, and commit the others."""
        by_log: dict[int, list[Batch]] = {}
        for batch in batches:
            by_log.setdefault(id(batch.log), []).append(batch)
        if len(by_log) > 1:
            for own in by_log.values():
                self._write_group(own, True)
            return
        log, why = batches[0].log, "The run made a value that the journal cannot hold, so it has stopped"
        log.error = JournalError(f"{why}: {clip(str(error)).rstrip('.')}.")
        with contextlib.suppress(JournalError):  # else it would look crashed, and a worker would try it again
            self.query(
                "UPDATE _runs SET status = 'failed', error = ? WHERE run = ? AND owner = ?",
                [f"{why}.", log.run, log.claim],
            )

    def _wait_out_locks(self, action: Callable[[], T]) -> T:
        """Retry `action` while it is `Locked` out. It holds nothing between tries, so this process can still read."""
        began = time.monotonic()
        while True:
            try:
                return action()
            except Locked:
                waited = time.monotonic() - began
            if waited > WAIT_SECONDS:
                raise JournalError(f"{self._why_waiting()} It was given {WAIT_SECONDS} s.")
            if waited > _QUIET_SECONDS:
                self._announce_wait()
            time.sleep(0.002 if waited < 1 else 0.02)

    def _announce_wait(self) -> None:
        if time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + WAIT_SECONDS / 2
            tell(f"waiting: {self._why_waiting()}")

    def _why_waiting(self) -> str:
        away = ", or its server is not answering" if self.is_shared else ""
        return (
            f"The journal {self.location} is locked by another program{away}. "
            "Look for an open transaction, as in a database browser with an unsaved edit."
        )

    def close_at_exit(self, deadline: float) -> None:
        """Give the rows of an interrupted run a last moment to be written."""
        while self._writing_thread.locked() and time.monotonic() < deadline:
            time.sleep(0.005)

    def was_replaced(self) -> bool:
        """Whether the location now holds another database than the one that is open."""
        return False

    def before_fork(self) -> None:
        self.lock.acquire()

    def after_fork_in_child(self) -> None:
        self.lock = threading.RLock()
        self._writing_thread = threading.Lock()
        self._pending.clear()
        self.__dict__.pop("owner", None)


def query_error(cause: object) -> SetupError:
    return SetupError(
        f"The query failed: {cause}. Give one SELECT over the views runs, spans, model_calls, seen, "
        "tool_calls and findings."
    )
