"""What a run is started with: its own settings, and what the program around it overrides."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from clearcrew._json import Json
from clearcrew._runtime.budget import Budget, UsageTracker
from clearcrew._runtime.events import Listener
from clearcrew.errors import SetupError
from clearcrew.journal import NO_LABELS, Journal, Labels, Lease, RunAttributes, RunReader

JournalLike = Journal | str | os.PathLike[str] | None


@runtime_checkable
class Runnable(Protocol):
    """A crew or a flow, to the code that starts runs for a user: the command line, a server or an evaluation."""

    @property
    def journal(self) -> JournalLike: ...

    @property
    def budget(self) -> Budget | None: ...

    def kickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any: ...

    async def akickoff(self, inputs: Mapping[str, Any] | None = None, run_id: str | None = None) -> Any: ...

    def _for_new_run(self) -> Self:
        """An instance that no other run is using."""

    def _needed_effects(self) -> list[list[str]]:
        """The names of each function that may have a side effect, and that a run cannot do without."""

    def _to_output(self, value: Any) -> Any:
        """What `kickoff` returned, as a `CrewOutput`."""


class RerunFrom(NamedTuple):
    """An earlier run, and the first of its tasks that a new run does not reuse."""

    run_id: str
    task: str
    repeat_effects: bool


class TrialRules(NamedTuple):
    """What a run may do that is only a trial, such as a case of an evaluation. See `trial.py`."""

    origin: str
    allow: Sequence[str] = ()  # the names of the side effects that it may have
    approves: bool = False  # whether a call that needs approval, and would really run, gets it


@dataclass(slots=True)
class RunConfig:
    """What a crew, a flow or `record()` asks for."""

    name: str
    inputs: str = "{}"  # as JSON
    run_id: str | None = None
    journal: JournalLike = None
    budget: Budget = field(default_factory=Budget)
    strict: bool = False
    verbose: bool = False
    checks: Sequence[Callable[..., Any]] = ()
    definitions: dict[str, Any] = field(default_factory=dict)  # the crew, for hooks and listeners
    fingerprint: str = ""  # the definition in words: a run resumes only while they stay the same
    watch: Sequence[str] = ()
    default_model: str | None = None
    rerun: RerunFrom | None = None
    typed_inputs: str = ""  # those that JSON alone would not bring back, through the value codec
    accept: Sequence[str] = ()  # the codes of findings that do not keep an output from being delivered
    labels: Labels = NO_LABELS
    deps: Any = None  # or a function that makes them from the metadata
    setup: str = (
        "none"  # a digest of what a flow was constructed with, which only a run that has begun has on record
    )
    is_closed: Callable[[], bool] | None = None  # whether the reader of its stream has gone

    def __post_init__(self) -> None:
        if self.run_id is not None:
            check_run_id(self.run_id)


class WorkerShutdown(BaseException):
    """This process does no more of a run. Like a pause, it lets sibling calls finish."""


@dataclass(eq=False, slots=True)
class RunControl:
    """How a server or worker steers a submitted run that it has leased."""

    lease: Lease
    verify_only: bool = False  # only check that this process's crew fits the record
    draining: bool = False  # steps under way may finish, and no more may start
    revoked: bool = False  # not even code that is under way may start anything
    active_effects: int = 0  # tools and other users' code under way


@dataclass(frozen=True, slots=True)
class RunOverrides:
    """What the command line, a server or an evaluation sets for the runs that a user's code starts."""

    journal: JournalLike = None
    budget: Budget | None = None
    shared_trackers: Sequence[UsageTracker] = ()  # budgets over many runs
    accept: Sequence[str] = ()  # besides those of each crew, flow or block
    labels: Labels = NO_LABELS  # for a run that has none of its own
    trial: TrialRules | None = None
    model: Any = None  # an LLM to use in place of every other
    listeners: Sequence[Listener] = ()
    shows_progress: bool = False  # so `verbose` adds no second display
    streams: bool = False  # a listener wants replies' text as it comes
    unattended: bool = False  # a question pauses the run, even if there is a terminal
    target: str | None = None  # where `clearcrew resume` will find the crew
    replay: RunReader | None = None
    control: RunControl | None = None
    encode_result: Callable[[Any], Json] | None = None  # what to store of a submitted run's result
    on_kickoff: Callable[[Any, Any], None] | None = (
        None  # is given each crew and its inputs first, and may raise
    )

    def note_target(self, attributes: RunAttributes) -> None:
        """Record where `clearcrew resume` will find the crew: by default, in the script that is running."""
        main = sys.modules.get("__main__")
        script = getattr(main, "__file__", "")
        is_script = getattr(main, "__spec__", None) is None and script.endswith(".py")
        if self.target or is_script:
            attributes.target, attributes.folder = self.target or os.path.abspath(script), os.getcwd()

    def control_of(self, run_id: str | None) -> RunControl | None:
        """The control of this very run. A run that one of its tools starts has none."""
        if self.control and self.control.lease.entry.run_id == run_id:
            return self.control
        return None


run_overrides: ContextVar[RunOverrides] = ContextVar("clearcrew_overrides", default=RunOverrides())  # noqa: B039


def current_overrides() -> RunOverrides:
    return run_overrides.get()


@contextmanager
def override_runs(**changes: Any) -> Iterator[None]:
    """Change fields of `RunOverrides` for the runs that start inside the block."""
    token = run_overrides.set(replace(run_overrides.get(), **changes))
    try:
        yield
    finally:
        run_overrides.reset(token)


@contextmanager
def replay_of(record: RunReader) -> Iterator[None]:
    """Make a run that starts inside the block a replay of `record`."""
    with override_runs(replay=record):
        yield


def check_run_id(run_id: object) -> None:
    if not (isinstance(run_id, str) and 0 < len(run_id) <= 200 and run_id.isprintable()):
        raise SetupError(f"A run_id is 1 to 200 printable characters, not {run_id!r}.")


def check_resources(check: Callable[[], object]) -> bool:
    """Run a check of keys, prices, tools or stores, and say whether it ran. A replay uses none of them."""
    if current_overrides().replay:
        return False
    check()
    return True


def replayed_record() -> RunReader | None:
    """The record that a kickoff from the calling code would replay."""
    return current_overrides().replay


def recorded_default_model() -> str | None:
    """The model that `LLM()` meant in the run that is being replayed, so that a replay needs no setting."""
    if record := replayed_record():
        names = (call.name for call in record.calls if call.purpose != "embedding")
        return record.row.attributes.default_model or next(names, None)
    return None


def resolve_journal(own: JournalLike) -> Journal:
    """The journal that a run will use. An override may move a crew's journal, but its redaction goes with it."""
    chosen = current_overrides().journal or own
    redact = own.redact if isinstance(own, Journal) else None
    if isinstance(chosen, Journal) and (chosen.redact or not redact):
        return chosen
    location = chosen.location if isinstance(chosen, Journal) else chosen
    return Journal(location, redact=redact)
