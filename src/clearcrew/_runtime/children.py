"""Links from a child process to the step that started it.

Only the parent may write to its run. So the child holds a ticket, with which it reaches the parent over a local
socket, and the parent keeps a `LocalLink` on its behalf.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from clearcrew._json import Json
from clearcrew._runtime.activity import POLL_SECONDS, journal_of, lent_scopes, note_parallel, open_runs
from clearcrew._runtime.config import TrialRules, run_overrides
from clearcrew._runtime.current import started_by, user_scope, variables_set
from clearcrew._runtime.links import Link, LinkRequest, Trouble, link_to, outer_scope
from clearcrew._runtime.scope import Scope
from clearcrew._threads import blocked_loops, caller_thread, in_background
from clearcrew.errors import JournalError, RunChanged, SetupError
from clearcrew.journal import Journal, Labels

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
_MAX_STOPPED = 32
TICKET_ATTRIBUTE = "_clearcrew_ticket"  # of a `multiprocessing.Process`, which spawn copies to the child


class Ticket(NamedTuple):
    address: str
    key: bytes
    run_id: str
    number: int  # of the scope, among those that the parent has lent


_job_ticket: ContextVar[Ticket | None] = ContextVar("clearcrew_ticket", default=None)
_fork_ticket: ContextVar[Ticket | None] = ContextVar("clearcrew_fork_ticket", default=None)
_process_ticket: Ticket | None = None
_inherited_journals: dict[str, Journal] = {}  # by run id: a fork brings redaction hooks along


# The parent


class _LinkServer:
    def __init__(self) -> None:
        from multiprocessing.connection import Listener

        self.key = os.urandom(32)
        self._listener = Listener(backlog=128, authkey=self.key)
        self.address = str(self._listener.address)
        self._connections: set[Connection] = set()
        threading.Thread(target=self._accept, name="clearcrew-links", daemon=True).start()

    def _accept(self) -> None:
        while True:
            try:
                in_background(functools.partial(self._serve, self._listener.accept()))
            except (EOFError, OSError, multiprocessing.AuthenticationError):  # a child died, or files ran out
                time.sleep(POLL_SECONDS)

    def _serve(self, connection: Connection) -> None:
        self._connections.add(connection)
        link: Link | None = None
        trouble: Trouble | None = Trouble(
            "outside-run", "did not end, as its process died", "Find out why it died, and resume that run."
        )
        try:
            number, request = _receive(connection)
            if scope := lent_scopes.get(number):
                link = link_to(scope, LinkRequest(*request), is_joinable=False)
            while link and link.must_wait():
                time.sleep(POLL_SECONDS)
            _send(connection, link and _describe(link))
            while link:
                verb, value = _receive(connection)
                if verb == "close":
                    trouble = Trouble(*value) if value else None
                    break
                _send(connection, _objection(link, value))
        except (EOFError, OSError):
            pass
        finally:
            if link:
                link.close(trouble)
            self._connections.discard(connection)
            connection.close()  # tells the child that the link's end is on record

    def close_in_child(self) -> None:
        """An open copy of a socket would hide the parent's death from its children."""
        for close in (self._listener.close, *(each.close for each in self._connections)):
            with contextlib.suppress(OSError):
                close()


_server: _LinkServer | None = None
_starting = threading.Lock()
_numbers = itertools.count()


def _describe(link: Link) -> Json:
    journal = link.journal
    inherited = link.is_offline, link.labels, link.label_keys, link.trial
    return [link.run_id, journal.location, bool(journal.redact), *inherited]


def _objection(link: Link, effect: str) -> tuple[bool, str] | None:
    try:
        link.announce_effect(effect)
    except (RunChanged, JournalError) as error:
        return isinstance(error, RunChanged), str(error)
    return None


def issue_ticket() -> Ticket | None:
    """The ticket for a process or job that the calling code starts, if that code works for a run."""
    global _server
    scope = outer_scope()
    if scope is None:
        return held_ticket()
    note_parallel(scope)
    with _starting:
        try:
            _server = _server or _LinkServer()
        except OSError:  # only a child that kicks something off needs to know
            return Ticket("", b"", scope.run.id, -1)
        return Ticket(_server.address, _server.key, scope.run.id, _lend(scope))


