"""The class that users' flows extend."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MemberDescriptorType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar, cast

from clearcrew._atomic import replace_file
from clearcrew._console import warn
from clearcrew._crew.chat import MESSAGES, message_as_answer
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import CrewOutput
from clearcrew._json import Json, dumps
from clearcrew._runtime.accept import read_accepted
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.config import (
    JournalLike,
    RunConfig,
    check_resources,
    current_overrides,
)
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.deps import check_deps, is_factory
from clearcrew._runtime.journals import journal_for, recorded_inputs
from clearcrew._runtime.runner import execute_run
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.turns import TurnRunner, run_as_turn
from clearcrew._text import digest
from clearcrew._types import UsageMetrics
from clearcrew._values import Unrecordable, to_plain
from clearcrew.errors import SetupError
from clearcrew.flow._inputs import check_recorded, may_be_codes, recordable_inputs, refuse_misspelt_keyword
from clearcrew.flow._kickoff import FlowKickoff, FlowSetup
from clearcrew.flow._labels import check_listeners
from clearcrew.flow._layouts import FlowAttributes, layout_of, note_users_package
from clearcrew.flow._reuse import InstanceHistory
from clearcrew.flow._state import (
    blank_state,
    copy_if_data,
    declared_state,
    has_field,
    new_state,
    refuse_dropped_inputs,
    state_id,
    update_state,
    validate_inputs,
)
from clearcrew.flow._wiring import methods_of, refuse_store
from clearcrew.journal import NO_LABELS, JournalReader, Labels, read_labels

if TYPE_CHECKING:
    import typing_extensions

    # With the default, a type checker accepts plain `Flow`. Python's own TypeVar has one only from 3.13.
    StateT = typing_extensions.TypeVar("StateT", default=dict[str, Any])
else:
    StateT = TypeVar("StateT")


class _Prepared(NamedTuple):
    config: RunConfig
    recordable: Inputs
    inputs: Any  # for the state
    # Those as the state's types, unless it may be on record. They are handed over, as a reference would count as held.
    validated: list[dict[str, Any]]


def _digest_of(given: Mapping[str, Any]) -> str:
    """An object that is not data counts only by its name."""
    texts = dict.fromkeys(sorted(given), "")
    for name in texts:
        with contextlib.suppress(Unrecordable):
            is_data = not isinstance(given[name], Iterator)  # which could be read only once
            texts[name] = dumps(to_plain(given[name])) if is_data else ""
    return digest(dumps(texts))


def _for_state(inputs: Any) -> Any:
    """A chat's messages are for the flow's crews."""
    return (
        {name: value for name, value in inputs.items() if name != MESSAGES} if MESSAGES in inputs else inputs
    )


class Flow(Generic[StateT]):
    """Methods that start one another and share a state. An instance runs one kickoff at a time.

    Extend `Flow` for a dict as the state, or `Flow[Model]` for a pydantic model.

    Args:
        budget: Limits on the whole run, with the crews and model calls in its methods.
        journal: A `Journal` or its location. The default is CLEARCREW_JOURNAL, or a local file.
        initial_state: What the state starts as: a dict, a pydantic class, or an instance of one.
        max_method_calls: How often one method may be called before the run fails as an endless loop.
        accept: Findings that give `degraded` and a result, and not an error. It may stand on the class too.
        deps: A function that makes a run's deps from its metadata.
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
    max_method_calls: int = 100
    run_id: str | None = None
    status: str | None = None
    token_usage: UsageMetrics
    method_outputs: list[Any]
    # Names with two underscores cannot clash with the methods of a user's flow.
    __state: Any = None
    __kickoff: FlowKickoff | None = None
    __history: InstanceHistory | None = None
    __untracked: frozenset[str] = frozenset()  # the names on `self` that hold nothing of the user's
    # There is no attribute `accept`, as a user's flow may well have a method or a field of that name.
    __accept: Sequence[str] | None = None
    __deps: Any = None
    __given: Mapping[str, Any] = {}  # the constructor's values for the state
    __arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        note_users_package(cls)

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        flow = super().__new__(cls)
        flow.__arguments = args, keywords
        flow.token_usage, flow.method_outputs = UsageMetrics(), []
        return flow

    def __init__(self, *, budget: Budget | None = None, journal: JournalLike = None, **state: Any) -> None:
        self.budget, self.journal = budget or self.budget, journal or self.journal
        self.initial_state = state.pop("initial_state", self.initial_state)
        self.max_method_calls = state.pop("max_method_calls", self.max_method_calls)
        refuse_store(state.pop("persistence", None))
        for name in state.keys() & {"tracing", "suppress_flow_events"}:
            del state[name]
            warn(
                f"Flow ignores {name}=: every run is in the journal. Choose one with journal=.", stacklevel=2
            )
        if may_be_codes(state.get("accept")) and not has_field(self.__state_kind(), "accept"):
            self.__accept = read_accepted(state.pop("accept"))
        if is_factory(state.get("deps")) and not has_field(self.__state_kind(), "deps"):
            self.__deps = state.pop("deps")
        if state:
            self.__given = {name: copy_if_data(value) for name, value in state.items()}
            try:
                values = self.__make_state(state)
            except SetupError:
                refuse_dropped_inputs(self.__state_kind(), state)  # the likely cause
                raise
            update_state(self.__state, values)

    @property
    def state(self) -> StateT:
        """What the methods share. The inputs fill it, and it has an `id`."""
        if self.__state is None:
            self.__make_state({})
        recorder = self.__kickoff and self.__kickoff.recorder
        return cast(StateT, recorder.use(lambda: self.__state) if recorder else self.__state)

    @property
    def flow_id(self) -> str:
        """The state's id."""
        return "" if (found := state_id(self.state)) is None else str(found)

    def kickoff(
        self,
        inputs: Mapping[str, Any] | None = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        deps: Any = None,
    ) -> Any:
        """Run the flow, and return the value of the method that ended last.

        Args:
            inputs: Values for fields of the state. A resumed run takes them from the journal by default.
            run_id: An id of your choice. A known id resumes that run.
            session: The conversation that the run is a turn of. The flow's crews see its earlier turns.
            metadata: JSON values that label the run in the journal. No model sees them.
            deps: Live objects for `current().deps`, or a function that makes them from the metadata.
        """
        return run_sync(
            self.__take_turn(self.__prepare(inputs, run_id, read_labels(session, metadata), deps))
        )

    async def akickoff(
        self,
        inputs: Mapping[str, Any] | None = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        deps: Any = None,
    ) -> Any:
        """The same as `kickoff`, for async code."""
        return await self.__take_turn(self.__prepare(inputs, run_id, read_labels(session, metadata), deps))

    kickoff_async = akickoff

    def plot(self, filename: str | os.PathLike[str] = "flow", show: bool = False) -> str:
        """Draw the flow in one HTML file, and return the file's path.

        Args:
            filename: Where to write it. ".html" is added if it is missing.
            show: Whether to open it in a browser.
        """
        from clearcrew.flow._plot import render_page

        path = Path(os.fspath(filename).removesuffix(".html") + ".html").resolve()
        replace_file(path, render_page(type(self).__name__, methods_of(type(self))).encode())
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
        flow.budget, flow.journal, flow.max_method_calls = self.budget, self.journal, self.max_method_calls
        return flow

    def _to_output(self, value: Any) -> CrewOutput:
        """A flow returns its last method's value, and keeps its status and usage on itself."""
        raw = "" if value is None else str(value)
        status: Any = self.status
        return CrewOutput(raw=raw, run_id=self.run_id or "", status=status, token_usage=self.token_usage)

    def _needed_effects(self) -> list[list[str]]:
        return [[method.name] for method in methods_of(type(self)) if not method.read_only]

    def _check(self, inputs: Mapping[str, Any]) -> None:
        """Check a submitted run."""
        flow = self._for_new_run()
        flow.__check_start()
        flow.__check_new_run(_for_state(inputs))
        flow.__make_state(_for_state(inputs))

    def __check_start(self) -> None:
        if not any(method.is_start for method in methods_of(type(self))):
            raise SetupError(
                f"{type(self).__name__} has nowhere to begin. Put @start() above one of its methods."
            )

    def __check_new_run(self, inputs: Mapping[str, Any]) -> None:
        """A run that is on record has begun with these mistakes, and is not refused for them."""
        check_listeners(type(self), methods_of(type(self)))
        kind = self.__state_kind()
        for name, value in self.__given.items():
            if not has_field(kind, name):
                refuse_misspelt_keyword(type(self).__name__, name, value)
        refuse_dropped_inputs(kind, self.__given)
        refuse_dropped_inputs(kind, inputs)

    def __accepted(self) -> Sequence[str]:
        if self.__accept is not None:
            return self.__accept
        codes = inspect.getattr_static(self, "accept", None)
        return read_accepted(codes) if may_be_codes(codes) else ()

    def __make_state(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Return the inputs as the state's types. The state is made on first use, as it may need inputs."""
        if self.__state is not None:
            return validate_inputs(self.__state, inputs)
        self.__state, values = new_state(self.__state_kind(), inputs)
        return values

    def __state_kind(self) -> Any:
        return self.initial_state or declared_state(type(self))

    def __prepare(self, inputs: Any, run_id: str | None, labels: Labels, deps: Any) -> _Prepared:
        if on_kickoff := current_overrides().on_kickoff:
            on_kickoff(self, inputs)
        name, methods = type(self).__name__, methods_of(type(self))
        self.__check_start()
        if not (type(self.max_method_calls) is int and self.max_method_calls > 0):
            raise SetupError(f"max_method_calls is a number above zero, not {self.max_method_calls!r}.")
        if inputs is None and run_id:
            inputs = recorded_inputs(self.journal, run_id)
        recordable = Inputs(recordable_inputs(inputs))
        self.__history = self.__history or InstanceHistory(self.__state, has_fixed_id="id" in self.__given)
        config = RunConfig(
            name,
            recordable.json,
            run_id,
            self.journal,
            self.budget or Budget(),
            fingerprint="\n".join(map(str, methods)),
            typed_inputs=recordable.typed_json,
            accept=self.__accepted(),
            labels=labels,
            deps=self.__deps if deps is None else deps,
        )
        check_deps(config.deps)
        if self.__given and (labels.session or run_id or current_overrides().labels.session):
            config.setup = _digest_of(self.__given)
        prepared = _Prepared(config, recordable, _for_state(inputs or {}), [])
        if not self.__may_be_on_record(run_id):
            self.__check_new_run(prepared.inputs)
            if (
                not self.run_id
            ):  # after an earlier kickoff, only the run can tell which state the inputs are for
                prepared.validated.append(self.__make_state(prepared.inputs))
        return prepared

    async def __take_turn(self, prepared: _Prepared) -> Any:
        async def go_on(run_id: str) -> Any:
            config = prepared.config
            return await self.__execute(self.__prepare(None, run_id, config.labels, config.deps))

        async def finish(run_id: str, deps: Any) -> None:
            flow = self if self.run_id else self._for_new_run()  # one that is in use has the session's state
            latest = flow.run_id, flow.status, flow.token_usage, flow.method_outputs
            try:
                await flow.__execute(flow.__prepare(None, run_id, NO_LABELS, deps))
            finally:
                flow.run_id, flow.status, flow.token_usage, flow.method_outputs = latest

        def as_answer(asker: Mapping[str, Json], handed_on: str) -> tuple[str, list[str]]:
            message = prepared.recordable or Inputs(
                {n: v for n, v in self.__given.items() if isinstance(v, str)}
            )
            return message_as_answer(self, message, asker, handed_on)

        start = functools.partial(self.__execute, prepared)
        return await run_as_turn(prepared.config, TurnRunner(as_answer, start, go_on, finish))

    def __may_be_on_record(self, run_id: str | None) -> bool:
        if not check_resources(lambda: None):  # it is a replay
            return True
        if run_id:
            record = JournalReader(journal_for(self.journal, run_id)).get(run_id)
            return bool(record and record.has_begun)
        outer = current_scope()
        return bool(outer and outer.record)

    async def __execute(self, prepared: _Prepared) -> Any:
        config, _, inputs, validated = prepared
        if self.__kickoff:
            raise SetupError(
                f"This {config.name} is running now. Make one for each kickoff that runs at once."
            )
        is_nested = current_scope() is not None
        root: Scope | None = None
        ended: FlowKickoff | None = None

        def make_state(shell: Json) -> tuple[Any, dict[str, Any]]:
            if shell is not None:
                if self.__state is None:
                    self.__state = blank_state(self.__state_kind(), shell)
                return self.__state, {}
            check_recorded(inputs, config.run_id)
            values = validated.pop() if validated else self.__make_state(inputs)
            return self.__state, values

        def check_new_run() -> None:
            if not validated:
                self.__check_new_run(inputs)

        async def body(scope: Scope) -> Any:
            nonlocal root, ended
            history, kind = self.__history, type(self)
            assert history
            methods = methods_of(kind)
            persists = any(method.persists for method in methods)
            saved_id = inputs.get("id", self.__given.get("id")) if persists else None
            self.__state = history.begin(
                scope, self.__state, self.method_outputs, persists=persists, saved_id=saved_id
            )
            root = scope
            if saved_id is not None:
                scope.state_ids += (str(saved_id),)
            given = {name for name in self.__given if name == "id" or self.run_id is None}
            self.run_id, self.status, self.method_outputs = scope.run.id, "running", []
            self.token_usage = scope.trackers[-1].usage
            self.__untracked = _OWN_NAMES | _method_names(kind)
            attributes = FlowAttributes(kind, _class_containers(kind), _OWN_NAMES)
            setup = FlowSetup(
                self,
                inputs,
                given,
                is_nested,
                methods,
                self.max_method_calls,
                attributes,
                self.method_outputs,
                make_state,
                check_new_run,
            )
            self.__kickoff = ended = kickoff = FlowKickoff(setup, scope)
            try:
                return await kickoff.run()
            finally:
                self.__kickoff = None
                history.graph = kickoff.recorder.graph if kickoff.recorder else None

        try:
            value = await execute_run(config, body)
            if ended:
                ended.hand_back_inputs()
            return value
        finally:
            if root:
                self.status = root.span.status

    if not TYPE_CHECKING:  # or a type checker would accept any attribute

        def __getattribute__(self, name):
            own, get = object.__getattribute__(self, "__dict__"), super().__getattribute__
            kickoff = own.get("_Flow__kickoff")
            if (
                not (kickoff and kickoff.is_recording(self))
                or name in own["_Flow__untracked"]
                or name[:2] == "__"
            ):
                return get(name)
            reader = sys._getframe(1).f_code
            return kickoff.recorder.use(lambda: kickoff.attributes.read(name, reader, get))

        def __setattr__(self, name, value):
            kickoff, put = self.__kickoff, super().__setattr__
            if not (kickoff and kickoff.is_recording(self)) or name in self.__untracked:
                return put(name, value)
            return kickoff.recorder.use(lambda: kickoff.attributes.write(name, value, put))


_OWN_NAMES = frozenset([*vars(Flow), *Flow.__annotations__, "__orig_class__"])


def _class_members(flow: type) -> dict[str, Any]:
    members = {name: member for base in reversed(flow.__mro__) for name, member in vars(base).items()}
    return {name: member for name, member in members.items() if name not in _OWN_NAMES and name[:2] != "__"}


def _method_names(flow: type) -> set[str]:
    """With properties, whose own code uses the attributes."""
    return {
        name
        for name, member in _class_members(flow).items()
        if hasattr(member, "__get__")
        and not isinstance(member, functools.cached_property | MemberDescriptorType)
    }


def _class_containers(flow: type) -> dict[str, Any]:
    members = _class_members(flow).items()
    return {name: member for name, member in members if layout_of(member) and not hasattr(member, "__get__")}
