"""A run's mode: where a step's result may come from without the work being done.

| Mode | A recorded step | A step with no record |
|---|---|---|
| `Mode` (a fresh run) | | is performed |
| `Resume` | gives its result | is performed |
| `Replay` | gives its result | is an error |
| `Verify` | gives its result | ends the check |
| `Rerun` | gives an earlier run's result, up to a chosen task | is performed |

`runner.choose_mode` picks one, and `step.run_step` asks it for each step's result if it has a record to look in.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from clearcrew._json import Json
from clearcrew._runtime.changes import (
    StepRequest,
    first_difference,
    name_effects,
    run_changed,
    show_difference,
    step_change,
)
from clearcrew._runtime.config import RerunFrom, WorkerShutdown
from clearcrew._runtime.doubt import Doubts, is_flow_method
from clearcrew._runtime.earlier_effects import EarlierEffects, EarlierStep
from clearcrew._runtime.failed_kickoffs import FailedKickoffs
from clearcrew._runtime.own_effects import OwnEffects
from clearcrew._runtime.slots import Slots
from clearcrew._runtime.unvisited import Leftovers, Unvisited, link_data
from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import RunChanged, SetupError
from clearcrew.journal import FINISHED, LAYOUT, AttemptRow, Redactor, RunReader, SpanRow


class RecordedStep(NamedTuple):
    """A step whose result is to be used. If it is `borrowed` from another run, it is copied into this one."""

    record: RunReader
    span: SpanRow
    borrowed: bool = False


class PossibleRepeat(NamedTuple):
    """A side effect that may have happened already, so a person must approve it."""

    when: str  # such as "in run 7"
    expires_after: float | None = None


class InDoubt(NamedTuple):
    """A side effect that started and did not finish, so a person must say whether it happened."""

    span: SpanRow


Lookup = RecordedStep | PossibleRepeat | InDoubt | None


class Mode:
    """A fresh run, in which every step is performed. The other modes extend it."""

    is_offline = False  # nothing is performed, written or sent to listeners
    record: RunReader | None = None  # this run's own
    slots: Slots | None = None  # of that record
    borrows_from: Sequence[str] = ()  # the ids of other runs
    announce_effect: Callable[[str], None] | None = None  # of a linked run: tells the run around it
    _effects: EarlierEffects | None = None  # of the runs that do the same job: reruns, and what they draw on

    def __init__(self) -> None:
        self.doubts, self.own_effects, self.failed_kickoffs = Doubts(), OwnEffects(), FailedKickoffs()

    @property
    def has_history(self) -> bool:
        """Whether `lookup` has anything to look in."""
        return bool(self.record or self.borrows_from or self.announce_effect)

    def visit(self, path: str) -> SpanRow | None:
        """Note that the run has reached a path, and return the span that it recorded there before."""
        return None

    def lookup(self, span: SpanRow, step: StepRequest, ancestors: Iterable[SpanRow]) -> Lookup:
        """Where a step's result comes from. None means that the step is performed."""
        if span.once and self.announce_effect:
            self.announce_effect(span.name)
        return None

    def check_new_effect(self, name: str, ancestors: Iterable[SpanRow]) -> None:
        """Raise if a side effect that a linked run is about to have could be a repeat."""
        self._refuse_linked_repeat(name)
        if self.announce_effect:
            self.announce_effect(name)

    def _refuse_linked_repeat(self, name: str) -> None:
        if self._effects and name in self._effects.names:
            raise RunChanged(
                f"Run {self._effects.names[name]}, or one linked to it, ran {name}, and this one would again. "
                "Rerun from a later task, or allow that with --repeat-effects."
            )

    def earlier_link(self, path: str) -> tuple[dict[str, Json], bool]:
        """In a rerun: the earlier run's `link_data` at a path, and whether it lies before the rerun's start."""
        return {}, False

    def check_new_key(self, name: str, ancestors: Iterable[SpanRow]) -> None:
        """Raise if a step that asks for its idempotency key may have run under another."""
        if self.announce_effect:
            self.announce_effect(name)

    def earlier_key(self, span: SpanRow) -> tuple[SpanRow, str] | None:
        """The step whose idempotency key this one must take, and the id of its run."""
        first = self.own_effects.first_try(span)
        step = first[0] if first else span
        if owner := self.doubts.key_in_another_turn(step):
            return replace(span, span_id=owner.span_id, path=owner.path), owner.run_id
        return (self._effects and self._effects.key_of(step)) or first

    def _lookup_in_other_runs(self, span: SpanRow, step: StepRequest) -> Lookup:
        """The same side effect gets the earlier result. One that differs, or that failed, needs approval."""
        if not self._effects:
            return None
        old = self.record.span_at(span.path) if self.record else None
        attempts = self.recorded_attempts(old) if old else ()
        earlier, is_same = self._effects.match(span, step, attempts[0].started if attempts else None)
        if earlier and is_same:
            return RecordedStep(*earlier, borrowed=True)
        return PossibleRepeat(f"in run {earlier.record.run_id}") if earlier else None

    def is_ahead(self, ancestors: Iterable[SpanRow]) -> bool:
        """Whether a request has come before others that are on record, and they may still be on their way."""
        return False

    def take_unvisited(self, scope: SpanRow) -> Leftovers:
        """What is on record beneath a span that has ended, and the run did not come back to."""
        return Leftovers()

    def recorded_attempts(self, span: SpanRow) -> Sequence[AttemptRow]:
        return self.record.attempts_of[span.n] if self.record else ()

    def call_counts(self) -> Counter[str | None]:
        """The number from which each agent's new calls count."""
        return Counter()

    def key_suffix(self, schema_digest: str) -> str | None:
        """The text that this run's record puts in the key of a typed `LLM.call`, if it is not the schema."""
        return None

    def resolved_findings(self) -> dict[tuple[str, str], str]:
        """The span that put right each finding of a finished run, by the finding's span and code."""
        return {}

    def check_answer(self, answer: str) -> None:
        """Raise if the run's answer has to be the recorded one, and is not."""