def _lend(scope: Scope) -> int:
    """A child may outlive a run that has stopped, so the latest of those stay in memory. No finished run does."""
    activity = open_runs.get(scope.run)
    lent = activity.lent if activity else {}
    if scope not in lent:
        lent[scope] = number = next(_numbers)
        lent_scopes[number] = scope
        if number % _MAX_STOPPED == 0:
            stopped = [old for old, each in lent_scopes.copy().items() if not each.run.is_open]
            for old in stopped[:-_MAX_STOPPED]:
                lent_scopes.pop(old, None)
    return lent[scope]


# The child


def held_ticket() -> Ticket | None:
    spawned = getattr(multiprocessing.current_process(), TICKET_ATTRIBUTE, None)
    return _job_ticket.get() or _process_ticket or spawned


def call_with_ticket(ticket: Ticket, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    with variables_set({_job_ticket: ticket}):
        return function(*args, **kwargs)


class _RemoteLink(Link):
    def __init__(self, connection: Connection, run_id: str, journal: Journal) -> None:
        self._connection, self.run_id, self.journal = connection, run_id, journal
        self._announced: set[str] = set()
        self._lock = threading.Lock()

    def announce_effect(self, name: str) -> None:
        if name in self._announced:
            return
        try:
            with self._lock:
                _send(self._connection, ["effect", name])
                objection = _receive(self._connection)
        except (EOFError, OSError):
            raise _orphaned() from None
        if objection:
            is_change, message = objection
            raise (RunChanged if is_change else JournalError)(message)
        self._announced.add(name)

    def close(self, trouble: Trouble | None) -> None:
        with self._lock, self._connection, contextlib.suppress(EOFError, OSError):
            _send(self._connection, ["close", trouble])
            _receive(self._connection)


def link_to_parent(ticket: Ticket, request: LinkRequest, *, has_journal: bool) -> Link | None:
    """None if the parent's run has ended."""
    from multiprocessing.connection import Client

    if not ticket.address:
        raise SetupError(
            f"This process cannot be linked to run {ticket.run_id}, which could not open a socket in the "
            "temporary folder. Set TMPDIR to a short path that it can write to, or use threads."
        )
    try:
        connection = Client(ticket.address, authkey=ticket.key)
        _send(connection, [ticket.number, request])
        reply = _receive(connection)
    except FileNotFoundError:  # the parent has exited in good order
        return None
    except (EOFError, OSError):
        raise _orphaned() from None
    if reply is None:
        connection.close()
        return None
    run_id, location, redacts, is_offline, labels, label_keys, trial = reply
    with contextlib.suppress(JournalError):
        Journal()  # a location leaves out a URL's password, which this finds in CLEARCREW_JOURNAL
    inherited = _inherited_journals.get(ticket.run_id)
    link = _RemoteLink(connection, run_id, Journal(location, redact=inherited.redact if inherited else None))
    link.is_offline, link.labels, link.trial = is_offline, Labels(*labels), trial and TrialRules(*trial)
    link.label_keys, link.location = label_keys, request.journal
    if redacts and not (link.journal.redact or has_journal):
        link.close(None)
        raise SetupError(
            f"Run {ticket.run_id} redacts its journal, and its hook cannot reach this process. "
            f"Give {request.name!r} a Journal with the hook too, or use threads."
        )
    return link


def _orphaned() -> JournalError:
    return JournalError(
        "The process of the run that started this one has died. Resume that run, and it will do this work."
    )


def _send(connection: Connection, message: object) -> None:
    connection.send_bytes(json.dumps(message).encode())


def _receive(connection: Connection) -> Json:
    return json.loads(connection.recv_bytes())


# Fork


def _before_fork() -> None:
    _fork_ticket.set(issue_ticket())


def _after_fork_in_child() -> None:
    global _process_ticket, _server, _starting
    _process_ticket = _fork_ticket.get()
    _inherited_journals.update({run.id: journal for run, journal in journal_of.items()})
    if _server:
        _server.close_in_child()
    _server, _starting = None, threading.Lock()
    lent_scopes.clear()
    user_scope.set(None)
    started_by.set(None)
    _job_ticket.set(None)
    caller_thread.set(None)
    blocked_loops.set(())
    run_overrides.set(replace(run_overrides.get(), control=None, listeners=(), shows_progress=False))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
