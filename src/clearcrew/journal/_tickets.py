"""Submitted runs. A run has a ticket for as long as a server or a worker owes it something.

The ticket is written with the run, so a crash before Temporal hears of it loses nothing. Every change locks
the run's row first.
"""

from __future__ import annotations

import dataclasses
import json
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._claim import FINISHED, UNDER_WAY, check_free, found_or_made, locked
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store

MOST_TURNS = 50  # so that a run which kills its worker, or which none can do, comes to an end
_CANCELLABLE = *UNDER_WAY, "paused"


class Ticket(NamedTuple):
    run: int
    run_id: str
    queue: str
    number: str  # new each time that the run joins the queue
    issued: float
    due: float  # when somebody should next see that it is in hand
    taken: float = 0  # when Temporal gave it to the worker that has it, by Temporal's clock
    turns: int = 0
    cancelled: int = 0


@dataclass(eq=False, slots=True)
class Turn:
    """One process's go at a submitted run."""

    ticket: Ticket
    row: RunRow  # as it was found
    claim: str
    is_rehearsal: bool = False  # only to see whether this process's crew fits the record
    is_leaving: bool = False  # what is under way may finish, and nothing more may start
    is_over: bool = False  # not even code that is under way may start anything
    effects: int = 0  # tools and other users' code under way


class Full(Exception):
    """The queue has no room."""


class Taken(Exception):
    """Somebody with a better right has the run."""


class Unknown(JournalError):
    """The run was pruned, or is in another journal."""


def tickets(store: Store, where: str, *parameters: object) -> list[Ticket]:
    return [Ticket(*row) for row in store.query(f"SELECT * FROM _tickets WHERE {where}", parameters)]


def tickets_of(store: Store, runs: Iterable[int]) -> list[Ticket]:
    return tickets(store, f"run IN ({', '.join(f'{run:d}' for run in runs)})")


def due(store: Store, queue: str, most: int) -> list[Ticket]:
    return tickets(store, "queue = ? AND due <= ? ORDER BY issued LIMIT ?", queue, time.time(), most)


def put_off(store: Store, seen: Iterable[Ticket], seconds: float) -> None:
    for ticket in seen:  # one by one, so as never to hold one lock while waiting for another
        change = [time.time() + seconds, ticket.run, ticket.number]
        store.query("UPDATE _tickets SET due = ? WHERE run = ? AND number = ?", change)


def submit(
    store: Store, new: RunRow, inputs: str, redacted: bool, *, delay: float, room: int | None
) -> tuple[RunRow, Ticket | None]:
    """Record a queued run. If one with its id is there already, that is given, untouched and with no ticket."""
    with store.transaction(durable=True):
        if (row := found_or_made(store, new)) is not new:
            return row, None
        number = json.loads(new.details)["inputs"]
        store.query("INSERT INTO _texts VALUES (?, ?, ?, ?)", [new.run, number, inputs, redacted])
        return new, _issue(store, new, delay, room)


def submit_again(store: Store, run_id: str, *, delay: float = 0, room: int | None = None) -> Ticket | None:
    """Queue a submitted run that has stopped. One that is finished or in hand gets no ticket."""
    with store.transaction(durable=True):
        row = locked(store, run_id)
        if not row or row.status in FINISHED or (row.status in UNDER_WAY and tickets_of(store, [row.run])):
            return None
        check_free(store, row)
        _end_turn(store, row, "queued")
        return _issue(store, row, delay, room)


def go_on(store: Store, row: RunRow) -> None:
    """In a transaction: queue a paused run, unless it was cancelled just as it paused."""
    if not any(ticket.cancelled for ticket in tickets_of(store, [row.run])):
        _end_turn(store, row, "queued")
        _issue(store, row, 0, None)


