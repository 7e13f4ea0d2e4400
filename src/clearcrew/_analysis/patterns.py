"""What shows only over many runs: findings that come back, and tasks that need no model."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True)
class _Occurrence:
    """A finding in one run, with how its task was set up there."""

    run_id: str
    finding: Finding
    prompt: str  # a digest of the author's own words, without the inputs
    is_format_1: bool
    models: frozenset[str]


@dataclass(frozen=True, slots=True)
class _TaskSample:
    """One go at a task. Its texts are digests, so that many runs fit in memory."""

    run_id: str
    sources: str
    output: str
    copied: frozenset[str]  # the names of the sources that the output equals
    if_constant: Finding  # what to report if the task always gives this output


def find_patterns(records: Iterable[RunReader]) -> PatternReport:
    """Each pattern quotes its finding from the first of `records` that has it."""
    runs: Counter[str] = Counter()
    occurrences: defaultdict[tuple[str, str | None, str], list[_Occurrence]] = defaultdict(list)
    samples: defaultdict[tuple[str, str], list[_TaskSample]] = defaultdict(list)
    for record in records:
        crew, diagnosis = record.row.name, diagnose(record)
        runs[crew] += 1
        first_findings = {(f.task, f.code): f for f in reversed(diagnosis.facts + diagnosis.suspicions)}
        for (task, code), finding in first_findings.items():
            if code != "absorbed-failure":  # its cause is counted
                occurrences[crew, task, code].append(_occurrence(record, finding))
        for task, sample in _task_samples(record):
            samples[crew, task].append(sample)
    recurring = [
        _recurring_finding(crew, runs[crew], seen)
        for (crew, _, _), seen in occurrences.items()
        if len(seen) > 1
    ]
    recurring.sort(key=lambda pattern: (pattern.crew, -pattern.runs))
    could_be_code = []
    for (crew, _), of_task in samples.items():
        if habit := _could_be_code(of_task):
            could_be_code.append(CrewFinding(crew, habit, len({sample.run_id for sample in of_task})))
    return PatternReport(runs.total(), recurring, could_be_code)


def _occurrence(record: RunReader, finding: Finding) -> _Occurrence:
    calls = [call for call in record.calls if call.task == finding.task]
    messages = record.messages(calls[0]) if calls else []
    prompt = digest(*(part.text for message in messages for part in authored_parts(message)))
    models = frozenset(call.name for call in calls)
    return _Occurrence(record.run_id, finding, prompt, any(map(is_format_1, messages)), models)


def _recurring_finding(crew: str, runs_read: int, occurrences: list[_Occurrence]) -> RecurringFinding:
    # One prompt has different digests in the two formats, and an upgrade is not a change of prompt.
    prompts = max(
        len({seen.prompt for seen in occurrences if seen.is_format_1}),
        len({seen.prompt for seen in occurrences if not seen.is_format_1}),
    )
    model_sets = {seen.models for seen in occurrences}
    return RecurringFinding(
        crew=crew,
        finding=occurrences[0].finding,
        runs=len(occurrences),
        of=runs_read,
        run_ids=[seen.run_id for seen in occurrences],
        prompts=prompts,
        models=sorted({model for models in model_sets for model in models}),
        points_at_design=prompts > 1 and len(model_sets) > 1,
    )


def _task_samples(record: RunReader) -> Iterator[tuple[str, _TaskSample]]:
    """Each task that a model finished by writing alone, after the task's name."""
    for task in DataFlowGraph(record).hand_offs:
        if task.span.kind != "task" or not task.calls or task.output is None:
            continue
        if record.children_of(task.span, "tool", "delegation"):  # "Sent." never varies, and is not the work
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


def _could_be_code(samples: list[_TaskSample]) -> Finding | None:
    if len({sample.sources for sample in samples}) < _ENOUGH_INPUTS:
        return None
    finding = samples[0].if_constant
    if copied := frozenset.intersection(*(sample.copied for sample in samples)):
        return dataclasses.replace(finding, message=f"{finding.task!r} only ever copied {min(copied)!r}")
    return finding if len({sample.output for sample in samples}) == 1 else None
