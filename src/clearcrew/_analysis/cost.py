"""Where calls, tokens, dollars and time went. What is unknown is None, never 0."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from clearcrew._analysis.tree import known_sum
from clearcrew._types import Message
from clearcrew.journal import AttemptRow, RunReader, SpanRow

KINDS = {
    "role": "role text",
    "instructions": "instructions",
    "tools": "tool schemas",
    "input": "inputs",
    "context": "context",
    "history": "history",
}
GROUPS = "agent", "task", "model", "purpose"
_SUMMED = "input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "usd", "ms"


def cost(records: Iterable[RunReader]) -> dict[str, Any]:
    """A `total`, a list of rows for each of `by_agent`, `by_task`, `by_model` and `by_purpose`, and the
    part of the total that went on `retries` and `corrections`. `_Tally.row` gives a row's fields."""
    runs, total, retries, corrections = [], _Tally(), _Tally(), _Tally()
    groups: dict[str, defaultdict[str | None, _Tally]] = {group: defaultdict(_Tally) for group in GROUPS}
    for record in records:
        runs.append(record.run_id)
        calls, prompts = {call.n: call for call in record.calls}, _Prompts(record)
        for attempt in record.attempts.values():
            if (call := calls.get(attempt.span)) is None:
                continue
            names = call.agent, call.task, attempt.model, call.purpose
            tallies = [total, *(groups[group][name] for group, name in zip(GROUPS, names, strict=True))]
            # What a retry adds to the bill is the try that was thrown away: the last was needed anyway.
            if attempt is not record.attempts_of[call.n][-1]:
                tallies.append(retries)
            elif call.purpose == "correction":
                tallies.append(corrections)
            split, repeated = _estimate(attempt.input_tokens or 0, *prompts.send(call))
            for tally in tallies:
                tally.add(attempt, split, repeated)
    return {
        "runs": runs,
        "total": total.row(),
        **{f"by_{group}": _largest_first(tallies) for group, tallies in groups.items()},
        "retries": retries.row(),
        "corrections": corrections.row(),
    }


def growth(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What changed between two results of `cost`, in tokens by agent and kind. The largest rise is first."""
    old, new = ({row["name"]: row for row in report["by_agent"]} for report in (before, after))
    changes = []
    for agent in old | new:
        calls = {"calls_before": _calls(old.get(agent)), "calls_after": _calls(new.get(agent))}
        for kind in [*KINDS, "output"]:
            was, now = _tokens(old.get(agent), kind), _tokens(new.get(agent), kind)
            change = None if was is None or now is None else now - was
            if change != 0:
                changes.append(
                    {"agent": agent, "kind": kind, "before": was, "after": now, "change": change} | calls
                )
    return sorted(changes, key=lambda row: (row["change"] is None, -(row["change"] or 0)))


def _calls(row: Mapping[str, Any] | None) -> int:
    return row["calls"] if row else 0


def _tokens(row: Mapping[str, Any] | None, kind: str) -> int | None:
    if row is None:
        return 0
    tokens: int | None = row["output_tokens"] if kind == "output" else row["input_split"][kind]
    return tokens


def apportion(total: int, weights: Mapping[str, int]) -> dict[str, int]:
    """Whole shares that add up to `total`: those that lose most by rounding down get what is left over."""
    whole = sum(weights.values())
    shares = {name: total * weight // whole for name, weight in weights.items()}
    by_loss = sorted(weights, key=lambda name: -(total * weights[name] % whole))
    for name in by_loss[: total - sum(shares.values())]:
        shares[name] += 1
    return shares


def _estimate(tokens: int, sizes: Counter[str], new: int) -> tuple[dict[str, int], int]:
    """An attempt's input tokens by kind, and how many of them were sent before."""
    if not sizes.total():  # an image alone, or a text that redaction emptied
        return {"input": tokens}, 0
    return apportion(tokens, sizes), apportion(tokens, {"new": new, "old": sizes.total() - new})["old"]


class _Prompts:
    """Measures a run's prompts in the order sent. A message is read once, however many calls carry it."""

    def __init__(self, record: RunReader) -> None:
        self._record = record
        self._sent: set[str] = set()
        self._schemas: set[str] = set()
        # For each conversation, the sizes of its first 0, 1, 2... messages.
        self._sizes: defaultdict[int | None, list[Counter[str]]] = defaultdict(lambda: [Counter()])

    def send(self, call: SpanRow) -> tuple[Counter[str], int]:
        """A call's characters by kind, and how many of them the run had not sent yet."""
        sizes, new = self._sizes[call.conversation], 0
        for message in self._record.messages(call, len(sizes) - 1):
            sizes.append(sizes[-1].copy())
            for kind, text in _stretches(message, call):
                sizes[-1][kind] += len(text)
                new += self._unsent(text)
        attributes = self._record.attributes_of(call)
        if attributes.schema_digest not in self._schemas:
            self._schemas.add(attributes.schema_digest)
            new += attributes.schema_size
        return sizes[min(call.message_count or 0, len(sizes) - 1)] + Counter(
            tools=attributes.schema_size
        ), new

    def _unsent(self, text: str) -> int:
        if text in self._sent:
            return 0
        self._sent.add(text)
        return len(text)


def _stretches(message: Message, call: SpanRow) -> list[tuple[str, str]]:
    if message.parts and message.role != "tool":
        return [
            ("instructions" if part.kind == "library" else part.kind, part.text) for part in message.parts
        ]
    kinds = {"system": "instructions", "user": "input"} if call.purpose == "direct" else {}
    return [(kinds.get(message.role, "history"), message.transcript)]


@dataclass(slots=True)
class _Tally:
    calls: int = 0
    unknown_usage: int = 0
    unknown_price: int = 0
    repeated: int = 0
    split: Counter[str] = field(default_factory=Counter)
    sums: dict[str, Any] = field(default_factory=dict)

    def add(self, attempt: AttemptRow, split: Mapping[str, int], repeated: int) -> None:
        self.calls += 1
        self.unknown_usage += attempt.input_tokens is None
        self.unknown_price += attempt.usd is None
        self.repeated += repeated
        self.split.update(split)
        for name in _SUMMED:
            self.sums[name] = known_sum([self.sums.get(name), getattr(attempt, name)])

    def row(self) -> dict[str, Any]:
        """`unknown_usage` and `unknown_price` count the calls that the sums leave out."""
        sums = self.sums or dict.fromkeys(_SUMMED, 0)
        is_known = sums["input_tokens"] is not None
        return {
            "calls": self.calls,
            **sums,
            "unknown_usage": self.unknown_usage,
            "unknown_price": self.unknown_price,
            "input_split": {kind: self.split[kind] if is_known else None for kind in KINDS},
            "repeated_tokens": self.repeated if is_known else None,
        }


def _largest_first(tallies: Mapping[str | None, _Tally]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{"name": name} | tally.row() for name, tally in tallies.items()]
    return sorted(rows, key=lambda row: -(row["input_tokens"] or 0) - (row["output_tokens"] or 0))
