"""An evaluation's report: from trials to figures with their uncertainty, and from figures to text.

The figures are plain dicts, since `clearcrew eval --json` prints them and `Crew.test` returns them.
"""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from clearcrew._eval.scoring import NOTHING, Mark
from clearcrew._layout import format_columns
from clearcrew._text import clip, escape_controls, format_count, format_duration, format_list

Figures = dict[str, Any]

_Z = 1.96  # for 95% confidence
_MAX_LABELS = 12  # in a confusion table
_MAX_MISSES = 10  # in the text


@dataclass(slots=True)
class Trial:
    """One run of one case, by one variant."""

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
    withheld: Sequence[str] = ()  # the name of each side effect that it would have had
    steps: Collection[str] = ()  # the names of the user's code that it came to
    questions: int = 0  # the approvals that were answered by rule
    marks: dict[str, list[Mark]] = field(default_factory=dict)

    @property
    def wrong_marks(self) -> list[tuple[str, Mark]]:
        return [(name, mark) for name, marks in self.marks.items() for mark in marks if not mark.is_right]

    @property
    def is_miss(self) -> bool:
        return bool(self.wrong_marks) or self.status not in ("ok", "degraded")


def rate(right: int, total: int, repeats: int) -> Figures | None:
    """A share with its 95% Wilson interval. Repeats of a case are not new evidence, so they do not narrow it."""
    if not total:
        return None
    share, n = right / total, max(total / repeats, 1)
    middle = share + _Z**2 / (2 * n)
    spread = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n))
    scale = 1 + _Z**2 / n
    low, high = (middle - spread) / scale, (middle + spread) / scale
    return {"value": share, "low": max(low, 0.0), "high": min(high, 1.0), "right": right, "of": total}


def summarize(variant: str, trials: Sequence[Trial], repeats: int) -> Figures:
    """The figures of one variant."""
    by_metric: defaultdict[str, list[Mark]] = defaultdict(list)
    for trial in trials:
        for metric, marks in trial.marks.items():
            by_metric[metric] += marks
    times = sorted(trial.ms for trial in trials if trial.ms is not None)
    return {
        "name": variant,
        "runs": len(trials),
        "statuses": dict(Counter(trial.status for trial in trials)),
        "metrics": {metric: _metric_figures(marks, repeats) for metric, marks in by_metric.items() if marks},
        "calls": _sum_known(trial.calls for trial in trials),
        "tokens": _sum_known(trial.tokens for trial in trials),
        "usd": _sum_known(trial.usd for trial in trials),
        "median_ms": statistics.median(times) if times else None,
        "p95_ms": times[math.ceil(len(times) * 0.95) - 1] if times else None,
        "withheld": dict(Counter(name for trial in trials for name in trial.withheld)),
        "questions": sum(trial.questions for trial in trials),
        "misses": [_miss_figures(trial) for trial in trials if trial.is_miss],
    }


def _sum_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _metric_figures(marks: Sequence[Mark], repeats: int) -> Figures:
    figures: Figures = {"accuracy": rate(sum(mark.is_right for mark in marks), len(marks), repeats)}
    if sets := [(e, g) for e, g in marks if isinstance(e, frozenset) and isinstance(g, frozenset)]:
        hits = sum(len(expected & got) for expected, got in sets)
        figures["precision"] = rate(hits, sum(len(got - {NOTHING}) for _, got in sets), repeats)
        figures["recall"] = rate(hits, sum(len(expected) for expected, _ in sets), repeats)
    figures["confusion"] = _confusion_table(marks)
    return figures


def _confusion_table(marks: Sequence[Mark]) -> dict[str, dict[str, int]] | None:
    """For each expected label, how often each label came. None if the table would be trivial or too large."""
    table: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for expected, got in marks:
        table[format_labels(expected)][format_labels(got)] += 1
    if len(table) < 2 or len(set(table).union(*table.values())) > _MAX_LABELS:
        return None
    return {expected: dict(row) for expected, row in sorted(table.items())}


def _miss_figures(trial: Trial) -> Figures:
    return {
        "case": trial.case,
        "repeat": trial.repeat,
        "run_id": trial.run_id,
        "status": trial.status,
        "finding": trial.finding,
        "wrong": [
            {"metric": metric, "expected": format_labels(mark.expected), "got": format_labels(mark.got)}
            for metric, mark in trial.wrong_marks
        ],
    }


def compare_variants(first: Sequence[Trial], second: Sequence[Trial]) -> Figures:
    """The cases on which each variant did better, and an exact sign test of whether that is more than chance."""
    a, b = _scores_by_case(first), _scores_by_case(second)
    shared = [case for case in a if case in b]
    first_better = [case for case in shared if a[case] > b[case]]
    second_better = [case for case in shared if a[case] < b[case]]
    unequal = len(first_better) + len(second_better)
    fewer = min(len(first_better), len(second_better))
    tail = sum(math.comb(unequal, k) for k in range(fewer + 1)) / 2**unequal
    return {
        "first_better": first_better,
        "second_better": second_better,
        "same": len(shared) - unequal,
        "p": min(2 * tail, 1.0),
    }


