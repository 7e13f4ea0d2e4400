"""What shows only over many runs: findings that come back, and tasks that need no model."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from clearcrew._analysis.conversations import authored_parts, is_format_1
from clearcrew._analysis.doctor import diagnose
from clearcrew._analysis.graph import DataFlowGraph
from clearcrew._analysis.rules import suspicion
from clearcrew._findings import Finding
from clearcrew._json import to_text
from clearcrew._matching import normalize_text
from clearcrew._text import clip, digest
from clearcrew.journal import RunReader

_ENOUGH_INPUTS = 5  # different inputs that a task must have had before its habits mean anything


@dataclass(frozen=True, slots=True)
class CrewFinding:
    """A finding about a crew, drawn from several of its runs."""

    crew: str
    finding: Finding
    runs: int


@dataclass(frozen=True, slots=True)
class RecurringFinding(CrewFinding):
    of: int  # the crew's runs that were read
    run_ids: list[str]
    prompts: int  # the different prompts that the task had in those runs
    models: list[str]
    points_at_design: bool  # the finding survived a change of prompt and a change of model


@dataclass(frozen=True, slots=True)
class PatternReport:
    runs: int
    recurring: list[RecurringFinding]
    could_be_code: list[CrewFinding]


@dataclass(slots=True)
class _Occurrences:
    """One finding over many runs, with how its task was set up in them."""

    first: Finding
    runs: int = 0
    run_ids: list[str] = field(default_factory=list)
    # Digests of the author's own words, without the inputs. One prompt has different digests in the two
    # formats, and an upgrade is not a change of prompt, so they are kept apart by `is_format_1`.
    prompts: dict[bool, set[str]] = field(default_factory=lambda: {True: set(), False: set()})
    model_sets: set[frozenset[str]] = field(default_factory=set)

    def add(self, record: RunReader) -> None:
        calls = [call for call in record.calls if call.purpose not in ("summary", "embedding")]
        calls = [call for call in calls if call.task == self.first.task]
        messages = record.messages(calls[0]) if calls else []
        prompt = digest(*(part.text for message in messages for part in authored_parts(message)))
        self.runs += 1
        self.prompts[any(map(is_format_1, messages))].add(prompt)
        self.model_sets.add(frozenset(call.name for call in calls))

    def as_finding(self, crew: str, runs_read: int) -> RecurringFinding:
        prompts = max(map(len, self.prompts.values()))
        return RecurringFinding(
            crew=crew,
            finding=self.first,
            runs=self.runs,
            of=runs_read,
            run_ids=self.run_ids,
            prompts=prompts,
            models=sorted({model for models in self.model_sets for model in models}),
            points_at_design=prompts > 1 and len(self.model_sets) > 1,
        )


@dataclass(frozen=True, slots=True)
class _TaskSample:
    """One go at a task. Its texts are digests."""

    run_id: str
    sources: str
    output: str
    copied: frozenset[str]  # the names of the sources that the output equals
    if_constant: Finding  # what to report if the task always gives this output


class _TaskHabits:
    """What has held of every go at a task."""

    def __init__(self, first: _TaskSample) -> None:
        self._first = self._latest = first
        self._sources = {first.sources}
        self._copied = first.copied
        self._is_constant = True
        self.runs = 1

    def add(self, sample: _TaskSample) -> None:
        self.runs += sample.run_id != self._latest.run_id
        self._latest = sample
        if len(self._sources) < _ENOUGH_INPUTS:
            self._sources.add(sample.sources)
        self._copied &= sample.copied
        self._is_constant &= sample.output == self._first.output

    def could_be_code(self) -> Finding | None:
        if len(self._sources) < _ENOUGH_INPUTS:
            return None
        finding = self._first.if_constant
        if self._copied:
            message = f"{finding.task!r} only ever copied {min(self._copied)!r}"
            return dataclasses.replace(finding, message=message)
        return finding if self._is_constant else None


class PatternFinder:
    """Takes runs one at a time. Each pattern quotes its finding from the first run that has it.

    Without `all_ids` no run is listed, so that memory does not grow with the number of runs.
    """

    def __init__(self, *, all_ids: bool = True) -> None:
        self._all_ids = all_ids
        self._runs: Counter[str] = Counter()
        self._occurrences: dict[tuple[str, str | None, str], _Occurrences] = {}
        self._habits: dict[tuple[str, str], _TaskHabits] = {}

    def add_run(self, record: RunReader) -> None:
        crew, diagnosis = record.row.name, diagnose(record)
        self._runs[crew] += 1
        first_findings = {(f.task, f.code): f for f in reversed(diagnosis.facts + diagnosis.suspicions)}
        for (task, code), finding in first_findings.items():
            if code != "absorbed-failure":  # its cause is counted
                seen = self._occurrences.setdefault((crew, task, code), _Occurrences(finding))
                seen.add(record)
                if self._all_ids:
                    seen.run_ids.append(record.run_id)
        for task, sample in _task_samples(record):
            if (crew, task) in self._habits:
                self._habits[crew, task].add(sample)
            else:
                self._habits[crew, task] = _TaskHabits(sample)

    def report(self) -> PatternReport:
        recurring = [
            seen.as_finding(crew, self._runs[crew])
            for (crew, _, _), seen in self._occurrences.items()
            if seen.runs > 1
        ]
        recurring.sort(key=lambda pattern: (pattern.crew, -pattern.runs))
        could_be_code = [
            CrewFinding(crew, finding, habits.runs)
            for (crew, _), habits in self._habits.items()
            if (finding := habits.could_be_code())
        ]
        return PatternReport(self._runs.total(), recurring, could_be_code)


def find_patterns(records: Iterable[RunReader], *, all_ids: bool = True) -> PatternReport:
    finder = PatternFinder(all_ids=all_ids)
    for record in records:
        finder.add_run(record)
    return finder.report()


def _task_samples(record: RunReader) -> Iterator[tuple[str, _TaskSample]]:
    """Each task that a model finished by writing alone, after the task's name."""
    for task in DataFlowGraph(record).hand_offs:
        if task.span.kind != "task" or not task.calls or task.output is None:
            continue
        if record.children_of(task.span, "tool", "delegation"):  # "Sent." never varies, and is not the work
            continue
        if any(span.purpose == "question" for span in record.descendants(task.span)):
            continue
        sources = {source.name: normalize_text(to_text(source.value)) for source in task.sources}
        output = normalize_text(task.output)
        copied = frozenset(name for name, text in sources.items() if text == output)
        message = f"{task.name!r} gave the same output whatever it was given: {clip(task.output, 80)!r}"
        finding = suspicion(task.span, "could-be-code", message, "Make it a Step, or remove it.")
        yield (
            task.name,
            _TaskSample(record.run_id, digest(*sources.values()), digest(output), copied, finding),
        )
