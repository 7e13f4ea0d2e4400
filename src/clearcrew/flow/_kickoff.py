"""One kickoff of a flow: first the calls that the journal holds, in the order that they ended, then the rest."""

from __future__ import annotations

import asyncio
import inspect
import json
import warnings
from typing import Any

from clearcrew._json import Json, dumps
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.concurrency import first_error
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_effect, run_step
from clearcrew._text import digest, format_list
from clearcrew._threads import call_user
from clearcrew._types import StepResult
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.flow._codec import decode, encode, is_lost
from clearcrew.flow._state import Snapshot, StateTracker, current_call, snapshot, state_fields, update_state
from clearcrew.flow._wiring import FlowMethod, FlowScheduler, MethodCall
from clearcrew.journal import JournalReader, SpanAttributes

_MAX_CALLS = 100  # of one method
_SEQUENCE_KEY = "turn"  # the stored name of a call's sequence number: its place in the order of ending
_ADVICE = "Use JSON values, dataclasses or pydantic models."


class FlowKickoff:
    """Runs a flow's methods as steps. Each method's value is appended to `outputs` as it ends."""

    def __init__(
        self,
        flow: object,
        methods: list[FlowMethod],
        state: Any,
        inputs: dict[str, Any],
        outputs: list[Any],
        scope: Scope,
    ) -> None:
        self.tracker = StateTracker(state)
        self._flow = flow
        self._methods = methods
        self._inputs = inputs
        self._outputs = outputs
        self._scope = scope
        self._scheduler = FlowScheduler(methods)
        self._finished: list[MethodCall] = []
        self._sequence_number = 0  # of the call that ended last
        self._ended: asyncio.Queue[MethodCall] = asyncio.Queue()

    async def run(self) -> Any:
        await self._initialize_state()
        due = await self._restore_recorded_calls(self._scheduler.start())
        if due:
            await self._run_remaining_calls(due)
        value = self._value_of(self._finished[-1])
        self._scope.finish(_display_text(value))
        return value

    async def _initialize_state(self) -> None:
        """The first state is a step, since its id, its defaults and what was saved may differ next time."""
        state = self.tracker.state

        async def act() -> StepResult:
            if "id" in self._inputs and any(method.persists for method in self._methods):
                update_state(state, decode(_load_saved_state(self._scope, encode(self._inputs["id"]))))
            update_state(state, self._inputs)
            recordable = {name: value for name, value in snapshot(state).items() if not is_lost(value)}
            return StepResult("", {"set": recordable})

        step = self._scope.child("state", "code", "the first state")
        _, entry = await run_step(step, StepRequest(""), act)
        update_state(state, self._inputs)
        self.tracker = StateTracker(state)
        self.tracker.restore(entry)

    async def _restore_recorded_calls(self, due: list[MethodCall]) -> list[MethodCall]:
        """Go over the calls that are on record, and return those that are still due."""
        while True:
            numbers = {call: self._recorded_sequence_number(call) for call in due}
            recorded = {call: number for call, number in numbers.items() if number}
            if not recorded:
                break
            call = min(recorded, key=recorded.__getitem__)
            await self._run_call(call)
            due = [other for other in due if other is not call] + self._advance(call)
        self.tracker.undo_unfinished({self._path(call) for call in self._finished})
        return due

    def _recorded_sequence_number(self, call: MethodCall) -> float | None:
        recorded = self._scope.recorded_result(f"{call.key}/method")
        if recorded is None:
            return None
        # A call resolved with --happened has no sequence number, so it takes the first unused one.
        return float((recorded.data or {}).get(_SEQUENCE_KEY, self._sequence_number + 1.5))

    async def _run_remaining_calls(self, due: list[MethodCall]) -> None:
        """After a failure nothing more starts, but calls under way finish, so that they are on record."""
        if self.tracker.lost_fields:
            raise self._resume_error(f"the state's {format_list(sorted(self.tracker.lost_fields))}")
        running: dict[MethodCall, asyncio.Task[BaseException | None]] = {}
        errors: list[BaseException] = []
        run = self._scope.run
        run.listeners.append(self.tracker.release)
        try:
            while due or running:
                running |= {call: asyncio.create_task(self._try_call(call)) for call in due}
                due = []
                call = await self._ended.get()
                if call not in running:  # a call that succeeds is announced twice
                    continue
                if error := await running.pop(call):
                    errors.append(error)
                    continue
                following = self._advance(call)
                if not errors:
                    due = following
        finally:
            run.listeners = [listener for listener in run.listeners if listener != self.tracker.release]
            for task in running.values():
                task.cancel()
            await asyncio.gather(*running.values(), return_exceptions=True)
        if errors:
            raise first_error(errors)

    async def _try_call(self, call: MethodCall) -> BaseException | None:
        """Run a call, and return what it raised."""
        try:
            await self._run_call(call)
        except BaseException as error:  # a pause too
            return error
        finally:
            self._ended.put_nowait(call)
        return None

    def _advance(self, call: MethodCall) -> list[MethodCall]:
        """Count a call as finished, and return the calls that follow it."""
        self._finished.append(call)
        self._outputs.append(call.value)
        return self._scheduler.advance(call)

    async def _run_call(self, call: MethodCall) -> None:
        name = call.method.name
        if call.number > _MAX_CALLS:
            message = f"{name} was called {_MAX_CALLS} times, and the flow has not ended"
            raise LimitExceeded("loop", message, "Give the loop a way out: count its rounds in the state.")
        scope = self._scope.child(call.key, "task", name, task=name)
        scope.set_attributes(SpanAttributes(context=call.upstream))
        with scope:
            step = scope.child("method", "code", name)
            arguments = [] if self._recorded_sequence_number(call) else self._arguments(call)
            has_run = False

            async def act() -> StepResult:
                nonlocal has_run
                current_call.set(self._path(call))
                call.value = await call_user(getattr(self._flow, name), *arguments)
                has_run = True
                return self._record_result(call, step)

            text, entry = await run_effect(
                step, StepRequest(dumps(call.upstream)), act, repeatable=call.method.idempotent
            )
            if not has_run:
                self._restore_result(call, json.loads(text), entry)
            scope.finish(_display_text(call.value))

    def _arguments(self, call: MethodCall) -> list[Any]:
        """The value of the call's cause, if the method takes a positional argument."""
        parameters = inspect.signature(getattr(self._flow, call.method.name)).parameters.values()
        first = next((p for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)), None)
        if first is None:
            return []
        if call.cause:
            return [self._value_of(call.cause)]
        if call.method.condition and first.default is first.empty:  # @start(condition), at kickoff
            return [None]
        return []

    def _record_result(self, call: MethodCall, step: Scope) -> StepResult:
        """Nothing is awaited from here to the commit, so sequence numbers, changes and the journal agree."""
        self._sequence_number += 1
        self._ended.put_nowait(call)
        value = encode(call.value)
        entry = self.tracker.finish_call(self._path(call))
        entry[_SEQUENCE_KEY] = self._sequence_number
        lost = [f"the state's {name!r}" for name, member in entry["set"].items() if is_lost(member)]
        if is_lost(value):
            lost.append("its value")
        for what in lost:
            message = f"After {call.method.name}, {what} cannot be recorded, so the run may not resume."
            warnings.warn(f"{message} {_ADVICE}", ClearCrewWarning, stacklevel=1)
        if call.method.persists:
            # The saved state is in this step's data, and the run notes which step that is.
            entry["saved"] = self.tracker.recorded
            state_id = encode(state_fields(self.tracker.state).get("id"))
            step.run.writer.mark_saved_state(_saved_state_key(state_id), step.span)
        return StepResult(dumps(value), entry)

    def _restore_result(self, call: MethodCall, value: Json, entry: dict[str, Json]) -> None:
        self._sequence_number += 1
        call.is_lost = is_lost(value)
        call.value = None if call.is_lost else decode(value)
        self.tracker.restore(entry)

    def _value_of(self, call: MethodCall) -> Any:
        if call.is_lost:
            raise self._resume_error(f"the value of {call.method.name}")
        return call.value

    def _resume_error(self, missing: str) -> SetupError:
        return SetupError(
            f"Run {self._scope.run.id} needs {missing}, which could not be recorded. Start a new run. {_ADVICE}"
        )

    def _path(self, call: MethodCall) -> str:
        return self._scope.path_of(call.key)


def _load_saved_state(scope: Scope, state_id: Json) -> Snapshot:
    """The last state that @persist saved under an id, in any run."""
    found = JournalReader(scope.run.writer).saved_state(_saved_state_key(state_id))
    if found is None:
        return {}
    record, step = found
    if record.is_redacted(step):
        raise SetupError(f"The saved state {state_id!r} was redacted, so no run can start from it.")
    return {name: value for name, value in record.data(step)["saved"].items() if not is_lost(value)}


def _saved_state_key(state_id: Json) -> str:
    return f"state_{digest(str(state_id))}"


def _display_text(value: Any) -> str:
    """A method's value as its span's output. A crew's output shows as its answer."""
    text = getattr(value, "raw", value)
    if isinstance(text, str):
        return text
    encoded = encode(value)
    return f"<{type(value).__name__}>" if is_lost(encoded) else dumps(encoded)
