"""An evaluation's report as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from clearcrew._text import clip, escape_controls, format_columns, format_count, format_duration

_MOST_MISSES = 10


def as_text(report: dict[str, Any]) -> str:
    sides = report["sides"]
    lines = format_columns([("", *(side["name"] for side in sides)), *_rates(sides), *_costs(sides)])
    lines += ["", "In brackets: 95% confidence intervals."]
    if versus := report["versus"]:
        wins = [
            f"{side['name']} did better on {len(cases)}"
            for side, cases in zip(sides, (versus["first_better"], versus["second_better"]), strict=True)
        ]
        lines.append(
            f"Case by case, {wins[0]}, {wins[1]}, and {versus['same']} were level (sign test: p = {versus['p']:.2g})."
        )
    for side in sides:
        lines += [*_confusions(side), *_misses(side)]
    if report["stopped"]:
        lines += ["", f"Not every case was run: {report['stopped']}."]
    return escape_controls("\n".join(lines))


def _rates(sides: Sequence[dict[str, Any]]) -> Iterator[tuple[str, ...]]:
    for name in dict.fromkeys(name for side in sides for name in side["metrics"]):
        for kind in ("accuracy", "precision", "recall"):
            rates = [side["metrics"].get(name, {}).get(kind) for side in sides]
            if any(rates):
                cells = (
                    f"{r['value']:.1%} ({r['low']:.0%} to {r['high']:.0%}), {r['right']} of {r['of']}"
                    if r
                    else "-"
                    for r in rates
                )
                yield f"{clip(name, 70)}: {kind}", *cells


def _costs(sides: Sequence[dict[str, Any]]) -> Iterator[tuple[str, ...]]:
    yield "runs", *(", ".join(f"{n} {status}" for status, n in side["statuses"].items()) for side in sides)
    for name, title, form in [
        ("calls", "calls", "{:,.2f}"),
        ("tokens", "tokens", "{:,.0f}"),
        ("usd", "cost", "${:.4f}"),
    ]:
        yield (
            f"{title} a run",
            *("unknown" if s[name] is None else form.format(s[name] / s["runs"]) for s in sides),
        )
    yield (
        "median, 95th percentile",
        *(f"{format_duration(side['median_ms'])}, {format_duration(side['p95_ms'])}" for side in sides),
    )


def _confusions(side: dict[str, Any]) -> Iterator[str]:
    for name, metric in side["metrics"].items():
        if (table := metric["confusion"]) and name not in ("contains", "absent"):
            got = sorted({label for row in table.values() for label in row})
            rows = [(clip(e, 30), *(str(row.get(label, ".")) for label in got)) for e, row in table.items()]
            yield from [
                "",
                f"{side['name']}, {name}",
                *format_columns([("expected \\ got", *(clip(g, 30) for g in got)), *rows]),
            ]


def _misses(side: dict[str, Any]) -> Iterator[str]:
    if misses := side["misses"]:
        more = f", the first {_MOST_MISSES}" * (len(misses) > _MOST_MISSES)
        yield from ["", f"{side['name']} missed in {format_count(len(misses), 'run')}{more}"]
    for miss in misses[:_MOST_MISSES]:
        wrong = [f"{w['metric']}: expected {w['expected']}, got {w['got']}" for w in miss["wrong"][:3]]
        yield f"  case {miss['case']}: {clip('; '.join(wrong) or miss['status'], 160)}"
        yield f"    clearcrew show {miss['run_id']}" + (
            f"  ({clip(miss['finding'], 140)})" if miss["finding"] else ""
        )
