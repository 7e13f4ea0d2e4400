"""A crew or flow with its journal and queue. It checks inputs and records submitted runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clearcrew._crew.api import Crew
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.plan import fingerprint, wanted_inputs
from clearcrew._crew.preflight import check_definitions, check_models_and_tools
from clearcrew._crew.state import CrewState
from clearcrew._crew.team import Team
from clearcrew._keys import scrub
from clearcrew._runtime.config import (
    JournalLike,
    check_run_id,
    current_overrides,
    override_runs,
    resolve_journal,
)
from clearcrew._service.inputs import check_inputs_can_travel
from clearcrew._text import digest, format_list
from clearcrew.errors import RunChanged, SetupError
from clearcrew.flow import Flow
from clearcrew.journal import Redactor, RunAttributes, RunQueue, RunReader, Submission


class CrewService:
    """What a server, a worker and a `Cluster` all need to know about the crew or flow that they offer."""

    def __init__(
        self,
        crew: Crew | Flow[Any],
        journal: JournalLike = None,
        queue: str | None = None,
        default_inputs: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(crew, Crew | Flow):
            raise SetupError(f"Only a Crew or a Flow can be submitted, not a {type(crew).__name__}.")
        if queue is not None:
            _check_queue_name(queue)
        self.crew = crew
        self.default_inputs = dict(default_inputs or {})
        self.name = type(crew).__name__ if isinstance(crew, Flow) else crew.name or "crew"
        with override_runs(journal=journal or current_overrides().journal):
            self.journal = resolve_journal(crew.journal)._hold()
        self.queue = RunQueue(self.journal, queue or _default_queue_name(crew))

    def check_can_execute(self) -> None:
        """Check the journal, keys and tools, so that a missing key stops the process and does not fail each run."""
        self.queue.check_writable()
        if isinstance(self.crew, Crew):
            check_models_and_tools(Team(self.crew, Inputs(None)))

    def check_journal_is_shared(self) -> None:
        if not self.queue.is_shared:
            raise SetupError(
                f"Workers need a journal in PostgreSQL, but the journal is {self.journal.location}. Set "
                "CLEARCREW_JOURNAL to a postgresql:// URL. `clearcrew cluster` starts a local PostgreSQL."
            )

    def validate_inputs(self, given: Mapping[str, Any] | None) -> Inputs:
        """Add the default inputs, and check the result against the crew.

        Keys and prices are not checked, because only the process that executes the run needs them.
        """
        inputs = Inputs(self.default_inputs | Inputs(given).given)
        if isinstance(self.crew, Flow):
            self.crew._check(inputs.given)
        elif not self.crew.before_kickoff_callbacks:  # a callback may supply inputs
            wanted = wanted_inputs(self.crew)
            # A default must not hide that every given name is misspelt.
            uses_defaults = not self.default_inputs.keys().isdisjoint(wanted)
            if given and uses_defaults and given.keys().isdisjoint({*wanted, *self.default_inputs}):
                raise SetupError(f"The crew reads {format_list(wanted)}, and not {format_list(given)}.")
            check_definitions(CrewState(self.crew, inputs))
        check_inputs_can_travel(self.crew, inputs)
        return inputs

    def is_redacted(self, inputs: Inputs) -> bool:
        """Whether the hook changes the inputs. A key does not count: a process that knows it puts it back."""
        if not self.journal.redact:
            return False
        return any(self.redact(text) != scrub(text) for text in (inputs.json, inputs.typed_json) if text)

    def check_unredacted(self, inputs: Inputs) -> None:
        if self.is_redacted(inputs):
            raise SetupError(
                "The journal's redact hook changes these inputs, and workers get inputs only from the journal. "
                "Take the secret out before you submit, and let a tool look it up."
            )

    def redact(self, text: str) -> str:
        """The text as the journal would store it."""
        redactor = Redactor(self.journal.redact)
        redacted = redactor.text(text)
        if redactor.failure:
            raise redactor.failure
        return redacted

    def enqueue(
        self, inputs: Inputs, run_id: str, *, delay: float = 0, max_pending: int | None = None
    ) -> Submission:
        """Record a run of validated inputs. A second call with the same id and inputs finds the first run."""
        check_run_id(run_id)
        is_redacted = self.is_redacted(inputs)
        submission = self.queue.submit(
            run_id,
            self.redact(self.name),
            self.redact(inputs.json) if is_redacted else inputs.json,
            _attributes_of(inputs),
            typed_inputs="" if is_redacted else inputs.typed_json,
            is_redacted=is_redacted,
            delay=delay,
            room=max_pending,
        )
        self.check_is_same_run(submission.record, inputs)
        return submission

    def check_is_same_run(self, record: RunReader, inputs: Inputs) -> None:
        """Raise unless a submission of these inputs may stand for the run that has its id."""
        run_id, row, attributes = record.run_id, record.row, _attributes_of(inputs)
        if row.queue != self.queue.name:
            raise RunChanged(
                f"Run {run_id} exists, and was not submitted to the queue {self.queue.name!r}. Use another id."
            )
        recorded = row.attributes
        if recorded.submitted != attributes.submitted or recorded.model_override != attributes.model_override:
            raise RunChanged(
                f"Run {run_id} was submitted with other inputs. Use another run id or idempotency key."
            )


def _attributes_of(inputs: Inputs) -> RunAttributes:
    model = current_overrides().model
    return RunAttributes(submitted=digest(inputs.json), model_override=model.model if model else None)


def _check_queue_name(name: object) -> None:
    if not (isinstance(name, str) and 0 < len(name) <= 200 and name.isprintable()):
        raise SetupError(f"A queue's name is 1 to 200 printable characters, not {name!r}.")


def _default_queue_name(crew: Crew | Flow[Any]) -> str:
    """Two unnamed crews must not get each other's runs, so their definitions tell their queues apart."""
    if isinstance(crew, Flow):
        return type(crew).__name__
    return crew.name or f"crew-{digest(fingerprint(crew))[:6]}"
