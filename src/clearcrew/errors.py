"""Every exception that clearcrew raises on purpose."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clearcrew._findings import Finding

__all__ = [
    "BudgetExceeded",
    "ClearCrewError",
    "ClearCrewWarning",
    "JournalError",
    "RunChanged",
    "RunFailed",
    "RunPaused",
    "SetupError",
]


class ClearCrewError(Exception):
    """The base of every clearcrew exception."""


class ClearCrewWarning(UserWarning):
    """Something in a crew's definition is probably not what was meant."""


class SetupError(ClearCrewError, ValueError):
    """A definition, input or setting cannot work."""


class RunChanged(SetupError):
    """A resumed or replayed run asks for something other than what is on record."""


class JournalError(ClearCrewError):
    """The journal cannot be read or written."""


class _RunStopped(ClearCrewError):
    """A run began, and stopped before it had an answer."""

    def __init__(
        self, message: str, run_id: str = "", findings: Sequence[Finding] = (), outputs: Sequence[Any] = ()
    ) -> None:
        super().__init__(message)
        self.run_id = run_id
        self.findings = list(findings)
        self.outputs = list(outputs)


class RunFailed(_RunStopped):
    """The run ended without an answer.

    Attributes:
        run_id: The run's id, with which to inspect or resume it.
        findings: What has gone wrong in the run, as `Finding`s.
        outputs: The `TaskOutput` of each task that did finish. From `kickoff_for_each`, the `CrewOutput`
            of each item that did.
        partial: What there was of the incomplete output that failed the run: its text, or for a task with
            `for_each` a list of its results with None for each that is missing. None if there was nothing.
    """

    partial: str | list[Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Items of a local class must not keep the error from its reader.
        from clearcrew._pickling import portable

        return type(self), self.args, vars(self) | {"partial": portable(self.partial)}


class BudgetExceeded(RunFailed):
    """The run reached a limit of its `Budget`.

    Attributes:
        run_id: The run's id, with which to inspect or resume it.
        findings: What has gone wrong in the run, as `Finding`s.
        outputs: The `TaskOutput` of each task that did finish. From `kickoff_for_each`, the `CrewOutput`
            of each item that did.
    """


class RunPaused(_RunStopped):
    """The run waits for a person, and goes on when it is resolved and resumed.

    Attributes:
        run_id: The run's id, with which to inspect or resume it.
        findings: What has gone wrong in the run, as `Finding`s.
        outputs: The `TaskOutput` of each task that did finish. From `kickoff_for_each`, the `CrewOutput`
            of each item that did.
        question: What an agent has asked the user through `AskUser`, to be shown to that user. Several questions
            are joined by blank lines. None if the run waits only for an approval, or for an effect in doubt.
    """

    question: str | None = None
