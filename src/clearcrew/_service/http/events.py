"""A run's server-sent events. They are read from the journal, so they are the same whichever process has the run."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import asdict, dataclass
from operator import itemgetter
from typing import Literal

from clearcrew._service.http.access import STAFF, Requester
from clearcrew._service.http.exchange import KEEP_ALIVE
from clearcrew._service.http.watcher import QueueWatcher
from clearcrew._service.results import RunState, has_output_to_show, is_in_progress, read_state
from clearcrew._service.runner import POLL_SECONDS
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewError
from clearcrew.journal import FINISHED, RunReader, RunTail, SpanKind, SpanRow, SpanStatus

_KEEP_ALIVE_SECONDS = 15
_EVENTS_PER_WRITE = 100
_DRAFT_POLL_SECONDS = 0.04  # while the answer is being written
_FIRST_WORD_POLL_SECONDS = 0.1
_WORD = re.compile(r"\s*\S+|\s+")


@dataclass(frozen=True, slots=True)
class SpanEvent:
    """A task, decision, model call or tool has started or ended."""

    type: Literal["start", "end"]
    span_id: str
    agent: str | None
    task: str | None
    kind: SpanKind
    name: str
    status: SpanStatus
    text: str  # a finished task's output, or else the span's reason


@dataclass(frozen=True, slots=True)
class FindingEvent:
    span_id: str
    agent: str | None
    task: str | None
    code: str
    text: str
    type: Literal["finding"] = "finding"


@dataclass(frozen=True, slots=True)
class AnswerEvent:
    """A word of the answer, the withdrawal of all the words so far, or a pause with its question for the user."""

    type: Literal["answer", "retract", "paused"]
    text: str = ""


ServerEvent = SpanEvent | FindingEvent | AnswerEvent | RunState


def format_event(run_id: str, event: ServerEvent, caller: Requester) -> str:
    """One event in the text/event-stream format."""
    fields = (
        {"type": "result", **caller.view(event).to_json()} if isinstance(event, RunState) else asdict(event)
    )
    return f"event: {fields['type']}\ndata: {json.dumps({'run_id': run_id, **fields})}\n\n"


class EventFeeds:
    """Each run's events are read once, however many clients follow the run."""

    def __init__(self, watcher: QueueWatcher) -> None:
        self.watcher = watcher
        self._feeds: dict[tuple[int, bool], _Feed] = {}  # by the run's key, and whether it has spans

    async def stream(self, record: RunReader, caller: Requester = STAFF) -> AsyncGenerator[bytes, None]:
        """The body of one client's response. It learns of an error from a stream that ends with no result."""
        async with contextlib.aclosing(self.follow(record, has_spans=caller.is_staff)) as batches:
            async for events in batches:
                yield (
                    "".join(format_event(record.run_id, event, caller) for event in events).encode()
                    or KEEP_ALIVE
                )

    async def follow(self, record: RunReader, *, has_spans: bool) -> AsyncGenerator[list[ServerEvent], None]:
        """The run's events from its start, with an empty batch now and then while nothing happens."""
        key, sent = (record.row.run, has_spans), 0
        feed = self._feeds.get(key)
        if not feed or feed.reading.done():
            feed = self._feeds[key] = _Feed(EventPoller(record, has_spans=has_spans), self.watcher)
        feed.clients += 1
        feed.has_newcomer = True
        try:
            while sent < len(feed.events) or not feed.reading.done():
                if events := feed.events[sent : sent + _EVENTS_PER_WRITE]:
                    sent += len(events)
                    yield events
                    await asyncio.sleep(0)  # a long record must not keep other clients waiting
                elif not await feed.wait_for_more(_KEEP_ALIVE_SECONDS):
                    yield []
        finally:
            feed.clients -= 1
            if not feed.clients:
                feed.reading.cancel()
                if self._feeds.get(key) is feed:
                    del self._feeds[key]


