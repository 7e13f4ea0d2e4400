"""A crew or flow with its journal and its queue: where its runs are submitted."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from clearcrew._crew.crew import Crew
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.job import Job
from clearcrew._crew.outline import outline
from clearcrew._crew.preflight import check_definitions, check_means
from clearcrew._crew.staff import Staff
from clearcrew._json import dumps
from clearcrew._runtime.config import JournalLike, check_run_id, journal_of, override_run, run_overrides
from clearcrew._text import digest, format_list
from clearcrew.errors import RunChanged, SetupError
from clearcrew.flow import Flow
from clearcrew.journal import _tickets
from clearcrew.journal._record import RunRecord, select
from clearcrew.journal._recorder import new_key
from clearcrew.journal._redact import Redactor
from clearcrew.journal._rows import RunRow
from clearcrew.journal._tickets import Ticket


class Submitted(NamedTuple):
    record: RunRecord
    ticket: Ticket | None  # None if the run was there already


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
        self.queue = queue or _own_queue(crew)
        with override_run(journal=journal or run_overrides.get().journal):
            self.journal = journal_of(crew.journal)
        self.store = self.journal._store

    def check_means(self) -> None:
        """For whoever carries runs out: a missing key should stop it at its start, not fail each run."""
        self.store.query("UPDATE _tickets SET due = 0 WHERE run = 0")  # fails for a user who may only read
        if isinstance(self.crew, Crew):
            check_means(Staff(self.crew, Inputs(None)))

    def checked(self, given: Any) -> str:
        """A run's inputs as JSON, if they can work. Keys and prices are for whoever carries it out to check."""
        inputs = Inputs(self.defaults | Inputs(given).given)
        if isinstance(self.crew, Flow):
            self.crew._check(inputs.plain)
        elif not self.crew.before_kickoff_callbacks:  # they may supply inputs
            wanted = self.crew._wanted()
            if given and self.defaults.keys() & wanted and not given.keys() & {*wanted, *self.defaults}:
                raise SetupError(f"The crew reads {format_list(wanted)}, and not {format_list(given)}.")
            check_definitions(Job(self.crew, inputs))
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

    def submit(self, inputs: str, run_id: str, *, delay: float = 0, room: int | None = None) -> Submitted:
        """Record a run of `checked` inputs. A second call with the same id and inputs finds the first's."""
        check_run_id(run_id)
        stored, instead = self.as_stored(inputs), run_overrides.get().model
        details: dict[str, Any] = {"queue": self.queue, "submitted": digest(inputs), "inputs": 1}
        details |= {"with_model": instead.model} if instead else {}
        new = RunRow(
            new_key(), run_id, self.as_stored(self.name), "queued", time.time(), details=dumps(details)
        )
        row, ticket = _tickets.submit(self.store, new, stored, stored != inputs, delay=delay, room=room)
        known = json.loads(row.details)
        if known.get("queue") != self.queue:
            raise RunChanged(f"Run {run_id} exists, and was not submitted to {self.queue!r}. Use another id.")
        if any(known.get(name) != details.get(name) for name in ("submitted", "with_model")):
            raise RunChanged(
                f"Run {run_id} was submitted with other inputs. Use another id or key for these."
            )
        return Submitted(RunRecord(self.store, row), ticket)

    def find(self, run_id: str) -> RunRecord | None:
        """Only this queue's runs, and only by their whole ids."""
        records = (
            RunRecord(self.store, row) for row in select(self.store, RunRow, "WHERE run_id = ?", run_id)
        )
        return next((record for record in records if record.details.get("queue") == self.queue), None)

    def left_elsewhere(self) -> list[tuple[str, int]]:
        """Other queues with runs that may be this crew's, and how many wait in each."""
        return self.store.query(
            "SELECT queue, count(*) FROM _tickets t JOIN _runs r ON r.run = t.run "
            "WHERE name = ? AND queue != ? AND status = 'queued' GROUP BY queue",
            [self.name, self.queue],
        )

    def fresh(self) -> Crew | Flow[Any]:
        return self.crew._afresh() if isinstance(self.crew, Flow) else self.crew


def _own_queue(crew: Crew | Flow[Any]) -> str:
    """Two crews without names must not get each other's runs, so their words tell them apart."""
    if isinstance(crew, Flow):
        return type(crew).__name__
    return crew.name or f"crew-{digest(outline(crew))[:6]}"