def _scores_by_case(trials: Sequence[Trial]) -> dict[int, float]:
    """Each case's share of right marks. A trial with no marks counts as right if its run succeeded."""
    outcomes: defaultdict[int, list[bool]] = defaultdict(list)
    for trial in trials:
        marked = [mark.is_right for marks in trial.marks.values() for mark in marks]
        outcomes[trial.case] += marked or [not trial.is_miss]
    return {case: statistics.fmean(each) for case, each in outcomes.items()}


def format_labels(labels: str | frozenset[str]) -> str:
    if isinstance(labels, str):
        return labels
    return " + ".join(sorted(labels)) or "none"


def format_report(report: Figures) -> str:
    variants = report["sides"]
    header = ("", *(variant["name"] for variant in variants))
    lines = format_columns([header, *_rate_rows(variants), *_cost_rows(variants)])
    lines += ["", "In brackets: 95% confidence intervals."]
    if versus := report["versus"]:
        first, second = variants
        lines.append(
            f"Case by case, {first['name']} did better on {len(versus['first_better'])}, "
            f"{second['name']} did better on {len(versus['second_better'])}, "
            f"and {versus['same']} were level (sign test: p = {versus['p']:.2g})."
        )
    for variant in variants:
        lines += [
            *_withheld_lines(variant, report["approves"]),
            *_confusion_lines(variant),
            *_miss_lines(variant),
        ]
    if unused := report["unused_allow"]:
        lines += ["", f"--allow names {format_list(unused)}, which no run came to. Check the spelling."]
    if report["stopped"]:
        lines += ["", f"Not every case was run: {report['stopped']}."]
    return escape_controls("\n".join(lines))


def _rate_rows(variants: Sequence[Figures]) -> Iterator[tuple[str, ...]]:
    for metric in dict.fromkeys(metric for variant in variants for metric in variant["metrics"]):
        for kind in ("accuracy", "precision", "recall"):
            shares = [variant["metrics"].get(metric, {}).get(kind) for variant in variants]
            if any(shares):
                yield f"{clip(metric, 70)}: {kind}", *map(_format_rate, shares)


def _format_rate(share: Figures | None) -> str:
    if not share:
        return "-"
    return "{value:.1%} ({low:.0%} to {high:.0%}), {right} of {of}".format(**share)


def _cost_rows(variants: Sequence[Figures]) -> Iterator[tuple[str, ...]]:
    yield "runs", *(", ".join(f"{n} {status}" for status, n in v["statuses"].items()) for v in variants)
    yield "calls a run", *(_format_mean(variant, "calls", "{:,.2f}") for variant in variants)
    yield "tokens a run", *(_format_mean(variant, "tokens", "{:,.0f}") for variant in variants)
    yield "cost a run", *(_format_mean(variant, "usd", "${:.4f}") for variant in variants)
    times = (f"{format_duration(v['median_ms'])}, {format_duration(v['p95_ms'])}" for v in variants)
    yield "median, 95th percentile", *times


def _format_mean(variant: Figures, total: str, form: str) -> str:
    return "unknown" if variant[total] is None else form.format(variant[total] / variant["runs"])


def _withheld_lines(variant: Figures, approves: bool) -> Iterator[str]:
    if withheld := variant["withheld"]:
        counts = ", ".join(f"{name} ({format_count(times, 'time')})" for name, times in withheld.items())
        yield from ["", f"{variant['name']} did not carry out: {counts}. --allow NAME lets one happen."]
    if questions := variant["questions"]:
        rule = (
            "outputs and calls were approved" if approves else "outputs were approved, and calls were denied"
        )
        yield from ["", f"{variant['name']} asked for {format_count(questions, 'approval')}: {rule}."]


def _confusion_lines(variant: Figures) -> Iterator[str]:
    for metric, figures in variant["metrics"].items():
        table = figures["confusion"]
        if not table or metric in ("contains", "absent"):
            continue
        columns = sorted({label for row in table.values() for label in row})
        rows = [("expected \\ got", *(clip(label, 30) for label in columns))]
        for expected, row in table.items():
            rows.append((clip(expected, 30), *(str(row.get(label, ".")) for label in columns)))
        yield from ["", f"{variant['name']}, {metric}", *format_columns(rows)]


def _miss_lines(variant: Figures) -> Iterator[str]:
    misses = variant["misses"]
    if not misses:
        return
    heading = f"{variant['name']} missed in {format_count(len(misses), 'run')}"
    if len(misses) > _MAX_MISSES:
        heading += f", the first {_MAX_MISSES}"
    yield from ["", heading]
    for miss in misses[:_MAX_MISSES]:
        wrong = [f"{w['metric']}: expected {w['expected']}, got {w['got']}" for w in miss["wrong"][:3]]
        yield f"  case {miss['case']}: {clip('; '.join(wrong) or miss['status'], 160)}"
        finding = f"  ({clip(miss['finding'], 140)})" if miss["finding"] else ""
        yield f"    clearcrew show {miss['run_id']}{finding}"