class _Feed:
    """One run's events so far."""

    def __init__(self, poller: EventPoller, watcher: QueueWatcher) -> None:
        self.events: list[ServerEvent] = []
        self.clients = 0
        self.has_newcomer = False
        self._has_grown = asyncio.get_running_loop().create_future()
        self.reading = asyncio.create_task(self._read(poller, watcher))

    async def wait_for_more(self, seconds: float) -> bool:
        awaited = [self._has_grown, self.reading]
        done, _ = await asyncio.wait(awaited, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        return bool(done)

    async def _read(self, poller: EventPoller, watcher: QueueWatcher) -> None:
        with contextlib.suppress(ClearCrewError):
            while True:
                self.has_newcomer = False
                events, result = await in_thread(poller.poll)
                self._add(events)
                # A client that came during the read may have resumed the run first.
                if result and (result.status in FINISHED or not self.has_newcomer):
                    paused = [AnswerEvent("paused", result.question)] if result.status == "paused" else []
                    self._add([*paused, result])
                    return
                if poller.record.row.status == "queued":
                    await watcher.wait_while(poller.record, ["queued"])
                await asyncio.sleep(poller.seconds_to_next_poll)

    def _add(self, events: Sequence[ServerEvent]) -> None:
        if events:
            self.events += events
            self._has_grown.set_result(None)
            self._has_grown = asyncio.get_running_loop().create_future()


class EventPoller:
    """Turns the changes in a run's record into events. Without `has_spans`, they are only those of its answer."""

    def __init__(self, record: RunReader, *, has_spans: bool = True) -> None:
        self.record, self._has_spans = record, has_spans
        self._tail = RunTail(record)
        self._sent_findings: set[FindingEvent] = set()
        self._sent_answer = ""

    @property
    def seconds_to_next_poll(self) -> float:
        if self._sent_answer:
            return _DRAFT_POLL_SECONDS
        return _FIRST_WORD_POLL_SECONDS if self.record.row.attributes.streams else POLL_SECONDS

    def poll(self) -> tuple[list[ServerEvent], RunState | None]:
        """The events since the last call, and the run's state if it has ended or paused."""
        record = self.record.reload()
        has_ended = not is_in_progress(record)  # asked first, so that the reads below miss nothing
        if record.row.owner != self.record.row.owner:
            self._tail.rewind_findings()
        self.record = record
        events: list[ServerEvent] = []
        if self._has_spans:
            events += [*self._poll_spans(record, has_ended), *self._poll_findings()]
        state = read_state(record) if has_ended else None
        if state:
            events += self._answer_up_to(state.raw or "")
        elif not self._sent_answer.startswith(
            draft := record.draft
        ):  # a new start may come to the same words
            events += self._answer_up_to(draft)
        return events, state

    def _answer_up_to(self, text: str) -> list[AnswerEvent]:
        """The events that turn what has been sent into `text`."""
        sent, self._sent_answer = self._sent_answer, text
        if text.startswith(sent):
            return [AnswerEvent("answer", word) for word in _WORD.findall(text, len(sent))]
        return [AnswerEvent("retract"), *(AnswerEvent("answer", word) for word in _WORD.findall(text))]

    def _poll_spans(self, record: RunReader, has_ended: bool) -> list[SpanEvent]:
        timed: list[tuple[float, SpanEvent]] = []
        for span, sent in self._tail.read_spans(checks_all=has_ended):
            if not span.parent_id:
                continue
            if sent != "running" and span.status != "skipped":
                timed.append((span.started, _start_event(span)))
            if span.status != "running":
                timed.append((span.started + (span.ms or 0) / 1000, _end_event(record, span)))
        return [event for _, event in sorted(timed, key=itemgetter(0))]

    def _poll_findings(self) -> list[FindingEvent]:
        events = []
        for row in self._tail.read_findings():
            event = FindingEvent(row.span_id, row.agent, row.task, row.code, row.message)
            if event not in self._sent_findings:
                self._sent_findings.add(event)
                events.append(event)
        return events


def _start_event(span: SpanRow) -> SpanEvent:
    return SpanEvent("start", span.span_id, span.agent, span.task, span.kind, span.name, "running", "")


def _end_event(record: RunReader, span: SpanRow) -> SpanEvent:
    text = span.reason or ""
    if has_output_to_show(record, span):
        text = record.text(span.output)
    return SpanEvent("end", span.span_id, span.agent, span.task, span.kind, span.name, span.status, text)