class Resume(Mode):
    """The run goes over its own record, and then goes on."""

    record: RunReader

    def __init__(self, record: RunReader) -> None:
        self.record = record.exact()
        self.doubts, self.own_effects = Doubts(self.record), OwnEffects()
        self.failed_kickoffs = FailedKickoffs(self.record)
        if not (self.is_offline or record.row.parent) and (reruns := list(self.record.reruns())):
            self._effects = EarlierEffects([], reruns)
        self._visited: set[int] = set()
        self._unvisited = Unvisited(self.record, self._visited)
        self.slots = Slots(self.record)

    def visit(self, path: str) -> SpanRow | None:
        old = self.record.span_at(path)
        if old:
            self._visited.add(old.n)
        return old

    def lookup(self, span: SpanRow, step: StepRequest, ancestors: Iterable[SpanRow]) -> Lookup:
        own = self._lookup_in_record(span, step, ancestors)
        other = self._lookup_in_other_runs(span, step)  # in any case, as each earlier step is used only once
        return own or other

    def _lookup_in_record(self, span: SpanRow, step: StepRequest, ancestors: Iterable[SpanRow]) -> Lookup:
        old = self.record.span_at(span.path)
        if old is None:
            self._on_new_step(span, step, ancestors)
            return None
        if span.kind == "callback" and self.record.row.status not in FINISHED:
            self._check_same_callback(old, span)
        if old.digest != span.digest:
            self._check_unchanged(old, step)
        if old.output is not None:
            return RecordedStep(self.record, old)
        return self._on_unfinished_step(old, span)

    def call_counts(self) -> Counter[str | None]:
        counts: Counter[str | None] = Counter()
        for call in self.record.calls:
            counts[call.agent] = max(counts[call.agent], call.call or 0)
        return counts

    def key_suffix(self, schema_digest: str) -> str | None:
        attributes = self.record.row.attributes
        if schema_digest in attributes.key_suffixes:
            return self.record.text(attributes.key_suffixes[schema_digest])
        if not self._visited.issuperset(attributes.redacted_schemas):
            raise SetupError(
                f"Run {self.record.run_id} cannot be reused: the schema of a typed LLM.call was redacted, so "
                "this release cannot tell which recorded reply belongs to the call. Start a new run."
                f"{name_effects(self.record)}"
            )
        return None

    def _check_same_callback(self, old: SpanRow, span: SpanRow) -> None:
        """Callbacks are keyed by position. One that is put before another would take its result, and push it on."""
        if old.name != span.name and old.name.strip("<>").isidentifier():  # else the name was redacted
            raise run_changed(self.record, f"{describe_step(old)} has given its place to {span.name!r}.")

    def _check_callback_not_moved(self, span: SpanRow) -> None:
        """As from a task's `callback` to the crew's `task_callback`, where it would run again."""
        for old in self.record.children.get(span.parent_id, ()):
            is_same = (old.kind, old.name, old.digest) == (span.kind, span.name, span.digest)
            if is_same and old.n not in self._visited and self.record.attempts_of[old.n]:
                raise run_changed(self.record, f"{describe_step(old)} has run, and has since been moved.")

    def _check_unchanged(self, old: SpanRow, step: StepRequest) -> None:
        change = step_change(self.record, old, step)
        if change is not None:
            raise run_changed(self.record, f"{describe_step(old)} differs:\n  {change}")

    def _on_unfinished_step(self, old: SpanRow, span: SpanRow) -> Lookup:
        """Today's marks decide, so that a user may mark a step and then resume."""
        record = self.record
        if old.once:
            # A thread's linked run may have been taken for this step's. No mark makes up for that.
            is_marked = not span.once and all(
                link_data(record, s).get("shares_budget", True) for s in record.spans
            )
            return InDoubt(old) if record.is_in_doubt(old) and not is_marked else None
        if old.status == "paused":  # it stopped in good order, when it was held safe to repeat
            span.once = False
        # Format 1 promised to run a flow's method again. One that only ran code of its own is asked about all the same.
        has_calls = is_flow_method(old) and record.children[old.span_id]
        is_cut_short = record.attempts_of[old.n] and not has_calls
        return InDoubt(old) if span.once and is_cut_short else None

    def _on_new_step(self, span: SpanRow, step: StepRequest, ancestors: Iterable[SpanRow]) -> None:
        if span.once or span.kind == "approval":
            self._refuse_repeat(span.name, self._unvisited.holder_of_effect(span.name, ancestors))
        if span.kind == "callback":
            self._check_callback_not_moved(span)
        super().lookup(span, step, ancestors)

    def check_new_effect(self, name: str, ancestors: Iterable[SpanRow]) -> None:
        self._refuse_repeat(name, self._unvisited.holder_of_effect(name, ancestors))
        super().check_new_effect(name, ancestors)

    def check_new_key(self, name: str, ancestors: Iterable[SpanRow]) -> None:
        self._refuse_repeat(name, self._unvisited.holder_of_step(name, ancestors))
        super().check_new_key(name, ancestors)

    def _refuse_repeat(self, name: str, replaced: tuple[SpanRow, SpanRow] | None) -> None:
        if replaced is None:
            return
        old, new = replaced
        if old.name != new.name:
            change = f"the {old.kind} {old.name!r} ran {name}, and now {new.name!r} would"
        elif old.request is None:
            change = f"{old.name!r} was the {old.reason}, and now has another id, definition or inputs"
        else:
            change = f"the crew {old.name!r} is kicked off with other inputs than {clip(self.record.text(old.request))}"
        raise run_changed(
            self.record,
            f"{change}, so a side effect could happen twice.\n  Keep times and random values out of names, inputs and "
            "run ids, or make them in a Step of their own.",
        )

    def take_unvisited(self, scope: SpanRow) -> Leftovers:
        return self._unvisited.take(scope)

    def is_ahead(self, ancestors: Iterable[SpanRow]) -> bool:
        return self._unvisited.may_yet_be_visited(ancestors)


