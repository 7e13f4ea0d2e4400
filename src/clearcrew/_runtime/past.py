"""Where a step's result may come from without the work being done: this run's record, or an earlier run's."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from clearcrew._findings import Fault
from clearcrew._runtime.budget import Limit, Meter
from clearcrew._runtime.config import Leaving
from clearcrew._runtime.difference import difference, first_difference
from clearcrew._runtime.people import Pause, ask_person
from clearcrew._text import clip, format_list, suggest
from clearcrew._types import Message, StepResult, Tokens
from clearcrew.errors import RunChanged, SetupError
from clearcrew.journal._claim import FINISHED
from clearcrew.journal._record import RunRecord, select
from clearcrew.journal._resolve import ONCE, in_doubt
from clearcrew.journal._rows import Attempt, RunRow, Span

if TYPE_CHECKING:
    from clearcrew._runtime.scope import Scope


class Past:
    """The run's own record. Offline, a step that it lacks is an error, and nothing is written."""

    def __init__(self, record: RunRecord, *, offline: bool) -> None:
        self.record = record
        self.offline = offline
        self.visited: set[int] = set()

    def restore(self, meter: Meter, calls: Counter[str | None]) -> None:
        for call in self.record.calls:
            charge(meter, self.record.attempts_of[call.n])
            calls[call.agent] = 0 if self.offline else max(calls[call.agent], call.call or 0)

    def check_answer(self, answer: str) -> None:
        if (
            self.offline
            and self.record.row.status in FINISHED
            and answer.encode(errors="replace").decode() != self.record.output
            and not self.record.is_redacted(self.record.spans[0])
        ):
            raise self.changed(f"the answer differs:\n  {difference(self.record.output, answer)}")

    async def recall(self, here: Scope, request: str, messages: Sequence[Message]) -> StepResult | None:
        record, old = self.record, self.record.by_path.get(here.span.path)
        is_rehearsal = here.run.turn and here.run.turn.is_rehearsal
        if old is None:
            if is_rehearsal:
                raise Leaving
            if self.offline:
                raise self.changed(f"{_where(here.span)} was not part of it.{self._instead(here, messages)}")
            if here.span.purpose == ONCE or here.span.kind == "approval":
                self._check_not_a_changed_crew(here)
            return None
        if old.digest != here.span.digest:
            change = first_difference(record.messages(old), messages) if messages else None
            if not change and record.text(old.request) != request:
                change = difference(record.text(old.request), request)
            raise self.changed(f"{_where(old)} differs:\n  {change or 'in an image'}")
        if is_rehearsal and old.output is None:
            raise Leaving
        for meter in here.meters[len(here.run.meters) :]:  # the run's own meter began with everything
            charge(meter, record.attempts_of[old.n] if old.kind == "call" else ())
        if old.output is not None or (self.offline and (record.data(old) or {}).get("fault")):
            return stored(record, old, here)
        if self.offline:
            raise self.changed(f"it ends at {_where(old)}, which never finished. Resume it first.")
        if in_doubt(record, old):
            what = f"{old.name}({clip(request)})" if old.kind == "tool" else old.name
            raise Pause(f"{what} started and did not finish, so it may or may not have happened", "doubt")
        return None

    def _check_not_a_changed_crew(self, here: Scope) -> None:
        """A crew that code kicks off is keyed by its name and inputs, so a changed one looks like a new one."""
        for crew in (scope.span for scope in here.upwards() if scope.span.kind == "crew"):
            siblings = () if crew.n in self.visited else self.record.children[crew.parent_id]
            for old in (span for span in siblings if span.kind == "crew" and span.n not in self.visited):
                if old.name == crew.name:
                    inputs = clip(self.record.text(old.request))
                    raise self.changed(
                        f"the crew {crew.name!r} is kicked off with other inputs than {inputs}"
                    )
                effects = (span for span in _with_descendants(self.record, old) if span.purpose == ONCE)
                if any(span.name == here.span.name for span in effects):
                    raise self.changed(
                        f"the crew {old.name!r} ran {here.span.name}, and now {crew.name!r} would"
                    )

    def _instead(self, here: Scope, messages: Sequence[Message]) -> str:
        """Plain code's calls are keyed by their text, so a changed one looks like a new one."""
        siblings = self.record.children[here.span.parent_id] if messages else []
        for old in (span for span in siblings if span.kind == "call" and span.call == here.span.call):
            return f"\n  {first_difference(self.record.messages(old), messages)}"
        return ""

    def changed(self, how: str) -> RunChanged:
        run_id = self.record.run_id
        return RunChanged(
            f"This is not what run {run_id} did: {how}\n  Undo the change, start a new run, or keep the earlier "
            f"tasks with: clearcrew replay {run_id} --from TASK"
        )


