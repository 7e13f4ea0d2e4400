"""The class that users' flows extend."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import CrewOutput
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.config import JournalLike, RunConfig, current_overrides, recorded_inputs
from clearcrew._runtime.runner import execute_run
from clearcrew._runtime.scope import Scope
from clearcrew._types import UsageMetrics
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.flow._codec import encode, is_lost
from clearcrew.flow._kickoff import FlowKickoff
from clearcrew.flow._state import (
    copy_if_data,
    declared_state,
    new_state,
    state_fields,
    update_state,
    validate_inputs,
)
from clearcrew.flow._wiring import check_wiring, methods_of

if TYPE_CHECKING:
    import typing_extensions

    # With the default, a type checker accepts plain `Flow`. Python's own TypeVar has one only from 3.13.
    StateT = typing_extensions.TypeVar("StateT", default=dict[str, Any])
else:
    StateT = TypeVar("StateT")

_UNRECORDED = "<an object that cannot be recorded>"


class Flow(Generic[StateT]):
    """Methods that start one another and share a state. An instance runs one kickoff at a time.

    Extend `Flow` for a dict as the state, or `Flow[Model]` for a pydantic model.

    Args:
        budget: Limits on the whole run, with the crews and model calls in its methods.
        journal: A `Journal` or its location. The default is CLEARCREW_JOURNAL, or a local file.
        initial_state: What the state starts as: a dict, a pydantic class, or an instance of one.
        **state: Values for fields of the state.

    Attributes:
        run_id: The id of the latest run, or None before the first.
        status: "running", or how the latest run ended. None before the first.
        token_usage: What the latest run has used.
        method_outputs: The values of the latest run's methods, in the order that they ended.
    """

    # The defaults stand on the class, so that a subclass's __init__ need not call this one.
    budget: Budget | None = None
    journal: JournalLike = None
    initial_state: Any = None
    run_id: str | None = None
    status: str | None = None
    token_usage: UsageMetrics
    method_outputs: list[Any]
    # Names with two underscores cannot clash with the methods of a user's flow.
    __state: Any = None
    __kickoff: FlowKickoff | None = None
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
            values = self.__validate(state)
            update_state(self.__state, values)

    @property
    def state(self) -> StateT:
        """What the methods share. The inputs fill it, and it has an `id`."""
        if self.__kickoff:
            self.__kickoff.tracker.acquire()
        return cast(StateT, self.__ensure_state({}))

    @property
    def flow_id(self) -> str:
        """The state's id."""
        return str(state_fields(self.state).get("id", ""))

    def kickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any:
        """Run the flow, and return the value of the method that ended last.

        Args:
            inputs: Values for fields of the state. A resumed run takes them from the journal by default.
            run_id: An id of your choice. A known id resumes that run.
        """
        return run_sync(self.__execute(*self.__prepare(inputs, run_id)))

    async def akickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any:
        """The same as `kickoff`, for async code."""
        return await self.__execute(*self.__prepare(inputs, run_id))

    kickoff_async = akickoff

    def plot(self, filename: str | os.PathLike[str] = "flow", show: bool = False) -> str:
        """Draw the flow in one HTML file, and return the file's path.

        Args:
            filename: Where to write it. ".html" is added if it is missing.
            show: Whether to open it in a browser.
        """
        from clearcrew.flow._plot import render_page

        path = Path(os.fspath(filename).removesuffix(".html") + ".html").resolve()
        path.write_text(render_page(type(self).__name__, methods_of(type(self))), encoding="utf-8")
        if show:
            import webbrowser

            webbrowser.open(path.as_uri())
        return str(path)

    def _for_new_run(self) -> Self:
        """Another flow, made as this one was. Each run needs its own, as a flow keeps its state in itself."""
        args, keywords = self.__arguments
        flow = type(self)(
            *map(copy_if_data, args), **{name: copy_if_data(value) for name, value in keywords.items()}
        )
        flow.budget, flow.journal = self.budget, self.journal
        return flow

    def _to_output(self, value: Any) -> CrewOutput:
        """A flow returns its last method's value, and keeps its status and usage on itself."""
        raw = "" if value is None else str(value)
        status: Any = self.status
        return CrewOutput(raw=raw, run_id=self.run_id or "", status=status, token_usage=self.token_usage)

    def _check(self, inputs: Mapping[str, Any]) -> None:
        """Check a submitted run. Its sender would not see a warning, so an input that draws one is refused."""
        check_wiring(type(self).__name__, methods_of(type(self)))
        _, ignored = validate_inputs(self._for_new_run().__ensure_state(inputs), inputs)
        if ignored:
            raise SetupError(ignored[0])

    def __ensure_state(self, inputs: Mapping[str, Any]) -> Any:
        """The state is made on first use, since its required fields come from the inputs."""
        if self.__state is None:
            self.__state = new_state(self.initial_state or declared_state(type(self)), inputs)
        return self.__state

    def __validate(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        values, ignored = validate_inputs(self.__ensure_state(inputs), inputs)
        for message in ignored:
            warnings.warn(message, ClearCrewWarning, stacklevel=4)
        return values

    def __prepare(self, inputs: Any, run_id: str | None) -> tuple[RunConfig, dict[str, Any]]:
        if on_kickoff := current_overrides().on_kickoff:
            on_kickoff(self, inputs)
        name, methods = type(self).__name__, methods_of(type(self))
        check_wiring(name, methods)
        if inputs is None and run_id:
            inputs = _inputs_for_resume(self.journal, run_id)
        config = RunConfig(
            name,
            Inputs(_recordable_inputs(inputs)).json,
            run_id,
            self.journal,
            self.budget or Budget(),
            fingerprint="\n".join(map(str, methods)),
        )
        return config, self.__validate(inputs or {})

    async def __execute(self, config: RunConfig, inputs: dict[str, Any]) -> Any:
        if self.__kickoff:
            raise SetupError(
                f"This {config.name} is running now. Make one for each kickoff that runs at once."
            )
        root: Scope | None = None

        async def body(scope: Scope) -> Any:
            nonlocal root
            root = scope
            self.run_id, self.status, self.method_outputs = scope.run.id, "running", []
            self.token_usage = scope.trackers[-1].usage
            methods = methods_of(type(self))
            self.__kickoff = FlowKickoff(self, methods, self.state, inputs, self.method_outputs, scope)
            return await self.__kickoff.run()

        try:
            return await execute_run(config, body)
        finally:
            self.__kickoff = None
            if root:
                self.status = root.span.status


def _recordable_inputs(inputs: Any) -> Any:
    if not isinstance(inputs, Mapping):  # `Inputs` says what is wrong
        return inputs
    return {name: _UNRECORDED if is_lost(encode(value)) else value for name, value in inputs.items()}


def _inputs_for_resume(journal: JournalLike, run_id: str) -> dict[str, Any] | None:
    inputs = recorded_inputs(journal, run_id)
    for name, value in (inputs or {}).items():
        if value == _UNRECORDED:
            raise SetupError(
                f"The input {name!r} of run {run_id} could not be recorded. Pass the inputs again."
            )
    return inputs
