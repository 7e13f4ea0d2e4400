"""`@persist`: taking turns with the other runs of a state's id, and starting from what they saved."""

from __future__ import annotations

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator, Container, Sequence
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace
from typing import Any

from clearcrew._runtime.current import CARRIED, started_by
from clearcrew._runtime.doubt import MARK_IT, is_flow_method
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.trial import allows
from clearcrew._text import digest, format_list
from clearcrew._threads import in_thread
from clearcrew._values import Unrecordable, encode
from clearcrew.errors import SetupError
from clearcrew.flow._commits import REDACTED, SECRET, CommitReader, CommitWriter, read_commits
from clearcrew.flow._edits import apply_edits, lost_in
from clearcrew.flow._graph import ObjectGraph, kind_of
from clearcrew.flow._layouts import Layout, is_data, layout_of
from clearcrew.flow._wiring import FlowMethod
from clearcrew.journal import RunReader, SavedState, SpanRow, StateLease

_LONGEST_TURN = 3600  # seconds for which a run waits for any one other run
_LONGEST_SLEEP = 0.25
_enclosing: ContextVar[tuple[Persistence, ...]] = ContextVar("clearcrew_persistence", default=())
CARRIED.append(_enclosing)
_open: dict[Scope, Persistence] = {}  # by the kickoff's scope, for a thread that has no context to tell it


class Persistence:
    """One kickoff's access to its saved state."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        # An evaluation reads what production saved, but neither changes it nor keeps production waiting.
        self.saves = allows(scope.run.overrides.trial, "persist")
        self._outer: tuple[Persistence, ...] = _enclosing.get()
        if not self._outer and (starter := started_by.get()):
            self._outer = tuple(_open[above] for above in starter.ancestors() if above in _open)[::-1]
        self._leases: list[StateLease] = []  # a method may change the id, and the last is that of the id now

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """The leases that are taken in the block last until it ends."""
        token, _open[self._scope] = _enclosing.set((*self._outer, self)), self
        try:
            yield
        finally:
            _enclosing.reset(token)
            del _open[self._scope]
            if self._leases:
                await in_thread(self._release)

    def _release(self) -> None:
        for lease in self._leases:
            lease.release()

    async def open(self, state_id: Any, *, waits: bool) -> SavedState | None:
        """Take an id's lease, and find its latest state. A run that builds on no saved state need not wait."""
        outer = [lease for flow in self._outer for lease in flow._leases]
        lease = StateLease(self._scope.run.writer, _key(state_id), [*outer, *self._leases])
        self._leases.append(lease)
        if not self.saves:
            return await in_thread(partial(lease.find_latest, will_save=False))
        await self._scope.flush()  # so that others find the run's row
        if await in_thread(lease.try_take) and waits:
            await self._wait_for(lease, state_id)
        return await in_thread(lease.find_latest)

    async def _wait_for(self, lease: StateLease, state_id: Any) -> None:
        last, since, sleep = None, 0.0, 0.005
        try:
            while holder := await in_thread(lease.try_take):
                if holder != last:
                    last, since = holder, time.monotonic()
                if time.monotonic() - since > _LONGEST_TURN:
                    raise SetupError(
                        f"Another run has held the saved state {state_id!r} for {_LONGEST_TURN} s. Stop that run, "
                        "or wait for it, and resume this one."
                    )
                self._scope.check_limits()
                if lease.is_nested:
                    await in_thread(lease.note_waiting, True)
                await asyncio.sleep(random.uniform(sleep / 2, sleep))
                sleep = min(sleep * 1.5, _LONGEST_SLEEP)
        finally:
            if lease.is_nested:
                await in_thread(lease.note_waiting, False)

    async def refuse_if_in_doubt(self, state_id: Any, methods: Sequence[FlowMethod]) -> None:
        """A saved state does not show what a method did that was cut short, so a new run would do it again."""
        marked = {method.name for method in methods if method.side_effect != "once"}
        for record in self._leases[-1].unfinished if self.saves else ():
            if step := await in_thread(partial(_cut_short, record, marked)):
                raise SetupError(
                    f"Run {record.run_id} of the saved state {state_id!r} stopped in {step.name}, which may have had "
                    f"its effect. Resume that run first, with kickoff(run_id={record.run_id!r}), or if it had none, "
                    f"answer `clearcrew resolve {record.run_id} --retry`."
                    + (f" {MARK_IT}" if is_flow_method(step) else "")
                )

    async def reopen(self, state_id: Any, based_on: float | None) -> None:
        """For a resumed run, which began from that version. None if it does not matter, or is not known."""
        latest = await self.open(state_id, waits=based_on is not None)
        if latest and based_on not in (None, latest.version) and latest.record.run_id != self._scope.run.id:
            raise SetupError(
                f"Run {latest.record.run_id} has saved the state {state_id!r} since run {self._scope.run.id} "
                "stopped, and going on would overwrite its changes. Start a new run with that id."
            )

    async def prepare_to_save(self, state_id: Any) -> None:
        if not self._leases or self._leases[-1].key != _key(state_id):
            await self.open(state_id, waits=False)
        elif self._leases[-1].may_lapse:
            await in_thread(self._leases[-1].check_held)

    def mark_saved(self, step: Scope) -> None:
        self._leases[-1].mark_saved(step.span)


def _cut_short(record: RunReader, marked: Container[str]) -> SpanRow | None:
    """A side effect that a kill, an interrupt or a timeout has left in doubt. Its caller saw any other ending."""
    for step in () if record.status == "running" else record.spans:
        if not record.is_in_doubt(step) or (is_flow_method(step) and step.name in marked):
            continue
        if (
            step.status in ("running", "interrupted")
            or record.attempts_of[step.n][-1].status == "tool-timeout"
        ):
            return step
    return None


def load_entries(saved: SavedState, state_id: Any, state: Any, given: Container[str]) -> dict[Any, Any]:
    """The entries of a saved state. One that held a live object comes from the new `state`, or is `given`."""
    record = saved.record
    step = record.by_id[saved.span_id]
    _, flow, *_ = record.ancestors(step)
    if record.is_redacted(step) or (commits := read_commits(record, flow, until=step)) is None:
        raise SetupError(
            f"The saved state {state_id!r} was redacted, so no run can start from it. Give the inputs that held "
            "the redacted text again, or use another id. Keep such text out of a saved state."
        )
    graph = ObjectGraph({}, SimpleNamespace(), Layout())
    for turn in CommitReader(graph, CommitWriter(graph), commits).turns():
        apply_edits(turn.fills)
        apply_edits(turn.changes)
    lost = {key: nodes for key, member in graph.state.entries.items() if (nodes := lost_in(member))}
    withheld = [key for key in lost if any(kind_of(node.value) in (SECRET, REDACTED) for node in lost[key])]
    if missing := [key for key in withheld if key not in given]:
        raise SetupError(
            f"The saved state {state_id!r} lacks {format_list(missing)}, which was withheld. Give that as an input."
        )
    layout = layout_of(state)
    own = layout.read(state)[1] if layout else {}
    if missing := [key for key in lost if key not in given and is_data(own.get(key))]:
        raise SetupError(
            f"The saved state {state_id!r} lacks {format_list(missing)}, which could not be recorded. Give that "
            "as an input, and keep live objects on `self`."
        )
    return {key: graph.value_of(member) for key, member in graph.state.entries.items() if key not in lost}


def _key(state_id: Any) -> str:
    try:
        return f"state_{digest(str(encode(state_id)))}"
    except Unrecordable as error:
        raise SetupError(
            f"The id of a saved state cannot be recorded: {error}. Use text or a number."
        ) from None
