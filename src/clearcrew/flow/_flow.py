"""The class that users' flows extend."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, cast

from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import CrewOutput
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.config import (
    JournalLike,
    RunConfig,
    current_overrides,
    recorded_inputs,
)
from clearcrew._runtime.runner import execute_run
from clearcrew._runtime.scope import Scope
from clearcrew._types import UsageMetrics
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.flow._codec import encode, is_lost
from clearcrew.flow._kickoff import Kickoff
from clearcrew.flow._state import checked, declared_state, fields, new_state, put
from clearcrew.flow._wiring import check_wiring, methods_of

State = TypeVar("State")
_UNRECORDED = "<an object that cannot be recorded>"


class Flow(Generic[State]):
    """Extend `Flow` for a dict as state, or `Flow[Model]` for a pydantic one. It runs one kickoff at a time."""

    # The defaults stand on the class, so that a subclass's __init__ need not call this one.
    budget: Budget | None = None
    journal: JournalLike = None
    initial_state: Any = None
    run_id: str | None = None
    status: str | None = None
    token_usage: UsageMetrics
    method_outputs: list[Any]
    __state: Any = None
    __kickoff: Kickoff | None = None
    __arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        flow = super().__new__(cls)
        flow.__arguments = args, keywords
        flow.token_usage, flow.method_outputs = UsageMetrics(), []
        return flow

    def __init__(self, *, budget: Budget | None = None, journal: JournalLike = None, **state: Any) -> None:
        self.budget, self.journal = budget or self.budget, journal or self.journal
        self.initial_state = state.pop("initial_state", self.initial_state)
        for name in state.keys() & {"persistence", "tracing", "suppress_flow_events"}:
            del state[name]
            message = f"Flow ignores {name}=: every run is in the journal. Choose one with journal=."
            warnings.warn(message, ClearCrewWarning, stacklevel=2)
        if state:
            values = self.__fitted(state)
            put(self.__state, values)

    @property
    def state(self) -> State:
        if self.__kickoff:
            self.__kickoff.ledger.touch()
        return cast(State, self.__made({}))

    @property
    def flow_id(self) -> str:
        """The state's id."""
        return str(fields(self.state).get("id", ""))

    def kickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any:
        """Run the flow, and give the value of the method that ended last. A known `run_id` resumes that run."""
        return run_sync(self.__conduct(*self.__prepare(inputs, run_id)))

    async def akickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any:
        return await self.__conduct(*self.__prepare(inputs, run_id))

    kickoff_async = akickoff

    def plot(self, filename: str | os.PathLike[str] = "flow", show: bool = False) -> str:
        """Draw the flow in one HTML file, and give its path. `show` opens it in a browser."""
        from clearcrew.flow._plot import page

        path = Path(os.fspath(filename).removesuffix(".html") + ".html").resolve()
        path.write_text(page(type(self).__name__, methods_of(type(self))), encoding="utf-8")
        if show:
            import webbrowser

            webbrowser.open(path.as_uri())
        return str(path)

    def _for_new_run(self) -> Self:
        """Another flow, made as this one was. Each run needs its own, as a flow keeps its state in itself."""
        args, keywords = self.__arguments
        flow = type(self)(
            *map(_unshared, args), **{name: _unshared(value) for name, value in keywords.items()}
        )
        flow.budget, flow.journal = self.budget, self.journal
        return flow

    def _to_output(self, value: Any) -> CrewOutput:
        """A flow returns its last method's value, and keeps its status and usage on itself."""
        raw = "" if value is None else str(value)
        status: Any = self.status
        return CrewOutput(raw=raw, run_id=self.run_id or "", status=status, token_usage=self.token_usage)

    def _check(self, inputs: Mapping[str, Any]) -> None:
        """Whoever submits a run would not see a warning, so what would draw one is refused."""
        check_wiring(type(self).__name__, methods_of(type(self)))
        for doubt in checked(self._for_new_run().__made(inputs), inputs)[1]:
            raise SetupError(doubt)

    def __made(self, inputs: Mapping[str, Any]) -> Any:
        if self.__state is None:
            self.__state = new_state(self.initial_state or declared_state(type(self)), inputs)
        return self.__state

    def __fitted(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        values, doubts = checked(self.__made(inputs), inputs)
        for doubt in doubts:
            warnings.warn(doubt, ClearCrewWarning, stacklevel=4)
        return values

    def __prepare(self, inputs: Any, run_id: str | None) -> tuple[RunConfig, dict[str, Any]]:
        if intercept := current_overrides().on_kickoff:
            intercept(self, inputs)
        name, methods = type(self).__name__, methods_of(type(self))
        check_wiring(name, methods)
        if inputs is None and run_id:
            inputs = _inputs_of(self.journal, run_id)
        text = Inputs(_recordable(inputs)).json
        outline = "\n".join(map(str, methods))
        order = RunConfig(name, text, run_id, self.journal, self.budget or Budget(), fingerprint=outline)
        return order, self.__fitted(inputs or {})

    async def __conduct(self, order: RunConfig, inputs: dict[str, Any]) -> Any:
        if self.__kickoff:
            raise SetupError(
                f"This {order.name} is running now. Make one for each kickoff that runs at once."
            )
        scopes: list[Scope] = []

        async def body(scope: Scope) -> Any:
            scopes.append(scope)
            self.run_id, self.status, self.method_outputs = scope.run.id, "running", []
            self.token_usage = scope.trackers[-1].usage
            self.__kickoff = Kickoff(self, methods_of(type(self)), inputs, scope)
            return await self.__kickoff.run()

        try:
            return await execute_run(order, body)
        finally:
            self.__kickoff = None
            self.status = scopes[0].span.status if scopes else self.status


def _unshared(value: Any) -> Any:
    """Data is copied. Other things, such as a model or a database's client, are there to be shared."""
    return value if is_lost(encode(value)) else copy.deepcopy(value)


def _recordable(inputs: Any) -> Any:
    if not isinstance(inputs, Mapping):
        return inputs
    return {name: _UNRECORDED if is_lost(encode(value)) else value for name, value in inputs.items()}


def _inputs_of(own: JournalLike, run_id: str) -> dict[str, Any] | None:
    inputs = recorded_inputs(own, run_id)
    if inputs is None:
        return None
    if name := next((name for name, value in inputs.items() if value == _UNRECORDED), None):
        raise SetupError(f"The input {name!r} of run {run_id} could not be recorded. Pass the inputs again.")
    return inputs