def _issue(store: Store, row: RunRow, delay: float, room: int | None) -> Ticket:
    now, queue = time.time(), json.loads(row.details)["queue"]
    _tear_up(store, row)
    if (
        room is not None
        and store.query("SELECT count(*) FROM _tickets WHERE queue = ?", [queue])[0][0] >= room
    ):
        raise Full
    ticket = Ticket(row.run, row.run_id, queue, os.urandom(4).hex(), now, now + delay)
    store.query(f"INSERT INTO _tickets VALUES ({', '.join('?' * len(ticket))})", ticket)
    return ticket


def take(store: Store, run_id: str, number: str, claim: str, given_at: float = 0) -> Turn | None:
    """Become a run's owner, or get None if nothing is left to do.

    A worker says when Temporal gave it the run. It displaces one that was given it earlier, even if that one
    is alive, and never one that was given it later.
    """
    with store.transaction():
        if not (row := locked(store, run_id)):
            raise Unknown(f"Run {run_id} is not in {store.location}. All on one queue need the same journal.")
        if not (found := tickets(store, "run = ? AND number = ?", row.run, number)):
            return None
        [ticket] = found
        if ticket.cancelled and row.status in _CANCELLABLE:
            _end_turn(store, row, "cancelled")
        elif row.status in UNDER_WAY:
            if given_at and ticket.taken:
                is_theirs = given_at <= ticket.taken
            else:
                is_theirs = row.status == "running" and store.is_held(row.owner)
            if is_theirs:
                raise Taken
            if ticket.turns < MOST_TURNS:
                return _start_turn(store, row, ticket._replace(taken=given_at, turns=ticket.turns + 1), claim)
            why = row.error or "Its process died or left each time."
            _end_turn(store, row, "failed", f"The run was taken up {MOST_TURNS} times and did not end. {why}")
        _tear_up(store, row)
        return None


def _start_turn(store: Store, row: RunRow, ticket: Ticket, claim: str) -> Turn:
    store.query("UPDATE _runs SET status = 'running', owner = ? WHERE run = ?", [claim, row.run])
    store.query(
        "UPDATE _tickets SET taken = ?, turns = ? WHERE run = ?", [ticket.taken, ticket.turns, row.run]
    )
    return Turn(ticket, dataclasses.replace(row), claim)


def hand_in(store: Store, turn: Turn, problem: str | None, *, fails: bool) -> bool:
    """End a turn, and say whether the run needs another."""
    with store.transaction():
        row = locked(store, turn.ticket.run_id)
        if not row or not (found := tickets(store, "run = ? AND number = ?", row.run, turn.ticket.number)):
            return False
        if found[0].turns != turn.ticket.turns:  # the run has been taken over
            return True
        if found[0].cancelled and row.status in _CANCELLABLE:
            _end_turn(store, row, "cancelled")
        elif row.status in UNDER_WAY:
            _end_turn(store, row, "failed" if fails else "queued", problem)
            if not fails:
                store.query("UPDATE _tickets SET due = ? WHERE run = ?", [time.time() + 1, row.run])
                return True
        _tear_up(store, row)
        return False


def cancel(store: Store, run_id: str) -> None:
    """A run that is being worked on is only marked. Its process sees that within a second, and stops it."""
    with store.transaction(durable=True):
        row = locked(store, run_id)
        if not row or row.status in (*FINISHED, "failed", "cancelled"):
            return
        if row.status != "running" or not store.is_held(row.owner):
            _end_turn(store, row, "cancelled")
            _tear_up(store, row)
        elif not store.query("UPDATE _tickets SET cancelled = 1 WHERE run = ? RETURNING 1", [row.run]):
            raise SetupError(f"Run {run_id} is not with a server or worker. Stop the process that runs it.")


def _end_turn(store: Store, row: RunRow, status: str, error: str | None = None) -> None:
    store.query(
        "UPDATE _runs SET status = ?, error = ?, owner = NULL WHERE run = ?", [status, error, row.run]
    )


def _tear_up(store: Store, row: RunRow) -> None:
    store.query("DELETE FROM _tickets WHERE run = ?", [row.run])
