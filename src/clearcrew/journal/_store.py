"""What a journal needs from its database, and group commit: all runs' waiting rows in one transaction."""

from __future__ import annotations

import asyncio
import itertools
import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._rows import COLUMNS, TABLES, R, Row, from_columns, to_columns

MEMORY = "memory"
DEFAULT_PATH = os.path.join(".clearcrew", "journal.db")
WAIT_SECONDS = 120


class Busy(Exception):
    """A write would have to wait, and the caller did not want to."""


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

    __slots__ = ("done", "durable", "log", "rows")

    def __init__(self, log: CommitLog, rows: Iterable[Row], durable: bool = False) -> None:
        self.log = log
        self.rows = [(type(row), to_columns(row)) for row in rows]
        self.durable = durable
        self.done = False


class Store(ABC):
    """A database. Queries are written once, with `?` for parameters, in SQL that both databases take."""

    is_shared = False  # between machines
    for_update = ""  # ends a SELECT whose rows must not change before the transaction ends

    def __init__(self, location: str) -> None:
        self.location = location
        self.lock = threading.RLock()
        self._pending: deque[Batch] = deque()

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

    async def commit(self, batch: Batch) -> None:
        """Return once the batch is committed.

        A plain commit takes less time than a hop to another thread would, so it is made on the event loop.
        A commit that has to wait, for another writer, an fsync or the network, goes to a thread.
        """
        self._pending.append(batch)
        await asyncio.sleep(0)  # lets every other run that is ready add its rows too
        if not batch.done:
            try:
                self._flush(batch, wait=False)
            except Busy:
                await asyncio.to_thread(self._flush, batch, wait=True)
        if batch.log.error:
            raise batch.log.error

    def commit_now(self, batch: Batch) -> None:
        self._pending.append(batch)
        self._flush(batch, wait=True)
        if batch.log.error:
            raise batch.log.error

    def _flush(self, awaited: Batch, *, wait: bool) -> None:
        if awaited.done:
            return
        if not self.lock.acquire(blocking=wait):
            raise Busy
        try:
            batches = [] if awaited.done else list(self._pending.copy())
            if writable := [batch for batch in batches if not batch.log.error]:
                self._write_group(writable, wait)
            for batch in batches:
                self._pending.popleft()
                batch.done = True
        finally:
            self.lock.release()

    def _write_group(self, batches: list[Batch], wait: bool) -> None:
        try:
            for log in self.write(batches, wait=wait):
                log.error = JournalError(
                    "Another process has taken this run over, so this process has stopped."
                )
        except JournalError as error:
            for batch in batches:
                batch.log.error = error

    def was_replaced(self) -> bool:
        """Whether the location now holds another database than the one that is open."""
        return False

    def before_fork(self) -> None:
        self.lock.acquire()

    def after_fork_in_child(self) -> None:
        self.lock = threading.RLock()
        self._pending.clear()
        self.__dict__.pop("owner", None)


def query_error(cause: object) -> SetupError:
    return SetupError(
        f"The query failed: {cause}. Give one SELECT over the views runs, spans, model_calls, seen, "
        "tool_calls and findings."
    )
