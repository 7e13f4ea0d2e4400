"""One kickoff of a flow: first what the journal holds, in the order that it happened, and then the rest."""

from __future__ import annotations

import asyncio
import inspect
import json
import warnings
from typing import TYPE_CHECKING, Any

from clearcrew._json import Json, dumps
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.concurrency import first_error
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_effect, run_step
from clearcrew._text import format_list
from clearcrew._threads import call_user
from clearcrew._types import StepResult
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.flow._codec import decode, encode, is_lost
from clearcrew.flow._saved import last_saved, mark_saved
from clearcrew.flow._schedule import Call, Schedule
from clearcrew.flow._state import Ledger, calling, fields, put, snapshot
from clearcrew.flow._wiring import Method
from clearcrew.journal import SpanAttributes

if TYPE_CHECKING:
    from clearcrew.flow._flow import Flow

MOST_CALLS = 100
_ADVICE = "Use JSON values, dataclasses or pydantic models."


class Kickoff:
    def __init__(self, flow: Flow[Any], methods: list[Method], inputs: dict[str, Any], scope: Scope) -> None:
        self.flow, self.methods, self.inputs, self.scope = flow, methods, inputs, scope
        self.ledger = Ledger(flow.state)
        self.schedule = Schedule(methods)
        self.finished: list[Call] = []
        self._turns = 0
        self._ending: asyncio.Queue[Call] = asyncio.Queue()

    async def run(self) -> Any:
        await self._begin()
        due = await self._catch_up(self.schedule.first())
        if due:
            await self._go_on(due)
        value = self._value_of(self.finished[-1])
        self.scope.finish(_shown(value))
        return value

    async def _begin(self) -> None:
        """The first state is a step, since its id, its defaults and what was saved may differ next time."""
        state = self.ledger.state

        async def act() -> StepResult:
            if "id" in self.inputs and any(method.persists for method in self.methods):
                put(state, decode(last_saved(self.scope, encode(self.inputs["id"]))))
            put(state, self.inputs)
            return StepResult("", {"set": {name: v for name, v in snapshot(state).items() if not is_lost(v)}})

        step = self.scope.child("state", "code", "the first state")
        _, entry = await run_step(step, StepRequest(""), act)
        put(state, self.inputs)
        self.ledger = Ledger(state)
        self.ledger.restore(entry)

    async def _catch_up(self, due: list[Call]) -> list[Call]:
        """Go over the calls that are on record, and give those that are left."""
        while on_record := {call: turn for call in due if (turn := self._recorded_turn(call))}:
            call = min(on_record, key=on_record.__getitem__)
            await self._perform(call)
            due = [other for other in due if other is not call] + self._after(call)
        self.ledger.take_back_half_done({self._path(call) for call in self.finished})
        return due

    def _recorded_turn(self, call: Call) -> float | None:
        recorded = self.scope.recorded_result(f"{call.key}/method")
        if recorded is None:
            return None
        # One that a person said had happened has no turn, and takes the first that no other call has.
        return float((recorded.data or {}).get("turn", self._turns + 1.5))

    async def _go_on(self, due: list[Call]) -> None:
        """After a failure nothing more starts, but calls under way finish, so that they are on record."""
        if self.ledger.lost:
            raise self._cannot_resume(f"the state's {format_list(sorted(self.ledger.lost))}")
        running: dict[Call, asyncio.Task[BaseException | None]] = {}
        errors: list[BaseException] = []
        self.scope.run.listeners.append(self.ledger.let_go)
        try:
            while running := running | {call: asyncio.create_task(self._outcome(call)) for call in due}:
                call, due = await self._ending.get(), []
                if call not in running:
                    continue
                if error := await running.pop(call):
                    errors.append(error)
                elif following := self._after(call):
                    due = [] if errors else following
        finally:
            self.scope.run.listeners = [x for x in self.scope.run.listeners if x != self.ledger.let_go]
            for task in running.values():
                task.cancel()
            await asyncio.gather(*running.values(), return_exceptions=True)
        if errors:
            raise first_error(errors)

    async def _outcome(self, call: Call) -> BaseException | None:
        try:
            await self._perform(call)
        except BaseException as error:  # a pause too
            return error
        finally:
            self._ending.put_nowait(call)
        return None

    def _after(self, call: Call) -> list[Call]:
        self.finished.append(call)
        self.flow.method_outputs.append(call.value)
        return self.schedule.after(call)

    async def _perform(self, call: Call) -> None:
        name = call.method.name
        if call.number > MOST_CALLS:
            message = f"{name} was called {MOST_CALLS} times, and the flow has not ended"
            raise LimitExceeded("loop", message, "Give the loop a way out: count its rounds in the state.")
        here = self.scope.child(call.key, "task", name, task=name)
        here.set_attributes(SpanAttributes(context=call.upstream))
        with here:
            step = here.child("method", "code", name)
            arguments = [] if self._recorded_turn(call) else self._arguments(call)
            has_run = False

            async def act() -> StepResult:
                nonlocal has_run
                calling.set(self._path(call))
                call.value = await call_user(getattr(self.flow, name), *arguments)
                has_run = True
                return self._ended(call, step)

            text, entry = await run_effect(
                step, StepRequest(dumps(call.upstream)), act, repeatable=call.method.idempotent
            )
            if not has_run:
                self._restore(call, json.loads(text), entry)
            here.finish(_shown(call.value))

    def _arguments(self, call: Call) -> list[Any]:
        parameters = inspect.signature(getattr(self.flow, call.method.name)).parameters.values()
        first = next((p for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)), None)
        if first and call.cause:
            return [self._value_of(call.cause)]
        return [None] if first and first.default is first.empty and call.method.condition else []

    def _ended(self, call: Call, step: Scope) -> StepResult:
        """Nothing is awaited from here to the commit, so turns, changes and the journal agree in order."""
        self._turns += 1
        self._ending.put_nowait(call)
        value, entry = encode(call.value), self.ledger.close(self._path(call))
        entry["turn"] = self._turns
        lost = [f"the state's {name!r}" for name, member in entry["set"].items() if is_lost(member)]
        for what in lost + ["its value"] * is_lost(value):
            message = f"After {call.method.name}, {what} cannot be recorded, so the run may not resume."
            warnings.warn(f"{message} {_ADVICE}", ClearCrewWarning, stacklevel=1)
        if call.method.persists:
            entry["saved"] = self.ledger.recorded
            mark_saved(step, encode(fields(self.ledger.state).get("id")))
        return StepResult(dumps(value), entry)

    def _restore(self, call: Call, value: Json, entry: dict[str, Json]) -> None:
        self._turns += 1
        call.is_lost = is_lost(value)
        call.value = None if call.is_lost else decode(value)
        self.ledger.restore(entry)

    def _value_of(self, call: Call) -> Any:
        if call.is_lost:
            raise self._cannot_resume(f"the value of {call.method.name}")
        return call.value

    def _cannot_resume(self, what: str) -> SetupError:
        return SetupError(
            f"Run {self.scope.run.id} needs {what}, which could not be recorded. Start a new run. {_ADVICE}"
        )

    def _path(self, call: Call) -> str:
        return self.scope.path_of(call.key)


def _shown(value: Any) -> str:
    if isinstance(text := getattr(value, "raw", value), str):
        return text
    return f"<{type(value).__name__}>" if is_lost(encoded := encode(value)) else dumps(encoded)
