"""Where calls, tokens, dollars and time went. A figure that is unknown is None, never 0."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from clearcrew._analysis.conversations import attributed_kinds, is_from_earlier_turn
from clearcrew._display.usage import UsageSum, add_known
from clearcrew._types import Message
from clearcrew.journal import AttemptRow, RunReader, SpanRow

INPUT_KINDS = "role", "instructions", "tools", "input", "context", "history", "earlier_turns"
"""What a prompt's tokens are spent on."""

_Estimate = tuple[dict[str, int], int]  # an attempt's input tokens by kind, and how many were sent before


@dataclass(slots=True)
class CostRow(UsageSum):
    """Usage, with an estimate of what its input tokens were spent on."""

    input_split: dict[str, int | None] = field(default_factory=lambda: dict.fromkeys(INPUT_KINDS))
    repeated_tokens: int | None = None  # input tokens for text that the run had sent before

    def add_estimate(self, split: Mapping[str, int], repeated_tokens: int) -> None:
        for kind in INPUT_KINDS:
            self.input_split[kind] = add_known(self.input_split[kind], split.get(kind, 0))
        self.repeated_tokens = add_known(self.repeated_tokens, repeated_tokens)

    def add_run(self, record: RunReader) -> None:
        for _, attempt, estimate in _estimate_attempts(record):
            self.add(attempt)
            if estimate:
                self.add_estimate(*estimate)


@dataclass(slots=True)
class NamedCostRow(CostRow):
    name: str | None = None  # of an agent, a task, a model or a purpose


@dataclass(frozen=True, slots=True)
class CostReport:
    """Each `by_` list adds up to `total`, and has its largest row first."""

    runs: list[str]
    run_count: int
    total: CostRow
    by_agent: list[NamedCostRow]
    by_task: list[NamedCostRow]
    by_model: list[NamedCostRow]
    by_purpose: list[NamedCostRow]
    retries: CostRow  # the part of the total that went on attempts that were thrown away
    corrections: CostRow  # the part of the total that went on asking again for a usable reply


def measure_cost(records: Iterable[RunReader], *, all_ids: bool = True) -> CostReport:
    """Without `all_ids` only the first run is listed, so that memory does not grow with the number of runs."""
    runs: list[str] = []
    run_count = 0
    total, retries, corrections = CostRow(), CostRow(), CostRow()
    agents, tasks, models, purposes = (defaultdict[str | None, NamedCostRow](NamedCostRow) for _ in range(4))
    for record in records:
        run_count += 1
        if all_ids or not runs:
            runs.append(record.run_id)
        for call, attempt, estimate in _estimate_attempts(record):
            rows = [
                total,
                agents[call.agent],
                tasks[call.task],
                models[attempt.model],
                purposes[call.purpose],
            ]
            # What a retry adds to the bill is the attempt that was thrown away: the last was needed anyway.
            if attempt is not record.attempts_of[call.n][-1]:
                rows.append(retries)
            elif call.purpose == "correction":
                rows.append(corrections)
            for row in rows:
                row.add(attempt)
                if estimate:
                    row.add_estimate(*estimate)
    return CostReport(
        runs=runs,
        run_count=run_count,
        total=zero_if_empty(total),
        by_agent=_rank_rows(agents),
        by_task=_rank_rows(tasks),
        by_model=_rank_rows(models),
        by_purpose=_rank_rows(purposes),
        retries=zero_if_empty(retries),
        corrections=zero_if_empty(corrections),
    )


def zero_if_empty(row: CostRow) -> CostRow:
    """The cost of no calls is known: it is nothing."""
    if row.calls:
        return row
    return CostRow(0, 0, 0, 0, 0, 0, 0, input_split=dict.fromkeys(INPUT_KINDS, 0), repeated_tokens=0)


def _rank_rows(rows: Mapping[str | None, NamedCostRow]) -> list[NamedCostRow]:
    for name, row in rows.items():
        row.name = name
    return sorted(rows.values(), key=lambda row: -row.tokens)


# Estimating what a call's input tokens were spent on


def _estimate_attempts(record: RunReader) -> Iterator[tuple[SpanRow, AttemptRow, _Estimate | None]]:
    """Each attempt at a model call, after its call. One that reported no usage has no estimate."""
    calls, sizer = {call.n: call for call in record.calls}, _PromptSizer(record)
    for attempt in record.attempts.values():
        if call := calls.get(attempt.span):
            sizes, tokens = sizer.measure(call), attempt.input_tokens
            yield call, attempt, None if tokens is None else _estimate_split(tokens, *sizes)


