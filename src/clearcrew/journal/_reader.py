"""Reading one run. Rows load when first needed, and text when asked for."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from clearcrew._findings import Finding
from clearcrew._forks import cached_property
from clearcrew._json import Json
from clearcrew._text import digest
from clearcrew._types import Message, Part, ToolCall
from clearcrew.errors import SetupError
from clearcrew.journal._dedup import unfold
from clearcrew.journal._gaps import fill_gaps, why_unfilled
from clearcrew.journal._identity import Identity, digest_chain
from clearcrew.journal._rows import (
    AttemptRow,
    FindingRow,
    MessageRow,
    RunRow,
    RunStatus,
    SpanAttributes,
    SpanKind,
    SpanRow,
)
from clearcrew.journal._store import Store
from clearcrew.journal._texts import read_text, with_opening
from clearcrew.journal._threads import ThreadMessage, ThreadRef, placed_messages, read_thread, unfold_thread

_SUMMARY = """SELECT started_at, ms, error, calls, input_tokens, output_tokens, usd, findings FROM runs,
    (SELECT count(*) AS calls, sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
        sum(usd) AS usd FROM model_calls WHERE run_id = ?1) c,
    (SELECT count(*) AS findings FROM findings WHERE run_id = ?1) f
    WHERE run_id = ?1"""
# A tool message is read with the assistant message before it, which holds the call that it answers.
_MESSAGES = """WHERE run = ?1 AND conversation = ?2 AND position < ?4 AND position >= (
    SELECT max(position) FROM _messages WHERE run = ?1 AND conversation = ?2 AND position <= ?3 AND answers IS NULL)
    ORDER BY position"""


@dataclass(frozen=True, slots=True)
class RunSummary:
    """One line about a run. Usage that no reply reported is None."""

    run_id: str
    name: str
    status: RunStatus
    started_at: str
    ms: float | None
    error: str | None
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    usd: float | None
    findings: int
    session: str | None
    metadata: dict[str, Json]


class RunReader:
    """One run's record, as it stood when each kind of row was first read."""

    def __init__(self, store: Store, row: RunRow) -> None:
        self._store = store
        self.row = row
        self.run_id = row.run_id
        self._is_exact = False
        self._inputs: str | None = None
        self._attributes: dict[int | None, SpanAttributes] = {None: SpanAttributes()}

    def exact(self, inputs: str | None = None) -> Self:
        """Give texts as the run had them, keys included, from now on. This is for running again, never for showing.

        `inputs`, as JSON, fill in what a redact hook removed from them.
        """
        self._is_exact, self._inputs = True, inputs or self._inputs
        return self

    # The run

    @property
    def status(self) -> RunStatus:
        """As stored, except that a running run whose process has died is "crashed"."""
        if self.row.status != "running" or self._store.is_held(self.row.owner):
            return self.row.status
        for now in self._store.select(RunRow, "WHERE run = ?", self.row.run):
            if (now.status, now.owner) != ("running", self.row.owner):  # it has moved on since it was read
                return now.status
        return "crashed"

    @property
    def has_begun(self) -> bool:
        """False for a run that is only queued, or that died before its first commit."""
        return self.row.attributes.digest is not None

    def reload(self) -> RunReader:
        """The run as it stands now."""
        for row in self._store.select(RunRow, "WHERE run = ?", self.row.run):
            return RunReader(self._store, row)
        raise SetupError(f"Run {self.run_id} has been pruned or forgotten.")

    def snapshot(self) -> Self:
        """Load a running run's rows in an order in which each refers only to rows that are loaded too."""
        _ = self.findings, self.attempts, self.spans
        if not self.spans:
            raise SetupError(
                f"Run {self.run_id} has recorded nothing. It is {self.status}. {self.row.error or ''}".strip()
            )
        return self

    def summary(self) -> RunSummary:
        [figures] = self._store.query(_SUMMARY, [self.run_id])
        values: list[Any] = [*figures, self.row.session, json.loads(self.row.metadata or "{}")]
        return RunSummary(self.run_id, self.row.name, self.status, *values)

    @property
    def draft(self) -> str:
        """As much of the answer as has been written, while a run that streams it is under way."""
        return self.text(self.row.attributes.draft)

    def lineage(self) -> Iterator[RunReader]:
        """This run, then the run that it is a rerun of, and so on."""
        yield self
        for row in self._store.select(RunRow, "WHERE run_id = ?", self.row.parent):
            parent = RunReader(self._store, row)
            yield from (parent.exact() if self._is_exact else parent).lineage()

    def reruns(self) -> Iterator[RunReader]:
        """The reruns of this run, and theirs."""
        for row in self._store.select(RunRow, "WHERE run > ? AND parent = ?", self.row.run, self.run_id):
            rerun = RunReader(self._store, row)
            yield rerun.exact() if self._is_exact else rerun
            yield from rerun.reruns()

    def links(self) -> list[dict[str, Json]]:
        """What is on record of each run that this run's steps started, and that has a record of its own."""
        spans = self._store.select(
            SpanRow, "WHERE run = ? AND kind = 'crew' AND output IS NULL ORDER BY n", self.row.run
        )
        return [link for span in spans if (link := self.data(span) or {}).get("run_id")]

    def linked_run_ids(self) -> list[str]:
        return [link["run_id"] for link in self.links()]

    @property
    def inputs(self) -> dict[str, Json]:
        """The inputs that the tasks got, after any `before_kickoff` callback."""
        return dict(json.loads(self.text(self.spans[0].request) or "{}")) if self.spans else {}

    def given_inputs(self) -> dict[str, Any]:
        """The inputs as they were passed to `kickoff`, for passing them again."""
        from clearcrew._values import UnrecordedInput, decode  # it loads pydantic

        texts = [
            self.row.attributes.inputs,
            self.row.attributes.typed_inputs,
            *(root.request for root in self.spans[:1]),
        ]
        exact = RunReader(self._store, self.row).exact()
        plain = exact.text(self.row.attributes.inputs)
        if why := exact.exact(plain)._why_lost(*texts):
            raise SetupError(
                f"The inputs of run {self.run_id} were {why}. Pass them again: kickoff(inputs, run_id=), or "
                "`clearcrew resume RUN name=value`."
            )
        inputs = dict(json.loads(plain or "{}"))
        for name, encoded in json.loads(exact.text(self.row.attributes.typed_inputs) or "{}").items():
            try:
                inputs[name] = decode(encoded)
            except SetupError:  # this program lacks its class
                inputs[name] = UnrecordedInput(inputs[name])
        return inputs

    def real_metadata(self) -> str | None:
        """The metadata as it was given, or None if redaction has left no way back to it."""
        number = self.row.attributes.real_metadata
        if number is None:
            return None if self.row.attributes.label_keys else self.row.metadata
        exact = RunReader(self._store, self.row).exact(self._inputs)
        exact.exact(self._inputs or exact.text(self.row.attributes.inputs))
        return None if exact._why_lost(number) else exact.text(number)

    @property
    def output(self) -> str:
        text = self.text(self.spans[0].output) if self.spans else ""
        return text.encode(errors="replace").decode()  # as format 1 has it, so that a replay can compare

    @cached_property
    def finding_rows(self) -> list[FindingRow]:
        return self._store.select(FindingRow, "WHERE run = ? ORDER BY n", self.row.run)

    @cached_property
    def findings(self) -> list[Finding]:
        return [
            Finding(f.layer, f.code, f.agent, f.task, f.span_id, f.message, f.fix, bool(f.certain))
            for f in self.finding_rows
        ]

    # The tree of spans

    @cached_property
    def spans(self) -> list[SpanRow]:
        """In the order in which they began, so the root is first."""
        return self._store.select(SpanRow, "WHERE run = ? ORDER BY n", self.row.run)

    @property
    def calls(self) -> list[SpanRow]:
        return [span for span in self.spans if span.kind == "call"]

    @cached_property
    def by_id(self) -> dict[str, SpanRow]:
        return {span.span_id: span for span in self.spans}

    def span_at(self, path: str) -> SpanRow | None:
        """Looks by the id that is made from the path, since the stored path may be redacted."""
        return self.by_id.get(digest(self.run_id, path))

    @cached_property
    def children(self) -> defaultdict[str | None, list[SpanRow]]:
        """By the parent's `span_id`."""
        children = defaultdict(list)
        for span in self.spans:
            children[span.parent_id].append(span)
        return children

    def children_of(self, span: SpanRow, *kinds: SpanKind) -> list[SpanRow]:
        return [child for child in self.children[span.span_id] if child.kind in kinds]

    def descendants(self, span: SpanRow) -> Iterator[SpanRow]:
        for child in self.children[span.span_id]:
            yield child
            yield from self.descendants(child)

    def ancestors(self, span: SpanRow) -> Iterator[SpanRow]:
        """The span's parent first, and the root last."""
        while span.parent_id in self.by_id:
            span = self.by_id[span.parent_id]
            yield span

    # One span

    def attributes_of(self, span: SpanRow) -> SpanAttributes:
        if span.attributes not in self._attributes:
            self._attributes[span.attributes] = SpanAttributes.from_json(self.text(span.attributes))
        return self._attributes[span.attributes]

    def identity_of(self, step: SpanRow) -> Identity | None:
        return None if step.identity is None else dict(json.loads(self.text(step.identity)))

    def data(self, span: SpanRow) -> Json:
        """The part of a step's result that is not its text."""
        return None if span.data is None else json.loads(self.document(span.data))

    def is_redacted(self, span: SpanRow) -> bool:
        """Whether the hook changed a span's result, or it held a key that is unknown here. It cannot be reused."""
        return self.why_redacted(span) is not None

    def why_redacted(self, span: SpanRow) -> str | None:
        return self._why_lost(span.output, span.data)

    def is_in_doubt(self, step: SpanRow) -> bool:
        """Whether a side effect started and did not finish, and nobody has said that it may run again."""
        if not step.once or step.output is not None or not self.attempts_of[step.n]:
            return False
        return not (self.data(step) or {}).get("retry")

    @cached_property
    def attempts(self) -> dict[int, AttemptRow]:
        attempts = self._store.select(AttemptRow, "WHERE run = ? ORDER BY n", self.row.run)
        urls = {number: self.text(number) or None for number in {attempt.endpoint for attempt in attempts}}
        for attempt in attempts:
            attempt.url = urls[attempt.endpoint]
        return {attempt.n: attempt for attempt in attempts}

    @cached_property
    def attempts_of(self) -> defaultdict[int, list[AttemptRow]]:
        """By the span's `n`."""
        attempts = defaultdict(list)
        for attempt in self.attempts.values():
            attempts[attempt.span].append(attempt)
        return attempts

    # A model call

    def messages(self, call: SpanRow, start: int = 0, end: int | None = None) -> list[Message]:
        """What a call was sent, from position `start`. Each message is whole, and can be sent again."""
        end = min(end or sys.maxsize, call.message_count or 0)
        messages = []
        calls: list[ToolCall] = []
        for row in self._store.select(MessageRow, _MESSAGES, self.row.run, call.conversation, start, end):
            if row.thread is not None:
                held = self.thread(ThreadRef(row.thread, row.thread_length or 0))
                messages += placed_messages(row.thread, held)[
                    max(start - row.position, 0) : end - row.position
                ]
                continue
            message = self._message(row)
            if row.answers is None:
                calls = list(message.calls)
            elif row.answers < len(calls):
                message.answers = calls[row.answers]
            if row.position >= start:
                messages.append(message)
        return messages

    def thread(self, ref: ThreadRef) -> list[ThreadMessage]:
        return read_thread(self._store, *ref)

    def exact_messages(self, call: SpanRow) -> list[Message] | None:
        """As `messages`, or None if they are not exactly what was sent, as after redaction."""
        messages = self.messages(call)
        is_exact = digest(self.text(call.request), *digest_chain(messages)[-1:]) == call.digest
        return messages if is_exact else None

    def _message(self, row: MessageRow) -> Message:
        extra = {} if row.extra is None else json.loads(self.document(row.extra))
        calls = [ToolCall(*call) for call in extra.get("calls", ())]
        content = self.text(row.content)
        if row.tool is not None:
            calls = [ToolCall(calls[0].id if calls else "", row.tool, self.text(row.arguments))]
        elif calls:
            content = content.removesuffix(Message(row.role, "", calls=calls).transcript).removesuffix("\n")
        parts, start = [], 0
        for kind, source, length in json.loads(row.parts or "[]"):
            parts.append(Part(kind, content[start : start + length], source))
            start += length
        images, native = extra.get("images", ()), extra.get("native", ())
        return Message(row.role, content, parts, images, calls, failed=bool(row.failed), native=native)

    def reply(self, call: SpanRow) -> str:
        """A model's reply, with a line for each tool call."""
        calls = [ToolCall(*made) for made in (self.data(call) or {}).get("calls", ())]
        return Message("assistant", self.text(call.output), calls=calls).transcript

    def request(self, attempt: AttemptRow) -> str:
        """The body that an attempt sent, byte for byte."""
        chain = [attempt]
        while (base := chain[-1].base) is not None:
            chain.append(self.attempts[base])
        body = ""
        for link in reversed(chain):
            body = body[: link.kept] + self.document(link.body)
        return unfold_thread(self._store, body) if self.row.attributes.threads else body

    # Text

    def text(self, number: int | None) -> str:
        return self._filled(*read_text(self._store, self.row.run, number))

    def document(self, number: int | None) -> str:
        """A text that was stored with its long strings folded out."""
        folded, gaps = read_text(self._store, self.row.run, number)
        return self._filled(unfold(with_opening(folded, self._stored), self._stored), gaps)

    def _stored(self, number: int | None) -> str:
        return read_text(self._store, self.row.run, number)[0]

    def _filled(self, stored: str, gaps: str | None) -> str:
        return fill_gaps(stored, gaps, self._inputs) if gaps and self._is_exact else stored

    def _why_lost(self, *numbers: int | None) -> str | None:
        """Why one of these texts cannot be given back as the run had it."""
        for number in filter(self._altered_texts.__contains__, numbers):
            if (gaps := self._altered_texts[number]) is None:
                return "redacted"
            if why := why_unfilled(gaps, self._inputs):
                return why
        return None

    @cached_property
    def _altered_texts(self) -> dict[int | None, str | None]:
        """The gaps of each, or None for a redacted text that nothing restores."""
        query = "SELECT n, gaps FROM _texts WHERE run = ? AND (redacted OR gaps IS NOT NULL)"
        return dict(self._store.query(query, [self.row.run]))
