"""Group commit: whatever all runs have queued goes into one transaction."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from clearcrew.errors import JournalError
from clearcrew.journal._rows import COLUMNS, Row
from clearcrew.journal._store import Busy, Store

_VALUES = {kind: attrgetter(*names) for kind, names in COLUMNS.items()}


@dataclass(slots=True)
class Writer:
    """One claim's line of commits. After one has failed none may follow, as they would refer to its rows."""

    run: int
    claim: str | None
    error: JournalError | None = None


class Batch:
    """Rows as they stood when a run asked to commit them."""

    __slots__ = ("done", "durable", "rows", "writer")

    def __init__(self, writer: Writer, rows: Iterable[Row], durable: bool = False) -> None:
        self.writer = writer
        self.rows = [(type(row), _VALUES[type(row)](row)) for row in rows]
        self.durable = durable
        self.done = False


async def commit(store: Store, batch: Batch) -> None:
    """Return once the batch is committed.

    A plain commit takes less time than a hop to another thread would, so it is made on the event loop.
    One that has to wait, for another writer, an fsync or the network, goes to a thread.
    """
    store.queue.append(batch)
    await asyncio.sleep(0)  # lets every other run that is ready queue its rows too
    if not batch.done:
        try:
            _flush(store, batch, wait=False)
        except Busy:
            await asyncio.to_thread(_flush, store, batch, wait=True)
    if batch.writer.error:
        raise batch.writer.error


def commit_now(store: Store, batch: Batch) -> None:
    store.queue.append(batch)
    _flush(store, batch, wait=True)
    if batch.writer.error:
        raise batch.writer.error


def _flush(store: Store, awaited: Batch, *, wait: bool) -> None:
    if awaited.done:
        return
    if not store.lock.acquire(blocking=wait):
        raise Busy
    try:
        batches = [] if awaited.done else list(store.queue.copy())
        if sound := [batch for batch in batches if not batch.writer.error]:
            _write(store, sound, wait)
        for batch in batches:
            store.queue.popleft()
            batch.done = True
    finally:
        store.lock.release()


def _write(store: Store, batches: list[Batch], wait: bool) -> None:
    try:
        for writer in store.write(batches, wait=wait):
            writer.error = JournalError("Another process has taken this run over, so this one has stopped.")
    except JournalError as error:
        for batch in batches:
            batch.writer.error = error
