"""A crew or flow with its journal and its queue: where its runs are submitted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clearcrew._crew.api import Crew
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.plan import fingerprint, wanted_inputs
from clearcrew._crew.preflight import check_definitions, check_models_and_tools
from clearcrew._crew.state import CrewState
from clearcrew._crew.team import Team
from clearcrew._runtime.config import (
    JournalLike,
    check_run_id,
    current_overrides,
    override_runs,
    resolve_journal,
)
from clearcrew._text import digest, format_list
from clearcrew.errors import RunChanged, SetupError
from clearcrew.flow import Flow
from clearcrew.journal import Redactor, RunAttributes, RunQueue, RunReader, Submission


class Desk:
    def __init__(
        self,
        crew: Crew | Flow[Any],
        journal: JournalLike = None,
        queue: str | None = None,
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(crew, Crew | Flow):
            raise SetupError(f"Only a Crew or a Flow can be submitted, not a {type(crew).__name__}.")
        if queue is not None and not (
            isinstance(queue, str) and 0 < len(queue) <= 200 and queue.isprintable()
        ):
            raise SetupError(f"A queue's name is 1 to 200 printable characters, not {queue!r}.")
        self.crew, self.defaults = crew, dict(defaults or {})
        self.name = (crew.name or "crew") if isinstance(crew, Crew) else type(crew).__name__
        with override_runs(journal=journal or current_overrides().journal):
            self.journal = resolve_journal(crew.journal)
        self.queue = RunQueue(self.journal, queue or _own_queue(crew))

    def check_means(self) -> None:
        """For whoever carries runs out: a missing key should stop it at its start, not fail each run."""
        self.queue.check_writable()
        if isinstance(self.crew, Crew):
            check_models_and_tools(Team(self.crew, Inputs(None)))

    def checked(self, given: Any) -> str:
        """A run's inputs as JSON, if they can work. Keys and prices are for whoever carries it out to check."""
        inputs = Inputs(self.defaults | Inputs(given).given)
        if isinstance(self.crew, Flow):
            self.crew._check(inputs.plain)
        elif not self.crew.before_kickoff_callbacks:  # they may supply inputs
            wanted = wanted_inputs(self.crew)
            if given and self.defaults.keys() & wanted and not given.keys() & {*wanted, *self.defaults}:
                raise SetupError(f"The crew reads {format_list(wanted)}, and not {format_list(given)}.")
            check_definitions(CrewState(self.crew, inputs))
        return inputs.json

    def check_unredacted(self, inputs: str) -> None:
        if self.as_stored(inputs) != inputs:
            raise SetupError(
                "The journal's redact hook changes these inputs, and workers get them only from the journal. "
                "Take the secret out before you submit, and let a tool look it up."
            )

    def as_stored(self, text: str) -> str:
        if not self.journal.redact:
            return text
        redactor = Redactor(self.journal.redact)
        clean = redactor.text(text)
        if redactor.failure:
            raise redactor.failure
        return clean

    def submit(self, inputs: str, run_id: str, *, delay: float = 0, room: int | None = None) -> Submission:
        """Record a run of `checked` inputs. A second call with the same id and inputs finds the first's."""
        check_run_id(run_id)
        stored, instead = self.as_stored(inputs), current_overrides().model
        attributes = RunAttributes(
            submitted=digest(inputs), model_override=instead.model if instead else None
        )
        name = self.as_stored(self.name)
        submission = self.queue.submit(
            run_id, name, stored, attributes, is_redacted=stored != inputs, delay=delay, room=room
        )
        row = submission.record.row
        if row.queue != self.queue.name:
            raise RunChanged(
                f"Run {run_id} exists, and was not submitted to {self.queue.name!r}. Use another id."
            )
        if (row.attributes.submitted, row.attributes.model_override) != (
            attributes.submitted,
            attributes.model_override,
        ):
            raise RunChanged(
                f"Run {run_id} was submitted with other inputs. Use another id or key for these."
            )
        return submission

    def find(self, run_id: str) -> RunReader | None:
        return self.queue.find(run_id)

    def left_elsewhere(self) -> list[tuple[str, int]]:
        return self.queue.waiting_elsewhere(self.name)

    def fresh(self) -> Crew | Flow[Any]:
        return self.crew._for_new_run() if isinstance(self.crew, Flow) else self.crew


def _own_queue(crew: Crew | Flow[Any]) -> str:
    """Two crews without names must not get each other's runs, so their words tell them apart."""
    if isinstance(crew, Flow):
        return type(crew).__name__
    return crew.name or f"crew-{digest(fingerprint(crew))[:6]}"