class Parent:
    """An earlier run. What came before `task` is reused, whatever the prompts now say. The rest runs live."""

    def __init__(self, record: RunRecord, task: str, repeat_effects: bool) -> None:
        self.record = record
        top = record.children[record.spans[0].span_id]
        tasks = {
            span.name: span for span in reversed(top) if span.kind == "task" and span.status != "skipped"
        }
        start = tasks.get(task) or next((span for span in tasks.values() if span.span_id == task), None)
        if start is None:
            raise SetupError(
                f"Run {record.run_id} ran no task {task!r}, only {format_list(tasks)}.{suggest(task, tasks)}"
            )
        self._before = {s.n for span in top if span.n < start.n for s in _with_descendants(record, span)}
        self._taken: set[str] = set()
        self._effects: defaultdict[str, list[tuple[RunRecord, Span]]] = defaultdict(list)
        for ancestor in [] if repeat_effects else _lineage(record):
            for span in ancestor.spans:
                if span.purpose == ONCE and not (
                    ancestor is record and span.n in self._before and span.output
                ):
                    self._effects[span.name].append((ancestor, span))

    async def recall(self, here: Scope, request: str, messages: Sequence[Message]) -> StepResult | None:
        old = self.record.by_path.get(here.span.path)
        if (
            old
            and old.n in self._before
            and old.digest
            and old.output is not None
            and old.kind == here.span.kind
        ):
            return await self._reuse(self.record, old, here)
        redactor = here.run.recorder._redactor
        name = redactor.text(here.span.name) if redactor else here.span.name  # as it was stored
        if here.span.purpose != ONCE or not (earlier := self._effects.get(name)):
            return None
        own = [(record, old) for record, old in earlier if old.task == here.span.task]
        alike = [
            (r, old)
            for r, old in earlier
            if old.span_id not in self._taken and _same(r.text(old.request), request)
        ]
        for record, old in alike:
            if old.task == here.span.task and old.status == "ok":
                self._taken.add(old.span_id)
                return await self._reuse(record, old, here)
        if not own and not (alike and here.span.kind == "tool"):
            return None
        question = f"{here.span.name} may have had its effect in run {earlier[0][0].run_id}. Run it again?"
        assert here.parent
        key = f"{here.span.path.removeprefix(f'{here.parent.span.path}/')}/repeat"
        if (await ask_person(here.parent, key, "repeat", question, request)).decision == "approve":
            return None
        with here:
            here.span.status, here.span.reason = "skipped", "a person chose not to repeat it"
            here.finish(text := "Not run: it was already done once." if here.span.kind == "tool" else "null")
        if here.span.kind == "code":
            message = f"{here.span.name} was not repeated, so it has no value"
            here.note(
                "tool-unavailable", message, "Approve the repeat, or rerun from a later task.", degrades=True
            )
        return StepResult(text)

    async def _reuse(self, record: RunRecord, old: Span, here: Scope) -> StepResult:
        """It is copied, so that the new run stands on its own, and with no attempt, as it cost nothing."""
        here.span.reason = f"reused from run {record.run_id}"
        with here:
            here.span.status = old.status
            here.finish(record.text(old.output), record.data(old))
        return stored(record, old, here)


def stored(record: RunRecord, old: Span, here: Scope) -> StepResult:
    if record.is_redacted(old):
        raise SetupError(f"Run {record.run_id} cannot be reused: the result of {_where(old)} was redacted.")
    data = record.data(old)
    if isinstance(data, dict) and "fault" in data:
        code, message, fix = data["fault"]
        raise (Limit if code == "budget" else Fault)(
            code, message, fix, finding=here.note(code, message, fix)
        )
    return StepResult(record.text(old.output), data)


def charge(meter: Meter, attempts: Sequence[Attempt]) -> None:
    for a in attempts:
        meter.calls += 1
        usage = a.input_tokens or 0, a.output_tokens or 0, a.cached_tokens or 0, 0, a.reasoning_tokens or 0
        meter.spend(Tokens(*usage), a.usd, ok=a.status == "ok")


def _where(span: Span) -> str:
    what = (
        f"call {span.call} of {span.agent or 'the code'}"
        if span.kind == "call"
        else f"the {span.kind} {span.name!r}"
    )
    return f"{what} in task {span.task!r}" if span.task else what


def _with_descendants(record: RunRecord, span: Span) -> Iterator[Span]:
    yield span
    for child in record.children[span.span_id]:
        yield from _with_descendants(record, child)


def _lineage(record: RunRecord) -> Iterator[RunRecord]:
    yield record
    for row in select(record.store, RunRow, "WHERE run_id = ?", record.details.get("parent")):
        yield from _lineage(RunRecord(record.store, row))


def _same(recorded: str, request: str) -> bool:
    try:
        return recorded == request or bool(json.loads(recorded) == json.loads(request))
    except ValueError:
        return False
