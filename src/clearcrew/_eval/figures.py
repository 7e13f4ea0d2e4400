"""From trials to figures, with their uncertainty."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from clearcrew._eval.scoring import Mark

_Z = 1.96
_MOST_LABELS = 12


@dataclass(slots=True)
class Trial:
    """One case, run once, on one side."""

    case: int
    repeat: int
    run_id: str
    status: str
    answer: str = ""
    finding: str | None = None  # the first
    calls: int = 0
    tokens: int | None = None
    usd: float | None = None
    ms: float | None = None
    marks: dict[str, list[Mark]] = field(default_factory=dict)

    @property
    def wrong(self) -> list[tuple[str, Mark]]:
        return [(name, mark) for name, marks in self.marks.items() for mark in marks if not mark.is_right]

    @property
    def is_miss(self) -> bool:
        return bool(self.wrong) or self.status not in ("ok", "degraded")


def rate(right: int, total: int, repeats: int) -> dict[str, Any] | None:
    """With its 95% Wilson interval. Repeats of a case are not new evidence, so they do not narrow it."""
    if not total:
        return None
    share, n = right / total, max(total / repeats, 1)
    middle = share + _Z**2 / (2 * n)
    spread = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n))
    low, high = ((middle + side * spread) / (1 + _Z**2 / n) for side in (-1, 1))
    return {"value": share, "low": max(low, 0.0), "high": min(high, 1.0), "right": right, "of": total}


def metric(marks: Sequence[Mark], repeats: int) -> dict[str, Any]:
    figures: dict[str, Any] = {"accuracy": rate(sum(mark.is_right for mark in marks), len(marks), repeats)}
    if sets := [(e, g) for e, g in marks if isinstance(e, frozenset) and isinstance(g, frozenset)]:
        hits = sum(len(expected & got) for expected, got in sets)
        figures["precision"] = rate(hits, sum(len(got - {"(nothing)"}) for _, got in sets), repeats)
        figures["recall"] = rate(hits, sum(len(expected) for expected, _ in sets), repeats)
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for expected, got in marks:
        confusion[written(expected)][written(got)] += 1
    labels = set(confusion).union(*confusion.values())
    figures["confusion"] = (
        {e: dict(row) for e, row in sorted(confusion.items())}
        if len(confusion) > 1 and len(labels) <= _MOST_LABELS
        else None
    )
    return figures


def written(value: str | frozenset[str]) -> str:
    return value if isinstance(value, str) else " + ".join(sorted(value)) or "none"


def summary(name: str, trials: Sequence[Trial], repeats: int) -> dict[str, Any]:
    marks: defaultdict[str, list[Mark]] = defaultdict(list)
    for trial in trials:
        for metric_name, own in trial.marks.items():
            marks[metric_name] += own
    times = sorted(trial.ms for trial in trials if trial.ms is not None)
    known = {
        n: [v for trial in trials if (v := getattr(trial, n)) is not None] for n in ("calls", "tokens", "usd")
    }
    return {
        "name": name,
        "runs": len(trials),
        "statuses": dict(Counter(trial.status for trial in trials)),
        "metrics": {metric_name: metric(own, repeats) for metric_name, own in marks.items() if own},
        **{n: sum(values) if values else None for n, values in known.items()},
        "median_ms": statistics.median(times) if times else None,
        "p95_ms": times[math.ceil(len(times) * 0.95) - 1] if times else None,
        "misses": [_miss(trial) for trial in trials if trial.is_miss],
    }


def _miss(trial: Trial) -> dict[str, Any]:
    wrong = [
        {"metric": name, "expected": written(mark.expected), "got": written(mark.got)}
        for name, mark in trial.wrong
    ]
    return {name: getattr(trial, name) for name in ("case", "repeat", "run_id", "status", "finding")} | {
        "wrong": wrong
    }


def paired(first: Sequence[Trial], second: Sequence[Trial]) -> dict[str, Any]:
    """The cases on which each side did better, and an exact sign test of whether that is more than chance."""
    a, b = _scores(first), _scores(second)
    wins = [[case for case in a if case in b and (a[case] - b[case]) * sign > 0] for sign in (1, -1)]
    total = len(wins[0]) + len(wins[1])
    tail = sum(math.comb(total, k) for k in range(min(map(len, wins)) + 1)) / 2**total
    return {
        "first_better": wins[0],
        "second_better": wins[1],
        "same": len(a.keys() & b.keys()) - total,
        "p": min(2 * tail, 1.0),
    }


def _scores(trials: Sequence[Trial]) -> dict[int, float]:
    rights: defaultdict[int, list[bool]] = defaultdict(list)
    for trial in trials:
        rights[trial.case] += [mark.is_right for marks in trial.marks.values() for mark in marks] or [
            not trial.is_miss
        ]
    return {case: statistics.fmean(own) for case, own in rights.items()}