class Replay(Resume):
    """The run goes over its record and nothing else. A finished run gives its result this way too."""

    is_offline = True

    def __init__(self, record: RunReader, definition_change: str | None = None) -> None:
        super().__init__(record)
        self._definition_change = definition_change

    def call_counts(self) -> Counter[str | None]:
        return Counter()

    def resolved_findings(self) -> dict[tuple[str, str], str]:
        rows = self.record.finding_rows if self.record.row.status in FINISHED else ()
        return {(row.span_id, row.code): row.resolved_by for row in rows if row.resolved_by}

    def check_new_effect(self, name: str, ancestors: Iterable[SpanRow]) -> None:
        raise run_changed(self.record, f"{name} was not part of it.")

    def check_answer(self, answer: str) -> None:
        record = self.record
        if record.row.status not in FINISHED or record.is_redacted(record.spans[0]):
            return
        if answer.encode(errors="replace").decode() != record.output:
            raise run_changed(record, f"the answer differs:\n  {show_difference(record.output, answer)}")

    def _check_unchanged(self, old: SpanRow, step: StepRequest) -> None:
        super()._check_unchanged(old, step)
        # An identity of another layout may have no field for the edited text, so the definition stands in.
        if self._definition_change and (self.record.identity_of(old) or {}).get("layout") != LAYOUT:
            raise run_changed(self.record, self._definition_change)

    def _on_unfinished_step(self, old: SpanRow, span: SpanRow) -> Lookup:
        if (self.record.data(old) or {}).get("fault"):  # it fails again, as it did
            return RecordedStep(self.record, old)
        raise run_changed(
            self.record, f"it ends at {describe_step(old)}, which never finished. Resume it first."
        )

    def _on_new_step(self, span: SpanRow, step: StepRequest, ancestors: Iterable[SpanRow]) -> None:
        how = f"{describe_step(span)} was not part of it."
        # Plain code's calls are keyed by their text, so a changed call looks like a new one.
        for old in self.record.children[span.parent_id]:
            if step.messages and old.kind == "call" and old.call == span.call:
                how += f"\n  {first_difference(self.record.messages(old), step.messages)}"
                break
        raise run_changed(self.record, how)


