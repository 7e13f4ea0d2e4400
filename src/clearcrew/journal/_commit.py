"""Group commit: whatever all runs have queued goes into one transaction."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from clearcrew.errors import JournalError
from clearcrew.journal._rows import TABLES, Row
from clearcrew.journal._store import Busy, Store

COLUMNS = {kind: [field.name for field in dataclasses.fields(kind)] for kind in TABLES}
_VALUES = {kind: attrgetter(*names) for kind, names in COLUMNS.items()}
_UPSERT = {
    kind: f"INSERT OR REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    for (kind, table), names in zip(TABLES.items(), COLUMNS.values(), strict=True)
}


class Batch:
    """Rows as they stood when a run asked to commit them."""

    __slots__ = ("done", "durable", "error", "rows")

    def __init__(self, rows: Iterable[Row], durable: bool = False) -> None:
        self.rows = [(type(row), _VALUES[type(row)](row)) for row in rows]
        self.durable = durable
        self.done = False
        self.error: JournalError | None = None


async def commit(store: Store, batch: Batch) -> None:
    """Return once the batch is committed.

    A plain commit takes less time than a hop to another thread would, so it is made on the event loop.
    One that has to wait, for another writer or for an fsync, goes to a thread.
    """
    store.queue.append(batch)
    await asyncio.sleep(0)  # lets every other run that is ready queue its rows too
    if not batch.done:
        try:
            _flush(store, wait=False)
        except Busy:
            await asyncio.to_thread(_flush, store, wait=True)
    if batch.error:
        raise batch.error


def commit_now(store: Store, batch: Batch) -> None:
    store.queue.append(batch)
    _flush(store, wait=True)
    if batch.error:
        raise batch.error


def _flush(store: Store, *, wait: bool) -> None:
    if not store.lock.acquire(blocking=wait):
        raise Busy
    try:
        batches: list[Batch] = list(store.queue.copy())
        durable = any(batch.durable for batch in batches)
        if durable and not wait:
            raise Busy
        error = _write(store, batches, durable, wait) if batches else None
        for batch in batches:
            store.queue.popleft()
            batch.error, batch.done = error, True
    finally:
        store.lock.release()


def _write(store: Store, batches: list[Batch], durable: bool, wait: bool) -> JournalError | None:
    tables: dict[type[Row], list[Any]] = {}
    for batch in batches:
        for kind, values in batch.rows:
            tables.setdefault(kind, []).append(values)
    try:
        with store.transaction(durable=durable, wait=wait) as db:
            for kind, rows in tables.items():
                try:
                    db.executemany(_UPSERT[kind], rows)
                except UnicodeEncodeError:  # half an emoji, as a cut-off reply can end with
                    db.executemany(_UPSERT[kind], [[_encodable(value) for value in row] for row in rows])
    except JournalError as error:
        return error
    return None


def _encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
