"""What shows only over many runs: findings that come back, and tasks that need no model."""

from __future__ import annotations

import dataclasses
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from clearcrew._analysis.case import Case, suspicion
from clearcrew._analysis.doctor import doctor
from clearcrew._findings import Finding
from clearcrew._json import dumps
from clearcrew._matching import normalize_text
from clearcrew._text import clip, digest
from clearcrew.journal import Journal, JournalReader, RunReader

_VARIED = 5  # different inputs that a task must have had before its habits mean anything
_LABEL = re.compile(r"\s*</?[\w-]+( \w+=\"[^\"]*\")?>\s*")


class Sighting(NamedTuple):
    run_id: str
    finding: dict[str, Any]
    prompt: str
    models: frozenset[str]


class Turn(NamedTuple):
    """One go at a task, with its long texts as digests."""

    run_id: str
    given: str
    output: str
    copied: frozenset[str]  # the names of the sources that the output equals
    as_constant: Finding


def recent(journal: Journal, runs: int, since: timedelta | None, crew: str | None) -> Iterator[RunReader]:
    """Newest first, and one at a time, so that only one run's rows are held."""
    earliest = 0 if since is None else time.time() - since.total_seconds()
    return JournalReader(journal).runs(name=crew, since=earliest, limit=runs)


def patterns(records: Iterable[RunReader]) -> dict[str, Any]:
    runs: Counter[str] = Counter()
    sightings: defaultdict[tuple[str, str | None, str], list[Sighting]] = defaultdict(list)
    turns: defaultdict[tuple[str, str], list[Turn]] = defaultdict(list)
    for record in records:
        case, crew, report = Case(record), record.row.name, doctor(record)
        runs[crew] += 1
        findings = [*report["facts"], *report["suspicions"]]
        for (task, code), finding in {(f["task"], f["code"]): f for f in reversed(findings)}.items():
            if code != "absorbed-failure":  # its cause is counted
                sightings[crew, task, code].append(Sighting(record.run_id, finding, *_setup(case, task)))
        for task, turn in _turns(case):
            turns[crew, task].append(turn)
    recurring = [
        _recurring(crew, runs[crew], seen) for (crew, _, _), seen in sightings.items() if len(seen) > 1
    ]
    return {
        "runs": runs.total(),
        "recurring": sorted(recurring, key=lambda found: (found["crew"], -found["runs"])),
        "could_be_code": [
            {"crew": crew, "runs": len({turn.run_id for turn in seen}), **dataclasses.asdict(finding)}
            for (crew, _), seen in turns.items()
            if (finding := _could_be_code(seen))
        ],
    }


def _setup(case: Case, task: str | None) -> tuple[str, frozenset[str]]:
    """A digest of the author's own words for a task, without its inputs, and the models that did it."""
    calls = [call for call in case.record.calls if call.task == task]
    parts = [part for call in calls[:1] for message in case.record.messages(call) for part in message.parts]
    written = [p.text for p in parts if p.kind in ("role", "instructions") and not _LABEL.fullmatch(p.text)]
    return digest(*written), frozenset(call.name for call in calls)


def _recurring(crew: str, of: int, seen: list[Sighting]) -> dict[str, Any]:
    prompts, setups = len({s.prompt for s in seen}), len({s.models for s in seen})
    return {
        "crew": crew,
        **seen[0].finding,
        "runs": len(seen),
        "of": of,
        "run_ids": [sighting.run_id for sighting in seen],
        "prompts": prompts,
        "models": sorted({model for sighting in seen for model in sighting.models}),
        "points_at_design": prompts > 1 and setups > 1,
    }


def _turns(case: Case) -> Iterator[tuple[str, Turn]]:
    for work in case.graph.hand_offs:
        acts = case.under(work.span, "tool", "delegation")  # "Sent." is always the same, and is not the work
        if work.span.kind == "task" and work.calls and work.output is not None and not acts:
            given = {
                s.name: normalize_text(s.value if isinstance(s.value, str) else dumps(s.value))
                for s in work.sources
            }
            output = normalize_text(work.output)
            copied = frozenset(name for name, text in given.items() if text == output)
            message = f"{work.name!r} gave the same output whatever it was given: {clip(work.output, 80)!r}"
            finding = suspicion(work.span, "could-be-code", message, "Make it a Step, or remove it.")
            yield (
                work.name,
                Turn(case.record.run_id, digest(*given.values()), digest(output), copied, finding),
            )


def _could_be_code(turns: list[Turn]) -> Finding | None:
    if len({turn.given for turn in turns}) < _VARIED:
        return None
    finding = turns[0].as_constant
    if copied := frozenset.intersection(*(turn.copied for turn in turns)):
        return dataclasses.replace(finding, message=f"{finding.task!r} only ever copied {min(copied)!r}")
    return finding if len({turn.output for turn in turns}) == 1 else None
