"""A crew or flow with its journal and queue. It checks inputs and records submitted runs."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from clearcrew._console import tell
from clearcrew._crew.api import Crew
from clearcrew._crew.chat import message_as_answer
from clearcrew._crew.images import carry_files
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.manager_rules import manager_problems
from clearcrew._crew.plan import fingerprint, wanted_inputs
from clearcrew._crew.preflight import check_definitions, check_models_and_tools
from clearcrew._crew.second_hand import check_open_inputs
from clearcrew._crew.state import CrewState
from clearcrew._crew.team import Team
from clearcrew._runtime.config import (
    JournalLike,
    TrialRules,
    check_run_id,
    current_overrides,
    override_runs,
    resolve_journal,
)
from clearcrew._service.inputs import check_inputs_can_travel
from clearcrew._text import digest
from clearcrew.errors import RunChanged, SetupError
from clearcrew.flow import Flow
from clearcrew.journal import (
    NO_LABELS,
    Labels,
    Redactor,
    RunAttributes,
    RunQueue,
    RunReader,
    RunRequest,
    RunRow,
    Submission,
    check_can_keep,
    label_keys_of,
    submit_run,
)


class NewRun(NamedTuple):
    """What is submitted."""

    run_id: str
    inputs: Inputs  # from `CrewService.validate_inputs`
    labels: Labels = NO_LABELS
    trial: TrialRules | None = None
    has_chosen_id: bool = False
    label_keys: Sequence[str] = ()  # of the real labels, if `labels` are redacted already
    streams: bool = False  # whether the answer is written to the journal as it comes
    is_turn: bool = True  # if it has a session. An item of a batch is none, nor is what another run submits
    is_chat: bool = False  # its user hears only the replies to their messages


class CrewService:
    """What a server, a worker and a `Cluster` all need to know about the crew or flow that they offer."""

    def __init__(
        self,
        crew: Crew | Flow[Any],
        journal: JournalLike = None,
        queue: str | None = None,
        accept: Sequence[str] = (),
    ) -> None:
        if not isinstance(crew, Crew | Flow):
            raise SetupError(f"Only a Crew or a Flow can be submitted, not a {type(crew).__name__}.")
        if queue is not None:
            _check_queue_name(queue)
        self.crew = crew
        self.accept = accept  # findings that give a result, besides those that the crew accepts
        # A server that executes its own runs, and has no key, keeps their real inputs here, by id and digest.
        self.held_inputs: dict[tuple[str, str | None], Inputs] | None = None
        self.name = type(crew).__name__ if isinstance(crew, Flow) else crew.name or "crew"
        with override_runs(journal=journal or current_overrides().journal):
            self.journal = resolve_journal(crew.journal)._hold()
        self.queue = RunQueue(self.journal, queue or _default_queue_name(crew))

    def check_can_execute(self) -> None:
        """Check the journal, keys and tools, so that a missing key stops the process and does not fail each run."""
        self.queue.check_writable()
        if isinstance(self.crew, Crew):
            check_models_and_tools(Team(self.crew, Inputs(None)))
        self._check_manager(with_models=True)

    def check_journal_is_shared(self) -> None:
        if not self.queue.is_shared:
            raise SetupError(
                f"Workers need a journal in PostgreSQL, but the journal is {self.journal.location}. Set "
                "CLEARCREW_JOURNAL to a postgresql:// URL. `clearcrew cluster` starts a local PostgreSQL."
            )

    def check_takes_any_inputs(self) -> None:
        """Raise at start-up what would otherwise refuse the first caller who sends a long input."""
        if isinstance(self.crew, Crew):
            try:
                with override_runs(accept=self.accept):
                    check_open_inputs(self.crew)
            except SetupError as error:
                raise SetupError(
                    f"{error}\n  Runs that are queued or paused cannot go on once a task has changed. To let "
                    "them finish first, start this command with --accept lost-input."
                ) from None
        self._check_manager(with_models=False)

    def _check_manager(self, *, with_models: bool) -> None:
        """The first release's runs keep its rules, and the fix may stop them, so they get to finish first."""
        if not isinstance(self.crew, Crew) or self.crew.before_kickoff_callbacks:
            return
        try:
            names = Inputs(dict.fromkeys(wanted_inputs(self.crew), ""))
            state = CrewState(self.crew, names, names_only=True)
        except SetupError:  # a Step may take an input that nothing else names, so only a request can tell
            return
        if problem := next(manager_problems(state, with_models=with_models), None):
            if not self.queue.has_unfinished_runs_of_format_1():
                raise SetupError(problem)
            tell(f"warning: only the runs that the first release began can go on. {problem}")

    def validate_inputs(self, given: Mapping[str, Any] | None) -> Inputs:
        """Check a request's inputs against the crew. A target's samples never fill in those that it lacks.

        Keys and prices are not checked, because only the process that executes the run needs them.
        """
        inputs = Inputs(given)
        if isinstance(self.crew, Flow):
            self.crew._check(inputs.given)
        elif not self.crew.before_kickoff_callbacks:  # a callback may supply inputs
            with override_runs(accept=self.accept):
                check_definitions(state := CrewState(self.crew, inputs))
            if problem := next(manager_problems(state, with_models=False), None):
                raise SetupError(problem)
            carry_files(state)
        check_inputs_can_travel(self.crew, inputs)
        if self.journal.redact and self.held_inputs is None:
            check_can_keep(self.journal, inputs.json, inputs.typed_json, self.journal.redact)
        return inputs

    def redact(self, text: str) -> str:
        """The text as the journal would store it."""
        redactor = Redactor(self.journal.redact)
        redacted = redactor.text(text)
        if redactor.failure:
            raise redactor.failure
        return redacted

    def enqueue(self, run: NewRun, *, delay: float = 0, max_pending: int | None = None) -> Submission:
        """Record a run. A second call with the same id, inputs and labels finds the first run."""
        check_run_id(run.run_id)
        row = self._row_of(run)
        if self.held_inputs is not None:
            self.held_inputs[run.run_id, row.attributes.submitted] = run.inputs
        is_turn = run.labels.session and run.is_turn and not run.trial
        as_answer = partial(message_as_answer, self.crew, run.inputs) if is_turn else None
        request = RunRequest(row, run.inputs.json, run.inputs.typed_json, as_answer, run.is_chat)
        submission = submit_run(self.queue, request, self.journal.redact, delay=delay, room=max_pending)
        if submission.record.run_id == run.run_id:  # else the message was an answer
            self.check_is_same_run(submission.record, run)
        return submission

    def inputs_of(self, record: RunReader) -> dict[str, Any]:
        held = (self.held_inputs or {}).get((record.run_id, record.row.attributes.submitted))
        if held is not None:
            return dict(held.given)
        try:
            return record.given_inputs()
        except SetupError:
            if self.held_inputs is None:
                raise
        raise SetupError(
            f"The inputs of run {record.run_id} were redacted, and this server has no key and no longer holds "
            "them. Send its request again with the same Idempotency-Key, and then resume it."
        )

    def check_is_same_run(self, record: RunReader, run: NewRun) -> None:
        """Raise unless a submission may stand for the run that has its id."""
        old, new = record.row, self._row_of(run)
        if old.queue != self.queue.name:
            raise RunChanged(
                f"Run {old.run_id} exists, and was not submitted to the queue {self.queue.name!r}. Use another id."
            )
        if _submitted_with(old) != _submitted_with(new):
            raise RunChanged(
                f"Run {old.run_id} was submitted with other inputs, or another session or metadata. "
                "Use another run id or idempotency key."
            )

    def _row_of(self, run: NewRun) -> RunRow:
        model = current_overrides().model
        attributes = RunAttributes(
            submitted=digest(run.inputs.json),
            model_override=model.model if model else None,
            has_chosen_id=run.has_chosen_id,
            label_keys=list(run.label_keys),
            streams=run.streams,
        )
        row = RunRow(0, run.run_id, self.name, "queued", time.time(), attributes=attributes)
        row.session, row.metadata = run.labels
        if run.trial:
            row.origin, attributes.allow, attributes.approves = run.trial
        return row


def _submitted_with(row: RunRow) -> tuple[object, ...]:
    return row.attributes.submitted, row.attributes.model_override, row.origin, set(label_keys_of(row))


def _check_queue_name(name: object) -> None:
    if not (isinstance(name, str) and 0 < len(name) <= 200 and name.isprintable()):
        raise SetupError(f"A queue's name is 1 to 200 printable characters, not {name!r}.")


def _default_queue_name(crew: Crew | Flow[Any]) -> str:
    """Two unnamed crews must not get each other's runs, so their definitions tell their queues apart."""
    if isinstance(crew, Flow):
        return type(crew).__name__
    return crew.name or f"crew-{digest(fingerprint(crew))[:6]}"
