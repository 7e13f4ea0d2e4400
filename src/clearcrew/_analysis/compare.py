"""Two runs side by side."""

from __future__ import annotations

import difflib
import re
from typing import Any

from clearcrew._analysis.cost import cost, growth
from clearcrew._text import shared_prefix
from clearcrew.journal import RunReader, SpanRow

_MOST_PROMPTS = 40
_MOST_WORDS = 3000
_AROUND = 160  # characters kept on each side of a change


def compare(before: RunReader, after: RunReader) -> dict[str, Any]:
    """Calls are paired by their place in the run. Of each conversation, only its first change is shown."""
    old, new = ({call.path: call for call in record.calls} for record in (before, after))
    changed: dict[object, tuple[SpanRow | None, SpanRow | None]] = {}
    same = 0
    for path in old | new:
        a, b = old.get(path), new.get(path)
        if a and b and a.digest == b.digest:
            same += 1
        else:
            changed.setdefault((a and a.conversation, b and b.conversation), (a, b))
    return {
        "same": same,
        "changed": len(changed),
        "growth": growth(cost([before]), cost([after]))[:20],
        "answer": word_diff(before.output, after.output),
        "prompts": [_pair(before, a, after, b) for a, b in list(changed.values())[:_MOST_PROMPTS]],
    }


def _pair(before: RunReader, a: SpanRow | None, after: RunReader, b: SpanRow | None) -> dict[str, Any]:
    either = a or b
    assert either
    where = {"agent": either.agent, "task": either.task, "call": either.call}
    return where | {
        "before": a and a.span_id,
        "after": b and b.span_id,
        "diff": word_diff(_prompt(before, a), _prompt(after, b)),
    }


def _prompt(record: RunReader, call: SpanRow | None) -> str:
    if call is None:
        return ""
    return "\n\n".join(
        [*(f"{m.role}: {m.transcript}" for m in record.messages(call)), record.text(call.request)]
    )


def word_diff(old: str, new: str) -> list[tuple[str, str]]:
    """Stretches marked same, gone or come. Long ones are shortened."""
    start = max(old.rfind(" ", 0, shared_prefix(old, new)), 0)
    a, b = (re.findall(r"\s*\S+|\s+", text[start:]) for text in (old, new))
    stretches = [("same", "… " * (start > _AROUND) + old[max(start - _AROUND, 0) : start])]
    for change, i, j, k, m in difflib.SequenceMatcher(None, a[:_MOST_WORDS], b[:_MOST_WORDS]).get_opcodes():
        gone, come = "".join(a[i:j]), "".join(b[k:m])
        stretches += [("same", gone)] if change == "equal" else [("gone", gone), ("come", come)]
    if max(len(a), len(b)) > _MOST_WORDS:
        stretches.append(("same", " … (the rest is not compared)"))
    return [
        (kind, _shortened(text, _AROUND if kind == "same" else _AROUND * 10))
        for kind, text in stretches
        if text
    ]


def _shortened(text: str, side: int) -> str:
    return text if len(text) <= side * 3 else f"{text[:side]} … {text[-side:]}"