def earlier_turn_tokens(record: RunReader, calls: Iterable[SpanRow]) -> int:
    """An estimate of the tokens that these calls spent on a session's earlier turns."""
    wanted = {call.n for call in calls}
    estimates = (
        estimate for call, _, estimate in _estimate_attempts(record) if estimate and call.n in wanted
    )
    return sum(split.get("earlier_turns", 0) for split, _ in estimates)


class _PromptSizer:
    """Measures a run's prompts in the order sent. A message is read once, however many calls carry it."""

    def __init__(self, record: RunReader) -> None:
        self._record = record
        self._sent_texts: set[str] = set()
        self._sent_schemas: set[str] = set()
        # For each conversation, the sizes of its first 0, 1, 2... messages.
        self._sizes: defaultdict[int | None, list[Counter[str]]] = defaultdict(lambda: [Counter()])

    def measure(self, call: SpanRow) -> tuple[Counter[str], int]:
        """A call's characters by kind, and how many of those characters the run had not sent yet."""
        sizes, new_characters = self._sizes[call.conversation], 0
        for message in self._record.messages(call, len(sizes) - 1):
            sizes.append(sizes[-1].copy())
            for kind, text in _texts_by_kind(message, call):
                sizes[-1][kind] += len(text)
                if text not in self._sent_texts:
                    self._sent_texts.add(text)
                    new_characters += len(text)
        attributes = self._record.attributes_of(call)
        if attributes.schema_digest not in self._sent_schemas:
            self._sent_schemas.add(attributes.schema_digest)
            new_characters += attributes.schema_size
        of_messages = sizes[min(call.message_count or 0, len(sizes) - 1)]
        return of_messages + Counter(tools=attributes.schema_size), new_characters


def _texts_by_kind(message: Message, call: SpanRow) -> list[tuple[str, str]]:
    if is_from_earlier_turn(message):
        return [("earlier_turns", message.transcript)]
    if message.parts and message.role != "tool":
        # Parts stay apart, so that each is recognized when another prompt repeats it.
        kinds = attributed_kinds(message)
        return [
            ("instructions" if kind == "library" else kind, part.text)
            for kind, part in zip(kinds, message.parts, strict=True)
        ]
    if call.purpose == "direct" and message.role == "system":
        return [("instructions", message.transcript)]
    if call.purpose == "direct" and message.role == "user":
        return [("input", message.transcript)]
    return [("history", message.transcript)]


def _estimate_split(tokens: int, sizes: Counter[str], new_characters: int) -> _Estimate:
    if not sizes.total():  # an image alone, or a text that redaction emptied
        return {"input": tokens}, 0
    by_age = apportion(tokens, {"new": new_characters, "old": sizes.total() - new_characters})
    return apportion(tokens, sizes), by_age["old"]


def apportion(total: int, weights: Mapping[str, int]) -> dict[str, int]:
    """Whole shares that add up to `total`: those that lose most by rounding down get what is left over."""
    whole = sum(weights.values())
    shares = {name: total * weight // whole for name, weight in weights.items()}
    by_loss = sorted(weights, key=lambda name: -(total * weights[name] % whole))
    for name in by_loss[: total - sum(shares.values())]:
        shares[name] += 1
    return shares


# Two reports


@dataclass(frozen=True, slots=True)
class TokenChange:
    """How one agent's tokens of one kind changed."""

    agent: str | None
    kind: str  # one of INPUT_KINDS, or "output"
    before: int | None
    after: int | None
    change: int | None
    calls_before: int
    calls_after: int


def find_growth(before: CostReport, after: CostReport) -> list[TokenChange]:
    """What changed between two reports. The largest rise is first, and unknown changes are last."""
    old_rows = {row.name: row for row in before.by_agent}
    new_rows = {row.name: row for row in after.by_agent}
    absent = zero_if_empty(CostRow())
    changes = []
    for agent in old_rows | new_rows:
        old, new = old_rows.get(agent, absent), new_rows.get(agent, absent)
        new_tokens = _tokens_by_kind(new)
        for kind, was in _tokens_by_kind(old).items():
            now = new_tokens[kind]
            change = None if was is None or now is None else now - was
            if change != 0:
                changes.append(TokenChange(agent, kind, was, now, change, old.calls, new.calls))
    return sorted(changes, key=lambda row: (row.change is None, -(row.change or 0)))


def _tokens_by_kind(row: CostRow) -> dict[str, int | None]:
    return row.input_split | {"output": row.output_tokens}