class Verify(Replay):
    """A worker checks that its code fits a record before it resumes. The check stops where the record does."""

    def _on_unfinished_step(self, old: SpanRow, span: SpanRow) -> Lookup:
        raise WorkerShutdown

    def _on_new_step(self, span: SpanRow, step: StepRequest, ancestors: Iterable[SpanRow]) -> None:
        raise WorkerShutdown


class Rerun(Mode):
    """A new run that reuses what an earlier run did before a task, whatever the prompts now say.

    A rerun can be interrupted too, so `own` is its fresh or resumed mode.
    """

    def __init__(self, own: Mode, earlier: RunReader, start: RerunFrom, redactor: Redactor | None) -> None:
        self._own, self._earlier = own, earlier.exact()
        self.record, self.slots, self.borrows_from = own.record, own.slots, [earlier.run_id]
        self._reusable = _spans_before(earlier, start.task)
        self.doubts, self.own_effects, self.failed_kickoffs = own.doubts, own.own_effects, own.failed_kickoffs
        self.guarded_source = None if start.repeat_effects else earlier
        if not start.repeat_effects:
            lineage = list(self._earlier.lineage())
            known = {record.run_id for record in (*lineage, own.record) if record}
            others = [record for record in lineage[-1].reruns() if record.run_id not in known]
            self._effects = EarlierEffects(lineage, others, redactor)

    def visit(self, path: str) -> SpanRow | None:
        return self._own.visit(path)

    def call_counts(self) -> Counter[str | None]:
        return self._own.call_counts()

    def key_suffix(self, schema_digest: str) -> str | None:
        return self._own.key_suffix(schema_digest)

    def check_new_effect(self, name: str, ancestors: Iterable[SpanRow]) -> None:
        link, *above = ancestors
        if not self.earlier_link(link.path)[0].get("shares_budget"):  # else it is a rerun itself, and asks
            self._refuse_linked_repeat(name)
        self._own.check_new_effect(name, [link, *above])

    def earlier_link(self, path: str) -> tuple[dict[str, Json], bool]:
        old = self._earlier.span_at(path)
        is_before = bool(old and old.n in self._reusable)
        return (link_data(self._earlier, old) if old and (is_before or self._effects) else {}), is_before

    def check_new_key(self, name: str, ancestors: Iterable[SpanRow]) -> None:
        self._own.check_new_key(name, ancestors)

    def take_unvisited(self, scope: SpanRow) -> Leftovers:
        return self._own.take_unvisited(scope)

    def is_ahead(self, ancestors: Iterable[SpanRow]) -> bool:
        return self._own.is_ahead(ancestors)

    def lookup(self, span: SpanRow, step: StepRequest, ancestors: Iterable[SpanRow]) -> Lookup:
        own = self._own.lookup(span, step, ancestors)
        earlier = self._lookup_earlier(span, step)  # on resume too, as each earlier step is used only once
        return own or earlier

    def _lookup_earlier(self, span: SpanRow, step: StepRequest) -> Lookup:
        old = self._earlier.span_at(span.path)
        is_reusable = old and old.n in self._reusable and old.digest and old.output is not None
        if not (old and is_reusable and old.kind == span.kind):
            return self._lookup_in_other_runs(span, step)
        if self._effects:
            self._effects.take(EarlierStep(self._earlier, old))
        return RecordedStep(self._earlier, old, borrowed=True)


def describe_step(span: SpanRow) -> str:
    what = f"the {span.kind} {span.name!r}"
    if span.kind == "call":
        what = f"call {span.call} of {span.agent or 'the code'}"
    return f"{what} in task {span.task!r}" if span.task else what


def _spans_before(record: RunReader, task: str) -> set[int]:
    """The numbers of all that began before a task, which is given by name or by span id."""
    if task == record.spans[0].span_id:  # the whole run is done again
        return set()
    top = record.children[record.spans[0].span_id]
    tasks = {span.name: span for span in reversed(top) if span.kind == "task" and span.status != "skipped"}
    start = tasks.get(task) or next((span for span in tasks.values() if span.span_id == task), None)
    if start is None:
        raise SetupError(
            f"Run {record.run_id} ran no task {task!r}, only {format_list(tasks)}.{suggest(task, tasks)}"
        )
    return {inner.n for span in top if span.n < start.n for inner in [span, *record.descendants(span)]}
