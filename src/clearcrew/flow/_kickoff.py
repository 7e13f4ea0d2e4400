"""One kickoff of a flow: first the calls that the journal holds, in the order that they ended, then the rest."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from clearcrew._console import warn
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._runtime.accept import fail_unless_accepted, has_finished
from clearcrew._runtime.budget import LimitExceeded
from clearcrew._runtime.changes import StepRequest, run_changed
from clearcrew._runtime.concurrency import first_error
from clearcrew._runtime.runner import finish_with_answer
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_again, run_effect, run_step
from clearcrew._text import format_list
from clearcrew._threads import call_user
from clearcrew._types import StepResult
from clearcrew._values import decode, encode
from clearcrew.errors import SetupError
from clearcrew.flow._attributes import Attributes, stamps_of
from clearcrew.flow._code import first_write
from clearcrew.flow._commits import CommitReader, read_commits
from clearcrew.flow._edits import GraphNode, lost_in, reachable
from clearcrew.flow._graph import ObjectGraph
from clearcrew.flow._labels import unheard_label
from clearcrew.flow._layouts import Layout, is_library_object
from clearcrew.flow._persist import Persistence, load_entries
from clearcrew.flow._recorder import CannotResume, Recorder
from clearcrew.flow._replay import entered_in_replay
from clearcrew.flow._retries import guard_retry
from clearcrew.flow._seals import Seal
from clearcrew.flow._shared_inputs import hand_back, shared_inputs
from clearcrew.flow._state import state_id, update_state
from clearcrew.flow._wiring import FlowMethod, FlowScheduler, MethodCall, label_of
from clearcrew.journal import NullWriter, SpanAttributes

_SEQUENCE_KEY = "turn"  # the stored name of a call's sequence number: its place in the order of ending
_ADVICE = "Use JSON values, dataclasses or pydantic models."
# Code that runs again goes one method at a time. One that stands still this long may be waiting for another.
_HEAD_START = 0.5  # seconds
_LONG_VALUE = 100  # members


@dataclass(frozen=True, slots=True)
class FlowSetup:
    """What a kickoff needs of its flow."""

    flow: object
    inputs: Mapping[str, Any]  # as the caller gave them
    given: set[str]  # the constructor's keywords that count as inputs for `@persist`
    is_nested: bool  # a step has kicked it off, and may do so again on resume
    methods: list[FlowMethod]
    max_calls: int  # of one method
    attributes: Layout
    outputs: list[Any]  # each method's value is appended as it ends
    # Gives the state and the inputs as its types. With the shell of a recorded state, it may leave both blank.
    make_state: Callable[[Json], tuple[Any, dict[str, Any]]]
    check_new_run: Callable[[], None]


class FlowKickoff:
    """Runs a flow's methods as steps."""

    def __init__(self, setup: FlowSetup, scope: Scope) -> None:
        self.recorder: Recorder | None = None
        self.attributes: Attributes  # made with the recorder
        self._setup, self._scope = setup, scope
        self._scheduler = FlowScheduler(setup.methods)
        self._persists = any(method.persists for method in setup.methods)
        self._persistence = Persistence(scope)
        self._first: dict[str, Json] = {}  # the data of the first state's step
        self._reader: CommitReader | None = None
        self._entered: set[int] = set()  # the spans of the finished methods that a replay runs again
        self._last: MethodCall | None = None  # the call that ended last
        self._sequence_number = 0  # of that call
        self._ended: asyncio.Queue[MethodCall] = asyncio.Queue()
        self._running: dict[MethodCall, asyncio.Task[BaseException | None]] = {}

    @property
    def _recorder(self) -> Recorder:
        assert self.recorder
        return self.recorder

    def is_recording(self, flow: object) -> bool:
        """A copy of a running flow has its kickoff too, but is not recorded."""
        return self.recorder is not None and flow is self._setup.flow

    async def run(self) -> Any:
        try:
            async with self._persistence.held():
                await self._begin()
                try:
                    if due := await self._go_over_recorded_calls(self._scheduler.start()):
                        await self._run_remaining_calls(due)
                finally:
                    for task in self._running.values():
                        task.cancel()
                    await asyncio.gather(*self._running.values(), return_exceptions=True)
                    self._recorder.stop()
            assert self._last
            value = self._value_of(self._last)
        except CannotResume as refusal:
            raise SetupError(f"Run {self._scope.run.id} {refusal}") from None
        if self._recorder.is_replay:
            finish_with_answer(self._scope, _display_text(value))
        else:
            self._scope.finish(_display_text(value))
        return value

    def hand_back_inputs(self) -> None:
        """Call it once the kickoff has ended. By then, an outer flow shows its objects as they are after it."""
        if self._reader:
            names = self._first.get("shared", {})
            copies = {name: self._reader.member(member) for name, member in names.items()}
            hand_back(self._recorder.graph, copies, self._setup.inputs, self._scope)

    # The first state

    async def _begin(self) -> None:
        """The first state is a step, since its id, its defaults and what was saved may differ next time."""
        step = self._scope.child("state", "code", "the first state")
        _, self._first = await run_step(step, StepRequest(""), self._record_first_state)
        if self.recorder is None:
            self._restore()
        self._scope.observers += (self._recorder,)

    async def _record_first_state(self) -> StepResult:
        self._setup.check_new_run()
        state, inputs = self._setup.make_state(None)
        data: dict[str, Json] = {"has_marks": True}
        if self._persists:
            data |= await self._load_saved_state(state, inputs)
        update_state(state, inputs)
        stamps = stamps_of(self._setup.attributes.read(self._setup.flow)[1])
        recorder = self._new_recorder(state)
        if stamps and not recorder.writer.would_be_redacted(stamps):
            data["stamps"] = encode(stamps)
        data["state"] = recorder.commit()
        if self._setup.is_nested and (shared := shared_inputs(recorder.graph, self._setup.inputs)):
            data["shared"] = {name: recorder.writer.member(node) for name, node in shared.items()}
        if not any(isinstance(shell, str) for shell in data["state"].get("new", {}).values()):
            assert recorder.graph.state.layout
            data["shell"] = recorder.graph.state.layout.shell(state)  # else it has live objects to make again
        return StepResult("", data)

    async def _load_saved_state(self, state: Any, inputs: dict[str, Any]) -> dict[str, Json]:
        """Return what the first state's step must remember of it."""
        given, own_id = {*inputs, *self._setup.given}, inputs.get("id", state_id(state))
        saved = await self._persistence.open(own_id, waits="id" in given)
        if "id" in given:
            await self._persistence.refuse_if_in_doubt(own_id, self._setup.methods)
        if saved and "id" in given:
            saved.record.exact(self._scope.run.config.inputs)  # they may hold what a hook took out of it
            entries = load_entries(saved, own_id, state, given)
            update_state(state, {key: value for key, value in entries.items() if key not in given})
        return {"based_on": saved.version if saved else 0} if "id" in given or not saved else {}

    def _new_recorder(self, state: Any) -> Recorder:
        graph = ObjectGraph(state, self._setup.flow, self._setup.attributes)
        recorder = Recorder(graph, self._scope, self._setup.outputs)
        self.attributes, self.recorder = Attributes(recorder), recorder
        return recorder

    def _restore(self) -> None:
        record = self._scope.record
        own = record and record.span_at(self._scope.span.path)
        commits = read_commits(record, own) if record and own and self._scope.has_recorded("state") else None
        if commits is None and self._scope.has_recorded("state"):
            raise CannotResume("cannot be reused: a change to its state was redacted.")
        state, inputs = self._setup.make_state(self._first.get("shell"))
        update_state(state, inputs)
        vars(self._setup.flow).update(decode(self._first.get("stamps", {})))
        del inputs  # or what it holds would count as held by running code
        recorder = self._new_recorder(state)
        recorder.is_replay = self._scope.is_replayed and "has_marks" in self._first
        spans = list(record.descendants(own)) if record and own else []
        if record and own and recorder.is_replay:
            self._entered = entered_in_replay(record, own, self._setup.methods)
        again = self._entered | {span.n for span in spans if span.output is None}
        failed = {span.n for span in spans if span.output is None and span.status == "failed"}
        self._reader = recorder.restore(commits or [self._first["state"]], again, failed)
        self.attributes.lost = self._lost_entries(recorder.graph.attributes)

    def _lost_entries(self, root: GraphNode) -> set[str]:
        assert self._reader
        again, stop = self._recorder.made_again, self._recorder.graph.attributes
        lost = {name for name, member in root.entries.items() if lost_in(member, stop=stop) - again}
        return lost | {name for holder, name in self._reader.missing if holder is root}

    # Calls that are on record

    async def _go_over_recorded_calls(self, due: list[MethodCall]) -> list[MethodCall]:
        """Return the calls that are still due."""
        numbers: dict[MethodCall, float | None] = {}
        while True:
            numbers = {call: numbers.get(call) or self._recorded_sequence_number(call) for call in due}
            recorded = sorted((call for call in due if numbers[call]), key=lambda call: numbers[call] or 0)
            if not recorded:
                return due
            if self._recorder.is_replay:
                await self._replay_first(recorded)
            else:
                await self._run_call(recorded[0])
            due = [call for call in due if call is not recorded[0]] + self._advance(recorded[0])

    def _recorded_sequence_number(self, call: MethodCall) -> float | None:
        recorded = self._scope.recorded_result(f"{call.key}/method")
        if recorded is None:
            return None
        # A call resolved with --happened has no sequence number, so it takes the first unused one.
        return float((recorded.data or {}).get(_SEQUENCE_KEY, self._sequence_number + 1.5))

    async def _replay_first(self, calls: list[MethodCall]) -> None:
        """The others start too if it seems to wait for them."""
        first = self._running.get(calls[0]) or self._start(calls[0])
        for call in calls[1:]:
            await self._give_head_start(first, lambda: True)
            if not first.done() and call not in self._running:
                self._start(call)
        if error := await first:
            raise error
        del self._running[calls[0]]

    # The rest

    async def _run_remaining_calls(self, due: list[MethodCall]) -> None:
        """After a failure nothing more starts, but calls under way finish, so that they are on record."""
        if self._reader and not isinstance(self._scope.run.writer, NullWriter):
            await self._prepare_to_go_on()
            with self._recorder.holding_back():
                due = await self._start_unfinished_calls(due)
        errors: list[BaseException] = []
        while due or self._running:
            for call in due:
                self._start(call)
            due = []
            call = await self._ended.get()
            if call not in self._running:  # a call that succeeds is announced twice
                continue
            if error := await self._running.pop(call):
                errors.append(error)
                continue
            following = self._advance(call)
            if not errors:
                due = following
        self._recorder.raise_if_refused()
        if errors:
            raise first_error(errors)

    async def _prepare_to_go_on(self) -> None:
        self._refuse_lost_state()
        if self._persists and self._persistence.saves:
            state = self._recorder.graph.state.value
            await self._persistence.reopen(state_id(state), self._first.get("based_on"))

    def _refuse_lost_state(self) -> None:
        if lost := self._lost_entries(self._recorder.graph.state):
            raise _lacking(f"the state's {format_list(sorted(map(str, lost)))}")

    async def _start_unfinished_calls(self, due: list[MethodCall]) -> list[MethodCall]:
        """Start those that have recorded turns, and let each catch up. Return the others."""
        others = []
        for call in due:
            record = self._scope.record
            old = record and record.span_at(self._scope.path_of(f"{call.key}/method"))
            if not (old and self._recorder.is_catching_up(old.n)):
                others.append(call)
                continue
            await self._give_head_start(self._start(call), partial(self._recorder.is_catching_up, old.n))
            if not self._recorder.is_catching_up(old.n, is_patient=False):
                self._recorder.show_present()
        return others

    async def _give_head_start(self, task: asyncio.Task[Any], is_needed: Callable[[], bool]) -> None:
        passed, deadline = -1, 0.0
        while not task.done() and is_needed():
            if passed != self._recorder.marks_passed:
                passed, deadline = self._recorder.marks_passed, time.monotonic() + _HEAD_START
            if time.monotonic() > deadline:
                return
            await asyncio.wait([task], timeout=0.002)

    def _start(self, call: MethodCall) -> asyncio.Task[BaseException | None]:
        task = self._running[call] = asyncio.create_task(self._try_call(call))
        return task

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
        self._last = call
        self._setup.outputs.append(None if call.is_lost else self._recorder.value_of(call.value))
        return self._scheduler.advance(call)

    # One call

    async def _run_call(self, call: MethodCall) -> None:
        name, limit = call.method.name, self._setup.max_calls
        recorded = self._scope.recorded_result(f"{call.key}/method")
        if call.number > limit and not recorded:
            raise LimitExceeded(
                "loop",
                f"{name} was called {limit} times, and the flow has not ended",
                "Give the loop a way out, or raise the flow's max_method_calls.",
            )
        scope = self._scope.child(call.key, "task", name, task=name)
        scope.set_attributes(SpanAttributes(context=call.upstream))
        with scope:
            step = scope.child("method", "code", name)
            if not recorded and call.cause and call.cause.is_lost:
                self._arguments(call)  # if it takes the value, it is refused before it counts as begun
            with guard_retry(step, call, self._recorder.changed_by_effects):
                text, data = await run_effect(
                    step,
                    StepRequest(dumps(call.upstream)),
                    lambda: self._perform(call, step),
                    side_effect=call.method.side_effect,
                    reusable=False,  # its result refers to the state of its own flow
                )
            if not call.has_run:
                self._restore_result(call, text, data)
                if step.span.n in self._entered:
                    await run_again(step, lambda: self._check(call, step))
            if "member" not in data and not self._has_ended_ok:
                self._check_nothing_was_left_unwritten(call, scope)
            if call.method.is_router and not call.is_lost:
                self._check_label(call, scope)
            scope.finish(text if "member" in data else _display_text(self._recorder.value_of(call.value)))

    async def _call_method(self, call: MethodCall, step: Scope) -> Any:
        value = await call_user(getattr(self._setup.flow, call.method.name), *self._arguments(call))
        self.attributes.check_made(step)
        return value

    def _arguments(self, call: MethodCall) -> list[Any]:
        """The value of the call's cause, if the method takes a positional argument."""
        parameters = inspect.signature(getattr(self._setup.flow, call.method.name)).parameters.values()
        first = next((p for p in parameters if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)), None)
        if first is None:
            return []
        if call.cause:
            return [self._value_of(call.cause)]
        if call.method.condition and first.default is first.empty:  # @start(condition), at kickoff
            return [None]
        return []

    async def _perform(self, call: MethodCall, step: Scope) -> StepResult:
        value, recorder = await self._call_method(call, step), self._recorder
        saves = call.method.persists and self._persistence.saves
        if saves:
            await self._persistence.prepare_to_save(state_id(recorder.graph.state.value))
        # Nothing is awaited from here to the commit, so sequence numbers, changes and the journal agree.
        call.value, is_new = recorder.finish(step, value)
        data = {"member": recorder.writer.member(call.value), "state": recorder.commit()}
        self._sequence_number += 1
        data[_SEQUENCE_KEY] = self._sequence_number
        call.has_run, call.label = True, label_of(value) if call.method.is_router else None
        self._ended.put_nowait(call)
        if saves:
            self._persistence.mark_saved(step)
        self._warn_of_lost_values(call)
        size = len(call.value.items) + len(call.value.entries) if type(call.value) is GraphNode else 0
        # A loop that returns its growing list would repeat it each time.
        if size > _LONG_VALUE and not is_new:
            return StepResult(f"<{type(value).__name__} of {size:,}, recorded as it was made>", data)
        return StepResult(_display_text(value), data)

    def _warn_of_lost_values(self, call: MethodCall) -> None:
        graph, writer = self._recorder.graph, self._recorder.writer
        if not writer.lost:
            return
        lost, writer.lost = set(writer.lost), []
        holders = {f"the state's {name!r}": member for name, member in graph.state.entries.items()}
        for what, member in (holders | {"its value": call.value}).items():
            if lost & reachable([member], stop=graph.attributes):
                warn(
                    f"After {call.method.name}, {what} cannot be recorded, so the run may not resume. {_ADVICE}"
                )

    def _restore_result(self, call: MethodCall, text: str, data: dict[str, Json]) -> None:
        self._sequence_number += 1
        if "member" in data:
            assert self._reader
            call.value = self._reader.member(data["member"])
            call.is_lost = self._reader.has_lost_objects and bool(
                lost_in(call.value) - self._recorder.made_again
            )
            self._recorder.values.append(call.value)
        else:  # a person gave it
            call.value = self._recorder.add_value(
                decode(data["value"]) if "value" in data else json.loads(text)
            )
        call.label = label_of(self._recorder.value_of(call.value)) if call.method.is_router else None

    async def _check(self, call: MethodCall, step: Scope) -> StepResult:
        """Run a method in a replay. What follows gets its new value, so that a changed prompt shows anywhere."""
        try:
            value = await self._call_method(call, step)
        except Exception:
            self._refuse_lost_state()  # the likely cause
            raise
        self._recorder.finish(step, value)
        if call.method.is_router and label_of(value) != call.label and self._scope.record:
            how = f"{call.method.name} chose {call.label!r}, and now chooses {label_of(value)!r}."
            raise run_changed(self._scope.record, how)
        call.value, call.is_lost = value, False
        return StepResult("")

    @property
    def _has_ended_ok(self) -> bool:
        """Then the run only gives its result, and that stands."""
        return bool(self._scope.record and self._scope.record.row.status == "ok")

    def _check_nothing_was_left_unwritten(self, call: MethodCall, scope: Scope) -> None:
        """A person who answers for a method gives its value, and cannot give its changes."""
        if target := first_write(call.method.function, type(self._setup.flow)):
            self._report_loss(
                scope,
                "diverged",
                f"{call.method.name} writes {target}, but it did not finish, and a person gave only its value.",
                "Let a method with a side effect return its result, and a listener put that in the state.",
            )

    def _check_label(self, call: MethodCall, scope: Scope) -> None:
        if self._has_ended_ok and not self._recorder.is_replay:
            return
        value = self._recorder.value_of(call.value)
        if problem := unheard_label(call.method, value, self._setup.methods, self._setup.flow):
            self._report_loss(scope, "unrouted", *problem)

    def _report_loss(self, scope: Scope, code: str, message: str, fix: str) -> None:
        """Stop before other methods act on it. A run that has its result, or began in format 1, is not refused."""
        stands = "has_marks" not in self._first or has_finished(self._scope)
        fail_unless_accepted(scope, Fault(code, message, fix), stands=stands)

    def _value_of(self, call: MethodCall) -> Any:
        if call.is_lost:
            raise _lacking(f"the value of {call.method.name}")
        return self._recorder.value_of(call.value)


def _lacking(what: str) -> CannotResume:
    return CannotResume(f"needs {what}, which could not be recorded. Start a new run. {_ADVICE}")


def _display_text(value: Any) -> str:
    """A method's value as its span's output. A crew's output shows as its answer."""
    with contextlib.suppress(Exception):  # the user's `__getattr__` may raise anything
        text = getattr(value, "raw", value)
        if isinstance(text, str):
            return text
        if not (is_library_object(type(value)) or Seal(value).has_large_array):
            return dumps(encode(value))
    return f"<{type(value).__name__}>"
