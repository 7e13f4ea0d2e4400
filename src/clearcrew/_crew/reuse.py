"""Keeping one caller's memories from the next, when a crew serves requests that name no session."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import traceback
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from clearcrew._crew.definitions import CrewDefinition
from clearcrew._crew.retrieval import has_common_memory, has_input_scope, is_lone_agent, memory_owner
from clearcrew._runtime.children import held_ticket
from clearcrew._runtime.config import RunConfig, current_overrides, resolve_journal
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.isolation import is_unlabelled_request, isolate, settle_isolation
from clearcrew._runtime.journals import journal_for
from clearcrew._runtime.links import outer_scope
from clearcrew._runtime.run import Run
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._threads import blocked_loops, caller_thread, loops_blocked_by_waiting
from clearcrew.errors import SetupError
from clearcrew.journal import JournalReader

_FIX = (
    "Say whose request it is with kickoff(session=...), or let all share one memory with Memory(shared=True)."
)
_IMPORTED_BY = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # among the flags in Linux's /proc/self/stat
# The modules of servers that may call a handler on the main thread, where nothing else tells it from a script.
_SERVER = re.compile(
    r"(socketserver|wsgiref|uvicorn|hypercorn|daphne|granian|sanic|starlette|gunicorn|awslambdaric|celery\.worker"
    r"|aiohttp\.web\w*|tornado\.web|flask\.app|django\.core\.handlers)(\.|$)"
)


class _Admitted(NamedTuple):
    digest: str
    outer_run: str | None


class ReuseGuard:
    """Make it in the caller's own thread, which tells a script from a web framework."""

    def __init__(self, crew: CrewDefinition, config: RunConfig) -> None:
        self._crew, self._config = crew, config
        self._is_needed = has_common_memory(crew)
        self._outer = outer_scope() if self._is_needed else None
        self._is_served = self._is_needed and _is_web_request(self._outer)
        self._is_async = self._is_needed and _is_in_users_loop(self._outer)
        self._is_reused = False

    def check(self, *, is_item: bool = False, may_refuse: bool = True) -> None:
        """Raise if this request could recall another's outputs. If that is accepted, the run is isolated."""
        if not self._is_needed or self._is_reused:
            return
        if not is_unlabelled_request(self._config, self._outer) or self._is_on_record():
            return
        is_one_of_many = is_item or self._is_served or any(map(has_input_scope, self._crews()))
        self._is_reused = is_one_of_many or not self._admit_request()
        is_resumed = self._outer and self._outer.record
        if self._is_reused and may_refuse and not is_resumed and not self._is_accepted():
            if self._joined_run:  # or resuming that run, which is never refused, would recall them after all
                isolate(self._joined_run, "reused")
            raise SetupError(
                f"The crew {self._config.name!r} has memory and serves several requests, so one caller's details "
                f"could reach another's prompt. {_FIX}"
            )

    def apply(self, scope: Scope) -> None:
        """Isolate the run if it needs that, once it has begun."""
        if (
            self._is_needed
            and settle_isolation(scope.run, self._outer, is_reused=self._is_reused) == "reused"
        ):
            message = "the crew serves several requests with no session, so this run went without its memory"
            scope.add_finding("lost-input", message, _FIX, degrades=self._is_accepted())

    @property
    def _joined_run(self) -> Run | None:
        is_joined = self._outer and self._outer is current_scope() and not self._config.run_id
        return self._outer.run if self._outer and is_joined else None

    def _crews(self) -> list[CrewDefinition]:
        """This crew, and those for whose request it was kicked off."""
        scopes = [self._outer, *self._outer.ancestors()] if self._outer else []
        return [self._crew, *filter(None, (scope.definitions.get("crew") for scope in scopes))]

    def _is_accepted(self) -> bool:
        around = self._outer.run.config.accept if self._outer else ()
        return "lost-input" in [*self._config.accept, *current_overrides().accept, *around]

    def _is_on_record(self) -> bool:
        own, run_id = self._config.journal, self._config.run_id
        return bool(run_id and JournalReader(journal_for(own, run_id)).get(run_id))

    def _admit_request(self) -> bool:
        """Note the request, unless the crew has served another. All that one run kicks off is one request."""
        config, outer = self._config, self._joined_run
        asked = outer.config if outer and outer.config.inputs != "{}" else config
        request = _Admitted(digest(asked.inputs, asked.fingerprint), outer.id if outer else None)
        owner = digest(memory_owner(self._crew))
        by_name = _last_request(resolve_journal(config.journal).location, owner)
        # `Agent.kickoff` makes a crew for each request, so there the agent is what is reused.
        objects = [crew._all_agents[0] if is_lone_agent(crew) else crew for crew in self._crews()]
        by_object = [vars(each).setdefault("_last_request", {}) for each in objects[: None if outer else 1]]
        for seen in [*by_object, by_name] if self._is_async else by_object:
            last = seen.setdefault(owner, request)  # in one step, as two threads may come at once
            if last.digest != request.digest and not (outer and last.outer_run == outer.id):
                return False
        if not self._is_async:
            by_name[owner] = request
        return True


def check_items(guards: Sequence[ReuseGuard]) -> None:
    """The items of `kickoff_for_each` are several requests. A batch that is under way is not refused."""
    has_begun = any(guard._is_needed and guard._is_on_record() for guard in guards)
    for guard in guards:
        guard.check(is_item=True, may_refuse=not has_begun)


@lru_cache(maxsize=4096)
def _last_request(journal: str, owner: str) -> dict[str, _Admitted]:
    return {}


def _users_thread(outer: Scope | None) -> threading.Thread:
    """The thread that began the request, where the user's code may be waiting for this one."""
    thread, caller = threading.current_thread(), caller_thread.get()
    if outer:
        return outer.run.thread
    return caller.thread if caller and thread.name.startswith("clearcrew-") else thread


def _is_in_users_loop(outer: Scope | None) -> bool:
    """An event loop may be a script's, or that of a server which is not known here."""
    if outer and outer.run.loop and not caller_thread.get():
        return getattr(outer.run.loop, "_thread_id", None) == outer.run.thread.ident
    is_ours = threading.current_thread().name.startswith("clearcrew-")
    return bool(blocked_loops.get() if is_ours else loops_blocked_by_waiting())


def _is_web_request(outer: Scope | None) -> bool:
    """Web frameworks call a handler in a thread, in a forked worker, or under a server's own code."""
    thread = _users_thread(outer)
    if not outer and held_ticket():  # a process that a step started
        return False
    if thread is not threading.main_thread() or os.getpid() != _IMPORTED_BY:
        return True
    stack = traceback.walk_stack(sys._current_frames()[thread.ident or 0])
    if any(_SERVER.match(str(frame.f_globals.get("__name__"))) for frame, _ in stack):
        return True
    # A worker may have imported its program only after the fork.
    with contextlib.suppress(OSError, ValueError, IndexError):
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
        return bool(int(flags) & _FORKED_WITHOUT_EXEC)
    return False
